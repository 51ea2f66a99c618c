"""Compares a notebook's tables by their rows alone, since its prompts may not fix their order."""

import re
from collections import Counter
from typing import Any, Literal

from grader.model.source_notebook import Task
from grader.model.values import LabeledTable
from grader.runtime.lazy import np

Columns = dict[str, list[Any]]


def is_sorted_by(task: Task) -> bool:
    """Return whether the last line of the solution that sets the answer to `task` sorts it."""
    source = task.solution.source if task.solution else ""
    statements = re.findall(rf"^{task.names[0]}\b.*(?:\n[ )].*)*", source, re.M)
    return bool(statements and re.search(r"\.(sort\w*|nlargest|nsmallest)\(", statements[-1]))


def compare_rows(
    actual: Any, expected: Any, is_sorted: bool
) -> Literal["right", "unclear", "wrong"]:
    """Judge a table that is not the `expected` one, in case only its order or labels differ.

    If `is_sorted`, it is right when it is in order too, and differs only among tied rows.
    """
    own, reference = _to_columns(actual), _to_columns(expected)
    if not own or own.keys() != reference.keys() or _count_rows(own) != _count_rows(reference):
        return "wrong"
    if not is_sorted:
        return "unclear" if len(own) > 1 else "wrong"  # a series's labels are its content
    keys = [name for name, column in reference.items() if _is_monotonic(column)]
    return (
        "right"
        if keys and all(own[name] == reference[name] for name in keys) and len(own) > 1
        else "wrong"
    )


def _to_columns(table: Any) -> Columns:
    """Return the rounded columns of a table, or of a dict of equally long columns, or {}."""
    columns = table.columns if isinstance(table, LabeledTable) else table
    if not isinstance(columns, dict):
        return {}
    if isinstance(table, LabeledTable) and table.has_named_index:
        columns = {"(index)": table.index, **columns}
    if not all(isinstance(column, list | np.ndarray) for column in columns.values()):
        return {}
    rounded = {name: list(map(_round_entry, column)) for name, column in columns.items()}
    return rounded if len(set(map(len, rounded.values()))) == 1 else {}


def _round_entry(entry: Any) -> Any:
    is_number = isinstance(entry, int | float | np.number) and entry == entry
    return float(f"{entry:.7g}") if is_number else repr(entry)


def _count_rows(columns: Columns) -> Counter[tuple[Any, ...]]:
    return Counter(zip(*(columns[name] for name in sorted(columns)), strict=True))


def _is_monotonic(column: list[Any]) -> bool:
    if len(set(map(type, column))) > 1 or len(set(column)) < 2:
        return False
    return sorted(column) in (column, column[::-1])
