from exercises.hw2.p3a_fraction import p3a_proof
from grader import rubric

rubric(
    p3a_proof,
    r"""
    Give the constraints $\pm(y_i - w^\top x_i) \le \varepsilon + \xi_i^\pm$ the multipliers
    $\alpha_i^\pm \ge 0$, so that $\alpha_i = \alpha_i^+ - \alpha_i^-$. Stationarity in $\xi_i^\pm$
    gives $\alpha_i^\pm \le C / n$, with equality if $\xi_i^\pm > 0$. As $\varepsilon > 0$, its own
    multiplier is zero, and stationarity in $\varepsilon$ gives
    $\sum_i (\alpha_i^+ + \alpha_i^-) = C \nu$. A point cannot be tight on both sides of a tube of
    positive width, so $\alpha_i^+ \alpha_i^- = 0$, and $\sum_i |\alpha_i| = C \nu$.

    Each of the $m$ points outside the tube has $|\alpha_i| = C / n$, so $m C / n \le C \nu$, and
    $m \le \nu n$. Each of the $s$ non-zero $\alpha_i$ is at most $C / n$ in size, so
    $C \nu \le s C / n$, and $s \ge \nu n$.
    """,
    {
        "A positive ε is used to fix the sum of the multipliers' sizes": 1,
        "Points outside the tube are shown to be at the bound, which gives the upper count": 1,
        "The bound on each multiplier gives the lower count": 1,
    },
)
