r"""The SVM as a quadratic programme.

The hard-margin SVM minimises $\frac{1}{2}\|w\|^2$ subject to $t_n (w^\top x_n + b) \ge 1$ for
every $n$.
"""

from exercises.ps4._planes import is_the_svm_programme
from grader import Matrix, Vector, function, verified, written


@function(compare=verified(is_the_svm_programme), parts="P, q, G, h")
def svm_qp(X: Matrix, t: Vector) -> tuple[Matrix, Vector, Matrix, Vector]:
    r"""Return `(P, q, G, h)` such that the only minimiser of $\frac{1}{2} z^\top P z + q^\top z$
    subject to $Gz \ge h$ is the hard-margin solution $z = (w, b)$, with $b$ last.

    `X` is (n, d), `t` is (n,), and the classes are separable. Mind the direction of the inequality.
    """


ex9_proof = written(
    r"""Show that maximising the distance from a separating hyperplane to its nearest point is
    equivalent to the problem above, and that this problem is a convex quadratic programme."""
)
