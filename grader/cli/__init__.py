"""The `grade` command. Each subcommand imports what it needs when it runs."""

import atexit
import gc
import io
import os
import sys

import click

from grader import __version__
from grader.cli import instructor, student, ta
from grader.model.errors import GraderError
from grader.runtime.threads import SINGLE_THREAD_ENVIRONMENT


class _GradeGroup(click.Group):
    """Makes `check` the default command, and turns expected errors into exit status 2."""

    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        match arguments:
            case ["--course", directory, command, *rest] if command in self.commands:
                arguments = [command, "--course", directory, *rest]
        if arguments and arguments[0] not in (*self.commands, "--help", "-h", "--version"):
            arguments = ["check", *arguments]
        return super().parse_args(context, arguments)

    def invoke(self, context: click.Context) -> object:
        try:
            return super().invoke(context)
        except GraderError as error:
            message = str(error)
        except ModuleNotFoundError as error:
            from importlib.metadata import version

            if "+student" not in version("svm-grader"):
                raise
            message = f"This is a student copy, which can only check work (it has no {error.name})."
        except BrokenPipeError:
            raise
        except OSError as error:
            message = f"Cannot use {error.filename or 'a file'}: {error.strerror or error}."
        except KeyboardInterrupt:
            click.echo("Stopped.", err=True)
            context.exit(130)
        from grader.render.phrases import escape_unprintable

        click.echo(escape_unprintable(message), err=True)
        raise click.exceptions.Exit(2)


@click.group(
    cls=_GradeGroup,
    subcommand_metavar="PATH | COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"]},
    commands=[*student.COMMANDS, *ta.COMMANDS, *instructor.COMMANDS],
)
@click.version_option(__version__, prog_name="svm-grader")
def grade() -> None:
    """Check numerical coursework.

    `grade PATH` checks a directory, a .py, an .ipynb or a .zip. It is short for `grade check PATH`,
    and takes --sheet, --only, --json, --html, --junit, --seed, --course, --run-all and --watch.

    The exit status is 0 if every automatically graded item passes, 1 if not, and 2 if grading
    could not take place or decide.
    """


def main() -> None:
    """Run `grade`, after limiting BLAS threads and garbage collection for a fast start."""
    os.environ.update(SINGLE_THREAD_ENVIRONMENT)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    gc.set_threshold(20_000)  # collecting during imports finds nothing, nor does it at exit
    atexit.register(gc.freeze)
    grade(prog_name="grade")
