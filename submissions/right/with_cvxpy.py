"""An example: every item that needs a solver, with cvxpy at its default settings."""

import cvxpy as cp
import numpy as np


def solve(objective, constraints):
    cp.Problem(cp.Minimize(objective), constraints).solve()


def max_margin_hyperplane(X, t):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    solve(cp.sum_squares(w) / 2, [cp.multiply(t, X @ w + b) >= 1])
    return w.value, b.value


def soft_margin_svm(K, y, C):
    a = cp.Variable(len(y))
    energy = cp.quad_form(cp.multiply(a, y), cp.psd_wrap(K))
    solve(energy / 2 - cp.sum(a), [a >= 0, a <= C, y @ a == 0])
    free = (a.value > 1e-3 * C) & (a.value < 0.999 * C)
    return a.value, np.mean((y - K @ (a.value * y))[free])


def svm_experiment(X, y, X_test, y_test, gamma, C):
    def gram(A):
        return A @ X.T if gamma is None else np.exp(-gamma * ((A[:, None] - X) ** 2).sum(-1))

    a, b = soft_margin_svm(gram(X), y, C)
    return np.sum(a > C / 1000), np.mean(np.sign(gram(X_test) @ (a * y) + b) != y_test)


def nu_svr(X, y, C, nu):
    w, eps = cp.Variable(X.shape[1]), cp.Variable(nonneg=True)
    loss = cp.sum(cp.pos(cp.abs(y - X @ w) - eps)) / len(y)
    solve(cp.sum_squares(w) / 2 + C * (nu * eps + loss), [])
    return w, eps


def nu_svr_dual(X, y, C, nu):
    alpha = cp.Variable(len(y))
    bounds = [cp.abs(alpha) <= C / len(y), cp.norm1(alpha) <= C * nu]
    solve(cp.sum_squares(X.T @ alpha) / 2 - alpha @ y, bounds)
    return alpha.value


def cutting_plane_svm(X, y, C, eps):
    B = np.zeros((1, len(y)))
    while True:
        w, xi = cp.Variable(X.shape[1]), cp.Variable()
        solve(cp.sum_squares(w) / 2 + C * xi, [B @ (1 - cp.multiply(y, X @ w)) / len(y) <= xi])
        hinge = np.maximum(1 - y * (X @ w.value), 0)
        B = np.vstack([B, hinge > 0])
        if hinge.mean() - xi.value <= eps:
            return w.value, xi.value, B
