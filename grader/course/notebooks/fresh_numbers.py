"""Draws new numbers with the structure of an example: signs, zeros, order, symmetry and sums."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.coercion.arrays import NDArray

MAX_LENGTH, SHORT_LENGTH = 200, 24  # of an axis


def shorten_arguments(arguments: list[Any]) -> list[Any]:
    """Return `arguments` with each long axis cut short, unless another argument may describe it."""
    sizes = {value for value in arguments if type(value) is int}

    def shorten_array(value: Any) -> Any:
        if not (isinstance(value, np.ndarray) or hasattr(value, "iloc")):
            return value
        is_long = [length > MAX_LENGTH and length not in sizes for length in value.shape]
        index = tuple(slice(SHORT_LENGTH if flag else None) for flag in is_long)
        return getattr(value, "iloc", value)[index].copy() if any(is_long) else value

    return list(map(shorten_array, arguments))


def redraw_arguments(
    arguments: list[Any],
    rng: np.random.Generator,
    is_secret: Callable[[Any], bool] = lambda _: False,
) -> list[Any]:
    """Return `arguments` with new real numbers. Integers change only if nothing else can.

    Scalars and grids get one factor, which keeps bounds in order and a step true to its grid. An
    argument that `is_secret` gets its own, or the others would reveal it.
    """
    # Beside a function, they may bracket its root or start near it.
    low, high = (0.97, 0.995) if any(map(callable, arguments)) else (0.6, 0.95)
    shared_factor = rng.uniform(low, high)
    fresh = [
        _redraw_value(value, rng.uniform(0.3, 0.9) if is_secret(value) else shared_factor, rng)
        for value in arguments
    ]
    if any(isinstance(v, float | list | tuple | dict) or getattr(v, "ndim", 0) for v in arguments):
        return fresh
    step = int(rng.integers(1, 6))
    if all(type(value) is str for value in arguments):
        return [_redraw_text(text, rng) for text in arguments]
    return [value + step if type(value) is int and value > 0 else value for value in fresh]


def _redraw_value(value: Any, factor: float, rng: np.random.Generator) -> Any:
    if isinstance(value, float):
        return value * factor
    if isinstance(value, np.ndarray) and value.ndim:
        return _redraw_array(value, factor, rng)
    if type(value) in (list, tuple):
        if array := _to_numeric_array(value):
            return type(value)(_redraw_array(array[0], factor, rng).tolist())
        return type(value)(_redraw_value(entry, factor, rng) for entry in value)
    if type(value) is dict:
        return {key: _redraw_value(entry, factor, rng) for key, entry in value.items()}
    if hasattr(value, "select_dtypes"):  # a DataFrame
        return value.apply(_redraw_value, args=(factor, rng))
    if hasattr(value, "iloc") and value.dtype.kind in "fi":
        entries = _redraw_array(value.to_numpy(), factor, rng)
        return type(value)(entries, value.index, name=value.name)
    return value


def _redraw_text(text: str, rng: np.random.Generator) -> str:
    """Return `text` with other digits, or if it has none, with each word's letters shuffled."""
    if re.search(r"\d", text):
        return re.sub(r"[1-9]", lambda _: str(rng.integers(1, 10)), text)
    return re.sub(r"[a-z]{2,}|[A-Z]{2,}", lambda word: "".join(rng.permutation([*word[0]])), text)


def _to_numeric_array(entries: Any) -> list[NDArray]:
    """Return a list with `entries` as an array, or [] unless they are numbers in equal rows."""
    try:
        array = np.array(entries)
    except (ValueError, TypeError, RuntimeError):
        return []
    has_arrays = any(isinstance(entry, np.ndarray) for entry in entries)
    return [array] if array.dtype.kind in "iuf" and array.size and not has_arrays else []


