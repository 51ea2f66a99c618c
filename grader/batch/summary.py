"""Renders the summary that a batch prints when it ends."""

import math
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from rich.console import Group, RenderableType

from grader.batch.regrades import RegradeSummary
from grader.batch.shared_outputs import find_shared_wrong_outputs
from grader.course.loader import Course
from grader.course.packages import find_package, get_distribution_name
from grader.gradebook.overview import ClassOverview
from grader.gradebook.records import BatchProgress, Setup, Student
from grader.render.phrases import format_count
from grader.render.terminal import render_labelled_rows, render_text

MAX_SECTION_ROWS = 15


def render_summary(
    course: Course,
    overview: ClassOverview,
    previous_setup: Setup,
    graded_count: int,
    absent: list[tuple[Student, str]],
    receipts: Collection[str],
    similar_pair_count: int,
    output_directory: Path,
) -> RenderableType:
    """Render the class's scores, what needs attention, and the next command to run."""
    sheet_item_count = len(course.get_sheet(overview.setup.sheet).items)
    return Group(
        *_render_scores(overview, graded_count),
        *_render_attention_sections(course, overview, absent, receipts),
        *_render_similarity_note(similar_pair_count, output_directory),
        render_text(
            f"\nGrades are in {output_directory / 'grades.csv'}. "
            f"Next: grade review {output_directory}"
        ),
        *_render_selection_notes(previous_setup, overview.setup, sheet_item_count),
    )


def render_warnings(
    overview: ClassOverview,
    changes: RegradeSummary,
    progress: BatchProgress,
    defects: dict[str, str],
) -> RenderableType:
    """Render what to check before grades are exported."""
    source = progress.unfinished_source
    unfinished = f"\nThe batch of {source} did not finish: run it again before exporting."
    return Group(
        *_render_warning(
            "These fail `grade audit`, so answers that turn on them are pending",
            sorted(defects.items()),
        ),
        *_render_warning(
            "The reference or the prompt may be at fault",
            list(_describe_shared_wrong_outputs(overview)),
        ),
        *_render_grade_changes(overview.setup, changes),
        *([render_text(unfinished, "yellow")] if source else []),
    )


def _render_warning(title: str, rows: list[tuple[str, str]]) -> list[RenderableType]:
    return [render_text(f"\n{title}", "yellow"), render_labelled_rows(rows)] if rows else []


def _describe_shared_wrong_outputs(overview: ClassOverview) -> Iterator[tuple[str, str]]:
    for shared in find_shared_wrong_outputs(overview):
        owner = overview.submissions[shared.example_number].short_label
        fraction = f"{shared.count} of {shared.answered_count} answers"
        yield shared.item, f"{fraction} have the same wrong outputs as {owner}'s"


def _render_grade_changes(setup: Setup, changes: RegradeSummary) -> Iterator[RenderableType]:
    """Yield how many stored grades regrading and resubmissions changed, by item."""
    if changes.regraded_count:
        grade_count = sum(directions.total() for directions in changes.by_item.values())
        submissions = format_count(changes.regraded_count, "submission")
        heading = f"Regrading the same files changed {format_count(grade_count, 'stored grade')}"
        yield render_text(f"\n{heading}, in {submissions}", "yellow")
        yield render_labelled_rows(
            [
                (item.id, ", ".join(f"{count} {name}" for name, count in directions.most_common()))
                for item in setup.items
                if (directions := changes.by_item.get(item.id))
            ]
        )
    if changes.resubmitted_count:
        yield render_text(
            "\nNew files changed the grades of "
            f"{format_count(changes.resubmitted_count, 'submission')}."
        )


def _render_similarity_note(pair_count: int, output_directory: Path) -> Iterator[RenderableType]:
    if pair_count:
        count = (
            "1 pair of submissions is"
            if pair_count == 1
            else f"{pair_count} pairs of submissions are"
        )
        yield render_text(
            f"\n{count} unusually alike, which is a reason to look: "
            f"{output_directory / 'alike.csv'}"
        )


