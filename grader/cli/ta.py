"""A TA's commands."""

import getpass
from functools import cached_property
from pathlib import Path

import click

from grader.cli import options

_DIRECTORY = click.argument("directory", metavar="DIR", type=options.PATH)
_RESULTS_COURSE = click.option(
    "--course", "root", type=options.PATH, help="[default: the one that `grade batch` used]"
)


class _ExportTarget(click.Choice):  # type: ignore[type-arg]  # not generic in click 8.1
    """The choices of `--to`, loaded on first use: a student copy has no adapters."""

    def __init__(self, *other_targets: str) -> None:
        self.case_sensitive = True
        self._other_targets = other_targets

    @cached_property
    def choices(self) -> list[str]:  # type: ignore[override]
        from grader.lms.registry import GRADEBOOK_ADAPTERS

        return [*sorted(GRADEBOOK_ADAPTERS), *self._other_targets]


@click.command()
@click.argument("source", type=options.PATH)
@click.option("--out", type=options.PATH, required=True, metavar="DIR", help="Where results go.")
@options.sheet
@options.only
@click.option("--all-items", is_flag=True, help="Forget the --only of an earlier run.")
@options.jobs
@options.run_all
@click.option("--roster", type=options.PATH, metavar="CSV", help="Names, teams, and who is absent.")
@click.option("--seed", type=options.SEED, metavar="N", help="[default: a secret one, then kept]")
@options.variant
@options.manifest
@click.option(
    "--compare-with",
    type=options.PATH,
    multiple=True,
    metavar="DIR",
    help="An earlier class's results, for the similarity check. Repeatable.",
)
@click.option(
    "--this-class-only", is_flag=True, help="Forget the --compare-with of an earlier run."
)
@options.course
@click.option("--built-in-course", is_flag=True, help="Forget the --course of an earlier run.")
@click.option("--scheduler", metavar="ADDRESS", help="Grade on this Dask cluster.")
@click.option(
    "--allow-insecure-scheduler",
    is_flag=True,
    help="Send the solutions over a network without TLS.",
)
@click.option("--no-sandbox", is_flag=True, help="Run the students' code unconfined.")
def batch(
    source: Path,
    out: Path,
    sheet: str | None,
    only: tuple[str, ...],
    all_items: bool,
    jobs: int | None,
    run_all: bool,
    roster: Path | None,
    seed: int | None,
    variant: str | None,
    manifest: Path | None,
    compare_with: tuple[Path, ...],
    this_class_only: bool,
    root: Path | None,
    built_in_course: bool,
    scheduler: str | None,
    allow_insecure_scheduler: bool,
    no_sandbox: bool,
) -> None:
    """Grade a class: a directory of submissions, or a course platform's zip."""
    from grader.batch.command import BatchOptions, run_batch
    from grader.batch.courses import load_stored_course
    from grader.course.loader import Course

    if only and all_items:
        raise click.UsageError("--all-items and --only exclude each other.")
    if root and built_in_course:
        raise click.UsageError("--built-in-course and --course exclude each other.")
    if variant and manifest:
        raise click.UsageError("--variant and --manifest exclude each other.")
    if compare_with and this_class_only:
        raise click.UsageError("--this-class-only and --compare-with exclude each other.")
    items = only if only or all_items else None
    chosen = BatchOptions(
        source,
        out,
        sheet,
        items,
        jobs,
        roster,
        seed,
        scheduler,
        sandbox=not no_sandbox,
        run_all=run_all,
        allow_insecure_scheduler=allow_insecure_scheduler,
        variant=variant,
        manifest=manifest,
        compare_with=compare_with if compare_with or this_class_only else None,
    )
    course = Course(root) if root or built_in_course else load_stored_course(out)
    run_batch(course, chosen)


@click.command()
@_DIRECTORY
@click.option("--pack", metavar="ITEM", help="Write a pack of one item's answers, for another TA.")
@click.option("--out", type=options.PATH, metavar="FILE", help="Where --pack writes it.")
@click.option("--merge", type=options.PATH, metavar="FILE", help="Bring a pack's grades back.")
@click.option("--marker", metavar="NAME", help="Who gives the grades. [default: your login]")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: a free one]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@options.unused_course
def review(
    directory: Path,
    pack: str | None,
    out: Path | None,
    merge: Path | None,
    marker: str | None,
    port: int,
    no_browser: bool,
) -> None:
    """Grade written answers, and override grades, in a browser. DIR may be a pack."""
    from grader.gradebook import bundles
    from grader.render.phrases import escape_unprintable

    if pack:
        path = bundles.write_bundle(directory, pack, out)
        click.echo(f"Wrote {path}. Its reviewer opens it with `grade review {path.name}`.")
    elif merge:
        click.echo(escape_unprintable("\n".join(bundles.merge_bundle(directory, merge))))
    else:
        from grader.gradebook.storage.read_only import copy_if_read_only
        from grader.review.server import serve_review

        with copy_if_read_only(directory) as location:
            serve_review(location, marker or getpass.getuser(), port, open_browser=not no_browser)


