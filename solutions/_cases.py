"""Building blocks for case generators."""

from collections.abc import Iterator

import numpy as np

from grader import Matrix, Random, Vector

PLANE, ANY = "in the plane", "any dimension"


def iter_sizes(count: int = 20) -> Iterator[tuple[int, int, str]]:
    """A step that grows within each group, a dimension, and the group."""
    for step in range(count // 2):
        yield step, 2, PLANE
    for step in range(count // 2):
        yield step, 3 + step % 4, ANY


def draw_entries(rng: Random, step: int, *shape: int, size: int = 3) -> Vector:
    """Non-zero whole numbers at first, which a student can work by hand; then decimals."""
    signs = rng.choice([-1.0, 1.0], shape)
    if step < 3:
        return np.asarray(signs * rng.integers(1, size + 1, shape))
    return np.asarray(signs * rng.uniform(0.2 * size, size, shape).round(2))


def draw_labels(rng: Random, n: int) -> Vector:
    return rng.permutation(np.resize([1.0, -1.0], n))


def compute_squared_distances(X: Matrix, Z: Matrix) -> Matrix:
    return np.asarray(((X[:, None] - Z) ** 2).sum(axis=2))
