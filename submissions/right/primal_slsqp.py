"""An example: the five core functions, with the primal problem solved by SLSQP."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import minimize


def is_valid_gram(K):
    return np.allclose(K, K.T) and min(np.linalg.eigvalsh(K)) > -1e-10


def jaakkola_solution(x1, x2):
    points = np.array([[1, np.sqrt(2) * x, x**2] for x in (x1, x2)])
    step = points[1] - points[0]
    w = step * 2 / np.dot(step, step)
    return w, -np.dot(w, points.mean(axis=0)), 1 / np.linalg.norm(w)


def point_plane_distance(point, normal, offset):
    return np.abs(np.dot(point, normal) + offset) / np.sqrt(np.dot(normal, normal))


def svm_bias(X, t, a):
    w = np.dot(a * t, X)
    return np.mean([t[m] - np.dot(w, X[m]) for m in np.nonzero(a)[0]])


def max_margin_hyperplane(X, t):
    margins = {"type": "ineq", "fun": lambda z: t * (np.dot(X, z[:-1]) + z[-1]) - 1}
    start = np.zeros(X.shape[1] + 1)
    return minimize(lambda z: np.dot(z[:-1], z[:-1]) / 2, start, constraints=margins).x


if __name__ == "__main__":
    X = np.array([[0.0, 0.0], [1.0, 2.0], [3.0, 1.0], [4.0, 3.0]])
    t = np.array([-1.0, -1.0, 1.0, 1.0])
    print(max_margin_hyperplane(X, t))
    plt.scatter(X[:, 0], X[:, 1], c=t)
    plt.show()
