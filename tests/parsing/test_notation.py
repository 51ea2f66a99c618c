"""Typed mathematics: how it is parsed, and how formulas and equations are compared."""

import math
import random
import subprocess
import sys
import time

import numpy as np
import pytest

from grader.coercion.arrays import coerce_scalar
from grader.coercion.conditions import Wrong
from grader.coercion.expressions import evaluate_text
from grader.model.errors import CourseError
from grader.parsing.notation.grammar import parse_readings
from grader.parsing.notation.tree import NotationError, evaluate_tree, format_tree

from support.commands import run_grade
from support.courses import SmallCourse
from support.samples import write_files

# Each item's answer type and reference.
ITEMS = {
    "double_angle": ('formula("x")', "sin(2x)"),
    "typed_reference": ('formula("x")', "2 sin x cos x"),
    "secant": ('formula("x")', "sin(x)/cos(x)^2"),
    "chain": ('formula("x")', "2*x*cos(x**2)"),
    "arctangent": ('formula("x")', "atan(x)"),
    "cotangent": ('formula("x")', "1/tan(x)"),
    "by_parts": ('formula("x")', "(x - 1) exp(x)"),
    "power": ('formula("x")', "2**x"),
    "double": ('formula("x")', "2x"),
    "identity": ('formula("x")', "x"),
    "positive": ('formula("x", between=(0.3, 1.7))', "x"),
    "shifted": ('formula("x")', "x + 2e - 3"),
    "logarithm": ('formula("x")', "ln(x^2)"),
    "ramp": ('formula("x", between=(-3, 3))', "max(x, 0)"),
    "sigmoid": ('formula("x")', "1/(1 + e^(9x))"),
    "tiny": ('formula("m r")', "6.674e-11 m/r^2"),
    "alternating": ('formula("n")', "(-1)^n/n!"),
    "wave": ('formula("ω t")', "e^(i omega t)"),
    "root_slope": ('formula("x")', "1/(2 sqrt(x))"),
    "spread": ('formula("s n")', "sqrt(s^2 n)"),
    "integral": ('formula("x", up_to_constant=True)', "(x - 1) e^x"),
    "log_integral": ('formula("x", up_to_constant=True)', "ln|x|"),
    "piecewise_constant": ('formula("x", up_to_constant=True)', "atan(x)"),
    "line": ('equation("x y")', "y = 6x - 9"),
    "exponential": ('equation("x y")', "y = e^x"),
    "circle": ('equation("x y")', "x^2 + y^2 = 4"),
    "hyperbola": ('equation("x y")', "y = 1/(x - 100)"),
    "axis": ('equation("x y")', "y = 0"),
    "periodic": ('equation("x y")', "y = sin x"),
    "energy": ('equation("E m")', "E = 9e16 m"),
    "pendulum": ('equation("T L", between=(0.3, 1.7))', "T = 2 pi sqrt(L/9.8)"),
    "falling": ('equation("x y", between=(0.3, 1.7))', "y = -x - 1"),
    "plane": ('hyperplane("x y")', "y = 3x - 5"),
    "pair": ('tuple[formula("x"), Scalar]', ("ln(x^2)", 1 / 3)),
    "number": ("Scalar", "1/(2 pi)"),
}
# Item, answer and status. A tuple holds an answer as source code.
VERDICTS = [
    ("double_angle", "2 sin x cos x", "pass"),
    ("double_angle", "2 sin(x cos x)", "fail"),
    ("typed_reference", "sin 2x", "pass"),
    ("secant", r"\sec x \tan x", "pass"),
    ("chain", r"2x\cos x^2", "pass"),
    ("chain", "2x cos(x)^2", "fail"),
    ("arctangent", r"\tan^{-1}(x)", "pass"),
    ("cotangent", r"\tan^{-1}(x)", "fail"),
    ("by_parts", "xeˣ − eˣ", "pass"),
    ("power", "2ˣ", "pass"),
    ("double", "2ˣ", "fail"),
    ("double", "d/dx(x^2) = 2x", "pass"),
    ("double", "x[1, 2]", "fail"),
    ("double", "2.00001x", "pass"),
    ("double", "2.002x", "fail"),
    ("identity", "abs(x)", "fail"),
    ("identity", "e^(ln x)", "pass"),
    ("identity", "sqrt(x - 9)^2 + 9", "fail"),
    ("identity", "x + 0 sqrt(-1 - x^2)", "fail"),
    ("positive", "abs(x)", "pass"),
    ("logarithm", "2 ln x", "pass"),
    ("logarithm", "2 ln|x|", "pass"),
    ("logarithm", ("lambda x: 2 * math.log(x)",), "pass"),
    ("logarithm", ("2 * sympy.log(x)",), "pass"),
    ("logarithm", "ln(x)^2", "fail"),
    ("ramp", "(x + |x|)/2", "pass"),
    ("ramp", ("sympy.Piecewise((x, x > 0), (0, True))",), "pass"),
    ("ramp", "x", "fail"),
    ("sigmoid", "1 - 1/(1 + e^(-9x))", "pass"),
    ("tiny", "6.674×10⁻¹¹ m r^-2", "pass"),
    ("tiny", "6.6e-11 m/r^2", "fail"),
    ("alternating", r"\frac{(-1)^n}{n!}", "pass"),
    ("alternating", ("(-1) ** (n := sympy.Symbol('n')) / sympy.factorial(n)",), "pass"),
    ("alternating", ("lambda n: (-1) ** n / math.gamma(n + 1)",), "pass"),
    ("alternating", "(-1)^(n + 1)/n!", "fail"),
    ("wave", r"\cos\omega t + i\sin ωt", "pass"),
    ("wave", "cos ωt", "fail"),
    ("root_slope", "1/2√x", "pass"),
    ("root_slope", "1/2 √x", "fail"),
    ("spread", "|s| √n", "pass"),
    ("spread", "s sqrt(n)", "pending"),
    ("spread", "s n", "fail"),
    ("integral", "x e^x - e^x + C x", "fail"),
    ("integral", "x e^x - e^x + K", "pass"),
    ("integral", "X e^X - e^X + c_1", "pass"),
    ("integral", "C (x - 1) e^x", "fail"),
    ("integral", ("(x - 1) * sympy.exp(x) + sympy.Symbol('C')",), "pass"),
    ("log_integral", "ln(3x) + C", "pass"),
    ("log_integral", "2 ln|x|", "fail"),
    ("piecewise_constant", "-atan(1/x)", "pass"),
    ("piecewise_constant", "atan((x - 1)/(x + 1))", "pass"),
    ("piecewise_constant", "atan(1/x)", "fail"),
    ("line", "y(x) = 6x - 9", "pass"),
    ("line", "(y - 6x + 9)^2 = 0", "pass"),
    ("line", "(y - 9)/(x - 3) = 6", "pass"),
    ("line", "x = 0.16667y + 1.5", "pass"),
    ("line", ("sympy.Eq(sympy.Symbol('y') + 9, 6 * x)",), "pass"),
    ("line", ("lambda x, y: y - 6 * x + 9",), "pass"),
    ("line", "(x + 3)^2 - x^2 - 18 = y", "pass"),
    ("line", "(x - 3)^2 + y^2 + 0.25 = x^2 + (y - 0.5)^2", "pass"),
    ("line", "y = 6.01x - 9", "fail"),
    ("line", "(y - 6x + 9)(y - 50) = 0", "fail"),
    ("line", "y^2 = (6x - 9)^2", "fail"),
    ("exponential", "ln y = x", "pass"),
    ("exponential", "y e^-x = 1", "pass"),
    ("exponential", "ln|y| = x", "fail"),
    ("circle", "sqrt(x^2 + y^2) = 2", "pass"),
    ("circle", "y = sqrt(4 - x^2)", "fail"),
    ("hyperbola", "(x - 100) y = 1", "pass"),
    ("axis", "e^y = 1", "pass"),
    ("axis", "x y = 0", "fail"),
    ("periodic", "y = cos(x - pi/2)", "pass"),
    ("periodic", "x = asin y", "fail"),
    ("energy", "m = E/9e16", "pass"),
    ("energy", "E = 8e16 m", "fail"),
    ("pendulum", "9.8 T^2 = 4 pi^2 L", "pass"),
    ("falling", "2x + 2y = -2", "pass"),
    ("falling", "x + y = -2", "fail"),
    ("plane", "(y - 1)/(x - 2) = 3", "pass"),
    ("pair", ("('2 ln x', 0.33)",), "pass"),
    ("pair", ("('2.002 ln x', 0.33)",), "fail"),
    ("pair", ("('2 ln x', 0.3)",), "fail"),
    ("number", "1/2π", "pass"),
    ("number", "1/2 π", "fail"),
]
HEADER = "import math, sympy\nx = sympy.Symbol('x')\n"


