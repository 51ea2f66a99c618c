"""A disc inside a ring.

One class lies within distance 1 of the origin, and the other at distances from 2 to 3.

![A disc of points inside a ring of points](figures/ring.png)
"""

from exercises.ps4._separation import require_separable
from grader import Matrix, Vector, function, verified


@function(compare=verified(lambda mapped, X, t: require_separable(mapped, X, t)))
def ex5_map(X: Matrix) -> Vector:
    """Map each row of `X` (n, 2) to one number, so that a threshold strictly separates the
    classes. Return shape (n,)."""
