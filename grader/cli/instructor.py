"""An instructor's commands."""

import sys
from pathlib import Path

import click

from grader.cli import options


@click.command()
@click.option("--seeds", type=click.IntRange(1), default=5, metavar="N", show_default=True)
@options.sheet
@options.only
@options.jobs
@click.option("--no-mutants", is_flag=True, help="Leave out the mutations of reference solvers.")
@options.course
def audit(
    seeds: int,
    sheet: str | None,
    only: tuple[str, ...],
    jobs: int | None,
    no_mutants: bool,
    root: Path | None,
) -> None:
    """Test that a course grades fairly."""
    from grader.audit.command import run_audit
    from grader.course.loader import Course

    sys.exit(0 if run_audit(Course(root), sheet, only, seeds, jobs, not no_mutants) else 1)


@click.command()
@click.option("--out", type=options.PATH, required=True, metavar="DIR")
@click.option(
    "--for", "target", type=click.Choice(["students", "github", "gradescope"]), default="students"
)
@click.option("--url", default="", help="Where the wheel will be, for the starters to install it.")
@options.sheet
@options.variant
@click.option("--roster", type=options.PATH, metavar="CSV", help="Give each their own numbers.")
@options.manifest
@options.course
def release(
    out: Path,
    target: str,
    url: str,
    sheet: str | None,
    variant: str | None,
    roster: Path | None,
    manifest: Path | None,
    root: Path | None,
) -> None:
    """Build the student copy, which holds no answers, or a Gradescope autograder."""
    from grader.audit.starter import require_valid_starter
    from grader.course.loader import Course
    from grader.release.gradescope import write_autograder
    from grader.release.handout import write_handout
    from grader.release.variants import Assignment, list_varied_sheets, resolve_assignment

    course = Course(root, public_tests=target != "gradescope")
    course.require_solutions("A release")
    sheets = [course.get_sheet(sheet)] if sheet else list(course.sheets.values())
    defects: dict[str, str] = {}
    assignment = resolve_assignment(variant, roster, manifest, out)
    if target == "gradescope":
        varied = list_varied_sheets(course, sheets, assignment)
        paths = [
            write_autograder(course, s, out, defects, assignment if s in varied else Assignment())
            for s in sheets
        ]
    else:
        for selected in sheets:
            require_valid_starter(course, selected)
        paths = write_handout(course, sheets, out, url, target == "github", defects, assignment)
    starters = out / "starters"
    click.echo("\n".join(f"Wrote {path}" for path in paths if starters not in path.parents))
    if assignment.manifest and target != "gradescope":
        click.echo(f"Wrote {starters}: give each student only their own directory of it.")
        click.echo(f"Keep {manifest} from students, and give it to `grade batch --manifest`.")
    for notice in (n for s in sheets if s.notebook for n in s.notebook.notices):
        click.echo(notice, err=True)
    for item, defect in defects.items():
        click.echo(
            f"{item} fails the audit, and answers that this affects are pending. {defect}", err=True
        )


@click.command()
@click.argument("path", metavar="NAME.ipynb|DIR", type=options.PATH)
@options.unused_course
def new(path: Path) -> None:
    """Make a small working notebook, or a course of modules, to build on."""
    import shlex

    from grader.release.new_course import write_course, write_notebook

    if path.suffix.lower() == ".ipynb":
        write_notebook(path)
        click.echo(
            f"Made the notebook {path}. Try `grade audit --course {shlex.quote(str(path))}`."
        )
    else:
        write_course(path)
        click.echo(f"Made a course in {path}. Try `grade audit --course {path}`.")


@click.command(hidden=True)
@click.argument("directory", type=options.PATH)
@click.option("--sheet", required=True)
@click.option("--seconds", type=float, required=True)
@click.option("--memory-mib", type=int, required=True)
def gradescope(directory: Path, sheet: str, seconds: float, memory_mib: int) -> None:
    """Grade the upload in an autograder's root directory. `run_autograder` calls this."""
    from grader.release.gradescope_runner import grade_upload

    grade_upload(directory, sheet, seconds, memory_mib)


COMMANDS = [audit, release, new, gradescope]
