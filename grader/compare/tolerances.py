"""Computes relative and absolute tolerances for answers of any magnitude."""

import math
import statistics
from collections.abc import Sequence

from grader.coercion.arrays import NDArray
from grader.model.answer_key import Scale
from grader.runtime.lazy import np

RELATIVE_TOLERANCE = 1e-5  # of each entry, by default
SIZE_OF_ZERO = 0.1  # so that a component that is always zero has a tolerance too
VALUE_TOLERANCE = 0.006  # for each entry, so that two decimals are enough
MIN_DIGITS, MAX_DIGITS = 2, 6  # the range of significant digits required of a value
NEGLIGIBLE = 1e-7
MAX_EXACT_INTEGER = 1e14  # larger floats are whole only because they lack digits
MAX_INTEGER_ERROR = 0.4
UNSCALED = Scale(SIZE_OF_ZERO)


def compute_norm(array: NDArray) -> float:
    """Return the Euclidean norm of the finite entries of `array`, without overflow."""
    size = math.sqrt(abs(np.vdot(array, array)))
    if 1e-100 < size < math.inf:
        return size
    if not np.count_nonzero(array):
        return 0.0
    return math.hypot(*abs(array[np.isfinite(array)]).ravel().tolist())


def compute_scale(arrays: Sequence[NDArray]) -> Scale:
    """Return the `Scale` of one component, from its expected value in each case."""
    sizes = sorted(size for size in map(compute_norm, arrays) if size)
    if not sizes:
        return UNSCALED
    round_off = NEGLIGIBLE * min(1, sizes[3 * len(sizes) // 4])
    sizes = [size for size in sizes if size > round_off]
    # Among answers of one order of magnitude, a small one comes from cancellation. Among answers
    # of many, it is meant.
    spans_magnitudes = sizes[3 * len(sizes) // 4] > 100 * sizes[len(sizes) // 4]
    smallest = sizes[0] if spans_magnitudes else 0.1 * statistics.median(sizes)
    is_whole = sizes[-1] < MAX_EXACT_INTEGER and all(
        not (array.round() != array)[np.isfinite(array)].any() for array in arrays
    )
    entries = np.concatenate([abs(array).ravel() for array in arrays])
    return Scale(smallest, is_whole, float(entries[entries > round_off].min(initial=smallest)))


def compute_allowances(expected: NDArray, scale: Scale) -> NDArray:
    """Return the error that each entry of `expected` may have under the default tolerance."""
    allowances = RELATIVE_TOLERANCE * np.nan_to_num(abs(expected), posinf=0) + scale.slack
    return np.asarray(np.minimum(allowances, MAX_INTEGER_ERROR if scale.is_whole else math.inf))


def describe_near_miss(error: float, allowed: float, size: float) -> str:
    """Return how many digits agree with a number of magnitude `size`, or "" if under two do."""
    if not (
        allowed < error < size < math.inf and allowed and error <= compute_digit_tolerance(size, 2)
    ):
        return ""
    agreed, needed = (
        math.log10(compute_digit_tolerance(size, 0) / max(distance, 1e-17 * size))
        for distance in (error, allowed)
    )
    return (
        f"That is a near miss: {math.floor(agreed + 1e-9)} significant digits agree, and "
        f"{max(math.ceil(needed - 1e-9), math.floor(agreed + 1e-9) + 1)} are needed."
    )


def compute_digit_tolerance(size: float, digits: int) -> float:
    """Return 0.6 units in the last of `digits` significant digits of a number of this `size`."""
    return 0.6 * 10.0 ** (math.floor(math.log10(size)) + 1 - digits)


def compute_value_tolerance(size: float, digits: int | None = None) -> float:
    """Return the absolute tolerance for a value item whose largest entry is `size`."""
    if not size:
        return VALUE_TOLERANCE if digits is None else compute_digit_tolerance(SIZE_OF_ZERO, digits)
    if digits is not None:
        return compute_digit_tolerance(size, digits)
    if size < 0.1:
        return compute_digit_tolerance(size, MIN_DIGITS)
    return VALUE_TOLERANCE if size < 1e12 else compute_digit_tolerance(size, MAX_DIGITS)


def compute_max_magnitude(array: NDArray) -> float:
    """Return the largest absolute value among the finite entries of `array`, or 0."""
    return float(abs(array[np.isfinite(array)]).max(initial=0))