@pytest.fixture(scope="module")
def formula_course(tmp_path_factory, course_launcher):
    exercise = [f'{name} = value("Give it.", {form})' for name, (form, _) in ITEMS.items()]
    solution = [f"solves({name})(lambda: {text!r})" for name, (_, text) in ITEMS.items()]
    files = {
        "exercises/week/ex01_it.py": "\n".join(['"""It."""', "from grader import *", *exercise]),
        "solutions/week/ex01_it.py": "\n".join(
            ["from grader import *", "from exercises.week.ex01_it import *", *solution]
        ),
    }
    return SmallCourse(write_files(tmp_path_factory.mktemp("formulas"), files), course_launcher)


@pytest.mark.parametrize("is_student_copy", [False, True])
def test_verdicts(formula_course, tmp_path, is_student_copy):
    course = formula_course.build_student_copy(tmp_path) if is_student_copy else formula_course
    remaining, actual = list(VERDICTS), []
    while remaining:  # one answer to each item in a submission
        rows = {row[0]: row for row in remaining}
        sources = (
            f"{n} = {a[0] if isinstance(a, tuple) else repr(a)}" for n, a, _ in rows.values()
        )
        results = course.grade_items(HEADER + "\n".join(sources))
        actual += [(name, answer, results[name].status) for name, answer, _ in rows.values()]
        remaining = [row for row in remaining if row not in rows.values()]
    assert set(actual) - set(VERDICTS) == set()


