"""Puts a variant's numbers into a notebook: into its given assignments, and into its prose."""

import ast
import re
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from grader.compare.formatting import format_as_code, list_imports
from grader.course.parameters import Values, fill_template
from grader.model.source_notebook import CellError, SourceCell, SourceNotebook
from grader.parsing.ipython import parse_cell

_VARIES_CALL = re.compile(r"\bvaries\(([^()]*)\)")


def apply_parameters(notebook: SourceNotebook, values: Values) -> SourceNotebook:
    """Return `notebook` with `values` for the names that its staff cells vary, if it has any."""
    numbers = {
        name: cell.number
        for cell in notebook.cells
        if cell.role == "staff"
        for arguments in _VARIES_CALL.findall(cell.solution or "")
        for name in re.findall(r"\w+", arguments)
    }
    if not numbers:
        return notebook
    cells = list(notebook.cells)
    scope: dict[str, Any] = {}
    for name, staff_cell in numbers.items():
        index, code = _find_assignment(cells, name, staff_cell)
        if name in values:
            literal = format_as_code(values[name], is_exact=True)
            new_code = "\n".join([*list_imports(literal), f"{name} = {literal}"])
            text = (cells[index].solution or "").replace(code, new_code, 1)
            cells[index], code = replace(cells[index], solution=text, starter=text), new_code
        with suppress(NameError):  # a default that is computed cannot be shown in a prompt
            exec("\n".join([*list_imports(code), code]), scope)
    cells = [cell if cell.kind == "code" else _fill_prose(cell, scope) for cell in cells]
    tasks = [replace(t, model_answer=fill_template(t.model_answer, scope)) for t in notebook.tasks]
    return replace(notebook, cells=cells, tasks=tasks, parameter_names=list(numbers))


def _find_assignment(cells: list[SourceCell], name: str, staff_cell: int) -> tuple[int, str]:
    """Return the index of the first given cell that assigns `name`, and that statement."""
    for index, cell in enumerate(cells):
        if (
            cell.kind == "code"
            and cell.role in ("given", "locked")
            and name in (cell.starter or "")
        ):
            with suppress(SyntaxError):
                statements, text = parse_cell(cell.starter or "")
                for statement in statements:
                    match statement:
                        case ast.Assign([ast.Name(target)]) if target == name:
                            return index, ast.get_source_segment(text, statement) or ""
    raise CellError(
        staff_cell, f"`varies` names {name}, which no given cell sets as `{name} = ...`."
    )


def _fill_prose(cell: SourceCell, scope: dict[str, Any]) -> SourceCell:
    try:
        solution, starter = (t and fill_template(t, scope) for t in (cell.solution, cell.starter))
    except Exception as error:  # of the author's own expression
        raise CellError(cell.number, f"a `{{{{ }}}}` in it fails: {error!r}") from None
    return replace(cell, solution=solution, starter=starter)
