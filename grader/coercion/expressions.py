"""Numbers as people type them: "sqrt(2)/4", "−1/2", "2√2", "(0, 1/2, 1/2)"."""

import re
from typing import Any

from grader.coercion.conditions import Wrong
from grader.runtime.lazy import np


def evaluate_text(text: str) -> Any:
    """Return the number, or the nested list of numbers, of the conventional reading of `text`."""
    return evaluate_readings(text)[0]


def evaluate_readings(text: str) -> list[Any]:
    """Return the value of each usual reading of `text` that has one. Raises `Wrong` if none has."""
    if re.fullmatch(r"-?\d{1,99}(?:\.\d{1,99})?", text, re.ASCII):
        return [float(text)]
    if re.fullmatch(r"\s*+[-−+]?\d++,\d++\s*", text):
        raise Wrong(f"{text[:60]!r} can be read in two ways: write a decimal point, or use a list.")
    from grader.parsing.notation.grammar import parse_readings
    from grader.parsing.notation.tree import evaluate_tree

    values = []
    try:
        with np.errstate(all="raise", under="ignore"):
            for tree in parse_readings(text):
                values.append(_to_builtin(evaluate_tree(tree, {})))
    except (ArithmeticError, ValueError, TypeError) as error:
        if not values:
            raise Wrong(f"The text {text[:60]!r} cannot be read as a number.") from error
    return values


def _to_builtin(value: Any) -> Any:
    if isinstance(value, list):
        return [_to_builtin(entry) for entry in value]
    if not np.isfinite(value):
        raise OverflowError
    return np.asarray(value).item()
