"""A module's given values, half-written bodies and demonstrations reach its starter."""

import json
import sys

import pytest

from grader.model.errors import CourseError
from grader.render.starters import Starter

from support.commands import grade_to_json, read_grades, run_command, run_grade
from support.samples import write_files

HEADER = '"""It."""\nfrom grader import *\n'
EXERCISE = '''
import pandas as pd

SCALE = 2.5
X = np.arange(3)
t = np.ones(9)
weights = given(np.float32([0.1, np.nan]))
sales = given(pd.DataFrame({"units": [3, 4], "city": ["Oslo", None]}, index=["a", "b"]))

@demonstration
def show_data():
    """These are the data."""
    # They are small.
    print(X, weights.dtype, sales.shape)

total = value("The sum of `X`.")

@function()
def fall(t: Vector) -> Vector:
    """Return the distances at the times `t`."""
    squares = SCALE * t**2
    # Halve the squares.
    return ...

@demonstration
def _():
    print("fallen", fall(X))

proof = written("Why?")
'''
SOLUTION = """
solves(total)(lambda: X.sum())
solves(fall, cases=lambda rng: (case(rng.normal(size=3)) for _ in range(9)))(lambda t: 1.25 * t**2)
rubric(proof, "Because.", {"Reason": 1})
"""


@pytest.fixture
def course_with_starter(create_course):
    return create_course(EXERCISE, SOLUTION)


def read_cells(course):
    notebook = json.loads(Starter(course.sheet).build_files("ipynb")["week.ipynb"])
    return ["".join(cell["source"]) for cell in notebook["cells"]]


def test_the_starter_holds_them_in_order_and_runs(course_with_starter, tmp_path):
    text = "\n".join(read_cells(course_with_starter))
    body = "def fall(t):\n    squares = SCALE * t**2\n    # Halve the squares.\n    return ..."
    expected = "SCALE = 2.5", "These are the data.", "# They are", "total = ...", body, '"fallen"'
    positions = [text.index(part) for part in (*expected, "`proof`")]
    assert positions == sorted(positions) and "\nt = " not in text
    run_grade("start", tmp_path / "work", "--format", "py", "--course", course_with_starter.root)
    output = run_command(sys.executable, "week.py", cwd=tmp_path / "work").stdout
    assert "[0 1 2] float32 (2, 2)" in output and "fallen Ellipsis" in output


@pytest.mark.parametrize("kind", ["ipynb", "py"])
def test_an_untouched_starter_answers_nothing(course_with_starter, tmp_path, kind):
    options = "--course", course_with_starter.root
    run_grade("start", tmp_path / "class/a", "--format", kind, *options)
    items = grade_to_json(tmp_path / "class/a", *options)
    assert {item["status"] for item in items.values()} == {"missing"}
    run_grade("batch", tmp_path / "class", "--out", tmp_path / "out", *options)
    assert "may be the wrong file" in read_grades(tmp_path / "out")["a"]["notes"]


def test_an_answer_may_read_what_is_given_and_outlasts_the_starters_cell(course_with_starter):
    starter = course_with_starter.sheet.items["fall"].build_starter(True).text
    work = f"total = X.sum()\n{starter.replace('...', 'squares / 2')}\n{starter}"
    results = course_with_starter.grade_items(work)
    assert [result.status for result in results.values()] == ["pass", "pass"]
    assert course_with_starter.get_status(starter.replace("...", "squares")) == "fail"


def test_a_deeply_nested_answer_is_graded(course_with_starter):
    zeros = " + 0" * 1500
    assert course_with_starter.grade_items(f"def fall(t): return 1.25 * t**2{zeros}")["fall"].score


def test_a_live_check_counts_an_unchanged_body_as_not_answered(course_with_starter, tmp_path):
    starter = course_with_starter.sheet.items["fall"].build_starter(True).text
    check = f"import grader\ngrader.check('fall', course={str(course_with_starter.root)!r})"
    write_files(tmp_path, {"work.py": f"SCALE = 2.5\n{starter}\n{check}"})
    assert "not answered" in run_command(sys.executable, "work.py", cwd=tmp_path).stdout.lower()


@pytest.mark.parametrize(
    ("exercise", "expected"),
    [
        ("n = given(3)\n_rank = 3\nrank = 3", "n = 3"),
        ("n = 3\nrank = 3\ngiven(n)", "n = 3"),
        ("a, b = given(\n    (1, 2)\n)", "a = 1\n\n\nb = 2"),
        ("def h(x): return x\nw = value('Find `h(2)`, with `np`.')", "def h(x): return x"),
    ],
)
def test_exactly_what_is_given_or_named_is_provided(create_course, exercise, expected):
    assert create_course(f'{exercise}\nv = value("It.")', "").sheet.provided_code == expected


@pytest.mark.parametrize(
    "body",
    ['return """a\nb"""', "def g(i: int) -> Scalar:\n        return 'a\\nb'\n    return g(1)"],
)
def test_a_body_keeps_its_meaning(create_course, body):
    exercise = f'@function()\ndef f() -> str:\n    """It."""\n    {body}'
    course = create_course(
        'v = value("It.")', "", **{"exercises/week/ex02_it.py": HEADER + exercise}
    )
    namespace = {}
    exec(course.sheet.items["f"].build_starter(True).text, namespace)
    assert namespace["f"]() == "a\nb"


@pytest.mark.parametrize(
    ("exercise", "message"),
    [
        ("X = given(np.zeros((200, 200)))", "needs X, which is too large"),
        ("rng = given(np.random.default_rng(0))", "needs rng"),
        ("given(np.zeros(2))", "has no name"),
        ("@demonstration\ndef show(x): pass", "no parameters"),
        ("@demonstration\ndef show():\n    return 1", "'return' outside function"),
    ],
)
def test_what_cannot_be_in_a_starter_is_an_error(create_course, exercise, message):
    with pytest.raises(CourseError, match=message):
        create_course(f'{exercise}\nv = value("It.")', "")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("return ...", "return squares / 2", "fall: its body earns points"),
        ("# They are small.", "total = 0", "show_data overwrites total"),
        ("# They are small.", "SCALE = 0", "show_data overwrites SCALE"),
        ("X = np.arange(3)", "X = np.zeros(20000)", "a prompt names `X`, but"),
        ("SCALE = 2.5", "SCALE = 2.5\nn = given(4)", "it gives n, which is given differently"),
    ],
)
def test_a_faulty_starter_stops_a_release_and_an_audit_but_not_grading(
    create_course, tmp_path, old, new, message
):
    exercise = EXERCISE.replace(old, new).replace("print(X, ", "print(").replace("fall(X)", "1")
    second = {"exercises/week/ex02_it.py": f'{HEADER}n = 3\nwhy = written("Why `n`?")'}
    course = create_course(exercise, SOLUTION, **second)
    for command in (["audit"], ["release", "--out", tmp_path / "out"]):
        assert message in run_grade(*command, "--course", course.root, status=2).stderr
    assert not (tmp_path / "out").exists()
    assert course.grade_items("def fall(t): return 1.25 * t**2")["fall"].status == "pass"
