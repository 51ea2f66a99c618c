"""A whole class in one command."""

import json
import os
import signal
import sqlite3
import subprocess
import sys

import psutil
import pytest

from support.commands import (
    GRADE,
    read_grades,
    run_command,
    run_grade,
    run_refused,
    start_process,
    wait_until,
)
from support.samples import (
    BIAS,
    DISTANCE,
    EXAMPLES,
    SIGNED_DISTANCE,
    build_notebook,
    build_zip,
    write_files,
)

RIGHT = build_notebook(DISTANCE)


def run_batch(directory, *options, out="out"):
    return run_grade("batch", "class", "--out", out, *options, cwd=directory).stdout


def test_a_class_is_graded_and_then_only_what_changed(tmp_path):
    work = {
        "a.ipynb": RIGHT,
        "b/hw.py": SIGNED_DISTANCE + "ex3_proof = 'Text'",
        "=c.zip": build_zip({"hw.py": "import absent_package\nex11_bias = absent_package.b"}),
        "d.ipynb": RIGHT[:60],
        "e.zip": build_zip({"../hw.py": DISTANCE}),
        "notes.txt": "",
    }
    roster = "Class list\n\nName;ID\nZoë;a\n=1+1;b\nAbsent;z\n".encode("cp1252")
    write_files(write_files(tmp_path, {"roster.csv": roster}) / "class", work)
    summary = run_batch(tmp_path, "--roster", "roster.csv")
    for part in ("5 graded", "signed", "pip install absent_package", "cut off", "notes.txt"):
        assert part in summary
    rows = read_grades(tmp_path / "out")
    assert [*rows["a"]][:7] == ["student", "name", "score", "max_score", "pending", "late", "notes"]
    assert {key: (row["name"], row["score"]) for key, row in rows.items()} == {
        "a": ("Zoë", "3"),
        "b": ("'=1+1", "1.5"),
        "'=c": ("", "0"),
        "d": ("", ""),
        "e": ("", ""),
        "z": ("Absent", ""),
    }
    assert (rows["b"]["ex3_proof"], rows["'=c"]["ex11_bias"], rows["a"]["ex3_proof"]) == (
        "",
        "",
        "0",
    )
    assert "points outside" in rows["e"]["notes"]
    report = json.loads((tmp_path / "out/feedback/b.json").read_text())
    seed = int((tmp_path / "out/seed.txt").read_text())
    self_check_report = json.loads(
        run_grade(tmp_path / "class/b", "--json", "--seed", seed, status=1).stdout
    )
    assert report == self_check_report | {"seed": None} and seed != 0
    assert "A distance never is" in (tmp_path / "out/report.html").read_text()

    assert "0 graded, 5 unchanged" in run_batch(tmp_path)
    write_files(tmp_path / "class", {"d.ipynb": RIGHT})
    assert "1 graded, 4 unchanged" in run_batch(tmp_path)
    assert read_grades(tmp_path / "out")["d"]["score"] == "3"
    assert int((tmp_path / "out/seed.txt").read_text()) == seed


def test_a_selection_is_remembered_until_it_is_changed(tmp_path):
    write_files(tmp_path, {"class/a.ipynb": RIGHT})
    assert "other items" not in run_batch(tmp_path, "--only", "8")
    rerun_output = run_batch(tmp_path)
    assert "0 graded, 1 unchanged" in rerun_output and "Only 2 of the sheet's" in rerun_output
    assert "other items (2, now" in run_batch(tmp_path, "--all-items")


def test_a_changed_exercise_is_graded_again(tmp_path, small_course):
    write_files(tmp_path, {"class/a.py": "def sample_variance(x): return x.var()"})
    run_batch(tmp_path, "--course", small_course)
    write_files(small_course, {"grader.toml": "[items.sample_variance]\npoints = 10"})
    assert "1 graded" in run_batch(tmp_path, "--course", small_course)
    assert read_grades(tmp_path / "out")["a"]["score"] == "5"


