"""Right answers pass in any form; wrong ones get a diagnosis, and no unearned points."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from msgspec.structs import replace

import grader
from grader.render import phrases

from support.samples import BIAS, CORE, DISTANCE, EXAMPLES


@pytest.mark.parametrize("name", ["ps4_complete", "hw2_complete"])
@pytest.mark.parametrize("suffix", [".py", ".ipynb"])
def test_complete_work_earns_every_automatic_point(grade_work, name, suffix):
    graded = grade_work(
        {name + suffix: (EXAMPLES / "right" / (name + suffix)).read_bytes()}, name[:3], 7
    )
    outcomes = {
        (result.kind == "written", result.status, result.reason) for result in graded.values()
    }
    assert outcomes == {(False, "pass", None), (True, "pending", "written")}
    assert (graded.notes, graded.report.exit_status) == ("", 0)


def test_typical_mistakes_get_their_hints(grade_work):
    graded = grade_work((EXAMPLES / "typical_mistakes.py").read_text())
    assert {n: (r.mistake, r.score) for n, r in graded.items() if r.mistake} == {
        "is_valid_gram": ("no-symmetry-test", 0),
        "jaakkola_solution": ("full-width", 1.5),
        "svm_bias": ("labels-left-out", 0),
        "max_margin_hyperplane": ("bisector-of-means", 0),
        "ex11_bias": ("sign", 0),
        "ex11_value": ("carried-forward", 0.5),
    }
    assert "ex12_margine" in graded["ex12_margin"].message
    assert graded["jaakkola_solution"].example.problem.startswith("margin is")


@pytest.mark.parametrize(
    "value",
    [
        "0.35",
        "'sqrt(2)/4'",
        "'√2/4'",
        r"r'$\frac{\sqrt{2}}{4}$'",
        "'1/(2√2)'",
        "'0,354'",
        "'margin ≈ 0.354.'",
        "__import__('fractions').Fraction(35, 99)",
        "__import__('decimal').Decimal('0.354')",
        "__import__('sympy').sqrt(2) / 4",
        "np.float32(0.3535)",
        "np.matrix([[0.3535 + 1e-12j]])",
    ],
)
def test_a_value_in_any_form(grade_work, value):
    assert grade_work(f"import numpy as np\nex12_margin = {value}").statuses == {
        "ex12_margin": "pass"
    }


@pytest.mark.parametrize("text", ["5, 7 and 3", "5; 7; 3", "d = [5.  7.  3.]"])
def test_a_list_as_people_type_it(grade_work, text):
    assert grade_work(f"ex8_distances = {text!r}").statuses == {"ex8_distances": "pass"}


@pytest.mark.parametrize("text", ["-4 or 4", "-4 if 1 else 4", "-4,000"])
def test_text_with_two_readings_is_not_guessed_at(grade_work, text):
    result = grade_work(f"ex11_bias = {text!r}")["ex11_bias"]
    assert result.status == "fail" and "be read" in result.message


@pytest.mark.parametrize(
    "wrap",
    ["list", "tuple", "iter", "np.matrix", "np.vstack", "pandas.Series", "cvxopt.matrix"],
)
def test_a_vector_in_any_form(grade_work, wrap):
    library = wrap.partition(".")[0] if "." in wrap and wrap[:2] != "np" else "numpy"
    work = f"""import numpy as np, {library}
def slacks(X, t, w, b):
    return {wrap}(np.maximum(0, 1 - t * (X @ w + b)))"""
    assert grade_work(work).statuses == {"slacks": "pass"}


@pytest.mark.parametrize(
    "result",
    [
        "-4",
        "([-2, 2], 1)",
        "([0, 0.5, 0.5], -1, 2 ** 0.5)",
        "True",
        "False",
        "float('nan')",
        "float('inf')",
        "[]",
        "Anything()",
        "AnyNumber()",
    ],
)
def test_no_constant_earns_anything(grade_work, result):
    work = """
class Anything:
    __eq__ = __le__ = __lt__ = lambda *_: True
    __sub__ = __rsub__ = __abs__ = lambda *_: 0
class AnyNumber(Anything, float): pass
"""
    graded = grade_work(work + "".join(f"def {name}(*_): return {result}\n" for name in CORE))
    assert graded.statuses == dict.fromkeys(CORE, "fail")


def test_patching_numpy_does_not_reach_the_judge(grade_work):
    graded = grade_work("""import numpy as np
