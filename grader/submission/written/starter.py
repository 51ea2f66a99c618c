"""Recognizes the prose of a sheet's starter, so that it is not taken for an answer."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from grader.course.sheet import Sheet
from grader.model import submission
from grader.model.variants import format_variant_sentence
from grader.parsing.markdown import split_paragraphs

MIN_PREFIX_LENGTH = 30  # a shorter paragraph could match a student's by chance
_IMAGE = re.compile(r"(!\[[^\]\n]{0,200}\])\([^)]*\)")


class StarterPosition(NamedTuple):
    """The exercise and item of a starter's paragraph. Both are empty if it has no single one."""

    exercise: str = ""
    item: str = ""


def _normalize_text(text: str) -> str:
    """Return `text` without whitespace and image targets, which editors and exports change."""
    return "".join(_IMAGE.sub(r"\1", text).split())


class StarterProse:
    """The paragraphs of one sheet's starter, indexed by their normalized text."""

    def __init__(self, sheet: Sheet) -> None:
        self._positions: dict[str, StarterPosition] = {}
        for text, position in _iter_starter_prose(sheet):
            for paragraph in split_paragraphs(text):
                normalized = _normalize_text(paragraph.text)
                is_ambiguous = self._positions.get(normalized, position) != position
                self._positions[normalized] = StarterPosition() if is_ambiguous else position
        self._positions.pop("", None)

    def split_starter_prefix(self, text: str) -> tuple[StarterPosition | None, str]:
        """Return the position of any starter paragraph that begins `text`, and the rest."""
        normalized = _normalize_text(text)
        if normalized in self._positions:
            return self._positions[normalized], ""
        for starter_text, position in self._positions.items():
            if len(starter_text) >= MIN_PREFIX_LENGTH and normalized.startswith(starter_text):
                match = re.match(r"\s*" + r"\s*".join(map(re.escape, starter_text)), text)
                if match:
                    return position, text[match.end() :].lstrip()
        return None, text


def _iter_starter_prose(sheet: Sheet) -> Iterator[tuple[str, StarterPosition]]:
    """Yield each text that the starter of `sheet` holds, with its position there."""
    yield f"# {sheet.name}: {sheet.title}", StarterPosition()
    yield submission.STARTER_INSTRUCTIONS, StarterPosition()
    yield submission.LEGACY_STARTER_INSTRUCTIONS, StarterPosition()
    yield format_variant_sentence(sheet.variant), StarterPosition()
    yield submission.STARTER_CLOSING, StarterPosition()
    for exercise in sheet.exercises:
        yield f"## Exercise {exercise.number}: {exercise.title}", StarterPosition(exercise.number)
        yield exercise.introduction, StarterPosition(exercise.number)
        for demonstration in exercise.demonstrations:
            yield demonstration.text, StarterPosition(exercise.number)
        for item in exercise.items:
            yield item.prompt, StarterPosition(exercise.number, item.id)
