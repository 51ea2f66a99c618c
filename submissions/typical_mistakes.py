"""An example: mistakes that students often make. Each gets its own hint."""

import numpy as np


def is_valid_gram(K):
    return bool(np.all(np.linalg.eigvalsh(K) >= -1e-9))


def jaakkola_solution(x1, x2):
    low, high = (np.array([1, np.sqrt(2) * x, x * x]) for x in (x1, x2))
    w = 2 * (high - low) / np.sum((high - low) ** 2)
    return w, 1 - w @ high, np.linalg.norm(high - low)


def point_plane_distance(point, normal, offset):
    return abs(point @ normal + offset) / np.linalg.norm(normal)


def svm_bias(X, t, a):
    m = np.argmax(a)
    return t[m] - a @ X @ X[m]


def max_margin_hyperplane(X, t):
    plus, minus = X[t == 1].mean(axis=0), X[t == -1].mean(axis=0)
    return plus - minus, (minus @ minus - plus @ plus) / 2


ex11_bias = 4
ex11_value = 7.5
ex12_margine = 0.35
