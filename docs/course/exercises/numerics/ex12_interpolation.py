"""An expected error."""

from grader import Scalar, Vector, function


@function()
def interpolate(x: Vector, y: Vector, at: float) -> Scalar:
    """Return the value at `at` of the polynomial of least degree through the points. Raise
    `ValueError` if two of `x` are equal."""
