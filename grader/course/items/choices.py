"""A choice among options. It is held back, since a self-check would let each be tried."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_lowercase
from typing import Any

from grader.coercion.options import build_choice_type
from grader.compare import answer_hashes
from grader.compare.comparisons import Comparison
from grader.course.items.base import Item, clean_prompt
from grader.course.items.values import ValueItem
from grader.model.answer_key import AnswerHash, ItemKey


@dataclass(eq=False, kw_only=True)
class ChoiceItem(ValueItem):
    kind = "choice"
    carries_forward = False

    marked_by_slot: bool = False

    def _split_slots(self, answer: Any) -> list[Any]:
        """Return the pieces of `answer` that earn points separately."""
        return list(answer) if self.marked_by_slot else [answer]

    def _compute_matching_fraction(self, value: Any, hashes: list[AnswerHash]) -> float:
        pairs = zip(self._split_slots(value), hashes, strict=True)
        return sum(
            answer_hashes.match_hash(piece, self.compare, expected) for piece, expected in pairs
        ) / len(hashes)

    def hash_answer(self, answer: Any, salt: bytes) -> list[AnswerHash]:
        pieces = enumerate(self._split_slots(answer))
        return [
            answer_hashes.hash_answer(piece, self.compare, salt + bytes([n])) for n, piece in pieces
        ]

    def match_hashes(self, value: Any, hashes: list[AnswerHash]) -> bool:
        return self._compute_matching_fraction(value, hashes) == 1

    def compute_partial_credit(self, value: Any, key: ItemKey) -> float:
        return self._compute_matching_fraction(value, key.answer_hashes)


def choice(
    prompt: str,
    options: Sequence[str | float],
    *,
    slots: Sequence[str] = (),
    points: float = 1,
    marked_by_slot: bool = False,
) -> Item:
    """One of the options, or one for each slot."""
    option_lines = [
        f"- ({letter}) {text}" for letter, text in zip(ascii_lowercase, options, strict=False)
    ]
    instruction = "Answer with the letter, as a string."
    if slots:
        instruction = (
            f"Answer with a list of {len(slots)} letters, in this order: {'; '.join(slots)}."
        )
    return ChoiceItem(
        prompt="\n\n".join([clean_prompt(prompt), "\n".join(option_lines), instruction]),
        points=points,
        answer_type=build_choice_type(options, slots),
        compare=Comparison(tolerance=0.5, is_for_value_item=True),  # indices are integers
        held_back=True,
        marked_by_slot=marked_by_slot,
    )