@pytest.mark.parametrize(
    ("work", "expected"),
    [
        ("shifted = 'x + 2e-3'", "It was read as x + 0.002."),
        ("number = '2e-3'", "It was read as 0.002."),
        ("identity = 'sqrt(x - 9)'", "too few"),
        ("identity = 'x + t'", "uses t"),
        ("identity = 'x +'", "cannot be read"),
    ],
)
def test_feedback_explains_the_reading(formula_course, work, expected):
    result = formula_course.grade_item(work)
    assert result.status == "fail" and expected in result.message


def test_a_function_is_compared_as_a_value_is(create_course):
    course = create_course(
        '@function()\ndef f(a) -> formula("x"):\n    """The logarithm of x to the a."""',
        "@solves(f, cases=lambda rng: map(case, (2, 4)))\ndef right(a): return f'ln(x^{a})'",
    )
    answers = "f'{a} ln x'", "f'{a * 1.0001} ln|x|'", "f'{a * 1.001} ln x'", "f'{a} ln(x - 9)'"
    statuses = [course.get_status(f"def f(a): return {answer}") for answer in answers]
    assert statuses == ["pass", "pass", "fail", "fail"]


def test_a_stated_tolerance_applies_at_each_point(create_course):
    course = create_course(
        "v = value('It.', formula('x'), compare=close_to(0.1))", "solves(v)(lambda: 'ln(x^2)')"
    )
    assert [course.get_status(f"v = '2 ln x + {c}'") for c in (0.05, 0.2)] == ["pass", "fail"]


def test_a_reference_defined_at_too_few_points_is_an_error(create_course):
    course = create_course("v = value('It.', formula('x'))", "solves(v)(lambda: 'sqrt(x - 9)')")
    with pytest.raises(CourseError, match="too few"):
        course.grade_item("v = 'x'")


