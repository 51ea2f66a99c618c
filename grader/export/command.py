"""`grade export`: fills in an LMS gradebook, or zips the feedback pages."""

from dataclasses import dataclass
from pathlib import Path

from grader.export.changes import ExportSelection
from grader.export.deadlines import LateOptions, SubmissionIndex
from grader.export.feedback import write_feedback_zip
from grader.export.gradebook_rows import describe_capped_grades, format_row_label, list_row_students
from grader.export.late_policy import describe_lateness, update_late_policy
from grader.export.messages import format_section, format_sections
from grader.export.model_answers import ModelAnswers, require_past_deadline
from grader.export.results import open_finished_results
from grader.files.atomic import write_atomically
from grader.gradebook import publishing
from grader.gradebook.final_grades import describe_incomplete_grade
from grader.gradebook.overview import ClassOverview
from grader.gradebook.records import ExportedGrade, SubmissionRecord
from grader.gradebook.storage.store import Store
from grader.lms.enrolment import MAX_LISTED_PROBLEMS, match_gradebook_rows
from grader.lms.owners import Ownership
from grader.lms.protocol import GradebookAdapter, GradebookFile
from grader.lms.registry import ADAPTERS, GRADEBOOK_ADAPTERS
from grader.model.errors import GraderError
from grader.model.report import sum_points


@dataclass(frozen=True)
class ExportOptions:
    """The options of `grade export`."""

    target: str
    output_path: Path
    gradebook: Path | None = None
    column: str | None = None
    id_column: str | None = None
    automatic_only: bool = False
    late: LateOptions = LateOptions()
    changed_only: bool = False
    student: str | None = None
    model_answers: bool = False
    course_root: Path | None = None


def run_export(results_directory: Path, options: ExportOptions) -> list[str]:
    """Export the results in `results_directory`, and return the lines to show to the TA."""
    with open_finished_results(results_directory, options.output_path) as store:
        return _write_export(store, options)


def _write_export(store: Store, options: ExportOptions) -> list[str]:
    """Apply the late policy, write the gradebook or feedback zip, and return summary lines."""
    gradebook, owners = None, Ownership()
    target = GRADEBOOK_ADAPTERS.get(options.target)
    if target and options.gradebook:
        gradebook = target.read_gradebook(options.gradebook, options.column)
        owners = _match_owners(target, gradebook, list(store.load_submissions().values()), options)
    model_answers = (
        ModelAnswers(store.load_setup(), options.course_root) if options.model_answers else None
    )
    with store.open_transaction():  # so that an invalid option changes nothing
        update_late_policy(store, gradebook.rows if gradebook else [], owners, options.late)
        selection = _create_selection(store, gradebook, options)
        if model_answers:
            require_past_deadline(store, options.late.time_zone)
    overview = publishing.publish_results(store)
    options.output_path.parent.mkdir(parents=True, exist_ok=True)
    if gradebook:
        messages = _fill_gradebook(gradebook, owners, overview, options, selection)
    else:
        messages = write_feedback_zip(
            store, overview, options.output_path, selection, model_answers
        )
    selection.save_selected()
    if source := store.get_read_only_source():
        messages.append(
            f"{source} is read-only, so neither this export nor a late policy is stored."
        )
    return [*messages, *describe_lateness(overview, target)]


def _create_selection(
    store: Store, gradebook: GradebookFile | None, options: ExportOptions
) -> ExportSelection:
    submission_id = None
    if options.student is not None:
        records = list(store.load_submissions().values())
        index = SubmissionIndex(records, store.load_absent_students())
        submission_id = index.find_submission(options.student, "--student").id
    destination = f"{options.target} {gradebook.title}" if gradebook else options.target
    return ExportSelection(store, destination, options.changed_only, submission_id)


