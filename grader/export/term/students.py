"""Joins the students of several sheets by id. A team's grade goes to each of its members."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from grader.gradebook.overview import ClassOverview
from grader.gradebook.records import FinalGrade, IdsByKind, Student, SubmissionRecord
from grader.gradebook.roster.id_matching import match_ids, match_people
from grader.gradebook.roster.parsing import PARTICIPANT_KIND
from grader.lms.enrolment import MAX_LISTED_PROBLEMS
from grader.lms.owners import SUBMISSION_ID_KIND
from grader.lms.registry import ADAPTERS
from grader.model.errors import GraderError
from grader.model.grouping import group_pairs


@dataclass
class TermStudent:
    """A student with every id that any sheet has for them."""

    student: Student
    grades: dict[str, FinalGrade]  # by sheet; none without a submission


def join_students(overviews: Sequence[ClassOverview]) -> list[TermStudent]:
    """Return the students of `overviews` by id. Raises `GraderError` if a match is ambiguous."""
    joined: list[TermStudent] = []
    for overview in overviews:
        entries = list(_iter_sheet_students(overview))
        pairs = _match_students(
            overview.setup.sheet, [e.student for e in entries], [e.student for e in joined]
        )
        for index, entry in enumerate(entries):
            if index not in pairs:
                joined.append(entry)
                continue
            known = joined[pairs[index]]
            known.grades |= entry.grades
            known.student = replace(
                known.student,
                name=known.student.name or entry.student.name,
                ids=entry.student.ids | known.student.ids,
            )
    return sorted(joined, key=lambda entry: entry.student.id)


def _iter_sheet_students(overview: ClassOverview) -> Iterator[TermStudent]:
    sheet, records = overview.setup.sheet, overview.submissions
    for platform, platform_records in group_pairs(
        (r.platform, r) for r in records.values()
    ).items():
        ADAPTERS[platform].require_gradebook_ids(platform_records)
    for number, record in records.items():
        for student in _list_members(record):
            yield TermStudent(_keep_portable_ids(student, sheet), {sheet: overview.grades[number]})
    for student in overview.absent:
        yield TermStudent(_keep_portable_ids(student, sheet), {})


def _list_members(record: SubmissionRecord) -> list[Student]:
    """Return the students of `record`, with their ids from the download, roster and gradebook."""
    if record.team:
        return record.students
    if len(record.known_as) > 1:  # a team that only the gradebook lists
        return [Student(next(iter(ids.values())), ids=ids) for ids in record.known_as]
    student = record.students[0]
    ids = (record.known_as[0] if record.known_as else {}) | student.ids
    if ADAPTERS[record.platform].has_portable_ids:
        ids = {f"{record.platform} {SUBMISSION_ID_KIND}": record.id} | ids
    return [replace(student, ids=ids)]


def _keep_portable_ids(student: Student, sheet: str) -> Student:
    """Return `student` without Moodle's participant number, which differs for each assignment."""
    ids = student.ids
    if number := ids.get(PARTICIPANT_KIND):
        label = next(text for text in ids.values() if text.endswith(number) and text != number)
        ids = {k: text for k, text in ids.items() if k != PARTICIPANT_KIND and text != label}
    if not ids:
        raise GraderError(
            f"In {sheet}, {student.label} has no id that other sheets share: run `grade batch` "
            "with a --roster that has their email address or username, such as Moodle's worksheet."
        )
    student_id = student.id if student.id in ids.values() else next(iter(ids.values()))
    return Student(student_id, student.name, ids)


def _match_students(sheet: str, students: list[Student], known: list[Student]) -> dict[int, int]:
    """Map indices of `students`, who are from `sheet`, to indices of `known`."""
    matches = match_people([s.ids for s in students], [s.ids for s in known])
    pairs, ambiguous = matches.pairs, matches.ambiguous
    # A student who is absent, or not on a roster, may lack the kind of id that matched most.
    for kind in dict.fromkeys(kind for student in students for kind in student.ids):
        matched_indices = set(pairs.values())
        remaining = match_ids(
            ["" if n in pairs else s.ids.get(kind, "") for n, s in enumerate(students)],
            ["" if n in matched_indices else s.ids.get(kind, "") for n, s in enumerate(known)],
        )
        ambiguous = remaining.ambiguous | ambiguous
        pairs |= {
            index: known_index
            for index, known_index in remaining.pairs.items()
            if not _has_conflicting_ids(students[index].ids, known[known_index].ids)
        }
    if ambiguous:
        problems = [
            f"{students[index].label} could be {' or '.join(known[n].label for n in sorted(rest))}"
            for index, rest in ambiguous.items()
        ]
        raise GraderError(
            f"The students of {sheet} cannot be matched to those of the earlier sheets:\n  "
            + "\n  ".join(problems[:MAX_LISTED_PROBLEMS])
            + "\nRun `grade batch` with the same --roster for each sheet."
        )
    return pairs


def _has_conflicting_ids(first: IdsByKind, second: IdsByKind) -> bool:
    return any(not match_ids([first[k]], [second[k]]).pairs for k in first.keys() & second.keys())
