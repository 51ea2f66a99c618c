"""A wrong value gets a true cause, in a student copy too, and no number of the answer."""

import json
import textwrap

import pytest

from support.commands import run_grade
from support.notebooks import build_code, build_prose, wrap_solution
from support.samples import write_files

EXERCISE = """
    table = value("A matrix.", Matrix)
    row = value("A vector.", Vector)
    mask = value("A mask.", Vector)
    frame = value("A table.", Table)
    side = value("A side.")
    area = value("Its square's area.")

    @condition(area)
    def _square_of_side(area, side):
        within(abs(area - side**2), 0.01, "It is not the square of your side.")
"""
SOLUTION = """
    solves(table)(lambda: np.arange(6.0).reshape(2, 3) + 0.5)
    solves(row)(lambda: [31.25, 17.5, 23.75])
    solves(mask)(lambda: [1, 0, 0, 1])
    solves(frame)(lambda: {"u": [1.5, 2.5], "v": [4.5, 3.5]})
    solves(side)(lambda: 3.25)
    solves(area)(lambda: 3.25**2)
"""
DATA = "x = np.array([12.5, 7.0, 9.5])\n"
CAUSES = [
    ("table = (np.arange(6).reshape(2, 3) + 0.5).T", "transposed", "axes are in another order"),
    ("table = np.ones((2, 2))", "shape", "wrong shape"),
    ("row = [31.25, 17.5]", "shape", "wrong number of entries"),
    ("row = [17.5, 23.75, 31.25]", "reordered", "in another order"),
    ("mask = [0, 1, 0, 1]", None, "It is not the answer."),
    ("frame = {'u': [1.5, 2.5], 'w': [4.5, 3.5]}", "columns", "column whose name"),
    ("frame = {'u': [1.5], 'v': [4.5]}", "shape", "wrong number of rows"),
    ("side = 3.25\narea = 6.5", "square-of-side", "not the square of your side"),
    ("side = 3\narea = 9", "wrong-source", "agrees with your `side`"),
    ("side = 3\narea = [1, 2]", "shape", "one number"),
    ("side = 3\narea = side * 2", "wrong-source", "computed from your `side`"),
    ("d = [31.25, 17.5, 23.75]\nrow = d\nd.sort()", "changed-later", "until hw.py, line 4"),
    ("side = 3.25\nside = 4", "changed-later", "until hw.py, line 3"),
    (f"{DATA}y = x + 2.5\nrow = y.copy()", "line", "Look at hw.py, line 3"),
    ("side = 3.25 + 1", None, "It is not the answer."),  # a typed constant is never searched
    ("side = (1 + 5 + 7) * 4", "line", "Look at hw.py, line 2"),
    ("s = -3.25\nside = s", None, "It is not the answer."),
]


@pytest.mark.parametrize("is_student_copy", [False, True])
def test_a_wrong_value_gets_its_cause(create_course, tmp_path, is_student_copy):
    course = create_course(EXERCISE, SOLUTION)
    course = course.build_student_copy(tmp_path / "copy") if is_student_copy else course
    for work, diagnosis, text in CAUSES:
        *_, result = course.grade_items(work).values()
        assert (result.status, result.diagnosis) == ("fail", diagnosis), work
        assert text in result.message, work


def test_a_condition_changes_no_grade(create_course):
    results = create_course(EXERCISE, SOLUTION).grade_items("side = 3\narea = 3.25**2")
    assert results["area"].status == "pass"


def test_the_audit_names_a_condition_that_the_right_answer_breaks(create_course):
    course = create_course(EXERCISE.replace("side**2), 0.01", "side), 0.01"), SOLUTION)
    output = run_grade("audit", "--course", course.root, "--seeds", 1, status=1).stdout
    assert "breaks the condition _square_of_side" in " ".join(output.split())


def test_a_held_back_value_is_not_searched(create_course):
    course = create_course(EXERCISE, SOLUTION, **{"grader.toml": "[items.row]\nheld_back = true"})
    assert course.grade_item(f"{DATA}row = x + 2.5").diagnosis is None


@pytest.mark.parametrize(
    ("answer", "diagnosis"),
    [
        ("spread = df['a'].to_numpy().std()", "line"),
        ("spread = df.b.to_numpy().std(ddof=1)", "line"),
        ("spread = np.exp(df.a.sum())", "response"),
        ("y = np.ones(3)\nspread = np.exp(y.sum())", "unread-input"),
    ],
)
def test_a_notebooks_value_is_searched_in_its_own_cell(create_notebook, answer, diagnosis):
    notebook = create_notebook(
        build_code("import numpy as np, pandas as pd"),
        build_code("df = pd.DataFrame({'a': [1.5, 4, 9], 'b': [2.5, 3, 1]})"),
        build_prose("Find `spread`."),
        build_code(wrap_solution("spread = df['a'].std()")),
        build_code("spread = 0"),
    )
    assert notebook.grade(answer)["spread"].diagnosis == diagnosis


