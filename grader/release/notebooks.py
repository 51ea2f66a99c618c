"""Prepares a notebook sheet for a student copy."""

from msgspec import msgpack

from grader.answer_key.sheet_key import SheetKey
from grader.course.loader import Course
from grader.course.notebooks.public import build_public_notebook
from grader.course.sheet import Sheet
from grader.notebook_runs.calibration import calibrate_tests
from grader.runner.launchers import Launcher


def encode_public_notebook(
    course: Course, sheet: Sheet, launcher: Launcher, defects: dict[str, str]
) -> bytes:
    """Return what a student copy holds of `sheet`, once its key has been built.

    Tests that the solution fails are added to `defects`.
    """
    calibrate_tests(course, sheet, launcher)
    defects |= SheetKey(course, sheet, 0, limits_memory=True).defects
    source = course.notebooks[sheet.name]
    return msgpack.encode(build_public_notebook(source.notebook, source.items, [*sheet.data_files]))
