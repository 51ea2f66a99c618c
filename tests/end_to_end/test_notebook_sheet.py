"""An instructor's notebook, from its audit and release to a graded class."""

import json
import re
import shutil
import zipfile

import nbclient
import nbformat
import pytest

from support.commands import grade_to_json, parse_items, read_grades, run_command, run_grade
from support.notebooks import (
    build_answer,
    build_code,
    build_nbgrader_cell,
    build_prose,
    build_test,
    dump_notebook,
    is_stub,
    wrap_solution,
)
from support.samples import build_zip, write_files

HIDDEN = "### BEGIN HIDDEN TESTS\nassert scale(918273) == 1836546\n### END HIDDEN TESTS"
TESTED = [
    build_code("import numpy as np\nx = np.loadtxt('data/x.txt')"),
    build_prose("# Scaling\nWrite `scale`."),
    build_answer(
        "a1", "def scale(v):\n    confidential_factor = 2\n    return confidential_factor * v"
    ),
    build_test("scales", f"assert scale(1) == 2\n{HIDDEN}", points=2),
    build_answer("a2", "total = x.sum() + np.random.rand() * 1e-9"),
    build_test("sums", "assert total is not None and abs(total - 6) < 3"),
    build_nbgrader_cell("why", "Confidential reasons.", "markdown", points=3, solution=True),
]
PLAIN = [
    build_code("import numpy as np\nx = np.loadtxt('data/x.txt')"),
    build_prose("Find `spread`."),
    build_code(wrap_solution("spread = x.std()  # confidential")),
    build_prose("Write `center`."),
    build_code(wrap_solution("def center(v):\n    return v - v.mean()  # confidential")),
    build_code("center(x)"),
]
RIGHT = {
    "tested": ["def scale(v): return v + v", "total = sum(x)", "Because."],
    "plain": ["spread = x.var() ** 0.5", "def center(v): return v - sum(v) / len(v)"],
}
DATA = "1.5\n2\n2.5\n"


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    files = {"solutions/tested/data/x.txt": DATA, "solutions/plain/data/x.txt": DATA}
    files |= {
        "solutions/tested/a.ipynb": dump_notebook(TESTED),
        "solutions/tested/key.txt": "confidential",
    }
    return write_files(
        tmp_path_factory.mktemp("course"), files | {"solutions/plain/b.ipynb": dump_notebook(PLAIN)}
    )


@pytest.fixture(scope="module")
def handout(course, tmp_path_factory):
    directory = tmp_path_factory.mktemp("handout")
    run_grade("release", "--course", course, "--out", directory)
    return directory


def fill_starter(handout, sheet, answers):
    cells = json.loads((handout / f"{sheet}.ipynb").read_text())["cells"]
    for cell, answer in zip(filter(is_stub, cells), answers, strict=False):
        cell["source"] = answer
    return dump_notebook(cells)


def test_the_handout_holds_no_solution_and_no_hidden_test(handout):
    contents = {path.name: path.read_bytes() for path in handout.rglob("*") if path.is_file()}
    with zipfile.ZipFile(next(handout.glob("*.whl"))) as wheel:
        contents |= {name: wheel.read(name) for name in wheel.namelist() if "/bundled/" in name}
    public = b"".join(data for name, data in contents.items() if not name.endswith(".whl")).lower()
    assert b"confidential" not in public and b"918273" not in public
    assert {"tested.ipynb", "plain.ipynb", "x.txt"} <= contents.keys()
    nbformat.validate(nbformat.read(handout / "tested.ipynb", 4))


def test_the_student_copy_checks_public_tests_values_and_functions(handout, install, tmp_path):
    commands = install(next(handout.glob("*.whl")))
    shutil.copytree(handout / "data", tmp_path / "data")

    def check(sheet, answers):
        path = (
            write_files(tmp_path, {"hw.ipynb": fill_starter(handout, sheet, answers)}) / "hw.ipynb"
        )
        items = parse_items(run_command(commands / "grade", path, "--json", status=None).stdout)
        return [item["reason"] or item["status"] for item in items.values()]

    assert check("tested", RIGHT["tested"]) == ["held-back", "pass", "written"]
    assert check("tested", ["def scale(v): return v", "total = 0"]) == ["fail", "fail", "missing"]
    assert check("plain", RIGHT["plain"]) == ["pass", "pass"]
    assert check("plain", ["spread = x.std(ddof=1)", "def center(v): return v"]) == ["fail", "fail"]


@pytest.mark.parametrize(("sheet", "checked"), [("tested", "pass sums"), ("plain", "pass center")])
def test_grader_check_works_in_a_kernel(course, handout, tmp_path, sheet, checked):
    shutil.copytree(handout / "data", tmp_path / "data")
    notebook = nbformat.reads(fill_starter(handout, sheet, RIGHT[sheet]), 4)
    notebook.cells[-1].source = f"grader.check(sheet='{sheet}')"
    for cell in notebook.cells:
        cell.source = cell.source.replace("sheet=", f"course='{course}', sheet=")
    nbclient.execute(notebook, cwd=tmp_path)
    text = notebook.cells[-1].outputs[0].data["text/plain"]
    assert checked in text and "fail" not in text


