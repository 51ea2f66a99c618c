"""Finds a reference that is less accurate than the default tolerance asks students to be."""

import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from types import CodeType

import numpy as np
from msgspec.structs import replace

from grader.answer_key.perturbation import Components, NoResult, Reference
from grader.coercion.conditions import Wrong
from grader.compare.comparisons import Comparison
from grader.compare.tolerances import RELATIVE_TOLERANCE, UNSCALED, compute_max_magnitude
from grader.evaluation.monitoring import monitor_events
from grader.evaluation.perturbation import Perturbation
from grader.model.answer_key import Case, ItemKey
from grader.serialization.sources import COURSE_PACKAGE, SOURCE_FILENAME
from grader.serialization.tensors import has_single_precision

NOISE = (
    "{part} is mostly noise, or too small to tell from it. If it is meant to be zero, write "
    "compare=close_to(absolute=1e-8), at_most(...) or optimal(..., tolerance=1e-6). If it counts, "
    "write close_to(1e-5, absolute=0)."
)
THRESHOLD = (
    "The reference sits on a threshold, or is noise: in case {case}, it jumps when the arguments "
    "change in their last digit. Move the case or steady the reference. If the case tests that "
    "threshold on purpose, write compare=close_to(1e-5)."
)
LOSES_DIGITS = (
    "The reference loses digits in case {case}. Write it in a form that does not cancel. If it "
    "rounds on purpose, write compare=close_to(absolute=...) with the unit that it rounds to."
)
STOPS_EARLY = (
    "The reference stops early in case {case}. Tighten its stopping rule, as with tol=1e-10. Then, "
    "if students may use any solver, write compare=close_to(1e-3) or what such a solver reaches."
)
FEW_DRAWS = (
    "There are too few draws to see a spread that is a quarter too wide. Write draws=10_000, or "
    "have a case return that many rows."
)
LARGE_STEP, SMALL_STEP = 1e-2, 2e-6
MAX_PROBED_CASES = 8
MAX_NOISE_ERROR = 1e-4  # another method's residual may be this large


def check_draws(key: ItemKey, comparison: Comparison) -> ItemKey:
    """Return `key` with a defect if a random part has too few draws in every case."""
    by_case = [
        {part.id for part in comparison.find_undersampled(case.expected)}
        for case in key.cases
        if not case.raises
    ]
    scales = dict.fromkeys(
        set.intersection(*by_case) if by_case else (), replace(UNSCALED, max_defect_error=math.inf)
    )
    if not scales:
        return key
    cases = [replace(case, scales=case.scales | scales) for case in key.cases]
    return replace(key, cases=cases, defects=[*key.defects, FEW_DRAWS])


def check_accuracy(key: ItemKey, reference: Reference) -> ItemKey:
    """Return `key` with any such defect, and with the `max_defect_error` of each part."""
    cases = {n: case for n, case in enumerate(key.cases, 1) if _measure_defaults(reference, case)}
    probed = list(cases)[:: math.ceil(len(cases) / MAX_PROBED_CASES) or 1]
    for defect, numbers, find_parts, relative_error in (
        (STOPS_EARLY, probed, _find_early_stop, 0.02),
        (LOSES_DIGITS, cases, _find_lost_digits, 0.6),
    ):
        for number in numbers:
            with suppress(Wrong, NoResult):
                if any(find_parts(reference, cases[number])):
                    changed = [
                        _set_defect_errors(reference, case, relative_error) for case in key.cases
                    ]
                    return replace(key, cases=changed, defects=[defect.format(case=number)])
    return key


def _measure_defaults(reference: Reference, case: Case) -> Components:
    """Return the parts of `case.expected` that have the default tolerance and are not whole."""
    return {
        part.id: array
        for comparison, part, array in reference.measure_expected(case)
        if comparison.is_default and not case.scales[part.id].is_whole
    }


def _set_defect_errors(reference: Reference, case: Case, relative_error: float) -> Case:
    scales = dict(case.scales)
    for name, expected in _measure_defaults(reference, case).items():
        size = compute_max_magnitude(expected)  # zero may be all that cancellation leaves
        error = max(relative_error * size, MAX_NOISE_ERROR)
        scales[name] = replace(scales[name], max_defect_error=error if size else math.inf)
    return replace(case, scales=scales)


