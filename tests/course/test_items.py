"""Uses, rules and arguments: the second course's exercises, and small courses of their own."""

import ast
import datetime
import textwrap
from fractions import Fraction
from functools import partial

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from grader.coercion.conditions import Wrong
from grader.compare.distributions import same_distribution
from grader.model.errors import CourseError
from grader.serialization import exact

from support.commands import grade_to_json, run_grade
from support.courses import SmallCourse
from support.samples import ROOT

COURSE = ROOT / "docs/course"
RIGHT = (COURSE / "submissions/right/other_kinds.py").read_text()


def get_right_definition(name):
    """Return the definition of `name` in the example of right work."""
    node = next(n for n in ast.parse(RIGHT).body if getattr(n, "name", "") == name)
    return ast.get_source_segment(RIGHT, node)


@pytest.fixture(scope="module")
def numerics(course_launcher):
    return SmallCourse(COURSE, course_launcher)


def test_each_exercise_is_under_thirty_lines():
    lengths = {
        path: len(path.read_text().splitlines()) for path in COURSE.glob("*/numerics/ex*.py")
    }
    assert len(lengths) == 28 and max(lengths.values()) < 30


def test_the_student_copy_grades_every_kind(numerics, tmp_path):
    results = numerics.build_student_copy(tmp_path).grade_items(RIGHT)
    assert len(results) == 17 and {result.status for result in results.values()} == {"pass"}


def test_the_starter_has_defaults_classes_given_code_and_data(tmp_path):
    run_grade("start", tmp_path, "--course", COURSE, "--format", "py")
    starter = (tmp_path / "numerics.py").read_text()
    assert "def newton(f, slope, x0, eps=1e-10):" in starter
    assert "def totals(sales, by, years, *, least=0):" in starter
    assert "class Neighbours:\n    def __init__(self, k=3):\n        self.k = k\n" in starter
    assert (
        "def read_drop():\n    # The first row" in starter
        and "@" not in starter.split("## Exercise 14")[1]
    )
    assert (tmp_path / "drop.csv").read_bytes().startswith(b"time,height")
    assert {value["status"] for value in grade_to_json(tmp_path, "--course", COURSE).values()} == {
        "missing"
    }


def test_the_courses_data_is_there_whatever_was_submitted(numerics):
    work = "t, h = read_drop()\ngravity = -2 * np.polyfit(t**2, h, 1)[0]"
    assert numerics.get_status(work) == numerics.get_status(work, **{"drop.csv": "0,0"}) == "pass"


def test_data_in_the_sheets_directory_needs_no_declaration(create_course):
    course = create_course(
        "v = value('Add them up.')",
        "solves(v)(lambda: np.loadtxt('data/n.csv').sum())",
        **{"exercises/week/data/n.csv": "1\n2\n"},
    )
    assert course.get_status("v = np.loadtxt('data/n.csv').sum()") == "pass"


def test_given_code_brings_what_it_reads(create_course):
    exercise = """
        from math import tau
        SCALE = 2
        def helper(x: float) -> float:
            return SCALE * tau * x
        @given
        def wave(x: Scalar) -> Scalar:
            return helper(x)
        v = value("wave(1)")
    """
    assert create_course(exercise, "solves(v)(lambda: wave(1))").get_status("v = wave(1)") == "pass"


@pytest.mark.parametrize(
    "value",
    [
        (1, [2, (3,)], {"a": (4,)}, {(1, 2): {5}}),
        [3**80, 2 + 1j, "text", None, Fraction(1, 3), range(2, 9), datetime.date(2020, 2, 29)],
        np.arange(6, dtype=np.int8).reshape(2, 3),
        np.array(["a", "bc"]),
        np.array([None, (1, 2)], dtype=object),
        scipy.sparse.coo_array(np.eye(2)),
        pd.Series([1.5, None], index=pd.date_range("2020-01-01", periods=2), name="x"),
        pd.DataFrame(
            {
                "text": ["a", None],
                "kind": pd.Categorical(["low", "high"], ["low", "high"], ordered=True),
                "count": pd.array([1, None], "Int64"),
                "when": pd.to_datetime(["2020-01-01", None], utc=True),
                3: np.array([1, "b"], dtype=object),
            }
        ).set_axis(pd.MultiIndex.from_tuples([("x", 1), ("x", 2)], names=["p", "q"])),
        partial(np.round, decimals=2),
    ],
    ids=lambda value: type(value).__name__,
)
def test_an_argument_arrives_as_it_was_written(value):
    decoded = exact.decode(exact.encode(value))
    assert (type(decoded), repr(decoded)) == (type(value), repr(value))
    assert repr(getattr(decoded, "dtypes", "")) == repr(getattr(value, "dtypes", ""))


def test_a_generator_and_functions_arrive_with_their_state():
    generator, a = np.random.default_rng(1), 3
    generator.random()
    originals = [
        generator,
        lambda x: x + a,
        lambda x: lambda y: np.sin(x) * y,
        (lambda b: lambda: b)(5),
    ]
    decoded, plus, nested, inner = exact.decode(exact.encode(originals))
    assert (decoded.random(), plus(1), nested(0)(2), inner()) == (generator.random(), 4, 0, 5)


