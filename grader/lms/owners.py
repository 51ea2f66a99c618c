"""Matches submissions to the students of a roster or gradebook who own them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from grader.files.csv_tables import normalize_header
from grader.gradebook.records import IdsByKind, Student, SubmissionRecord
from grader.gradebook.roster.id_matching import IdMatches, match_people
from grader.model.grouping import group_pairs

SUBMISSION_ID_KIND = "hand-in"  # the kind of id that a download has


@dataclass
class Ownership:
    """Which student owns which submission. Students are keyed by their index in a list."""

    submission_ids: dict[int, str] = field(default_factory=dict)
    ambiguities: dict[int, str] = field(default_factory=dict)  # messages that name the candidates
    hints: dict[int, str] = field(default_factory=dict)  # why a student may have no submission
    team_names: dict[str, str] = field(default_factory=dict)  # by submission id
    id_kind: str = ""  # the kind of the students' ids that matched

    def assign_submission(self, index: int, submission_id: str) -> None:
        """Assign `submission_id` to the student at `index`. A second one makes them ambiguous."""
        if self.submission_ids.get(index, submission_id) != submission_id:
            self.flag_ambiguous(
                index,
                f"two submissions could be theirs, "
                f"{self.submission_ids[index]} and {submission_id}",
            )
        elif index not in self.ambiguities:
            self.submission_ids[index] = submission_id

    def flag_ambiguous(self, index: int, reason: str) -> None:
        """Remove any submission of the student at `index`, and record the first `reason`."""
        self.submission_ids.pop(index, None)
        self.ambiguities.setdefault(index, reason)

    def merge(self, other: Ownership) -> None:
        for index, reason in other.ambiguities.items():
            self.flag_ambiguous(index, reason)
        for index, submission_id in other.submission_ids.items():
            self.assign_submission(index, submission_id)
        self.hints |= other.hints
        self.team_names |= other.team_names
        self.id_kind = self.id_kind or other.id_kind


def index_groups(students: Iterable[Student]) -> dict[str, list[int]]:
    """Return the indices of each group's members in `students`, by group name."""
    return group_pairs(
        (student.group, index) for index, student in enumerate(students) if student.group
    )


def match_by_id(records: Sequence[SubmissionRecord], students: Sequence[Student]) -> Ownership:
    """Match each of `records` to one student, by the submission's id."""
    people = [(record.id, {SUBMISSION_ID_KIND: record.id}) for record in records]
    return match_submissions(people, students, [student.ids for student in students])


def match_submissions(
    people: Sequence[tuple[str, IdsByKind]],
    students: Sequence[Student],
    student_ids: Sequence[IdsByKind],
) -> Ownership:
    """Match `people`, as (submission id, ids), to `students`, who have `student_ids`."""
    matches = match_people([ids for _, ids in people], student_ids)
    submission_ids = [submission_id for submission_id, _ in people]
    owners = Ownership(id_kind=matches.right_kind)
    for person_index, index in matches.pairs.items():
        owners.assign_submission(index, submission_ids[person_index])
    for person_index, indices in matches.ambiguous.items():
        conflicting_ids = [
            submission_ids[n] for n, others in matches.ambiguous.items() if others & indices
        ]
        labels = " or ".join(students[index].label for index in sorted(indices))
        subject = " or ".join(dict.fromkeys([submission_ids[person_index], *conflicting_ids]))
        for index in indices:
            owners.flag_ambiguous(index, f"the submission {subject} could be that of {labels}")
    return owners


def match_by_group(
    matches: IdMatches, records: Sequence[SubmissionRecord], groups: dict[str, list[int]]
) -> Ownership:
    """Assign each record to all members of its group. `matches` maps `records` to `groups`."""
    owners = Ownership()
    names = list(groups)
    for record_index, group_index in matches.pairs.items():
        owners.team_names[records[record_index].id] = names[group_index]
        for index in groups[names[group_index]]:
            owners.assign_submission(index, records[record_index].id)
    for group_indices in matches.ambiguous.values():
        conflicting_records = (
            records[n] for n, others in matches.ambiguous.items() if others & group_indices
        )
        subject = " or ".join(
            Student(record.id, record.name).label for record in conflicting_records
        )
        group_names = " or ".join(names[n] for n in sorted(group_indices))
        for candidate_index in group_indices:
            for index in groups[names[candidate_index]]:
                owners.flag_ambiguous(
                    index, f"the submission {subject} could be that of the group {group_names}"
                )
    return owners


def add_group_hints(owners: Ownership, students: Sequence[Student], advice: str) -> None:
    """Add a hint for the other members of each group in which only one has a submission.

    That submission may be for the whole group, but this is not assumed.
    """
    for group, members in index_groups(students).items():
        submitters = [index for index in members if index in owners.submission_ids]
        if len(submitters) == 1:
            submitter_label = students[submitters[0]].label
            hint = f"of the group {group}, only {submitter_label} has a submission; {advice}"
            owners.hints |= {index: hint for index in members if index not in submitters}


def _split_name(name: str) -> set[str]:
    return set(filter(None, map(normalize_header, name.replace("_", " ").split())))


def is_same_name(first: str, second: str) -> bool:
    """Return whether two names have the same words, ignoring order and punctuation.

    One may have extra words, if they share at least two.
    """
    shorter, longer = sorted((_split_name(first), _split_name(second)), key=len)
    return shorter == longer or (len(shorter) > 1 and shorter <= longer)


def is_similar_name(first: str, second: str) -> bool:
    """Return whether two names share a word, since a typed name may be a short form."""
    return not _split_name(first).isdisjoint(_split_name(second))
