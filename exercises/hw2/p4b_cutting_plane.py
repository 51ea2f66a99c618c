r"""The cutting-plane method.

Start from the working set $B = \{0\}$. Solve the one-slack problem with only the constraints of
$b \in B$, which gives $(w, \xi)$. Find the most violated $b$. Stop if $J(b) - \xi \le \varepsilon$;
otherwise add $b$ to $B$ and solve again.
"""

from exercises._quadratic import solve_quadratic_program
from exercises.hw2.p1_experiments import SOLVER_SECONDS
from grader import (
    Matrix,
    Scalar,
    Vector,
    function,
    np,
    require,
    require_shape,
    verified,
    within,
    written,
)

Result = tuple[Vector, Scalar, Matrix]


def _compute_errors(
    w: Vector, xi: float, slopes: Matrix, heights: Vector, C: float
) -> tuple[float, float]:
    """Return infeasibility and excess, as fractions of the optimum under ξ ≥ height − slope·w."""
    cuts = len(heights)
    weights = solve_quadratic_program(
        slopes @ slopes.T,
        -heights,
        np.r_[np.eye(cuts), -np.ones((1, cuts))],
        np.r_[np.zeros(cuts), -C],
    )
    least = weights @ heights - (weights @ slopes) @ (weights @ slopes) / 2
    violation = max(0, (heights - slopes @ w).max()) - xi
    size = least + 0.005
    return C * violation / size, (w @ w / 2 + C * xi - least) / size


def _has_converged(answer: Result, X: Matrix, y: Vector, C: float, eps: float) -> None:
    w, xi, B = answer
    n, d = X.shape
    B = B.T if B.shape == (n, 1) else B
    require_shape(w, (d,), "w")
    require_shape(B, (None, n), "B")
    require(np.isin(B, (0, 1)).all(), "B should hold only zeros and ones.")
    require(len(B) <= 500, "B has over 500 rows; the method needs far fewer.")
    # The last b found may be an old one, and a rough solver may need one again.
    repeats = len(B) - len(np.unique(B, axis=0))
    require(repeats <= 5, f"{repeats} rows of B repeat earlier ones.", "repeats")
    slopes, heights = B @ (y[:, None] * X) / n, B.mean(axis=1)
    is_kept = np.arange(len(B)) < len(B) - 1  # the last cut may have been found but not needed
    infeasibility, gap = min(
        _compute_errors(w, xi, slopes, heights, C),
        _compute_errors(w, xi, slopes * is_kept[:, None], heights * is_kept, C),
        key=max,
    )
    within(infeasibility, 0.02, "(w, xi) breaks a constraint of your own B.")
    message = "(w, xi) does not minimise the objective under the constraints of your B."
    within(gap, 0.02, message, "not-solved")
    excess = np.maximum(0, 1 - y * (X @ w)).mean() - xi
    message = f"The most violated b still exceeds xi by {excess:.3g}, which is more than eps."
    within(excess - eps, 0.02 * eps + 1e-3, message, "early")


@function(compare=verified(_has_converged), parts="w, xi, B", seconds=SOLVER_SECONDS)
def cutting_plane_svm(X: Matrix, y: Vector, C: float, eps: float) -> Result:
    """Run the method on `X` (n, d) and `y` (n,). Return `(w, xi, B)`, where `B` has shape (T, n)
    and holds the working set, a row for each $b$, in the order of adding. `B` may include the
    first row, of zeros, or leave it out; likewise the last $b$ found, which was not needed."""


p4b_proof = written(
    r"""Show that when the method stops, $\frac{1}{2}\|w\|^2 + C \xi$ is at most the SVM's optimum,
    and that the SVM objective of $w$ is within $C \varepsilon$ of that optimum."""
)
