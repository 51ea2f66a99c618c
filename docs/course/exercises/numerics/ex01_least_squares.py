"""Least squares."""

from grader import Matrix, Vector, function, optimal


@function(compare=optimal(lambda x, A, b: ((A @ x - b) ** 2).sum()))
def least_squares(A: Matrix, b: Vector) -> Vector:
    r"""Return any $x$ that minimises $\|Ax - b\|^2$. The columns of `A` may be dependent."""
