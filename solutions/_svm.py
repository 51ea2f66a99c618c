"""The soft-margin dual, which several problems rest on."""

import numpy as np

from exercises._quadratic import solve_quadratic_program
from grader import Matrix, Vector


def solve_svm_dual(K: Matrix, y: Vector, C: float) -> Vector:
    n = len(y)
    bounds = np.vstack([np.eye(n), -np.eye(n)]), np.r_[np.zeros(n), np.full(n, -C)]
    return solve_quadratic_program(np.outer(y, y) * K, -np.ones(n), *bounds, zero=y)


def find_best_bias(K: Matrix, y: Vector, a: Vector) -> float:
    """The hinge loss is least at one of its corners, so no threshold on `a` is needed."""
    scores = K @ (a * y)
    corners = y - scores
    losses = np.maximum(0, 1 - y * (scores + corners[:, None])).sum(axis=1)
    return float(corners[losses.argmin()])
