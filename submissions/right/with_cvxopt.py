"""An example: every item that needs a solver, with cvxopt at its default settings."""

import numpy as np
from cvxopt import matrix, solvers


def qp(*arrays):
    return np.ravel(solvers.qp(*(matrix(np.array(each, dtype=float)) for each in arrays))["x"])


def max_margin_hyperplane(X, t):
    n = len(t)
    a = qp(X.dot(X.T) * np.outer(t, t), -np.ones(n), -np.eye(n), np.zeros(n), [t], [0])
    w, support = (a * t).dot(X), a > 1e-4
    return matrix(w), np.mean(t[support] - X[support].dot(w))


def soft_margin_svm(K, y, C):
    n = len(y)
    G, h = np.vstack([-np.eye(n), np.eye(n)]), [0] * n + [C] * n
    a = qp(K * np.outer(y, y), -np.ones(n), G, h, [y], [0])
    most_free = np.argmin(np.abs(a - C / 2))
    return a, y[most_free] - K[most_free].dot(a * y)


def svm_experiment(X, y, X_test, y_test, gamma, C):
    def k(u, v):
        return u.dot(v) if gamma is None else np.exp(-gamma * (u - v).dot(u - v))

    a, b = soft_margin_svm(np.array([[k(u, v) for v in X] for u in X]), y, C)
    scores = np.array([[k(u, v) for v in X] for u in X_test]).dot(a * y) + b
    return (a > 1e-5).sum(), (scores * y_test < 0).mean()


def nu_svr(X, y, C, nu):
    n, d = X.shape
    slack = np.hstack([np.ones((n, 1)), np.eye(n)])
    G = -np.vstack([np.hstack([X, slack]), np.hstack([-X, slack]), np.eye(d + n + 1)[d:]])
    P, q = np.diag([1] * d + [0] * (n + 1)), [0] * d + [C * nu] + [C / n] * n
    z = qp(P, q, G, [*-y, *y] + [0] * (n + 1))
    return z[:d], z[d]


def nu_svr_dual(X, y, C, nu):
    n, both = len(y), np.vstack([X, -X])
    G = np.vstack([-np.eye(2 * n), np.eye(2 * n), np.ones(2 * n)])
    z = qp(both.dot(both.T), [*-y, *y], G, [0] * (2 * n) + [C / n] * (2 * n) + [C * nu])
    return z[:n] - z[n:]


def cutting_plane_svm(X, y, C, eps):
    w, xi, B = np.zeros(X.shape[1]), 0, []
    while np.maximum(0, 1 - y * X.dot(w)).mean() > xi + eps:
        B.append(y * X.dot(w) < 1)
        g, c = (np.array(B) * y).dot(X) / len(y), np.mean(B, axis=1)
        G = np.vstack([-np.eye(len(B)), np.ones(len(B))])
        w = qp(g.dot(g.T), -c, G, [0] * len(B) + [C]).dot(g)
        xi = max(0, *(c - g.dot(w)))
    return w, xi, B
