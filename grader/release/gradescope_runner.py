"""What runs on Gradescope for each upload. It keeps within the time and memory that it is given."""

import json
import os
import secrets
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from grader.answer_key.sheet_key import SheetKey
from grader.course.loader import Course
from grader.files.atomic import write_atomically
from grader.gradebook.roster.manifest import find_variants
from grader.gradebook.roster.parsing import parse_ids
from grader.judge.sheet import Judgement, judge_item, judge_sheet
from grader.judge.variants import (
    UNASSIGNED,
    defer_varied_items,
    describe_variant_mismatch,
    require_assignment,
)
from grader.model.answers import Answer, Failure
from grader.model.errors import GraderError, SubmissionError
from grader.model.report import Result, sum_points
from grader.pipeline import GradedReport, grade_submission, open_codebase
from grader.release.variants import ASSIGNMENT_NAME, Assignment
from grader.render import phrases
from grader.runner.launchers import start_launcher
from grader.runner.run import RunListener
from grader.self_check import SelfCheck

GRADER_MEMORY_MIB = 440  # for the judge, and for Python and the libraries in the student's process
LOADING_TIME_FRACTION = 0.15  # of the time; on half a CPU that is a third of it
NOT_REACHED = Failure("fault", "the time for this upload ran out before this item was finished.")
NO_MEMORY = "Not graded: it needs more memory than this autograder has."


def grade_upload(root: Path, sheet: str, seconds: float, memory_mib: int) -> None:
    """Grade `root`/submission within `seconds` and `memory_mib`, and write results.json."""
    results = _ResultsWriter(root / "results" / "results.json")
    # Gradescope gives nothing for a run that it has to stop. The children end with this process.
    timer = threading.Timer(seconds, results.stop)
    timer.daemon = True
    timer.start()
    try:
        _grade_in_sandbox(
            root, partial(_load_limited_course, root, sheet, seconds, memory_mib), sheet, results
        )
    except SubmissionError as error:
        results.write(
            {"score": 0, "output": phrases.escape_unprintable(str(error)), "output_format": "text"}
        )


def _load_limited_course(
    root: Path, name: str, seconds: float, memory_mib: int, public_tests: bool
) -> Course:
    """Return the course, with the limits of sheet `name` lowered to fit the autograder's."""
    course = Course(root / "source" / "course", public_tests)
    sheet = course.get_sheet(name)
    loading = min(sheet.limits.loading_seconds, LOADING_TIME_FRACTION * seconds)
    limits = structs.replace(
        sheet.limits,
        memory_mib=min(sheet.limits.memory_mib, max(memory_mib - GRADER_MEMORY_MIB, 64)),
        loading_seconds=loading,
    )
    course.sheets[sheet.name] = replace(sheet, limits=limits)
    return course


def _grade_in_sandbox(
    root: Path, load_course: Callable[[bool], Course], sheet: str, results: _ResultsWriter
) -> None:
    """Grade the upload with a new seed, as `nobody` if this is root, into `results`."""
    user = "nobody" if sys.platform == "linux" and os.geteuid() == 0 else ""
    with closing(start_launcher([root / "source", root / "results"], user=user)) as launcher:
        if not user and not launcher.is_sandboxed:
            raise GraderError("Without root or Landlock, the solutions cannot be kept secret.")
        # A new seed each time, so that one upload's feedback does not serve the next.
        seed = secrets.randbits(52)

        assigned = _find_assigned_variant(root)

        def grade(public_tests: bool) -> tuple[GradedReport, SheetKey]:
            course, variant = load_course(public_tests), "" if assigned == UNASSIGNED else assigned
            checker = SelfCheck(course, launcher, sheet, (), seed, variant=variant)
            files = checker.read_files(root / "submission")
            recorded = open_codebase(files, course).recorded_variants
            require_assignment(assigned, recorded)
            submission, key = checker.prepare(files)
            cause = describe_variant_mismatch(assigned, recorded)
            if not public_tests:
                results.start(key, submission.answered_items)
            listener = None if public_tests or cause else results
            graded = grade_submission(submission, key, launcher, listener=listener)
            report = defer_varied_items(
                graded.report, key.sheet, key.varied_ids if cause else (), cause
            )
            return structs.replace(graded, report=report), key

        graded, key = grade(public_tests=False)
        if not any(test.hidden_lines for test in key.sheet.list_tests(key.sheet.items)):
            results.finish(graded)
            return
        # What students see at once comes from a process that never met a hidden test.
        results.finish(graded, notes=[])
        public = grade(public_tests=True)[0].report
        results.public_results = public.items
        results.finish(graded, public.notes)


def _find_assigned_variant(root: Path) -> str:
    """Return the class's variant, or the one that the manifest gives to the upload's students."""
    assignment = msgspec.json.decode(
        (root / "source" / ASSIGNMENT_NAME).read_bytes(), type=Assignment
    )
    if not assignment.manifest:
        return assignment.variant
    users = json.loads((root / "submission_metadata.json").read_bytes())["users"]
    people = [
        parse_ids("email", u.get("email") or "") | parse_ids("sid", u.get("sid") or "")
        for u in users
    ]
    variants = set(find_variants(people, assignment.manifest)) - {""}
    return min(variants) if len(variants) == 1 else UNASSIGNED


