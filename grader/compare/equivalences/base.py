"""The base class of equivalences that apply to each array in an answer."""

from collections.abc import Iterator
from typing import Any

from grader.coercion.answer_types import coerce_component
from grader.coercion.arrays import NDArray, require_bounded
from grader.compare.comparisons import Comparison
from grader.compare.components import (
    Component,
    ComponentPair,
    map_leaves,
    pair_components,
    to_numeric_array,
)
from grader.model.values import Rows
from grader.runtime.lazy import np


def convert_lists_to_arrays(answer: Any) -> Any:
    """Return `answer` with each rectangular list of numbers converted to an array."""
    if isinstance(answer, Rows):
        is_numeric = all(map(_is_exact_as_float, answer))
        shapes = {getattr(convert_lists_to_arrays(entry), "shape", None) for entry in answer}
        if is_numeric or (len(shapes) == 1 and None not in shapes):
            return np.array([convert_lists_to_arrays(entry) for entry in answer]) + 0.0
    elif isinstance(answer, list):
        return type(answer)(map(convert_lists_to_arrays, answer))
    return answer


def _is_exact_as_float(entry: Any) -> bool:
    return type(entry) is float or (type(entry) is int and abs(entry) < 2**53)


class ArrayEquivalence(Comparison):
    """An equivalence that holds for each array in an answer on its own."""

    def canonicalize_array(self, array: NDArray) -> NDArray:
        """Return one representative for all arrays that are equivalent to `array`."""
        raise NotImplementedError

    def align_arrays(
        self, actual: NDArray, expected: NDArray, name: str
    ) -> tuple[NDArray, NDArray]:
        """Return `actual` and `expected`, transformed so that they are equal if equivalent."""
        raise NotImplementedError

    def canonicalize(self, answer: Any) -> Any:
        def canonicalize_leaf(_: Component, leaf: Any) -> Any:
            is_numeric = isinstance(leaf, float | np.ndarray) and np.size(leaf)
            return self.canonicalize_array(to_numeric_array(leaf)) if is_numeric else leaf

        return map_leaves(convert_lists_to_arrays(answer), canonicalize_leaf, self.component)

    def iter_pairs(self, actual: Any, expected: Any) -> Iterator[ComponentPair]:
        for pair in pair_components(
            convert_lists_to_arrays(actual),
            convert_lists_to_arrays(expected),
            self.component,
            self.names,
        ):
            if isinstance(pair.expected, int) or not (pair.actual.size and pair.expected.size):
                yield pair
                continue
            coerce_component(pair.component.name, require_bounded, abs(pair.actual).max())
            yield ComponentPair(
                pair.component, *self.align_arrays(pair.actual, pair.expected, pair.component.name)
            )
