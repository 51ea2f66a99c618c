"""Coerces replies to tables and series, and aligns them by label."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from grader.coercion.arrays import create_type_error
from grader.coercion.conditions import Wrong, require
from grader.model.values import LabeledTable, Rows, format_label
from grader.runtime.lazy import np


def _coerce_cell(entry: Any) -> Any:
    if isinstance(entry, np.ndarray) and entry.size == 1:
        entry = entry.item()
    is_small_integer = isinstance(entry, int) and abs(entry) < 2**63
    is_scalar = is_small_integer or isinstance(entry, float | str | None)
    require(is_scalar, "Its entries should each be a number or text.")
    return None if isinstance(entry, float) and math.isnan(entry) else entry


def coerce_series(raw: Any) -> LabeledTable:
    """Return a Series, a table of one column or a dict as a series.

    A table with a default index may hold the labels in its first columns, as after `reset_index()`.
    """
    if isinstance(raw, dict):
        return LabeledTable(list(map(str, raw)), {"": list(map(_coerce_cell, raw.values()))})
    if not isinstance(raw, LabeledTable):
        raise create_type_error(raw, "a Series with labels is")
    if len(raw.columns) > 1 and raw.has_default_index:
        *keys, entries = raw.columns.values()
        return LabeledTable(list(map(format_label, zip(*keys, strict=True))), {"": entries})
    require(len(raw.columns) == 1, f"It has {len(raw.columns)} columns, and should be a Series.")
    return LabeledTable(raw.index, {"": next(iter(raw.columns.values()))})


def coerce_table(raw: Any) -> LabeledTable:
    """Return a DataFrame, a list of records or a dict of columns as a table."""
    if isinstance(raw, list | tuple) and raw and all(isinstance(row, dict) for row in raw):
        raw = {name: [row.get(name) for row in raw] for name in raw[0]}
    if isinstance(raw, dict) and all(
        isinstance(column, list | np.ndarray) for column in raw.values()
    ):
        return _from_columns(raw)
    if not isinstance(raw, LabeledTable):
        raise create_type_error(raw, "a DataFrame is")
    require(not raw.is_series, "It is a Series, where a DataFrame is needed.", "shape")
    return raw


def _from_columns(raw: dict[Any, Any]) -> LabeledTable:
    """Return a table with a default index, from `raw`, a dict of equally long columns."""
    columns = {
        str(name): column if isinstance(column, list) else column.ravel().tolist()
        for name, column in raw.items()
    }
    lengths = {len(column) for column in columns.values()}
    require(len(lengths) == 1, "Its columns differ in length.")
    index = list(map(str, range(lengths.pop())))
    return LabeledTable(
        index, {name: list(map(_coerce_cell, column)) for name, column in columns.items()}
    )


def select_columns(raw: Any, names: Sequence[str]) -> LabeledTable:
    """Return the columns `names` of the table `raw`. A series stands for a single column."""
    if isinstance(raw, LabeledTable) and raw.is_series and len(names) == 1:
        return LabeledTable(raw.index, {names[0]: raw.columns[""]})
    table = coerce_table(raw)
    for name in names:
        require(name in table.columns, f"It lacks the column {name!r}.", "labels")
    return LabeledTable(table.index, {name: table.columns[name] for name in names})


def convert_to_pandas(answer: Any, converted: list[Any]) -> Any:
    """Return `answer` with its tables as pandas objects, which are also appended to `converted`."""
    if type(answer) in (list, Rows):
        return type(answer)(convert_to_pandas(entry, converted) for entry in answer)
    if type(answer) is dict:
        return {key: convert_to_pandas(entry, converted) for key, entry in answer.items()}
    if not isinstance(answer, LabeledTable):
        return answer
    import pandas as pd

    columns = {
        _parse_label(name): [math.nan if cell is None else cell for cell in cells]
        for name, cells in answer.columns.items()
    }
    frame = pd.DataFrame(columns, index=list(map(_parse_label, answer.index)))
    converted.append(frame[""].rename(None) if answer.is_series else frame)
    return converted[-1]


def _parse_label(label: str) -> int | float | str:
    """Return the number that is serialized as `label`, or else `label`. "007" stays text."""
    if re.fullmatch(r"0|-?[1-9][0-9]{0,18}", label):
        return int(label)
    is_decimal = re.fullmatch(r"-?[0-9]+\.[0-9]+", label) and f"{float(label):.12g}" == label
    return float(label) if is_decimal else label


def require_same_names(
    actual: Collection[Any], expected: Collection[Any], name: str, noun: str
) -> None:
    """Raise `Wrong` unless both have the same members. `noun` is "key", "column" or "label"."""
    actual_set, expected_set = set(actual), set(expected)
    if absent := [label for label in expected if label not in actual_set]:
        raise Wrong(f"{name} lacks the {noun} {absent[0]!r:.60}.", "labels")
    if extra := [label for label in actual if label not in expected_set]:
        raise Wrong(f"{name} has the {noun} {extra[0]!r:.60}, which it should not have.", "labels")


def require_same_length(actual: LabeledTable, expected: LabeledTable, name: str) -> None:
    row_count, expected_count = len(actual.index), len(expected.index)
    require(
        row_count == expected_count,
        f"{name} has {row_count} rows, and should have {expected_count}.",
        "shape",
    )


def reorder_rows(actual: LabeledTable, index: list[str], name: str) -> LabeledTable:
    """Return `actual` with its rows in the order of `index`. Rows of one label keep their order."""
    require_same_names(actual.index, index, name, "label")
    rows = defaultdict(list)
    for row, label in reversed(list(enumerate(actual.index))):
        rows[label].append(row)
    message = f"{name} has {len(actual.index)} rows, with labels that do not repeat as they should."
    require(sorted(actual.index) == sorted(index), message, "labels")
    return actual.select_rows([rows[label].pop() for label in index])


def align_tables(actual: Any, expected: Any) -> Any:
    """Return `actual` with its tables ordered as those of `expected`, whose structure it has."""
    if isinstance(actual, LabeledTable) and isinstance(expected, LabeledTable):
        names = actual.columns if expected.is_series else expected.columns
        columns = {name: actual.columns[name] for name in names}
        return reorder_rows(LabeledTable(actual.index, columns), expected.index, "The result")
    if type(actual) in (list, Rows) and isinstance(expected, list):
        return type(actual)(map(align_tables, actual, expected))
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {key: align_tables(entry, expected[key]) for key, entry in actual.items()}
    return actual


def extract_labels(raw: Any) -> Any:
    """Return the labels of the series and tables in `raw`, in its structure, or None."""
    if isinstance(raw, LabeledTable):
        return None if raw.has_default_index else {"index": raw.index, "columns": list(raw.columns)}
    if isinstance(raw, tuple):
        parts = [extract_labels(entry) for entry in raw]
        return parts if any(parts) else None
    return None


def align_to_labels(raw: Any, labels: Any, uses_default_index: bool = True) -> Any:
    """Reorder the pandas objects in `raw` by `labels`, which come from `extract_labels`.

    A default index counts as labels only if `uses_default_index` and it has the same members.
    """
    if isinstance(labels, list) and isinstance(raw, list | tuple) and len(raw) == len(labels):
        pairs = zip(raw, labels, strict=True)
        return [align_to_labels(entry, inner, uses_default_index) for entry, inner in pairs]
    if not (isinstance(labels, dict) and isinstance(raw, LabeledTable)):
        return raw
    has_same_labels = sorted(raw.index) == sorted(labels["index"])
    is_ordered = labels.get("is_ordered", False)
    if raw.has_default_index and (is_ordered or not (uses_default_index and has_same_labels)):
        return raw
    if is_ordered and has_same_labels:
        require(raw.index == labels["index"], "Its rows are in the wrong order.", "labels")
    if sorted(raw.columns) == sorted(labels["columns"]):
        raw = LabeledTable(raw.index, {name: raw.columns[name] for name in labels["columns"]})
    return reorder_rows(raw, labels["index"], "The result")


def list_alignments(raw: Any, labels: Any) -> list[Any]:
    """Return `raw` reordered by `labels`, and then with any default index read as positions."""
    if not labels:
        return [raw]
    entries = raw if isinstance(raw, list | tuple) else [raw]
    is_ambiguous = any(isinstance(e, LabeledTable) and e.has_default_index for e in entries)
    by_position = [align_to_labels(raw, labels, uses_default_index=False)] if is_ambiguous else []
    return [align_to_labels(raw, labels), *by_position]
