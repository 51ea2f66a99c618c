"""A notebook with only solution regions, and its staff cells."""

import numpy as np
import pytest

from grader.course.notebooks.fresh_numbers import redraw_arguments
from grader.model.errors import CourseError

from support.commands import read_grades, run_grade, run_refused
from support.notebooks import (
    build_answer,
    build_code,
    build_prose,
    build_test,
    dump_notebook,
    wrap_solution,
)
from support.samples import write_files

DATA = build_code("import numpy as np\nX = np.array([[1.5, 2.25], [0.5, -1.0], [3.0, 0.75]])")
NORM = """
    def norm(v, p=2):
        ### BEGIN SOLUTION
        return (abs(v) ** p).sum() ** (1 / p)
        ### END SOLUTION
"""


def build_question(prompt, solution):
    return build_prose(prompt), build_code(wrap_solution(solution))


def test_the_items_are_the_solved_names_in_backticks(create_notebook):
    notebook = create_notebook(
        DATA,
        *build_question(
            "For each `k`, from `X`, find `mean` and `total` (4 points).",
            "total = 0\nfor k in range(3):\n    total += X[k]\ncount = 3\nmean = total / count",
        ),
        *build_question("Scale it, as `mean`.", "mean = 2 * mean"),
        *build_question("Draw `X` on `ax`.", "import matplotlib.pyplot as plt\nax = plt.gca()"),
        build_prose(f"Why? (1 point)\n\n{wrap_solution('Because.')}"),
    )
    assert [(item.id, item.kind, item.points) for item in notebook.sheet.items.values()] == [
        ("total", "value", 2),
        ("mean", "value", 2),
        ("mean_2", "value", 1),
        ("answer_1", "written", 3),
        ("answer_2", "written", 1),
    ]
    answers = "total, mean = X.sum(0), X.mean(0).tolist()", "mean = 2 * X.mean(0)"
    assert notebook.get_scores(*answers, "X", "Why? (1 point)\n\nIt is.") == [2, 2, 1, None, None]
    assert notebook.graded.written_answers["answer_2"].text == "It is."


@pytest.mark.parametrize(
    ("solution", "right", "wrong"),
    [
        ("x = X.std()", "x = np.float32(X).std()", "x = X.std() + 1e-3"),
        ("x = 2 / 3", "x = 0.67", "x = 0.65"),
        ("x = len(X)", "x = 3.0", "x = 4"),
        ("x = (X - X.mean()).sum() + 1e-16", "x = 0", "x = 0.001"),
        ("x = X.T @ X", "x = [[a @ b for a in X.T] for b in X.T]", "x = X @ X.T"),
        ("x = X[:, 0] > 1", "x = [True, False, True]", "x = [True, True, True]"),
        ("x = 'convex'", "x = ' Convex'", "x = 'concave'"),
        ("x = {'a': X.max(), 'b': 2}", "x = dict(b=2, a=3)", "x = dict(a=2, b=3)"),
    ],
)
def test_a_value_is_compared_with_the_solutions(create_notebook, solution, right, wrong):
    notebook = create_notebook(DATA, *build_question("Find `x`.", solution))
    assert (notebook.get_scores(right), notebook.get_scores(wrong)) == ([1], [0])


def test_a_changed_table_is_an_answer(create_notebook):
    notebook = create_notebook(
        build_code("import pandas as pd\ndf = pd.read_csv('data.csv')"),
        *build_question("Add a column `c` to `df`.", "df['c'] = df.a / df.b"),
        data_csv="a,b\n1,3\n2,7\n",
    )
    assert notebook.get_scores("df = df.assign(c=lambda t: t.a * (1 / t.b))") == [1]
    assert notebook.get_scores("df['c'] = df.a * df.b") == [0]
    assert notebook.grade()["df"].status == "missing"


def test_a_function_gets_fresh_cases_from_its_calls(create_notebook):
    notebook = create_notebook(
        DATA,
        build_prose("Write `norm(v)`."),
        build_code(NORM),
        build_code("norm(X[0]), norm(X[1], p=1)"),
    )
    assert notebook.get_scores("def norm(v, p=2): return np.linalg.norm(v, p)") == [3]
    memorized = "def norm(v, p=2): return 1.5 if p == 1 else np.linalg.norm(X[0])"
    assert notebook.get_scores(memorized) == [0]
    assert notebook.get_scores("def norm(v, p=2): return np.linalg.norm(v)") == [0]


