"""What each of the audit's worker processes loads once."""

import atexit
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from grader.answer_key.sheet_key import SheetKey
from grader.course.loader import Course
from grader.runner.launchers import Launcher, can_fork, start_launcher

MAX_MEMORY_BYTES = 8 * 2**30


@cache
def load_course(root: Path) -> Course:
    """Return the course at `root`, loaded once for this process, whose memory is then limited."""
    if sys.platform == "linux":  # a mistake may ask for more memory than there is
        import resource

        with suppress(ValueError):
            _, hard = resource.getrlimit(resource.RLIMIT_AS)
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, hard))
    return Course(root)


@cache
def get_launcher(root: Path) -> Launcher:
    launcher = start_launcher(load_course(root).secret_paths, warm=True)
    atexit.register(launcher.close)
    return launcher


def create_key(root: Path, sheet: str, only: tuple[str, ...], seed: int) -> SheetKey:
    course = load_course(root)
    return SheetKey(course, course.get_sheet(sheet), seed, can_fork(), only)
