r"""Slack variables.

The soft-margin SVM, with $y(x) = w^\top x + b$, requires $t_n y(x_n) \ge 1 - \xi_n$ and
$\xi_n \ge 0$, and makes each $\xi_n$ as small as it can.
"""

from grader import Matrix, Vector, choice, function


@function()
def slacks(X: Matrix, t: Vector, w: Vector, b: float) -> Vector:
    r"""Return the (n,) slacks $\xi_n$ of the points `X` (n, d), with labels `t`, for this `w` and
    `b`."""


ex15_cases = choice(
    "Where does a point lie, in each of three cases?",
    ["inside the margin but not on the wrong side", "misclassified", "on or outside the margin"],
    slots=["ξ = 0", "0 < ξ ≤ 1", "ξ > 1"],
)
