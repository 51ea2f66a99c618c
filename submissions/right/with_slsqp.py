"""An example: hw2's solver items with SLSQP at its default settings, and no gradients."""

import numpy as np
from scipy.optimize import minimize


def soft_margin_svm(K, y, C):
    a = minimize(
        lambda a: (a * y).dot(K).dot(a * y) / 2 - sum(a),
        np.zeros(len(y)),
        bounds=[(0, C)] * len(y),
        constraints={"type": "eq", "fun": y.dot},
    ).x
    free = (a > 1e-5) & (a < C - 1e-5)
    return a, np.mean(y[free] - K[free].dot(a * y))


def svm_experiment(X, y, X_test, y_test, gamma, C):
    def gram(A):
        return A @ X.T if gamma is None else np.exp(-gamma * ((A[:, None] - X) ** 2).sum(-1))

    a, b = soft_margin_svm(gram(X), y, C)
    return np.sum(a > 1e-6), np.mean(y_test * (gram(X_test) @ (a * y) + b) < 0)


def nu_svr(X, y, C, nu):
    n, d = X.shape

    def room(z):
        residuals = y - X.dot(z[:d])
        return np.concatenate([z[d] + z[d + 1 :] - residuals, z[d] + z[d + 1 :] + residuals])

    z = minimize(
        lambda z: z[:d].dot(z[:d]) / 2 + C * (nu * z[d] + z[d + 1 :].mean()),
        np.zeros(d + 1 + n),
        bounds=[(None, None)] * d + [(0, None)] * (n + 1),
        constraints={"type": "ineq", "fun": room},
    ).x
    return z[:d], z[d]
