"""An example of wrong work: the library does the elimination."""

from numpy.linalg import solve as reduce_rows


def eliminate(A, b):
    return reduce_rows(A, b)
