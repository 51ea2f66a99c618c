"""A function that draws."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from grader.coercion.answer_types import AnswerType
from grader.coercion.conditions import Unclear, Wrong
from grader.compare.verifiers import verified
from grader.course.items.base import Item, StarterCell, build_public_mistake, clean_prompt
from grader.model.answer_key import Case, ItemKey
from grader.model.answers import Question
from grader.model.errors import CourseError
from grader.model.picture import Drawing
from grader.model.report import Example


@dataclass(eq=False, kw_only=True)
class PlotItem(Item):
    kind = "plot"
    modules = ("matplotlib",)

    @property
    def parameters(self) -> tuple[str, ...]:
        return ("ax",)

    def build_starter(self, is_notebook: bool) -> StarterCell:
        return StarterCell(f"def {self.id}(ax):\n    raise NotImplementedError")

    def build_question(self, cases: Sequence[Case], seconds: float) -> Question:
        return Question(self.id, "plot", [self.build_call(Case([]))], seconds)

    def check(self, value: Any, case: Case, key: ItemKey, others: Mapping[str, Any]) -> None:
        try:
            super().check(value, case, key, others)
        except Wrong as wrong:
            if value.has_unread_parts:
                reason = (
                    "but the plot holds an image or another element that cannot be read as data."
                )
                raise Unclear(f"{wrong.message.rstrip('.')}, {reason}") from None
            raise
        visible = value.crop_to_limits()
        if visible != value:
            try:
                super().check(visible, case, key, others)
            except Wrong:
                raise Unclear("The axis limits hide a required part of the plot.") from None

    def build_example(self, case: Case, raw: Any, value: Any, wrong: Wrong | None) -> Example:
        return Example(problem=wrong.message if wrong else "")

    def build_public_key(self, key: ItemKey) -> ItemKey:
        return ItemKey(
            [Case([])], mistakes=[build_public_mistake(mistake, []) for mistake in key.mistakes]
        )


def _coerce_drawing(raw: Any) -> Drawing:
    try:
        # Encoded first, which refuses anything but lists, text and numbers.
        return msgspec.msgpack.decode(msgspec.msgpack.encode(raw), type=Drawing)
    except (msgspec.ValidationError, TypeError, OverflowError):
        raise Wrong("What was drawn cannot be read.") from None


def plot(verifier: Callable[..., None], *, points: float = 2) -> Callable[[Any], Item]:
    """A function `f(ax)` that draws. The verifier gets a `Drawing`."""
    compare = verified(verifier)
    if compare.needs_expected:
        raise CourseError("a plot's verifier takes only the drawing: there is no `expected`")
    return lambda stub: PlotItem(
        prompt=clean_prompt(stub.__doc__),
        points=points,
        answer_type=AnswerType(_coerce_drawing),
        compare=compare,
    )
