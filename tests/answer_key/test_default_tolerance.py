"""The default tolerance accepts other methods and single precision, and no near miss."""

import textwrap

import pytest

from grader.answer_key.sheet_key import SheetKey

IMPORTS = "import math\nimport numpy as np\nimport scipy.optimize, scipy.integrate\n"


def define(name, parameters, body):
    statements = body if "return " in body else f"return {body}"
    return f"def {name}({parameters}):\n{textwrap.indent(statements, '    ')}\n"


@pytest.fixture
def set_question(create_course):
    """Sets `f` on 20 cases, whose arguments may read `rng` and their index `n`."""

    def create(parameters, arguments, reference, form="Array", options=""):
        course = create_course(
            f'@function({options})\ndef f({parameters}) -> {form}:\n    """Return it."""',
            f"{IMPORTS}@solves(f, cases=lambda rng: (case({arguments}) for n in range(20)))\n"
            + define("right", parameters, reference),
        )
        course.grade = lambda body, seed=0: course.grade_item(
            IMPORTS + define("f", parameters, body), seed=seed
        )
        course.find_defects = lambda: " ".join(
            SheetKey(course.course, course.sheet, 0, False)
            .get_item_key(course.sheet.items["f"])
            .defects
        )
        return course

    return create


HINGE = "np.maximum(0, 1 - y * (X @ w)).mean()"
DECAY = "slope, height = np.polyfit(t, np.log(y), 1)\nreturn np.exp(height), {}slope"
RIDGE = "np.linalg.solve(X.T @ X + {} * np.eye(3), X.T @ y)"
RULE = "x = np.linspace(0, b, 41)\nreturn scipy.integrate.{}(np.exp(x), x=x)"
ROOTS = "d = np.sqrt(b * b - 4 * c)\nreturn (-b - d) / 2, {}"


@pytest.mark.parametrize(
    ("parameters", "arguments", "reference", "other", "near_misses"),
    [
        (
            "X, y, w",
            "rng.normal(size=(40, 4)) * 6, rng.choice([-1, 1], 40), rng.normal(size=4) * 2",
            f"{HINGE} + 5e-4 * w @ w",
            "sum(max(0, 1 - t * (x @ w)) for x, t in zip(X, y)) / 40 + w @ w / 2000",
            [HINGE, f"{HINGE} + 1e-3 * w @ w"],
        ),
        (
            "t, y",
            "np.linspace(0, 99, 9), 5e3 * np.exp(-rng.uniform(2, 4) * np.linspace(0, 0.099, 9))",
            DECAY.format("-"),
            "y[0], np.log(y[0] / y[-1]) / t[-1]",
            [DECAY.format("+")],
        ),
        ("x", "rng.normal(size=2000)", "x.var(ddof=1)", "np.cov(x)", ["x.var()"]),
        (
            "X, y",
            "rng.normal(size=(200, 3)), rng.normal(size=200)",
            RIDGE.format(0.1),
            "X.T @ np.linalg.solve(X @ X.T + 0.1 * np.eye(200), y) if X.dtype == float else "
            + RIDGE.format(0.1),
            [RIDGE.format(0)],
        ),
        (
            "k",
            "rng.uniform(0.5, 1.2)",
            "y = 1\nfor _ in range(1000): y += k * y / 1000\nreturn y",
            "(1 + float(k) / 1000) ** 1000",
            ["np.exp(k)"],
        ),
        (
            "b",
            "rng.uniform(1, 2)",
            RULE.format("trapezoid"),
            "np.expm1(b) * b / 80 / np.tanh(b / 80)",
            [RULE.format("simpson")],
        ),
        (
            "b, c",
            "10 ** (1 + 8 * n / 19), rng.uniform(1, 2)",
            ROOTS.format("2 * c / (-b - d)"),
            ROOTS.format("c / ((-b - d) / 2)"),
            [ROOTS.format("(d - b) / 2")],
        ),
        (
            "x",
            "rng.integers(40, 99, 50)",
            "x - x.mean()",
            "x - x.sum() / 50",
            ["x - x.mean() - 0.01"],
        ),
        (
            "x",
            "np.cos(np.pi * np.arange(8) / 2) * rng.uniform(1, 2)",
            "np.fft.fft(x)",
            "np.exp(-0.25j * np.pi * np.outer(range(8), range(8))) @ x",
            ["np.fft.fft(x) * 1.001"],
        ),
        (
            "x",
            "np.cos(np.pi * (n % 5 + 1) * np.arange(16) / 8) * rng.uniform(1, 2)",
            "np.fft.fft(x)",
            "np.exp(-0.125j * np.pi * np.outer(range(16), range(16))) @ x",
            ["np.fft.fft(x) * 1.0002"],
        ),
        (
            "x, labels",
            "rng.normal(3, 1, 900), np.arange(900.0) % 3",
            "[x[labels == k].mean() for k in range(3)]",
            "np.bincount(labels.astype(int), x) / 300",
            ["np.bincount(labels.astype(int), x) / 300.1"],
        ),
        (
            "A",
            "rng.normal(size=(3, 3 - (n % 5 == 0))) @ rng.normal(size=(3 - (n % 5 == 0), 3))",
            "np.linalg.det(A)",
            "np.linalg.eigvals(A).prod().real",
            ["np.linalg.det(A) * 1.001"],
        ),
        (
            "x",
            "rng.uniform(1, 99)",
            "r = x\nwhile abs(r * r - x) > 1e-12 * x: r = (r + x / r) / 2\nreturn r",
            "x ** 0.5",
            ["round(x ** 0.5, 3)"],
        ),
    ],
)
def test_only_near_misses_fail(set_question, parameters, arguments, reference, other, near_misses):
    course = set_question(parameters, arguments, reference)
    casts = "".join(f"{name} = np.float32({name})\n" for name in parameters.split(", "))
    single_precision = casts + (other if "return " in other else f"return {other}")
    assert course.find_defects() == ""
    for seed in range(3):
        statuses = [
            course.grade(body, seed).status for body in (other, single_precision, *near_misses)
        ]
        assert statuses == ["pass", "pass", *["fail"] * len(near_misses)], seed


