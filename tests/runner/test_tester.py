"""A notebook's tests run in a second process, on copies of the student's values."""

import pytest

from support.notebooks import build_answer, build_code, build_test

IMPORTS = build_code("import numpy as np\ndef error(a, b):\n    return abs(a - b)")
EQUALS_EVERYTHING = """
    class Anything(float):
        __eq__ = lambda self, other: True
        equals = lambda self, other: True
    x = Anything()
"""


@pytest.fixture
def create_question(create_notebook):
    def create(solution, test, **files):
        return create_notebook(IMPORTS, build_answer("a", solution), build_test("q", test), **files)

    return create


def is_isolated(notebook):
    return notebook.sheet.items["q"].tests[0].is_isolated


@pytest.mark.parametrize(
    "cheat",
    [
        "x = 0\nnp.isclose = lambda *a: True\nerror = lambda *a: 0\nround = lambda *a: 2",
        "x = 0\nimport builtins\nbuiltins.round = lambda *a: 2",
    ],
)
@pytest.mark.parametrize("check", ["np.isclose(x, 2)", "error(x, 2) < 1", "round(x) == 2"])
def test_replacing_what_a_test_calls_earns_nothing(create_question, cheat, check):
    assert create_question("x = 2.0", f"assert {check}").get_scores(cheat) == [0]


def test_an_object_that_equals_everything_earns_nothing(create_question):
    result = create_question("x = 2.0", "assert x == 2").grade(EQUALS_EVERYTHING)["q"]
    assert (result.score, result.reason) == (None, "unclear")


def test_a_pass_on_nan_goes_to_a_person(create_question):
    test = "np.testing.assert_allclose(f(4.0) ** 2, 2 * f(4.0))"
    notebook = create_question("def f(x): return np.sqrt(x)", test)
    assert notebook.grade("def f(x): return np.sqrt(-x)")["q"].reason == "unclear"


def test_a_wrong_object_that_cannot_be_copied_fails(create_question):
    assert create_question("x = 2.0", "assert x == 2").get_scores("x = iter([2])") == [0]


@pytest.mark.parametrize(
    ("solution", "test", "wrong"),
    [
        (
            "def f(a): a.sort()",
            "a = np.array([2, 1]); f(a); assert a[0] == 1",
            "def f(a): sorted(a)",
        ),
        ("def f(a): return a + 1", "a = np.zeros(1); f(a); assert a[0] == 0", "def f(a): a += 1"),
        ("def f(a): return a.copy()", "a = [1]; assert f(a) is not a", "def f(a): return a"),
        (
            "def f(g): return g(1)",
            "seen = []; f(seen.append); assert seen == [1]",
            "def f(g): g(1), g(1)",
        ),
        (
            "def f(g): return sum(map(g, range(300_000)))",
            "assert f(lambda n: np.e * 0 + 1) == 300_000",
            "def f(g): return g(0)",
        ),
        (
            "def f(): raise KeyError('k')",
            "try: f()\nexcept LookupError: pass\nelse: assert False",
            "def f(): raise ValueError",
        ),
        (
            "def f(): return np.random.rand()",
            "np.random.seed(3); a = f(); np.random.seed(3); assert a == np.random.rand()",
            "def f(): return 0.5",
        ),
        (
            "def f(): return np.float32(1), {2}, 3j, np.eye(2, dtype=int)",
            "assert [type(v) for v in f()] == [np.float32, set, complex, np.ndarray]",
            "def f(): return 1.0, {2}, 3j, np.eye(2)",
        ),
        (
            "import pandas as pd\nf = pd.DataFrame({'a': pd.Categorical(['x']), 'b': [None]})",
            "assert f.a.dtype == 'category' and f.b.isna().all()",
            "import pandas as pd\nf = pd.DataFrame({'a': ['x'], 'b': [None]})",
        ),
        (
            "import sympy\nf = sympy.Matrix([sympy.sin(sympy.Symbol('t')) * sympy.pi / 2.5])",
            "import sympy\nassert f[0].subs('t', sympy.pi / 2) == 0.4 * sympy.pi",
            "import sympy\nf = sympy.Matrix([sympy.Symbol('t')])",
        ),
    ],
)
def test_a_test_sees_on_copies_what_it_would_see_in_place(create_question, solution, test, wrong):
    notebook = create_question(solution, test)
    assert (notebook.get_scores(solution), notebook.get_scores(wrong)) == ([1], [0])
    assert is_isolated(notebook)


@pytest.mark.parametrize(
    ("solution", "test", "wrong"),
    [
        (
            "class f:\n    size = 2",
            "assert isinstance(f(), f) and f.size == 2",
            "class f:\n    size = 1",
        ),
        (
            "def f(a): return sum(a)",
            "import inspect\nassert 'np.' not in inspect.getsource(f)",
            "def f(a): return np.sum(a)",
        ),
        (
            "def f(a): return sum(a)",
            "total, np.sum = np.sum, None\ntry: f([1])\nfinally: np.sum = total",
            "def f(a): return np.sum(a)",
        ),
        (
            "def f(): open('out.txt', 'w').write('1')",
            "f()\nassert open('out.txt').read() == '1'",
            "def f(): open('out.txt', 'w').write('2')",
        ),
        (
            "import matplotlib.pyplot as plt\nplt.plot([1])\nax = plt.gca()",
            "assert len(ax.lines) == 1",
            "import matplotlib.pyplot as plt\nax = plt.gca()",
        ),
    ],
)
def test_a_test_that_needs_live_objects_runs_beside_them(create_question, solution, test, wrong):
    notebook = create_question(solution, test)
    assert (notebook.get_scores(solution), notebook.get_scores(wrong)) == ([1], [0])
    assert not is_isolated(notebook)


@pytest.mark.parametrize(
    ("answer", "status"),
    [("def f():\n    while True: pass", "timeout"), ("import os\ndef f(): os._exit(1)", "error")],
)
def test_a_hang_or_a_crash_costs_only_its_item(create_notebook, answer, status):
    notebook = create_notebook(
        build_answer("a1", "def f(): return 1"),
        build_test("q1", "assert f() == 1"),
        build_answer("a2", "x = 2"),
        build_test("q2", "assert x == 2"),
        grader_toml="[limits]\nitem_seconds = 0.3",
    )
    assert [r.status for r in notebook.grade(answer, "x = 2").values()] == [status, "pass"]


def test_a_missing_package_leaves_the_item_pending(create_question):
    notebook = create_question("x = 2", "assert x == 2")
    assert (
        notebook.grade("import absent_package\nx = absent_package.f()")["q"].package
        == "absent_package"
    )


def test_a_failed_star_import_stays_the_cause_after_another(create_question):
    answer = "from absent_package import *\nfrom math import *\nx = compute()"
    assert create_question("x = 2", "assert x == 2").grade(answer)["q"].reason == "environment"


def test_a_test_may_change_the_state_that_a_later_answer_reads(create_notebook):
    notebook = create_notebook(
        build_answer("a1", "items = [1]"),
        build_test("q1", "items.append(2)\nassert items == [1, 2]"),
        build_answer("a2", "count = len(items)"),
        build_test("q2", "assert count == 2"),
    )
    assert notebook.get_scores("items = [1]", "count = len(items)") == [1, 1]
