"""The defaults suit answers of any size, and no secret reaches a student copy."""

import struct
import zlib

import pytest

from grader.serialization import exact

FUNCTION = '''
@function({options})
def f(x: Vector) -> {form}:
    """Return it."""
'''
SOLVER = """
@solves(f, cases=lambda rng: (case(rng.uniform(1, 2, n)) for n in range(2, 22)))
def right(x):
    return {}
"""


def build_function(result):
    return f"def f(x): return {result}"


@pytest.mark.parametrize(
    ("form", "options", "right", "also_right", "wrong"),
    [
        (
            "tuple[Scalar, Vector]",
            "parts=('rss', 'w')",
            "1e5 * x[0], 3 * x[:2]",
            "1e5 * x[0] + 0.9, 3 * x[:2] + 1e-5",
            "1e5 * x[0], [0, 0]",
        ),
        (
            "dict",
            "",
            "dict(a=x[0], b=1e-4 * x)",
            "dict(b=x / 1e4, a=x[0])",
            "dict(a=x[0], b=0 * x)",
        ),
        ("Scalar", "", "1e-40 * x[0]", "x[0] / 1e40", "0"),
        ("Scalar", "", "10.0 ** -len(x)", "0.1 ** len(x)", "round(0.1 ** len(x), 5)"),
        (  # only a few of the answers are tiny
            "Scalar",
            "",
            "x[0] * (1e-20 if len(x) > 17 else 1)",
            "x[0] / (1e20 if len(x) > 17 else 1)",
            "x[0] * (len(x) <= 17)",
        ),
        ("Scalar", "", "2500 + len(x)", "2500.000001 + len(x)", "2501 + len(x)"),
        ("int", "", "2500 + len(x)", "np.float32(2500 + len(x))", "2500.1 + len(x)"),
        ("int", "", "7 ** (50 + len(x))", "pow(7, 50 + len(x))", "7 ** (50 + len(x)) + 1"),
        ("Scalar", "compare=close_to(0)", "x[0]", "x[0]", "x[0] + 1e-12"),
        ("tuple[Scalar, Scalar]", "", "x[0], 0.0", "x[0], 1e-6", "x[0], 0.01"),
        # The second component is zero except for round-off.
        ("tuple[Scalar, Scalar]", "", "x[0], (x - x.mean()).sum()", "x[0], 0", "x[0], 0.01"),
        ("Vector", "", "x[x > 1.9]", "[a for a in x if a > 1.9]", "[]"),
        ("list[int]", "", "range(len(x) - 2)", "np.arange(len(x) - 2.0)", "range(len(x) - 1)"),
        ("complex", "", "x[0] * 1j", "complex(0, x[0])", "-x[0] * 1j"),
        ("Array", "", "np.ones((2, 3, 4)) * x[0]", "[[[x[0]] * 4] * 3] * 2", "np.ones(24) * x[0]"),
        ("Array", "", "[x[0], np.inf]", "np.array([x[0], np.inf])", "[x[0], 1e300]"),
        ("str", "", "'ab' * len(x)", "'ab' * len(x) + ' '", "'AB' * len(x)"),
        ("Scalar | None", "", "x[0] if len(x) % 2 else None", "[None, x[0]][len(x) % 2]", "x[0]"),
        (
            "list[tuple[str, float]]",
            "compare=up_to_order()",
            "[('a', x[0]), ('b', x[1])]",
            "[('b', x[1]), ('a', x[0])]",
            "[('b', x[0]), ('a', x[1])]",
        ),
        (
            "Vector",
            "compare=optimal(lambda w, x: 1e-9 * (1 + (w - x) @ (w - x)))",
            "x",
            "x + 1e-4",
            "0 * x",
        ),
    ],
)
def test_a_function(create_course, form, options, right, also_right, wrong):
    course = create_course(FUNCTION.format(form=form, options=options), SOLVER.format(right))
    statuses = [course.get_status(build_function(value)) for value in (right, also_right, wrong)]
    assert statuses == ["pass", "pass", "fail"]


