"""What ν controls."""

from grader import written

p3a_proof = written(
    r"""Write the problem with the constraints $y_i - w^\top x_i \le \varepsilon + \xi_i^+$ and
    $w^\top x_i - y_i \le \varepsilon + \xi_i^-$, and slacks $\xi_i^\pm \ge 0$. Let $\alpha_i$ be
    the optimal Lagrange multiplier of the first less that of the second, so that
    $w = \sum_i \alpha_i x_i$.

    Suppose that the optimum has $\varepsilon > 0$. Show that at most $\nu n$ points lie strictly
    outside the tube $|y_i - w^\top x_i| \le \varepsilon$, and that at least $\nu n$ of the
    $\alpha_i$ are not zero."""
)
