r"""The margin from the multipliers.

The hard-margin SVM has $w = \sum_n a_n t_n x_n$, where $a$ solves its dual problem. Its margin
$\rho$ is the distance from the boundary to the nearest point.
"""

from grader import Scalar, Vector, function, written


@function()
def margin_from_multipliers(a: Vector) -> Scalar:
    r"""Return the margin $\rho$, given only the optimal multipliers `a` (n,)."""


ex13_proof = written(
    r"""Derive your formula for $\rho$ in terms of the multipliers, from the optimality
    conditions."""
)
