"""Sets each entry's tolerance from how far the reference moves when its arguments are perturbed."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np
from msgspec.structs import replace

from grader.answer_key import defects
from grader.answer_key.perturbation import NoResult, Reference
from grader.coercion.arrays import NDArray
from grader.coercion.conditions import Wrong
from grader.compare.comparisons import Comparison
from grader.compare.components import Component
from grader.compare.tolerances import (
    RELATIVE_TOLERANCE,
    UNSCALED,
    compute_max_magnitude,
    compute_norm,
    compute_scale,
)
from grader.evaluation.perturbation import Perturbation
from grader.model.answer_key import Case, ItemKey, Scale
from grader.serialization.tensors import has_single_precision

MOVEMENT_MULTIPLE = 100
SINGLE_PRECISION = 1e-6  # the round-off of a few float32 operations
DOUBLE_PRECISION_STEP = 1e-10  # a backward error that any double-precision method stays within
UNRESOLVED = 1e-12  # a number this small that no perturbation moves may be round-off
# Tried in order, until the result is smooth. The last changes only the last binary digits.
_PERTURBATIONS = (
    Perturbation(1e-7, changes_whole_arrays=True, breaks_ties=True),
    Perturbation(1e-7, changes_whole_arrays=True),
    Perturbation(1e-7),
    Perturbation(4e-16),
)


@dataclass
class _Measurement:
    """One component of one case's expected result, and how far perturbation moves it."""

    comparison: Comparison
    component: Component
    expected: NDArray
    movement: NDArray
    typical_size: float = 0  # across the cases
    is_smooth: bool = False
    step: float = 0  # of the perturbation that gave `movement`

    @property
    def size(self) -> float:
        return compute_norm(self.expected)

    @property
    def is_noise(self) -> bool:
        return self.size < min(SINGLE_PRECISION, MOVEMENT_MULTIPLE * compute_norm(self.movement))


def compute_scales(key: ItemKey, reference: Reference) -> ItemKey:
    """Return `key` with a `Scale` for each part of each case, and the reference's defects."""
    by_case = [_create_measurements(reference, case) for case in key.cases]
    by_component: dict[str, list[_Measurement]] = defaultdict(list)
    for case, measurements in zip(key.cases, by_case, strict=True):
        # A student copy holds the scales, so they must say nothing of the sheet's own data.
        for measurement in measurements if not case.printed_data else ():
            by_component[measurement.component.key].append(measurement)
    _set_typical_sizes(chain(*by_case), by_component)

    cases, found = list(key.cases), []
    for index, measurements in enumerate(by_case):
        if not (cases[index].raises or _measure_movement(reference, cases[index], measurements)):
            cases[index] = replace(cases[index], is_on_threshold=True)
            found.append(defects.THRESHOLD.format(case=index + 1))

    shared, noise_levels = {}, {}
    for name, group in by_component.items():
        shared[name] = compute_scale([m.expected for m in group if not m.is_noise])
        if unresolved := [measurement for measurement in group if _is_unresolved(measurement)]:
            noise_levels[name] = MOVEMENT_MULTIPLE * max(m.size for m in unresolved)
            found.append(defects.NOISE.format(part=unresolved[0].component.name))

    for index, measurements in enumerate(by_case):
        scales = {}
        is_single_precision = has_single_precision([cases[index].arguments, cases[index].keywords])
        for measurement in measurements:
            shared_scale = shared.get(measurement.component.key, UNSCALED)
            scale = _build_scale(measurement, shared_scale, is_single_precision)
            if measurement.size < noise_levels.get(measurement.component.key, 0):
                scale = replace(scale, max_defect_error=defects.MAX_NOISE_ERROR)
            scales[measurement.component.id] = scale
        cases[index] = replace(cases[index], scales=scales)
    key = replace(key, cases=cases, defects=found)
    return key if found else defects.check_accuracy(key, reference)


def _create_measurements(reference: Reference, case: Case) -> list[_Measurement]:
    return [
        _Measurement(comparison, component, expected, np.zeros(expected.shape))
        for comparison, component, expected in reference.measure_expected(case)
    ]


