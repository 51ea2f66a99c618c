"""Finds the items and exercises that a heading or a label refers to."""

import re
from collections.abc import Iterator
from string import ascii_lowercase

from grader.course.sheet import Sheet

_EXERCISE_WORD = (
    r"(?:exercises?|exercices?|ejercicios?|problems?|questions?|tasks?|aufgaben?|übung|"
    r"ex|prob|qn|q|p)"
)
_NUMBER = r"\d{1,3}(?:[a-z]\b|\.?\s?\([a-z]\))?"
_NUMBER_LIST = rf"{_NUMBER}(?:\s*(?:,|&|and|to|-|–)\s*{_NUMBER}(?!\d))*"
_EXERCISE_REFERENCE = re.compile(
    rf"(?<![^\W_]){_EXERCISE_WORD}[\s._#-]*({_NUMBER_LIST})(?!\d)", re.I
)
_BARE_NUMBERS = re.compile(rf"\W*({_NUMBER_LIST})(?![\w])", re.I)
_POINTS = re.compile(r"[(\[][\d. ]+(?:points?|pts?|marks?)[)\]]", re.I)


def _split_words(text: str) -> list[str]:
    """Return the words of `text` in lowercase, with their underscores removed."""
    return [word.replace("_", "") for word in re.findall(r"\w+", text.replace("\\_", "_").lower())]


class LabelMatcher:
    """Matches text against one sheet's item names and exercise numbers."""

    def __init__(self, sheet: Sheet) -> None:
        self._exercises = [exercise.number for exercise in sheet.exercises]
        self._items = {name.lower().replace("_", ""): name for name in sheet.items}
        self.written_items = [name for name, item in sheet.items.items() if not item.is_automatic]

    def match_item_title(self, title: str) -> str:
        """Return the item whose name is all of `title` but its points, as in a starter, or ""."""
        name = _POINTS.sub("", title).replace("\\_", "_").strip(" `*:.")
        return name if name in self._items.values() else ""

    def find_written_items(self, text: str) -> list[str]:
        """Return the written items that `text` names, as in "Ex3-proof" or "Ex 3 proof"."""
        words = _split_words(text)
        ngrams = (
            "".join(words[start : start + size])
            for size in (1, 2, 3)
            for start in range(len(words))
        )
        matches = (self._items.get(ngram) for ngram in ngrams)
        return list(dict.fromkeys(name for name in matches if name and name in self.written_items))

    def find_exercises(
        self, text: str, *, at_start: bool = False, allow_bare_number: bool = False
    ) -> set[str]:
        """Return the exercises that `text` refers to by number, only at its start if `at_start`.

        `allow_bare_number` accepts a leading number without a word, as in "10. Normals".
        """
        text = text[:1000]
        if at_start:
            matches = [_EXERCISE_REFERENCE.match(re.sub(r"^[\W_]+", "", text))]
        else:
            matches = list(_EXERCISE_REFERENCE.finditer(text))
        matches.append(_BARE_NUMBERS.match(text) if allow_bare_number else None)
        return {
            number
            for match in matches
            if match
            for number in self._resolve_numbers(match[1].lower())
        }

    def _resolve_numbers(self, numbers: str) -> Iterator[str]:
        """Yield the exercises that `numbers` covers, such as "2, 3b" or "1-4"."""
        for low, high in re.findall(r"(\d+)\s*(?:to|-|–)\s*(\d+)", numbers):
            yield from (
                exercise
                for exercise in self._exercises
                if int(low) <= int(_strip_part_letter(exercise)) <= int(high)
            )
        for digits, letter in re.findall(r"0*(\d+)(?:(?:\.?\s?\()?([a-z])\b)?", numbers):
            if letter and digits + letter in self._exercises:
                yield digits + letter
            else:  # exercise 3 holds 3a and 3b, and part (b) of 10 is in 10
                yield from (
                    exercise
                    for exercise in self._exercises
                    if _strip_part_letter(exercise) == digits
                )


def _strip_part_letter(number: str) -> str:
    return number.rstrip(ascii_lowercase)
