"""A student's commands."""

import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grader.cli import options

if TYPE_CHECKING:
    from grader.course.sheet import Sheet
    from grader.model.report import Report


@click.command()
@click.argument("path", type=options.PATH)
@options.sheet
@options.only
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, and nothing else.")
@click.option("--html", type=options.PATH, metavar="FILE", help="Also write a feedback page.")
@click.option("--junit", type=options.PATH, metavar="FILE", help="Also write JUnit XML.")
@click.option("--seed", type=options.SEED, default=0, metavar="N", help="Draw other cases.")
@options.course
@options.variant
@options.run_all
@click.option("--watch", is_flag=True, help="Check again on every save, until Ctrl-C.")
def check(
    path: Path,
    sheet: str | None,
    only: tuple[str, ...],
    as_json: bool,
    html: Path | None,
    junit: Path | None,
    seed: int,
    root: Path | None,
    variant: str | None,
    run_all: bool,
    watch: bool,
) -> None:
    """Check a submission: a directory, a .py, an .ipynb or a .zip."""
    from grader.course.roots import list_secret_paths
    from grader.runner.launchers import start_launcher

    for output in filter(None, (html, junit)):
        if output.suffix.lower() in (".py", ".ipynb", ".zip"):
            raise click.UsageError(f"{output} would be overwritten, and may be your work.")
    # First, so that its interpreter starts while this one imports the rest.
    with closing(start_launcher(list_secret_paths(root), warm=watch)) as launcher:
        from grader.course.loader import Course
        from grader.self_check import SelfCheck

        course = Course(root)
        checker = SelfCheck(course, launcher, sheet, only, seed, run_all, variant)

        def show_report(report: "Report") -> None:
            _write_report(report, checker.get_sheet(report), as_json, html, junit)

        if watch:
            from grader.cli.watch import watch_path

            watch_path(path, checker, show_report, quiet=as_json, outputs=(html, junit))
        report = checker.grade_files(checker.read_files(path))
        show_report(report)
    sys.exit(report.exit_status)


def _write_report(
    report: "Report", sheet: "Sheet", as_json: bool, html: Path | None, junit: Path | None
) -> None:
    """Write `report` to the `html` and `junit` files if given, and print it as JSON or text."""
    if html:
        from grader.render.figures import load_exercise_texts
        from grader.render.html import render_page

        prompts = {name: item.prompt for name, item in sheet.items.items()}
        html.parent.mkdir(parents=True, exist_ok=True)
        html.write_bytes(
            render_page(report, f"{sheet.name}: {sheet.title}", prompts, load_exercise_texts(sheet))
        )
    if junit:
        from grader.render.serialized import render_junit

        junit.parent.mkdir(parents=True, exist_ok=True)
        junit.write_bytes(render_junit(report))
    # After the files, since whatever reads this may close the pipe.
    if as_json:
        from grader.render.serialized import render_json

        click.echo(render_json(report), nl=False)
    else:
        from grader.render import terminal

        terminal.print_renderable(terminal.render_feedback(report))


@click.command("list")
@options.sheet
@options.course
def list_items(sheet: str | None, root: Path | None) -> None:
    """List the sheets, exercises and items."""
    from grader.course.loader import Course
    from grader.render.phrases import format_count

    course = Course(root)
    sheets = [course.get_sheet(sheet)] if sheet else course.sheets.values()
    for selected in sheets:
        points = sum(item.points for item in selected.items.values() if not item.extra_credit)
        heading = f"{selected.name}: {selected.title} ({format_count(points, 'point')})"
        click.secho(heading, bold=True)
        for exercise in selected.exercises:
            click.echo(f"{exercise.number:>4}  {exercise.title}")
            for item in exercise.items:
                call = f"({', '.join(item.parameters)})" if item.parameters else ""
                click.echo(f"        {item.id + call:<54} {item.kind:<9}{item.points:>3g}")


@click.command()
@click.argument("directory", metavar="DIR", type=options.PATH)
@options.sheet
@click.option("--format", "kind", type=click.Choice(["ipynb", "py"]), default="ipynb")
@options.course
@options.variant
def start(
    directory: Path, sheet: str | None, kind: str, root: Path | None, variant: str | None
) -> None:
    """Write a starter to fill in. It never overwrites anything."""
    from grader.answer_key.sheet_key import SheetKey
    from grader.course.loader import Course
    from grader.render.starters import Starter

    course = Course(root)
    if not sheet and len(course.sheets) > 1:
        raise click.UsageError(f"Choose a sheet with --sheet: {', '.join(course.sheets)}.")
    chosen = course.get_sheet(sheet or next(iter(course.sheets)))
    key = SheetKey(course, chosen, 0, limits_memory=False)
    if not variant and len(key.stored_variants) > 1:
        raise click.UsageError("Each student has their own numbers: give yours with --variant.")
    chosen = key.get_variant(variant or next(iter(key.stored_variants), "")).sheet
    path = Starter(chosen, course=str(course.root) if root else "").write(directory, kind)
    click.echo(f"Wrote {path}.")


COMMANDS = [check, list_items, start]
