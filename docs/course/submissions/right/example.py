"""An example of a right submission, whose every answer differs from the reference solver's."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.linear_model import Lasso


def least_squares(A, b):
    return Lasso(1e-8, fit_intercept=False, tol=1e-9).fit(A, b).coef_


def principal_components(X, k):
    return np.linalg.eigh(np.cov(X.T))[1].T[-k:]


def k_means(X, k):
    return KMeans(k, n_init=3).fit_predict(X) + 1


def gradient(A, x):
    return [((x + h) @ A @ (x + h) - (x - h) @ A @ (x - h)) / 2e-4 for h in 1e-4 * np.eye(len(x))]
