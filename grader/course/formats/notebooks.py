"""Reads an instructor's notebook in whichever of the three formats it has."""

import json
import re
from collections import Counter
from typing import Any

from msgspec.structs import replace

from grader.course.formats.cells import FileReader, RawCell
from grader.course.formats.nbgrader import is_nbgrader_source, read_nbgrader_source
from grader.course.formats.otter import is_otter_master, read_otter_master
from grader.course.formats.plain import read_plain_notebook
from grader.model.digests import compute_short_digest
from grader.model.errors import CourseError, SubmissionError
from grader.model.source_notebook import CellError, SourceCell, SourceNotebook
from grader.parsing.documents import read_document
from grader.parsing.text import decode_text, join_lines

_OTHER_LANGUAGE = re.compile(r"\s*%%(R|julia|octave|sql|cython|fortran)\b")


def read_source_notebook(name: str, data: bytes, read_file: FileReader) -> SourceNotebook:
    """Return the notebook in `data`. Raises `CourseError`, naming the file and the cell."""
    try:
        read_document(name, data)  # for its messages on damaged files and other languages
        cells = _read_raw_cells(json.loads(decode_text(data)))
        if is_otter_master(cells):
            notebook = read_otter_master(cells, read_file)
        elif is_nbgrader_source(cells):
            notebook = read_nbgrader_source(cells, read_file)
        else:
            notebook = read_plain_notebook(cells)
        _require_distinct_ids(notebook)
    except SubmissionError as error:
        raise CourseError(str(error)) from None
    except CellError as error:
        raise CourseError(f"{name}, {error}") from None
    except (ValueError, KeyError) as error:
        raise CourseError(f"{name} is not in notebook format 4: save it with Jupyter.") from error
    if not notebook.tasks:
        raise CourseError(
            f"{name} has no question: use the instructor's version, or put each solution between "
            "`### BEGIN SOLUTION` and `### END SOLUTION`."
        )
    return replace(notebook, cells=_assign_cell_ids(notebook.cells))


def _read_raw_cells(content: dict[str, Any]) -> list[RawCell]:
    cells = []
    for number, cell in enumerate(content["cells"], 1):
        kind, text = cell.get("cell_type", "raw"), join_lines(cell.get("source"))
        if kind == "code" and (magic := _OTHER_LANGUAGE.match(text)):
            raise CellError(number, f"it is in {magic[1]}, and only Python is graded.")
        output = "".join(
            join_lines(output.get("text") or (output.get("data") or {}).get("text/plain"))
            for output in cell.get("outputs") or ()
            if output.get("name") != "stderr"
        )
        metadata, attachments = cell.get("metadata") or {}, cell.get("attachments") or {}
        cells.append(
            RawCell(number, kind, text, cell.get("id") or "", metadata, attachments, output)
        )
    return cells


def _require_distinct_ids(notebook: SourceNotebook) -> None:
    seen = set()
    for task in notebook.tasks:
        if task.id in seen:
            number = notebook.cells[task.last_cell].number
            raise CellError(number, f"another question is already named {task.id}: rename one.")
        seen.add(task.id)


def _assign_cell_ids(cells: list[SourceCell]) -> list[SourceCell]:
    """Give each cell a distinct id. A new one survives the insertion of other cells."""
    counts: Counter[str] = Counter()
    identified = []
    for cell in cells:
        stem = cell.id or compute_short_digest(cell.grade_id or cell.starter)
        counts[stem] += 1
        identified.append(replace(cell, id=stem if counts[stem] == 1 else f"{stem}-{counts[stem]}"))
    return identified
