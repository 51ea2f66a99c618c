"""Finds a property of the arguments that all failing cases have, and no passing one."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from grader.diagnosis.causes import Cause, Evidence
from grader.diagnosis.search import CASE_SECONDS
from grader.judge.case_results import decode_values
from grader.model.answer_key import DiagnosisKey
from grader.model.probing import Prober

MIN_PASSING = 2
MIN_PASSING_FOR_ANY_PATTERN = 4  # the smallest few cases often pass by luck
_AXES = {1: {0: "entries"}, 2: {1: "columns", 0: "rows"}}  # by the number of dimensions
_EDGE_CASES = ("is empty", "is zero", "has only one entry")


def find_failure_pattern(evidence: Evidence) -> Cause | None:
    """Return a cause that names a property of an argument in exactly the failing cases."""
    failed = [not result.passed for result in evidence.case_results]
    if failed.count(False) < MIN_PASSING or all(result.case.raises for result in evidence.failed):
        return None
    # Few cases share many properties by chance, so then only an edge case counts.
    is_significant = sum(failed) > 1 and failed.count(False) >= MIN_PASSING_FOR_ANY_PATTERN
    cases = [evidence.bind_arguments(result) for result in evidence.case_results]
    for name in cases[0]:
        values = [arguments.get(name) for arguments in cases]
        for phrase, holds in (*_iter_properties(values), *_iter_size_properties(values, failed)):
            if holds == failed and (is_significant or phrase in _EDGE_CASES):
                sentence = f"Of these cases, it fails just those where `{name}` {phrase}."
                return Cause("failing-cases", sentence)
    return None


def find_special_case(evidence: Evidence, key: DiagnosisKey, prober: Prober) -> Cause | None:
    """Return a cause that names a simplification with which failing cases come out right."""
    item = evidence.item
    failed_names = {item.compute_case_name(own.case) for own in evidence.failed}
    for special in key.special_cases if failed_names >= {*key.original_names} else ():
        trace = prober.trace_question(item.build_question(special.cases, CASE_SECONDS), [])
        actual = decode_values(item, trace.outcomes[-len(special.cases) :])
        expected = (case.expected for case in special.cases)
        if actual and all(map(item.compare.is_equivalent, actual, expected)):
            sentence = f"Two failing cases come out right once {special.condition}."
            return Cause("special-case", sentence)
    return None


def _iter_properties(values: list[Any]) -> Iterator[tuple[str, list[bool]]]:
    """Yield `(phrase, holds)`, where `holds` says which of `values` have that property."""
    if all(isinstance(value, int | float) for value in values):
        yield "is zero", [value == 0 for value in values]
        yield "is not zero", [value != 0 for value in values]
        yield "is negative", [value < 0 for value in values]
        yield "is positive", [value > 0 for value in values]
        yield "is not 1", [value != 1 for value in values]
    elif any(value is None for value in values):
        yield "is None", [value is None for value in values]
        yield "is not None", [value is not None for value in values]
    elif arrays := _to_real_arrays(values):
        yield "is empty", [not value.size for value in arrays]
        yield "has only one entry", [value.size == 1 for value in arrays]
        yield "is zero", [not value.any() for value in arrays]
        yield "has a negative entry", [bool((value < 0).any()) for value in arrays]
        yield "has only negative entries", [bool((value < 0).all()) for value in arrays]
        yield "has an entry that is zero", [bool((value == 0).any()) for value in arrays]
        yield "starts with a zero", [bool(value.size and not value.flat[0]) for value in arrays]
        if all(value.ndim == 1 for value in arrays):
            yield "has an even length", [len(value) % 2 == 0 for value in arrays]
            yield "has an odd length", [len(value) % 2 == 1 for value in arrays]
            yield "repeats a value", [len(np.unique(value)) < len(value) for value in arrays]
            yield "is not sorted", [bool((np.diff(value) < 0).any()) for value in arrays]
        if all(value.ndim == 2 and value.size for value in arrays):
            yield "is not square", [len(value) != len(value.T) for value in arrays]
            yield "is not symmetric", [not _is_symmetric(value) for value in arrays]
            yield "lacks full rank", [_is_rank_deficient(value) for value in arrays]


def _iter_size_properties(
    values: list[Any], failed: list[bool]
) -> Iterator[tuple[str, list[bool]]]:
    """Yield `(phrase, holds)` for being larger, or smaller, than in every passing case."""
    arrays = _to_real_arrays(values)
    if len({array.ndim for array in arrays}) != 1:
        return
    for axis, unit in _AXES.get(arrays[0].ndim, {}).items():
        sizes = [array.shape[axis] for array in arrays]
        passing = [size for size, fails in zip(sizes, failed, strict=True) if not fails]
        more = f"several {unit}" if max(passing) == 1 else f"more than {max(passing)} {unit}"
        yield f"has {more}", [size > max(passing) for size in sizes]
        yield f"has fewer than {min(passing)} {unit}", [size < min(passing) for size in sizes]


def _to_real_arrays(values: list[Any]) -> list[Any]:
    """Return `values` as arrays, or [] unless all are finite and real."""
    if not all(isinstance(value, list | tuple | np.ndarray) for value in values):
        return []
    try:
        arrays = [np.asarray(value) for value in values]
    except ValueError:
        return []
    is_real = all(value.dtype.kind in "iuf" and np.isfinite(value).all() for value in arrays)
    return arrays if is_real else []


def _is_rank_deficient(matrix: Any) -> bool:
    return bool(np.linalg.matrix_rank(matrix) < min(matrix.shape))


def _is_symmetric(matrix: Any) -> bool:
    return len(matrix) == len(matrix.T) and bool(np.allclose(matrix, matrix.T))
