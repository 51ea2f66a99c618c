"""Other systems, each imitated in a real process."""

import json
import sys

import pytest

from grader.runner.launchers import can_fork

from support.commands import grade_to_json, run_command, run_grade, run_refused
from support.samples import BIAS, DISTANCE, build_notebook, write_files

on_linux = pytest.mark.skipif(not can_fork(), reason="imitates another system on Linux")


def build_patched_environment(directory, patch):
    """Return environment variables under which Python first runs `patch`."""
    write_files(directory, {"sitecustomize.py": patch})
    return {"PYTHONPATH": str(directory)}


@on_linux
@pytest.mark.parametrize("portable", ["", "1"])
def test_a_python_that_is_reached_through_a_link(tmp_path, portable):
    (tmp_path / "link").symlink_to(sys.base_prefix)
    patch = f"import sys; sys.base_prefix = sys.base_exec_prefix = {str(tmp_path / 'link')!r}"
    env = build_patched_environment(tmp_path / "site", patch) | {"GRADER_PORTABLE": portable}
    assert (
        grade_to_json(write_files(tmp_path / "work", {"hw.py": BIAS}), env=env)["svm_bias"]["score"]
        == 3
    )


def test_a_system_that_calls_a_sleeping_process_running(tmp_path, small_course):
    settings = small_course / "grader.toml"
    settings.write_text(settings.read_text().replace("item_seconds = 10", "item_seconds = 1"))
    patch = "import psutil; psutil.Process.status = lambda self: 'running'"
    env = build_patched_environment(tmp_path / "site", patch) | {"GRADER_PORTABLE": "1"}
    work = """import threading, time
def tick():  # a little CPU time at every look, which finer clocks than Linux's always show
    while True: time.sleep(0.1); sum(range(50_000))
def sample_variance(x):
    threading.Thread(target=tick).start()
    threading.Event().wait()"""
    items = grade_to_json(
        write_files(tmp_path / "work", {"hw.py": work}), "--course", small_course, env=env
    )
    assert "or waiting" in items["sample_variance"]["message"]


def test_a_directory_that_cannot_be_removed_costs_no_report(tmp_path):
    patch = """import os, shutil, subprocess
def refuse(*arguments, **options): raise PermissionError(13, "in use")
os.rmdir, subprocess.run = refuse, refuse"""
    work = write_files(tmp_path / "work", {"hw.py": BIAS})
    run_grade(work, status=1)  # the font cache needs subprocess.run once
    env = build_patched_environment(tmp_path / "site", patch) | {
        "GRADER_PORTABLE": "1",
        "TMPDIR": str(tmp_path),
    }
    assert grade_to_json(work, env=env)["svm_bias"]["status"] == "pass"


def test_colab_checks_the_notebook_with_its_helpers_and_data(tmp_path):
    unsaved = build_notebook(
        "from helpers import svm_bias", "ex11_bias = float(open('b.txt').read())"
    )
    reply = {"ipynb": json.loads(unsaved)}
    colab = f"class _message:\n    blocking_request = lambda *_, **__: {reply!r}"
    write_files(
        tmp_path, {"work/helpers.py": BIAS, "work/b.txt": "-4", "site/colab_stand_in.py": colab}
    )
    script = """import sys, colab_stand_in, grader
sys.modules["google"] = sys.modules["google.colab"] = colab_stand_in
grader.check_saved()"""
    env = {"PYTHONPATH": str(tmp_path / "site")}
    stdout = run_command(sys.executable, "-c", script, cwd=tmp_path / "work", env=env).stdout
    assert "ps4: 4 of 95" in stdout


def test_an_import_that_may_be_unavailable_in_grading_is_named(grade_work):
    assert "hypothesis" in grade_work(f"import hypothesis, json, numpy{BIAS}").notes
    assert grade_work(f"import json, numpy{BIAS}").notes == ""
    assert grade_work({"hw.py": f"import helpers{DISTANCE}", "helpers.py": "x = 1"}).notes == ""


@on_linux
def test_a_file_can_be_moved_under_the_first_landlock(tmp_path):
    script = """import os, landlockpy._syscall
from grader.sandbox import confinement, paths
landlockpy._syscall.abi_version = lambda: 1
original = os.rename
confinement.Sandbox(paths.list_library_paths(), [], "", True).enter(os.getcwd(), 2**30, 2**20)
os.mkdir("figures")
open("a.txt", "w").close()
try:
    original("a.txt", "figures/a.txt")
except OSError as error:
    print(error.errno)
os.rename("a.txt", "figures/a.txt")
print(os.listdir(), os.listdir("figures"))"""
    assert (
        run_command(sys.executable, "-c", script, cwd=tmp_path).stdout
        == "18\n['figures'] ['a.txt']\n"
    )


@on_linux
def test_an_architecture_without_a_system_call_table_is_unsandboxed():
    script = """import platform
platform.machine = lambda: "ppc64le"
from grader.sandbox.confinement import Sandbox
print(Sandbox([], [], "", True).is_complete)"""
    assert run_command(sys.executable, "-c", script).stdout == "False\n"


def test_text_in_a_windows_code_page(grade_work):
    script = "# -*- coding: cp1252 -*-\ncarré = 4\nex11_bias = -carré".encode("cp1252")
    assert grade_work({"hw.py": script}).statuses == {"ex11_bias": "pass"}
    files = {"hw.py": "ex11_bias = -len(open('k.txt').read())", "k.txt": "café".encode("cp1252")}
    assert grade_work(files).statuses == {"ex11_bias": "pending"}


def test_another_sheets_starter_is_not_graded_as_this_one(tmp_path, small_course):
    run_grade("start", tmp_path / "work", "--sheet", "ps4")
    assert "This work is for ps4" in run_refused(tmp_path / "work", "--course", small_course)


def test_an_unsandboxed_check_warns_that_grading_starts_no_process(tmp_path):
    write_files(
        tmp_path, {"hw.py": f"import subprocess\nsubprocess.run(['{sys.executable}', '-V']){BIAS}"}
    )
    output = run_grade(tmp_path, "--json", status=1, env={"GRADER_PORTABLE": "1"}).stdout
    assert "cannot start other processes" in output


def test_a_missing_package_is_installed_or_avoided(create_course):
    exercise = 'v = value("One.")', "solves(v)(lambda: 1)"
    course = create_course(*exercise, **{"grader.toml": 'packages = ["listed-one"]'})
    assert "pip install listed-one" in course.grade_item("from listed_one import v").message
    assert "not among the course's" in course.grade_item("from unlisted_one import v").message