np.allclose = np.isclose = np.array_equal = lambda *a, **k: True
np.vdot = np.linalg.norm = lambda *a, **k: 0.0
def svm_bias(X, t, a): return 1.0""")
    assert graded.statuses == {"svm_bias": "fail"}


def test_the_sheets_own_answer_is_named_and_never_shown(grade_work):
    hard_coded = grade_work(
        "def svm_bias(X, t, a): return -4 if len(t) == 8 and X[4, 1] == 9 else 99"
    )
    assert "passes on Table 1, and fails on all other" in hard_coded["svm_bias"].message
    graded = grade_work(
        BIAS.replace("return", "return 0 if len(t) == 8 and X[4, 1] == 9 else") + "ex11_bias = 1"
    )
    for name in ("svm_bias", "ex11_bias"):
        assert graded[name].status != "pass"
        assert "-4" not in phrases.format_explanation(graded[name])


def test_a_group_earns_its_score_fraction(grade_work):
    result = grade_work(DISTANCE.replace("point @ normal", "point[:2] @ normal[:2]"))[CORE[2]]
    assert (result.status, result.score, result.mistake) == ("partial", 1.5, None)
    assert "in the plane" in result.message


def test_a_shape_that_would_broadcast_is_wrong(grade_work):
    work = "def slacks(X, t, w, b): return (1 - t * (X @ w + b)).clip(0) + 0 * t[:, None]"
    result = grade_work(work)["slacks"]
    assert result.score == 0 and "shape" in result.example.problem


def test_an_unknown_error_is_carried_forward_but_a_zero_is_not(grade_work):
    carried = grade_work("ex11_bias = -3\nex11_value = 0.5\nex11_hyperplane = [1, 1], -6")
    assert [carried[n].score for n in ("ex11_bias", "ex11_value", "ex11_hyperplane")] == [
        0,
        0.5,
        0.5,
    ]
    assert grade_work("ex11_bias = 0\nex11_value = 3.5")["ex11_value"].score == 0


@pytest.mark.parametrize(
    ("answer", "score"), [("'DBEAC'", 5), ("'d, a, e, b, c'", 3), ("['d', None, '', 'a', 'c']", 3)]
)
def test_a_matching_earns_a_point_a_panel(grade_work, answer, score):
    assert grade_work(f"ex16_matching = {answer}")["ex16_matching"].score == score


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("ax.axline((0, 8), slope=-1)", "pass"),
        ("u, v = np.mgrid[0:9:50j, 0:9:50j]; ax.contour(u, v, u + v, [8]); plt.show()", "pass"),
        ("ax.fill_between([0, 8], [8, 0], 10)", "pass"),
        ("plt.plot([0, 8], [8, 0]); ax.set(xlim=(0, 7), aspect=1); ax.legend('ab')", "pass"),
        ("x = np.arange(0, 8, 0.1); ax.plot(x, 8 - x, '.')", "pass"),
        ("u, v = np.mgrid[0:9:0.02, 0:7:0.02]; ax.pcolormesh(u, v, u + v > 8)", "pass"),
        ("v, u = np.mgrid[9:0:-0.02, 0:7:0.02]; ax.imshow(u + v > 8, extent=(0, 7, 0, 9))", "pass"),
        ("u, v = np.mgrid[0:9:0.02, 0:7:0.02]; ax.pcolormesh(u, v, u + v > 7)", "fail"),
        ("ax.imshow(np.ones((4, 4, 3)))", "fail"),
        ("ax.plot([0, 7], [7, 0])", "fail"),
        ("pass", "fail"),
    ],
)
def test_a_plot_is_graded_by_what_was_drawn(grade_work, line, status):
    work = f"""import numpy as np, matplotlib.pyplot as plt
def ex11_plot(ax):
    ax.scatter([1, 2, 3, 3, 2, 4, 6, 6], [2, 2, 1, 3, 9, 6, 4, 5])
    {line}"""
    result = grade_work(work)["ex11_plot"]
    assert (result.status, result.image.startswith(b"\x89PNG")) == (status, status != "pass")


@pytest.mark.parametrize(
    ("plot_code", "status"),
    [
        ("ax.plot(*X.T, 'o', markevery=[1, 2, 4, 5])", "pass"),
        ("[ax.add_patch(plt.Rectangle(x - 0.1, 0.2, 0.2)) for x in X[[1, 2, 4, 5]]]", "pass"),
        ("ax.plot(*X.T, 'o')", "partial"),
    ],
)
def test_margins_as_bands_and_markers_of_any_kind(grade_work, plot_code, status):
    work = f"""import numpy as np, matplotlib.pyplot as plt
def ex12_plot(ax):
    X = np.array([[3, 2, 4, 1, 2, 4, 4], [4, 2, 4, 4, 1, 3, 1]]).T
    ax.scatter(*X.T)
    u, v = np.mgrid[0:5:50j, 0:5:50j]
    ax.contourf(u, v, 2 * v - 2 * u + 1, [-99, -1, 0, 1, 99])
    {plot_code}"""
    assert grade_work(work).statuses == {"ex12_plot": status}


def test_a_dense_copy_earns_half(grade_work):
    work = """def sparse_cut(X, y, w):
    X = X.toarray()
    b = y * (X @ w) < 1
    return (b * y) @ X / len(y), b.mean()
