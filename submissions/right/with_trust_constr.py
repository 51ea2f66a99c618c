"""An example: every item that needs a solver, with trust-constr at its default settings."""

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, minimize


def qp(P, q, constraint, bounds=None):
    return minimize(
        lambda z: z.dot(P).dot(z) / 2 + np.dot(q, z),
        np.zeros(len(q)),
        method="trust-constr",
        jac=lambda z: P.dot(z) + q,
        hess=lambda z: P,
        constraints=constraint,
        bounds=bounds,
    ).x


def max_margin_hyperplane(X, t):
    d = X.shape[1]
    rows = np.hstack([X, np.ones((len(t), 1))]) * t.reshape(-1, 1)
    z = qp(np.diag([1.0] * d + [0]), np.zeros(d + 1), LinearConstraint(rows, lb=1))
    return z[:d], z[d]


def soft_margin_svm(K, y, C):
    a = qp(K * np.outer(y, y), -np.ones(len(y)), LinearConstraint(y, 0, 0), Bounds(0, C))
    most_free = np.argmin(np.abs(a - C / 2))
    return a, y[most_free] - K[most_free].dot(a * y)


def svm_experiment(X, y, X_test, y_test, gamma, C):
    def gram(A):
        return A @ X.T if gamma is None else np.exp(-gamma * ((A[:, None] - X) ** 2).sum(-1))

    a, b = soft_margin_svm(gram(X), y, C)
    return np.sum(a > 1e-3 * C), np.mean(y_test * (gram(X_test) @ (a * y) + b) < 0)


def nu_svr(X, y, C, nu):
    n, d = X.shape
    slack = np.hstack([np.ones((n, 1)), np.eye(n)])
    rows = np.vstack([np.hstack([X, slack]), np.hstack([-X, slack]), np.eye(d + n + 1)[d:]])
    P, q = np.diag([1.0] * d + [0] * (n + 1)), np.array([0] * d + [C * nu] + [C / n] * n)
    z = qp(P, q, LinearConstraint(rows, lb=[*y, *-y] + [0] * (n + 1)))
    return z[:d], z[d]


def nu_svr_dual(X, y, C, nu):
    n, both = len(y), np.vstack([X, -X])
    budget = LinearConstraint(np.ones(2 * n), ub=C * nu)
    z = qp(both.dot(both.T), np.concatenate([-y, y]), budget, Bounds(0, C / n))
    return z[:n] - z[n:]


def cutting_plane_svm(X, y, C, eps):
    n, d = X.shape
    B = np.zeros((1, n))
    while True:
        rows = np.hstack([(B * y).dot(X) / n, np.ones((len(B), 1))])
        cuts = LinearConstraint(rows, lb=B.mean(axis=1))
        *w, xi = qp(np.diag([1.0] * d + [0]), np.array([0] * d + [C]), cuts)
        hinge = np.maximum(1 - y * X.dot(w), 0)
        if hinge.mean() - xi <= eps:
            return w, xi, B
        B = np.vstack([B, hinge > 0])
