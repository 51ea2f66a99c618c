"""The answer key's records: cases, expected outputs, tolerances and known mistakes."""

import math
from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

InputChange = Literal["reordered", "doubled", "increased"]
Response = Literal["same", "doubled", "quadrupled", "halved", "increased", "other"]
Property = Literal[
    "non-zero",
    "unit-sum",
    "unit-length",
    "unit-row-sums",
    "unit-column-sums",
    "symmetric",
    "non-negative",
    "whole",
    "fractional",
]


class AnswerHash(Struct, frozen=True):
    """A salted digest of a value, on a grid centred on it."""

    salt: bytes
    offsets: list[float]
    digest: bytes


class Outline(Struct, frozen=True):
    """Salted digests of a value's shape and labels, and of its entries, by aspect."""

    salt: bytes
    digests: dict[str, bytes]
    hashes: dict[str, AnswerHash]  # of its forms that ignore an aspect


class EncryptedLabels(Struct, frozen=True):
    """A value's labels, encrypted with a key that is derived from one answer's sorted entries."""

    salt: bytes
    shifts: bytes  # for each entry, 1 if its grid is shifted by half a cell
    key_digest: bytes
    ciphertext: bytes


class Scale(Struct, frozen=True):
    """The magnitudes that set the tolerance of one component in one case."""

    min_size: float  # under a stated tolerance, a smaller answer counts as one of this size
    is_whole: bool = False  # in every case
    min_entry_size: float = 0.1  # as `min_size`, where each entry is compared on its own
    slack: Any = 0.0  # under the default tolerance, what each entry gets beside its relative one
    max_double_slack: float = math.inf  # beyond it, only single precision explains an error
    max_defect_error: float = 0.0  # the largest error that a defect of the reference could explain


class OtherCall(Struct, frozen=True):
    """A call of another of the student's functions, whose output a verifier needs."""

    item: str
    arguments: list[Any]


class Case(Struct, frozen=True):
    """One call of an item, with its expected result once the key is built."""

    arguments: list[Any]
    keywords: dict[str, Any] = {}
    group: str = ""
    tag: str = ""
    printed_data: str = ""  # its name, if the sheet prints this data and asks for the answer
    needs_memory_limit: bool = False
    facts: dict[str, Any] = {}  # for the verifier; student code never gets them
    other_calls: dict[str, OtherCall] = {}
    raises: str = ""  # the class of the error that is the right answer
    expected: Any = None
    labels: Any = None  # of the reference's pandas objects, if the answer type has none
    scales: dict[str, Scale] = {}  # by `Component.id`
    is_on_threshold: bool = False  # so the reference's answer may be one of several


class SpecialCase(Struct, frozen=True):
    """The `cases` that result when two graded cases are made to meet `condition`."""

    condition: str
    cases: list[Case]


class InputResponse(Struct, frozen=True):
    """What the right result does when the argument or global `name` is changed."""

    name: str
    change: InputChange
    response: Response


class DiagnosisKey(Struct, frozen=True):
    """Observations of the reference that explain a wrong answer, and grade none."""

    responses: list[InputResponse] = []
    properties: list[Property] = []  # of a computed value
    special_cases: list[SpecialCase] = []
    original_names: list[str] = []  # of the two cases that were changed

    def is_independent_of(self, name: str) -> bool:
        """Return whether `name` was changed, and the result never responded."""
        return {own.response for own in self.responses if own.name == name} == {"same"}


class MistakeKey(Struct, frozen=True):
    """A known mistake, recognised by its `symptom`, or else by `outputs` or `answer_hashes`."""

    name: str
    hint: str
    credit: float = 0.0
    outputs: list[Any] = []  # one for each case; None where it gives no usable result
    answer_hashes: list[AnswerHash] = []
    symptom: str = ""
    only_on: str = ""
    unsettled: str = ""
    occasional: bool = False
    source_ids: list[str] = []  # of a carried error: the wrong answers that it follows from


class EarlierValue(Struct, frozen=True):
    """A student's answer from which later items may follow. It is not the reference's."""

    value: Any
    is_right: bool  # as a free choice or a random draw may be


class Consequence(Struct, frozen=True):
    """The answers that follow from known wrong values of earlier items."""

    earlier_hashes: dict[str, list[AnswerHash]]
    mistakes: list[MistakeKey]


class ItemKey(Struct, frozen=True):
    """All that the judge needs to grade one item."""

    cases: list[Case]
    answer_hashes: list[AnswerHash] = []
    mistakes: list[MistakeKey] = []
    sources: list[str] = []  # earlier items from which an error can be carried forward
    consequences: list[Consequence] = []
    held_back: bool = False
    defects: list[str] = []  # of the reference, for its author
    may_be_empty: bool = False
    inconclusive_hashes: list[AnswerHash] = []  # of the answer with possible round-off set to 0
    encrypted_labels: list[EncryptedLabels] = []  # in a student copy, in place of `Case.labels`
    outline: Outline | None = None  # of a hashed value
    diagnosis_key: DiagnosisKey = DiagnosisKey()  # in a student copy; others build it on demand

    def drop_cases(self, is_dropped: Callable[[Case], object]) -> "ItemKey":
        """Return a copy without the cases for which `is_dropped` holds."""
        kept = [index for index, case in enumerate(self.cases) if not is_dropped(case)]
        mistakes = [
            replace(
                mistake,
                outputs=[mistake.outputs[index] for index in kept] if mistake.outputs else [],
            )
            for mistake in self.mistakes
        ]
        return replace(self, cases=[self.cases[index] for index in kept], mistakes=mistakes)