@pytest.mark.parametrize(
    ("solution", "answer"),
    [("def x(a):\n    return a", "def x(a): return a"), ("x = object()", "x = object()")],
)
def test_what_cannot_be_compared_goes_to_a_person(create_notebook, solution, answer):
    notebook = create_notebook(*build_question("Make `x`.", solution))
    assert notebook.grade(answer)["x"].reason == "unclear"
    assert notebook.grade()["x"].status == "missing"


def test_other_random_draws_go_to_a_person(create_notebook):
    notebook = create_notebook(DATA, *build_question("Draw `x`.", "x = np.random.rand(3)"))
    assert notebook.grade("x = np.random.default_rng().random(3)")["x"].reason == "unclear"


def test_a_staff_cell_gives_a_comparison_cases_mistakes_and_a_rubric(create_notebook):
    staff = '''
        ### STAFF
        from grader import case, item, mistake, rubric, up_to_sign

        item("v", compare=up_to_sign())
        item("norm", cases=lambda rng: [case(rng.normal(size=3), 3) for _ in range(3)])
        rubric(item("answer_1"), "Both.", {"Says one": 1, "Says the other": 2})

        @mistake(item("v"), credit=0.25)
        def not_normalised():
            """It is not a unit vector."""
            return X[0]
    '''
    notebook = create_notebook(
        DATA,
        *build_question("Find `v`.", "v = X[0] / np.hypot(*X[0])"),
        build_prose("Write `norm`."),
        build_code(NORM),
        build_prose(wrap_solution("Either.")),
        build_code(staff),
    )
    right = "def norm(v, p=2): return np.linalg.norm(v, p)"
    assert notebook.get_scores("v = -X[0] / np.hypot(*X[0])", right) == [1, 3, 0]
    result = notebook.grade("v = -X[0]")["v"]
    assert (result.score, result.message) == (0.25, "It is not a unit vector.")
    criteria = notebook.course.load_solution(notebook.sheet.items["answer_1"]).criteria
    assert criteria == {"Says one": 1, "Says the other": 2}
    assert "STAFF" not in str(notebook.starter)


def test_a_staff_cell_can_replace_tests_with_a_comparison(create_notebook):
    notebook = create_notebook(
        DATA,
        build_answer("answer", "v = X[0]"),
        build_test("q1", "assert len(v) == 2", points=2),
        build_code("### STAFF\nimport grader\ngrader.item('q1', compare=grader.up_to_sign())"),
    )
    assert (notebook.get_scores("v = -X[0]"), notebook.get_scores("v = X[1]")) == ([2], [0])


def test_a_mistake_alone_does_not_discard_tests(create_notebook):
    staff = build_code("### STAFF\nimport grader\ngrader.mistake(grader.item('q1'))")
    with pytest.raises(CourseError, match="cell 3: tests decide q1"):
        create_notebook(build_answer("answer", "v = 1"), build_test("q1", "assert v"), staff)


def test_an_error_in_a_staff_cell_names_its_line(create_notebook):
    staff = build_code("### STAFF\nfrom grader import item\nitem('xx')")
    notebook = create_notebook(*build_question("Find `x`.", "x = 1"), staff)
    with pytest.raises(CourseError, match="cell 3, line 3: there is no item xx. Did you mean x"):
        notebook.grade("x = 1")


@pytest.mark.parametrize("seed", range(5))
def test_fresh_numbers_keep_the_structure_of_the_example(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(4, 6))
    gram, grid, labels = points @ points.T, np.linspace(0, 2, 5), np.array([1, -1, 1, 1])
    examples = [gram, np.array([0.2, 0.5, 0.3]), grid, np.triu(points), labels, 0.25, 3.5, 4]
    fresh = redraw_arguments(examples, rng)
    assert np.allclose(fresh[0], fresh[0].T) and np.linalg.eigvalsh(fresh[0])[0] > 0
    assert fresh[1].sum() == pytest.approx(1) and fresh[1].min() > 0
    assert np.ptp(np.diff(fresh[2])) < 1e-12
    assert not np.tril(fresh[3], -1).any()
    assert sorted(fresh[4]) == sorted(labels)
    assert 0 < fresh[5] < fresh[6] and fresh[7] == 4
    assert not any(np.allclose(fresh[index], examples[index]) for index in (0, 1, 2, 3, 5, 6))


