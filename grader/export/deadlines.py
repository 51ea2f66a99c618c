"""Parses an export's deadline, and its CSV files of extensions and submission times."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from grader.files.csv_tables import CsvTable, Row, get_cell, make_header_finder, read_table
from grader.gradebook.records import IdsByKind, LatePolicy, Student, SubmissionRecord
from grader.gradebook.roster.id_matching import find_candidates
from grader.gradebook.roster.parsing import (
    GROUP_TITLES,
    ID_TITLES,
    PARTICIPANT_KIND,
    parse_students,
)
from grader.gradebook.rules.late_penalty import compute_deadline
from grader.lms.dates import DateError, parse_deadline, parse_submission_time
from grader.lms.owners import SUBMISSION_ID_KIND
from grader.model.errors import GraderError

_DEADLINE_TITLES = "(new|extended|extension)?(until|due|duedate|deadline)|extendedto"
_DAYS_TITLES = "(extra|extension)?days"
_SUBMITTED_TITLES = "submitted(at|on)?|submission(time|date)|handedin|time"
_TIME_ZONE_TITLES = "(time)?zone|tz"
_MIDNIGHT = re.compile(r"[ T]0?0:00(:00(\.0+)?)?$|12:00(:00)?\sAM$", re.I)


@dataclass(frozen=True)
class LateOptions:
    """The late-policy options of `grade export`. None means that an option was not given."""

    percent: float | None = None
    due: str | None = None
    extensions: Path | None = None
    submitted: Path | None = None
    time_zone: ZoneInfo | None = None  # the course's, into which other zones are converted


class SubmissionIndex:
    """Finds a submission, or an absent student, by any id that a TA might type."""

    def __init__(self, records: Sequence[SubmissionRecord], absent: Sequence[Student]) -> None:
        entries: list[tuple[IdsByKind, SubmissionRecord | Student]] = [
            (student.ids, student) for student in absent
        ]
        for record in records:
            entries.append(({SUBMISSION_ID_KIND: record.id}, record))
            if record.team or len(record.known_as) > 1:
                entries.append(({"team": record.team or record.name}, record))
            entries += [(student.ids, record) for student in record.listed]
            # Under separate kinds, since the roster and the gradebook repeat each other's ids.
            for ids in record.known_as:
                entries.append(({f"site {kind}": text for kind, text in ids.items()}, record))
        self._ids = [ids for ids, _ in entries]
        self._owners = [owner for _, owner in entries]

    def find_submission(self, typed_id: str, option: str) -> SubmissionRecord:
        """Return the submission of `typed_id`, the value of `option`, or raise `GraderError`."""
        (indices,) = find_candidates([{"id": typed_id}], self._ids)
        owners = [self._owners[index] for index in sorted(indices)]
        if record := _resolve_submission(owners, Student(typed_id), option):
            return record
        raise GraderError(f"{option} names {typed_id}, who has no submission.")

    def iter_rows(
        self, path: Path, titles: str, expected_format: str
    ) -> Iterator[tuple[SubmissionRecord, CsvTable, Row]]:
        """Yield each row of the CSV file at `path` with its submission, skipping absent students.

        The file needs an id or group column, and one that matches the pattern `titles`.
        """
        table = read_table(
            path, make_header_finder(f"{ID_TITLES}|{GROUP_TITLES}", titles), expected_format
        )
        columns = table.find_columns(ID_TITLES) or table.find_columns(GROUP_TITLES)
        people = parse_students(table, table.body, columns)
        # "Participant 7" must match in full, since a bare 7 may be a group.
        typed_ids = [
            {kind: text for kind, text in person.ids.items() if kind != PARTICIPANT_KIND}
            for person in people
        ]
        distinct_ids = list({repr(ids): ids for ids in typed_ids}.values())
        candidates_by_ids = dict(
            zip(map(repr, distinct_ids), find_candidates(distinct_ids, self._ids), strict=True)
        )
        for row, person, ids in zip(table.body, people, typed_ids, strict=True):
            owners = [self._owners[index] for index in sorted(candidates_by_ids[repr(ids)])]
            if record := _resolve_submission(owners, person, path):
                yield record, table, row


def _resolve_submission(
    owners: list[SubmissionRecord | Student], person: Student, source: Path | str
) -> SubmissionRecord | None:
    """Return the one submission among `owners`, or None if `person` is absent.

    Raises `GraderError` if `person` is unknown or ambiguous.
    """
    records = {owner.id: owner for owner in owners if isinstance(owner, SubmissionRecord)}
    absent = {owner.id: owner for owner in owners if isinstance(owner, Student)}
    if not owners:
        raise GraderError(
            f"{source} names {person.id or 'nobody in one row'}, which is no id in grades.csv, the "
            "roster or the gradebook."
        )
    if len(records) > 1 or (records and absent):
        labels = [record.owner.label for record in records.values()]
        labels += [student.label for student in absent.values()]
        raise GraderError(
            f"{source} names {person.id}, which could be {' or '.join(labels)}: use another id."
        )
    return next(iter(records.values()), None)


def apply_late_options(
    policy: LatePolicy, options: LateOptions, submission_index: SubmissionIndex
) -> LatePolicy:
    """Return `policy`, updated with those of `options` that were given."""
    if options.percent is not None:
        policy = replace(policy, percent_per_day=options.percent)
    elif (options.due or options.extensions or options.submitted) and not policy.percent_per_day:
        raise GraderError(
            "--due, --extensions and --submitted need --late-penalty, the percentage for each day."
        )
    if options.due:
        policy = replace(policy, due=parse_deadline(options.due, "--due", options.time_zone))
    if options.extensions:
        extensions = _read_extensions(
            options.extensions, policy, submission_index, options.time_zone
        )
        policy = replace(policy, extensions=extensions)
    return policy


def _append_row_zone(text: str, table: CsvTable, row: Row) -> str:
    return f"{text} {get_cell(row, table.find_column(_TIME_ZONE_TITLES))}".strip()


def _read_extensions(
    path: Path, policy: LatePolicy, submission_index: SubmissionIndex, course_zone: ZoneInfo | None
) -> dict[str, str | float]:
    """Return each submission's longest extension. A team may have several rows."""
    expected_format = (
        "a list of extensions: it needs a column named student, and one named until or days"
    )
    extensions: dict[str, list[str | float]] = {}
    for record, table, row in submission_index.iter_rows(
        path, f"{_DEADLINE_TITLES}|{_DAYS_TITLES}", expected_format
    ):
        student = record.owner.label
        granted = _parse_extensions(table, row, f"The extension of {student}", course_zone)
        if not granted:
            raise GraderError(f"{path} gives {student} neither a date nor a number of days.")
        if table.find_columns("time"):
            raise GraderError(f"{path} has a column named time: put each time beside its date.")
        if (
            policy.due
            and max(compute_deadline(policy, extension) for extension in granted) < policy.due
        ):
            raise GraderError(
                f"The extension of {student} in {path} ends before --due: correct it."
            )
        if not table.find_columns(f"until|{_DAYS_TITLES}"):
            _reject_later_date(path, table, row, max(map(str, granted)), course_zone)
        extensions.setdefault(record.id, []).extend(granted)
    return {
        submission_id: max(granted, key=lambda extension: compute_deadline(policy, extension))
        for submission_id, granted in extensions.items()
    }


