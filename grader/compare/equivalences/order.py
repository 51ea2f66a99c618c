"""Entries and rows: in any order, as a set, or in just the order of the reference."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from grader.coercion import tables
from grader.coercion.arrays import NDArray
from grader.coercion.conditions import require
from grader.compare.comparisons import Comparison, reshape_to_expected
from grader.compare.components import ComponentPair, flatten_numbers, list_leaves, pair_components
from grader.compare.equivalences.base import ArrayEquivalence, convert_lists_to_arrays
from grader.compare.equivalences.matching import (
    compute_distances,
    create_projection_weights,
    solve_assignment,
    sort_rows,
)
from grader.compare.tolerances import compute_max_magnitude
from grader.model.values import LabeledTable, Rows
from grader.runtime.lazy import np


class _Order(ArrayEquivalence):
    equivalence_phrase = "in whatever order"

    def align_arrays(
        self, actual: NDArray, expected: NDArray, name: str
    ) -> tuple[NDArray, NDArray]:
        actual = reshape_to_expected(actual, expected, name)
        if actual.ndim < 2:
            return self.canonicalize_array(actual), self.canonicalize_array(expected)
        return actual[solve_assignment(compute_distances(actual, expected))], expected

    def canonicalize_array(self, array: NDArray) -> NDArray:
        if array.ndim > 1:
            return sort_rows(array)
        # Conjugates have equal real parts but for round-off, so those alone would not order them.
        entries = array.ravel()
        ordered: NDArray = entries[np.argsort(entries.real + entries.imag / math.e)]
        return ordered

    def canonicalize(self, answer: Any) -> Any:
        records = self._sort_records(answer)
        return super().canonicalize(answer) if records is None else records

    def iter_pairs(self, actual: Any, expected: Any) -> Iterator[ComponentPair]:
        expected_records = self._sort_records(expected)
        if expected_records is None:
            return super().iter_pairs(actual, expected)
        if isinstance(actual, LabeledTable) and isinstance(expected_records, LabeledTable):
            tables.require_same_names(
                actual.columns, expected_records.columns, self.component.name, "column"
            )
            tables.require_same_length(
                self._sort_records(actual), expected_records, self.component.name
            )
        return pair_components(
            self._sort_records(actual) or actual, expected_records, self.component
        )

    def _sort_records(self, answer: Any) -> Any:
        """Return a table's rows or a non-numeric list in canonical order, and None for others."""
        if isinstance(answer, LabeledTable):
            rows = LabeledTable(answer.index, dict(sorted(answer.columns.items()))).list_rows()
            return _reset_index(answer.select_rows(self._sort_indices(rows)))
        if isinstance(convert_lists_to_arrays(answer), Rows):
            return Rows(answer[index] for index in self._sort_indices(answer))
        return None

    def _sort_indices(self, records: list[Any]) -> list[int]:
        return sorted(range(len(records)), key=lambda index: _compute_sort_key(records[index]))


def _compute_sort_key(record: Any) -> tuple[list[str], float]:
    """Return the texts of `record`, and a projection of its numbers that tolerates small errors."""
    entries = np.nan_to_num(flatten_numbers(record).real)
    words = [str(leaf) for _, leaf in list_leaves(record) if isinstance(leaf, str | None)]
    return words, float(entries @ create_projection_weights(len(entries)))


def _reset_index(table: LabeledTable) -> LabeledTable:
    return LabeledTable(list(map(str, range(len(table.index)))), table.columns)


class _Set(_Order):
    equivalence_phrase = "ignoring order and repeats"

    def canonicalize_array(self, array: NDArray) -> NDArray:
        unit = min(1.0, compute_max_magnitude(array)) or 1.0
        _, first = np.unique(np.atleast_1d(array / unit).round(9), axis=0, return_index=True)
        return super().canonicalize_array(np.atleast_1d(array)[first])

    def align_arrays(
        self, actual: NDArray, expected: NDArray, name: str
    ) -> tuple[NDArray, NDArray]:
        actual_set, expected_set = (
            self.canonicalize_array(actual),
            self.canonicalize_array(expected),
        )
        message = (
            f"It has {len(actual_set)} different elements, and should have {len(expected_set)}."
        )
        require(len(actual_set) == len(expected_set), message)
        return super().align_arrays(actual_set, expected_set, name)

    def _sort_indices(self, records: list[Any]) -> list[int]:
        distinct = {
            repr(_compute_sort_key(records[index])): index
            for index in super()._sort_indices(records)
        }
        return list(distinct.values())


@dataclass(frozen=True)
class _InOrder(Comparison):
    labels: bool = True

    def select_labels(self, labels: Any) -> Any:
        if isinstance(labels, list):
            return list(map(self.select_labels, labels))
        return labels | {"is_ordered": True} if labels and self.labels else None

    def canonicalize(self, answer: Any) -> Any:
        """Move row labels into a column, so that rows are compared by position."""
        if isinstance(answer, list) and not isinstance(answer, Rows):
            return list(map(self.canonicalize, answer))
        if not isinstance(answer, LabeledTable):
            return answer
        labels = {"(label)": answer.index} if self.labels else {}
        return _reset_index(LabeledTable(answer.index, labels | answer.columns))

    def iter_pairs(self, actual: Any, expected: Any) -> Iterator[ComponentPair]:
        """Yield the components with rows paired by position. Tables must be equally long."""
        if isinstance(actual, LabeledTable) and isinstance(expected, LabeledTable):
            tables.require_same_length(actual, expected, self.component.name)
        return super().iter_pairs(self.canonicalize(actual), self.canonicalize(expected))


def up_to_order(tolerance: float | None = None) -> Comparison:
    """A vector's or a list's entries, or a matrix's or a table's rows, in any order."""
    return _Order(tolerance)


def as_set(tolerance: float | None = None) -> Comparison:
    """As `up_to_order`, and with any repeats."""
    return _Set(tolerance)


def in_order(tolerance: float | None = None, *, labels: bool = True) -> Comparison:
    """A table's or a series's rows in the reference's order, and with its labels or with any."""
    return _InOrder(tolerance, labels)
