"""An example that needs a package which is seldom installed, for one item alone."""

import numpy as np
from qpsolvers import solve_qp


def max_margin_hyperplane(X, t):
    n, d = X.shape
    rows = -t[:, None] * np.c_[X, np.ones(n)]
    return solve_qp(np.diag([1.0] * d + [0]), np.zeros(d + 1), rows, -np.ones(n), solver="clarabel")


def margin_from_multipliers(a):
    return 1 / np.sum(a)


ex11_bias = -4
ex10_proof = r"$w^\top x_1 + b - (w^\top x_2 + b) = 0$, so $w \perp x_1 - x_2$."
