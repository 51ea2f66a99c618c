"""The Canvas adapter: reads "Download Submissions" and the gradebook's CSV, and names feedback."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from statistics import median

from grader.files.archives import FileEntry, has_suffix
from grader.files.csv_tables import get_cell, make_header_finder, normalize_header, read_table
from grader.gradebook.records import Student, SubmissionRecord
from grader.gradebook.roster.parsing import parse_students
from grader.lms.owners import (
    SUBMISSION_ID_KIND,
    Ownership,
    add_group_hints,
    index_groups,
    match_by_id,
    match_submissions,
)
from grader.lms.protocol import (
    CODE_OR_ZIP_SUFFIXES,
    MAX_ENTRY_NAME_LENGTH,
    DownloadedSubmission,
    GradebookAdapter,
    GradebookFile,
    GradebookRow,
    UnusedEntries,
    Upload,
    build_entries,
    build_gradebook_file,
    select_column,
    sort_uploads,
)
from grader.model.errors import GraderError
from grader.submission.written.attachments import DOCUMENT_SUFFIXES, PICTURE_SUFFIXES

_ENTRY_AFTER_NAME = re.compile(
    r"""(?P<late> (?:LATE|late) _ )?
    (?P<id> [0-9]+ | anon_[^\W_]+ ) _
    (?: (?P<upload> [0-9]{1,20} ) _ | (?= (?:text|link) \.html $ ) )  # those two have no number
    (?P<file> .+ )""",
    re.DOTALL | re.VERBOSE,
)
_UNIQUE_SUFFIX = re.compile(
    r"""- (?: [0-9]{1,2} | [0-9a-f]{8} (?: -[0-9a-f]{4} ){3} -[0-9a-f]{12} )
    (?= (?: (?: \.[A-Za-z][A-Za-z0-9]* )* \.[A-Za-z0-9]* )? $ )  # all extensions, as in .csv.gz""",
    re.VERBOSE,
)
_SKIP_REASONS = {"EX": "Excused", "N/A": "Not open to a grade (N/A)"}


def _parse_entry_name(entry: FileEntry) -> list[Upload]:
    """Return the possible parses of the name of `entry`: at most two.

    A group's name may end in a number, and a file's name may begin with one.
    """
    text = entry.name[:MAX_ENTRY_NAME_LENGTH]
    candidates: list[Upload] = []
    for start in [
        0,
        *(underscore.end() for underscore in re.finditer("_", text.partition("/")[0])),
    ]:
        if not (match := _ENTRY_AFTER_NAME.fullmatch(text, start)):
            if candidates:
                break
            continue
        upload = Upload(
            entry,
            owner=match["id"],
            file_name=match["file"],
            name=text[:start].removesuffix("_"),
            prefix=text[: match.start("file")],
            number=int(match["upload"] or 0),
            is_late=bool(match["late"]),
        )
        candidates.append(upload)
        if upload.is_late or _is_anonymous(upload.owner) or len(candidates) == 2:
            break
    return candidates


def _restore_file_names(uploads: list[Upload]) -> Iterator[tuple[str, Upload]]:
    """Yield each upload under its file's original name.

    Canvas appends -1 to -7, and then a UUID, to a resubmitted file, which would break `import
    helper`.
    """
    originals = [_UNIQUE_SUFFIX.sub("", upload.file_name, count=1) for upload in uploads]
    for upload, original in zip(uploads, originals, strict=True):
        if originals.count(original) > 1 or original == upload.file_name:  # part-1.py, part-2.py
            yield upload.file_name, upload
            continue
        yield original, upload
        # Code may open a data file by either name.
        if not has_suffix(
            upload.file_name, *CODE_OR_ZIP_SUFFIXES, *DOCUMENT_SUFFIXES, *PICTURE_SUFFIXES
        ):
            yield upload.file_name, upload


def _is_anonymous(submission_id: str) -> bool:
    return submission_id.startswith("anon_")


def _parse_upload_number(record: SubmissionRecord) -> int:
    """Return Canvas's sequence number for the last uploaded file of `record`, or 0."""
    match = re.search(rf"{re.escape(record.id)}_([0-9]+)_feedback", record.return_as)
    return int(match[1]) if match else 0


def _is_zip_name_of(name_in_zip: str, name: str) -> bool:
    """Return whether `name_in_zip` has the letters and digits of `name`, which Canvas reorders."""
    return sorted(normalize_header(name_in_zip)) == sorted(normalize_header(name))