@pytest.mark.skipif(sys.platform != "linux", reason="the audit needs the sandbox")
def test_the_audit_shows_readings_and_names_references_that_need_a_range(formula_course):
    output = run_grade("audit", "--course", formula_course.root, "--seeds", 1, status=1).stdout
    failures = [line for line in output.splitlines() if line.startswith("FAIL")]
    assert len(failures) == 1 and failures[0].startswith("FAIL spread")
    assert "sqrt(s^2*n)" in failures[0] and "between=(0.1, 10)" in failures[0]
    assert "typed_reference is read as 2*sin(x)*cos(x)" in output


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-8½", -8.5),
        ("1.5x10^3", 1500),
        ("cbrt(-8)", -2),
        (r"1\frac12", 1.5),
        ("1 1/2", 1.5),
        (r"2\frac{3}{2}", 3),
        (r"2^2\frac12", 2),
        (r"\binom{5}{2}", 10),
        ("78.539 816", 78.539816),
        ("1 000 000", 1e6),
        ("≈ 1_000", 1000),
        ("max = 3", 3),
        ("1,234.5", 1234.5),
        ("1,000,000", 1e6),
        (r"12.5\%", 0.125),
        (r"\sin 30^\circ", 0.5),
        ("0{,}354", 0.354),
        ("max(1,2)", 2),
        (r"\sqrt[3]{-8}", -2),
        ("-2^2", -4),
        ("2^3^2", 512),
        (r"\log_2 8", 3),
        ("SQRT(4) PI", 2 * math.pi),
        ("\frac{\tan 1}{2}", math.tan(1) / 2),
    ],
)
def test_a_number_is_read(text, expected):
    assert coerce_scalar(text) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1/2x", ["(1/2)*x", "1/(2*x)"]),
        ("e^2x", ["e^2*x", "e^(2*x)"]),
        ("√2x", ["sqrt(2)*x", "sqrt(2*x)"]),
        ("sin x/2", ["sin(x)/2", "sin(x/2)"]),
        ("cos x e^x", ["cos(x)*e^x", "cos(x*e^x)"]),
        ("acos(x)", ["arccos(x)", "a*cos(x)"]),
        ("50%", ["50*0.01", "50"]),
        ("30°", ["30*(pi/180)", "30"]),
        ("sin 30°", ["sin(30*(pi/180))"]),
        ("x^2a", ["x^2*a"]),
        ("cos 2 x", ["cos(2*x)"]),
        ("max(x,a) = 1", ["max(x, a) = 1"]),
    ],
)
def test_usual_readings(text, expected):
    assert list(map(format_tree, parse_readings(text, ["a", "x"]))) == expected


@pytest.mark.parametrize(
    "text",
    [
        "x2",
        "0.(3)",
        "x[1]",
        "x_i",
        "Ei(x)",
        "3!!",
        "10 % 3",
        "x % 2",
        "2 3",
        "x^2 100",
        r"\overline{x}",
        r"\int x",
        r"x \pm 1",
        r"2\mathrm{ax}",
    ]
    + [r"\xi", "x < 1", "sin", "ln^-1 x", "10{,}000", "x'", r"\|x\|", "5 // 2", "min(x)"],
)
def test_unknown_notation_is_refused(text):
    with pytest.raises(NotationError):
        parse_readings(text, ["a", "x"])


HOSTILE = {
    "tower": "9**9**9**9",
    "factorial": "(9^99)!",
    "binomial": r"\binom{9^99}{9^98}",
    "brackets": "(" * 240 + "1" + ")" * 240,
    "exponents": "2^" * 240 + "2",
    "fractions": r"1\frac{" * 45 + "1" + "}{1}" * 45,
    "labels": "a," * 249,
    "digits": "1" * 2**20,
    "commas": "1," * 2**19,
    "spaces": " " * 2**20 + "x",
    "macro": r"\def\a{\a\a}\a",
    "code": "__import__('os').getpid()",
}


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_text_is_refused_quickly(name):
    start = time.process_time()
    with pytest.raises(Wrong):
        coerce_scalar(HOSTILE[name])
    assert time.process_time() - start < 0.5


def test_nested_fractions_are_parsed_once():
    start = time.process_time()
    assert evaluate_text(r"1\frac{" * 18 + "1" + "}{1}" * 18) == 1
    assert time.process_time() - start < 0.5


