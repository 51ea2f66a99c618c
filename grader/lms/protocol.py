"""The protocol of an LMS adapter, and the records and functions that adapters share."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol, runtime_checkable

from grader.files.archives import CODE_SUFFIXES, FileEntry, has_suffix
from grader.files.csv_tables import CsvTable, Row, normalize_header
from grader.gradebook.records import Student, SubmissionRecord, SubmissionTiming
from grader.lms.owners import Ownership, match_by_id
from grader.model.errors import GraderError
from grader.submission.written.answers import is_written_file

CODE_OR_ZIP_SUFFIXES = (*CODE_SUFFIXES, ".zip")
NUMBER_PATTERN = re.compile(r"[0-9]+(?:[.,][0-9]+)?")
_DECIMAL = re.compile(r"\d+(?P<mark>[.,])\d+")
MAX_ENTRY_NAME_LENGTH = 1000  # the rest of a longer name is not matched
UnusedEntries = dict[str, str]  # why each unused entry of a download was skipped, by name


@dataclass(frozen=True)
class Upload:
    """An entry of a download, with the fields that are parsed from its name."""

    entry: FileEntry
    owner: str
    file_name: str  # empty for a receipt
    name: str = ""
    prefix: str = ""  # what the LMS put before the file's own name
    time: str = ""
    number: int = 0
    is_late: bool = False
    alternative_owner: Student | None = None


@dataclass(frozen=True)
class DownloadedSubmission:
    """A submission's record, and its entries in one download."""

    record: SubmissionRecord
    entries: list[FileEntry]
    earlier_attempts: Sequence[DownloadedSubmission] = ()  # oldest first


@dataclass(frozen=True)
class GradebookRow:
    """A student's row of an LMS gradebook. Its `cells` are updated in place."""

    cells: Row
    student: Student
    timing: SubmissionTiming | None = None
    has_submitted: bool = True
    skip_reason: str = ""  # why its grade must not be overwritten


@dataclass(frozen=True)
class GradebookFile:
    """A gradebook as its LMS exported it, with the column that is to be filled in."""

    table: CsvTable
    column: int
    max_points: float
    has_decimal_comma: bool
    rows: list[GradebookRow]
    warnings: list[str] = field(default_factory=list)
    caps_grades: bool = False  # whether the LMS refuses a grade above `max_points`
    capped_rows: list[GradebookRow] = field(default_factory=list)

    @property
    def title(self) -> str:
        return self.table.header[self.column].strip()

    def keep_rows(self, kept_rows: Iterable[GradebookRow]) -> None:
        """Remove every student's row but `kept_rows` from the table."""
        removed = {id(row.cells) for row in self.rows} - {id(row.cells) for row in kept_rows}
        self.table.rows[:] = [cells for cells in self.table.rows if id(cells) not in removed]

    def compute_points(self, score_fraction: float) -> float:
        """Return the points that `set_grade` writes for `score_fraction`."""
        points = round(score_fraction * self.max_points, 2)
        return min(points, self.max_points) if self.caps_grades else points

    def set_grade(self, row: GradebookRow, score_fraction: float) -> None:
        """Write `score_fraction` of the column's points into `row`."""
        if self.caps_grades and round(score_fraction, 6) > 1:
            self.capped_rows.append(row)
        text = f"{self.compute_points(score_fraction):.2f}"
        while len(row.cells) <= self.column:
            row.cells.append("")
        row.cells[self.column] = text.replace(".", ",") if self.has_decimal_comma else text


class LmsAdapter(Protocol):
    """All that differs between LMSs. Subclass it, and list the class in `registry.py`.

    `name`, `parse_uploads` and `build_submission` are required; the rest have defaults.
    """

    name: str  # stored as `SubmissionRecord.platform`
    # Whether a submission's id identifies a person outside the download.
    has_portable_ids: bool = True
    takes_gradebook_times: bool = False  # whether a gradebook's times replace the download's
    # Messages for the TA. An empty one is not shown.
    absent_rows_hint: str = ""  # when rows of a gradebook have no submission
    no_times_error: str = ""  # when a late penalty is given, and no submission has a time
    late_policy_warning: str = ""  # when grades with a late penalty are exported to this LMS

    def parse_uploads(self, entries: list[FileEntry]) -> list[Upload]:
        """Return an upload for each of `entries` that is named as this LMS names them."""

    def build_submission(
        self, uploads: list[Upload], unused: UnusedEntries
    ) -> DownloadedSubmission:
        """Combine one owner's `uploads`, and add those that are left out to `unused`."""

    def resolve_owners(self, uploads: list[Upload], known_ids: Collection[str]) -> list[Upload]:
        """Return `uploads`, with each ambiguous owner resolved by `known_ids`."""
        return uploads

    def match_roster(
        self, records: Sequence[SubmissionRecord], students: Sequence[Student]
    ) -> Ownership:
        """Match `records` to the `students` of a roster."""
        return match_by_id(records, students)

    def find_former_ids(
        self,
        stored: Iterable[SubmissionRecord],
        downloaded: Sequence[SubmissionRecord],
        roster: Sequence[Student],
    ) -> dict[str, str]:
        """Map the id of each `downloaded` record that has another id in `stored` to that id."""
        return {}

    def is_earlier_attempt(self, downloaded: SubmissionRecord, stored: SubmissionRecord) -> bool:
        """Return whether `downloaded` is an older attempt than `stored`."""
        return bool(downloaded.attempt) and downloaded.attempt < stored.attempt

    def require_gradebook_ids(self, records: Sequence[SubmissionRecord]) -> None:
        """Raise `GraderError` if the ids of `records` cannot be in any gradebook."""
        return

    def list_feedback_names(self, record: SubmissionRecord) -> list[str]:
        """Return the entry names under which the LMS takes the feedback of `record`.

        The export uses one of them, and converts the page to the file type of its suffix.
        """
        return [record.return_as]

    def find_feedback_problem(self, record: SubmissionRecord) -> str:
        """Return why the LMS cannot take the page of `record` from a zip, or "" if it can."""
        return ""