def _render_selection_notes(
    previous_setup: Setup, setup: Setup, sheet_item_count: int
) -> Iterator[RenderableType]:
    """Render a note if the selected items have changed, or are only part of the sheet."""
    previous_ids, current_ids = ([item.id for item in run.items] for run in (previous_setup, setup))
    if previous_ids != current_ids:
        change = f"The last run graded other items ({len(previous_ids)}, now {len(current_ids)})"
        yield render_text(f"{change}, so the totals have changed.", "yellow")
    if len(current_ids) < sheet_item_count:
        chosen = f"Only {len(current_ids)} of the sheet's {sheet_item_count} items are graded"
        yield render_text(f"{chosen}, in later runs too, until --only or --all-items changes that.")


def _render_section(
    title: str, rows: list[tuple[str, str]], full_list_file: str = ""
) -> Iterator[RenderableType]:
    """Render the first `rows` under `title`, and refer to `full_list_file` for the rest."""
    if rows:
        yield render_text(f"\n{title}", "bold")
        overflow_rows = (
            [("...", f"{len(rows) - MAX_SECTION_ROWS} more in {full_list_file}")]
            if rows[MAX_SECTION_ROWS:]
            else []
        )
        yield render_labelled_rows(
            [(label[:30], detail) for label, detail in rows[:MAX_SECTION_ROWS]] + overflow_rows
        )


def _render_scores(overview: ClassOverview, graded_count: int) -> Iterator[RenderableType]:
    """Yield the class's counts, score histogram and most common wrong answers."""
    unchanged_count = len(overview.submissions) - graded_count
    yield render_text(
        f"{overview.setup.sheet}: {graded_count} graded, {unchanged_count} unchanged.", "bold"
    )
    yield render_text(overview.score_summary)
    max_count = max(count for _, count in overview.histogram)
    bars = [(label, n, math.ceil(30 * n / max_count)) for label, n in overview.histogram if n]
    yield render_labelled_rows([(label, f"{'#' * width} {n}") for label, n, width in bars])
    mistake_rows = []
    for mistake in overview.mistakes[:5]:
        example = overview.submissions[mistake.example_number]
        description = mistake.name or f"the same wrong answer as {example.short_label}"
        mistake_rows.append((f"{mistake.count} x", f"{mistake.item}: {description}"))
    yield from _render_section("Commonest mistakes", mistake_rows)


def _render_attention_sections(
    course: Course,
    overview: ClassOverview,
    absent: list[tuple[Student, str]],
    receipts: Collection[str],
) -> Iterator[RenderableType]:
    """Render the staff warnings, missing packages, roster mismatches and unused entries."""
    records, grades = overview.submissions, overview.grades
    staff_warnings = [
        (records[number].short_label, "; ".join(grade.concerns))
        for number, grade in grades.items()
        if grade.concerns
    ]
    yield from _render_section("Need a look", staff_warnings, "grades.csv")
    packages = {package for grade in grades.values() for package in grade.packages}
    yield from _render_section(
        "Missing packages", _list_install_commands(packages, course.packages)
    )
    unlisted = [(record.id, record.name) for record in records.values() if not record.is_on_roster]
    yield from _render_section("Not on the roster", unlisted, "grades.csv")
    missing = [
        (student.id, ": ".join(filter(None, [student.name, hint]))) for student, hint in absent
    ]
    yield from _render_section("Submitted nothing", missing, "grades.csv")
    unused = [
        (reason, name) for name, reason in overview.setup.unused.items() if name not in receipts
    ]
    yield from _render_section("Not used", unused, "unused.csv")


def _list_install_commands(modules: set[str], packages: list[str]) -> list[tuple[str, str]]:
    """Return rows with the pip commands that install `modules`.

    Students choose these names, so any that is not among the course's `packages` comes with a
    warning.
    """
    rows = []
    allowed = {module for module in modules if find_package(module, packages)}
    if allowed:
        rows.append(
            ("install", f"pip install {' '.join(sorted(map(get_distribution_name, allowed)))}")
        )
    if unlisted := sorted(
        module for module in modules - allowed if re.fullmatch(r"[A-Za-z]\w*", module)
    ):
        rows.append(("if you trust them", f"pip install {' '.join(unlisted)}"))
        rows.append(("", "A name may be a typo, or a module that was not submitted."))
    return [*rows, ("then", "run the same command again")] if rows else []
