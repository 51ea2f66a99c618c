"""Migrates a store from format 1, which kept one manual grade for each answer, and no files."""

import re
import sqlite3
from collections import defaultdict
from typing import Any

from msgspec import json
from msgspec.structs import replace

from grader.gradebook.records import (
    Action,
    AnswerDigests,
    GradeChange,
    LatePolicy,
    ManualGrade,
    Setup,
    SheetItem,
    StoredReport,
    Student,
    SubmissionRecord,
    SubmissionTiming,
    generate_id,
)
from grader.gradebook.rules.answer_digests import compute_answer_digests
from grader.gradebook.rules.rubrics import assign_criterion_ids, hash_criterion
from grader.gradebook.rules.scores import is_rubric_sum, is_same_grade
from grader.gradebook.storage.format_2 import add_codes
from grader.gradebook.storage.store import Store
from grader.model.report import Report
from grader.model.submission import Attachment, WrittenAnswer

JsonObject = dict[str, Any]
# As format 1 stored them. They must not follow later rewording.
_NOT_IN_DOWNLOAD = "Not in the latest download; marked from an earlier one."
_NOT_ON_ROSTER = "Not on the roster."


def upgrade_store(connection: sqlite3.Connection, store: Store) -> None:
    """Copy format 1's tables into the current ones, which have other names, and drop them."""
    store.create_tables()
    for (record,) in connection.execute("SELECT record FROM setup").fetchall():
        _copy_class(connection, store, json.decode(record))
    for table in ("setup", "students", "reports", "answers", "blobs", "marks", "pages"):
        connection.execute(f"DROP TABLE {table}")


def _copy_class(connection: sqlite3.Connection, store: Store, record: JsonObject) -> None:
    """Copy the setup in `record`, and every student's report, manual grades and bookmarks."""
    setup = _convert_setup(record)
    store.save_setup(setup)
    roster, absent = [], []
    query = (
        "SELECT number, students.record, reports.record, code FROM students "
        "LEFT JOIN reports ON student = id ORDER BY id"
    )
    for submission_number, student, report, code in connection.execute(query):
        student = json.decode(student)
        roster_student = Student(student["id"], student["name"], {"id": student["id"]})
        if _NOT_ON_ROSTER not in student["notes"]:
            roster.append(roster_student)
        if "no submission" in student["notes"] and not report:
            absent.append(roster_student)
            continue
        store.save_submission(
            submission_number,
            _convert_submission(student, record["platform"], record["late_policy"]),
        )
        if report:
            stored = _copy_report(
                connection, store, submission_number, roster_student.id, report, json.decode(code)
            )
            _copy_manual_grades(
                connection, store, setup, submission_number, roster_student.id, stored
            )
        pages = connection.execute(
            "SELECT item, page FROM pages WHERE student = ?", [roster_student.id]
        )
        for item, page in pages.fetchall():
            store.save_bookmark(submission_number, item, page)
    submissions = store.load_submissions().values()
    had_roster = absent or not all(submission.is_on_roster for submission in submissions)
    store.save_roster(roster if had_roster else [], absent)
    store.save_page_names([submission.id for submission in submissions])


def _convert_setup(record: JsonObject) -> Setup:
    items = [
        SheetItem(**question | {"criteria": assign_criterion_ids(question["criteria"])})
        for question in record["questions"]
    ]
    policy = record["late_policy"]
    copied_fields = "identity", "sheet", "title", "seed", "fingerprint", "unused", "pack"
    return Setup(
        items=items,
        late_policy=LatePolicy(policy["percent_per_day"], policy["due"], policy["extensions"]),
        **{name: record[name] for name in copied_fields},
    )


def _convert_submission(student: JsonObject, platform: str, policy: JsonObject) -> SubmissionRecord:
    submission_id, notes, return_as = student["id"], student["notes"], student["return_as"]
    timing = SubmissionTiming(student["submitted"] or policy["submitted"].get(submission_id, ""))
    if policy["percent_per_day"] and not (timing.submitted and policy["due"]):
        timing = replace(timing, days_late=int(student["late"]))
    # Format 1 stored only the latest download's platform, and a roster's name replaced the LMS's.
    name = student["name"]
    if moodle_match := re.match(r"(.*?)(_\d+)?_assignsubmission_file/", return_as):
        platform, name = "moodle", moodle_match[1]
    elif return_as == f"{submission_id}.html":
        platform = "plain"
    elif platform == "plain" and re.search(
        rf"(^|_){re.escape(submission_id)}_\d+_feedback", return_as
    ):
        platform = "canvas"
    return SubmissionRecord(
        submission_id,
        name,
        platform,
        student["late"] if platform == "canvas" else None,
        timing,
        return_as,
        [note for note in notes if note not in (_NOT_IN_DOWNLOAD, _NOT_ON_ROSTER)],
        is_in_download=_NOT_IN_DOWNLOAD not in notes,
        is_on_roster=_NOT_ON_ROSTER not in notes,
        listed=[Student(submission_id, student["name"])] if student["name"] != name else [],
    )


