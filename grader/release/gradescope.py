"""Builds the Gradescope autograder's zip."""

import stat
import tempfile
import zipfile
from pathlib import Path

from msgspec import json

from grader.answer_key.sheet_key import SheetKey
from grader.course.loader import Course
from grader.course.sheet import Sheet
from grader.release import requirements
from grader.release.handout import render_text_template
from grader.release.variants import ASSIGNMENT_NAME, Assignment
from grader.release.wheels import write_wheel

_UNIX = 3  # as a zip numbers systems


def write_autograder(
    course: Course,
    sheet: Sheet,
    output_directory: Path,
    defects: dict[str, str],
    assignment: Assignment,
) -> Path:
    """Return the zip written to `output_directory`. References' defects are added to `defects`."""
    key = SheetKey(course, sheet, 0, limits_memory=True)
    for item in filter(lambda item: item.takes_cases, key.items):
        key.get_item_key(item)
    defects |= key.defects
    output_directory.mkdir(parents=True, exist_ok=True)
    path = output_directory / f"{sheet.name}-autograder.zip"
    with (
        tempfile.TemporaryDirectory() as directory,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        # The course stays out of the wheel: what is installed, student code can read.
        wheel = write_wheel(
            Path(directory), "engine", {}, requirements.list_grading_requirements(course)
        )
        archive.write(wheel, wheel.name)
        for name, data in course.read_files("exercises", "solutions").items():
            archive.writestr(f"course/{name}", data)
        archive.writestr(ASSIGNMENT_NAME, json.encode(assignment))
        for name in ("setup.sh", "run_autograder"):
            script = zipfile.ZipInfo(name)
            script.create_system = _UNIX
            script.external_attr = (stat.S_IFREG | 0o755) << 16
            python = requirements.get_grading_python()
            archive.writestr(
                script,
                render_text_template(name, wheel=wheel.name, sheet=sheet.name, python=python),
            )
    return path
