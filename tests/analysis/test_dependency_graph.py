"""The dependency graph: which code a manual grade depends on, and the cost of building it."""

import sys
from itertools import pairwise

import pytest

from grader.analysis.queries import find_priority_steps, skip_unneeded_statements
from grader.model.submission import File
from grader.pipeline import open_codebase
from grader.submission.reader import read_submission

HELPER = "import numpy as np\nRATE = 2\ntable = [1]\ndef get(): return RATE * table[0]"
SETUP = """import numpy as np, helper, functools
import matplotlib.pyplot as plt
from sklearn.svm import SVC
X = np.ones((2, 2))
def setup(n):
    global shift
    shift = n
class Options:
    def apply(self, n): setup(n)
options = Options()
def fill(v, n): v[0] = n
def forward(v, n): fill(v, n)
def train(X, n):
    w = np.zeros(X.shape[1])
    w[0] = n
    return w
"""
ANSWER = "\ndef slacks(*_): return [x for x in X] + shift + helper.get() + np.random.rand()"


def read(course, source):
    files = {"hw.py": File(source.encode()), "helper.py": File(HELPER.encode())}
    return read_submission(open_codebase(files, course), course.get_sheet("ps4"), course)


def is_flagged(course, template):
    first, second = (read(course, SETUP + template.format(n) + ANSWER) for n in (3, 4))
    return first.code_digests["slacks"] != second.code_digests["slacks"]


@pytest.mark.parametrize(
    "template",
    [
        "setup({})",
        "def main(): setup({})\nmain()",
        "options.apply({})",
        "X[0] = {}",
        "class Model:\n    def train(self, n): self.w = n\nshift = Model()\nloss = shift.train({})",
        "shift = SVC()\nfitted = shift.fit(X, [0, {}])",
        "shift = [1, 2]\nfirst = shift.pop({})",
        "import cvxpy as cp\nv = cp.Variable()\np = cp.Problem(cp.Minimize(v), [v >= {}])"
        "\np.solve()\nshift = v.value",
        "from module{} import *\nshift = sqrt(2)",
        "alias = X\nalias[0] = {}",
        "view = X.reshape(4).T\nview += {}",
        "for row in X: row[0] = {}",
        "fill(X, {})",
        "result = forward(X[0], {})",
        "np.fill_diagonal(X, {})",
        "np.add(1, {}, out=X)",
        "np.random.seed({})",
        "helper.RATE = {}",
        "helper.table.append({})",
        "@functools.lru_cache({})\ndef shift(): pass",
    ],
)
def test_an_edit_that_reaches_the_item_changes_its_digest(course, template):
    assert is_flagged(course, template)


@pytest.mark.parametrize(
    "template",
    [
        "print(X, X.sum({}))",
        "plt.scatter(X[0], X[1], s={})",
        "model = SVC(C={}).fit(X, [0, 1])\nmodel.score(X, [0, 1])",
        "w = train(X, {})",
        "scaled = X * 2\nscaled[0] = {}",
        "copied = X.copy()\ncopied[0] = {}",
        "x = {}",
        "np.mean(X, {})",
        "def other(X): return X + {}",
        "import numpy as np, module{}",
        "np.set_printoptions({})",
    ],
)
def test_an_unrelated_edit_keeps_the_digest(course, template):
    assert not is_flagged(course, template)


@pytest.mark.parametrize(
    "body",
    [
        "[w for w in X] + [w for x in X]",
        "(lambda: w)()",
        "[w for w in w]",
        "0\n    class Local:\n        w = w",
    ],
)
def test_a_global_is_found_in_any_scope(course, body):
    first, second = (read(course, f"w = {n}\ndef slacks(X):\n    y = {body}") for n in (3, 4))
    assert first.code_digests != second.code_digests


@pytest.mark.parametrize(
    "link",
    ["v{1} = v{0} + 1", "def v{1}(): return v{0}()\nv{1}()", "v{1} = v{0}\nv{1}[0] = np.pi"],
)
def test_analysis_is_linear_in_a_chain(course, link):
    def count_lines(length):
        suffixes = [f"{length:03}_{index:03}" for index in range(length + 1)]
        chain = "\n".join(link.format(*pair) for pair in pairwise(suffixes))
        first, last = suffixes[0], suffixes[-1]
        source = f"import numpy as np\nv{first} = np.ones(1)\n{chain}\nex11_bias = v{last}"
        count = 0

        def trace(*_):
            nonlocal count
            count += 1
            return trace

        previous = sys.gettrace()
        sys.settrace(trace)
        try:
            find_priority_steps(skip_unneeded_statements(read(course, source), ["ex11_bias"]))
        finally:
            sys.settrace(previous)
        return count

    count_lines(1)  # which fills the course's caches
    assert count_lines(500) < 11 * count_lines(50)
