"""Plain changes of one input. How a result responds to them can show why it is wrong."""

from collections.abc import Callable
from typing import Any

import numpy as np

from grader.model.answer_key import InputChange

_ARITHMETIC: dict[InputChange, Callable[[Any], Any]] = {
    "doubled": lambda numbers: numbers * 2,
    "increased": lambda numbers: numbers + 1,
}


def change_input(value: Any, change: InputChange) -> Any:
    """Return a copy of `value` with `change`. Raise `TypeError` if that does not apply to it."""
    if type(value) is list:
        return change_input(np.array(value), change).tolist()
    is_array = isinstance(value, np.ndarray) or hasattr(value, "iloc")
    if change == "reordered" and is_array:
        return getattr(value, "iloc", value)[np.roll(range(len(value)), len(value) // 3 or 1)]
    if change != "reordered":
        apply = _ARITHMETIC[change]
        if hasattr(value, "select_dtypes"):  # a DataFrame
            return value.apply(lambda column: apply(column) if _is_quantity(column) else column)
        if isinstance(value, float) or (is_array and _is_quantity(value)):
            return apply(value)
    raise TypeError(f"a {type(value).__name__} cannot be {change}")


def _is_quantity(array: Any) -> bool:
    """Return False for text, masks and labels, which arithmetic would make invalid."""
    return array.dtype.kind in "fi" and not np.isin(array, (-1, 0, 1)).all()
