"""Vectors that are equivalent under negation."""

from dataclasses import dataclass

from grader.coercion.arrays import NDArray
from grader.compare.comparisons import Comparison, reshape_to_expected
from grader.compare.equivalences.base import ArrayEquivalence
from grader.compare.equivalences.matching import (
    compute_distances,
    create_projection_weights,
    solve_assignment,
    sort_rows,
)
from grader.runtime.lazy import np


@dataclass(frozen=True)
class _Sign(ArrayEquivalence):
    any_order: bool = False

    equivalence_phrase = "whichever sign each vector is given"

    def align_arrays(
        self, actual: NDArray, expected: NDArray, name: str
    ) -> tuple[NDArray, NDArray]:
        actual_rows, expected_rows = (
            np.atleast_2d(reshape_to_expected(actual, expected, name)),
            np.atleast_2d(expected),
        )
        if self.any_order:
            costs = np.minimum(
                compute_distances(actual_rows, expected_rows),
                compute_distances(-actual_rows, expected_rows),
            )
            actual_rows = actual_rows[solve_assignment(costs)]
        overlaps = (actual_rows.conj() * expected_rows).sum(axis=-1, keepdims=True)
        return actual_rows * np.where(overlaps == 0, 1, np.sign(overlaps)), expected_rows

    def canonicalize_array(self, array: NDArray) -> NDArray:
        rows = np.atleast_2d(array)
        projections = (rows @ create_projection_weights(rows.shape[-1]))[..., None]
        rows = rows * np.where(projections == 0, 1, np.sign(projections).conj())
        return sort_rows(rows) if self.any_order else rows


def up_to_sign(tolerance: float | None = None, *, any_order: bool = False) -> Comparison:
    """A vector, or each row of a matrix, may be negated."""
    return _Sign(tolerance, any_order)
