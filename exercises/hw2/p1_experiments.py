r"""SVMs in practice.

Throughout the sheet, arrays hold floats, the rows of a matrix are points, and labels are $\pm 1$.
Where a solver is needed, use any that you like: results must be right to about 2%.

The soft-margin SVM minimises $\frac{1}{2}\|w\|^2 + C \sum_i \xi_i$ subject to
$y_i (w^\top \phi(x_i) + b) \ge 1 - \xi_i$ and $\xi_i \ge 0$. Its dual multipliers $a_i \ge 0$ give
the classifier $f(x) = b + \sum_i a_i y_i k(x_i, x)$.
"""

from exercises.hw2._statistics import verify_noise_model
from grader import (
    Matrix,
    Scalar,
    Vector,
    Wrong,
    close_to,
    function,
    np,
    require,
    require_shape,
    verified,
    within,
    written,
)

SOLVER_SECONDS = 60


@function(compare=verified(verify_noise_model), parts="X, y", seeded="seed")
def simulate_labels(n: int, w: Vector, seed: int) -> tuple[Matrix, Vector]:
    r"""Return `(X, y)`: `n` points drawn uniformly from $[-1, 1]^2$, of shape (n, 2), and their
    (n,) labels, drawn with $\Pr(y = 1 \mid x) = 0.05 + 0.9 \cdot [w^\top x > 0]$. The other label
    is $-1$ (or 0). The same `seed` must give the same sample, and another seed another."""


def _require_dual_optimal(a: Vector, b: float, K: Matrix, y: Vector, C: float) -> None:
    within(-a.min(), 0.02 * C, f"a[{a.argmin()}] is negative.")
    within(a.max() - C, 0.02 * C, f"a[{a.argmax()}] is {a.max():.4g}, above C.", "unbounded")
    within(abs(a @ y), 0.02 * max(a.sum(), 1e-9), f"The sum of a * y is {a @ y:.4g}, not zero.")
    scores = K @ (a * y)
    energy = (a * y) @ scores / 2
    dual = a.sum() - energy

    def compute_primal(bias: float) -> float:
        return float(energy + C * np.maximum(0, 1 - y * (scores + bias)).sum())

    message = (
        f"The primal objective is {compute_primal(b):.4g} and the dual {dual:.4g}; "
        "they should meet."
    )
    least = min(map(compute_primal, y - scores))  # the hinge loss is least at one of its corners
    is_the_bias = abs(least - dual) <= 0.02 * least
    if is_the_bias:
        message += " With your multipliers and another b, they do."
    else:
        heights = y * (scores + b)
        gaps = a * np.maximum(0, heights - 1) + (C - a) * np.maximum(0, 1 - heights)
        worst = gaps.argmax()
        requirement = "0 beyond the margin" if heights[worst] > 1 else "C inside the margin"
        message += (
            f" No b mends that. Point {worst} has y f(x) = {heights[worst]:.3g} and "
            f"a = {a[worst]:.3g}, but a should be {requirement}."
        )
    within(
        abs(compute_primal(b) - dual),
        0.02 * compute_primal(b),
        message,
        "bias" if is_the_bias else "",
    )


def _is_dual_optimal(answer: tuple[Vector, float], K: Matrix, y: Vector, C: float) -> None:
    a, b = answer
    require_shape(a, y.shape, "a")
    if a.min() < -0.02 * C and (a * y).min() > -0.02 * C:
        _require_dual_optimal(a * y, b, K, y, C)
        raise Wrong("a has the signs of the labels.", "signed")
    _require_dual_optimal(a, b, K, y, C)


@function(
    compare=verified(_is_dual_optimal, same=close_to(0.02)), parts="a, b", seconds=SOLVER_SECONDS
)
def soft_margin_svm(K: Matrix, y: Vector, C: float) -> tuple[Vector, Scalar]:
    """Return `(a, b)`: the (n,) dual multipliers and the bias, given the Gram matrix `K` (n, n) and
    the labels `y` (n,). A solver gives a multiplier of 0 or $C$ only roughly, to about $C / 1000$.
    """


def _is_in_the_band(answer: tuple[float, float], expected: tuple[float, float]) -> None:
    # A solver's tolerance, or a threshold on the multipliers, may add or lose a support vector.
    message = f"n_support is {answer[0]:g}, and a sound solver finds about {expected[0]:g}."
    require(abs(answer[0] - expected[0]) <= max(1, 0.1 * expected[0]), message)
    message = f"test_error is {answer[1]:.4g}, and should be {expected[1]:.4g}."
    within(abs(answer[1] - expected[1]), 0.02, message)


@function(compare=verified(_is_in_the_band), parts="n_support, test_error", seconds=SOLVER_SECONDS)
def svm_experiment(
    X: Matrix, y: Vector, X_test: Matrix, y_test: Vector, gamma: float | None, C: float
) -> tuple[Scalar, Scalar]:
    r"""Train a soft-margin SVM on `X` and `y`, with the kernel $\exp(-\gamma \|u - v\|^2)$, or with
    the linear kernel if `gamma` is `None`. Return `(n_support, test_error)`: the number of support
    vectors, and the share of the test points, from 0 to 1, that it misclassifies.

    A solver gives zeros only roughly: count the multipliers above $C / 1000$.
    """


def _verify_predictions(answer: tuple[Vector, Vector], y_test: Vector) -> None:
    for name, predicted in zip(("svm_labels", "logistic_labels"), answer, strict=True):
        require_shape(predicted, y_test.shape, name)
        require(set(predicted) <= {-1, 1} or set(predicted) <= {0, 1}, f"{name} should be ±1.")
        error = np.mean((predicted > 0) != (y_test > 0))
        symptom = "constant" if not np.ptp(predicted) else "flipped" if error >= 0.8 else ""
        require(error <= 0.2, f"{name} errs on {error:.0%} of the test points.", symptom)


@function(
    points=1, compare=verified(_verify_predictions), parts="svm_labels, logistic_labels", seconds=60
)
def holdout_predictions(X: Matrix, y: Vector, X_test: Matrix) -> tuple[Vector, Vector]:
    """Train an SVM and a logistic regression on `X` and `y`, and return their (m,) predicted labels
    for `X_test`, as `(svm_labels, logistic_labels)`. Each may err on at most 20% of the points.

    The data are a random 70/30 split of the Wisconsin diagnostic breast cancer data (Wolberg,
    Street and Mangasarian; UCI repository), with 30 unscaled features.
    """


p1_report = written(
    """Report on your experiments, with plots. On simulated data, how do the kernel and $C$ move the
    boundary, the number of support vectors and the test error? Then compare an SVM with logistic
    regression on a data set of your choice, and say how you chose their settings."""
)
