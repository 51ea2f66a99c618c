"""The students of an LMS gradebook's rows, as exports match and name them."""

from msgspec.structs import replace

from grader.export.messages import format_section
from grader.files.csv_tables import normalize_header
from grader.gradebook.records import Student
from grader.gradebook.roster.parsing import PARTICIPANT_KIND
from grader.lms.protocol import GradebookFile, GradebookRow
from grader.model.errors import GraderError


def list_row_students(gradebook: GradebookFile, id_column: str | None) -> list[Student]:
    """Return each row's student, with only the ids from `id_column` if it is given."""
    rows = [gradebook_row.student for gradebook_row in gradebook.rows]
    if not id_column:
        return rows

    def is_chosen(kind: str) -> bool:
        column_title = "identifier" if kind == PARTICIPANT_KIND else kind.partition(" ")[0]
        return column_title == normalize_header(id_column)

    if not any(is_chosen(kind) for row in rows for kind in row.ids):
        raise GraderError(f"The gradebook has no ids under {id_column}.")
    return [
        replace(row, ids={kind: text for kind, text in row.ids.items() if is_chosen(kind)})
        for row in rows
    ]


def format_row_label(gradebook_row: GradebookRow) -> str:
    student = gradebook_row.student
    return Student(student.ids.get(PARTICIPANT_KIND, student.id), student.name).label


def describe_capped_grades(gradebook: GradebookFile) -> list[str]:
    return format_section(
        "Extra credit is cut off, as the site takes no grade above the maximum",
        list(map(format_row_label, gradebook.capped_rows)),
    )
