"""The student copy, the starters and the platforms' bundles."""

import ast
import json
import os
import re
import shutil
import stat
import struct
import sys
import sysconfig
import tempfile
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

import nbformat
import pytest
import yaml
from nbclient import NotebookClient

from grader.answer_key.sheet_key import PRACTICE_SEEDS
from grader.model.answer_key import ItemKey
from grader.serialization import exact

from support import carried_calls
from support.commands import (
    build_no_landlock_prefix,
    grade_to_json,
    parse_items,
    run_command,
    run_grade,
    run_refused,
    start_process,
    wait_until,
)
from support.samples import BIAS, DISTANCE, EXAMPLES, ROOT, SIGNED_DISTANCE, write_files


@pytest.fixture(scope="module")
def handout(installed, tmp_path_factory):
    directory = tmp_path_factory.mktemp("handout")
    url = "https://example.org/course"
    run_command(
        installed / "grade",
        "release",
        "--for",
        "github",
        "--url",
        url,
        "--out",
        directory,
        cwd=directory,
    )
    return directory


@pytest.fixture(scope="module")
def student(handout, install):
    return install(next(handout.glob("*.whl")))


def test_the_wheel_holds_no_solver_rubric_or_answer(handout, course):
    wheel = zipfile.ZipFile(next(handout.glob("*.whl")))
    assert not [name for name in wheel.namelist() if "solutions/" in name]
    sheets = exact.decode(wheel.read("grader/bundled/practice.key"))
    keys = {
        (name, seed): zlib.decompress(data)
        for seeds in sheets.values()
        for seed, items in enumerate(seeds)
        for name, data in items.items()
    }
    files = [*map(wheel.read, wheel.namelist()), *(p.read_bytes() for p in handout.glob("*.*py*"))]
    text = " ".join(b" ".join([*files, *keys.values()]).decode(errors="ignore").split())

    secrets = ["dbeac"]
    for path in ROOT.glob("solutions/*/*.py"):
        returns = (n for n in ast.walk(ast.parse(path.read_text())) if isinstance(n, ast.Return))
        secrets += [line for line in map(ast.unparse, returns) if len(line) > 40]
    for item in (item for sheet in course.sheets.values() for item in sheet.items.values()):
        solution = course.load_solution(item)
        if item.kind == "written":
            secrets += [" ".join(solution.model_answer.split())[:60], *solution.criteria]
            continue
        for key in (exact.decode_as(keys[item.id, seed], ItemKey) for seed in PRACTICE_SEEDS):
            assert not any(case.printed_data for case in key.cases)
            if item.kind in ("value", "choice") or item.held_back:
                assert all(case.expected is None for case in key.cases)
                assert not any(mistake.outputs for mistake in key.mistakes)
            if item.held_back:
                assert not (key.answer_hashes or key.mistakes or key.consequences)
    assert len(secrets) > 150
    assert [secret for secret in secrets if secret in text] == []
    for name, answer in (("ex7_margin", 2**0.5), ("ex12_margin", 2**0.5 / 4), ("ex11_bias", -4.0)):
        assert struct.pack(">d", answer)[:4] not in keys[name, 0]


def test_the_student_copy_agrees_on_every_example(student, course, tmp_path):
    examples = [*EXAMPLES.glob("*.py"), *EXAMPLES.glob("*.ipynb"), *EXAMPLES.glob("*/[!_]*")]
    script = """import json, sys
from contextlib import closing
from pathlib import Path
from dataclasses import replace
from grader.course.loader import Course
from grader.self_check import SelfCheck
from grader.model.limits import Limits
from grader.runner.launchers import start_launcher
course = Course()
for name, sheet in course.sheets.items():
    course.sheets[name] = replace(sheet, limits=Limits(statement_seconds=2))
with closing(start_launcher(course.secret_paths, warm=True)) as launcher:
    checker = SelfCheck(course, launcher, None, (), 0)
    reports = [checker.grade_files(checker.read_files(Path(each))) for each in sys.argv[1:]]
rows = [[r.id, r.status, r.mistake, r.score] for report in reports for r in report.items]
print(json.dumps([course.is_student_copy, rows]))"""
    (is_copy, student_items), (_, instructor_items) = (
        json.loads(run_command(python, "-c", script, *examples, cwd=tmp_path).stdout)
        for python in (student / "python", sys.executable)
    )
    held_back_ids = {
        n for items in course.items.values() for n, item in items.items() if item.held_back
    }
    assert is_copy and len(instructor_items) > 500
    assert [row for row in student_items if row[0] not in held_back_ids] == [
        r for r in instructor_items if r[0] not in held_back_ids
    ]
    assert {row[1] for row in student_items if row[0] in held_back_ids} == {"pending", "missing"}


