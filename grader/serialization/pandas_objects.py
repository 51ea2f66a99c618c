"""Reduces pandas objects to serializable data, and rebuilds them with their labels and dtypes."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np


def _import_pandas() -> Any:
    return import_module("pandas")


def reduce_value(value: Any) -> list[Any]:
    """Return the name of one of `CONSTRUCTORS`, followed by the arguments that rebuild `value`."""
    pandas = _import_pandas()
    if isinstance(value, pandas.DataFrame):
        return [
            "frame",
            [_get_values(column) for _, column in value.items()],
            value.index,
            value.columns,
        ]
    if isinstance(value, pandas.Series):
        return ["series", _get_values(value), value.index, value.name]
    if isinstance(value, pandas.RangeIndex):
        return ["range_index", range(value.start, value.stop, value.step), value.name]
    if isinstance(value, pandas.MultiIndex):
        return ["multi_index", [value.get_level_values(n) for n in range(value.nlevels)]]
    if isinstance(value, pandas.Index):
        return ["index", _get_values(value), value.name, getattr(value, "freqstr", None)]
    if isinstance(value, pandas.Categorical):
        return ["categorical", value.codes, value.categories, value.ordered]
    if isinstance(value, pandas.api.extensions.ExtensionArray):
        return ["extension_array", list(value), str(value.dtype)]
    if value is pandas.NA or value is pandas.NaT:
        return ["named", "pandas", "NA" if value is pandas.NA else "NaT"]
    if isinstance(value, pandas.Timestamp | pandas.Timedelta):
        return ["pandas_scalar", type(value).__name__, str(value)]
    if isinstance(value, pandas.Period):
        return ["pandas_scalar", "Period", str(value), value.freqstr]
    if isinstance(value, pandas.Interval):
        return ["pandas_scalar", "Interval", value.left, value.right, value.closed]
    raise TypeError(f"a {type(value).__name__} cannot be sent: give a DataFrame or a Series")


def _get_values(column: Any) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _build_series(entries: Any, index: Any = None, name: Any = None) -> Any:
    return _import_pandas().Series(entries, index, entries.dtype, name)


def _build_frame(entries: list[Any], index: Any, columns: Any) -> Any:
    numbered = dict(enumerate(map(_build_series, entries)))
    frame = _import_pandas().DataFrame(numbered, range(len(index)))
    frame.index, frame.columns = index, columns
    return frame


def _build_index(entries: Any, name: Any, frequency: str | None) -> Any:
    index = _import_pandas().Index(entries, entries.dtype, name=name, tupleize_cols=False)
    return type(index)(index, freq=frequency) if frequency else index


def _build_array(entries: list[Any], dtype: str) -> Any:
    if dtype == "str":  # before pandas 3, `array` would turn a missing entry into "nan"
        return _import_pandas().Series(entries, dtype=dtype).values
    return _import_pandas().array(entries, dtype)


CONSTRUCTORS: dict[str, Callable[..., Any]] = {
    "frame": _build_frame,
    "series": _build_series,
    "index": _build_index,
    "range_index": lambda span, name: _import_pandas().RangeIndex.from_range(span, name),
    "multi_index": lambda levels: _import_pandas().MultiIndex.from_arrays(levels),
    "categorical": lambda codes, names, ordered: _import_pandas().Categorical.from_codes(
        codes, names, ordered
    ),
    "extension_array": _build_array,
    "pandas_scalar": lambda kind, *fields: getattr(_import_pandas(), kind)(*fields),
}
