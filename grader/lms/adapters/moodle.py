"""The Moodle adapter, for "Download all submissions", the grading worksheet and feedback."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from grader.files.archives import FileEntry, has_suffix
from grader.files.csv_tables import CsvTable, Row, get_cell, normalize_header, read_table
from grader.gradebook.records import Student, SubmissionRecord, SubmissionTiming
from grader.gradebook.roster.id_matching import match_ids
from grader.gradebook.roster.parsing import ID_TITLES, PARTICIPANT_KIND, parse_students
from grader.lms.dates import DateError, parse_deadline, parse_submission_time
from grader.lms.owners import (
    Ownership,
    index_groups,
    is_same_name,
    is_similar_name,
    match_by_group,
    match_by_id,
)
from grader.lms.protocol import (
    NUMBER_PATTERN,
    DownloadedSubmission,
    GradebookAdapter,
    GradebookFile,
    GradebookRow,
    UnusedEntries,
    Upload,
    build_entries,
    build_gradebook_file,
    match_entries,
    select_column,
)
from grader.model.errors import GraderError

_ENTRY = re.compile(
    r"""(?P<prefix>
        (?P<name> [^/]*? )
        (?: _ (?P<id> [0-9]+ ) )?  # those who are in no group have no number
        _assignsubmission_
    )
    (?P<plugin> [a-z]+ ) _? [/_] (?P<file> .+ )""",
    re.DOTALL | re.VERBOSE,
)
_IDENTIFIER = re.compile(r"(?P<word>[^\W\d]\D*?) ?[0-9]+")  # as in Participant 4711
_MAXIMUM_TITLES = "maximumgrade|bestwertung"
_GRADE_TITLES = "grade|bewertung"
_SUBMITTED_TITLE = "lastmodifiedsubmission"
_LANGUAGE_ADVICE = "download the worksheet again with Moodle in English"
# What the Status cell begins with, in English and in German.
_STATES = {
    "submitted": "submitted.*|zurbewertungabgegeben",
    "draft": "draftnotsubmitted|entwurfnichtabgegeben",
    "reopened": "reopened|erneutgeoffnet",
    "none": "nosubmission|newsubmission|keineabgabe|neueabgabe",
}
_EXTENSION = re.compile(r"Extension granted until:? *(.*)", re.I)
_LATE = re.compile(r".* late|Assignment is overdue.*", re.I)
_IGNORED_STATUSES = (
    "graded.*|submissionchangesnotallowed|notmarked|inmarking|markingcompleted|inreview|"
    "readyforrelease|released"
)


def _escape_group_name(group: str) -> str:
    """Return `group` as Moodle writes it in a zip: HTML-escaped, without unsafe characters."""
    escaped = re.sub(r"&(?![a-zA-Z0-9#]{1,8};)", "&amp;", group)
    escaped = escaped.replace("<", "&lt;").replace(">", "&gt;").replace("_", " ")
    return re.sub(r"""[\x00-\x1f\x7f-\x9f&"`|':\\/]""", "", escaped).strip()


def _is_participant_label(name: str, student: Student) -> bool:
    """Return whether `name` means "Participant", in English or the language of `student.id`."""
    identifier = _IDENTIFIER.fullmatch(student.id)
    return normalize_header(name) in (
        "participant",
        identifier and normalize_header(identifier["word"]),
    )


def _flag_replaced_teams(owners: Ownership, records: Sequence[SubmissionRecord]) -> Ownership:
    """Return `owners`, with each team flagged as ambiguous whose files came from a directory."""
    replaced = {record.id: record for record in records if record.is_replaced}
    for index, submission_id in list(owners.submission_ids.items()):
        if submission_id in replaced:
            directory = replaced[submission_id].return_as.partition("/")[0]
            advice = f"if they are the team's, put them in a directory named {directory}"
            owners.flag_ambiguous(
                index, f"the files given as {submission_id} may be a participant's; {advice}"
            )
    return owners


def _find_header_index(rows: list[Row]) -> int | None:
    """Return the index of the row above the first participant, since titles are translated."""
    filled_indices = [
        index for index, row in enumerate(rows[:60]) if sum(bool(text.strip()) for text in row) > 2
    ]
    pairs = pairwise(filled_indices)
    return next(
        (
            header_index
            for header_index, next_index in pairs
            if _find_identifier_column([rows[next_index]]) is not None
        ),
        None,
    )


