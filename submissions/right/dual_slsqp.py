"""An example: the core functions, through the dual quadratic programme."""

import numpy as np
from scipy.linalg import eigh, issymmetric
from scipy.optimize import minimize


def is_valid_gram(K):
    return issymmetric(K, atol=1e-8) and eigh(K, eigvals_only=True)[0] >= -1e-8


def jaakkola_solution(x1, x2):
    def k(u, v):
        return (1 + u * v) ** 2

    a = 2 / (k(x1, x1) - 2 * k(x1, x2) + k(x2, x2))
    w = a * np.array([[0], [np.sqrt(2) * (x2 - x1)], [x2**2 - x1**2]])
    return w, 1 - a * (k(x2, x2) - k(x1, x2)), 1 / np.sqrt(2 * a)


def point_plane_distance(point, normal, offset):
    multiplier = (np.inner(normal, point) + offset) / np.inner(normal, normal)
    return np.linalg.norm(multiplier * normal)


def svm_bias(X, t, a):
    return np.average(t - np.inner(X, X).dot(a * t), weights=a)


def max_margin_hyperplane(X, t):
    Q = np.inner(X, X) * np.outer(t, t)
    a = minimize(
        lambda a: a.dot(Q).dot(a) / 2 - a.sum(),
        np.zeros(len(t)),
        bounds=[(0, None)] * len(t),
        constraints={"type": "eq", "fun": t.dot},
    ).x
    return (a * t).dot(X), svm_bias(X, t, a)
