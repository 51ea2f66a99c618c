"""Runs the real `grade` command, and reads its output."""

import csv
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

GRADE = [sys.executable, "-m", "grader"]


def run_command(*command, status=0, env=None, **options):
    process = subprocess.run(
        [*map(str, command)],
        capture_output=True,
        text=True,
        env={**os.environ, **(env or {})},
        timeout=600,
        check=False,
        **options,
    )
    assert status in (None, process.returncode), process.stdout + process.stderr
    assert "Traceback" not in process.stderr, process.stderr
    return process


def run_grade(*arguments, **options):
    return run_command(*GRADE, *arguments, **options)


def run_refused(*arguments, **options):
    """Run `grade`, assert that it exits with status 2, and return its error message."""
    process = run_grade(*arguments, status=2, **options)
    assert not process.stdout
    return process.stderr.strip()


def parse_items(report):
    return {item["id"]: item for item in json.loads(report)["items"]}


def grade_to_json(*arguments, **options):
    return parse_items(run_grade(*arguments, "--json", status=None, **options).stdout)


def read_grades(directory):
    with Path(directory, "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


@contextmanager
def start_process(*command, **options):
    process = subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE, text=True, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()
        process.stdout.close()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def build_no_landlock_prefix():
    """Return a command prefix that runs the rest as a kernel without Landlock would."""
    script = (
        "import errno, os, sys, seccompy; rules = seccompy.Filter(default=seccompy.Action.ALLOW); "
        "rules.errno('landlock_create_ruleset', errno.ENOSYS); rules.load(); "
        "os.execvp(sys.argv[1], sys.argv[1:])"
    )
    return [sys.executable, "-c", script]
