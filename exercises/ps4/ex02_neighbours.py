"""Nearest neighbours with a kernel."""

from grader import Matrix, Vector, function, written


@function()
def kernel_nearest_neighbor(K: Matrix, K_new: Matrix, t: Vector) -> Vector:
    """`K` (n, n) is the Gram matrix of the training points, and `t` (n,) holds their labels.
    `K_new[i, j]` (m, n) is the kernel between new point i and training point j.

    Return (m,) labels: for each new point, that of the training point that is nearest to it in
    feature space. There are no ties.
    """


ex2_derivation = written(
    r"""The nearest-neighbour rule gives $x$ the label of the training point $x_n$ with the smallest
    $\|x - x_n\|^2$. Write the rule with inner products alone, and so state it for any kernel."""
)
