"""Other Pythons and library versions give the scores that this environment gives.

It downloads packages, so pytest does not collect it unless it is named, as in `.ci/run`.
"""

import json
import os
import sys
import zipfile
from email import message_from_bytes

import nbformat
import pytest

from support.commands import read_grades, run_command, run_grade
from support.samples import EXAMPLES, ROOT, write_files

LOWEST = "--resolution", "lowest-direct"
GRADE_FILES = """import json, sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from msgspec import structs
from grader.course.loader import Course
from grader.runner.launchers import start_launcher
from grader.self_check import SelfCheck
course = Course(Path(sys.argv[1]) if sys.argv[1] else None)
for name, sheet in course.sheets.items():  # messy.ipynb has an endless loop
    course.sheets[name] = replace(sheet, limits=structs.replace(sheet.limits, statement_seconds=5))
with closing(start_launcher(course.secret_paths, warm=True)) as launcher:
    checker = SelfCheck(course, launcher, None, (), 0)
    reports = {path: checker.grade_files(checker.read_files(Path(path))) for path in sys.argv[2:]}
print(json.dumps({
    f"{path} {result.id}": [result.score, result.reason, result.package]
    for path, report in reports.items() for result in report.items
}))"""
PORTABLE_COURSE = {
    "exercises/week/ex01_it.py": '''"""It."""
from grader import *

@class_(use=lambda Model, x: Model().fit(x).total)
class Model:
    """Sum the data."""
    next: Model
    def fit(self, x: Undefined) -> Model: ...

def declare(form):
    @function(without="any np.sum")
    def count_missing(table) -> form:
        """Count the missing names."""
    return count_missing

count_missing = declare(int)
''',
    "solutions/week/ex01_it.py": """import pandas as pd
from exercises.week.ex01_it import *

@solves(Model, cases=lambda rng: [case([1.5, 2.0])])
class Reference:
    def fit(self, x):
        self.total = sum(x)
        return self

@solves(count_missing, cases=lambda rng: [case(pd.DataFrame({"name": ["a", None, "nan"]}))])
def count(table):
    return table["name"].isna().sum()
""",
    "submissions/right.py": """class Model:
    def fit(self, x):
        self.total = sum(x)
        return self
def count_missing(table): return table["name"].isna().sum()
""",
    "submissions/wrong.py": "def count_missing(table): return any(1 for _ in table) + 0",
}


def run_uv(*arguments):
    return run_command(os.environ.get("UV", "uv"), "--quiet", *arguments, cwd=ROOT)


def create_environment(directory, version, *requirements):
    run_uv("venv", "--seed", "--python", version, directory)
    run_uv("pip", "install", "--python", directory, "--only-binary", ":all:", *requirements)
    return directory / "bin/python"


def list_requirements(wheel):
    with zipfile.ZipFile(wheel) as archive:
        name = next(name for name in archive.namelist() if name.endswith("/METADATA"))
        lines = message_from_bytes(archive.read(name)).get_all("Requires-Dist")
    return [line for line in lines if "extra ==" not in line]


def list_versions(python):
    return set(
        run_command(python, "-m", "pip", "freeze", "--exclude", "svm-grader").stdout.split("\n")
    )


def run_first_cell(python, handout, status=0):
    source = nbformat.read(handout / "ps4.ipynb", 4).cells[1].source
    return run_command(python, "-c", source, cwd=handout, status=status)


def grade_files(python, course, paths):
    return json.loads(run_command(python, "-P", "-c", GRADE_FILES, course, *paths).stdout)


@pytest.fixture(scope="module")
def handout(tmp_path_factory):
    directory = tmp_path_factory.mktemp("handout")
    run_grade("release", "--out", directory)
    return directory


@pytest.fixture(scope="module")
def courses(tmp_path_factory):
    """For each course: its directory, its student copy's, and its examples."""
    examples = [*EXAMPLES.glob("*.py"), *EXAMPLES.glob("*.ipynb"), *EXAMPLES.glob("*/[!_]*")]
    entries = [("", "", examples)]
    for root in (
        ROOT / "docs/course",
        write_files(tmp_path_factory.mktemp("course"), PORTABLE_COURSE),
    ):
        directory = tmp_path_factory.mktemp("release")
        run_grade("release", "--course", root, "--out", directory)
        zipfile.ZipFile(next(directory.glob("*.whl"))).extractall(directory)
        entries.append((root, directory / "grader/bundled", [*root.glob("submissions/**/*.py")]))
    return entries


