"""Runs a submission, or the instructor's own solution, on any questions."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from grader.analysis.codebase import Codebase
from grader.course.loader import Course
from grader.course.packages import list_imported_modules
from grader.course.sheet import Sheet
from grader.model.answers import Question, Test
from grader.model.source_notebook import SourceNotebook
from grader.model.submission import File, Files, Submission
from grader.runner.launchers import Launcher
from grader.runner.run import RunListener, RunResult, run_submission
from grader.runner.tester import TesterConfig
from grader.runtime.libraries import Libraries, select_libraries
from grader.submission.reader import read_submission


def configure_tester(
    sheet: Sheet,
    libraries: Libraries,
    tests: Iterable[Test],
    on_shared_test: Callable[[Test], None] | None = None,
) -> TesterConfig:
    """Return the files and libraries for `tests`, where the student's process has `libraries`."""
    code = "\n".join(text for test in tests for text in (test.source, *test.setup))
    files = sheet.staged_files | {name: File(data) for name, data in sheet.secret_files.items()}
    # No figure can be copied, and a smaller process forks faster.
    copied = (name for name in libraries if name not in ("matplotlib", "seaborn"))
    modules = [*copied, *list_imported_modules(code)]
    return TesterConfig(files, select_libraries(modules, libraries), on_shared_test)


def run_questions(
    submission: Submission,
    course: Course,
    sheet: Sheet,
    questions: Mapping[str, Question],
    launcher: Launcher,
    on_shared_test: Callable[[Test], None] | None = None,
    tester_files: Files | None = None,
) -> RunResult:
    """Return the answers of `submission` to `questions`. The tester has the sheet's files."""
    imports = (name for statement in submission.statements for name in statement.imports)
    libraries = select_libraries(imports, course.modules)
    tests = (test for question in questions.values() for test in question.tests)
    tester = configure_tester(sheet, libraries, tests, on_shared_test)
    tester = replace(tester, files=tester_files or tester.files)
    with run_submission(
        submission,
        questions,
        questions.get,
        sheet.limits,
        libraries,
        launcher,
        RunListener(),
        tester,
    ) as run:
        return run


def read_solution(
    course: Course, sheet: Sheet, edits: Mapping[int, str] | None = None
) -> Submission:
    """Return the solved notebook as a submission, with the text in `edits` for those cells."""
    assert sheet.notebook
    data = _render_solution(sheet.notebook, edits or {})
    files = {name: File(content) for name, content in sheet.secret_files.items()}
    codebase = Codebase({f"{sheet.name}.ipynb": File(data), **files}, {})
    return read_submission(codebase, sheet, course)


def _render_solution(notebook: SourceNotebook, edits: Mapping[int, str]) -> bytes:
    """Return the notebook's JSON. Blank cells keep each cell at its number in the source."""
    cells: list[dict[str, str]] = []
    for index, cell in enumerate(notebook.cells):
        text = cell.solution if cell.role == "answer" or cell.role == "given" else cell.starter
        if cell.starter is not None:
            cells += [{"cell_type": "raw"}] * (cell.number - 1 - len(cells))
            source = edits.get(index, cell.starter if text is None else text)
            cells.append({"cell_type": cell.kind, "id": cell.id, "source": source})
    return json.dumps({"cells": cells}).encode()