def _build_retry_entry(before: Result, after: Result) -> dict[str, Any]:
    """Return the entry for a retry. Its verdict came from the reference, so it is not shown yet."""
    score = max(sum_points([after.score, -(before.score or 0)]), 0)
    return {
        "name": f"{after.id} (with right results from the functions that it calls)",
        "tags": ["not-marked"] if after.is_blocked else [],
        "number": after.exercise,
        "score": score,
        "max_score": 0,
        "status": "passed" if score else "failed",
        "output": after.message if score or after.is_blocked else "",
        "output_format": "text",
        "visibility": "after_published",
    }


class _ResultsWriter(RunListener):
    """Keeps results.json complete and true at every moment, since a run may be stopped."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._judgements: dict[str, Judgement] = {}
        self._retry_entries: dict[str, dict[str, Any]] = {}
        self.public_results: list[Result] = []  # of a notebook with hidden tests

    def start(self, key: SheetKey, answered: frozenset[str]) -> None:
        """Write a result that reports the timeout for each `answered` item."""
        self._key = key
        not_reached = {name: Answer(name, [], failure=NOT_REACHED) for name in answered}
        self._judgements = judge_sheet(key, not_reached, {})
        self._write_items([])

    def report_answer(self, answer: Answer) -> None:
        """Record a provisional result, which stands only if the time runs out."""
        item = self._key.sheet.items[answer.item]
        if item.is_automatic:
            self._judgements[item.id] = judge_item(self._key, item, answer, {})
            self._write_items([])

    def finish(self, graded: GradedReport, notes: list[str] | None = None) -> None:
        for result in graded.report.items:
            is_deferred = result.reason == "environment"  # as for another variant's work
            shown = result if is_deferred else graded.results_before_retry.get(result.id, result)
            self._judgements[result.id] = graded.judgements[result.id]._replace(result=shown)
            if shown is not result:
                self._retry_entries[result.id] = _build_retry_entry(shown, result)
        self._write_items(graded.report.notes if notes is None else notes)

    def stop(self) -> None:
        with self._lock:
            os._exit(0)

    def write(self, content: dict[str, Any]) -> None:
        with self._lock:
            write_atomically(self._path, json.dumps(content).encode())

    def _write_items(self, notes: list[str]) -> None:
        """Write results.json with the current result of each automatic item, and `notes`."""
        lines = [
            "Written answers are graded by the course staff.",
            *map(phrases.escape_unprintable, notes),
        ]
        automatic = [
            judgement for judgement in self._judgements.values() if not judgement.result.is_written
        ]
        scored = [*map(self._build_test_entry, automatic), *self._retry_entries.values()]
        self.write(
            {
                "score": sum_points(entry["score"] for entry in scored),
                "output": "\n".join(lines),
                "output_format": "text",
                "stdout_visibility": "hidden",
                "extra_data": {"seed": self._key.seed},
                "tests": [*self._iter_public_entries(), *scored],
            }
        )

    def _iter_public_entries(self) -> Iterator[dict[str, Any]]:
        """Yield an entry without points for each result on the public tests."""
        for result in self.public_results:
            if not result.is_written and not self._key.sheet.items[result.id].held_back:
                yield {
                    "name": f"{result.id} (public tests)",
                    "number": result.exercise,
                    "status": "failed" if result.lost_points or result.is_blocked else "passed",
                    "output": "" if result.status == "pass" else phrases.format_explanation(result),
                    "output_format": "text",
                    "visibility": "visible",
                }

    def _build_test_entry(self, judgement: Judgement) -> dict[str, Any]:
        """Return the entry of Gradescope's `tests` for `judgement`."""
        result, failure = judgement.result, judgement.failure
        sheet = self._key.sheet
        has_hidden_tests = any(test.hidden_lines for test in sheet.list_tests(sheet.items))
        is_held_back = sheet.items[result.id].held_back or has_hidden_tests
        exceptions = (failure.exception, failure.cause_exception) if failure else ()
        is_out_of_memory = result.status == "error" and "MemoryError" in exceptions
        test: dict[str, Any] = {
            "name": result.id,
            "number": result.exercise,
            "score": result.score or 0,
            "max_score": 0 if result.extra_credit else result.max_score,
            "status": "passed" if result.status == "pass" else "failed",
            "output": "" if result.status == "pass" else phrases.format_explanation(result),
            "output_format": "text",
            "visibility": "after_published" if is_held_back else "visible",
        }
        if is_out_of_memory:
            test["output"] = f"{NO_MEMORY}\n{test['output']}"
        if result.is_blocked or is_out_of_memory:  # Gradescope has no pending status
            test["name"] += " (not graded: ask the course staff)"
            test["tags"] = ["not-marked"]
        return test
