"""Builds a submission's final report from automatic results, manual grades and the late policy."""

from msgspec.structs import replace

from grader.gradebook.attempts import compute_counted_lateness
from grader.gradebook.editing.answers import GradedAnswer, load_answers
from grader.gradebook.records import FinalGrade, ItemGrade, Setup, SheetItem, SubmissionRecord
from grader.gradebook.rules.causes import compute_cause_key, get_cause_name, list_dependent_results
from grader.gradebook.rules.scores import apply_manual_grade, join_comments
from grader.gradebook.storage.store import Store
from grader.model.grouping import group_pairs
from grader.model.report import Report, Result

_UNFINISHED_CAUSE = "the batch has not reached this work; run `grade batch` again."
_EARLIER_ATTEMPT_NOTE = "An earlier attempt counts, by the choice of the course staff."
_NO_FILES_CAUSE = (
    "the course or its items have changed, and these results are too old to hold the files; "
    "give them to `grade batch` again."
)


def compute_final_grade(
    store: Store,
    setup: Setup,
    submission_number: int,
    record: SubmissionRecord,
    for_reviewer: bool = False,
) -> tuple[Report, FinalGrade]:
    """Return the final report and grade, using no result of an earlier course or upload.

    With `for_reviewer`, the report has the staff's notes too, and the staff warnings leave out the
    flagged items, which the review page lists itself.
    """
    stored, files_digest = (
        store.load_report(submission_number),
        store.get_files_digest(submission_number),
    )
    automatic = stored.report if stored else Report(setup.sheet, setup.seed, [])
    is_same_files = stored is not None and stored.files == files_digest
    is_same_course = stored is not None and (
        (stored.course, automatic.seed) == (setup.fingerprint, setup.seed)
    )
    answers = load_answers(store, submission_number, setup.items, stored)
    results, flagged, has_manual_grades = [], [], False
    for item in setup.items:
        answer = answers.get(item.id)
        if answer and stored and is_same_files and is_same_course:
            result = store.attach_blobs(answer.result, stored)
        else:
            result = _build_pending_result(
                item, _UNFINISHED_CAUSE if files_digest else _NO_FILES_CAUSE
            )
        if answer and (manual_grade := answer.history.manual_grade):
            has_manual_grades = True
            result = replace(result, comment=join_comments(manual_grade, item, answer.comment_bank))
            if is_same_files:
                result = apply_manual_grade(result, manual_grade, item, answer.comment_bank)
        if answer and answer.flag and item.points:
            flagged.append(item.id)
            result = replace(result, is_flagged=True)
        results.append(result)

    lateness = compute_counted_lateness(setup.late_policy, record)
    notes = _list_notes(record, lateness.note, for_staff=True)
    report = replace(
        automatic,
        items=results,
        notes=[
            *_list_notes(record, lateness.note, for_staff=for_reviewer),
            *([f"Graded on variant {automatic.variant}."] if automatic.variant else []),
            *automatic.notes,
        ],
        late_penalty=lateness.penalty,
        lateness=lateness.note if lateness.penalty else "",
    )
    is_graded = is_same_files and is_same_course and not report.unreadable
    wrong_outputs = stored.wrong_outputs if stored and is_graded else {}
    staff_warnings = [
        *_list_staff_warnings(report, [] if for_reviewer else flagged, has_manual_grades),
        *_list_dependent_warnings(results, answers),
        *report.concerns,
        *([] if record.earlier_choice else record.concerns),
    ]
    if record.earlier_choice and record.earlier_choice.has_later_upload:
        staff_warnings.append("a new attempt does not count, as an earlier one was chosen")
    if record.timing.is_draft:
        staff_warnings.append("a draft, which was never submitted")
    if lateness.problem:
        staff_warnings.append(f"the late penalty is not known, as {lateness.problem}")
    return report, FinalGrade(
        cells={
            result.id: _build_item_grade(result, wrong_outputs.get(result.id, ""))
            for result in results
        },
        score=report.score if is_graded or report.has_score else None,
        automatic_score=replace(report, items=report.automatic_results).score,
        late_penalty=lateness.penalty,
        late_problem=lateness.problem,
        pending=[result.id for result in results if result.score is None and result.max_score],
        flagged=flagged,
        notes=notes,
        concerns=staff_warnings,
        packages=sorted(
            {result.package for result in results if result.package and result.is_blocked}
        ),
    )


