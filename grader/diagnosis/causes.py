"""The input and the output of a diagnosis."""

from dataclasses import dataclass
from typing import Any, Final, Literal

from grader.course.items import Item
from grader.judge.case_results import CaseResult
from grader.model.answer_key import ItemKey
from grader.model.picture import Picture
from grader.model.program import SourceLocation
from grader.serialization.tensors import replace_tensors

# Each is the report's `diagnosis`. Check here that a new kind is not one of these.
CauseKind = Literal[
    "biased",  # always too large, or always too small
    "changed-global",  # it passes with the earlier value of a global
    "changed-later",  # a value was right until a later statement
    "changed-setting",  # it passes unless warnings are errors
    "clipped",
    "columns",
    "constant",  # the same result on every case
    "factor",
    "failing-cases",  # the failing cases share a property
    "kept-state",  # two calls with the same arguments differ
    "labels",
    "line",  # one edit repairs it
    "near-miss",
    "no-return",
    "offset",
    "one-sided",  # a boolean that errs in one direction
    "opposite",
    "part",  # only one component, row or entry is wrong
    "prints",
    "property",  # it lacks one that the right result has, such as symmetry
    "reciprocal",
    "redefined",  # an earlier definition passes
    "reordered",
    "response",  # it responds wrongly to a change of one input
    "reversed",
    "root",
    "rounded",
    "shape",
    "shifted",
    "sign",
    "special-case",  # it is right once a case is simplified
    "square",
    "swapped",
    "transposed",
    "unchanged",  # it returns an argument
    "unread-argument",
    "unread-input",  # a value never uses data that the solution does
    "wrong-source",  # it uses another answer, which is wrong
    "zero",
]
WRONG_SOURCE: Final = "wrong-source"


@dataclass(frozen=True)
class Cause:
    """One observation about a wrong answer."""

    kind: CauseKind | str  # or the name of an author's condition
    sentence: str  # says only what was observed
    location: SourceLocation | None = None
    edit: str = ""  # for the TA alone
    picture: Picture | None = None
    source_ids: tuple[str, ...] = ()  # the wrong answers that `sentence` names


@dataclass(frozen=True)
class Evidence:
    """An item's case results, without those on the sheet's own data."""

    item: Item
    key: ItemKey
    case_results: list[CaseResult]

    @property
    def failed(self) -> list[CaseResult]:
        return [result for result in self.case_results if not result.passed]

    def bind_arguments(self, case_result: CaseResult) -> dict[str, Any]:
        """Return the arguments of a case by parameter name, with tensors as arrays."""
        arguments = self.item.bind_arguments(case_result.case)
        return {name: replace_tensors(argument) for name, argument in arguments.items()}
