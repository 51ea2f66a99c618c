"""Sets of vectors that are equivalent if they span the same space."""

from grader.coercion.arrays import NDArray
from grader.coercion.conditions import require, require_shape
from grader.compare.comparisons import Comparison
from grader.compare.components import ComponentPair
from grader.compare.equivalences.base import ArrayEquivalence
from grader.runtime.lazy import np


class _Span(ArrayEquivalence):
    def canonicalize_array(self, array: NDArray) -> NDArray:
        """Return the orthogonal projector onto the span of the rows of `array`."""
        rows = np.atleast_2d(array)
        require(rows.shape[1] <= 2000, "Its vectors are too long.")
        rows = rows[np.linalg.norm(rows, axis=1) > 1e-9 * abs(rows).max()]
        unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        _, singular_values, directions = np.linalg.svd(unit, full_matrices=False)
        basis = directions[singular_values > 1e-3]
        projector: NDArray = basis.conj().T @ basis
        return projector

    def align_arrays(
        self, actual: NDArray, expected: NDArray, name: str
    ) -> tuple[NDArray, NDArray]:
        length = expected.shape[-1]
        rows = actual.reshape(1, -1) if actual.size == length else np.atleast_2d(actual)
        require_shape(rows, (None, length), name)
        return self.canonicalize_array(rows), self.canonicalize_array(expected)

    def describe_difference(self, pair: ComponentPair, flat_index: int) -> str:
        name = pair.component.name
        actual_rank, expected_rank = (
            round(np.trace(projector).real) for projector in (pair.actual, pair.expected)
        )
        if actual_rank != expected_rank:
            return (
                f"{name} spans a space of dimension {actual_rank}, "
                f"and should span one of {expected_rank}."
            )
        return f"{name} spans a space of the right dimension, but not the right one."


def same_span(tolerance: float | None = None) -> Comparison:
    """Rows that span the same space."""
    return _Span(tolerance)
