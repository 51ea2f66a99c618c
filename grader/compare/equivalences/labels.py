"""Partitions, whose groups may have any names."""

from collections.abc import Iterator
from typing import Any

from grader.coercion.arrays import NDArray
from grader.coercion.conditions import Wrong
from grader.compare.comparisons import Comparison, reshape_to_expected
from grader.compare.components import list_leaves
from grader.compare.equivalences.base import ArrayEquivalence
from grader.runtime.lazy import np


class _Labels(ArrayEquivalence):
    equivalence_phrase = "however the groups are named"

    def canonicalize_array(self, array: NDArray) -> NDArray:
        _, first, group = np.unique(array.ravel(), return_index=True, return_inverse=True)
        names: NDArray = first[group].astype(float)  # each group is named by its first member
        return names

    def iter_unordered_candidates(self, answer: Any) -> Iterator[Any]:
        """Yield the groups' sizes, since their canonical names depend on the row order."""
        leaves = list_leaves(self.canonicalize(answer))
        yield [np.unique(leaf, return_counts=True)[1] for _, leaf in leaves]

    def align_arrays(
        self, actual: NDArray, expected: NDArray, name: str
    ) -> tuple[NDArray, NDArray]:
        actual_groups = self.canonicalize_array(reshape_to_expected(actual, expected, name))
        expected_groups = self.canonicalize_array(expected)
        if (actual_groups != expected_groups).any():
            entry = np.flatnonzero(actual_groups != expected_groups)[0]
            other = int(min(actual_groups[entry], expected_groups[entry]))
            relation = "the same group" if other == expected_groups[entry] else "different groups"
            raise Wrong(f"Entries {other} and {entry} (counting from 0) belong in {relation}.")
        return actual_groups, expected_groups


def up_to_labels() -> Comparison:
    """The same partition, whatever number names each group."""
    return _Labels()
