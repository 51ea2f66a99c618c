"""An example of a helper module."""

import numpy as np


def length(vector):
    return np.sqrt(np.sum(vector**2))
