"""Builds a wheel of the engine from this installation, without a network or a build tool."""

from collections.abc import Mapping
from importlib.metadata import distribution
from pathlib import Path

from wheel.wheelfile import WheelFile

from grader import __version__
from grader.release.compatibility import STUDENT_PYTHON_TEXT
from grader.release.requirements import get_grading_python
from grader.sandbox.paths import ENGINE_DIRECTORY

_EXCLUDED_DIRECTORIES = {"bundled", "scaffold", "__pycache__"}  # the first two hold solutions
STAFF_PACKAGES = {"audit", "batch", "export", "gradebook", "lms", "release", "review", "similarity"}
_INCLUDED_SUFFIXES = {".py", ".typed", ".html", ".css", ".js"}


def format_wheel_name(label: str) -> str:
    return f"svm_grader-{__version__}+{label}-py3-none-any.whl"


def write_wheel(
    directory: Path, label: str, course: Mapping[str, bytes], requirements: list[str]
) -> Path:
    """`course` becomes the wheel's built-in course, and `label` its local version.

    A wheel with a course is a student copy, which holds only the self-check's modules.
    """
    excluded = _EXCLUDED_DIRECTORIES | STAFF_PACKAGES if course else _EXCLUDED_DIRECTORIES
    installed = distribution("svm-grader")
    version = f"{__version__}+{label}"
    info = f"svm_grader-{version}.dist-info"
    metadata = [
        "Metadata-Version: 2.1",
        "Name: svm-grader",
        f"Version: {version}",
        f"Summary: {installed.metadata['Summary']}",
        f"Requires-Python: >={STUDENT_PYTHON_TEXT if course else get_grading_python()}",
        "Provides-Extra: class",
        *(f"Requires-Dist: {requirement}" for requirement in requirements),
    ]
    files = {
        f"grader/{path.relative_to(ENGINE_DIRECTORY).as_posix()}": path.read_bytes()
        for path in sorted(ENGINE_DIRECTORY.rglob("*"))
        if path.suffix in _INCLUDED_SUFFIXES
        and not excluded.intersection(path.relative_to(ENGINE_DIRECTORY).parts)
    }
    files |= {f"grader/bundled/{name}": data for name, data in course.items()}
    texts = {
        "METADATA": "\n".join(metadata) + "\n",
        "WHEEL": "Wheel-Version: 1.0\nGenerator: svm-grader\n"
        "Root-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": installed.read_text("entry_points.txt") or "",
    }
    files |= {f"{info}/{name}": text.encode() for name, text in texts.items()}
    path = directory / format_wheel_name(label)
    with WheelFile(path, "w") as wheel:
        for name, data in files.items():
            wheel.writestr(name, data)
    return path
