r"""ν-support vector regression.

For points $x_i$ with real targets $y_i$, and $0 < \nu \le 1$, this method has no bias term, and
minimises over $w$ and $\varepsilon \ge 0$
$$\frac{1}{2}\|w\|^2 + C \Big(\nu \varepsilon
+ \frac{1}{n} \sum_{i=1}^n \max(0, |y_i - w^\top x_i| - \varepsilon)\Big).$$
"""

from functools import partial

from exercises._checks import compute_norm
from exercises.hw2.p1_experiments import SOLVER_SECONDS
from grader import Matrix, Scalar, Vector, close_to, function, np, require_shape, verified, within

Fit = tuple[Vector, Scalar]


def compute_primal_objective(
    X: Matrix, y: Vector, C: float, nu: float, w: Vector, eps: float
) -> float:
    return float(w @ w / 2 + C * (nu * eps + np.maximum(0, abs(y - X @ w) - eps).mean()))


def _is_optimal(answer: Fit, expected: Fit, X: Matrix, y: Vector, C: float, nu: float) -> None:
    require_shape(answer[0], expected[0].shape, "w")
    within(-answer[1], 0.01, "eps is negative.")

    objective = partial(compute_primal_objective, X, y, C, nu)
    reached, least = objective(*answer), objective(*expected)
    message = f"Its objective is {reached:.4g}, but {least:.4g} can be reached."
    if objective(answer[0], expected[1]) <= 1.02 * least:
        outside = (abs(y - X @ answer[0]) > answer[1]).mean()
        message += f" w would do, but eps leaves {outside:.0%} of the points outside the tube."
    else:
        distance = compute_norm(answer[0] - expected[0]) / compute_norm(expected[0])
        message += f" w is {distance:.0%} away from the minimiser."
    within(reached - least, 0.02 * least, message, "short")
    message = "w is more than 5% away from the minimiser."
    within(
        compute_norm(answer[0] - expected[0]), 0.05 * compute_norm(expected[0]), message, "short"
    )


@function(
    compare=verified(_is_optimal, same=close_to(0.03)), parts="w, eps", seconds=SOLVER_SECONDS
)
def nu_svr(X: Matrix, y: Vector, C: float, nu: float) -> Fit:
    """Return the minimiser `(w, eps)`, for `X` (n, d) and `y` (n,).

    From a random start, a solver for smooth problems may stall at this objective's corners. Start
    it from zero, or give it a quadratic programme.
    """