@runtime_checkable
class GradebookAdapter(LmsAdapter, Protocol):
    """An LMS whose gradebook `grade export --to` can fill in."""

    def read_gradebook(self, path: Path, column_title: str | None) -> GradebookFile:
        """Read the gradebook at `path`, and select `column_title`, or else its only assignment."""

    def match_gradebook(
        self, records: Sequence[SubmissionRecord], rows: Sequence[Student]
    ) -> Ownership:
        """Match `records`, which came from this LMS, to the `rows` of its own gradebook."""
        return self.match_roster(records, rows)


def match_entries(
    pattern: re.Pattern[str], entries: list[FileEntry]
) -> list[tuple[FileEntry, re.Match[str]]]:
    """Return each of `entries` whose whole name matches `pattern`, with its match."""
    return [
        (entry, match)
        for entry in entries
        if (match := pattern.fullmatch(entry.name[:MAX_ENTRY_NAME_LENGTH]))
    ]


def sort_uploads(uploads: Iterable[Upload]) -> list[Upload]:
    """Return `uploads`, oldest first."""
    return sorted(uploads, key=lambda upload: (upload.time, upload.number))


def build_entries(
    named_uploads: Iterable[tuple[str, Upload]], unused: UnusedEntries
) -> list[FileEntry]:
    """Return an entry for the last upload with each name, and add the others to `unused`."""
    chosen: dict[str, Upload] = {}
    for name, upload in named_uploads:
        if name in chosen:
            unused[chosen[name].entry.name] = "a later upload has the same name"
        chosen[name] = upload
    return [replace(upload.entry, name=name) for name, upload in chosen.items()]


def select_latest_attempt(
    uploads: list[Upload], unused: UnusedEntries
) -> tuple[list[FileEntry], list[str]]:
    """Return the entries of the latest attempt, and notes for the feedback.

    The latest code and all written files are included, even from earlier attempts. Other uploads
    are added to `unused`.
    """
    times = sorted({upload.time for upload in uploads})
    code_time = max(
        (upload.time for upload in uploads if has_suffix(upload.file_name, *CODE_OR_ZIP_SUFFIXES)),
        default="",
    )
    chosen = []
    for upload in sort_uploads(uploads):
        if upload.time in (times[-1], code_time) or is_written_file(upload.file_name):
            chosen.append(upload)
        else:
            unused[upload.entry.name] = "an earlier attempt"
    notes = []
    if len(times) > 1:
        notes.append(
            f"Of {len(times)} attempts, the latest ({times[-1].replace('T', ' ')}) counts."
        )
    latest_times = {upload.file_name: upload.time for upload in chosen}
    if older_names := [file_name for file_name, time in latest_times.items() if time != times[-1]]:
        notes.append(f"{', '.join(older_names)} came from an earlier attempt.")
    return build_entries(((upload.file_name, upload) for upload in chosen), unused), notes


def build_time_error(text: str) -> GraderError:
    return GraderError(
        f"The time {text} in an entry's name cannot be read, so the latest attempt is not "
        "clear: download again with the site in English."
    )


def select_column(table: CsvTable, columns: list[int], column_title: str | None) -> int:
    """Return the one of `columns` that has `column_title`, or the only one if that is None.

    Raises `GraderError` unless exactly one column matches.
    """

    def list_title_variants(title: str) -> list[str]:
        return [
            normalize_header(variant) for variant in (title, *re.split(r"\((?=\d+\)\s*$)", title))
        ]

    matching_columns = [
        column
        for column in columns
        if column_title is None
        or normalize_header(column_title) in list_title_variants(table.header[column])
    ]
    if len(matching_columns) == 1:
        return matching_columns[0]
    if not columns:
        raise GraderError("The gradebook has no assignment column to fill in.")
    listing = "".join(f"\n  {table.header[column]}" for column in matching_columns or columns)
    problem = (
        "Choose the assignment with --column"
        if matching_columns
        else f"No column is named {column_title}"
    )
    raise GraderError(f"{problem}. The gradebook has:{listing}")


def build_gradebook_file(
    table: CsvTable, column: int, points: str, rows: list[GradebookRow]
) -> GradebookFile:
    """Return the gradebook. Raises `GraderError` unless the text `points` is a positive number."""
    max_points = float(points.replace(",", ".")) if NUMBER_PATTERN.fullmatch(points) else 0
    if not max_points:
        title = table.header[column].strip()
        raise GraderError(
            f'{title} is not graded in points (its maximum is "{points}"): set its points, and '
            "export it again."
        )
    return GradebookFile(table, column, max_points, _has_decimal_comma(table, points), rows)


def _has_decimal_comma(table: CsvTable, points: str) -> bool:
    """Infer the decimal separator from `points`, or else other numbers, or else the delimiter."""
    if not points.isdigit():
        return "," in points
    decimals = (_DECIMAL.fullmatch(text.strip()) for row in table.body for text in row)
    separators = {decimal["mark"] for decimal in decimals if decimal}
    return separators == {","} if separators else table.delimiter == ";"