def _find_identifier_column(rows: list[Row]) -> int | None:
    """Return the first column in which most of `rows` have a value like "Participant 4711"."""
    for column in range(len(rows[0])):
        identified = [row for row in rows if _IDENTIFIER.fullmatch(get_cell(row, column))]
        if len(identified) > len(rows) / 2:
            return column
    return None


def _find_maximum_column(table: CsvTable, rows: list[Row]) -> int | None:
    """Return the column of the maximum grade, or None.

    In any language, it has the same number in every row, and follows the grade's column.
    """
    titled_column = table.find_column(_MAXIMUM_TITLES)
    if titled_column is not None or table.find_columns("scale|skala"):
        return titled_column
    for column in reversed(range(1, len(table.header))):
        if (
            len({get_cell(row, column) for row in rows}) == 1
            and NUMBER_PATTERN.fullmatch(get_cell(rows[0], column))
            and all(NUMBER_PATTERN.fullmatch(get_cell(row, column - 1) or "0") for row in rows)
        ):
            return column
    return None


def _split_status(status: str) -> list[str]:
    return [part.strip() for part in re.split(r"(?:^| )-(?= |$)", status) if part.strip()]


def _parse_state(status: str) -> str:
    """Return the key of `_STATES` that `status` starts with, or "" if it is unknown."""
    first = normalize_header("".join(_split_status(status)[:1]))
    return next((state for state, pattern in _STATES.items() if re.fullmatch(pattern, first)), "")


def _parse_timing(table: CsvTable, row: Row, status: str, has_deadline: bool) -> SubmissionTiming:
    """Return the submission time, extension and draft status in a worksheet's `row`."""
    state = _parse_state(status)
    is_draft = state in ("draft", "reopened")
    if not table.find_columns(_SUBMITTED_TITLE):
        if table.find_columns("maximumgrade"):
            return SubmissionTiming(is_draft=is_draft)
        problem = (
            f"the worksheet's dates are in another language ({table.header[-1]}); "
            f"{_LANGUAGE_ADVICE}"
        )
        return SubmissionTiming(is_draft=is_draft, problem=problem)
    submitted = extension = problem = ""
    is_late = False
    modified = get_cell(row, table.find_column(_SUBMITTED_TITLE))
    try:
        if re.search(r"\d", modified):
            submitted = parse_submission_time(modified, "the time of its submission")
        for index, part in enumerate(_split_status(status)):
            is_known = (
                state if index == 0 else re.fullmatch(_IGNORED_STATUSES, normalize_header(part))
            )
            if granted := _EXTENSION.fullmatch(part):
                extension = parse_deadline(granted[1], "its extension")
            elif _LATE.fullmatch(part):
                is_late = True
            elif not is_known:
                problem = f'its status, "{part}", is unknown; give its deadline in --extensions'
    except DateError as error:
        problem = f"{error.problem}; {_LANGUAGE_ADVICE}"
    is_on_time = has_deadline and state == "submitted" and not is_late
    return SubmissionTiming(submitted, extension, is_on_time, is_draft, problem=problem)