@pytest.fixture(scope="module")
def slow_class(tmp_path_factory):
    """A class that takes a few seconds, and its grades from an undisturbed run."""
    directory = tmp_path_factory.mktemp("slow")
    sleep_statement = "import time; time.sleep(0.3)\n"
    write_files(
        directory / "class",
        {f"{n}.py": sleep_statement + (BIAS, SIGNED_DISTANCE)[n % 2] for n in range(20)},
    )
    run_batch(directory, "--seed", 1, "--jobs", 3)
    return directory / "class", (directory / "out/grades.csv").read_bytes()


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_is_finished_by_the_next(slow_class, tmp_path, stop_signal):
    source, expected = slow_class
    command = "batch", source, "--out", tmp_path
    options = {"start_new_session": True, "stderr": subprocess.PIPE}
    with start_process(*GRADE, *command, "--seed", 1, "--jobs", 2, **options) as process:
        wait_until(lambda: list(tmp_path.glob("feedback/*.json")))
        descendants = psutil.Process(process.pid).children(recursive=True)
        (os.killpg if stop_signal == signal.SIGINT else os.kill)(process.pid, stop_signal)
        output = process.communicate()[1]
    # Python may end by the signal although it was handled. A shell shows 130 either way.
    assert process.returncode in (130, -stop_signal)
    assert stop_signal == signal.SIGKILL or ("Stopped." in output and "Traceback" not in output)
    wait_until(lambda: not any(map(is_alive, descendants)))
    export = "export", tmp_path, "--to", "feedback", "--out", tmp_path / "pages.zip"
    assert "did not finish" in run_refused(*export)
    assert " 0 unchanged" not in run_grade(*command, "--jobs", 1).stdout
    assert (tmp_path / "grades.csv").read_bytes() == expected


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_second_run_on_one_directory_is_refused(slow_class, tmp_path):
    source, expected = slow_class
    with start_process(
        *GRADE, "batch", source, "--out", tmp_path, "--seed", 1, "--jobs", 2
    ) as process:
        wait_until((tmp_path / "results.sqlite").exists)
        process.send_signal(signal.SIGSTOP)
        assert "Another `grade batch`" in run_refused("batch", source, "--out", tmp_path)
        process.send_signal(signal.SIGCONT)
        assert process.wait() == 0
    assert (tmp_path / "grades.csv").read_bytes() == expected


def test_a_full_disk_loses_nothing(slow_class, tmp_path):
    if run_command("unshare", "-Urm", "true", status=None).returncode:
        pytest.skip("cannot mount a small disk here")
    script = """mkdir disk; mount -t tmpfs -o size=300k none disk
"$@" --out disk/out --seed 1; echo "status $?"
mount -o remount,size=50m disk; "$@" --out disk/out; cp disk/out/grades.csv ."""
    command = "unshare", "-Urm", "sh", "-c", script, "-", *GRADE, "batch", slow_class[0]
    process = run_command(*command, cwd=tmp_path)
    assert "status 2" in process.stdout and (
        "full" in process.stderr or "No space" in process.stderr
    )
    assert (tmp_path / "grades.csv").read_bytes() == slow_class[1]


def test_a_cluster_that_loses_a_worker_gives_the_same_grades(slow_class, tmp_path):
    dask = sys.executable, "-m", "dask"
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    record = tmp_path / "scheduler.json"
    write_files(tmp_path, {"client/another_package-1.dist-info/METADATA": "Name: another-package"})
    version_patch = "import grader.batch.worker as w; e = w.list_environment_versions"
    version_patch += "; w.list_environment_versions = lambda: e()[:2]"
    write_files(tmp_path, {"other/sitecustomize.py": version_patch})
    client = {**os.environ, "PYTHONPATH": str(tmp_path / "client")}
    with start_process(*dask, "scheduler", *local, "--port", 0, "--scheduler-file", record):
        address = json.loads(wait_until(lambda: record.exists() and record.read_text()))["address"]
        worker = *dask, "worker", address, *local, "--nthreads", 1, "--no-nanny"
        mismatched_environment = {**os.environ, "PYTHONPATH": str(tmp_path / "other")}
        with (
            start_process(*worker) as killed_worker,
            start_process(*worker),
            start_process(*worker, env=mismatched_environment),
        ):
            wait = "import distributed, sys; distributed.Client(sys.argv[1]).wait_for_workers(3)"
            run_command(sys.executable, "-c", wait, address)
            command = "batch", slow_class[0], "--out", tmp_path / "out", "--seed", 1
            with (
                (tmp_path / "log").open("w") as log,
                start_process(
                    *GRADE, *command, "--scheduler", address, stderr=log, env=client
                ) as process,
            ):
                wait_until(lambda: list(tmp_path.glob("out/feedback/*.json")))
                killed_worker.kill()
                assert process.wait() == 0
    output = (tmp_path / "log").read_text()
    assert (
        output.count("it lacks") == 1
        and "matplotlib-" in output
        and "another_package" not in output
    )
    assert (tmp_path / "out/grades.csv").read_bytes() == slow_class[1]
    assert json.loads((tmp_path / "out/feedback/0.json").read_text())["confined"]


def test_a_store_from_a_later_version_is_left_alone(tmp_path):
    run_grade("batch", EXAMPLES / "class", "--out", tmp_path, "--only", "svm_bias", "--jobs", 1)
    connection = sqlite3.connect(tmp_path / "results.sqlite")
    connection.execute("PRAGMA user_version = 99")
    connection.close()
    before = (tmp_path / "results.sqlite").read_bytes()
    assert "newer svm-grader" in run_refused("batch", EXAMPLES / "class", "--out", tmp_path)
    assert (tmp_path / "results.sqlite").read_bytes() == before


def test_the_summary_names_someone_with_each_shared_wrong_answer(tmp_path):
    margins = {"a": 17, "b": 17, "c": 23, "d": 23, "e": 23}
    write_files(
        tmp_path / "class", {f"{name}.py": f"ex12_margin = {m}" for name, m in margins.items()}
    )
    output = " ".join(run_batch(tmp_path).split())
    assert "3 x ex12_margin: the same wrong answer as c" in output
    assert "2 x ex12_margin: the same wrong answer as a" in output
