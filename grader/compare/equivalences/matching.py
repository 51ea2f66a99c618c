"""Matches or sorts rows that come in no particular order."""

import math

from grader.coercion.arrays import NDArray
from grader.runtime.lazy import np


def create_projection_weights(size: int) -> NDArray:
    """Return `size` weights on which real answers are unlikely to tie or to sum to zero."""
    return np.asarray(np.sqrt(np.arange(2.0, size + 2)) % 1 + np.arange(size, 0, -1) * math.pi)


def compute_distances(rows: NDArray, others: NDArray) -> NDArray:
    """Return the matrix of distances from each of `rows` to each of `others`."""
    rows, others = rows.reshape(len(rows), -1), others.reshape(len(others), -1)
    return np.asarray(np.linalg.norm(rows[:, None] - others[None], axis=2))


def solve_assignment(costs: NDArray) -> NDArray:
    """Return, for each column of `costs`, its row in the cheapest one-to-one matching."""
    from scipy.optimize import linear_sum_assignment

    rows: NDArray = linear_sum_assignment(costs.T)[1]
    return rows


def sort_rows(rows: NDArray) -> NDArray:
    """Sort `rows` by a projection, so that small errors rarely change the order."""
    entries = rows.reshape(len(rows), -1)
    ordered: NDArray = rows[np.argsort(entries @ create_projection_weights(entries.shape[1]))]
    return ordered
