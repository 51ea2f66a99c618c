"""Finds an equation's real solutions, which are the same however it is rearranged."""

from collections.abc import Callable
from typing import Any

import numpy as np

type NDArray = np.ndarray[Any, Any]
type Function = Callable[[NDArray], NDArray]  # from points, with the variables on the last axis

ROOTS_PER_RAY = 3
MAX_CANDIDATES_PER_RAY = 32
REFINEMENTS = 18  # each divides an interval by 8
MIN_ORDER = 0.01


def find_solutions(residual: Function, points: NDArray) -> NDArray:
    """Return the magnitudes of the first roots on each ray, with NaN where there are fewer.

    There is a ray for each point and variable: that variable goes from 0 to infinity with its
    sign at the point, and the others keep their values.
    """
    point_count, variable_count = points.shape
    directions = (np.sign(points)[:, :, None] * np.eye(variable_count)).reshape(-1, variable_count)
    origins = np.repeat(points, variable_count, axis=0) * (directions == 0)

    def compute_magnitudes(rays: NDArray, distances: NDArray) -> NDArray:
        magnitudes = abs(
            residual(origins[rays, None] + distances[..., None] * directions[rays, None])
        )
        return np.where(np.isnan(magnitudes), np.inf, magnitudes)

    # Look for minima of the residual's magnitude, since a double root has no change of sign.
    segments = (1e-6, 0.1, 40), (0.1, 1e3, 600), (1e3, 1e30, 200)
    grid = np.concatenate([[-2e-6, -1e-6], *(np.geomspace(*s, endpoint=False) for s in segments)])
    magnitudes = compute_magnitudes(np.arange(len(origins)), grid[None])
    left, middle, right = magnitudes[:, :-2], magnitudes[:, 1:-1], magnitudes[:, 2:]
    is_minimum = (middle < left) & (middle <= right) & (np.fmax(left, right) > 1.001 * middle)
    rays, indices = np.nonzero(is_minimum & (is_minimum.cumsum(axis=1) <= MAX_CANDIDATES_PER_RAY))
    roots, radii = grid[indices + 1], grid[indices + 2] - grid[indices]
    radii *= np.where(indices < 2, 1, 0.6)  # the grid is uneven around 0
    for _ in range(REFINEMENTS):
        distances = roots[:, None] + radii[:, None] * np.linspace(-1, 1, 17)
        roots = distances[np.arange(len(rays)), compute_magnitudes(rays, distances).argmin(axis=1)]
        radii /= 8

    # Near a root, the magnitude grows as a power of the distance. Near a jump, a positive minimum
    # or round-off, it does not.
    steps = np.fmax(1e-6 * abs(roots), 1e-7)[:, None] * [-1, 1]
    nearby_magnitudes = np.array(
        [compute_magnitudes(rays, roots[:, None] + steps * 1.1**n) for n in range(4)]
    )
    orders = np.diff(np.log(nearby_magnitudes), axis=0) / np.log(1.1)
    is_power = (orders.min(axis=0) > MIN_ORDER) & (orders.max(axis=0) < 1.5 * orders.min(axis=0))
    is_dip = compute_magnitudes(rays, roots[:, None])[:, 0] < 0.9 * nearby_magnitudes[0].min(axis=1)
    is_root = is_power.any(axis=1) & is_dip
    solutions = np.full((len(origins), ROOTS_PER_RAY), np.nan)
    for ray, row in enumerate(solutions):
        first_roots = abs(roots[is_root & (rays == ray)][:ROOTS_PER_RAY])
        row[: len(first_roots)] = first_roots
    return solutions.reshape(point_count, -1)
