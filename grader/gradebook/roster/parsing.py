"""Parses students from a CSV table: a roster, a gradebook or a list of extensions."""

import re
from collections.abc import Iterable
from pathlib import Path

from grader.files.csv_tables import (
    CsvTable,
    Row,
    get_cell,
    make_header_finder,
    normalize_header,
    read_table,
)
from grader.gradebook.records import IdsByKind, Student
from grader.gradebook.roster.id_matching import LOGIN_KIND_SUFFIX

_ID_TITLE_PREFIXES = "student|user|sisuser|sislogin|canvasuser|net|login|orgdefined|integration"
ID_TITLES = "|".join(
    [
        f"({_ID_TITLE_PREFIXES})?(id|number|no|nummer)(number|nummer)?",
        "identifier|kennung",
        "username|anmeldename|login|student",
        "email(address|adresse)?",
        "matrikel(nummer|nr)",
    ]
)
GROUP_TITLES = "(group|team)(name)?|gruppe"
PARTICIPANT_KIND = "participant number"  # the kind of the id in Moodle's "Participant 4711"
_NAME_TITLES = ("(student|full|vollstandiger)?name", "student")
_NON_STUDENT_LABELS = ("pointspossible", "total", "studenttest")


def read_roster(path: Path) -> list[Student]:
    """Return the students in the CSV file at `path`, without duplicate rows or rows with no id."""
    expected_format = (
        "a roster: it needs a header with a column named id, student, username or email"
    )
    table = read_table(path, make_header_finder(ID_TITLES), expected_format)
    distinct_rows = {tuple(text.strip() for text in row): row for row in table.body}
    rows = [
        row for row in distinct_rows.values() if normalize_header(row[0]) not in _NON_STUDENT_LABELS
    ]
    # Canvas has names under Student, so that column is the last resort.
    columns = sorted(
        table.find_columns(ID_TITLES),
        key=lambda column: normalize_header(table.header[column]) == "student",
    )
    return [student for student in parse_students(table, rows, columns) if student.ids]


def parse_students(table: CsvTable, rows: Iterable[Row], id_columns: list[int]) -> list[Student]:
    """Return a student for each of `rows`, whose `id` is their first in `id_columns`."""
    kinds = {column: normalize_header(table.header[column]) for column in id_columns}
    name_columns = _find_name_columns(table, id_columns)
    group_column = table.find_column(GROUP_TITLES)
    students = []
    for row in rows:
        ids: IdsByKind = {}
        for column, kind in kinds.items():
            ids |= parse_ids(kind, get_cell(row, column))
        name = " ".join(word for column in name_columns for word in get_cell(row, column).split())
        students.append(
            Student(next(iter(ids.values()), ""), name, ids, get_cell(row, group_column))
        )
    return students


def parse_ids(kind: str, text: str) -> IdsByKind:
    """Return the id `text` under `kind`, with any login or participant number that it contains."""
    if not text.strip("-"):
        return {}
    if address := re.fullmatch(r"(.+)@[^@]+", text):
        return {kind: text, kind + LOGIN_KIND_SUFFIX: address[1]}
    participant = re.fullmatch(r"[^\W\d]\D*[ /:][^\W\d]*([0-9]+)", text)
    if participant and (kind in ("identifier", "id", "kennung") or text.startswith("Participant")):
        return {kind: text, PARTICIPANT_KIND: participant[1]}
    return {kind: text}


def _find_name_columns(table: CsvTable, id_columns: list[int]) -> list[int]:
    """Return the first-name and last-name columns, or else the full-name column, or []."""
    first = table.find_column("(first|given)name|vorname")
    last = table.find_column("(last|family|sur|nach)name")
    if first is not None and last is not None:
        return [first, last]
    for title in _NAME_TITLES:
        for column in table.find_columns(title):
            if column not in id_columns[:1]:
                return [column]
    return []
