"""An example of wrong work: b comes from a multiplier that is only the solver's rough zero."""

import numpy as np
from cvxopt import matrix, solvers


def soft_margin_svm(K, y, C):
    n = len(y)
    G, h = np.vstack([-np.eye(n), np.eye(n)]), np.r_[np.zeros(n), np.full(n, C)]
    problem = K * np.outer(y, y), -np.ones(n), G, h, y[None], np.zeros(1)
    a = np.ravel(solvers.qp(*map(matrix, problem))["x"])
    first = np.flatnonzero((a > 1e-6) & (a < C - 1e-6))[0]
    return a, y[first] - K[first] @ (a * y)