def test_code_that_breaks_on_a_tuple_fails(create_course):
    course = create_course(
        '@function()\ndef f(t) -> Vector:\n    """Append 1."""',
        "@solves(f, cases=lambda rng: [case((2, 3))])\ndef right(t): return [*t, 1]",
    )
    result = course.grade_item("def f(t): return t + [1]")
    assert (result.status, result.example.call) == ("error", "f(t=(2, 3))")


def test_a_solver_is_never_sent_to_a_students_code(create_course):
    course = create_course(
        '@function()\ndef f(g) -> Scalar:\n    """Call it."""',
        "@solves(f, cases=lambda rng: [case(lambda: right(float))])\ndef right(g): return g()",
    )
    with pytest.raises(CourseError, match="right is a solver"):
        course.grade_item("def f(g): return g()")


def test_an_item_may_be_made_in_any_way(create_course):
    exercise = """
        a, b = (value(f"Number {n}.") for n in (1, 2))
        if True:
            c = value("Indented.")
    """
    later = {
        "exercises/week/ex02_later.py": "from exercises.week.ex01_it import *\nd = written('Why?')"
    }
    items = create_course(exercise, "", **later).sheet.items
    assert {name: result.exercise for name, result in items.items()} == {
        **dict.fromkeys("abc", "1"),
        "d": "2",
    }


@pytest.mark.parametrize(
    "work",
    [
        get_right_definition("Neighbours").replace("pairs[: self.k]", "pairs[:1]"),
        get_right_definition("integrate").replace("t + h / 3", "t"),
        get_right_definition("newton").replace("return x0, steps", "return -x0, steps"),
        get_right_definition("totals").replace("<= @years[1]", "< @years[1]"),
    ],
    ids=["class", "named use", "functions", "table"],
)
def test_feedback_shows_code_that_runs(numerics, work):
    result = numerics.grade_item(work)
    assert result.status == "fail"
    code = result.example.call.replace("<DataFrame of shape (20, 4)>", "sales")
    sales = pd.DataFrame({"shop": ["n"], "year": [1], "kilos": [1]})
    exec(f"{work}\n{code}", {"np": np, "sales": sales})


def test_a_zero_gradient_is_named(numerics):
    result = numerics.grade_item(
        get_right_definition("Network").replace(
            "return loss, gradients", "return loss, {**gradients, 'W': 0 * self.W}"
        )
    )
    assert result.example.problem.startswith("gradients['W'] has 0")


@pytest.mark.parametrize("guard", ["f(x0)", "try: f(x0)\n        except: pass"])
def test_a_budget_of_calls(numerics, guard):
    budget_consuming_loop = f"    for _ in range(50):\n        {guard}\n    for steps"
    result = numerics.grade_item(
        get_right_definition("newton").replace("    for steps", budget_consuming_loop)
    )
    assert result.status == "fail" and "more than 40 times" in result.message


def test_a_budget_counts_each_entry_of_an_array(create_course):
    course = create_course(
        '@function(evaluations=lambda n: n + 1)\ndef area(f, n) -> Scalar:\n    """Trapezoids."""',
        "@solves(area, cases=lambda rng: [case(np.exp, 900)])\ndef right(f, n): return np.e - 1",
    )
    work = "def area(f, n): return np.trapezoid(f(x := np.linspace(0, 1, {})), x)"
    assert [course.get_status(work.format(n)) for n in ("n + 1", "n + 2")] == ["pass", "fail"]


def test_an_expected_error(numerics):
    work = get_right_definition("interpolate")
    unchecked = numerics.grade_item(work.replace('raise ValueError("repeated x")', "return 1.0"))
    assert (unchecked.score, unchecked.example.expected) == (1.5, "a ValueError")
    assert numerics.get_status(work.replace("ValueError", "np.linalg.LinAlgError")) == "pass"
    assert numerics.get_status(work.replace("ValueError", "KeyError")) == "error"
    assert numerics.grade_item("def interpolate(x, y, at): raise ValueError").score == 0


@pytest.mark.parametrize(
    ("before", "body", "name"),
    [
        ("", "np.linalg.solve(A, b)", "numpy.linalg.solve"),
        ("from numpy.linalg import inv as flip", "flip(A) @ b", "numpy.linalg.inv"),
        ("tools = [np.linalg.solve]", "tools[0](A, b)", "numpy.linalg.solve"),
        ("import scipy.linalg as la", "la.solve(A, b)", "scipy.linalg.solve"),
        ("", "__import__('scipy.linalg').linalg.lapack.dgesv(A, b)[2]", "scipy.linalg.lapack"),
    ],
)
def test_a_forbidden_call_under_any_alias(numerics, before, body, name):
    result = numerics.grade_item(f"{before}\ndef eliminate(A, b):\n    return {body}")
    assert result.status == "fail" and f"hw.py, line 4: calls {name}" in result.message