def _find_lost_digits(reference: Reference, case: Case) -> Iterator[bool]:
    """Yield, for each part, whether it is a staircase: a line, but with another slope close up."""

    def measure_slope(step: float) -> Components:
        result = reference.run(case, Perturbation(step))
        # A negligible imaginary part is dropped, which would look like a step.
        return {name: (result[name] - expected[name]).real / step for name in expected}

    if has_single_precision([case.arguments, case.keywords]):
        return  # rounding the perturbed argument is itself a staircase
    expected = _measure_defaults(reference, case)
    coarse, fine = measure_slope(LARGE_STEP), measure_slope(SMALL_STEP)
    for name, slope in coarse.items():
        mismatch, size = abs(slope - fine[name]), np.maximum(abs(slope), abs(expected[name]))
        is_staircase = (mismatch > size / 5) & (100 * case.scales[name].slack < abs(expected[name]))
        lines = (LARGE_STEP, slope), (SMALL_STEP, fine[name])
        for (step, line), fraction in product(lines, (-1, 0.5, -0.5, 0.25)):
            if is_staircase.any():
                deviation = abs(measure_slope(fraction * step)[name] - line)
                is_staircase &= deviation < np.minimum(mismatch, size) / 8
        yield bool(is_staircase.any())


def _find_early_stop(reference: Reference, case: Case) -> Iterator[bool]:
    """Yield whether a solver has a loose `tol`, or a result changes with one more iteration."""
    count, tolerance, result = _count_iterations(reference, case, 0)
    yield tolerance >= RELATIVE_TOLERANCE
    near, far_count, far_result = 0.0, count, result
    for far in (0.9, -0.9, 0.1):
        with suppress(Wrong, NoResult):
            far_count, _, far_result = _count_iterations(reference, case, far)
        if far_count != count:
            break
    else:
        return
    while abs(far - near) > 1e-9:
        middle = (near + far) / 2
        middle_count, _, middle_result = _count_iterations(reference, case, middle)
        if middle_count == count:
            near, result = middle, middle_result
        else:
            far, far_count, far_result = middle, middle_count, middle_result
    # The slower the convergence, the further the limit is beyond the last step.
    remaining_steps = max(1, count / abs(far_count - count) / 10)
    for name in _measure_defaults(reference, case):
        jump, size = (
            compute_max_magnitude(far_result[name] - result[name]),
            compute_max_magnitude(result[name]),
        )
        # A large jump is another branch of a discrete algorithm.
        yield RELATIVE_TOLERANCE / 4 * size < jump * remaining_steps and jump < max(size, 1) / 200


def _count_iterations(
    reference: Reference, case: Case, step: float
) -> tuple[int, float, Components]:
    """Return the count of the course's own loops and calls, the first `tol`, and the result."""
    count, tolerances = 0, []

    def count_course_event(_code: CodeType, offset: int, target: object) -> object:
        nonlocal count
        if (
            not sys._getframe(1)
            .f_globals.get("__name__", "")
            .startswith((COURSE_PACKAGE, SOURCE_FILENAME))
        ):
            return sys.monitoring.DISABLE  # a library's loops depend on the state of its caches
        count += not (type(target) is int and target > offset)  # a forward jump is a branch
        return None

    def record_tolerance(code: CodeType, _offset: int) -> object:
        frame = sys._getframe(1)
        parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        names = [name for name in parameters if name.endswith(("tol", "tolerance"))]
        if not names or frame.f_globals.get("__name__", "").startswith(("numpy", "grader")):
            return sys.monitoring.DISABLE
        if values := [frame.f_locals[n] for n in names if isinstance(frame.f_locals[n], float)]:
            tolerances.append(max(values))
        return None

    events = sys.monitoring.events
    with monitor_events(
        {
            events.JUMP: count_course_event,
            events.PY_RETURN: count_course_event,
            events.PY_START: record_tolerance,
        }
    ):
        result = reference.run(case, Perturbation(step))
    return count, next(iter(tolerances), 0), result