def _match_owners(
    target: GradebookAdapter,
    gradebook: GradebookFile,
    records: list[SubmissionRecord],
    options: ExportOptions,
) -> Ownership:
    """Match `records` to the rows of `gradebook`. Raises `GraderError` if no row matches."""
    rows = list_row_students(gradebook, options.id_column)
    owners = match_gradebook_rows(target, records, rows)
    for index, submission_id in list(owners.submission_ids.items()):
        # In a worksheet of only some groups, this separates two groups with nearly the same name.
        if submission_id in owners.team_names and not gradebook.rows[index].has_submitted:
            del owners.submission_ids[index]
            owners.hints[index] = (
                f"the worksheet says that {owners.team_names[submission_id]} submitted nothing"
            )
    if not owners.submission_ids:
        reasons = [
            f"{rows[index].label}: {reason}"
            for index, reason in (owners.hints | owners.ambiguities).items()
        ]
        example = f" Theirs are named like {records[0].owner.label}." if records else ""
        heading = f"No row of {options.gradebook} can be matched to a submission.{example}"
        raise GraderError(
            "\n  ".join([heading, *gradebook.warnings, *reasons[:MAX_LISTED_PROBLEMS]])
        )
    return owners


def _fill_gradebook(
    gradebook: GradebookFile,
    owners: Ownership,
    overview: ClassOverview,
    options: ExportOptions,
    selection: ExportSelection,
) -> list[str]:
    """Write `gradebook` with every complete grade filled in, and return a summary's lines."""
    items = overview.setup.items
    counted_items = [item for item in items if not item.is_written or not options.automatic_only]
    max_score = sum_points(item.points for item in counted_items if not item.extra_credit)
    if not max_score:
        points = "automatic points" if options.automatic_only else "points"
        raise GraderError(f"There are no {points} to count.")
    grades = {record.id: overview.grades[number] for number, record in overview.submissions.items()}
    records = {record.id: record for record in overview.submissions.values()}
    filled_rows = []
    pending, absent, drafts, skipped, manual_uploads = [], [], [], [], []
    for index, gradebook_row in enumerate(gradebook.rows):
        if not selection.includes_submission(owners.submission_ids.get(index)):
            continue
        label = format_row_label(gradebook_row)
        if gradebook_row.skip_reason:
            skipped.append((f"{gradebook_row.skip_reason}, and left so", label))
        elif index in owners.ambiguities:
            pending.append(f"{label}, not clear: {owners.ambiguities[index]}")
        elif index not in owners.submission_ids:
            absent.append(f"{label}: {owners.hints[index]}" if index in owners.hints else label)
        elif reason := describe_incomplete_grade(
            grades[owners.submission_ids[index]], counted_items
        ):
            pending.append(f"{label}, {reason}")
        else:
            grade = grades[owners.submission_ids[index]]
            earned = grade.automatic_score if options.automatic_only else grade.score
            fraction = (earned or 0) / max_score
            exported = ExportedGrade(gradebook.compute_points(fraction), gradebook.max_points)
            if selection.select_grade(gradebook_row.student.id, label, exported):
                gradebook.set_grade(gradebook_row, fraction)
                filled_rows.append(gradebook_row)
        if record := records.get(owners.submission_ids.get(index, "")):
            manual_uploads.append((ADAPTERS[record.platform].find_feedback_problem(record), label))
            if gradebook_row.timing and gradebook_row.timing.is_draft:
                drafts.append(label)
    if selection.is_limited:  # an import of the other rows could restore their old grades
        gradebook.keep_rows(filled_rows)
    write_atomically(options.output_path, gradebook.table.to_bytes())

    hints = {
        ADAPTERS[record.platform].absent_rows_hint for record in records.values() if not record.team
    }
    matched = set(owners.submission_ids.values())
    unmatched = [
        record.owner.label
        for record in records.values()
        if record.id not in matched and selection.includes_submission(record.id)
    ]
    return [
        f"Wrote {options.output_path}: {len(filled_rows)} grades in {gradebook.title}, "
        f"out of {gradebook.max_points:g}.",
        *selection.describe_changes(),
        *format_section("Not filled in", pending),
        *format_sections(skipped),
        *format_section("No submission matches, so not filled in", absent),
        *(hint for hint in sorted(hints) if hint and absent),
        *format_section("Not in the gradebook", unmatched),
        *format_section("A draft, never submitted, but graded like the rest", drafts),
        *format_sections(manual_uploads),
        *describe_capped_grades(gradebook),
        *gradebook.warnings,
    ]
