"""Grades a course's example submissions, right and wrong, as a student's would be graded."""

from collections.abc import Iterator
from dataclasses import dataclass

from grader.analysis.codebase import Codebase
from grader.answer_key.sheet_key import SheetKey
from grader.audit.findings import Findings
from grader.coercion.conditions import record_tolerance_ratios
from grader.judge.sheet import judge_item
from grader.model.errors import GraderError
from grader.model.report import Result
from grader.pipeline import GradedReport, grade_submission, open_codebase
from grader.render import phrases
from grader.runner.launchers import Launcher
from grader.submission.discovery import read_submission_files
from grader.submission.reader import read_submission


@dataclass(frozen=True)
class _Example:
    name: str
    graded: GradedReport
    results: list[Result]
    ungraded: set[str]  # items that it answers, but that were not graded


def _grade_examples(
    directory: str, key: SheetKey, launcher: Launcher, findings: Findings
) -> Iterator[_Example]:
    """Yield each graded example in `submissions/DIRECTORY` that answers a selected item."""
    items = key.course.items[key.sheet.name]
    automatic = {name for name, item in items.items() if item.is_automatic}
    for path in sorted((key.course.directory / "submissions" / directory).glob("[!_.]*")):
        if path.suffix == ".md":
            continue
        code = open_codebase(read_submission_files(path, key.sheet.limits), key.course)
        if not (code.answered_items or key.sheet.notebook):
            raise GraderError(f"{path} is among the {directory} examples, but answers nothing.")
        if not _is_for_sheet(code, key):
            continue
        submission = read_submission(code, key.sheet, key.course)
        graded = grade_submission(submission, key, launcher)
        answered_ids = submission.answered_items if key.sheet.notebook else code.answered_items
        answered = [r for r in graded.report.automatic_results if r.id in answered_ids]
        packages = {result.package for result in answered if result.package}
        findings.skipped |= {f"{path.name} needs {package}" for package in packages}
        results = [result for result in answered if not result.package]
        ungraded = (automatic & answered_ids) - {result.id for result in results}
        yield _Example(path.name, graded, results, ungraded)


def _is_for_sheet(code: Codebase, key: SheetKey) -> bool:
    """Return whether `code` answers a selected item. A notebook's names, such as `x`, recur."""
    if not key.course.notebooks:
        return not code.answered_items.isdisjoint(item.id for item in key.items)
    sheets = key.course.sheets.values()
    return max(sheets, key=lambda sheet: len(sheet.answer_names & code.answered_items)) is key.sheet


def audit_right_examples(key: SheetKey, launcher: Launcher, findings: Findings) -> None:
    """Record a failure in `findings` for each answer of a right example that loses points."""
    for example in _grade_examples("right", key, launcher, findings):
        for result in example.results:
            if result.status != "pass":
                explanation = phrases.format_explanation(result)
                findings.record_failure(
                    result.id,
                    "loses-points",
                    f"{example.name} loses points. {explanation}",
                    example.name,
                )
            elif "rounded" not in example.name and not key.sheet.notebook:
                answer = example.graded.judgements[result.id].answer
                with record_tolerance_ratios() as ratios:
                    judge_item(key, key.sheet.items[result.id], answer, {})
                findings.record_tolerance_ratios(result.id, example.name, ratios)


def audit_wrong_examples(key: SheetKey, launcher: Launcher, findings: Findings) -> None:
    """Record a failure in `findings` for each wrong example that loses no points."""
    for example in _grade_examples("wrong", key, launcher, findings):
        label = f"wrong/{example.name}"
        for result in example.results:
            findings.record_score(label, result)
        suspects = _find_targeted_results(example)
        if suspects and not any(result.lost_points for result in suspects):
            if suspects[0].status == "pass":
                findings.record_failure(suspects[0].id, "passes", f"{label} passes", label)
            else:
                findings.record_failure(suspects[0].id, "pending", f"{label} is not graded", label)


def _find_targeted_results(example: _Example) -> list[Result]:
    """Return the results of which one must lose points: the item in the file's name, or all."""
    items = [*(result.id for result in example.results), *example.ungraded]
    if named := [item for item in items if example.name.startswith(item)]:
        return [result for result in example.results if result.id == max(named, key=len)]
    return [] if example.ungraded else example.results
