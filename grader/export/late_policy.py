"""Saves the late policy with the LMS's submission times, and summarizes its effect."""

from msgspec.structs import replace

from grader.export.deadlines import (
    LateOptions,
    SubmissionIndex,
    apply_late_options,
    read_submission_times,
)
from grader.export.messages import format_section
from grader.gradebook.overview import ClassOverview
from grader.gradebook.records import LatePolicy, SubmissionRecord, SubmissionTiming
from grader.gradebook.storage.store import Store
from grader.lms.owners import Ownership
from grader.lms.protocol import GradebookAdapter, GradebookRow
from grader.lms.registry import ADAPTERS
from grader.model.errors import GraderError
from grader.model.grouping import group_pairs


def update_late_policy(
    store: Store, rows: list[GradebookRow], owners: Ownership, options: LateOptions
) -> None:
    """Save the policy in `options`, and each submission's ids and times in the gradebook `rows`."""
    rows_by_submission = group_pairs(
        (submission_id, rows[index]) for index, submission_id in owners.submission_ids.items()
    )
    records = store.load_submissions()
    for number, record in records.items():
        if own_rows := rows_by_submission.get(record.id):
            records[number] = _merge_gradebook_rows(record, own_rows)
    absent_students = [
        row.student for index, row in enumerate(rows) if index not in owners.submission_ids
    ]
    # A student who is absent by the roster may be in a team that only the gradebook lists.
    submission_index = SubmissionIndex(
        list(records.values()), absent_students if rows else store.load_absent_students()
    )
    policy = apply_late_options(store.load_setup().late_policy, options, submission_index)
    times = {}
    if options.submitted:
        times = read_submission_times(options.submitted, submission_index, options.time_zone)
    for number, record in records.items():
        if record.id in times:
            timing = replace(record.timing, submitted=times[record.id])
            records[number] = replace(record, timing=timing)
    _apply_lms_late_flags(records)
    if policy.percent_per_day and options != LateOptions():
        affected_records = [
            record for record in records.values() if not rows or record.id in rows_by_submission
        ]
        _require_applicable_policy(policy, affected_records)
    store.save_late_policy(policy, records)


def _merge_gradebook_rows(record: SubmissionRecord, rows: list[GradebookRow]) -> SubmissionRecord:
    """Return `record` with the ids and the timing of its gradebook `rows`."""
    record = replace(record, known_as=[row.student.ids for row in rows])
    timings = [row.timing for row in rows if row.timing]
    if not timings or not ADAPTERS[record.platform].takes_gradebook_times:
        return record
    timing = _merge_team_timings(timings)
    if not timing.submitted and not timing.problem:
        stored_timing = record.timing
        timing = replace(
            timing, submitted=stored_timing.submitted, days_late=stored_timing.days_late
        )
    return replace(record, timing=timing)


def _apply_lms_late_flags(records: dict[int, SubmissionRecord]) -> None:
    """Update `is_on_time` in `records` from the download's late flags.

    If the download flags any submission as late, the LMS knows the deadlines, so the others are on
    time.
    """
    if any(record.late for record in records.values()):
        for number, record in records.items():
            if record.late is not None:
                timing = replace(record.timing, is_on_time=not record.late)
                records[number] = replace(record, timing=timing)


def _require_applicable_policy(policy: LatePolicy, records: list[SubmissionRecord]) -> None:
    """Raise `GraderError` if `policy` has no deadline, or none of `records` has a time.

    A problem with only some submissions is reported for each of them later.
    """
    if not any(record.timing.submitted for record in records):
        if error := max(
            (ADAPTERS[record.platform].no_times_error for record in records), default=""
        ):
            raise GraderError(error)
        if problem := max((record.timing.problem for record in records), default=""):
            raise GraderError(f"No late penalty can be worked out, as {problem}.")
        raise GraderError(
            "No submission's time is known: export to Moodle first, whose worksheet has them, or "
            "give them with --submitted, in a CSV with the columns student and submitted."
        )
    if not policy.due:
        raise GraderError("--late-penalty needs --due, the deadline.")


def _merge_team_timings(timings: list[SubmissionTiming]) -> SubmissionTiming:
    """Return one timing for a team, with the latest time and extension of any member."""
    return SubmissionTiming(
        submitted=max(timing.submitted for timing in timings),
        extension=max(timing.extension for timing in timings),
        is_on_time=any(timing.is_on_time for timing in timings),
        is_draft=any(timing.is_draft for timing in timings),
        problem=max(timing.problem for timing in timings),
    )


def describe_lateness(overview: ClassOverview, target: GradebookAdapter | None) -> list[str]:
    """Return lines that list the late submissions and team extensions, and any LMS warning."""
    policy = overview.setup.late_policy
    if not policy.percent_per_day:
        return []
    late_entries, extension_entries = [], []
    for number, record in overview.submissions.items():
        label, timing = record.owner.label, record.timing
        if penalty := overview.grades[number].late_penalty:
            unknown_time_note = (
                "" if timing.submitted else ", counted as one day, as its time is not known"
            )
            late_entries.append(f"{label}: {100 * penalty:g}%{unknown_time_note}")
        if len(record.known_as) > 1 and timing.extension and record.id not in policy.extensions:
            extension_entries.append(f"{label}, until {timing.extension[:16].replace('T', ' ')}")
    return [
        *format_section(f"Late, at {policy.percent_per_day:g}% a day", late_entries),
        *format_section("A member's extension counts for the whole team", extension_entries),
        *([target.late_policy_warning] if target and target.late_policy_warning else []),
    ]
