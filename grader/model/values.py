"""Kinds of answer that numbers, text, lists and dicts do not cover."""

import datetime
from collections.abc import Sequence
from typing import Any

from grader.runtime.lazy import np

MAX_ELEMENTS = 1_000_000
MAX_READINGS = 32  # of one answer's typed mathematics


class Rows(list[Any]):
    """A homogeneous list of any length. A built-in list holds the components of one answer."""


def sanitize_text(value: str) -> str:
    """Return `value` truncated, with its lone surrogates replaced."""
    return str(value)[:MAX_ELEMENTS].encode(errors="replace").decode()


def format_label(key: Any) -> str:
    """Return the dict key or table label `key` as text, the same for 2, 2.0 and `np.int64(2)`."""
    if isinstance(key, tuple):
        return ", ".join(map(format_label, key))
    if isinstance(key, float | np.floating):
        return f"{key + 0.0:.12g}"
    if isinstance(key, datetime.date):
        return key.isoformat().removesuffix("T00:00:00")
    return sanitize_text(str(key))


class LabeledTable:
    """A table stored by column, or a series, whose one column is named "".

    Labels are strings, and a missing entry is None.
    """

    def __init__(
        self, index: list[str], columns: dict[str, list[Any]], has_named_index: bool = False
    ) -> None:
        self.index = index
        self.has_named_index = has_named_index  # as a groupby's is, whose keys may be 0, 1, 2
        self.columns = columns

    @property
    def is_series(self) -> bool:
        return list(self.columns) == [""]

    @property
    def has_default_index(self) -> bool:
        """Whether the labels are pandas' default index: unnamed, and 0, 1, 2 and so on."""
        return not self.has_named_index and self.index == list(map(str, range(len(self.index))))

    def list_rows(self) -> list[list[Any]]:
        return [list(row) for row in zip(*self.columns.values(), strict=True)]

    def select_rows(self, rows: list[int]) -> "LabeledTable":
        columns = {name: [column[row] for row in rows] for name, column in self.columns.items()}
        return LabeledTable([self.index[row] for row in rows], columns)


class SampledFormula:
    """A formula's values at an item's sample points, or the `problem` that prevents them."""

    def __init__(
        self,
        text: str,
        values: Sequence[complex] = (),
        is_equation: bool = False,
        problem: str = "",
        reading: str = "",
        depends_on_sign: bool = False,
    ) -> None:
        self.text = text
        self.values = values  # equally many for each point
        self.is_equation = is_equation
        self.problem = problem
        self.reading = reading  # the parsed text, with explicit operators
        self.depends_on_sign = depends_on_sign
        self.alternatives: list[SampledFormula] = []  # its other usual readings


class PointValues(list[Any]):
    """A formula as the judge holds it: an entry for each point, NaN where it is undefined."""


class SignDependentValues(PointValues):
    """Of a formula such as sqrt(s^2 n), whose usual rearrangements assume positive variables."""