@pytest.fixture(scope="module")
def expected(courses):
    scores = {}
    for root, _, examples in courses:
        scores |= grade_files(sys.executable, root, examples)
    portable = courses[-1][0] / "submissions"
    assert [
        scores[f"{portable}/{name}"][0]
        for name in ("right.py Model", "right.py count_missing", "wrong.py count_missing")
    ] == [3, 3, 0]
    return scores


def assert_same_scores(python, courses, expected, is_student_copy):
    actual = {}
    for root, student_root, examples in courses:
        actual |= grade_files(python, student_root if is_student_copy else root, examples)
    assert actual.keys() == expected.keys()
    graded = {
        key: result
        for key, result in actual.items()
        if result[1] != "held-back" and result[2] not in ("cvxopt", "cvxpy")
    }
    assert len(graded) > 0.9 * len(expected)
    assert graded == {key: expected[key] for key in graded}


def assert_interfaces_work(python, directory):
    work = EXAMPLES / "typical_mistakes.py"
    command = python, "-P", "-m", "grader"
    assert (
        "ps4:" in run_command(*command, work, "--html", "page.html", cwd=directory, status=1).stdout
    )
    assert "data:image/svg+xml" in (directory / "page.html").read_text()
    run_command(*command, "start", "work", "--sheet", "ps4", "--format", "py", cwd=directory)
    assert "0 of 95" in run_command(python, "ps4.py", cwd=directory / "work").stdout
    assert (
        "failed"
        in run_command(python, "-m", "pytest", "--grade", "work", cwd=directory, status=1).stdout
    )


def test_python_3_15_with_the_lowest_allowed_libraries(courses, expected, tmp_path):
    run_command(
        sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT
    )
    wheel = next(tmp_path.glob("*.whl"))
    requirements = *list_requirements(wheel), "pandas>=3.1", "tqdm>=4.70"
    python = create_environment(tmp_path / "venv", "3.15", *LOWEST, wheel, *requirements)
    assert_same_scores(python, courses, expected, is_student_copy=False)
    run_command(
        python, "-P", "-m", "grader", "batch", EXAMPLES / "class", "--out", tmp_path / "results"
    )
    assert len(read_grades(tmp_path / "results")) == 3
    run_uv("pip", "install", "--python", python, "hypothesis")
    paths = "evaluation/test_version_changes.py", "evaluation/test_forbidden_calls.py", "analysis"
    selection = "-k", "not test_skipping"  # which is slow, and grades as the examples above do
    run_command(python, "-P", "-m", "pytest", *selection, *(ROOT / "tests" / p for p in paths))


def test_the_student_wheel_with_colabs_libraries(courses, expected, handout, tmp_path):
    python = create_environment(tmp_path / "venv", "3.13", "-r", "tests/colab-requirements.txt")
    installed = list_versions(python)
    run_first_cell(python, handout)
    assert installed < list_versions(python)
    assert_same_scores(python, courses, expected, is_student_copy=True)
    assert_interfaces_work(python, tmp_path)


def test_the_student_wheel_with_the_lowest_allowed_libraries(courses, expected, handout, tmp_path):
    optional = "pandas>=2.2.3", "scikit-learn>=1.5.2"
    requirements = *list_requirements(next(handout.glob("*.whl"))), *optional
    python = create_environment(tmp_path / "venv", "3.13", *LOWEST, *requirements)
    installed = list_versions(python)
    run_first_cell(python, handout)
    assert installed == list_versions(python)
    assert_same_scores(python, courses, expected, is_student_copy=True)
    assert_interfaces_work(python, tmp_path)


def test_the_starter_never_upgrades_a_package(handout, tmp_path):
    python = create_environment(tmp_path / "venv", "3.13", "click==8.0.4")
    installed = list_versions(python)
    message = run_first_cell(python, handout, status=1).stderr
    assert "click" in message and "your packages are unchanged" in message
    assert installed == list_versions(python)
