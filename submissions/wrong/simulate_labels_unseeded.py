"""An example of wrong work: the sample follows the model, but ignores its seed."""

import numpy as np


def simulate_labels(n, w, seed):
    X = np.random.uniform(-1, 1, (n, 2))
    return X, np.where(np.random.rand(n) < 0.05 + 0.9 * (X @ w > 0), 1, -1)
