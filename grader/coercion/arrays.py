"""Coerces a student's return value to a number or an array, or raises `Wrong` with the cause."""

import math
import re
from typing import Any

from grader.coercion.conditions import Wrong, require
from grader.coercion.expressions import evaluate_text
from grader.model.values import LabeledTable, SampledFormula
from grader.runtime.lazy import np
from grader.serialization import tensors

type NDArray = np.ndarray[Any, Any]
MAX_MAGNITUDE = 1e100  # beyond this, squaring twice overflows
MAX_DEPTH = 8
INTEGER_TOLERANCE = 1e-9  # how far from a whole number a computed one may be
EMPTY_MESSAGE = "It is empty."
_THOUSANDS_SEPARATED = re.compile(r"\D*[1-9]\d{0,2},\d{3}\D*")


def numbers(raw: Any) -> NDArray:
    """Read an array of finite real numbers, of whatever shape it has."""
    array = _coerce_real_array(raw)
    require(array.size, EMPTY_MESSAGE)
    return array


def coerce_array(raw: Any) -> NDArray:
    """Return `raw` as a real or complex array of any shape. Infinity and NaN are allowed."""
    array = _convert_to_array(raw, 0)
    if array.dtype.kind == "c" and not _is_nearly_real(array):
        return array.astype(complex, copy=False)
    return array.real.astype(float, copy=False)


def _is_nearly_real(array: NDArray) -> bool:
    return bool(abs(array.imag).max(initial=0) <= 1e-6 * abs(array.real).max(initial=0))


def _coerce_real_array(raw: Any) -> NDArray:
    """Return `raw` as an array of finite floats. A negligible imaginary part is dropped."""
    array = _convert_to_array(raw, 0)
    if array.dtype.kind == "c":
        is_real = _is_nearly_real(array) or abs(array.imag).max() <= 1e-6
        require(is_real, "It holds complex numbers, or NaN.", "not-finite")
    real: NDArray = array.real.astype(float, copy=False)
    require_bounded(abs(real).max(initial=0))
    return real


def require_bounded(magnitude: float) -> None:
    """Raise `Wrong` unless `magnitude` is finite and below `MAX_MAGNITUDE`."""
    if not magnitude < MAX_MAGNITUDE:
        require(math.isfinite(magnitude), "It holds NaN or infinity.", "not-finite")
        raise Wrong(
            f"It holds a number of size {magnitude:.3g}, and the limit is 1e100.", "too-large"
        )


def _convert_to_array(raw: Any, depth: int) -> NDArray:
    """Convert nested lists, text or a table to an array. `depth` is the current nesting level."""
    if isinstance(raw, np.ndarray):
        return raw
    if isinstance(raw, int) and raw.bit_length() > 1000:
        return np.array(np.inf)
    if isinstance(raw, int | float | complex | np.generic):
        return np.array(float(raw) if isinstance(raw, int) else raw)
    if isinstance(raw, str):
        return _convert_to_array(evaluate_text(raw), depth)
    if isinstance(raw, LabeledTable):
        rows = [[np.nan if entry is None else entry for entry in row] for row in raw.list_rows()]
        return _convert_to_array([row[0] for row in rows] if raw.is_series else rows, depth)
    if tensors.is_tensor(raw):  # a verifier may pass one, or a pandas object, to `numbers`
        return _convert_to_array(tensors.convert_to_array(raw), depth)
    if hasattr(raw, "iloc"):
        return _convert_to_array(raw.to_numpy().tolist(), depth)
    if isinstance(raw, list | tuple) and depth < MAX_DEPTH:
        if all(
            type(entry) is float or (type(entry) is int and abs(entry) < MAX_MAGNITUDE)
            for entry in raw
        ):
            return np.array(raw, dtype=float)
        entries = [_convert_to_array(entry, depth + 1) for entry in raw]
        if len({entry.shape for entry in entries}) > 1:
            entries = [entry.squeeze() for entry in entries]
        require(len({entry.shape for entry in entries}) == 1, "Its entries differ in length.")
        require(entries[0].ndim < MAX_DEPTH, "It has too many dimensions.")
        return np.array(entries)
    raise create_type_error(raw, "numbers are")


