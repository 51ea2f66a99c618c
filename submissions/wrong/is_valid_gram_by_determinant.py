"""An example of wrong work: symmetry, the diagonal and the determinant do not settle it."""

import numpy as np


def is_valid_gram(K):
    return np.allclose(K, K.T) and np.diag(K).min() > -1e-9 and np.linalg.det(K) > -1e-9
