"""A notebook's set-up cells run once for a class, and no grade depends on that."""

import json
import sys
from contextlib import closing

import pytest

from grader.render.starters import Starter
from grader.runner.launchers import start_launcher

from support.notebooks import (
    NotebookCourse,
    build_code,
    build_prose,
    find_cell_index,
    wrap_solution,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork")

SETUP = """import os, random
import numpy as np
import helpers
setup_pid = os.getpid()
DATA_PATH = os.path.abspath("x.txt")
x = np.loadtxt(DATA_PATH)
random.seed(1)
def divide(a, b):
    return a / b"""
ANSWER = "total = float(np.loadtxt(DATA_PATH).sum() + x[0] + random.random() + helpers.SHIFT)"


@pytest.fixture
def launcher():
    with closing(start_launcher([], warm=True)) as launcher:
        yield launcher


@pytest.fixture
def create_lab(tmp_path, launcher):
    def create(second_cell="later_pid = os.getpid()"):
        cells = [
            build_code(SETUP),
            build_code(second_cell),
            build_prose("Find `total`."),
            build_code(wrap_solution(ANSWER)),
        ]
        files = {"x.txt": "1.5 2.5", "helpers.py": "SHIFT = 0.25"}
        return NotebookCourse(tmp_path / "course", launcher, cells, files)

    return create


def test_each_student_gets_the_untouched_state_of_one_run(create_lab):
    lab = create_lab("%matplotlib inline\nlater_pid = os.getpid()")
    assert "False" in lab.grade("total = int(str(later_pid == os.getpid()))")["total"].message
    corruption = "x[0] = 9\nhelpers.SHIFT = 9\nopen(DATA_PATH, 'w').write('7')\ntotal = 1"
    assert [lab.get_scores(code) for code in (ANSWER, corruption, ANSWER)] == [[1], [None], [1]]


def test_an_error_in_a_shared_function_is_located_in_the_students_file(create_lab):
    message = create_lab().grade("total = divide(1, 0)")["total"].message
    assert "work.ipynb" in message and "line 9" in message


def test_a_changed_cell_runs_as_the_student_wrote_it(create_lab):
    lab = create_lab("offset = 0")
    cells = lab.fill_starter("total = int(f'offset {offset}')")
    assert "offset 0" in lab.grade_cells(cells)["total"].message
    cells[find_cell_index(cells, "offset = 0")]["source"] = "offset = 1"
    assert "offset 1" in lab.grade_cells(cells)["total"].message


@pytest.mark.parametrize(
    "cell",
    [
        "open('log.txt', 'w').write('a')",
        "file = open('x.txt')",
        "import sys\nsys.path.insert(0, 'lib')",
        "import threading\nthreading.Timer(1, int).start()",
        "try:\n    input()\nexcept EOFError:\n    pass",
        "missing = undefined_name",
        "%env NAME=1",
    ],
)
def test_sharing_stops_at_a_cell_whose_effects_a_fork_would_lose(create_lab, cell):
    lab = create_lab(f"later_pid = os.getpid()\n{cell}")
    answer = "total = int(str([pid == os.getpid() for pid in (setup_pid, later_pid)]))"
    assert "[False, True]" in lab.grade(answer)["total"].message


def test_shared_cells_cannot_read_outside_the_sandbox(create_lab, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("classified")
    lab = create_lab(
        f"try:\n    text = open('{secret}').read()\nexcept OSError:\n    text = 'denied'"
    )
    assert "denied" in lab.grade("total = int(text)")["total"].message


def test_the_cell_that_installs_the_checker_does_not_stop_sharing(create_lab):
    lab = create_lab()
    starter = Starter(lab.sheet, wheel="checker.whl").build_files("ipynb")["hw.ipynb"]
    lab.starter = json.loads(starter)["cells"]
    answer = "total = int(f'{sys.flags.utf8_mode} {setup_pid == os.getpid()}')"
    assert "'1 False'" in lab.grade(answer)["total"].message
