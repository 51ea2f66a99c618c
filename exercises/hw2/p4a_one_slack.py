r"""An SVM with one slack variable.

This SVM has no bias term, and minimises
$\frac{1}{2}\|w\|^2 + \frac{C}{n} \sum_i \max(0, 1 - y_i w^\top x_i)$. For $b \in \{0, 1\}^n$, let
$$J(b) = \frac{1}{n} \sum_{i=1}^n b_i (1 - y_i w^\top x_i).$$
The *one-slack problem* minimises $\frac{1}{2}\|w\|^2 + C \xi$ subject to $\xi \ge J(b)$ for every
$b$.
"""

from grader import Matrix, Scalar, Vector, function, written


@function(parts="b, xi")
def most_violated(X: Matrix, y: Vector, w: Vector) -> tuple[Vector, Scalar]:
    """Return `(b, xi)`: the (n,) vector of zeros and ones that maximises $J$ for this `w`, and that
    maximum. `X` is (n, d). There are no ties."""


p4a_proof = written("Show that the one-slack problem has the same optimal $w$ as the SVM.")
