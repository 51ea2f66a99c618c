"""An example: the core functions and the values, with every result rounded."""

import numpy as np
from scipy.optimize import LinearConstraint, minimize


def is_valid_gram(K):
    return (np.round(K - K.T, 6) == 0).all() and (np.round(np.linalg.eigvalsh(K), 6) >= 0).all()


def jaakkola_solution(x1, x2):
    d = np.array([0, 1.414214 * (x2 - x1), x2**2 - x1**2])
    w = 2 * d / sum(d**2)
    w0 = 1 - w[1] * 1.414214 * x2 - w[2] * x2**2
    return np.round(w, 4), round(w0, 4), round(sum(d**2) ** 0.5 / 2, 4)


def point_plane_distance(point, normal, offset):
    return round(abs(sum(point * normal) + offset) / sum(normal**2) ** 0.5, 3)


def svm_bias(X, t, a):
    return round(float(np.median((t - X @ X.T @ (t * a))[a != 0])), 4)


def max_margin_hyperplane(X, t):
    rows = np.hstack([X, np.ones((len(t), 1))]) * t.reshape(-1, 1)
    z = minimize(lambda z: sum(z[:-1] ** 2), rows[0], constraints=LinearConstraint(rows, lb=1)).x
    return np.round(z[:-1], 3), round(z[-1], 3)


ex7_direction = [0, 0.71, 0.71]
ex7_margin = 1.41
ex7_w = [0.0, 0.5, 0.5]
ex7_w0 = -1.0
ex8_distances = "5, 7, 3"
ex11_support_vectors = [(3, 3), (4, 6), (6, 4)]
ex11_bias = -4.0
ex11_value = -0.5
ex11_class = -1
ex11_hyperplane = [0.5, 0.5, -4]
ex12_hyperplane = ([-0.71, 0.71], 0.35)
ex12_margin = 0.35
ex12_support_vectors = (6, 5, 3, 2)
ex12_moved_hyperplane = ([-0.707, 0.707], 0.354)
ex12_dual = ([2.67, 1.33, -1.67, -2.33], 1.0)
