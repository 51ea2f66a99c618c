"""`grade total`: writes each student's total as a CSV file, or into an LMS gradebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from grader.export.gradebook_rows import describe_capped_grades, format_row_label, list_row_students
from grader.export.messages import format_section, format_sections
from grader.export.results import open_finished_results
from grader.export.term.students import TermStudent, join_students
from grader.export.term.weights import Total, Weighting, build_weighting, load_total_settings
from grader.files.atomic import write_atomically
from grader.files.csv_tables import encode_csv
from grader.gradebook.final_grades import describe_incomplete_grade
from grader.gradebook.overview import ClassOverview
from grader.gradebook.publishing import NO_SUBMISSION, format_csv_cell, publish_results
from grader.gradebook.records import Setup, Student
from grader.lms.owners import match_submissions
from grader.lms.protocol import GradebookFile
from grader.lms.registry import GRADEBOOK_ADAPTERS
from grader.model.errors import GraderError
from grader.render.phrases import format_count, format_number, format_score


@dataclass(frozen=True)
class TotalOptions:
    """The options of `grade total`."""

    output_path: Path
    course_root: Path | None = None
    target: str | None = None
    gradebook: Path | None = None
    column: str | None = None
    id_column: str | None = None


@dataclass(frozen=True)
class _TermGrade:
    student: Student
    scores: dict[str, float]  # by sheet, without the incomplete ones
    total: Total | None  # None while a sheet is incomplete
    incomplete_reason: str
    missing_sheets: list[str]


def run_total(results_directories: Sequence[Path], options: TotalOptions) -> list[str]:
    """Write the totals over `results_directories`, and return the lines to show to the TA."""
    overviews = _load_overviews(results_directories, options.output_path)
    setups = [overview.setup for overview in overviews]
    settings = load_total_settings(setups, options.course_root)
    weighting = build_weighting(setups, settings)
    grades = [_compute_term_grade(entry, setups, weighting) for entry in join_students(overviews)]
    options.output_path.parent.mkdir(parents=True, exist_ok=True)
    if options.target and options.gradebook:
        adapter = GRADEBOOK_ADAPTERS[options.target]
        gradebook = adapter.read_gradebook(options.gradebook, options.column)
        messages = _fill_gradebook(gradebook, grades, options)
    else:
        messages = _write_csv(grades, list(weighting.max_scores), options.output_path)
    missing = [
        f"{g.student.label}: {', '.join(g.missing_sheets)}" for g in grades if g.missing_sheets
    ]
    named_sheets = dict.fromkeys([*settings.weights, *settings.never_drop])
    unused_sheets = [sheet for sheet in named_sheets if sheet not in weighting.max_scores]
    return [
        *messages,
        *format_section("No submission, counted as 0", missing),
        *format_section("Named in [total], but not among these results", unused_sheets),
    ]


def _load_overviews(directories: Sequence[Path], output_path: Path) -> list[ClassOverview]:
    overviews = []
    directories_by_sheet: dict[str, Path] = {}
    for directory in directories:
        with open_finished_results(directory, output_path) as store:
            overviews.append(publish_results(store, repair=False))
        if (sheet := overviews[-1].setup.sheet) in directories_by_sheet:
            raise GraderError(
                f"{directories_by_sheet[sheet]} and {directory} both hold {sheet}: give only one."
            )
        directories_by_sheet[sheet] = directory
    return overviews


def _compute_term_grade(
    entry: TermStudent, setups: list[Setup], weighting: Weighting
) -> _TermGrade:
    scores, reasons = {}, []
    for setup in setups:
        grade = entry.grades.get(setup.sheet)
        if grade and (reason := describe_incomplete_grade(grade, setup.items)):
            reasons.append(f"{setup.sheet} ({reason})")
        else:
            scores[setup.sheet] = (grade.score or 0.0) if grade else 0.0
    total = None if reasons else weighting.compute_total(scores)
    missing_sheets = [setup.sheet for setup in setups if setup.sheet not in entry.grades]
    return _TermGrade(entry.student, scores, total, ", ".join(reasons), missing_sheets)


def _write_csv(grades: list[_TermGrade], sheets: list[str], output_path: Path) -> list[str]:
    header = ["student", "name", *sheets, "total", "max_total", "percent", "dropped", "notes"]
    rows = [list(map(format_csv_cell, header))]
    for grade in grades:
        total_cells = ["", "", "", ""]
        if total := grade.total:
            numbers = total.score, total.max_score, round(100 * total.score_fraction, 2)
            total_cells = [*map(format_number, numbers), ", ".join(total.dropped_sheets)]
        notes = [grade.incomplete_reason, *(f"{s} ({NO_SUBMISSION})" for s in grade.missing_sheets)]
        row = [
            grade.student.id,
            grade.student.name,
            *(format_score(grade.scores.get(sheet)) for sheet in sheets),
            *total_cells,
            ", ".join(filter(None, notes)),
        ]
        rows.append(list(map(format_csv_cell, row)))
    write_atomically(output_path, encode_csv(rows))
    incomplete = [f"{g.student.label}: {g.incomplete_reason}" for g in grades if not g.total]
    return [
        f"Wrote {output_path}: {format_count(len(grades), 'student')}, over {', '.join(sheets)}.",
        *format_section("No total yet", incomplete),
    ]


def _fill_gradebook(
    gradebook: GradebookFile, grades: list[_TermGrade], options: TotalOptions
) -> list[str]:
    """Write `gradebook` with every complete total filled in, and return a summary's lines."""
    students = list_row_students(gradebook, options.id_column)
    by_label = {grade.student.label: grade for grade in grades}
    if len(by_label) < len(grades):
        raise GraderError(
            "Two students of different sheets have the same id and name: "
            "run `grade batch` with the same --roster for each sheet."
        )
    people = [(label, grade.student.ids) for label, grade in by_label.items()]
    owners = match_submissions(people, students, [student.ids for student in students])
    if not owners.submission_ids:
        heading = f"No row of {options.gradebook} can be matched to a student of these results."
        raise GraderError("\n  ".join([heading, *dict.fromkeys(owners.ambiguities.values())]))
    filled_count, unfilled = 0, []
    for index, row in enumerate(gradebook.rows):
        label, grade = format_row_label(row), by_label.get(owners.submission_ids.get(index, ""))
        if row.skip_reason:
            unfilled.append((f"{row.skip_reason}, and left so", label))
        elif index in owners.ambiguities:
            unfilled.append(("Not filled in", f"{label}, not clear: {owners.ambiguities[index]}"))
        elif grade is None:
            unfilled.append(("In none of the results, so not filled in", label))
        elif grade.total is None:
            unfilled.append(("Not filled in", f"{label}: {grade.incomplete_reason}"))
        else:
            gradebook.set_grade(row, grade.total.score_fraction)
            filled_count += 1
    write_atomically(options.output_path, gradebook.table.to_bytes())
    matched_labels = set(owners.submission_ids.values())
    return [
        f"Wrote {options.output_path}: {format_count(filled_count, 'total')} in {gradebook.title}, "
        f"out of {gradebook.max_points:g}.",
        *format_sections(unfilled),
        *format_section("Not in the gradebook", [n for n in by_label if n not in matched_labels]),
        *describe_capped_grades(gradebook),
        *gradebook.warnings,
    ]
