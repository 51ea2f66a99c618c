"""Small courses, written out in a test and graded in a real sandboxed process."""

import textwrap
from contextlib import closing

import pytest

from grader.answer_key.sheet_key import SheetKey, build_practice_key
from grader.course.loader import Course
from grader.model.submission import File
from grader.pipeline import grade_submission, open_codebase
from grader.runner.launchers import start_launcher
from grader.submission.reader import read_submission

from support.samples import write_files


class SmallCourse:
    def __init__(self, root, launcher):
        self.root, self._launcher = root, launcher
        self.course = Course(root)
        self.sheet = next(iter(self.course.sheets.values()))
        self._keys = {}

    def grade_items(self, work, seed=0, **files):
        """Return the result of each item that `work` answers, by id."""
        if seed not in self._keys:
            self._keys[seed] = SheetKey(self.course, self.sheet, seed, self._launcher.limits_memory)
        named = {"hw.py": "import numpy as np\n" + textwrap.dedent(work), **files}
        code = open_codebase({n: File(text.encode()) for n, text in named.items()}, self.course)
        submission = read_submission(code, self.sheet, self.course)
        report = grade_submission(submission, self._keys[seed], self._launcher).report
        return {result.id: result for result in report.items if result.id in code.answered_items}

    def grade_item(self, work, **options):
        (only,) = self.grade_items(work, **options).values()
        return only

    def get_status(self, work, **options):
        return self.grade_item(work, **options).status

    def build_student_copy(self, directory):
        files = self.course.read_files("exercises")
        files["practice.key"] = build_practice_key(self.course, [self.sheet])
        return SmallCourse(write_files(directory, files), self._launcher)


@pytest.fixture(scope="session")
def course_launcher(course):
    with closing(start_launcher(course.secret_paths, warm=True)) as launcher:
        yield launcher


@pytest.fixture
def create_course(tmp_path, course_launcher):
    """A function that makes a course of one exercise from the text of its two modules."""

    def build_course(exercise, solution, **files):
        head = "from grader import *\n"
        modules = {
            "exercises/week/ex01_it.py": f'"""It."""\n{head}{textwrap.dedent(exercise)}',
            "solutions/week/ex01_it.py": f"{head}from exercises.week.ex01_it import *\n"
            + textwrap.dedent(solution),
        }
        return SmallCourse(write_files(tmp_path / "course", modules | files), course_launcher)

    return build_course