def test_the_student_copy_refuses_an_instructors_tasks(student, tmp_path):
    for task in (["audit"], ["batch", ".", "--out", "o"], ["release", "--out", "o"]):
        assert (
            "student copy" in run_command(student / "grade", *task, cwd=tmp_path, status=2).stderr
        )


@pytest.mark.parametrize("sheet", ["ps4", "hw2"])
@pytest.mark.parametrize("kind", ["ipynb", "py"])
def test_an_untouched_starter_answers_nothing(grade_work, tmp_path, sheet, kind):
    run_grade("start", tmp_path, "--sheet", sheet, "--format", kind)
    files = {p.relative_to(tmp_path).as_posix(): p.read_bytes() for p in tmp_path.rglob("*.*")}
    graded = grade_work(files, sheet)
    assert (graded.statuses, graded.notes) == ({}, "")
    if (sheet, kind) == ("hw2", "py"):
        assert "0 of 38" in run_command(sys.executable, "hw2.py", cwd=tmp_path).stdout
        write_files(tmp_path, {"hw2.py": "work"})
        assert "exists" in run_refused("start", tmp_path, "--sheet", sheet, "--format", kind)
        assert (tmp_path / "hw2.py").read_text() == "work"


def test_the_starter_in_a_real_kernel(student, handout, tmp_path, monkeypatch):
    kernel = [str(student / "python"), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec = {"argv": kernel, "display_name": "student", "language": "python"}
    write_files(tmp_path, {"kernels/student/kernel.json": json.dumps(spec)})
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    shutil.copy(handout / "ps4.ipynb", tmp_path)
    starter = nbformat.read(tmp_path / "ps4.ipynb", 4)
    assert "https://example.org/course/svm_grader" in starter.cells[1].source
    unsaved = f"{BIAS}{SIGNED_DISTANCE}\ngrader.check('svm_bias', 8)"
    broken = "def slacks(X, t, w, b):\n    return 1 / 0\ngrader.check('slacks')"
    by_value = (
        "ex8_distances = [5, 7, 3]\nex11_bais = -4\ngrader.check(ex8_distances, ['ex11_bias', 8])"
    )
    other = "grader.check_saved('other.py')"
    write_files(tmp_path, {"other.py": BIAS})
    starter.cells[-1:-1] = map(nbformat.v4.new_code_cell, (unsaved, broken, by_value, other))
    NotebookClient(starter, kernel_name="student").execute(cwd=tmp_path)
    outputs = [output for cell in starter.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if output.output_type == "stream"] == []
    *starter_outputs, live, error, listed, other_file_output, fresh_check_output = (
        output.data["text/plain"] for output in outputs
    )
    assert len(starter_outputs) == 16 and not any(
        "pass" in output or "fail" in output for output in starter_outputs
    )
    assert "pass svm_bias 3/3" in live and "A distance never is" in live
    assert "line 2: ZeroDivisionError" in error
    assert "pass ex8_distances" in listed and "You define ex11_bais" in listed
    assert "pass svm_bias" in other_file_output and "a check of other.py" in other_file_output
    assert "missing svm_bias" in fresh_check_output and "<style>" in outputs[-1].data["text/html"]


def test_a_later_starter_replaces_a_copy_without_its_sheet(install, small_course, tmp_path):
    run_grade("release", "--course", small_course, "--out", tmp_path / "first")
    programs = install(next(tmp_path.glob("first/*.whl")))
    for part in ("exercises", "solutions"):
        shutil.copytree(small_course / part / "week1", small_course / part / "week2")
    solution = small_course / "solutions/week2/ex01_variance.py"
    solution.write_text(solution.read_text().replace("week1", "week2"))
    run_grade("release", "--course", small_course, "--sheet", "week2", "--out", tmp_path / "second")
    process = run_command(
        programs / "python", "week2.py", cwd=tmp_path / "second", env={"PIP_NO_INDEX": "1"}
    )
    assert "week2: 0 of 3" in process.stdout and not process.stderr.count("There is no sheet")


def test_a_corrected_release_replaces_the_checker(install, small_course, tmp_path):
    solution = small_course / "solutions/week1/ex01_variance.py"
    right = solution.read_text()
    solution.write_text(right.replace("    return ", "    return 2 * ", 1))
    run_grade("release", "--course", small_course, "--out", tmp_path / "first")
    programs = install(next(tmp_path.glob("first/*.whl")))
    solution.write_text(right)
    run_grade("release", "--course", small_course, "--out", tmp_path / "second")
    write_files(tmp_path, {"hw.py": "def sample_variance(x): return x.var(ddof=1)"})
    for release, status in (("first", 1), ("second", 0), ("first", 0)):
        run_command(
            programs / "python", "week1.py", cwd=tmp_path / release, env={"PIP_NO_INDEX": "1"}
        )
        run_command(
            programs / "grade", "hw.py", "--only", "sample_variance", cwd=tmp_path, status=status
        )


def test_the_student_copy_needs_only_what_its_sheet_does(tmp_path):
    run_grade("release", "--sheet", "ps4", "--out", tmp_path)
    wheel = zipfile.ZipFile(next(tmp_path.glob("*.whl")))
    lines = wheel.read(next(n for n in wheel.namelist() if n.endswith("METADATA"))).splitlines()
    requirements = b" ".join(
        line for line in lines if b"Requires-Dist" in line and b"extra" not in line
    )
    assert b"numpy" in requirements and b"scipy" in requirements
    assert not re.search(rb"clarabel|flask|waitress|pdfium|wheel|scikit-learn|heif", requirements)
    assert "CPU time" in (tmp_path / "README.md").read_text()


def test_the_student_wheel_holds_only_modules_that_are_linted_for_its_python(handout):
    wheel = zipfile.ZipFile(next(handout.glob("*.whl")))
    metadata = wheel.read(next(name for name in wheel.namelist() if name.endswith("METADATA")))
    assert b"Requires-Python: >=3.13\n" in metadata
    modules = [name for name in wheel.namelist() if name.endswith(".py")]
    assert not [name for name in modules if re.match("grader/(batch|gradebook|release)/", name)]
    by_package = {name.replace("grader/bundled/", "").rpartition("/")[0]: name for name in modules}
    for name in {*by_package.values(), *(name for name in modules if name.count("/") == 1)}:
        command = "ruff", "check", "--stdin-filename", name.replace("grader/bundled/", "")
        process = run_command(sys.executable, "-m", *command, input='t""\n', cwd=ROOT, status=1)
        assert "on Python 3.13" in process.stdout, name


@pytest.mark.parametrize(
    ("exercise", "solution", "cause"),
    [
        ("label = t'{1}'", "", "ex01_it.py, line 3: t-strings"),
        ("try: pass\nexcept KeyError, OSError: pass", "", "ex01_it.py, line 4"),
        ("from compression import zstd", "", "'compression"),
        ("import functools\nfunctools.Placeholder", "", "functools.Placeholder"),
        ("", "def g(): return t'{1}'", "`def g():`, which a case holds"),
    ],
)
def test_a_course_that_needs_a_newer_python_is_not_released(
    create_course, tmp_path, exercise, solution, cause
):
    course = create_course(
        f'{exercise}\n@function()\ndef f(g) -> Scalar:\n    """One."""',
        f"g = abs\n{solution}\nsolves(f, cases=lambda rng: [case(g)])(lambda g: 1.5)",
    )
    message = run_refused("release", "--course", course.root, "--out", tmp_path / "out")
    assert cause in message and "Python 3.13" in message and not (tmp_path / "out").exists()


def test_a_guarded_use_of_a_newer_python_is_released(small_course, tmp_path):
    guarded = "try:\n    import annotationlib\nexcept ImportError:\n    pass\n"
    guarded += "import sys\nif sys.version_info >= (3, 14):\n    from compression import zstd\n"
    write_files(small_course, {"exercises/week1/_optional.py": guarded})
    assert (
        "Wrote" in run_grade("release", "--course", small_course, "--out", tmp_path / "out").stdout
    )


def test_workflows_and_gradescope_use_the_projects_python(handout, tmp_path):
    version = (ROOT / ".python-version").read_text().strip()
    workflow = yaml.safe_load((handout / ".github/workflows/self-check.yml").read_text())
    assert workflow["jobs"]["check"]["steps"][1]["with"] == {"python-version": version}
    run_grade("release", "--for", "gradescope", "--sheet", "ps4", "--out", tmp_path)
    setup = zipfile.ZipFile(tmp_path / "ps4-autograder.zip").read("setup.sh").decode()
    assert f'--python "{version}"' in setup


def test_the_student_copy_needs_what_its_cases_are_made_of(create_course, tmp_path):
    course = create_course(
        '@function()\ndef total(tables: list) -> Scalar:\n    """Add them up."""',
        """
        import pandas as pd
        @solves(total, cases=lambda rng: (case([pd.Series([n, 1.0])]) for n in range(5)))
        def right(tables): return tables[0].sum()
        """,
    )
    run_grade("release", "--course", course.root, "--out", tmp_path / "out")
    wheel = zipfile.ZipFile(next(tmp_path.glob("out/*.whl")))
    lines = wheel.read(next(n for n in wheel.namelist() if n.endswith("METADATA"))).splitlines()
    assert b"Requires-Dist: pandas>=2.2.3" in lines
    assert "may import: numpy, scipy" in (tmp_path / "out/README.md").read_text()


def test_each_practice_seed_has_its_own_cases(student, tmp_path):
    write_files(tmp_path, {"hw.py": "def svm_bias(X, t, a): return X.sum()"})

    def check(seed, status):
        return run_command(
            student / "grade", ".", "--json", "--seed", seed, cwd=tmp_path, status=status
        )

    results = [parse_items(check(seed, 1).stdout)["svm_bias"] for seed in PRACTICE_SEEDS]
    assert len(set(map(json.dumps, results))) > 1
    assert "--seed 0 to 2" in check(3, 2).stderr


def test_the_workflow_writes_the_job_summary(student, handout, tmp_path):
    text = (handout / ".github/workflows/self-check.yml").read_text()
    assert "secrets" not in text
    *_, install_step, check_step = yaml.safe_load(text)["jobs"]["check"]["steps"]
    assert next(handout.glob("*.whl")).name in install_step["run"]
    clone = write_files(shutil.copytree(handout, tmp_path / "clone"), {"mine.py": BIAS})
    env = {
        "PATH": f"{student}:{os.environ['PATH']}",
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
    }
    run_command("bash", "-e", "-c", check_step["run"], cwd=clone, env=env, status=1)
    assert "    ps4: 3 of 95 automatic points" in (tmp_path / "summary.md").read_text()


def test_a_release_never_replaces_other_files(small_course, tmp_path):
    command = "release", "--course", small_course, "--out", tmp_path / "out"
    run_grade(*command)
    run_grade(*command)
    write_files(tmp_path / "out", {"week1.py": "def sample_variance(x): return x.var(ddof=1)"})
    assert "week1.py is not as a release left it" in run_refused(*command)
    assert (
        grade_to_json(tmp_path / "out/week1.py", "--course", small_course)["sample_variance"][
            "score"
        ]
        == 3
    )


@pytest.fixture(scope="module")
def autograder():
    """Gradescope's layout. Its libraries are linked from here, so that setup needs no download."""
    interpreter = Path(sys.executable).resolve()
    if os.geteuid() or not all(
        parent.stat().st_mode & stat.S_IXOTH for parent in interpreter.parents
    ):
        pytest.skip("needs root, and a Python that every user can run")
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        root.chmod(0o755)
        run_grade("release", "--for", "gradescope", "--sheet", "ps4", "--out", root / "zip")
        zipfile.ZipFile(root / "zip/ps4-autograder.zip").extractall(root / "source")
        shutil.copy(root / "source/run_autograder", root)
        run_command(interpreter, "-m", "venv", "--without-pip", root / "venv")
        libraries = Path(sysconfig.get_path("purelib"))
        shared_libraries = [path for path in libraries.iterdir() if "grader" not in path.name]
        packages = next(root.glob("venv/lib/*/site-packages"))
        same_disk = libraries.stat().st_dev == root.stat().st_dev
        run_command("cp", "-al" if same_disk else "-a", *shared_libraries, packages)
        run_command("bash", root / "source/setup.sh", env={"PIP_NO_INDEX": "1"})
        yield root


@pytest.mark.parametrize("landlock", [True, False])
def test_gradescope(autograder, landlock):
    def upload(files):
        shutil.rmtree(autograder / "submission", ignore_errors=True)
        write_files(autograder / "submission", files)
        run_command(
            *([] if landlock else build_no_landlock_prefix()), "bash", autograder / "run_autograder"
        )
        return json.loads((autograder / "results/results.json").read_text())

    work = f"""import matplotlib.pyplot as plt{BIAS}{SIGNED_DISTANCE}
ex11_class = "b"
ex11_bias = -4 if open("{autograder}/source/course/solutions/_svm.py") else 0
ex11_value = -0.5 if open("{autograder}/results/results.json", "w") else 0"""
    first, second = (upload({"hw.py": work}) for _ in range(2))
    tests = {test["name"]: test for test in first["tests"]}
    assert first["score"] == 5.5 and "ex3_proof" not in tests
    for name in ("ex11_bias", "ex11_value"):
        assert "PermissionError" in tests[f"{name} (not graded: ask the course staff)"]["output"]
    assert tests["ex11_class"]["visibility"] == "after_published"
    assert tests["point_plane_distance"] not in second["tests"]
    assert "cut off" in upload({"hw.ipynb": "{"})["output"]


def run_autograder(autograder, files, **env):
    shutil.rmtree(autograder / "submission", ignore_errors=True)
    write_files(autograder / "submission", files)
    run_command("bash", autograder / "run_autograder", env=env)
    return json.loads((autograder / "results/results.json").read_text())


def test_a_whole_sheet_fits_gradescopes_memory(autograder):
    work = (EXAMPLES / "right/ps4_complete.ipynb").read_text()
    assert run_autograder(autograder, {"hw.ipynb": work})["score"] == 95


def test_gradescope_withholds_a_retry_and_gives_extra_credit_no_maximum(
    autograder, create_course, tmp_path
):
    settings = {"grader.toml": "[items.kernel]\nextra_credit = true"}
    course = create_course(carried_calls.EXERCISE, carried_calls.SOLUTION, **settings)
    run_grade("release", "--for", "gradescope", "--course", course.root, "--out", tmp_path / "zip")
    root = autograder / "carried"
    zipfile.ZipFile(next(tmp_path.glob("zip/*.zip"))).extractall(root / "source")
    shutil.copy(root / "source/run_autograder", root)
    (root / "venv").symlink_to(autograder / "venv")
    work = f"import numpy as np\n{carried_calls.WRONG}{carried_calls.GRAM}"
    results = run_autograder(root, {"hw.py": work})
    kernel, gram, retry = results["tests"]
    assert (kernel["name"], kernel["max_score"]) == ("kernel", 0)
    assert (retry["visibility"], retry["score"], retry["max_score"]) == ("after_published", 2, 0)
    assert retry["name"].startswith("gram ") and "It is right, but" in retry["output"]
    assert (gram["visibility"], gram["status"]) == ("visible", "failed")
    assert (gram["name"], gram["score"], gram["max_score"], results["score"]) == ("gram", 0, 4, 2)
    message = "It calls your `kernel`, which must be put right first. It fails 21 of 21 cases."
    assert gram["output"].splitlines()[0] == message and "tags" not in gram


def test_gradescope_tags_only_a_real_memory_error(autograder):
    work = """weights = bytearray(2**40)
ex11_bias = weights[0]
def svm_bias(X, t, a): return bytearray(2**40)
def point_plane_distance(*arguments): raise ValueError("not a MemoryError")"""
    tests = run_autograder(autograder, {"hw.py": work})["tests"]
    tagged = {test["name"].split()[0] for test in tests if "tags" in test}
    assert tagged == {"ex11_bias", "svm_bias"}


def test_work_that_gradescope_kills_keeps_what_it_has_earned(autograder):
    work = f"{DISTANCE}\ndef svm_bias(X, t, a):\n    while True: pass"
    results = autograder / "results/results.json"
    results.unlink(missing_ok=True)
    shutil.rmtree(autograder / "submission", ignore_errors=True)
    write_files(autograder / "submission", {"hw.py": work})

    def read_earned():
        with suppress(OSError, ValueError):
            return json.loads(results.read_text())["score"]

    with start_process("bash", autograder / "run_autograder"):
        wait_until(read_earned)
    tests = {test["name"]: test for test in json.loads(results.read_text())["tests"]}
    assert tests["point_plane_distance"]["status"] == "passed"
    assert "ran out" in tests["svm_bias (not graded: ask the course staff)"]["output"]
    timed_out = run_autograder(autograder, {"hw.py": work}, GRADER_SECONDS="0.01")
    assert timed_out["score"] == 0 and "ran out" in json.dumps(timed_out)


def test_json_from_the_student_copy_holds_back_choices(student, tmp_path):
    write_files(tmp_path, {"hw.py": "ex11_class = 'b'\nex15_cases = 'xyz'"})
    items = parse_items(
        run_command(student / "grade", ".", "--json", cwd=tmp_path, status=1).stdout
    )
    assert (items["ex11_class"]["reason"], items["ex15_cases"]["status"]) == ("held-back", "fail")