def _redraw_array(array: NDArray, factor: float, rng: np.random.Generator) -> NDArray:
    if array.dtype.kind not in "iuf" or not array.size:
        return array
    finite = array[np.isfinite(array)]
    is_whole = bool((finite == finite.round()).all())
    is_sorted = array.ndim == 1 and len(array) > 2 and bool((array[1:] >= array[:-1]).all())
    # Small whole numbers may be labels or indices, whose set of values must stay as it is.
    if array.dtype.kind in "iu" or (is_whole and abs(finite).max(initial=0) <= 1):
        return _shuffle_rows(array, rng) if array.ndim == 1 else _redraw_integer_matrix(array, rng)
    if is_sorted:
        is_even = np.allclose(np.diff(array), array[1] - array[0])
        return array * factor if is_even else np.sort(_resample_entries(array, rng))
    fresh = _resample_entries(array, rng)
    if array.ndim == 2 and len(array) == array.shape[1] and np.allclose(array, array.T):
        return _redraw_symmetric(array, fresh, rng)
    for axis in (-1, 0):
        if array.min() >= 0 and np.allclose(array.sum(axis), 1):
            return np.asarray(fresh / fresh.sum(axis, keepdims=True))
        if np.allclose(np.linalg.norm(array, axis=axis), 1):
            return np.asarray(fresh / np.linalg.norm(fresh, axis=axis, keepdims=True))
    return fresh.astype(array.dtype)


def _shuffle_rows(array: NDArray, rng: np.random.Generator) -> NDArray:
    """Return the entries of the vector `array` in another order, unless they are in order."""
    is_increasing = len(array) > 3 and bool((array[1:] > array[:-1]).all())
    return array if is_increasing else rng.permutation(array)


def _redraw_integer_matrix(array: NDArray, rng: np.random.Generator) -> NDArray:
    """Return `array` with its rows permuted; if it is square, with its columns permuted alike."""
    order = rng.permutation(len(array))
    if array.ndim != 2 or len(array) != array.shape[1]:
        return array[order]
    is_triangular = not (np.triu(array, 1).any() and np.tril(array, -1).any())
    return array if is_triangular else array[order][:, order]


def _resample_entries(array: NDArray, rng: np.random.Generator) -> NDArray:
    """Return entries from within each column's range. Zeros, sentinels and missing entries stay."""
    columns = np.where(np.isfinite(array), array, np.nan).reshape(len(array), -1)
    axis = 0 if len(columns) > max(columns.shape[1], 3) else None
    low, high = np.nanmin(columns, axis), np.nanmax(columns, axis)
    low, high = low * rng.uniform(0.6, 0.95), high * rng.uniform(0.6, 0.95)
    draws = (low + (high - low) * rng.random(columns.shape)).reshape(array.shape)
    is_whole = array == array.round()
    is_special = is_whole if is_whole.mean() < 0.5 else array == 0  # such as a sentinel
    if array.ndim == 2 and len(array) > 2:  # a constant column, such as an intercept's ones
        is_special |= (array == array[0]).all(axis=0) & (array != array[0, 0]).any()
    return np.where(np.isfinite(array) & ~is_special, draws, array)


def _redraw_symmetric(array: NDArray, fresh: NDArray, rng: np.random.Generator) -> NDArray:
    """Return a symmetric matrix with the definiteness and any constant diagonal of `array`."""
    eigenvalues = np.linalg.eigvalsh(array)
    if eigenvalues[0] < -1e-10 * abs(eigenvalues).max():
        return np.asarray(fresh + fresh.T) / 2
    order = rng.permutation(len(array)) if array.all() else np.arange(len(array))
    weight = rng.uniform(0.5, 0.9)
    blended = weight * array[order][:, order] + (1 - weight) * np.diag(np.diag(array)[order])
    has_constant_diagonal = np.allclose(np.diag(array), array[0, 0])
    scales = np.ones(len(array)) if has_constant_diagonal else rng.uniform(0.7, 1.3, len(array))
    return np.asarray(blended * np.outer(scales, scales))