class MoodleAdapter(GradebookAdapter):
    name = "moodle"
    has_portable_ids = False  # a number may be a group's
    takes_gradebook_times = True

    def parse_uploads(self, entries: list[FileEntry]) -> list[Upload]:
        uploads = []
        for entry, match in match_entries(_ENTRY, entries):
            owner = match["id"] or match["name"] or "team"
            file_name = match["file"]
            if match["plugin"] == "onlinetext" and (
                has_suffix(file_name, ".html") or "." not in file_name
            ):
                file_name = "onlinetext.html"  # its name is translated
            uploads.append(Upload(entry, owner, file_name, match["name"], match["prefix"]))
        return uploads

    def build_submission(
        self, uploads: list[Upload], unused: UnusedEntries
    ) -> DownloadedSubmission:
        first = uploads[0]
        names = {upload.name for upload in uploads}
        if len(names) > 1:
            raise GraderError(
                f"{' and '.join(sorted(names))} both have the number {first.owner}, so they "
                "come from different assignments: grade each download by itself."
            )
        record = SubmissionRecord(
            first.owner, first.name, self.name, return_as=f"{first.prefix}file/feedback.html"
        )
        return DownloadedSubmission(
            record, build_entries(((upload.file_name, upload) for upload in uploads), unused)
        )

    def match_roster(
        self, records: Sequence[SubmissionRecord], students: Sequence[Student]
    ) -> Ownership:
        """Match `records` by group name, or else by id and name.

        A number in the zip may be a group's or a participant's, and the two ranges overlap.
        """
        is_worksheet = any(PARTICIPANT_KIND in student.ids for student in students)
        if groups := index_groups(students):
            matches = match_ids(
                [record.name.strip() for record in records], [*map(_escape_group_name, groups)]
            )
            if matches or is_worksheet:  # a worksheet has groups only for a team assignment
                return _flag_replaced_teams(match_by_group(matches, records, groups), records)
        if is_worksheet:
            students = [
                Student(
                    student.id,
                    student.name,
                    {PARTICIPANT_KIND: student.ids.get(PARTICIPANT_KIND, "")},
                )
                for student in students
            ]
        owners = match_by_id(records, students)
        names = {record.id: record.name for record in records}
        is_one_name_for_all = len(records) > 2 and len(set(names.values())) == 1
        is_name_match = is_same_name if is_worksheet else is_similar_name
        for index, submission_id in list(owners.submission_ids.items()):
            student, name = students[index], names[submission_id]
            is_anonymous = is_one_name_for_all or _is_participant_label(name, student)
            if student.name and not is_anonymous and not is_name_match(name, student.name):
                del owners.submission_ids[index]
                owners.hints[index] = (
                    f"the submission with this number is named {name}; if that is a team, use a "
                    "worksheet with its Group column, in English, and if not, download both files "
                    "again"
                )
        return owners

    def read_gradebook(self, path: Path, column_title: str | None) -> GradebookFile:
        expected_format = "a Moodle grading worksheet, whose rows start like Participant 4711"
        table = read_table(path, _find_header_index, expected_format)
        id_column = table.find_column("identifier")
        if id_column is None and table.body:
            id_column = _find_identifier_column(table.body)
        rows = [row for row in table.body if _IDENTIFIER.fullmatch(get_cell(row, id_column))]
        if id_column is None or not rows:
            raise GraderError(f"{path} does not look like {expected_format}.")
        if (maximum_column := _find_maximum_column(table, rows)) is None:
            raise GraderError(
                f"{path} has no maximum grade: the assignment must be graded in points, not on "
                "a scale."
            )
        column = table.find_column(_GRADE_TITLES) or maximum_column - 1
        if column_title:
            column = select_column(table, [*range(len(table.header))], column_title)

        is_known_language = bool(table.find_columns(_MAXIMUM_TITLES))
        other_id_columns = [index for index in table.find_columns(ID_TITLES) if index != id_column]
        students = parse_students(table, rows, [id_column, *other_id_columns])
        statuses = [get_cell(row, table.find_column("status")) for row in rows]
        has_deadline = any(
            _LATE.fullmatch(part) for status in statuses for part in _split_status(status)
        )
        gradebook_rows = []
        for row, student, status in zip(rows, students, statuses, strict=True):
            ids = student.ids | {PARTICIPANT_KIND: re.findall("[0-9]+", student.id)[-1]}
            # In an unknown language, the name is taken from the column after the identifier.
            full_name = student.name if is_known_language else get_cell(row, id_column + 1)
            state = _parse_state(status) if is_known_language else ""
            timing = _parse_timing(table, row, status, has_deadline)
            student = Student(student.id, full_name, ids, student.group)
            gradebook_rows.append(GradebookRow(row, student, timing, has_submitted=state != "none"))

        unknown_statuses = sorted(
            {
                _split_status(status)[0]
                for status in statuses
                if _split_status(status) and not _parse_state(status)
            }
        )
        warnings = []
        if not is_known_language:
            warnings.append(
                f"The worksheet's language ({table.header[column]}, "
                f"{table.header[maximum_column]}) cannot "
                f"be read, so nor can its teams, drafts and times: for those, {_LANGUAGE_ADVICE}."
            )
        elif unknown_statuses:
            warnings.append(
                f"The status {', '.join(unknown_statuses)} is unknown, and may mean a draft."
            )
        return replace(
            build_gradebook_file(table, column, get_cell(rows[0], maximum_column), gradebook_rows),
            warnings=warnings,
            caps_grades=True,
        )

    def find_feedback_problem(self, record: SubmissionRecord) -> str:
        # Moodle finds a page's owner by number, and those who are in no group have none.
        problem = "In no group, so Moodle cannot take their page from a zip; attach it by hand"
        return "" if record.id.isdigit() else problem
