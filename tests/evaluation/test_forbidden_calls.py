"""An item's `without` finds every honest use of what it names, and nothing else."""

import pytest


@pytest.fixture
def forbid(create_course):
    def create_forbidding_course(names, arguments="np.array([3.0, 4.0])"):
        return create_course(
            f'@function(without="{names}")\ndef f(x, g=None) -> Scalar:\n    """The norm."""',
            f"@solves(f, cases=lambda rng: [case({arguments})])\ndef right(x, g): return 5",
        )

    return create_forbidding_course


@pytest.mark.parametrize(
    ("names", "setup", "expression", "reported"),
    [
        ("np.sum", "", "np.sum(x)", "numpy.sum"),
        ("any", "", "any(v < 0 for v in x)", "any"),
        ("all", "", "all((v < 0\n for v in x))", "all"),
        ("tuple", "", "('é', tuple(v for v in x))", "tuple"),
        ("list", "", "list(v for v in x)", "list"),
        ("list", "", "[*map(list, [x])]", "list"),
        ("float", "", "max(x, key=float)", "float"),
        ("np.add", "", "np.add.reduce(x)", "numpy.add"),
        ("np.add", "total = np.add.reduce", "total(x)", "numpy.add"),
        ("np.sin", "", "[*map(np.sin, x)]", "numpy.sin"),
        ("np.sin", "tools = [np.sin]", "[*map(tools[0], x)]", "numpy.sin"),
        ("np.sin", "", "sorted(x, key=np.sin)", "numpy.sin"),
        ("np.sin", "def apply(g, x): return sorted(x, key=g)", "apply(np.sin, x)", "numpy.sin"),
        ("math.sin", "import math\nsine = np.vectorize(math.sin)", "sine(x)", "math.sin"),
        ("np.sum", "", "np.apply_along_axis(np.sum, 0, x)", "numpy.sum"),
        (
            "np.sum",
            "import functools as t\ng = t.partial(np.sum, axis=0)",
            "globals()['g'](x)",
            "numpy.sum",
        ),
        (
            "scipy.stats.norm.pdf",
            "from scipy.stats import norm",
            "norm.pdf(1)",
            "scipy.stats.norm.pdf",
        ),
        ("scipy.stats.norm", "from scipy.stats import norm", "norm.pdf(1)", "scipy.stats.norm"),
        ("random.random", "from random import random", "random()", "random.random"),
        (
            "sklearn.svm.SVC",
            "from sklearn.svm import SVC\nM = SVC()",
            "M.fit(np.eye(2), [0, 1])",
            "sklearn.svm.SVC",
        ),
        ("np.sum", "import pandas as pd", "pd.Series(x).agg([np.sum])", "numpy.sum"),
        ("np.dot", "", "np.dot(*[x, x])", "numpy.dot"),
        ("np.ndarray.max", "", "(top := x.max)()", "numpy.ndarray.max"),
        ("list.sort", "", "[2, 1].sort()", "list.sort"),
        (
            "np.random.Generator.normal",
            "",
            "np.random.default_rng().normal()",
            "numpy.random.Generator.normal",
        ),
        ("np.random", "", "np.random.rand()", "numpy.random.rand"),
        ("np.linalg", "", "[*map(np.linalg.norm, [x])]", "numpy.linalg.norm"),
        ("heapq", "import heapq", "heapq.heappush([], 1)", "heapq.heappush"),
        ("scipy", "", "__import__('scipy.special').special.gamma(x)", "scipy.special.gamma"),
        ("sklearn", "from sklearn.svm import SVC", "SVC()", "sklearn.svm.SVC"),
        (
            "sklearn.svm.SVC",
            "from sklearn.svm import SVC\nclass Mine(SVC): pass",
            "Mine()",
            "sklearn.svm.SVC",
        ),
        ("pandas", "import pandas as pd\ns = pd.Series([1])", "s.mean()", "pandas.Series.mean"),
        (
            "np.sum",
            "from concurrent.futures import ThreadPoolExecutor as Pool",
            "Pool().submit(lambda: np.sum(x)).grade_item()",
            "numpy.sum",
        ),
    ],
)
def test_a_forbidden_call_fails(forbid, names, setup, expression, reported):
    result = forbid(names).grade_item(f"{setup}\ndef f(x):\n    {expression}\n    return 5")
    assert result.status == "fail" and f"calls {reported}," in result.message


@pytest.mark.parametrize(
    ("names", "setup", "expression"),
    [
        ("sklearn", "", "np.sqrt(np.sum(x**2))"),
        ("sklearn", "import sklearn.svm", "np.sqrt(np.sum(x**2))"),
        ("scipy", "import scipy.linalg, scipy.stats", "np.exp(np.linalg.norm(x))"),
        ("list", "", "isinstance(x, list) or [].append(x.tolist())"),
        ("float", "", "np.zeros(2, dtype=float).astype(float) + np.float64(1)"),
        ("np.linalg", "", "np.linalg.LinAlgError('singular'), np.sqrt(x @ x), np.zeros(2)"),
        ("np.sum", "", "x.sum(), sum(x), np.mean(x), x.size or np.sum(x)"),
        ("any", "def any(values): return True", "any(v < 0 for v in x)"),
        ("sum max", "", "[sum := 0, max := 1, abs(sum), abs(max)]"),
        ("scipy.stats.norm.pdf", "from scipy.stats import expon, norm", "expon.pdf(1)"),
        (
            "np.mean",
            "import dataclasses\n@dataclasses.dataclass\nclass Own:\n    g: object",
            "Own(np.mean)",
        ),
        (
            "sklearn np.linalg",
            "",
            "[(sum(v for v in x), (lambda: 1)(), (g := x[:].copy)()) for _ in range(100_000)]",
        ),
        ("np.sin", "def ignore(function): pass", "ignore(np.sin)"),
    ],
)
def test_other_code_passes(forbid, names, setup, expression):
    assert forbid(names).get_status(f"{setup}\ndef f(x):\n    {expression}\n    return 5") == "pass"


def test_a_function_that_the_case_supplies_may_be_called(forbid):
    course = forbid("numpy", "25.0, np.sqrt")
    assert course.get_status("def f(x, g): return g(x)") == "pass"
    assert course.get_status("def f(x, g): return np.power(x, 0.5)") == "fail"
