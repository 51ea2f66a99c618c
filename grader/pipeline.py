"""The one pipeline, from a submission and a key to a report. Every interface is a view of it."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from importlib import import_module

from msgspec import Struct
from msgspec.structs import replace

from grader.analysis.codebase import Codebase
from grader.analysis.queries import (
    DEFINITION_EDGES,
    is_literal_after,
    is_self_contained,
    skip_unneeded_statements,
)
from grader.answer_key.sheet_key import SheetKey
from grader.course.lazy_imports import iter_lazy_imports
from grader.course.loader import Course
from grader.course.packages import format_install_advice, list_import_warnings
from grader.course.sheet import Sheet
from grader.diagnosis.diagnose import Diagnoser
from grader.diagnosis.rerun import add_case_script
from grader.judge.results import build_pending_result
from grader.judge.sheet import Judgement, judge_sheet
from grader.judge.status import ItemContext
from grader.model.answers import UNRUN_SOURCE, Answer, Failure
from grader.model.report import Reason, Report, Result
from grader.model.submission import Files, NearMiss, Submission, WrittenAnswer
from grader.notebook_runs.calibration import calibrate_tests
from grader.notebook_runs.carried import carry_errors, find_following
from grader.notebook_runs.conventions import reconsider_results
from grader.notebook_runs.runs import configure_tester
from grader.retry import retry_callers
from grader.runner.launchers import Launcher
from grader.runner.notes import summarize_failures
from grader.runner.run import RunListener, RunResult, run_submission
from grader.runtime.libraries import Libraries, select_libraries
from grader.serialization import codec
from grader.submission.notebooks.variations import (
    add_test_files,
    iter_fallback_submissions,
    list_drawing_steps,
)
from grader.submission.notebooks.written import add_cell_outputs
from grader.submission.written.answers import clean_computed_answer, prepend_text

MAX_NOTES = 30
_TWO_ANSWERS = "A person will grade this. Two cells give it different values, and one is right."
_AMBIGUOUS_ANSWER = Failure(
    "environment", "its cell was not found, and other questions use the same name"
)


class GradedReport(Struct, frozen=True):
    """A report, with the answers, sources and edits that staff need beside it."""

    report: Report
    written_answers: dict[str, WrittenAnswer] = {}
    sources: dict[str, str] = {}  # the code that was run, by source name
    code_digests: dict[str, str] = {}  # by answered item, of the code that it depends on
    edits: dict[str, str] = {}  # staff only: by item, the one edit that repairs it
    judgements: dict[str, Judgement] = {}
    results_before_retry: dict[str, Result] = {}

    @property
    def is_final(self) -> bool:
        """False after an internal error or a machine's failure, which a rerun may not meet."""
        return all(result.reason != "fault" for result in self.report.items)


def open_codebase(files: Files, course: Course) -> Codebase:
    return Codebase(files, course.half_written_starters)


def grade_submission(
    submission: Submission,
    key: SheetKey,
    launcher: Launcher,
    run_all: bool = False,
    listener: RunListener | None = None,
    is_diagnosed: bool = True,
) -> GradedReport:
    """Run `submission` in a process from `launcher`, and judge and diagnose it against `key`.

    `run_all` also runs the statements that no selected item can depend on. Without
    `is_diagnosed`, no edit is searched for.
    """
    selected_ids = [item.id for item in key.items]
    used = submission.graph.find_dependencies(selected_ids, DEFINITION_EDGES)
    key = key.select(key.list_needed_items(submission.answered_items, used))
    grade = _grade_notebook if key.sheet.notebook else _grade_selected
    graded = grade(submission, key, launcher, run_all, listener, is_diagnosed)
    results, retried = graded.report.items, {}
    if not key.course.is_student_copy:
        retried = retry_callers(submission, key, results, graded.judgements, launcher)
    selected = [
        replace(retried.get(result.id, result), exercise_fingerprint=key.fingerprint)
        for result in results
        if result.id in selected_ids
    ]
    return replace(
        graded,
        report=replace(graded.report, items=selected),
        results_before_retry={result.id: result for result in results if result.id in retried},
    )


