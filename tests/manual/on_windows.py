"""What .ci/windows checks, with a student copy that is installed on Windows."""

import shutil
import sys

import pytest

from support.commands import GRADE, grade_to_json, run_grade, start_process
from support.samples import BIAS, DISTANCE, EXAMPLES, build_notebook, write_files


@pytest.fixture
def directory(tmp_path, monkeypatch):
    assert sys.platform == "win32"
    (tmp_path / "Übung für Zoë (2)").mkdir()
    monkeypatch.chdir(tmp_path)
    return tmp_path / "Übung für Zoë (2)"


def test_a_right_notebook(directory):
    shutil.copy(EXAMPLES / "right/ps4_complete.ipynb", directory / "my café.ipynb")
    items = grade_to_json(directory / "my café.ipynb").values()
    assert sum(result["status"] == "pass" for result in items) > 30
    assert {result["reason"] for result in items if result["status"] != "pass"} == {
        "written",
        "held-back",
    }


def test_a_messy_notebook(directory):
    cells = "%matplotlib inline\n!pip install cvxopt", "print(nothing)", "def f(x)\n  x", "input()"
    write_files(directory, {"hw.ipynb": build_notebook(*cells, "from données import *", DISTANCE)})
    write_files(directory, {"données.py": BIAS})
    items = grade_to_json(directory, "--run-all")
    assert items["svm_bias"]["status"] == items["point_plane_distance"]["status"] == "pass"
    assert "NameError" in run_grade(directory, "--run-all", status=1, errors="replace").stdout


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("while True: pass", "timeout"),
        ("import os; os._exit(3)", "error"),
        ("import ctypes; ctypes.CDLL('ucrtbase')._exit(-1073741819)", "error"),
    ],
)
def test_an_error_costs_one_item(directory, body, status):
    # Not a sleep: asked for another process's CPU time, Wine 8 gives the caller's own.
    write_files(directory, {"hw.py": f"def svm_bias(X, t, a):\n    {body}\n{DISTANCE}"})
    items = grade_to_json(directory)
    assert (items["svm_bias"]["status"], items["point_plane_distance"]["status"]) == (
        status,
        "pass",
    )


def test_what_cannot_be_cleaned_up_costs_nothing(directory):
    leftover_script = """import os, stat, subprocess, sys
open("kept.txt", "w").close()
os.chmod("kept.txt", stat.S_IREAD)
subprocess.Popen([sys.executable, "-c", "import time; f = open('held', 'w'); time.sleep(30)"])
"""
    write_files(directory, {"hw.py": leftover_script + BIAS})
    assert grade_to_json(directory, "--run-all")["svm_bias"]["status"] == "pass"


def test_watching(directory):
    write_files(directory, {"hw.py": DISTANCE})
    with start_process(*GRADE, directory, "--watch", errors="replace") as process:

        def read_next_check():
            return "".join(iter(lambda: _read_line_before_watching(process), ""))

        assert "ps4: 3 of" in read_next_check()
        write_files(directory, {"hw.py": DISTANCE + BIAS})
        assert "ps4: 6 of" in read_next_check()


def _read_line_before_watching(process):
    line = process.stdout.readline()
    return "" if "Watching" in line else line
