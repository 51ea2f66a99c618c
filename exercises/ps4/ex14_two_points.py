"""Two points are enough."""

from grader import Scalar, Vector, close_to, function, written


@function(compare=close_to(1e-3), parts="w, b")
def two_point_hyperplane(x_pos: Vector, x_neg: Vector) -> tuple[Vector, Scalar]:
    r"""Return `(w, b)` for the maximum-margin classifier $y(x) = w^\top x + b$ of two different
    points, scaled so that $y$ is $+1$ at `x_pos` and $-1$ at `x_neg`. The dimension is 1 to 50.
    Use a formula or any solver; each result must be right to 0.1%."""


ex14_proof = written(
    """Show that, in any dimension, two points, one from each class, determine the maximum-margin
    hyperplane."""
)
