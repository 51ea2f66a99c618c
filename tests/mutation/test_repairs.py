"""Each kind of repair operator undoes a bug that students write."""

import ast
import re
from contextlib import suppress
from copy import deepcopy
from types import FunctionType

import numpy as np
import pytest

from grader.mutation.edits import iter_edits
from grader.mutation.repairs import list_repair_rules

RNG = np.random.default_rng(0)
INPUTS = [
    (RNG.normal(size=n), RNG.normal(size=n), RNG.normal(size=(n, n)), RNG.uniform(1, 2))
    for n in (3, 4, 4, 5, 6, 7)
]
SUM = "t = 0\nfor i in range(len(x)):\n "
# Each body has `«wrong|right»` where they differ.
BUGS = [
    "return c * «x[0] + y[0]|(x[0] + y[0])»",
    "return x[0] / «2 * c|(2 * c)»",
    "return «(x[0] - y[0]) * c|x[0] - y[0] * c»",
    "return «-c ** 2|(-c) ** 2» + 1",
    "return «np.exp(x) / c|np.exp(x / c)»",
    "return «np.log(c + 1)|np.log(c) + 1»",
    "return «np.exp(c * x)|c * np.exp(x)»",
    "return «c * np.exp(x)|np.exp(c * x)»",
    "return «x.mean() ** 2|(x ** 2).mean()»",
    "return «c * x - y + 1|c * (x - y + 1)»",
    "return x - «c * y + x|c * (y + x)»",
    "return «1 / A|np.linalg.inv(A)» @ x",
    "return «A ** -1|np.linalg.inv(A)» @ x",
    "B = «[[0] * 2] * 2|np.zeros((2, 2))»\nB[0][0] = c\nreturn B",
    "return A.sum(«|axis=0»)",
    "return A / A.sum(axis=1«|, keepdims=True»)",
    "return x.std(«ddof=1|»)",
    "z = np.zeros_like(np.arange(3)«|, dtype=float»)\nz[0] = c\nreturn z",
    "return A«.cumsum()|»",
    "return sorted(x, reverse=«False|True»)",
    "return «(x + 0.1 - 0.1 == x)|np.isclose(x + 0.1 - 0.1, x)».all()",
    "return «c if x[0] > y[0] else 0|0 if x[0] > y[0] else c»",
    "return c, «x[0], y[0]|y[0], x[0]»",
    "return «A[0]|A[:, 0]»",
    "return x[1:«len(x) - 1|»]",
    "return «x[:len(y) - 2]|x[:len(y) - 1]»",
    SUM + "t += «A[i][0]|A[0][i]»\nreturn t",
    SUM + "t += x[i]«| * y[i]»\nreturn t",
    SUM + "t += x[«i|i - 1»] * y[i]\nreturn t",
    SUM + "t «-=|+=» x[i]\nreturn t + c",
    SUM + "t «+=|=» t * c + x[i]\nreturn t",
    SUM + "t = «x[i]|max(t, x[i])»\nreturn t",
    SUM + "t = «x[i] > 1|t or x[i] > 1»\nreturn t",
    SUM + "if x[i] < 0: «break|continue»\n t += x[i]\nreturn t",
    SUM + "if x[i] < 0: «continue|break»\n t += x[i]\nreturn t",
    SUM + "if «x[i] > 0 and y[i] > 0|not (x[i] > 0 and y[i] > 0)»: t += 1\nreturn t",
    SUM + "if x[i] > 0:\n  t = i«|\n  break»\nreturn t",
    SUM + "if x[i] > 0:\n  t += 1\n «|\x20»t += x[i]\nreturn t",
    SUM + "«c *= 2\n t += c|t += c\n c *= 2»\nreturn t",
    SUM + "if x[i] > 0: t += x[i]\n« else: t = 0\n|»return t",
    "t = 1\nfor v in x:\n t «*=|+=» v\nreturn t",
    "t = 0\nfor i in range(«|1, »len(x)):\n t += x[i] - x[i - 1]\nreturn t",
    "t = 0\nfor i in range(1, len(x)«| + 1»):\n t += c ** i\nreturn t",
    "t = 0\nfor v in «range(len(x))|x»:\n t += v * v\nreturn t",
    "«for v in x:\n t = v * v|t = 0\nfor v in x:\n t += v * v»\nreturn t",
    "for v in x:\n if v > 1: return True\n« else: |»return False",
    "r = ()\ns = 0\nfor row in A:\n«| s = 0\n» for v in row: s += v\n r += (s,)\nreturn r",
    "«print(x @ y)|return x @ y»",
    "return «c * (x + y)|c * x + y»",
    "return «np.exp(x[0])|np.exp(x)»",
    "return x[«len(y) // 2|len(y) // 2 - 1»]",
    "return x[1:«-1|»]",
    "return x[: «len(y) // 2|len(y) // 2 + 1»]",
    "return «x if c > 1.5 else 2 * y|2 * y if c > 1.5 else x»",
    SUM + "«t = 0\n |»t += x[i]\n c += t\nreturn c",
]


def parse_function(body, version):
    text = re.sub(r"«([^|]*)\|([^»]*)»", lambda match: match[version], body)
    return ast.parse("def f(x, y, A, c):\n " + text.replace("\n", "\n ")).body[0]


def compute_outputs(code):
    function = FunctionType(code, {"np": np, "__builtins__": __builtins__})
    with np.errstate(all="ignore"), suppress(Exception):
        outputs = [np.array(function(*deepcopy(arguments)), float) for arguments in INPUTS]
        return [(output.shape, output.round(8).tolist()) for output in outputs]


def compile_function(function):
    scope = {}
    exec(compile(ast.Module([function], []), "hw.py", "exec"), scope)
    return scope["f"].__code__


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("body", BUGS)
def test_one_edit_repairs_the_bug(body):
    wrong, right = parse_function(body, 1), parse_function(body, 2)
    expected = compute_outputs(compile_function(right))
    assert expected and compute_outputs(compile_function(wrong)) != expected

    def is_repair(edit):
        with suppress(SyntaxError):  # a `break` moved out of its loop
            return compute_outputs(edit.compile_function("hw.py")) == expected

    assert any(
        is_repair(edit) for rule in list_repair_rules(wrong) for edit in iter_edits(wrong, rule)
    )