def _flag_ambiguous_entries(
    owners: Ownership, records: Sequence[SubmissionRecord], students: Sequence[Student]
) -> None:
    """Flag each record whose entry name has two parses, unless `students` confirm ours."""
    index_by_id = {student.ids.get(owners.id_kind): index for index, student in enumerate(students)}
    for record in records:
        alternative = record.other_reading
        if alternative is None or record.id not in index_by_id or alternative.id not in index_by_id:
            continue
        chosen_index, alternative_index = index_by_id[record.id], index_by_id[alternative.id]
        # The chosen parse is a group's name, which may not be listed.
        if len(record.name) > len(alternative.name):
            is_confirmed = not _is_zip_name_of(alternative.name, students[alternative_index].name)
        else:
            is_confirmed = _is_zip_name_of(record.name, students[chosen_index].name)
        if not is_confirmed:
            reason = (
                f"the entry {record.return_as.removesuffix('feedback.html')}... could be that of "
                f"{students[chosen_index].label} or {students[alternative_index].label}"
            )
            for index, submission_id in list(owners.submission_ids.items()):
                if submission_id == record.id:
                    owners.flag_ambiguous(index, reason)


class CanvasAdapter(GradebookAdapter):
    name = "canvas"
    no_times_error = (
        "Canvas's zip says which work is late, but not by how much. Leave lateness to Canvas's own "
        "late policy (in the gradebook's settings), or give the times with --submitted, in a "
        "CSV with the columns student and submitted."
    )
    late_policy_warning = (
        "Canvas's own late policy (in the gradebook's settings) deducts from imported grades as "
        "well: use either that or --late-penalty."
    )
    absent_rows_hint = (
        "Canvas's zip has one member of each group. For the others to get its grade, run "
        "`grade batch` with a --roster that has a group column."
    )

    def parse_uploads(self, entries: list[FileEntry]) -> list[Upload]:
        candidate_lists = list(filter(None, map(_parse_entry_name, entries)))
        unambiguous = [candidates[0] for candidates in candidate_lists if len(candidates) == 1]
        owners = {(upload.name, upload.owner) for upload in unambiguous}
        numbers = [upload.number for upload in unambiguous if upload.number]
        median_number = median(numbers) if numbers else None

        def choose_likelier_parse(student: Upload, group: Upload) -> Upload:
            for upload in (student, group):
                if (upload.name, upload.owner) in owners:
                    return upload
            if not group.number:  # a text or a link
                is_group = len(student.owner) < 3
            elif median_number:  # Canvas numbers all uploads in one series
                distances = [
                    abs(math.log((upload.number or 1) / median_number))
                    for upload in (student, group)
                ]
                is_group = distances[1] < distances[0] and len(student.owner) <= len(group.owner)
            else:
                is_group = len(student.owner) < 3 and student.number < group.number
            chosen, other = (group, student) if is_group else (student, group)
            return replace(chosen, alternative_owner=Student(other.owner, other.name))

        uploads = [
            candidates[0] if len(candidates) == 1 else choose_likelier_parse(*candidates)
            for candidates in candidate_lists
        ]
        # Ordinary names such as ann_2026_10_hw.py look like Canvas's, but would share one "id".
        names = {upload.owner: upload.name for upload in uploads}
        return uploads if all(names[upload.owner] == upload.name for upload in uploads) else []

    def build_submission(
        self, uploads: list[Upload], unused: UnusedEntries
    ) -> DownloadedSubmission:
        uploads = sort_uploads(uploads)
        last = uploads[-1]
        record = SubmissionRecord(
            last.owner,
            last.name,
            self.name,
            late=any(upload.is_late for upload in uploads),
            return_as=f"{last.prefix}feedback.html",
            other_reading=last.alternative_owner,
            feedback_names=[
                f"{upload.prefix}feedback{PurePosixPath(upload.file_name).suffix.lower()}"
                for upload in uploads
                if upload.number
            ],
        )
        return DownloadedSubmission(record, build_entries(_restore_file_names(uploads), unused))

    def match_roster(
        self, records: Sequence[SubmissionRecord], students: Sequence[Student]
    ) -> Ownership:
        """Match `records` by id. A group's submission has one member's id and the group's name."""
        owners = match_by_id(records, students)
        groups = index_groups(students)
        records_by_id = {record.id: record for record in records}
        _flag_ambiguous_entries(owners, records, students)
        for index, submission_id in list(owners.submission_ids.items()):
            name, group = records_by_id[submission_id].name, students[index].group
            if group and name and normalize_header(name) == normalize_header(group):
                owners.team_names[submission_id] = group
                for member in groups[group]:
                    owners.assign_submission(member, submission_id)
        add_group_hints(owners, students, "Canvas does not name it after the group")
        return owners

    def find_former_ids(
        self,
        stored: Iterable[SubmissionRecord],
        downloaded: Sequence[SubmissionRecord],
        roster: Sequence[Student],
    ) -> dict[str, str]:
        """Map the id of each `downloaded` record that has another id in `stored` to that id.

        An upload keeps its number when anonymous grading ends, and a group may be listed under
        another member.
        """
        ids = {record.id for record in downloaded}
        missing = [
            record for record in stored if record.platform == self.name and record.id not in ids
        ]
        anonymous = (
            record
            for record in missing
            if _is_anonymous(record.id) and _parse_upload_number(record)
        )
        by_upload = {_parse_upload_number(record): record.id for record in anonymous}
        by_team = {
            group: submission_id
            for submission_id, group in self.match_roster(missing, roster).team_names.items()
        }
        teams = self.match_roster(downloaded, roster).team_names
        former_ids = {
            record.id: by_upload.get(_parse_upload_number(record))
            or by_team.get(teams.get(record.id, ""))
            for record in downloaded
        }
        counts = Counter(former_ids.values())
        return {
            submission_id: former_id
            for submission_id, former_id in former_ids.items()
            if former_id and counts[former_id] == 1
        }

    def is_earlier_attempt(self, downloaded: SubmissionRecord, stored: SubmissionRecord) -> bool:
        return 0 < _parse_upload_number(downloaded) < _parse_upload_number(stored)

    def list_feedback_names(self, record: SubmissionRecord) -> list[str]:
        """Return a name for each upload, since Canvas renames feedback to that upload's name."""
        return record.feedback_names or [record.return_as]  # formats 1 and 2 kept no suffix

    def find_feedback_problem(self, record: SubmissionRecord) -> str:
        problem = "No uploaded file, so Canvas cannot take their page from a zip; attach it by hand"
        return "" if _parse_upload_number(record) else problem

    def require_gradebook_ids(self, records: Sequence[SubmissionRecord]) -> None:
        if all(_is_anonymous(record.id) for record in records):
            raise GraderError(
                "The download was made while grading was anonymous, so its ids are in no "
                "gradebook, and Canvas imports no grades for such an assignment. Post the grades "
                "or turn anonymous grading off, download again, and run `grade batch` on that: the "
                "manual grades carry over."
            )

    def read_gradebook(self, path: Path, column_title: str | None) -> GradebookFile:
        expected_format = "a Canvas gradebook, whose header starts with Student and ID"
        table = read_table(path, make_header_finder("student|lastname", "id"), expected_format)
        points_row = next(
            (row for row in table.body if "pointspossible" in map(normalize_header, row)), None
        )
        if points_row is None:
            raise GraderError(
                f"{path} has no Points Possible row: use the file as Canvas exports it."
            )
        assignments = [
            index
            for index, title in enumerate(table.header)
            if re.search(r"\(\d+\)\s*$", title)
            and "readonly" not in normalize_header(get_cell(points_row, index))
        ]
        column = select_column(table, assignments, column_title)
        max_points = get_cell(points_row, column)
        if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", max_points):
            title = table.header[column].strip()
            raise GraderError(
                f"The points for {title}, {max_points}, are ambiguous: remove the separator."
            )
        id_column = table.find_columns("id")[0]
        other_id_columns = table.find_columns("sisuserid|sisloginid|integrationid")
        rows = [row for row in table.body if row is not points_row and get_cell(row, id_column)]
        gradebook_rows = [
            GradebookRow(
                row, student, skip_reason=_SKIP_REASONS.get(get_cell(row, column).upper(), "")
            )
            for row, student in zip(
                rows, parse_students(table, rows, [id_column, *other_id_columns]), strict=True
            )
        ]
        gradebook = build_gradebook_file(table, column, max_points, gradebook_rows)
        if not table.find_columns("section"):
            gradebook.warnings.append(
                "Canvas imports no file without its Section column: keep that."
            )
        return gradebook

    def match_gradebook(
        self, records: Sequence[SubmissionRecord], rows: Sequence[Student]
    ) -> Ownership:
        people = [
            (record.id, {SUBMISSION_ID_KIND: student.id})
            for record in records
            for student in record.students
        ]
        owners = match_submissions(people, rows, [{"id": row.id} for row in rows])
        _flag_ambiguous_entries(owners, records, rows)
        return owners