def _copy_report(
    connection: sqlite3.Connection,
    store: Store,
    submission_number: int,
    submission_id: str,
    record: str,
    sources: dict[str, str],
) -> StoredReport:
    """Convert format 1's report `record` and its written answers, save them, and return it."""

    def load_attachment(attached: JsonObject) -> Attachment:
        rows = connection.execute(
            "SELECT data FROM blobs WHERE digest = ?", [attached["digest"]]
        ).fetchall()
        return Attachment(
            f"file{attached['suffix']}", rows[0][0] if rows else b"", attached["is_figure"]
        )

    written_answers = {}
    query = "SELECT item, writing FROM answers WHERE student = ? AND writing NOT NULL"
    for item, text in connection.execute(query, [submission_id]).fetchall():
        written = json.decode(text)
        written_answers[item] = WrittenAnswer(
            written["text"], tuple(map(load_attachment, written["attachments"]))
        )
    report = add_codes(json.decode(record, type=Report))
    course_fingerprint = max((result.exercise_fingerprint for result in report.items), default="")
    digests = compute_answer_digests(report, written_answers, sources, None, "")
    stored = StoredReport(report, digests, course_fingerprint or store.load_setup().fingerprint, "")
    store.save_report(submission_number, stored, written_answers, sources)
    return stored


def _copy_manual_grades(
    connection: sqlite3.Connection,
    store: Store,
    setup: Setup,
    submission_number: int,
    submission_id: str,
    stored: StoredReport,
) -> None:
    """Save each format 1 manual grade of the submission as a history in `store`."""
    by_item: dict[str, dict[str, tuple[str, ManualGrade]]] = defaultdict(dict)
    rows = connection.execute(
        "SELECT item, role, record FROM marks WHERE student = ?", [submission_id]
    )
    for item, role, text in rows.fetchall():
        record = json.decode(text)
        by_item[item][role] = (
            record["marker"],
            _convert_manual_grade(record, item, setup.get_item(item), stored),
        )
    for item, roles in by_item.items():
        for change in _build_history(roles, setup.pack):
            store.append_change(submission_number, item, change)


def _convert_manual_grade(
    record: JsonObject, item_id: str, item: SheetItem | None, stored: StoredReport
) -> ManualGrade:
    """Convert a format 1 grade. One that was flagged for its answer or criteria stays flagged."""
    result = next((candidate for candidate in stored.report.items if candidate.id == item_id), None)
    graded_fingerprint = record["answer_fingerprint"]
    is_current = result is not None and result.answer_fingerprint == graded_fingerprint
    score_fraction = None if record["score"] is None else record["score"] / record["out_of"]
    selected_criteria = sorted(hash_criterion(text) for text in record["criteria"])
    rubric = [hash_criterion(criterion.text) for criterion in item.criteria] if item else []
    if not set(selected_criteria) <= set(rubric):
        rubric = []
    follows_rubric = bool(
        item
        and rubric
        and score_fraction is not None
        and is_rubric_sum(item, selected_criteria, score_fraction)
    )
    return ManualGrade(
        score_fraction,
        stored.work[item_id]
        if is_current
        else AnswerDigests(graded_fingerprint, "", "earlier work"),
        selected_criteria,
        follows_rubric,
        rubric,
        record["comment"],
        is_shared=record["is_shared"],
        stands_in=bool(is_current and result and result.is_blocked),
    )


def _build_history(roles: dict[str, tuple[str, ManualGrade]], bundle_id: str) -> list[GradeChange]:
    """Return a history equivalent to format 1's `roles`, which maps a role to (author, grade).

    A role was "given", "rival", "packed", or the id of the bundle that the grade was last merged
    from.
    """

    def build_change(
        author: str,
        manual_grade: ManualGrade | None,
        origin_bundle_id: str,
        parents: list[GradeChange],
    ) -> GradeChange:
        action = Action(generate_id(), author, None, origin_bundle_id)
        return GradeChange(generate_id(), action, [parent.id for parent in parents], manual_grade)

    own_grade, conflict = roles.pop("given", None), roles.pop("rival", None)
    earlier, conflict_bundle_id = [], ""
    for role, (author, manual_grade) in sorted(
        roles.items(), key=lambda entry: entry[0] != "packed"
    ):
        if (
            conflict
            and not conflict_bundle_id
            and author == conflict[0]
            and is_same_grade(manual_grade, conflict[1])
        ):
            conflict_bundle_id = role
        else:
            earlier.append(build_change(author, manual_grade, "" if role == "packed" else role, []))
    # Format 1 did not store who cleared a grade.
    last_author, last_grade = own_grade or ("someone", None)
    current = build_change(last_author, last_grade, bundle_id, earlier)
    if conflict:
        return [*earlier, current, build_change(*conflict, conflict_bundle_id, [])]
    return [*earlier, current]
