r"""Four quadrants.

Points have $0.5 \le |x_i| \le 2$ in both coordinates. Their label is $+1$ in the upper right and
lower left quadrants, and $-1$ in the other two.

![Four clusters, with opposite corners in the same class](figures/quadrants.png)
"""

from typing import Any

from exercises._checks import require_close
from exercises.ps4._separation import is_separable, require_separable
from grader import Matrix, Vector, function, np, numbers, require, verified


def _verify_kernel(K: Matrix, X: Matrix, Z: Matrix, t: Vector, of_X: Any, of_Z: Any) -> None:
    left, right = (numbers(features) for features in (of_X, of_Z))
    fits = left.shape[:1] == (len(X),) and right.shape == (len(Z), *left.shape[1:])
    require(fits, "Your ex6_map does not give one row for each point.")
    left, right = left.reshape(len(X), -1), right.reshape(len(Z), -1)
    require(np.ptp(left, axis=0).any(), "Your ex6_map is constant, so its kernel says nothing.")
    require_close(K, left @ right.T, "It is not the inner product of your ex6_map.", "other-map")
    require(is_separable(left, t), "Your ex6_map does not separate these points.", "map-overlaps")


@function(compare=verified(lambda mapped, X, t: require_separable(mapped, X, t)))
def ex6_map(X: Matrix) -> Matrix:
    """Map each row of `X` (n, 2) to at most 10 features, so that a hyperplane strictly separates
    the classes. Return shape (n, k)."""


@function(compare=verified(_verify_kernel))
def ex6_kernel(X: Matrix, Z: Matrix) -> Matrix:
    """Return the (n, m) matrix of the kernel that belongs to your own `ex6_map`, for the n rows of
    `X` and the m rows of `Z`."""
