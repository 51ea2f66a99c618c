"""The readings of typed mathematics in an answer."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product
from typing import Any

from grader.coercion.conditions import Wrong
from grader.coercion.expressions import evaluate_readings
from grader.compare.formatting import format_value
from grader.course.items import Item
from grader.model.values import MAX_READINGS, PointValues, SampledFormula

MAX_ENTRIES = 40  # a longer list is computed, not typed


def has_typed_notation(item: Item) -> bool:
    """Return whether text in an answer to `item` is parsed as mathematics."""
    return item.kind == "value" or item.answer_type.sampling is not None


def list_readings(raw: Any, depth: int = 0) -> list[Any]:
    """Return `raw`, and then a copy for each other usual reading of the text in it."""
    if isinstance(raw, SampledFormula):
        return [raw, *raw.alternatives]
    if isinstance(raw, str):
        with suppress(Wrong):
            return [raw, *evaluate_readings(raw)[1:]]
    if isinstance(raw, str) or not any(_find_typed(raw, depth)):
        return [raw]
    entries = raw.values() if isinstance(raw, dict) else raw
    rows = islice(product(*(list_readings(entry, depth + 1) for entry in entries)), MAX_READINGS)
    return [dict(zip(raw, row, strict=True)) if isinstance(raw, dict) else [*row] for row in rows]


def describe_reading(raw: Any, value: Any) -> str:
    """Return how the text in `raw` was read, or "" if it holds none. `value` is `raw` as read."""
    typed = list(_find_typed(raw))
    if formulas := [entry.reading for entry in typed if isinstance(entry, SampledFormula)]:
        return "; ".join(filter(None, formulas))[:500]
    if not typed or value is None or format_value(value) == format_value(raw):
        return ""
    return "" if isinstance(value, str | PointValues) else format_value(value)


def _find_typed(raw: Any, depth: int = 0) -> Iterator[str | SampledFormula]:
    if isinstance(raw, str | SampledFormula):
        yield raw
    elif isinstance(raw, list | tuple | dict) and len(raw) <= MAX_ENTRIES and depth < 2:
        for entry in raw.values() if isinstance(raw, dict) else raw:
            yield from _find_typed(entry, depth + 1)