def _set_typical_sizes(
    measurements: Iterable[_Measurement], by_component: dict[str, list[_Measurement]]
) -> None:
    """Set each `typical_size` to the upper quartile of its part's nonzero sizes."""
    sizes = {name: sorted(m.size for m in group if m.size) for name, group in by_component.items()}
    for measurement in measurements:
        nonzero = sizes.get(measurement.component.key) or [measurement.size or 1.0]
        measurement.typical_size = nonzero[3 * len(nonzero) // 4]


def _measure_movement(reference: Reference, case: Case, measurements: list[_Measurement]) -> bool:
    """Set the `movement` of each of `measurements`. Return False if `case` sits on a threshold."""
    remaining = [
        m for m in measurements if m.comparison.is_default or 0 < m.size < SINGLE_PRECISION
    ]
    if not (remaining or reference.runner.item.compare.has_default_tolerance):
        return True
    is_layout_stable = True
    for base in _PERTURBATIONS:
        try:
            runs = [
                reference.run(case, replace(base, step=sign * base.step, direction=direction))
                for sign, direction in ((1, 0), (-1, 0), (1, 1), (1, 2), (1, 3))
            ]
        except (Wrong, NoResult) as error:
            is_layout_stable = is_layout_stable and isinstance(error, NoResult)
            continue
        is_layout_stable = True
        for measurement in remaining:
            changes = np.array(
                [run[measurement.component.id] - measurement.expected for run in runs]
            )
            changes = np.where(np.isfinite(changes), changes, 0)
            measurement.movement, measurement.step = abs(changes).max(axis=0), base.step
            size = max(measurement.size, measurement.typical_size)
            jump, slope = (
                compute_norm(changes[0] + changes[1]),
                compute_norm(changes[0] - changes[1]),
            )
            is_linear = jump <= max(RELATIVE_TOLERANCE * size, slope / 10)
            measurement.is_smooth = (
                is_linear and MOVEMENT_MULTIPLE * compute_norm(measurement.movement) < size
            )
        remaining = [m for m in remaining if m.comparison.is_default and not m.is_smooth]
        if not remaining:
            break
    jumps = (m for m in remaining if m.movement.any() and m.typical_size > SINGLE_PRECISION)
    return is_layout_stable and not any(jumps)


def _is_unresolved(measurement: _Measurement) -> bool:
    """Return whether it is so small that nothing tells if it is meant, or is round-off."""
    if measurement.comparison.absolute is not None or not measurement.size:
        return False
    is_always_tiny = measurement.typical_size <= SINGLE_PRECISION
    if measurement.movement.any():
        return measurement.comparison.is_default and is_always_tiny and not measurement.is_smooth
    is_tiny = measurement.size < UNRESOLVED * max(1, measurement.typical_size)
    return is_tiny and (measurement.comparison.is_default or is_always_tiny)


def _build_scale(measurement: _Measurement, shared: Scale, is_single_precision: bool) -> Scale:
    """Return `shared`, the component's scale over all cases, with the slack of `measurement`."""
    size = measurement.size
    if not measurement.comparison.is_default:
        is_meant = measurement.movement.any() and not measurement.is_noise
        return replace(shared, min_size=min(shared.min_size, size)) if is_meant else shared
    slack = (
        MOVEMENT_MULTIPLE * measurement.movement * (measurement.is_smooth or measurement.is_noise)
    )
    is_zero = abs(measurement.expected) <= np.where(slack > 0, slack, UNRESOLVED * size)
    floor = SINGLE_PRECISION * (measurement.typical_size if is_zero.all() else size)
    max_double_slack = math.inf
    if is_single_precision:  # any entry may carry the round-off of the largest
        slack = np.maximum(slack, SINGLE_PRECISION * size)
    elif measurement.is_smooth and measurement.step > DOUBLE_PRECISION_STEP:
        rescaled = compute_max_magnitude(slack) * DOUBLE_PRECISION_STEP / measurement.step
        max_double_slack = max(rescaled, RELATIVE_TOLERANCE * max(size, measurement.typical_size))
    return replace(
        shared, slack=np.asarray(slack + floor * is_zero), max_double_slack=max_double_slack
    )
