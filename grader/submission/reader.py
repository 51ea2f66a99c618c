"""Builds the `Submission` for one sheet from a `Codebase`."""

import posixpath
from collections.abc import Iterator

from msgspec.structs import replace

from grader.analysis.codebase import Codebase
from grader.analysis.graph import build_graph
from grader.analysis.queries import compute_code_digests
from grader.analysis.statements import split_program
from grader.course.loader import Course
from grader.course.sheet import Sheet
from grader.model.errors import SubmissionError
from grader.model.program import EntryPoint, Statement, index_steps
from grader.model.submission import NearMiss, Submission, WrittenAnswer, list_module_names
from grader.submission.entry_points import choose_entry_points
from grader.submission.near_misses import find_misspellings, iter_near_misses
from grader.submission.notebooks.reader import NotebookWork, choose_work
from grader.submission.written.answers import find_written_answers

PROVIDED_CODE_NAME = "the given code"


def require_readable(codebase: Codebase) -> None:
    """Raise the error of the first unreadable file, unless another file holds answers."""
    if codebase.read_errors and not codebase.answered_items:
        raise next(iter(codebase.read_errors.values()))


def build_no_code_error(codebase: Codebase) -> SubmissionError:
    file_names = ", ".join(list(codebase.files)[:3]) or "nothing"
    return SubmissionError(f"There is no .py or .ipynb file to grade; it holds {file_names}.")


def read_submission(codebase: Codebase, sheet: Sheet, course: Course) -> Submission:
    """Return the entry points, written answers and dependency graph of `codebase` for `sheet`.

    Raise `SubmissionError` if it holds nothing that can be graded.
    """
    require_readable(codebase)
    work, conflict_warnings = choose_work(codebase, sheet) if sheet.notebook else (None, [])
    if work:
        entry_points, definitions = [work.build_entry_point()], work.definitions
    else:
        entry_points, conflict_warnings = choose_entry_points(codebase, sheet)
        entry_points = [] if sheet.notebook else entry_points
        definitions = _collect_item_definitions(codebase, entry_points)
    programs = [entry_point.program for entry_point in entry_points]
    if work:
        written_answers = _add_separate_files(work, course)
    else:
        paths = [program.path for program in programs]
        written_answers = find_written_answers(codebase, paths, sheet, course)
    if not codebase.documents and not any(written_answers.values()):
        raise build_no_code_error(codebase)
    # Data files go beside each program, since it runs in its own directory.
    data_files = {
        posixpath.join(posixpath.dirname(program.path), name): file
        for program in programs
        for name, file in sheet.staged_files.items()
    }
    local_modules = {
        path: program
        for path, program in codebase.find_local_modules(programs).items()
        if path not in data_files
    }
    files = codebase.files | data_files
    provided_code = (
        split_program(PROVIDED_CODE_NAME, {PROVIDED_CODE_NAME: sheet.provided_code})
        if sheet.provided_code
        else None
    )
    graph = build_graph(programs, local_modules, provided_code, list_module_names(files))
    student_steps = index_steps([*programs, *local_modules.values()])
    return Submission(
        files=files,
        entry_points=entry_points,
        local_modules=local_modules,
        provided_code=provided_code,
        definitions=definitions,
        code_digests=compute_code_digests(
            graph, student_steps, sorted(definitions), _map_answer_nodes(work)
        ),
        graph=graph,
        written_answers=written_answers,
        near_misses=dict(
            _iter_misspelled_answers(definitions, sheet)
            if work
            else iter_near_misses(codebase, programs, tuple(sheet.items))
        ),
        unreadable_items=_find_unreadable_items(codebase),
        staff_warnings=[*map(str, codebase.read_errors.values()), *conflict_warnings],
        ambiguous_items=work.ambiguous_items if work else [],
        is_from_starter=not work or work.is_from_starter,
        has_edited_given_code=bool(work and work.has_edited_given_code),
        setup_statements=work.setup_statements
        if work and files.keys() == {work.path, *sheet.staged_files}
        else [],
    )


def _add_separate_files(work: NotebookWork, course: Course) -> dict[str, WrittenAnswer]:
    """Return the written answers of `work`, with any documents and text files beside it."""
    codebase, answers = work.codebase, work.written_answers
    others = {path: file for path, file in codebase.files.items() if path not in codebase.documents}
    if not (answers and others):
        return answers
    separate = find_written_answers(Codebase(others, {}), [], work.sheet, course)
    return {
        name: replace(answer, attachments=(*answer.attachments, *separate[name].attachments))
        if answer
        else separate[name]
        for name, answer in answers.items()
    }


def _iter_misspelled_answers(
    definitions: dict[str, Statement], sheet: Sheet
) -> Iterator[tuple[str, NearMiss]]:
    """Yield an item id and a hint where a notebook's answer nearly spells the item's name."""
    for item_id, statement in definitions.items():
        for _, hint in find_misspellings(statement.defines, sheet.items[item_id].answer_names):
            yield item_id, hint


def _map_answer_nodes(work: NotebookWork | None) -> dict[str, tuple[str, ...]]:
    return {name: item.answer_names for name, item in work.sheet.items.items()} if work else {}


def _collect_item_definitions(
    codebase: Codebase, entry_points: list[EntryPoint]
) -> dict[str, Statement]:
    """Return, by item, the statement that defines it in its entry point."""
    definitions: dict[str, Statement] = {}
    for entry_point in entry_points:
        file_definitions = codebase.find_definitions(entry_point.program.path)
        definitions |= {
            name: file_definitions[name] for name in entry_point.names if name in file_definitions
        }
    return definitions


def _find_unreadable_items(codebase: Codebase) -> dict[str, str]:
    """Return, for each item that an unreadable file mentions, that file's error message."""
    return {
        name: str(error)
        for path, error in codebase.read_errors.items()
        for name in codebase.find_mentioned_items(path)
    }
