"""Joins submissions to the students of a roster, or to the rows of a gradebook."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from grader.gradebook.records import Student, SubmissionRecord
from grader.gradebook.roster.id_matching import match_ids
from grader.gradebook.roster.parsing import PARTICIPANT_KIND
from grader.lms.owners import SUBMISSION_ID_KIND, Ownership, index_groups, match_submissions
from grader.lms.protocol import GradebookAdapter
from grader.lms.registry import ADAPTERS
from grader.model.errors import GraderError
from grader.model.grouping import group_pairs

MAX_LISTED_PROBLEMS = 10


def _build_roster_error(problems: Sequence[str]) -> GraderError:
    listing = "".join(f"\n  {problem}" for problem in problems[:MAX_LISTED_PROBLEMS])
    return GraderError(f"The roster does not settle whose work is whose:{listing}\nCorrect it.")


def _flag_misspelled_groups(owners: Ownership, roster: Sequence[Student]) -> None:
    """Flag as ambiguous the members of a group whose name nearly equals a team's.

    In a typed roster, "red" beside the team "Red" may be a typo, or a separate team.
    """
    groups = index_groups(roster)
    teams = list(owners.team_names.values())
    other_groups = [group for group in groups if group not in teams]
    matches = match_ids(other_groups, teams)
    nearest = matches.pairs | {
        group_index: min(team_indices) for group_index, team_indices in matches.ambiguous.items()
    }
    for group_index, team_index in nearest.items():
        for index in groups[other_groups[group_index]]:
            if PARTICIPANT_KIND not in roster[index].ids:
                owners.flag_ambiguous(
                    index, f"their group {other_groups[group_index]} could be {teams[team_index]}"
                )


def join_roster(
    records: Sequence[SubmissionRecord], roster: Sequence[Student]
) -> tuple[list[SubmissionRecord], list[tuple[Student, str]]]:
    """Return `records` with their students, and each absent student with a hint or "".

    Raises `GraderError` if the owner of a submission is ambiguous, or `roster` repeats an id.
    """
    owners = Ownership()
    for platform, platform_records in group_pairs(
        (record.platform, record) for record in records
    ).items():
        owners.merge(ADAPTERS[platform].match_roster(platform_records, roster))
    _flag_misspelled_groups(owners, roster)
    if owners.ambiguities:
        raise _build_roster_error(
            [
                f"{roster[index].label}: {reason}"
                for index, reason in sorted(owners.ambiguities.items())
            ]
        )
    # Moodle's group and participant numbers overlap, so with teams the id stays "Participant 7".
    id_kind = "" if owners.team_names and owners.id_kind == PARTICIPANT_KIND else owners.id_kind
    students = [replace(student, id=student.ids.get(id_kind, student.id)) for student in roster]
    members = group_pairs(
        (submission_id, students[index])
        for index, submission_id in sorted(owners.submission_ids.items())
    )
    absent = [
        (student, owners.hints.get(index, ""))
        for index, student in enumerate(students)
        if index not in owners.submission_ids
    ]

    other_ids = [
        student.id for submission_id in owners.team_names for student in members[submission_id]
    ]
    other_ids += [student.id for student, _ in absent]
    used_ids = set(other_ids)
    enrolled = []
    for record in records:
        listed = members.get(record.id, [])
        team = owners.team_names.get(record.id, "")
        if listed and not team:
            listed = [replace(listed[0], id=record.id, name=listed[0].name or record.name)]
        elif not listed and record.id in used_ids:
            listed = [Student(f"{record.name or 'hand-in'} ({record.id})", record.name)]
        enrolled.append(
            replace(record, team=team, listed=listed, is_on_roster=record.id in members)
        )
    counts = Counter(other_ids + [record.students[0].id for record in enrolled if not record.team])
    if duplicate_ids := [student_id for student_id, count in counts.items() if count > 1]:
        raise _build_roster_error(
            [f"{student_id} is the id of more than one row" for student_id in duplicate_ids]
        )
    return enrolled, absent


def match_gradebook_rows(
    target: GradebookAdapter, records: Sequence[SubmissionRecord], rows: Sequence[Student]
) -> Ownership:
    """Match `records` to `rows`, by the rules of `target` if they came from it, or by any id."""
    owners = Ownership()
    for platform, platform_records in group_pairs(
        (record.platform, record) for record in records
    ).items():
        ADAPTERS[platform].require_gradebook_ids(platform_records)
        if platform == target.name:
            owners.merge(target.match_gradebook(platform_records, rows))
        else:
            people = [
                (record.id, _get_portable_ids(record, student))
                for record in platform_records
                for student in record.students
            ]
            owners.merge(match_submissions(people, rows, [row.ids for row in rows]))
    return owners


def _get_portable_ids(record: SubmissionRecord, student: Student) -> dict[str, str]:
    """Return the ids of `student` that mean something outside the download."""
    is_portable = ADAPTERS[record.platform].has_portable_ids and not record.team
    return {SUBMISSION_ID_KIND: record.id} | student.ids if is_portable else student.ids