def test_fresh_numbers_keep_a_column_of_ones():
    design = np.column_stack([np.ones(8), np.linspace(0.1, 3.3, 8)])
    (fresh,) = redraw_arguments([design], np.random.default_rng(0))
    assert (fresh[:, 0] == 1).all()
    assert not np.allclose(fresh[:, 1], design[:, 1])


def test_a_shifted_threshold_on_one_point_fails(create_notebook):
    body = "    return -X[n] * (X[n] @ w < {})"
    notebook = create_notebook(
        build_code("import numpy as np\nX = np.random.default_rng(1).normal(size=(9, 3)) * 2"),
        build_prose("Write `step`."),
        build_code(
            f"def step(X, w, n):\n    ### BEGIN SOLUTION\n{body.format(1)}\n    ### END SOLUTION"
        ),
        build_code("step(X, np.array([0.4, -0.7, 0.9]), 2)"),
    )
    results = [notebook.grade(f"def step(X, w, n):\n{body.format(n)}") for n in (1, 0.5)]
    assert [result["step"].status for result in results] == ["pass", "fail"]


def test_an_error_in_given_code_is_named_as_the_cause_of_later_ones(create_notebook):
    notebook = create_notebook(
        build_code("x = int(None)"), *build_question("Find `double`.", "double = 2 * x")
    )
    (defect,) = notebook.key.get_item_key(notebook.sheet.items["double"]).defects
    assert "cell 1, line 1: TypeError" in defect


def test_a_module_that_holds_a_solution_is_not_released(create_notebook, tmp_path):
    notebook = create_notebook(
        build_code("import helpers"),
        DATA,
        build_prose("Write `norm`."),
        build_code(NORM),
        build_code("norm(X[0])"),
        helpers_py="def norm(v):\n    return (v @ v) ** 0.5",
    )
    error = run_refused("release", "--course", notebook.path, "--out", tmp_path / "handout")
    assert "helpers.py: students get this file, and it defines norm" in error


def test_a_star_import_of_the_courses_module_leaves_a_zero_standing(create_notebook, tmp_path):
    notebook = create_notebook(
        build_code("from helpers import *"),
        *build_question("Find `double`.", "double = 2 * SIDE"),
        *build_question("Find `square`.", "square = SIDE**2"),
        helpers_py="SIDE = 1.5",
    )
    write_files(tmp_path, {"class/a.ipynb": dump_notebook(notebook.fill_starter("double = 3"))})
    run_grade("batch", "class", "--course", notebook.path, "--out", "out", cwd=tmp_path)
    assert read_grades(tmp_path / "out")["a"]["square"] == "0"


def test_a_rule_on_twice_as_many_intervals_fails(create_notebook):
    body = "x = np.linspace(a, b, {}); return scipy.integrate.simpson(f(x), x=x)"
    solution = f"    ### BEGIN SOLUTION\n    {body.format('n + 1')}\n    ### END SOLUTION"
    notebook = create_notebook(
        build_code("import numpy as np, scipy.integrate"),
        build_prose("Write `integrate`."),
        build_code(f"def integrate(f, a, b, n):\n{solution}"),
        build_code("integrate(np.exp, 0.5, 2.0, 8)"),
    )
    answers = (f"def integrate(f, a, b, n): {body.format(n)}" for n in ("n + 1", "2 * n + 1"))
    assert [notebook.grade(answer)["integrate"].status for answer in answers] == ["pass", "fail"]


@pytest.mark.parametrize("code", ["next(stream)", "take()", "pop()"])
def test_a_value_that_uses_up_its_input_is_computed_once(create_notebook, code):
    setup = """
        stream, stack = (n + 0.5 for n in range(9)), [1.5, 2.5, 3.5, 4.5]
        def take(): return next(stream)
        def pop(): return stack.pop()
    """
    notebook = create_notebook(
        build_code(setup),
        *build_question("Find `first`.", f"first = {code}"),
        *build_question("Find `second`.", f"second = {code}"),
    )
    assert notebook.get_scores(f"first = {code}", f"second = {code}") == [1, 1]


def test_each_package_of_one_import_statement_is_the_courses(create_notebook):
    notebook = create_notebook(
        build_code("import numpy as np, pandas as pd"), *build_question("Find `x`.", "x = 1.5")
    )
    assert "pandas" in notebook.course.packages
