"""An example: ν-SVR and its dual given to SLSQP as the prompts state them, corners and all."""

import numpy as np
from scipy.optimize import minimize


def nu_svr(X, y, C, nu):
    def objective(z):
        w, eps = z[:-1], z[-1]
        return 0.5 * w @ w + C * (nu * eps + np.mean(np.maximum(0, np.abs(y - X @ w) - eps)))

    d = X.shape[1]
    z = minimize(
        objective, np.zeros(d + 1), method="SLSQP", bounds=[(None, None)] * d + [(0, None)]
    ).x
    return z[:-1], z[-1]


def nu_svr_dual(X, y, C, nu):
    n = len(y)
    return minimize(
        lambda a: 0.5 * a @ X @ X.T @ a - a @ y,
        np.zeros(n),
        bounds=[(-C / n, C / n)] * n,
        constraints={"type": "ineq", "fun": lambda a: C * nu - np.abs(a).sum()},
    ).x