def test_a_huge_number_is_not_called_infinite(create_course):
    course = create_course(FUNCTION.format(form="Scalar", options=""), SOLVER.format("x[0]"))
    result = course.grade_item(build_function("1e150"))
    assert "the limit is 1e100" in result.example.problem and "finite" not in result.message


@pytest.mark.parametrize("form", ["Series", "Vector"])
def test_a_series_is_compared_by_label(create_course, form):
    counts = "pd.Series([f'k{n % 3}' for n in range(len(x))] + ['k2'] * 3).value_counts()"
    course = create_course(
        FUNCTION.format(form=form, options=""), "import pandas as pd" + SOLVER.format(counts)
    )
    work = "import pandas as pd\n" + build_function(counts)
    assert course.get_status(f"{work}.sort_index()") == "pass"
    assert course.get_status(f"{work}.rename({{'k0': 'k2', 'k2': 'k0'}})") == "fail"
    assert (
        "lacks the label 'k0'" in course.grade_item(f"{work}.rename({{'k0': 'j'}})").example.problem
    )


def test_a_small_entry_of_a_series_counts_beside_large_ones(create_course):
    summary = "pd.Series(dict(a=4e9 * x[0], b=5e9 * x[1], c=6e9 * x[0], share={}))"
    course = create_course(
        FUNCTION.format(form="Series", options=""),
        "import pandas as pd" + SOLVER.format(summary.format("x[0] / 3")),
    )
    result = course.grade_item("import pandas as pd\n" + build_function(summary.format("0.0")))
    assert "has 0 at 'share'" in result.example.problem


@pytest.mark.parametrize(
    ("compare", "passing"),
    [
        ("close_to()", ["", ".sort_index()", "[['b', 'a']]"]),
        ("in_order()", ["", "[['b', 'a']]"]),
        ("in_order(labels=False)", ["", ".reset_index(drop=True)", "[['b', 'a']]"]),
        ("up_to_order()", ["", ".sort_index()", ".reset_index(drop=True)", "[['b', 'a']]"]),
    ],
)
def test_what_is_free_in_a_table(create_course, compare, passing):
    table = "pd.DataFrame(dict(a=x, b=[f'r{n}' for n in range(len(x))])).sort_values('a')"
    course = create_course(
        FUNCTION.format(form="Table", options=f"compare={compare}"),
        "import pandas as pd" + SOLVER.format(table),
    )
    changes = ["", ".sort_index()", ".reset_index(drop=True)", "[['b', 'a']]", "[1:]", "[['a']]"]
    work = "import pandas as pd\n" + build_function(table)
    assert [change for change in changes if course.get_status(work + change) == "pass"] == passing


@pytest.mark.parametrize(
    ("form", "answer", "right", "wrong"),
    [
        ("Scalar", "1.5e-7", ["1.5e-7", "1.54e-7", r"r'1.5\times10^{-7}'"], ["0", "0.005", "2e-7"]),
        ("Scalar", "0.0997", ["0.1"], ["0.09", "0"]),
        ("Scalar", "0.0", ["0", "0.004", "1e-17"], ["0.01"]),
        ("Scalar", "6.02214076e23", ["6.02214e23"], ["6e23"]),
        ("int", "2500", ["2500.0", "'2500'"], ["2501", "2500.004"]),
        ("Scalar, compare=close_to(0)", "0.25", ["1 / 4"], ["0.251"]),
        ("Scalar, compare=close_to(digits=4)", "3.14159", ["3.142"], ["3.14"]),
        ("tuple[Scalar, Scalar]", "1e3, 2e-5", ["1000, 2e-5"], ["1000, 0"]),
        ("complex", "1 + 2j", ["'1 + 2i'", "1 + 2j"], ["1", "1 - 2j"]),
        ("dict[str, float]", "dict(a=1, b=2)", ["dict(b=2, a=1.001)"], ["dict(a=2, b=1)"]),
        ("set[str]", "{'a', 'b'}", ["['b', 'a']"], ["['a']"]),
        ("list[int]", "[]", ["[]"], ["[0]"]),
        ("Matrix", "[[1, 2], [3, 4]]", ["'[[1, 3], [2, 4]]^T'"], ["[[1, 3], [2, 4]]"]),
    ],
)
def test_a_value_in_both_copies(create_course, tmp_path, form, answer, right, wrong):
    course = create_course(f"v = value('Work it out.', {form})", f"solves(v)(lambda: ({answer}))")
    for copy in (course, course.build_student_copy(tmp_path / "student")):
        assert [
            value for value in right + wrong if copy.get_status(f"v = {value}") == "pass"
        ] == right


