"""Reads the source version of an nbgrader assignment."""

import re
from contextlib import suppress
from dataclasses import replace

import msgspec
from msgspec import Struct

from grader.course.formats.cells import (
    CODE_STUB,
    TEXT_STUB,
    FileReader,
    RawCell,
    format_model_answer,
    split_regions,
    split_solution,
)
from grader.model.answers import Test
from grader.model.source_notebook import CellError, CellRole, SourceCell, SourceNotebook, Task
from grader.parsing.text import decode_text

_AUTOTEST = re.compile(r"^\s*#+\s*(HASHED\s+)?AUTOTEST\b", re.M)
_DELIMITED_REGIONS = {"solution": "SOLUTION", "test": "HIDDEN TESTS", "mark_scheme": "MARK SCHEME"}
_DELIMITER_SETTING = re.compile(
    r"""^c\.\w+\.(begin|end)_(solution|test|mark_scheme)_delim[ei]ter *= *(["'])(.+?)\3""", re.M
)


class _Metadata(Struct):
    grade: bool = False
    solution: bool = False
    task: bool = False
    locked: bool = False
    grade_id: str = ""
    points: float | None = None


def is_nbgrader_source(cells: list[RawCell]) -> bool:
    return any(metadata.grade or metadata.task for metadata in map(_read_metadata, cells))


def read_nbgrader_source(raw_cells: list[RawCell], read_file: FileReader) -> SourceNotebook:
    delimiters = _read_custom_delimiters(read_file)
    cells: list[SourceCell] = []
    tasks: list[Task] = []
    for raw in raw_cells:
        for custom, standard in delimiters.items():
            line = rf"^([ \t]*).*{re.escape(custom)}.*"
            raw = replace(raw, text=re.sub(line, rf"\1### {standard}", raw.text, flags=re.M))
        metadata = _read_metadata(raw)
        cells.append(_read_cell(raw, metadata))
        if (metadata.grade or metadata.task) and not raw.is_for_staff:
            tasks.append(_read_task(raw, metadata, cells))
    return SourceNotebook(cells, tasks)


def _read_custom_delimiters(read_file: FileReader) -> dict[str, str]:
    """Return the standard delimiter for each that the course's nbgrader_config.py replaces."""
    for directory in ("", "../", "../../"):  # the notebook is usually in source/ASSIGNMENT/
        with suppress(OSError):
            config = decode_text(read_file(f"{directory}nbgrader_config.py"))
            return {
                text: f"{side.upper()} {_DELIMITED_REGIONS[region]}"
                for side, region, _, text in _DELIMITER_SETTING.findall(config)
            }
    return {}


def _read_metadata(cell: RawCell) -> _Metadata:
    try:
        return msgspec.convert(cell.metadata.get("nbgrader") or {}, _Metadata, strict=False)
    except msgspec.ValidationError as error:
        raise CellError(cell.number, f"its nbgrader metadata is invalid: {error}.") from None


def _read_cell(raw: RawCell, metadata: _Metadata) -> SourceCell:
    if raw.is_for_staff:
        return raw.to_source_cell("staff", None)
    if raw.kind == "code" and _AUTOTEST.search(raw.text):
        raise CellError(raw.number, "AUTOTEST is not supported: write the test as an assertion.")
    solution = split_solution(raw)
    starter = solution.public_text
    if metadata.solution and not solution.secret_lines:
        starter = CODE_STUB if raw.kind == "code" else TEXT_STUB
    hidden_tests = split_regions(raw, "HIDDEN TESTS", text=starter)
    if hidden_tests.secret_lines and not metadata.grade:
        raise CellError(raw.number, "it has hidden tests, and is not a graded cell.")
    starter = split_regions(raw, "MARK SCHEME", text=hidden_tests.public_text).public_text
    role: CellRole = "locked" if metadata.locked else "given"
    if metadata.solution or solution.secret_lines:
        role = "answer"
    elif metadata.grade and raw.kind == "code" and not metadata.task:
        role = "test"
    return raw.to_source_cell(role, starter, metadata.grade_id)


def _read_task(raw: RawCell, metadata: _Metadata, cells: list[SourceCell]) -> Task:
    """Return the task of the graded cell `raw`, which is the last of `cells`."""
    if not metadata.grade_id or metadata.points is None or metadata.points < 0:
        raise CellError(raw.number, "a graded cell needs a grade_id, and points of 0 or more.")
    index, cell = len(cells) - 1, cells[-1]
    if cell.role == "test":
        hidden_lines = split_regions(raw, "HIDDEN TESTS").secret_lines
        test = Test(raw.text, "script", raw.number, metadata.points, hidden_lines)
        return Task(metadata.grade_id, "tests", metadata.points, index, tests=[test])
    is_answer = cell.role == "answer"
    model_answer = (
        format_model_answer([cell]) if is_answer else split_regions(raw, "MARK SCHEME").secret_text
    )
    return Task(
        metadata.grade_id,
        "written",
        metadata.points,
        index,
        answer_cells=[index] if is_answer else [],
        model_answer=model_answer,
    )