def _grade_notebook(
    submission: Submission,
    key: SheetKey,
    launcher: Launcher,
    run_all: bool,
    listener: RunListener | None,
    is_diagnosed: bool,
) -> GradedReport:
    """Grade a notebook sheet, with fallback checkpoints, and carried errors."""
    calibrate_tests(key.course, key.sheet, launcher)
    submission = add_test_files(submission, key.sheet)
    graded = _grade_selected(submission, key, launcher, run_all, listener, is_diagnosed)
    results = reconsider_results(graded.report.items, graded.judgements, key)
    lost = {result.id for result in results if result.lost_points}
    for moved, certain in iter_fallback_submissions(submission, lost):
        others = _grade_selected(moved, key, launcher, True, None, False).report.items
        for position, other in enumerate(others):
            if other.status == "pass" or (other.reason == "held-back" and other.id in certain):
                pending = build_pending_result(key.sheet.items[other.id], "unclear", _TWO_ANSWERS)
                results[position] = other if other.id in certain else pending
    results = carry_errors(
        results,
        graded.judgements,
        key,
        partial(find_following, submission, key, launcher),
        submission.has_edited_given_code,
    )
    return replace(graded, report=replace(graded.report, items=results))


def _grade_selected(
    submission: Submission,
    key: SheetKey,
    launcher: Launcher,
    run_all: bool,
    listener: RunListener | None,
    is_diagnosed: bool,
) -> GradedReport:
    """Grade the items of `key`. If skipping statements may have cost points, run them all."""
    # Text under an item's name has been found already; only a computed string needs asking for.
    located = {
        name
        for name, written in submission.written_answers.items()
        if written.text and written.is_named and not key.sheet.notebook
    }
    selected = submission
    if not run_all:
        selected = _skip_statements(submission, key, [item.id for item in key.items])
    launcher.prepare(_select_libraries(selected, key))
    names = [item.id for item in key.items if item.id not in located]
    preloads: set[str] = set()
    for name in submission.answered_items.intersection(names):
        key.get_question(name)  # now, while the libraries are being imported
        preloads |= key.find_preloads(name)

    libraries = _select_libraries(selected, key, preloads)
    if not launcher.is_reused:
        _import_for_verifiers(key, submission.answered_items.intersection(names), libraries)
    with run_submission(
        selected,
        names,
        key.get_question,
        key.sheet.limits,
        libraries,
        launcher,
        listener or RunListener(),
        configure_tester(key.sheet, libraries, key.sheet.list_tests(names)),
    ) as run:
        add_computed = add_cell_outputs if key.sheet.notebook else _add_computed_text
        written_answers = {
            name: add_computed(written, run.answers.get(name))
            for name, written in submission.written_answers.items()
        }
        contexts = {
            item.id: _build_context(item.id, submission, written_answers, run.mismatches)
            for item in key.items
        }
        judgements = judge_sheet(key, run.answers, contexts)
        results = (judgement.result for judgement in judgements.values())
        if not (
            any(entry_point.skips_before_answers for entry_point in selected.entry_points)
            and any(_needs_full_run(result, submission, key.sheet) for result in results)
        ):
            run.prober = run.prober if is_diagnosed else None
            return _build_graded(
                selected, key, run, judgements, written_answers, launcher.is_sandboxed
            )
    return _grade_selected(submission, key, launcher, True, listener, is_diagnosed)


def _import_for_verifiers(key: SheetKey, names: Iterable[str], libraries: Libraries) -> None:
    """Import those of `libraries` that verifiers will need, while the child is importing them."""
    for module in {m for name in names for m in iter_lazy_imports(key.sheet.items[name].compare)}:
        if module.partition(".")[0] in libraries:
            with suppress(ImportError):  # the verifier reports it
                import_module(module)


def _skip_statements(submission: Submission, key: SheetKey, items: list[str]) -> Submission:
    """Return `submission`, set to skip what none of `items` can depend on."""
    if not all(test.is_isolated for test in key.sheet.list_tests(items)):
        return submission  # such a test can see any state, such as a figure
    roots = [name for item in items for name in key.sheet.list_read_names(item)]
    return skip_unneeded_statements(submission, [*roots, *list_drawing_steps(submission, items)])


def _needs_full_run(result: Result, submission: Submission, sheet: Sheet) -> bool:
    """Return whether `result` can be trusted only after every statement has been run."""
    if result.id not in submission.answered_items or not (result.lost_points or result.is_blocked):
        return False
    is_wrong = result.status in ("fail", "partial")
    return not (is_wrong and is_self_contained(submission, sheet.list_read_names(result.id)))


def diagnose_sheet(
    diagnoser: Diagnoser, judgements: Mapping[str, Judgement], near_misses: Mapping[str, NearMiss]
) -> tuple[list[Result], dict[str, str]]:
    """Return the results with their hints and diagnoses, and the repairing edits by item id."""
    results, edits = [], {}
    for name, judgement in judgements.items():
        result, edit = diagnoser.diagnose_item(judgement)
        if edit:
            edits[name] = edit
        if result.status == "missing" and name in near_misses:
            result = near_misses[name].annotate_result(result)
        results.append(result)
    return results, edits


