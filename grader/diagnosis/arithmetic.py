"""Finds the arithmetic that turns a wrong number or array into the right one on every case."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from grader.diagnosis.causes import Cause, CauseKind
from grader.diagnosis.components import INAPPLICABLE_ERRORS, MIN_CASES, ResultComponent, Undo
from grader.judge.case_results import CaseResult


@dataclass(frozen=True)
class _Relation:
    kind: CauseKind
    phrase: str
    undo: Undo


_INVERTIBLE_RELATIONS = (
    _Relation("sign", "the right one with the opposite sign", lambda actual, _: -actual),
    _Relation("transposed", "the right one transposed", lambda actual, _: _transpose(actual)),
    _Relation("reversed", "the right one in reverse order", lambda actual, _: actual[::-1]),
    _Relation(
        "shifted", "the right one moved along by one", lambda actual, _: np.roll(actual, 1, 0)
    ),
    _Relation(
        "shifted", "the right one moved along by one", lambda actual, _: np.roll(actual, -1, 0)
    ),
    _Relation("sign", "right in size, but sometimes negative", lambda actual, _: abs(actual)),
    _Relation("square", "the square of the right one", lambda actual, _: np.sqrt(actual)),
    _Relation("root", "the square root of the right one", lambda actual, _: actual**2),
    _Relation("reciprocal", "one over the right one", lambda actual, _: 1 / np.asarray(actual)),
    _Relation(
        "clipped", "right, except where it is negative", lambda actual, _: np.maximum(actual, 0)
    ),
)
# These cannot be inverted, so they are applied to the expected answer.
_LOSSY_RELATIONS: tuple[tuple[CauseKind, str, Callable[[Any], Any]], ...] = (
    ("sign", "only the sign of the right one", np.sign),
    ("sign", "the absolute value of the right one", np.abs),
    ("rounded", "the right one rounded to a whole number", np.round),
    ("rounded", "the right one without its fractional part", np.trunc),
    ("rounded", "the right one rounded down", np.floor),
    ("rounded", "the right one rounded up", np.ceil),
    ("rounded", "the right one rounded to 1 decimal", lambda expected: np.round(expected, 1)),
    ("rounded", "the right one rounded to 2 decimals", lambda expected: np.round(expected, 2)),
    ("rounded", "the right one rounded to 3 decimals", lambda expected: np.round(expected, 3)),
    ("square", "the square of the right one", np.square),
    ("reordered", "the right one's entries, sorted", lambda expected: np.sort(expected, axis=-1)),
    ("transposed", "the right one transposed", np.transpose),
    ("shifted", "the right one without its last entry", lambda expected: expected[:-1]),
    ("shifted", "the right one without its first entry", lambda expected: expected[1:]),
    ("shape", "only the first entry of the right one", lambda expected: expected[:1]),
    ("shape", "only the last entry of the right one", lambda expected: expected[-1:]),
    ("shape", "the sum of the right one's entries", np.sum),
    ("shape", "the mean of the right one's entries", np.mean),
)
_MULTIPLES = {1: "plus", -1: "minus", 2: "plus twice", -2: "minus twice"}
_POWERS = {1: "times", -1: "divided by"}


def find_arithmetic_relation(component: ResultComponent) -> Cause | None:
    """Return a cause such as a sign, factor or offset that holds for `component` on every case."""
    for relation in chain(
        _INVERTIBLE_RELATIONS,
        _iter_constant_relations(component),
        _iter_argument_relations(component),
        _iter_affine_relations(component),
    ):
        if component.is_fixed_by(relation.undo):
            return Cause(relation.kind, f"On every case, {component.name} is {relation.phrase}.")
    if not component.is_unique:
        return None
    return _find_lossy_relation(component) or _find_per_case_relation(component)


def _transpose(value: Any) -> Any:
    return value.T if isinstance(value, np.ndarray) else None


def _iter_constant_relations(component: ResultComponent) -> Iterator[_Relation]:
    """Yield the constant factor and offset that best fit `component`."""
    try:
        actual, expected = _concatenate_results(component)
        ratios = (actual / expected)[abs(expected) > 1e-9 * abs(expected).max()]
        factor = float(np.median(ratios)) if ratios.size else 0
        offset = float(np.median(actual - expected))
    except INAPPLICABLE_ERRORS:
        return
    if np.isfinite(factor) and factor:
        yield _Relation(
            "factor", f"{factor:.4g} times the right one", lambda actual, _: actual / factor
        )
    phrase = f"too {'large' if offset > 0 else 'small'} by {abs(offset):.4g}"
    yield _Relation("offset", phrase, lambda actual, _: actual - offset)


def _concatenate_results(component: ResultComponent) -> tuple[Any, Any]:
    """Return the actual and the expected entries of `component`, over all cases."""
    actual = _concatenate_real(list(map(component.get_actual, component.case_results)))
    return actual, _concatenate_real(list(map(component.get_expected, component.case_results)))


def _concatenate_real(values: list[Any]) -> Any:
    """Return the entries of `values` as one vector. Raises TypeError if any is complex."""
    return np.concatenate([np.ravel(value) for value in values]).astype(float, casting="same_kind")


def _iter_argument_relations(component: ResultComponent) -> Iterator[_Relation]:
    """Yield offsets and factors that are an argument, or its length or norm."""
    for name, example in component.get_arguments(component.case_results[0]).items():
        if isinstance(example, int | float):
            for times, verb in _MULTIPLES.items():
                undo = _make_subtraction(component, name, times)
                yield _Relation("offset", f"the right one {verb} `{name}`", undo)
        for description, size in _list_magnitudes(name, example).items():
            for power, verb in _POWERS.items():
                undo = _make_division(component, name, size, power)
                yield _Relation("factor", f"the right one {verb} {description}", undo)
                if factor := _estimate_factor(component, undo):  # as where 1/(2m) is left out
                    constant = f"{factor**power:.4g} times {description}"
                    undo = _make_division(component, name, size, power, factor)
                    yield _Relation("factor", f"the right one {verb} {constant}", undo)


def _estimate_factor(component: ResultComponent, undo: Undo) -> float:
    """Return the factor that remains after `undo` on one failing case, or 0."""
    case_result = next(own for own in reversed(component.case_results) if not own.passed)
    with suppress(*INAPPLICABLE_ERRORS):
        actual = _concatenate_real([undo(component.get_actual(case_result), case_result)])
        expected = _concatenate_real([component.get_expected(case_result)])
        return float(np.nan_to_num(actual @ expected / (expected @ expected), posinf=0, neginf=0))
    return 0


def _iter_affine_relations(component: ResultComponent) -> Iterator[_Relation]:
    """Yield the factor and offset that best fit together, as for labels 0 and 1 in place of ±1."""
    with suppress(*INAPPLICABLE_ERRORS):
        actual, expected = _concatenate_results(component)
        centered = expected - expected.mean()
        factor = float(actual @ centered / (centered @ centered))
        offset = float(actual.mean() - factor * expected.mean())
        # Over a narrow range, any smooth error fits a line.
        if np.isfinite(factor) and factor and np.ptp(expected) > abs(expected).max() / 4:
            term = f"{'plus' if offset > 0 else 'minus'} {abs(offset):.4g}"
            phrase = f"{factor:.4g} times the right one, {term}"
            yield _Relation("factor", phrase, lambda actual, _: (actual - offset) / factor)


def _list_magnitudes(name: str, example: Any) -> dict[str, Callable[[Any], Any]]:
    """Return, by description, the functions that measure an argument like `example`."""
    if isinstance(example, int | float):
        return {f"`{name}`": float}
    if isinstance(example, list | np.ndarray) and np.ndim(example[:1]) == 1:
        return {f"the length of `{name}`": len, f"the norm of `{name}`": np.linalg.norm}
    if isinstance(example, np.ndarray):
        return {f"the number of rows of `{name}`": len}
    return {}


def _make_subtraction(component: ResultComponent, name: str, times: int) -> Undo:
    return lambda actual, case_result: actual - times * component.get_arguments(case_result)[name]


def _make_division(
    component: ResultComponent, name: str, size: Callable[[Any], Any], power: int, factor: float = 1
) -> Undo:
    return lambda actual, case_result: (
        actual / factor / size(component.get_arguments(case_result)[name]) ** power
    )


def _find_lossy_relation(component: ResultComponent) -> Cause | None:
    """Return a cause if `component` is always a rounded, sorted or reduced expected value."""

    def is_explained_by(transform: Callable[[Any], Any]) -> bool:
        return all(
            _is_equal(component, case_result, transform) for case_result in component.case_results
        )

    if is_explained_by(np.asarray):
        return None
    for kind, phrase, transform in _LOSSY_RELATIONS:
        if is_explained_by(transform):
            return Cause(kind, f"On every case, {component.name} is {phrase}.")
    return None


def _is_equal(
    component: ResultComponent, case_result: CaseResult, transform: Callable[[Any], Any]
) -> bool:
    """Return whether `component` equals `transform` of its expected value in `case_result`."""
    try:
        actual, transformed = (
            np.squeeze(component.get_actual(case_result)),
            np.squeeze(transform(component.get_expected(case_result))),
        )
        return bool(
            actual.shape == transformed.shape
            and np.allclose(actual, transformed, rtol=1e-6, atol=1e-9)
        )
    except INAPPLICABLE_ERRORS:
        return False


def _find_per_case_relation(component: ResultComponent) -> Cause | None:
    """Return a factor or offset that is constant within each result, but differs between them."""
    try:
        expected_arrays = [
            np.asarray(component.get_expected(result)) for result in component.case_results
        ]
        informative_count = sum(
            len(np.unique(expected[expected != 0])) > 1 for expected in expected_arrays
        )
    except INAPPLICABLE_ERRORS:
        return None
    if informative_count < MIN_CASES:
        return None

    def rescale(actual: Any, case_result: CaseResult) -> Any:
        return (
            actual * np.vdot(actual, component.get_expected(case_result)) / np.vdot(actual, actual)
            if np.any(actual)
            else actual
        )

    if component.is_fixed_by(rescale):
        sentence = (
            f"On every case, {component.name} is a multiple of the right one; the factor varies."
        )
        return Cause("factor", sentence)
    if component.is_fixed_by(
        lambda actual, case_result: actual - np.mean(actual - component.get_expected(case_result))
    ):
        sentence = (
            f"On every case, all entries of {component.name} are off by one amount, which varies."
        )
        return Cause("offset", sentence)
    return None
