"""A gradient."""

from grader import Matrix, Vector, function


@function()
def gradient(A: Matrix, x: Vector) -> Vector:
    r"""Return the gradient of $x^\top A x$ at `x`. `A` is square, and need not be symmetric."""
