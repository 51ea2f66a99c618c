r"""The dual of ν-support vector regression.

The dual minimises $\frac{1}{2} \alpha^\top X X^\top \alpha - \alpha^\top y$ over a set of the form
$\{\alpha : |\alpha_i| \le \text{box}, \; \|\alpha\|_1 \le \text{radius}\}$, and
$w = X^\top \alpha$.
"""

from exercises.hw2.p1_experiments import SOLVER_SECONDS
from grader import Matrix, Scalar, Vector, function, require_shape, verified, within, written


@function(parts="box, radius", secret=True)
def nu_svr_dual_set(C: float, nu: float, n: int) -> tuple[Scalar, Scalar]:
    """Return `(box, radius)` for a problem with `n` points."""


def _verify_dual(alpha: Vector, expected: Vector, X: Matrix, y: Vector, bounds: Vector) -> None:
    require_shape(alpha, y.shape)
    box, radius = bounds
    outside = f"alpha[{abs(alpha).argmax()}] is outside the box."
    within(abs(alpha).max() - box, 0.02 * box, outside, "outside")
    within(abs(alpha).sum() - radius, 0.02 * radius, "The ℓ₁ norm of alpha is too large.", "long")
    reached, least = (point @ X @ X.T @ point / 2 - point @ y for point in (alpha, expected))
    is_balanced = alpha.any() and abs(alpha.sum()) < 0.01 * abs(alpha).sum()
    within(
        reached - least,
        0.02 * abs(least),
        "alpha is feasible, but another feasible point has a lower objective.",
        "balanced" if is_balanced else "short",
    )


@function(compare=verified(_verify_dual), seconds=SOLVER_SECONDS)
def nu_svr_dual(X: Matrix, y: Vector, C: float, nu: float) -> Vector:
    r"""Return the (n,) vector $\alpha$ that solves the dual, for `X` (n, d) and `y` (n,)."""


p3b_proof = written("Derive the dual, with its box and its radius, from the Lagrangian.")