def test_a_class_is_graded_with_the_notebook_as_the_course(course, handout, tmp_path):
    work = {
        "ann": RIGHT["tested"],
        "bob": ["def scale(v): return 2", "total = 6"],
        "cy": [],
    }
    files = {f"{name}/hw.ipynb": fill_starter(handout, "tested", work[name]) for name in work}
    (tmp_path / "download.zip").write_bytes(build_zip(files))
    notebook = course / "solutions/tested/a.ipynb"
    for options in (["--course", notebook], []):  # the results remember their course
        run_grade(
            "batch", tmp_path / "download.zip", "--out", tmp_path / "out", *options, status=None
        )
    grades = read_grades(tmp_path / "out")
    assert [(grades[name]["scales"], grades[name]["sums"]) for name in work] == [
        ("2", "1"),
        ("0", "1"),
        ("", ""),
    ]
    pages = b"".join(path.read_bytes() for path in (tmp_path / "out/feedback").rglob("*.html"))
    assert b"A hidden test fails" in pages and b"918273" not in pages


def test_a_class_is_graded_on_a_plain_notebook(course, handout, tmp_path):
    write_files(tmp_path, {"class/ann/hw.ipynb": fill_starter(handout, "plain", RIGHT["plain"])})
    run_grade("batch", tmp_path / "class", "--out", tmp_path / "out", "--course", course)
    assert [read_grades(tmp_path / "out")["ann"][item] for item in ("spread", "center")] == [
        "1",
        "3",
    ]


def test_gradescope_shows_only_the_public_tests_at_once(course, handout, tmp_path):
    notebook = course / "solutions/tested/a.ipynb"
    run_grade("release", "--course", notebook, "--for", "gradescope", "--out", tmp_path)
    zipfile.ZipFile(tmp_path / "a-autograder.zip").extractall(tmp_path / "source")
    work = fill_starter(handout, "tested", ["def scale(v): return 2", "total = 6"])
    write_files(tmp_path, {"submission/hw.ipynb": work, "results/results.json": ""})
    run_grade("gradescope", tmp_path, "--sheet", "a", "--seconds", 300, "--memory-mib", 2000)
    results = json.loads((tmp_path / "results/results.json").read_text())
    assert [(t["name"], t["status"], t["visibility"]) for t in results["tests"]] == [
        ("scales (public tests)", "passed", "visible"),
        ("sums (public tests)", "passed", "visible"),
        ("scales", "failed", "after_published"),
        ("sums", "passed", "after_published"),
    ]


def test_the_audit_tests_the_tests(tmp_path):
    cells = [*TESTED, build_answer("a3", "y = 1"), build_test("vacuous", "assert True")]
    write_files(tmp_path, {"hw.ipynb": dump_notebook(cells), "data/x.txt": DATA})
    output = run_grade("audit", "--course", tmp_path / "hw.ipynb", "--seeds", 2, status=1).stdout
    assert "FAIL vacuous, seed 0: an empty answer earns all its points." in output
    assert "sums: total differs from run to run." in output
    assert "Mutant of hw, cell 5 passes: line 1: 1e-09 -> 1.000000001" in output
    assert "cell 3 passes" not in output


def test_the_instructors_own_notebook_earns_every_point(course):
    notebook = course / "solutions/plain/b.ipynb"
    assert {item["status"] for item in grade_to_json(notebook, "--course", notebook).values()} == {
        "pass"
    }


def test_a_staff_cell_varies_a_notebooks_numbers(install, tmp_path):
    staff = """
        ### STAFF
        import grader

        @grader.varies("side")
        def draw(rng):
            return {"side": int(rng.integers(3, 99))}
    """
    cells = (
        build_code("side = 2"),
        build_prose("Find the `area`, for {{ side }}."),
        build_code(wrap_solution("area = side**2")),
    )
    write_files(tmp_path, {"hw.ipynb": dump_notebook([*cells, build_code(staff)])})
    run_grade("release", "--course", "hw.ipynb", "--variant", "2028", "--out", "out", cwd=tmp_path)
    starter = (tmp_path / "out/hw.ipynb").read_text()
    side = int(re.search(r"side = (\d+)", starter)[1])
    assert side > 2 and f"for {side}." in starter
    commands = install(next(tmp_path.glob("out/*.whl")))
    for answer, status in ((f"area = {side**2}", 0), ("area = 4", 1)):
        write_files(tmp_path, {"work.ipynb": fill_starter(tmp_path / "out", "hw", [answer])})
        run_command(commands / "grade", "work.ipynb", cwd=tmp_path, status=status)
        run_grade("work.ipynb", "--course", "hw.ipynb", cwd=tmp_path, status=status)