def _parse_extensions(
    table: CsvTable, row: Row, label: str, course_zone: ZoneInfo | None
) -> list[str | float]:
    """Return the extensions in `row`, each an ISO deadline or a number of days."""
    extensions: list[str | float] = []
    date_columns = table.find_columns("until") or table.find_columns(_DEADLINE_TITLES)
    for text in filter(None, (get_cell(row, column) for column in date_columns)):
        if _MIDNIGHT.search(text):  # spreadsheets append 00:00 to a date
            cause = "could mean the start or the end of that day"
            raise DateError(label, text, cause, "write its last minute, as in 2026-10-14 23:59")
        extensions.append(parse_deadline(_append_row_zone(text, table, row), label, course_zone))
    for text in filter(
        None, (get_cell(row, column) for column in table.find_columns(_DAYS_TITLES))
    ):
        if re.fullmatch(r"[0-9]{1,3}([.,][0-9]{1,2})?", text):
            extensions.append(float(text.replace(",", ".")))
        elif re.search(r"\w", text):
            raise GraderError(f"{label}, {text}, is not a number of days.")
    return extensions


def _reject_later_date(
    path: Path, table: CsvTable, row: Row, chosen_deadline: str, course_zone: ZoneInfo | None
) -> None:
    """Raise `GraderError` if `row` has a date after `chosen_deadline`.

    A column such as `due` may hold the original deadline, and an unrecognized one the extension.
    """
    for title, text in zip(table.header, row, strict=False):
        date = ""
        with suppress(GraderError):
            date = parse_deadline(_append_row_zone(text, table, row), title, course_zone)
        if date > chosen_deadline and not text.strip().isdigit():
            raise GraderError(
                f"{path} has a later date, {text}, in the column {title}: name the column of "
                "extended deadlines until."
            )


def read_submission_times(
    path: Path, submission_index: SubmissionIndex, course_zone: ZoneInfo | None
) -> dict[str, str]:
    """Return each submission's latest time in the CSV file at `path`, by submission id."""
    expected_format = (
        "a list of submission times: it needs a column named student, and one named submitted"
    )
    times: dict[str, str] = {}
    for record, table, row in submission_index.iter_rows(path, _SUBMITTED_TITLES, expected_format):
        columns = table.find_columns("submitted") or table.find_columns(_SUBMITTED_TITLES)
        if len(columns) > 1:
            titles = " and ".join(table.header[column] for column in columns)
            raise GraderError(
                f"{path} has the columns {titles}: put the date and time in one, named submitted."
            )
        if text := get_cell(row, columns[0]):
            label = f"The time of {record.owner.label}"
            time = parse_submission_time(_append_row_zone(text, table, row), label, course_zone)
            times[record.id] = max(time, times.get(record.id, ""))
    return times
