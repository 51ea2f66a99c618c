"""Answers that are equivalent under multiplication by a constant."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from grader.coercion.arrays import NDArray
from grader.coercion.conditions import require
from grader.compare.comparisons import Comparison, reshape_to_expected
from grader.compare.components import (
    Component,
    ComponentPair,
    flatten_numbers,
    list_leaves,
    map_leaves,
    pair_components,
    to_numeric_array,
)
from grader.compare.equivalences.base import convert_lists_to_arrays
from grader.compare.tolerances import compute_max_magnitude, compute_norm
from grader.runtime.lazy import np

UNROUNDING_ATTEMPTS = 300  # for a value that was typed with few decimals


class Unsigned(list[Any]):
    """The components of an equation, which may be negated even where `positive` is set."""


@dataclass(frozen=True)
class _Scale(Comparison):
    positive: bool = False

    equivalence_phrase = "at whatever scale"

    def canonicalize(self, answer: Any) -> Any:
        """Return `answer` scaled so that its first component has norm 1."""
        answer = convert_lists_to_arrays(answer)
        return _scale_answer(answer, 1 / (compute_norm(_get_first_component(answer)) or 1.0))

    def iter_candidates(self, answer: Any) -> Iterator[Any]:
        answer = convert_lists_to_arrays(answer)
        for unrounded in _iter_unrounded(answer):
            unit = self.canonicalize(unrounded)
            yield unit
            if self._can_be_negated(answer):
                yield _scale_answer(unit, -1)

    def compute_value_tolerance(self, size: float) -> float:
        # The first component has norm 1, so a small second one needs only two decimals.
        return super().compute_value_tolerance(max(size, 0.1))

    def iter_pairs(self, actual: Any, expected: Any) -> Iterator[ComponentPair]:
        components, actual_arrays, expected_arrays = [], [], []
        for pair in pair_components(
            convert_lists_to_arrays(actual),
            convert_lists_to_arrays(expected),
            self.component,
            self.names,
        ):
            components.append(pair.component)
            expected_arrays.append(to_numeric_array(pair.expected))
            actual_arrays.append(
                reshape_to_expected(
                    to_numeric_array(pair.actual), expected_arrays[-1], pair.component.name
                )
            )
        require(
            actual_arrays[0].any() or not expected_arrays[0].any(),
            "It is zero, so it has no direction.",
        )
        actual_arrays, expected_arrays = (
            self.canonicalize(actual_arrays),
            self.canonicalize(expected_arrays),
        )
        overlap = np.vdot(flatten_numbers(actual_arrays), flatten_numbers(expected_arrays))
        if overlap and self._can_be_negated(actual):
            actual_arrays = _scale_answer(actual_arrays, overlap / abs(overlap))
        return map(ComponentPair, components, actual_arrays, expected_arrays)

    def _can_be_negated(self, answer: Any) -> bool:
        return not self.positive or isinstance(answer, Unsigned)


def _get_first_component(answer: Any) -> NDArray:
    return to_numeric_array(list_leaves(answer)[0][1])


def _scale_answer(answer: Any, factor: complex) -> Any:
    return map_leaves(answer, lambda _, leaf: to_numeric_array(leaf) * factor, Component())


def _iter_unrounded(answer: Any) -> Iterator[Any]:
    """Yield `answer`, and random values that round to it, since scaling magnifies rounding."""
    yield answer
    entries = flatten_numbers(answer)
    decimals = next((n for n in range(1, 6) if (entries.round(n) == entries).all()), 1)
    if decimals == 1 or compute_max_magnitude(_get_first_component(answer)) < 10.0 ** (
        1 - decimals
    ):
        return  # it was not rounded to two decimals or more, or has under two significant digits
    rng = np.random.default_rng(0)

    def perturb_leaf(_: Component, leaf: Any) -> NDArray:
        return np.asarray(leaf + rng.uniform(-0.5, 0.5, np.shape(leaf)) * 10.0**-decimals)

    for _ in range(UNROUNDING_ATTEMPTS):
        yield map_leaves(answer, perturb_leaf, Component())


def up_to_scale(
    tolerance: float | None = None, *, positive: bool = False, digits: int | None = None
) -> Comparison:
    """Any non-zero (or positive) multiple. The parts of a tuple share one factor."""
    return _Scale(tolerance, positive, digits=digits)
