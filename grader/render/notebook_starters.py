"""Renders an instructor's notebook for students: less its solutions, hidden tests and outputs."""

import json
from typing import Any

from grader.model.source_notebook import SourceCell, SourceNotebook
from grader.model.submission import STARTER_CLOSING, STARTER_CLOSING_TITLE


def render_notebook_starter(
    notebook: SourceNotebook, file_name: str, setup_code: str, check_arguments: str
) -> bytes:
    """Return the starter, with a cell that installs the checker, and a check after each answer."""
    cells = [build_cell("code", setup_code, "grader-install")]
    for index, cell in enumerate(notebook.cells):
        ids = [t.id for t in notebook.tasks if t.last_cell == index and t.kind != "written"]
        check = f"grader.check({', '.join([*map(json.dumps, ids), check_arguments])})"
        if cell.starter is None:
            continue
        is_check_cell = cell.role == "test" and cell.solution is None and not cell.grade_id
        cells.append(_convert_cell(cell, check if is_check_cell else cell.starter))
        if ids and cell.role != "test":
            cells.append(build_cell("code", check, f"grader-check-{index}"))
    closing = f"## {STARTER_CLOSING_TITLE}\n\n{STARTER_CLOSING}"
    cells.append(build_cell("markdown", closing, "grader-closing"))
    check_saved = f"grader.check_saved({json.dumps(file_name)}, {check_arguments})"
    cells.append(build_cell("code", check_saved, "grader-check-saved"))
    return encode_notebook(cells)


def encode_notebook(cells: list[dict[str, Any]]) -> bytes:
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    content = {
        "cells": cells,
        "metadata": {"kernelspec": kernel},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return f"{json.dumps(content, indent=1, ensure_ascii=False)}\n".encode()


def _convert_cell(cell: SourceCell, text: str) -> dict[str, Any]:
    converted = build_cell(cell.kind, text, cell.id)
    if cell.role in ("locked", "test"):
        converted["metadata"] |= {"editable": False, "deletable": False}
    if cell.attachments and cell.kind != "code":
        converted["attachments"] = cell.attachments
    return converted


def build_cell(kind: str, text: str, cell_id: str) -> dict[str, Any]:
    cell = {"cell_type": kind, "id": cell_id, "metadata": {}, "source": text.splitlines(True)}
    return cell | {"execution_count": None, "outputs": []} if kind == "code" else cell
