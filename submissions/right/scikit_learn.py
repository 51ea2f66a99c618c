"""An example: the core functions, with scikit-learn's libsvm."""

import numpy as np
from sklearn.svm import SVC


def is_valid_gram(K):
    return int(np.allclose(K, K.T) and np.linalg.eigvals(K).real.min() > -1e-6)


def jaakkola_solution(x1, x2):
    features = [[1, 2**0.5 * x, x * x] for x in (x1, x2)]
    model = SVC(kernel="linear", C=1e6).fit(features, [-1, 1])
    return model.coef_, model.intercept_, 1 / np.linalg.norm(model.coef_)


def point_plane_distance(point, normal, offset):
    return abs(np.append(point, 1) @ np.append(normal, offset)) / np.linalg.norm(normal)


def svm_bias(X, t, a):
    scores = X @ X.T @ (a * t)
    return -(scores[t > 0].min() + scores[t < 0].max()) / 2


def max_margin_hyperplane(X, t):
    model = SVC(kernel="linear", C=1e6).fit(X, t)
    return model.coef_, model.intercept_
