"""Builds instructors' notebooks and students' attempts at them, and grades those for real."""

import copy
import json
import textwrap

import pytest

from grader.answer_key.sheet_key import SheetKey
from grader.course.loader import Course
from grader.model.submission import File
from grader.pipeline import grade_submission, open_codebase
from grader.render.starters import Starter
from grader.submission.reader import read_submission

from support.samples import write_files


def build_cell(kind, text, **fields):
    cell = {"cell_type": kind, "metadata": {}, "source": textwrap.dedent(text).strip("\n")}
    return cell | ({"outputs": [], "execution_count": None} if kind == "code" else {}) | fields


def build_code(text, **fields):
    return build_cell("code", text, **fields)


def build_prose(text, **fields):
    return build_cell("markdown", text, **fields)


def wrap_solution(text):
    return f"### BEGIN SOLUTION\n{textwrap.dedent(text).strip('\n')}\n### END SOLUTION"


def build_nbgrader_cell(grade_id, text, kind="code", points=None, **flags):
    metadata = {"grade_id": grade_id, "grade": points is not None, **flags}
    metadata |= {} if points is None else {"points": points}
    return build_cell(kind, text, metadata={"nbgrader": metadata})


def build_answer(grade_id, text):
    return build_nbgrader_cell(grade_id, text, solution=True)


def build_test(grade_id, text, points=1):
    return build_nbgrader_cell(grade_id, text, points=points, locked=True)


def build_otter_question(config, *cells, tests=()):
    """Return the cells of a question. A test is its code, or its code and its saved output."""
    pairs = [test if isinstance(test, tuple) else (test, "") for test in tests]
    test_cells = [
        build_code(code, outputs=[{"output_type": "stream", "name": "stdout", "text": output}])
        for code, output in pairs
    ]
    blocks = {"SOLUTION": cells, "TESTS": test_cells}
    return [
        build_cell("raw", f"# BEGIN QUESTION\n{config}"),
        *(
            cell
            for name, content in blocks.items()
            if content
            for cell in (
                build_cell("raw", f"# BEGIN {name}"),
                *content,
                build_cell("raw", f"# END {name}"),
            )
        ),
        build_cell("raw", "# END QUESTION"),
    ]


def dump_notebook(cells, **metadata):
    return json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5})


def is_stub(cell):
    text = "".join(cell["source"])
    stubs = "YOUR CODE HERE", "YOUR ANSWER HERE", "...", "Type your answer"
    return any(stub in text for stub in stubs)


class NotebookCourse:
    """The course of one notebook, `hw.ipynb` in `directory`."""

    def __init__(self, directory, launcher, cells, files):
        write_files(directory, {"hw.ipynb": dump_notebook(cells), **files})
        self.path, self._launcher = directory / "hw.ipynb", launcher
        self.course = Course(self.path)
        self.sheet = self.course.get_sheet("hw")
        self.key = SheetKey(self.course, self.sheet, 0, launcher.limits_memory)
        self.starter = json.loads(Starter(self.sheet).build_files("ipynb")["hw.ipynb"])["cells"]

    def fill_starter(self, *answers):
        """Return the starter's cells, with `answers` for its stubs in order. None leaves one."""
        cells = copy.deepcopy(self.starter)
        for cell, answer in zip(filter(is_stub, cells), answers, strict=False):
            if answer is not None:
                cell["source"] = textwrap.dedent(answer).strip("\n")
        return cells

    def grade_files(self, files):
        files = {name: File(text.encode()) for name, text in files.items()}
        submission = read_submission(open_codebase(files, self.course), self.sheet, self.course)
        self.graded = grade_submission(submission, self.key, self._launcher)
        return {result.id: result for result in self.graded.report.items}

    def grade_cells(self, cells):
        return self.grade_files({"work.ipynb": dump_notebook(cells)})

    def grade(self, *answers):
        return self.grade_cells(self.fill_starter(*answers))

    def get_scores(self, *answers):
        return list_scores(self.grade(*answers))


def list_scores(results):
    return [result.score for result in results.values()]


def find_cell_index(cells, text):
    return next(index for index, cell in enumerate(cells) if text in "".join(cell["source"]))


@pytest.fixture
def create_notebook(tmp_path, course_launcher):
    def create(*cells, **files):
        named = {
            name if "." in name else name.replace("_", "."): content
            for name, content in files.items()
        }
        return NotebookCourse(tmp_path / "course", course_launcher, list(cells), named)

    return create
