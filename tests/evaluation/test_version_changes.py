"""Code that another version of Python or of a library accepts is never a zero."""

import sys

import pytest

from support.samples import DISTANCE, SIGNED_DISTANCE, build_code_cell, build_notebook

IMPORTS = """import numpy as np, pandas as pd, scipy, warnings
warnings.filterwarnings("ignore")
X, w, idx = np.eye(2), np.ones(2), np.zeros(2)
df = pd.DataFrame({"x": [1.0, None]})"""
HELPER = {"helper.py": f"answer = -4\n{DISTANCE}"}


def save_as_run(*cells):
    return {
        "hw.ipynb": build_notebook(*(build_code_cell(cell, execution_count=1) for cell in cells))
    }


@pytest.mark.parametrize(
    ("statement", "library"),
    [
        ("idx[0] = float(X[0:1] @ w)", "numpy"),
        ("for i in range(2): idx[i] = X[i : i + 1] @ w", "numpy"),
        ("idx[0] += np.ones(\n1)", "numpy"),
        ("idx[0] = np.trapz(w)", "numpy"),
        ("idx[:] = np.row_stack([w])[0]", "numpy"),
        ("from numpy import row_stack as idx", "numpy"),
        ("idx[0] = np.math.factorial(3)", "numpy"),
        ("idx[0] = scipy.exp(1)", "scipy"),
        ("df['x'].fillna(0, inplace=True)", "pandas"),
        ("df['x'][1] = 0", "pandas"),
        ("df['x'].to_numpy()[1] = 0", "pandas"),
        ("idx[0] = len(df.append(df))", "pandas"),
    ],
)
@pytest.mark.parametrize("in_function", [False, True])
def test_what_an_older_library_allows_is_pending(grade_work, statement, library, in_function):
    value = "idx[0] + df['x'].sum()"
    if in_function:
        cells = [f"def svm_bias(*_):\n    {statement}\n    return {value}"]
    else:
        cells = [statement, f"ex11_bias = {value}"]
    graded = grade_work(save_as_run(IMPORTS, *cells, SIGNED_DISTANCE))
    result = graded["svm_bias" if in_function else "ex11_bias"]
    assert (result.status, graded["point_plane_distance"].status) == ("pending", "partial")
    assert f"older version of {library}" in result.message


@pytest.mark.parametrize(
    "statement", ["float(X @ w)", "idx[0] = X @ w", "np.sums(w)", "w.lenght", "np.diag(X)[0] = 0"]
)
def test_what_no_version_allows_is_an_error(grade_work, statement):
    work = save_as_run(IMPORTS, f"def svm_bias(*_):\n    {statement}")
    assert grade_work(work).statuses == {"svm_bias": "error"}


@pytest.mark.parametrize(
    ("statement", "library"),
    [
        ("np.unlisted(w)", "numpy"),
        ("df.sum()[0]", "pandas"),
        ("df.drop('x', 1)", "a library"),
        ("np.cross(w, w)", "numpy"),
        ("mat(w)", "a library"),
    ],
)
def test_an_error_that_a_saved_call_did_not_raise_is_pending(grade_work, statement, library):
    cells = IMPORTS, "from numpy import *", f"def svm_bias(*_):\n    {statement}"
    result = grade_work(save_as_run(*cells, "svm_bias()"))["svm_bias"]
    assert result.status == "pending" and f"another version of {library}" in result.message
    assert grade_work(save_as_run(*cells)).statuses == {"svm_bias": "error"}


def test_an_error_that_a_saved_call_did_not_reach_is_the_students(grade_work):
    function = "def svm_bias(*arguments):\n    return np.summ(1) if arguments else 0"
    assert grade_work(save_as_run(IMPORTS, function, "svm_bias()")).statuses == {
        "svm_bias": "error"
    }
    counts = {IMPORTS: 1, "def svm_bias(*_): return [][0]": 3, "svm_bias()": 2}
    edited = build_notebook(
        *(build_code_cell(cell, execution_count=count) for cell, count in counts.items())
    )
    assert grade_work({"hw.ipynb": edited}).statuses == {"svm_bias": "error"}


@pytest.mark.parametrize(
    "source",
    [
        "from pathlib import Path\nPath('a.txt').write_text('-4')\n"
        "ex11_bias = float(Path('a.txt').copy('b.txt').read_text())",
        "from concurrent.futures import InterpreterPoolExecutor\n"
        "ex11_bias = -sum(InterpreterPoolExecutor(2).map(abs, [1, 3]))",
        "lazy from helper import answer as ex11_bias",
        "lazy import helper\nex11_bias = helper.answer",
        "__lazy_modules__ = ['helper']\nfrom helper import answer as ex11_bias",
    ],
)
def test_new_language_and_library_features_pass(grade_work, source):
    assert grade_work({"hw.py": source} | HELPER)["ex11_bias"].status == "pass"


@pytest.mark.parametrize(
    "source",
    [
        "ex11_bias = -sum([*row for row in [[1], [3]]])",
        "ex11_bias = frozendict(bias=-4)['bias']",
        "import math\nex11_bias = math.fmin(-4, 0)",
        "from first import get_bias\nex11_bias = get_bias()",
    ],
)
def test_what_needs_python_3_15_passes_there_and_is_pending_before(grade_work, source):
    cycle = {
        "first.py": "lazy from second import negate\nFOUR = 4\ndef get_bias(): return negate()",
        "second.py": "lazy from first import FOUR\ndef negate(): return -FOUR",
    }
    result = grade_work({"hw.py": source} | cycle)["ex11_bias"]
    if sys.version_info >= (3, 15):
        assert result.status == "pass"
    else:
        assert result.status == "pending" and "Python 3.15" in result.message


@pytest.mark.parametrize(
    "statement",
    [
        "four = sum(multiprocessing.Pool(2).map(abs, [1, 3]))",
        "four = sum(multiprocessing.get_context('spawn').Pool(2).map(abs, [1, 3]))",
        "four = interpreters.create().call(abs, 4)",
    ],
)
def test_another_process_or_interpreter_is_pending(grade_work, statement):
    imports = "import multiprocessing\nfrom concurrent import interpreters"
    assert grade_work(f"{imports}\n{statement}\nex11_bias = -four").statuses == {
        "ex11_bias": "pending"
    }


def test_a_generic_function_gets_a_one_edit_hint(grade_work):
    source = DISTANCE.replace("distance(", "distance[T](").replace("** 0.5", "** 1.5")
    assert grade_work(source)["point_plane_distance"].diagnosis == "line"


@pytest.mark.parametrize(
    "annotation", ["NDArray[np.float64]", "Weights", "Pair[Scalar]", "'Vector'", "np.ndarray"]
)
def test_an_exercise_may_use_any_annotation(create_course, annotation):
    exercise = f"""
        from numpy.typing import NDArray
        type Weights = Vector
        type Pair[T] = tuple[T, T]
        @function(compare=verified(lambda w, x: require(np.allclose(w, 2 * x), "No.")))
        def double(x: Undefined) -> {annotation}:
            "Double it."
    """
    course = create_course(
        exercise, "solves(double, cases=lambda _: [case(np.ones(2))])(lambda x: 2 * x)"
    )
    assert [course.get_status(f"def double(x): return {n} * x") for n in (2, 3)] == ["pass", "fail"]