def test_a_numeric_literal_does_not_import_the_parser():
    code = (
        "import sys, grader.pipeline; from grader.coercion.arrays import coerce_scalar as parse;"
        "assert parse('-0.25') == parse(-0.25) and 'grader.parsing.notation' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


SUM, PRODUCT, POWER, ATOM = range(4)
POINT = {"x": 0.73, "theta": 1.31}
SUPERSCRIPTS = str.maketrans("-23", "⁻²³")


def generate_expression(rng, style, depth):
    """Return random text, its precedence, and its value at POINT by Python's arithmetic."""

    def choose(text, unicode, latex):
        return {"text": text, "unicode": unicode, "latex": latex}[style]

    def generate_operand(min_precedence):
        text, precedence, value = generate_expression(rng, style, depth - 1)
        if precedence < min_precedence:
            text = choose(f"({text})", f"({text})", rf"\left({text}\right)")
        return text, value

    def generate_leaf():
        number = rng.choice([2, 3, 12, 0.5])
        theta, pi = choose("theta", "θ", r"\theta "), choose("pi", "π", r"\pi ")
        return rng.choice([(str(number), number), ("x", 0.73), (theta, 1.31), (pi, math.pi)])

    if depth == 0:
        text, value = generate_leaf()
        return text, ATOM, value
    kind = rng.choice(["+", "-", "*", "implied", "/", "^", "call", "bare", "sqrt", "abs", "exp"])
    if kind in "+-":
        (a, u), (b, v) = generate_operand(SUM), generate_operand(PRODUCT)
        sign = kind if kind == "+" else choose("-", "−", "-")
        return rng.choice(["", " "]).join([a, sign, b]), SUM, u + v if kind == "+" else u - v
    if kind == "*":
        (a, u), (b, v) = generate_operand(PRODUCT), generate_operand(POWER)
        return a + choose("*", rng.choice("·×"), r" \cdot ") + b, PRODUCT, u * v
    if kind == "implied":
        (a, u), (b, v) = generate_leaf(), generate_operand(POWER)
        b = f"({b})" if b[0].isdigit() or b.startswith(r"\frac") else b
        return a + rng.choice(["", " "]) + b, PRODUCT, u * v
    if kind == "/":
        (a, u), (b, v) = generate_operand(PRODUCT), generate_operand(POWER)
        return choose(f"{a}/{b}", f"{a} ÷ {b}", rf"\frac{{{a}}}{{{b}}}"), PRODUCT, u / v
    if kind == "^":
        (a, u), n = generate_operand(ATOM), rng.choice([2, 3, -2])
        power = choose(f"{rng.choice(['^', '**'])}{n}", str(n).translate(SUPERSCRIPTS), f"^{{{n}}}")
        return a + power, POWER, u**n
    if kind == "bare":
        (a, u), (b, v) = generate_leaf(), generate_leaf()
        square = choose("^2", "²", "^2")
        text = f"{choose('sin', 'sin', r'\sin')}{square} {a} {choose('cos', 'cos', r'\cos')} {b}"
        return text, PRODUCT, math.sin(u) ** 2 * math.cos(v)
    a, u = generate_operand(SUM)
    if kind == "sqrt":
        return choose(f"sqrt({a})", f"√({a})", rf"\sqrt{{{a}}}"), ATOM, math.sqrt(u)
    if kind == "abs":
        bars = f"abs({a})" if "|" in a else f"|{a}|"
        return choose(f"abs({a})", bars, rf"\left|{a}\right|"), ATOM, abs(u)
    if kind == "exp":
        return choose(f"exp({a})", f"e^({a})", f"e^{{{a}}}"), POWER, math.exp(u)
    name, function = rng.choice([("cos", math.cos), ("arctan", math.atan), ("ln", math.log)])
    return choose(f"{name}({a})", f"{name}({a})", rf"\{name}({a})"), POWER, function(u)


@pytest.mark.parametrize("style", ["text", "unicode", "latex"])
def test_random_expressions_are_read_back(style):
    rng, checked_count = random.Random(style), 0
    while checked_count < 400:
        try:
            text, _, expected = generate_expression(rng, style, rng.randint(1, 4))
        except ArithmeticError, ValueError:  # outside a function's domain
            continue
        tree = parse_readings(text, POINT)[0]
        with np.errstate(all="ignore"):
            assert evaluate_tree(tree, POINT) == pytest.approx(expected, rel=1e-6), text
            reread = parse_readings(format_tree(tree), POINT)[0]
            assert evaluate_tree(reread, POINT) == pytest.approx(expected, rel=1e-6), text
        checked_count += 1
