"""`item`, by which a notebook's staff cell refers to one of its questions."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from msgspec import structs

from grader.coercion.answer_types import resolve_answer_type
from grader.compare.comparisons import Comparison
from grader.course.items import Item
from grader.course.items.base import resolve_comparison
from grader.course.sheet import format_suggestion
from grader.course.solutions import Random, get_solution
from grader.model.answer_key import Case
from grader.model.errors import CourseError
from grader.model.source_notebook import CellError, SourceNotebook, Task

current_items: ContextVar[Mapping[str, Item]] = ContextVar("current_items")
_ITEM_CALL = re.compile(r"""\bitem\(\s*["']([^"'\n]+)["']\s*(,?)""")


def item(
    name: str,
    form: Any = None,
    *,
    compare: Comparison | None = None,
    cases: Callable[[Random], Iterable[Case]] | None = None,
) -> Item:
    """In a notebook's staff cell: the item `name`, with this form, comparison or cases."""
    items = current_items.get(None)
    if items is None:
        raise CourseError("`item` works only in a notebook's cell that starts with `### STAFF`")
    if name not in items:
        raise CourseError(f"there is no item {name}.{format_suggestion(name, items)}")
    found = items[name]
    if not found.is_automatic and (form or compare or cases):
        raise CourseError(f"a person grades {name}, so it takes only a rubric")
    if cases and not found.takes_cases:
        raise CourseError(f"{name} is not a function, so it takes no `cases`")
    if form is not None:
        found.answer_type, found.has_stated_type = resolve_answer_type(form), True
    if compare or found.answer_type.comparison:
        comparison = resolve_comparison(compare, found.answer_type, ())
        found.compare = replace(comparison, is_for_value_item=not found.takes_cases)
        found.has_stated_comparison = True
    get_solution(found).cases = cases or get_solution(found).cases
    return found


def convert_named_tasks(notebook: SourceNotebook) -> SourceNotebook:
    """Return `notebook`, with a comparison in place of the tests that a staff cell replaces."""
    numbers, compared = {}, set()
    for cell in (cell for cell in notebook.cells if cell.role == "staff"):
        for name, separator in _ITEM_CALL.findall(cell.solution or ""):
            numbers[name] = cell.number
            compared.update([name] if separator else [])

    def convert_task(task: Task) -> Task:
        if task.kind != "tests" or task.id not in numbers:
            return task
        if task.id not in compared:
            message = (
                f"tests decide {task.id}, and a mistake needs a comparison: replace them, "
                f'as in `item("{task.id}", compare=close_to())`.'
            )
            raise CellError(numbers[task.id], message)
        if len(task.names) != 1:
            message = (
                f"the tests of {task.id} read {len(task.names)} answers: a comparison takes one."
            )
            raise CellError(numbers[task.id], message)
        last_cell = task.answer_cells[-1]
        definition = rf"^(def {task.names[0]}\b|{task.names[0]} *= *lambda\b)"
        is_function = re.search(definition, notebook.cells[last_cell].solution or "", re.M)
        kind = "function" if is_function else "value"
        return structs.replace(
            task, kind=kind, last_cell=last_cell, tests=[], has_hidden_tests=False
        )

    return structs.replace(notebook, tasks=list(map(convert_task, notebook.tasks)))