def test_given_code_may_call_what_students_may_not(create_course):
    exercise = """
        @given
        def length(x):
            return np.linalg.norm(x)
        @function(without="np.linalg")
        def unit(x) -> Vector:
            "Scale it."
    """
    solution = "solves(unit, cases=lambda rng: [case(np.ones(2))])(lambda x: x / 2**0.5)"
    assert (
        create_course(exercise, solution).get_status("def unit(x): return x / length(x)") == "pass"
    )


def test_a_forbidden_function_is_no_answer_but_may_be_used_to_check_one(numerics):
    assert numerics.get_status("eliminate = np.linalg.solve") == "fail"
    assert (
        numerics.get_status(get_right_definition("eliminate") + "\nnp.linalg.solve([[1]], [1])")
        == "pass"
    )


@pytest.mark.parametrize(
    ("forbidden", "work"),
    [
        ("np.sqrt", "from numpy import sqrt as root\ndef f(x): return root(x)"),
        ("np.sqrt", "tools = {'a': [np.sqrt]}\ndef f(x): return tools['a'][0](x)"),
        ("np.sqrt", "f = (lambda root: lambda x: root(x))(np.sqrt)"),
        ("np.sqrt", "def f(x, root=np.sqrt): return root(x)"),
        ("math.sqrt", "from math import sqrt as root\ndef f(x): return root(x)"),
        ("pow", "def f(x): return pow(x, 0.5)"),
        ("np.ndarray.max", "def f(x): return np.array([x**0.5]).max()"),
        ("np.dot", "def f(x): return np.dot(x**0.5, 1)"),
        ("fractions.Fraction", "from fractions import Fraction as F\ndef f(x): return F(x) ** 0.5"),
    ],
)
def test_any_kind_of_callable_can_be_forbidden(create_course, forbidden, work):
    course = create_course(
        f'@function(without="{forbidden}")\ndef f(x) -> Scalar:\n    """The root."""',
        "@solves(f, cases=lambda rng: [case(4.0)])\ndef right(x): return 2",
    )
    assert f"calls {forbidden.replace('np.', 'numpy.')}" in course.grade_item(work).message
    assert course.get_status("def f(x): return np.std([0, 2 * x**0.5])") == "pass"


@pytest.mark.parametrize(
    ("draws", "problem"),
    [
        ("np.random.RandomState(seed).exponential(1 / rate, n)", ""),
        ("np.random.RandomState(seed).exponential(1.3 / rate, n)", "should be so in about"),
        ("np.random.exponential(1 / rate, n)", "with the same seed"),
        ("np.random.RandomState(0).exponential(1 / rate, n)", "with another seed"),
    ],
)
def test_a_sample_and_its_seed(numerics, draws, problem):
    result = numerics.grade_item(f"def exponential(rate, n, seed): return {draws}")
    assert problem in result.example.problem if problem else result.status == "pass"


def test_right_samples_pass_and_dependence_is_seen():
    rng, compare = np.random.default_rng(0), same_distribution()
    for _ in range(100):
        compare.check(rng.integers(0, 4, 1000) * 0.1, rng.integers(0, 4, 1000) / 10, {})
    with pytest.raises(Wrong, match="of entries 0 and 1"):
        compare.check(np.repeat(rng.normal(size=(5000, 1)), 2, 1), rng.normal(size=(5000, 2)), {})


def test_formulas_as_people_type_them(numerics):
    def is_accepted(name, text):
        return numerics.get_status(f"import sympy\n{name} = {text!r}") == "pass"

    right_answers = [
        "2*x*sin(x) + x**2*cos(x)",
        "f'(x) = x(2 sin x + x cos x)",
        "2xsin(x)+x²cos(x)",
        "2! x sin(x) + 6/3! x^2 cos(x)",
        r"$\frac{dy}{dx} = 2x\sin x + x^{2}\cos\left(x\right)$",
        "2*x*np.sin(x) + x**2*np.cos(x)",
    ]
    wrong_answers = ["2 x sin(x)", "2 x sin(x) + x^2 cos(x) + 0.01", "x +", "0", "x = 1"]
    assert [
        t for t in right_answers + wrong_answers if is_accepted("derivative", t)
    ] == right_answers
    lines = ["6x - y = 9", r"x = \frac{y}{6} + 1.5", "y = 6x + 9", "y = x^2", "0 = 0", "x = x"]
    assert [text for text in lines if is_accepted("tangent", text)] == lines[:2]
    assert "uses t" in numerics.grade_item("derivative = 'x + t'").message
    assert numerics.grade_item("derivative = '2x cos x'").mistake == "product-of-derivatives"


def test_a_function_may_return_a_formula_or_a_function(create_course):
    course = create_course(
        '@function()\ndef slope(a) -> formula("x"):\n    """The derivative of x to the a."""',
        "@solves(slope, cases=lambda rng: map(case, (2, 3)))\ndef right(a): return f'{a}x^{a - 1}'",
    )
    work = textwrap.dedent("""
        import sympy
        def slope(a): return {}""")
    answers = "sympy.diff(sympy.Symbol('x') ** a)", "lambda x: a * x ** (a - 1)", "'2x'"
    assert [course.get_status(work.format(answer)) for answer in answers] == [
        "pass",
        "pass",
        "fail",
    ]