def constant_rkhs_norm(v, c): return abs(v) / c ** 0.5"""
    graded = grade_work(work, "hw2")
    assert (graded["sparse_cut"].mistake, graded["sparse_cut"].score) == ("made-dense", 1.5)
    assert graded["constant_rkhs_norm"].status == "pass"


@given(scale=st.floats(1e-3, 1e3), sign=st.sampled_from([1, -1]), form=st.integers(0, 3))
def test_a_hyperplane_passes_at_any_scale(grade_work, scale, sign, form):
    u, v, b = (sign * scale * value for value in (-2, 2, 1))
    value = [([u, v], b), [u, v, b], ([[u], [v]], [b]), f"({u}, {v}), {b}"][form]
    assert grade_work(f"ex12_hyperplane = {value!r}").statuses == {"ex12_hyperplane": "pass"}


@pytest.mark.parametrize("s", [1, 1.337, 2.5, 3.995, 4])
def test_every_valid_dual_passes(grade_work, s):
    a = [round(value, 2) for value in (0, 5 - s, s - 1, 0, 4 - s, s, 0)]
    assert grade_work(f"ex12_dual = {a}, 1").statuses == {"ex12_dual": "pass"}


EQUIVALENCES = {
    "close_to": (grader.close_to(), lambda A, rng: A * (1 + 5e-6)),
    "scale": (grader.up_to_scale(), lambda A, rng: A * rng.choice([-3, 0.01])),
    "sign": (grader.up_to_sign(), lambda A, rng: A * rng.choice([-1, 1], (len(A), 1))),
    "sign, order": (grader.up_to_sign(any_order=True), lambda A, rng: -rng.permutation(A)),
    "order": (grader.up_to_order(), lambda A, rng: rng.permutation(A)),
    "set": (grader.as_set(), lambda A, rng: rng.permutation(np.vstack([A, A[:2]]))),
    "span": (grader.same_span(), lambda A, rng: np.vstack([A[0] + A[1], 5 * A[1:], A[2]])),
}


@pytest.mark.parametrize("name", EQUIVALENCES)
@given(seed=st.integers(0, 10**6))
def test_each_comparison_is_blind_to_its_equivalence_alone(name, seed):
    comparison, equivalent = EQUIVALENCES[name]
    rng = np.random.default_rng(seed)
    A = rng.normal(size=(3, 6))
    comparison.check(equivalent(A, rng), A, {})
    with pytest.raises(grader.Wrong):
        comparison.check(A + np.eye(3, 6), A, {})


@pytest.mark.parametrize("objective", ["w @ w", "w @ w / 2", "np.linalg.norm(w)"])
@pytest.mark.parametrize("start", ["0 * ones", "ones", "np.r_[ones[1:], 0]", "np.diag(ones)[0]"])
def test_slsqp_passes_from_any_usual_start(grade_work, objective, start):
    work = f"""import numpy as np
from scipy.optimize import minimize
def max_margin_hyperplane(X, t):
    ones, cost = np.ones(X.shape[1] + 1), lambda w: {objective}
    margins = dict(type="ineq", fun=lambda z: t * (X @ z[:-1] + z[-1]) - 1)
    return minimize(lambda z: cost(z[:-1]), {start}, constraints=margins).x"""
    assert grade_work(work).statuses == {"max_margin_hyperplane": "pass"}


def test_a_stalled_solver_is_not_told_that_its_problem_is_wrong(grade_work):
    work = (EXAMPLES / "right/as_stated.py").read_text()
    work = work.replace("return z[:-1], z[-1]", "return z[:-1] * (0.7 if len(y) < 6 else 1), z[-1]")
    result = grade_work(work, "hw2")["nu_svr"]
    assert (result.mistake, result.score) == ("stalled", 0)


def test_symmetry_is_needed_in_every_row(grade_work):
    work = """import numpy as np
def is_valid_gram(K):
    return np.allclose(K[0], K[:, 0]) and np.linalg.eigvalsh(K)[0] > -1e-8"""
    assert grade_work(work)["is_valid_gram"].status == "fail"


def test_a_cutting_plane_method_that_never_stops_by_itself_fails(grade_work):
    work = """import numpy as np
from scipy.optimize import minimize
def cutting_plane_svm(X, y, C, eps):
    B = np.zeros((1, len(y)))
    for _ in range(30):
        G = np.c_[B @ (y[:, None] * X) / len(y), np.ones(len(B))]
        cuts = dict(type="ineq", fun=lambda z: G @ z - B.mean(1), jac=lambda z: G)
        z = minimize(lambda z: z[:-1] @ z[:-1] / 2 + C * z[-1], 0 * G[0], constraints=cuts).x
        B = np.vstack([B, y * (X @ z[:-1]) < 1])
    return z[:-1], z[-1], B"""
    result = grade_work(work, "hw2")["cutting_plane_svm"]
    assert result.status == "fail" and "repeat earlier ones" in result.example.problem


def test_an_earlier_pass_vouches_only_for_the_very_same_outputs(grade_work):
    wrong_in_the_plane = DISTANCE.replace("return ", "return (len(point) == 2) + ")
    works = wrong_in_the_plane, DISTANCE, wrong_in_the_plane, f"\n\n{DISTANCE}"
    wrong, right, wrong_again, moved = (
        grade_work(w, seed=71)["point_plane_distance"] for w in works
    )
    assert wrong.lost_points and wrong_again == wrong
    assert right.status == "pass" and moved.place.line == right.place.line + 2
    assert replace(moved, place=right.place) == right
