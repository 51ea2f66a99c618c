"""An example of a right submission. `grade audit` requires full points for it."""

import statistics


def sample_variance(x):
    return statistics.variance(x)