def _build_graded(
    submission: Submission,
    key: SheetKey,
    run: RunResult,
    judgements: dict[str, Judgement],
    written_answers: dict[str, WrittenAnswer],
    is_sandboxed: bool,
) -> GradedReport:
    """Diagnose `judgements`, and return their report with its notes and the code that ran."""
    definitions = {name: statement.source for name, statement in submission.definitions.items()}
    diagnoser = Diagnoser(key, judgements.get, definitions, run.prober)
    results, edits = diagnose_sheet(diagnoser, judgements, submission.near_misses)
    report = Report(
        key.sheet.name,
        key.seed,
        [add_case_script(_add_package_advice(result, key.course), key) for result in results],
        _collect_notes(submission, run, key.course, is_sandboxed),
        is_sandboxed,
        concerns=submission.staff_warnings,
        statements=sum(
            len(entry_point.program.statements) for entry_point in submission.entry_points
        ),
        skipped=submission.skipped_count,
        variant=key.sheet.variant,
    )
    student_programs = [
        program for program in submission.programs if program is not submission.provided_code
    ]
    sources = {
        source_name: text
        for program in student_programs
        for source_name, text in program.sources.items()
    }
    return GradedReport(
        report, written_answers, sources, submission.code_digests, edits, judgements
    )


def _add_package_advice(result: Result, course: Course) -> Result:
    advice = format_install_advice(result.package, course.packages) if result.package else ""
    return replace(result, message=result.message + advice, cause=result.cause + advice)


def build_ungraded_report(
    key: SheetKey, cause: str, reason: Reason = "environment"
) -> GradedReport:
    """Return a report with every item pending for `cause`: ungraded work is never a zero."""
    results = [
        build_pending_result(item, reason, f"Not graded: {cause}", cause=cause)
        for item in key.items
    ]
    return GradedReport(Report(key.sheet.name, key.seed, results, [cause], unreadable=True))


def _select_libraries(
    submission: Submission, key: SheetKey, preloads: Iterable[str] = ()
) -> Libraries:
    """Return the libraries to preload for the statements and items of `submission`."""
    modules = {module for statement in submission.statements_to_run for module in statement.imports}
    modules.update(
        module for name in submission.answered_items for module in key.sheet.items[name].modules
    )
    return select_libraries([*modules, *preloads], key.course.modules)


def _collect_notes(
    submission: Submission, run: RunResult, course: Course, is_sandboxed: bool
) -> list[str]:
    """Return the report's notes: staff warnings, mismatches, failed statements and imports."""
    failures = summarize_failures(run.failed_statements.values())
    noted = {note.failure for note in run.failed_statements.values()}
    mismatch_notes = [str(mismatch) for mismatch in run.mismatches if mismatch not in noted]
    imports = list_import_warnings(submission.imported_packages, course.packages, is_sandboxed)
    notes = list(dict.fromkeys([*submission.staff_warnings, *mismatch_notes, *failures, *imports]))
    if len(notes) > MAX_NOTES:
        notes[MAX_NOTES:] = [f"... and {len(notes) - MAX_NOTES} more."]
    return notes


def _build_context(
    name: str,
    submission: Submission,
    written_answers: dict[str, WrittenAnswer],
    mismatches: list[Failure],
) -> ItemContext:
    """Return the written answer, read error and environment mismatch of the item `name`."""
    mismatch = None
    may_need_code = name not in written_answers or name in submission.answered_items
    if may_need_code and _is_affected_by_mismatch(name, submission, mismatches):
        # An internal error takes precedence, so that the submission is graded again.
        mismatch = max(mismatches, key=lambda failure: failure.kind == "fault")
    elif name in submission.ambiguous_items:
        mismatch = _AMBIGUOUS_ANSWER
    return ItemContext(
        written_answers.get(name, WrittenAnswer()),
        submission.unreadable_items.get(name, ""),
        mismatch,
        name in submission.answered_items,
        submission.code_digests.get(name, ""),
    )


def _is_affected_by_mismatch(item: str, submission: Submission, mismatches: list[Failure]) -> bool:
    """Return whether any of `mismatches` could have changed `item`. A later literal is safe."""
    if not mismatches or any(mismatch.kind == "fault" for mismatch in mismatches):
        return bool(mismatches)
    locations = [mismatch.location for mismatch in mismatches if mismatch.exception != UNRUN_SOURCE]
    return not is_literal_after(submission, item, locations)


def _add_computed_text(written_answer: WrittenAnswer, answer: Answer | None) -> WrittenAnswer:
    """Return `written_answer`, preceded by the string that the code assigned to its item."""
    if not (answer and answer.outcomes):
        return written_answer
    with suppress(codec.DecodeError):
        if text := clean_computed_answer(codec.decode_reply(answer.outcomes[0].value)):
            return prepend_text(text, written_answer)
    return written_answer