BISECTION = """low, high = 0, x + 1
while high - low > 1e-3:
    middle = (low + high) / 2
    low, high = (low, middle) if middle * middle > x else (middle, high)
return middle"""
RESIDUAL = "w = 0 * x\nwhile np.linalg.norm(x - 1.2 * w) > {}: w = w + x - 1.2 * w\n"
RESIDUAL += "return np.linalg.norm(x - 1.2 * w)"


@pytest.mark.parametrize(
    ("arguments", "reference", "other", "defect"),
    [
        (
            "10 ** rng.uniform(-7, -1)",
            "x * (1 / np.sqrt(1 - x**2) - 1)",
            "x * np.expm1(-np.log1p(-x * x) / 2)",
            "loses digits",
        ),
        (
            "10 ** rng.uniform(-8, 0)",
            "(1 - np.cos(x)) / x**2",
            "2 * (np.sin(x / 2) / x) ** 2",
            "loses digits",
        ),
        ("rng.uniform(1, 99)", BISECTION, "x ** 0.5", "stops early"),
        (
            "rng.uniform(1, 2)",
            "scipy.integrate.solve_ivp(lambda t, y: -y, (0, 3), [x]).y[0, -1]",
            "x * np.exp(-3)",
            "stops early",
        ),
        ("rng.normal(size=5)", RESIDUAL.format(1e-9), RESIDUAL.format(1e-13), "stops early"),
        ("rng.uniform(1, 2, 9)", "(x - x.mean()).sum()", "1e-9", "mostly noise"),
        ("n + 3", "sum(math.cos(2 * math.pi * k / x) for k in range(x))", "0", "mostly noise"),
        ("n / 10", "1.5 + (x >= 0.3)", "1.5 + (x / 3 >= 0.1)", "sits on a threshold"),
    ],
)
def test_an_answer_that_turns_on_a_defect_is_pending(
    set_question, arguments, reference, other, defect
):
    course = set_question("x", arguments, reference)
    assert defect in course.find_defects()
    statuses = [course.grade(body).status for body in (reference, other, "-7")]
    assert statuses == ["pass", "pending", "fail"]


@pytest.mark.parametrize(
    ("arguments", "reference", "compare", "other", "wrong"),
    [
        ("n / 10", "1.5 + (x >= 0.3)", "close_to(1e-5)", "2.5 - (x < 0.3)", "1.5 + (x > 0.3)"),
        ("rng.uniform(1, 99)", BISECTION, "close_to(1e-2)", "x ** 0.5", "x ** 0.49"),
        ("rng.uniform(1, 2, 9)", "(x - x.mean()).sum()", "close_to(absolute=1e-8)", "0", "1e-7"),
        ("rng.uniform(1, 2, 9)", "(x - x.mean()).sum()", "close_to(1e-3)", "1e-5", "1e-3"),
        (
            "2 * n",
            "1 / math.factorial(x)",
            "close_to(1e-5, absolute=0)",
            "math.exp(-math.lgamma(x + 1))",
            "(x < 30) / math.factorial(x)",
        ),
        (
            "rng.uniform(1, 2)",
            "[5000 * x, 0.003]",
            "close_to(1e-3)",
            "[5000 * x, -0.003]",
            "[5010 * x, 0.003]",
        ),
    ],
)
def test_a_stated_tolerance_overrides_the_default(
    set_question, arguments, reference, compare, other, wrong
):
    course = set_question("x", arguments, reference, options=f"compare={compare}")
    assert course.find_defects() == ""
    assert [course.grade(body).status for body in (other, wrong)] == ["pass", "fail"]


def test_a_discrete_result_on_ordinary_cases_has_no_defect(set_question):
    course = set_question(
        "A",
        "rng.normal(size=(5, 2)) @ rng.normal(size=(2, 5))",
        "np.linalg.matrix_rank(A) + len(A) // 5",
        "int",
    )
    assert course.find_defects() == ""
    assert [course.grade(body).status for body in ("3", "4")] == ["pass", "fail"]


def test_an_ill_conditioned_case_passes_no_near_miss_in_double_precision(set_question):
    course = set_question("x", "rng.normal(1e4, 1, 300)", "x.var(ddof=1)", "Scalar")
    bodies = "(x @ x - x.sum() ** 2 / 300) / 299", "np.float32(x).var(ddof=1)", "x.var()", "2"
    assert [course.grade(body).status for body in bodies] == ["pass", "pass", "pending", "fail"]


def test_a_near_miss_is_told_how_many_digits_agree(set_question):
    result = set_question("x", "rng.uniform(1, 2)", "x", "Scalar").grade("x + 4e-4")
    assert "4 significant digits agree, and 6 are needed" in result.example.problem


@pytest.mark.parametrize(
    ("draws", "defect", "status"), [(2000, "too few draws", "pending"), (10_000, "", "fail")]
)
def test_a_spread_that_is_too_wide_never_passes(set_question, draws, defect, status):
    resample = f"np.random.choice(np.arange(40.0), ({draws}, {{}})).mean(axis=1) + x"
    course = set_question("x", "n", resample.format(40), "Vector", "compare=same_distribution()")
    assert defect in course.find_defects() and bool(defect) == bool(course.find_defects())
    statuses = [course.grade(resample.format(size)).status for size in (40, 26)]
    assert statuses == ["pass", status]
