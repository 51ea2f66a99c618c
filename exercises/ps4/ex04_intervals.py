"""Separating intervals.

Points on a line have label $-1$ on $[0, 2]$, and label $+1$ on $[-2, -1]$ and on $[3, 4]$. Your
maps are tried on fresh points from these intervals, in any order and any proportion.

![Points on a line: one class in the middle, and the other on both sides](figures/intervals.png)
"""

from exercises.ps4._separation import require_separable
from grader import Matrix, Vector, function, require_shape, verified


def _verify_separation(mapped: Vector, x: Vector, t: Vector) -> None:
    require_shape(mapped, (len(x), 2)[: mapped.ndim])
    require_separable(mapped, x, t)


@function(compare=verified(_verify_separation))
def ex4_map_1d(x: Vector) -> Vector:
    """Map each entry of `x` (n,) to one number, so that a threshold strictly separates the
    classes. Return shape (n,)."""


@function(compare=verified(_verify_separation))
def ex4_map_2d(x: Vector) -> Matrix:
    """Map each entry of `x` (n,) to a point in the plane, so that a line strictly separates the
    classes. Return shape (n, 2)."""