def create_type_error(raw: Any, expected: str) -> Wrong:
    """Return the error for `raw` being of another type than `expected`, such as "numbers are"."""
    if raw is None:
        return Wrong(f"It is None, where {expected} needed. Is a `return` missing?")
    names: dict[type, str] = {
        str: "text",
        SampledFormula: "a formula",
        LabeledTable: "a pandas object",
    }
    names |= {int: "a number", float: "a number", np.ndarray: "an array"}
    description = getattr(raw, "description", names.get(type(raw), f"a {type(raw).__name__}"))
    return Wrong(f"It is {description}, where {expected} needed.")


def _create_shape_error(array: NDArray, expected: str) -> Wrong:
    return Wrong(f"It has shape {array.shape}, and should be {expected}.", "shape")


def _coerce_single_number(raw: Any, coerce: Any) -> Any:
    """Return the only number in `coerce(raw)`. Text may have a decimal comma."""
    if isinstance(raw, bool):
        raise Wrong(f"It is {raw}, where a number is needed.")
    if isinstance(raw, str) and re.fullmatch(
        r"\s*[-−+]?[1-9]\d{0,2}(,\d{3})+(\.\d+|,\d{3})\s*", raw
    ):
        raw = raw.replace(",", "")  # beside a point or another comma, it is no decimal comma
    if isinstance(raw, str) and len(raw) < 1000 and not _THOUSANDS_SEPARATED.fullmatch(raw):
        # Within one number it is a decimal comma, but max(1,2) has two arguments.
        raw = re.sub(r"(?<=\d),(?=\d)(?![^(\[]*[)\]])", ".", raw)
    array = coerce(raw)
    if array.size != 1:
        raise _create_shape_error(array, "one number")
    return array.item()


def coerce_scalar(raw: Any) -> float:
    return float(_coerce_single_number(raw, numbers))


def coerce_complex(raw: Any) -> NDArray:
    number = complex(_coerce_single_number(raw, coerce_array))
    require_bounded(abs(number.real) + abs(number.imag))
    return np.array(number)


def coerce_integer(raw: Any) -> int:
    """Return `raw` as an int of any size. A float must be within `INTEGER_TOLERANCE` of one."""
    while isinstance(raw, list | tuple) and len(raw) == 1:
        raw = raw[0]
    if type(raw) is int:
        return raw
    if isinstance(raw, np.ndarray) and raw.size == 1 and raw.dtype.kind in "iu":
        return int(raw.item())
    if isinstance(raw, str) and re.fullmatch(r"\s*[-+]?\d{1,4000}\s*", raw, re.ASCII):
        return int(raw)
    number = coerce_scalar(raw)
    is_whole = abs(number - round(number)) <= INTEGER_TOLERANCE
    require(is_whole, f"It is {number:.12g}, and should be a whole number.")
    return round(number)


def coerce_vector(raw: Any) -> NDArray:
    array = _coerce_real_array(raw)
    if array.ndim > 1 and array.size not in (0, max(array.shape)):
        raise _create_shape_error(array, "a vector")
    return array.ravel()


def coerce_matrix(raw: Any) -> NDArray:
    """Return `raw` as a 2-D array. A number or a vector becomes one column."""
    array = _coerce_real_array(raw)
    if array.ndim > 2:
        array = array.squeeze()
    if array.ndim > 2:
        raise _create_shape_error(array, "a matrix")
    return array if array.ndim == 2 else array.reshape(-1, 1)


def coerce_bool(raw: Any) -> bool:
    """Return the truth value of a bool, 0 or 1, or the text "true" or "false"."""
    if isinstance(raw, bool):
        return raw
    if type(raw) is int and raw in (0, 1):
        return bool(raw)
    if isinstance(raw, str) and raw.strip().lower() in ("true", "false"):
        return raw.strip().lower() == "true"
    array = numbers(raw)
    require(array.size == 1 and array.item() in (0, 1), "It should be True or False.")
    return bool(array.item())