def _build_item_grade(result: Result, wrong_outputs: str) -> ItemGrade:
    grade = ItemGrade(result.score, result.status, result.mistake, result.reason, "", wrong_outputs)
    # A reviewer may have deducted points from a right answer.
    is_wrong = result.lost_points and result.answer_fingerprint not in ("", "pass")
    if result.is_written or not is_wrong:
        return grade
    return replace(
        grade,
        behaviour=compute_cause_key(result),
        cause_name=get_cause_name(result),
        source_ids=tuple(result.source_ids),
    )


def _list_dependent_warnings(results: list[Result], answers: dict[str, GradedAnswer]) -> list[str]:
    """Return a warning for each item with full manual credit whose dependents lost points."""
    manual_ids = {item_id for item_id, answer in answers.items() if answer.score is not None}
    warnings = []
    for source in results:
        if source.id in manual_ids and source.status == "pass":
            dependents = list_dependent_results(results, source.id)
            if item_ids := [result.id for result in dependents if result.id not in manual_ids]:
                warnings.append(
                    f"{', '.join(item_ids)}: lost points, and used {source.id}, "
                    "which now has full credit"
                )
    return warnings


def _list_notes(record: SubmissionRecord, late_note: str, for_staff: bool) -> list[str]:
    """Return the notes on `record`. `for_staff` adds those that a student must not see."""
    lms_name = record.platform.title()
    notes = [
        f"The work of the team {record.team}." if record.team else "",
        *([_EARLIER_ATTEMPT_NOTE] if record.earlier_choice else record.notes),
        f"Graded from files that replace the upload to {lms_name}."
        if record.is_replaced and record.platform != "plain"
        else "",
    ]
    if for_staff and not record.is_on_roster:
        notes.append("Not on the roster.")
    if for_staff and not record.is_in_download:
        notes.append("Not in the latest download; graded from an earlier one.")
    return list(filter(None, [*notes, late_note]))


def _build_pending_result(item: SheetItem, cause: str) -> Result:
    item_fields = item.id, item.exercise, item.kind
    return Result(
        *item_fields,
        "pending",
        None,
        item.points,
        f"Not graded: {cause}",
        reason="environment",
        cause=cause,
        extra_credit=item.extra_credit,
    )


def _abbreviate_names(names: list[str]) -> str:
    """Join the first three of `names`, and count the rest."""
    more = f" and {len(names) - 3} more" if names[3:] else ""
    return ", ".join(names[:3]) + more


def _list_staff_warnings(report: Report, flagged: list[str], has_manual_grades: bool) -> list[str]:
    """Return a warning for each cause of blocked, timed-out or `flagged` items in `report`."""
    reasons = group_pairs(
        ((result.cause or result.message) if result.is_blocked else "timed out", result.id)
        for result in report.items
        if result.max_score and (result.is_blocked or result.status == "timeout")
    )
    if flagged:
        reasons["a manual grade needs another look"] = flagged
    if not has_manual_grades and all(result.status == "missing" for result in report.items):
        return ["no answer was found"]
    return [
        reason
        if report.unreadable and items is not flagged
        else f"{_abbreviate_names(items)}: {reason}"
        for reason, items in reasons.items()
    ]


def describe_incomplete_grade(grade: FinalGrade, counted_items: list[SheetItem]) -> str:
    """Return why `grade` is not ready to export for `counted_items`, or "" if it is ready."""
    counted_ids = {item.id for item in counted_items}
    for reason, items in (("pending", grade.pending), ("needs another look", grade.flagged)):
        if incomplete_ids := [name for name in items if name in counted_ids]:
            return f"{reason}: {_abbreviate_names(incomplete_ids)}"
    return grade.late_problem and f"lateness unknown: {grade.late_problem}"
