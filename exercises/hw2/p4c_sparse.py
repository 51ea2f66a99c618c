"""Cuts on sparse data.

A point now has $s$ non-zero features on average, and $s$ is far smaller than the dimension $d$.
"""

from grader import Matrix, Scalar, Vector, function, written


@function(parts="g, c")
def sparse_cut(X: Matrix, y: Vector, w: Vector) -> tuple[Vector, Scalar]:
    r"""`X` (n, d) is a `scipy.sparse.csr_matrix`, which may be far too large to make dense. For the
    most violated $b$, return `(g, c)`: the (d,) vector $g = \frac{1}{n} \sum_i b_i y_i x_i$, and
    $c = \frac{1}{n} \sum_i b_i$."""


p4c_description = written(
    r"""Describe how the whole cutting-plane method can run in time $O(sn)$, for fixed $C$,
    $\varepsilon$ and bound on $\|x_i\|$. You may assume that the number of iterations depends on
    those three alone."""
)
