"""The constant kernel.

Let $k(x, x') = c$ for all $x$ and $x'$.
"""

from grader import Scalar, choice, function, written

p2a_valid = choice(
    "Exactly when is $k$ a positive semidefinite kernel?",
    ["always", "c > 0", "c ≥ 0", "c = 1", "never"],
)


@function()
def constant_rkhs_norm(v: float, c: float) -> Scalar:
    """Return the norm of the constant function $f(x) = v$ in the reproducing kernel Hilbert space
    of $k$. You may assume that `c` is positive."""


p2a_proof = written(
    """Prove your choice. Describe the reproducing kernel Hilbert space of $k$, and derive its
    norm."""
)