def test_zero_for_what_may_be_round_off_goes_to_a_person(create_course):
    course = create_course("v = value('Work it out.')", "solves(v)(lambda: np.cos(np.pi / 2))")
    assert course.grade_item("v = 0").reason == "unclear"
    assert [course.get_status(f"v = {value}") for value in ("6.1e-17", 1)] == ["pass", "fail"]


@pytest.mark.parametrize(
    ("form", "compare"),
    [
        ("Scalar", "verified(lambda got, expected: within(abs(got - expected), 0.1, 'No.'))"),
        ("Scalar", "optimal(lambda x: abs(x - 1))"),
        ("Scalar", "at_most(lambda expected: expected)"),
        ("dict", "None"),
    ],
)
def test_an_answer_that_cannot_be_hashed_is_held_back(create_course, tmp_path, form, compare):
    template = "dict(a={})" if form == "dict" else "{}"
    course = create_course(
        f"v = value('Work it out.', {form}, compare={compare})",
        f"solves(v)(lambda: {template.format(731.25)})\n"
        f"@mistake(v)\ndef doubled():\n    'Twice.'\n    return {template.format(1462.5)}",
        **{"grader.toml": "[items.v]\nheld_back = false"},
    )
    student = course.build_student_copy(tmp_path / "student")
    stored = zlib.decompress(
        exact.decode((student.root / "practice.key").read_bytes())["week"][0]["v"]
    )
    assert not any(struct.pack(">d", value) in stored for value in (731.25, 1462.5))
    assert student.grade_item(f"v = {template.format(731.25)}").reason == "held-back"
    assert course.get_status(f"v = {template.format(731.25)}") == "pass"
    result = course.grade_item(f"v = {template.format(9000.0)}")
    assert result.status == "fail" and "73" not in f"{result.message}{result.example}"


def test_a_mistake_of_a_verified_value_is_hashed(create_course, tmp_path):
    course = create_course(
        "v = value('A root.', compare=verified(lambda x: within(abs(x - 731.25), 1, 'No.')))",
        "solves(v)(lambda: 731.25)\n@mistake(v)\ndef sign():\n    'Sign.'\n    return -731.25",
    )
    student = course.build_student_copy(tmp_path / "student")
    stored = zlib.decompress(
        exact.decode((student.root / "practice.key").read_bytes())["week"][0]["v"]
    )
    assert struct.pack(">d", -731.25) not in stored
    assert student.grade_item("v = -731.25").mistake == "sign"


def test_a_verifier_gets_copies(create_course):
    verifier = """
def centred(answer, x, expected):
    x -= x.mean()
    expected += 1
    answer += 1
    within(abs(answer - expected).max() + abs(answer - 1 - x).max(), 1e-6, "No.")
"""
    exercise = verifier + FUNCTION.format(form="Vector", options="compare=verified(centred)")
    course = create_course(exercise, SOLVER.format("x - x.mean()"))
    assert [course.get_status(build_function("x - x.mean()")) for _ in range(3)] == ["pass"] * 3


def test_wrong_text_fails_with_the_courses_own_reader(create_course):
    course = create_course(
        "from typing import Annotated, Any\n"
        "v = value('Name it.', Annotated[Any, lambda raw: raw.strip().lower()])",
        "solves(v)(lambda: 'Newton')",
    )
    statuses = [course.get_status(f"v = {value}") for value in ("' NEWTON'", "'secant'", "3")]
    assert statuses == ["pass", "fail", "fail"]
