"""A forbidden call."""

from grader import Matrix, Vector, function


@function(without="np.linalg scipy.linalg")
def eliminate(A: Matrix, b: Vector) -> Vector:
    """Solve `A @ x = b` by Gaussian elimination, with nothing from `numpy.linalg` or
    `scipy.linalg`. A pivot may be zero."""
