"""The two sheets accept answers as the paper sheets ask for them."""

import pytest

from support.samples import EXAMPLES


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        (
            "ex11_hyperplane",
            [
                "x1 + x2 = 8",
                "y = 8 - x",
                r"$\frac12 x_1 + \frac{1}{2}x_{2} - 4 = 0$",
                "w = (1, 1), b = -8",
            ],
            ["x1 + x2 = 8.1", "x1 - x2 = 8", "x1 * x2 = 8"],
        ),
        (
            "ex12_hyperplane",
            ["y = x - 0.5", "-0.5 + X1 - X2 = 0", r"x_2 = x_1 - \frac{1}{2}"],
            ["y = x + 0.5"],
        ),
        ("ex11_hyperplane", [([0.33, 0.33], -2.67), ([0.12, 0.12], -1)], [([0.33, 0.33], -2.8)]),
        ("ex11_value", [r"-\frac12", "-\frac{1}{2}"], [r"\frac12", r"\frac{"]),
        (
            "ex7_direction",
            [r"$(0,2,2)^\top$", r"\begin{bmatrix}0&1&1\end{bmatrix}^T"],
            ["(0, 1, 2)'"],
        ),
        ("ex7_w", ["[0, 1, 1]/2", r"\frac12\begin{pmatrix}0\\1\\1\end{pmatrix}"], ["[0, 1, 1]*2"]),
    ],
)
def test_typed_and_rounded_values(grade_work, name, right, wrong):
    statuses = [grade_work(f"{name} = {value!r}").statuses[name] for value in right + wrong]
    assert statuses == ["pass"] * len(right) + ["fail"] * len(wrong)


@pytest.mark.parametrize(("slope", "status"), [(0.71, "pass"), (0.75, "fail")])
def test_a_quadratic_with_two_decimals(grade_work, slope, status):
    assert grade_work(f"def ex7_f(x): return 0.5*x**2 + {slope}*x - 1").statuses == {
        "ex7_f": status
    }


LINES = "for level in (-1, 0, 1): ax.plot([0, 5], [level / 2 - 0.5, level / 2 + 4.5])"
RINGS = "ax.scatter(*X.T); ax.scatter(*X[on].T, s=200)"
STEPS = """u, v = np.mgrid[0:5:0.23, 0:5:0.31]
    ax.contour(u, v, np.sign(2 * v - 2 * u + {}), [0])"""


@pytest.mark.parametrize(
    ("points", "lines", "score"),
    [
        ("ax.plot(*X[on].T, 'ko'); ax.plot(*X[~on].T, 'ko', alpha=0.3)", LINES, 2),
        ("ax.scatter(*X[on].T, c='k'); ax.scatter(*X[~on].T, c='k', alpha=0.3)", LINES, 2),
        (
            "ax.scatter(*X.T); [ax.text(*x, ['no', 'SV'][int(s)]) for x, s in zip(X, on)]",
            LINES,
            None,
        ),
        ("ax.scatter(*X.T); [ax.text(*x, n) for n, x in enumerate(X)]", LINES, 1),
        (RINGS, STEPS.format(1), None),
        (RINGS, STEPS.format(4), 0),
        (RINGS, "ax.imshow(np.add.outer(range(9), range(9)))", None),
    ],
)
def test_a_plot_that_cannot_be_read_with_certainty_goes_to_a_person(
    grade_work, points, lines, score
):
    work = f"""import numpy as np
def ex12_plot(ax):
    X = np.array([[3, 2, 4, 1, 2, 4, 4], [4, 2, 4, 4, 1, 3, 1]]).T
    on = np.isin(range(7), [1, 2, 4, 5])
    {points}
    {lines}"""
    result = grade_work(work)["ex12_plot"]
    assert (result.score, result.reason) == (score, "unclear" if score is None else None)


def test_a_fine_threshold_fails_the_self_check_with_a_hint_about_b(grade_work):
    work = (EXAMPLES / "wrong/soft_margin_svm_fine_threshold.py").read_text()
    result = grade_work(work, "hw2")["soft_margin_svm"]
    assert (result.score, result.mistake) == (0, "wrong-bias")


def test_a_missing_abs_earns_half_everywhere(grade_work):
    distance = "def point_plane_distance(p, n, b): return (p @ n + b) / (n @ n) ** 0.5"
    results = [
        grade_work(distance)["point_plane_distance"],
        grade_work("ex8_distances = -5, 7, 3")["ex8_distances"],
        grade_work("def constant_rkhs_norm(v, c): return v / c**0.5", "hw2")["constant_rkhs_norm"],
    ]
    assert [result.score / result.max_score for result in results] == [0.5] * 3