@pytest.mark.parametrize(
    ("solution", "answer", "message"),
    [
        ("np.median(v)", "(v[2] + v[3]) / 2", "another order, the right result has the same"),
        ("2 / np.linalg.norm(v)", "np.exp(v.sum() / 9)", "is doubled, the right result is halved"),
        ("np.exp(v) / np.exp(v).sum()", "np.cos(v) ** 4", "It does not sum to 1"),
        ("np.sqrt(v)", "np.floor(np.exp(v))", "It holds only whole numbers"),
        ("np.std(v)", "np.abs(v - v.mean()).max()", "It is not the answer."),
    ],
)
def test_a_computed_value_is_told_what_the_right_one_does(
    create_notebook, solution, answer, message
):
    notebook = create_notebook(
        build_code("import numpy as np\nv = np.array([1.5, 4.1, 9.2, 0.3, 2.6, 7.7])"),
        build_prose("Find `result`."),
        build_code(wrap_solution(f"result = {solution}")),
    )
    assert message in notebook.grade(f"result = {answer}")["result"].message


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return np.cos(X @ w) ** 4", "does not sum to 1"),
        ("p = np.exp(X @ w); return p / p.sum(), p", "only number 1 is asked for"),
        (
            "p = np.exp(np.cos(X @ X.T @ X[:, 0] * w.sum())); return p / p.sum()",
            "if `w` is put in another",
        ),
    ],
)
def test_a_function_is_told_what_the_right_one_does(create_notebook, body, message):
    solution = textwrap.indent(wrap_solution("p = np.exp(X @ w)\nreturn p / p.sum()"), "    ")
    notebook = create_notebook(
        build_code("import numpy as np\nrng = np.random.default_rng(0)"),
        build_prose("Write `weigh`."),
        build_code(f"def weigh(unused, X, w):\n{solution}"),
        build_code("weigh(rng.random(8), rng.normal(size=(8, 3)), rng.normal(size=3))"),
    )
    result = notebook.grade(f"def weigh(unused, X, w):\n    {body}")["weigh"]
    assert message in result.message
    assert "unused" not in result.message


@pytest.mark.parametrize(
    ("work", "diagnosis", "has_picture"),
    [
        ('ex12_hyperplane = "x2 = x1 - 0.8"', "off-centre", True),
        ('ex12_hyperplane = "x2 = 3.5"', "misclassifies", True),
        ("ex11_support_vectors = [4, 6]", "other-rows", True),
        ("ex7_w = [0, 1, 1]", "not-scaled", False),
        ("ex11_bias = 2", "off-margin", False),
        ('ex12_hyperplane = "x2 = x1 - 0.5"\nex12_margin = 0.6', "not-own-margin", False),
    ],
)
def test_a_value_of_ps4_is_told_the_condition_that_it_breaks(
    grade_work, work, diagnosis, has_picture
):
    (result,) = (result for result in grade_work(work).values() if result.status == "fail")
    assert (result.diagnosis, bool(result.picture)) == (diagnosis, has_picture)


def test_a_plot_is_told_of_a_global_that_is_assigned_again(grade_work):
    work = """import numpy as np
X = np.array([(1, 2), (2, 2), (3, 1), (3, 3), (2, 9), (4, 6), (6, 4), (6, 5)])
def ex11_plot(ax):
    ax.scatter(*X.T)
    ax.plot([0, 8], [8, 0])
X = np.eye(2)"""
    assert "`X`, which is assigned again at hw.py, line 6" in grade_work(work)["ex11_plot"].message


def test_wrong_components_are_named_only_after_grading(create_course, tmp_path):
    root = create_course(EXERCISE, SOLUTION).root
    work = "row = [31.25, 5, 23.75]\nmask = [1, 0, 1, 1]\nframe = {'u': [1.5, 2.5], 'v': [0, 1]}"
    write_files(tmp_path, {"class/a.py": work})
    assert "except" not in run_grade("class/a.py", "--course", root, cwd=tmp_path, status=1).stdout
    run_grade("batch", "class", "--course", root, "--out", "out", cwd=tmp_path)
    items = json.loads((tmp_path / "out/feedback/a.json").read_text())["items"]
    messages = {item["id"]: item["message"] for item in items}
    assert messages["row"].endswith("It is right except at [1].")
    assert messages["frame"].endswith("It is right except at result['v'].")
    assert "except" not in messages["mask"]