@click.command()
@_DIRECTORY
@click.option("--to", type=_ExportTarget("feedback"), required=True)
@click.option("--gradebook", type=options.PATH, metavar="FILE", help="As the platform exported it.")
@click.option("--out", type=options.PATH, required=True, metavar="FILE")
@click.option("--column", metavar="NAME", help="The assignment's column, if there are several.")
@click.option("--id-column", metavar="NAME", help="The column of ids, if several kinds fit.")
@click.option("--automatic-only", is_flag=True, help="Count automatic points alone.")
@click.option("--changed-only", is_flag=True, help="Only what changed since the last export.")
@click.option("--student", metavar="ID", help="Only this student, or their team.")
@click.option("--model-answers", is_flag=True, help="Add them to the pages, after the deadline.")
@click.option(
    "--late-penalty",
    type=click.FloatRange(0, 100),
    metavar="PERCENT",
    help="Of the points earned, for each day late. It is kept until it is changed.",
)
@click.option("--due", metavar="DATE", help='The deadline, such as "2026-10-14 23:59".')
@click.option("--extensions", type=options.PATH, metavar="CSV", help="student, and until or days.")
@click.option("--submitted", type=options.PATH, metavar="CSV", help="student, and submitted.")
@click.option(
    "--time-zone",
    metavar="NAME",
    help="The course's, such as Europe/Berlin. Times that name a zone are converted into it.",
)
@_RESULTS_COURSE
def export(
    directory: Path,
    to: str,
    gradebook: Path | None,
    out: Path,
    column: str | None,
    id_column: str | None,
    automatic_only: bool,
    changed_only: bool,
    student: str | None,
    model_answers: bool,
    late_penalty: float | None,
    due: str | None,
    extensions: Path | None,
    submitted: Path | None,
    time_zone: str | None,
    root: Path | None,
) -> None:
    """Fill in a gradebook, or zip the feedback pages."""
    from grader.export.command import ExportOptions, run_export
    from grader.export.deadlines import LateOptions
    from grader.lms.dates import load_time_zone
    from grader.render.phrases import escape_unprintable

    if to != "feedback" and not gradebook:
        raise click.UsageError(f"--to {to} needs --gradebook, the file that you exported there.")
    if model_answers and to != "feedback":
        raise click.UsageError("--model-answers needs --to feedback.")
    course_zone = load_time_zone(time_zone) if time_zone else None
    late = LateOptions(late_penalty, due, extensions, submitted, course_zone)
    chosen = ExportOptions(
        to,
        out,
        gradebook,
        column,
        id_column,
        automatic_only,
        late,
        changed_only,
        student,
        model_answers,
        root,
    )
    click.echo(escape_unprintable("\n".join(run_export(directory, chosen))))


@click.command()
@click.argument("directories", metavar="RESULTS...", type=options.PATH, nargs=-1, required=True)
@click.option("--out", type=options.PATH, required=True, metavar="FILE")
@click.option("--to", type=_ExportTarget(), help="Fill in this platform's --gradebook.")
@click.option("--gradebook", type=options.PATH, metavar="FILE", help="As the platform exported it.")
@click.option("--column", metavar="NAME", help="The total's column, if there are several.")
@click.option("--id-column", metavar="NAME", help="The column of ids, if several kinds fit.")
@_RESULTS_COURSE
def total(
    directories: tuple[Path, ...],
    out: Path,
    to: str | None,
    gradebook: Path | None,
    column: str | None,
    id_column: str | None,
    root: Path | None,
) -> None:
    """Add up a term: a row for each student, with each sheet's score and the total."""
    from grader.export.term.command import TotalOptions, run_total
    from grader.render.phrases import escape_unprintable

    if any((to, gradebook, column, id_column)) and not (to and gradebook):
        raise click.UsageError("Filling in a gradebook needs both --to and --gradebook.")
    chosen = TotalOptions(out, root, to, gradebook, column, id_column)
    click.echo(escape_unprintable("\n".join(run_total(directories, chosen))))


COMMANDS = [batch, review, export, total]
