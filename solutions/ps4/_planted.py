"""Separable data, built around a hard-margin solution that is known exactly."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.linalg import norm

from grader import Matrix, Random, Vector
from solutions._cases import draw_entries, iter_sizes


class Planted(NamedTuple):
    X: Matrix
    t: Vector
    a: Vector
    w: Vector
    b: float


def _shuffle_rows(rng: Random, problem: Planted, first_is_support: bool) -> Planted:
    order = rng.permutation(len(problem.t))
    first = np.flatnonzero((problem.a[order] > 0) == first_is_support)[0]
    order = np.roll(order, -first)
    return problem._replace(X=problem.X[order], t=problem.t[order], a=problem.a[order])


def _draw_integer_problem(rng: Random, d: int, extra: int) -> Planted:
    """Two support vectors, and whole numbers."""
    while True:
        minus, gap = draw_entries(rng, 0, d), draw_entries(rng, 0, d, size=2)
        w = 2 * gap / (gap @ gap)
        b = float(-1 - w @ minus)
        others = np.unique(minus + rng.integers(-4, 5, (12, d)), axis=0)
        others = rng.permutation(others[abs(others @ w + b) >= 1.5])[:extra]
        if len(others) == extra and abs(b) >= 0.5:
            X = np.vstack([minus, minus + gap, others])
            return Planted(X, np.sign(X @ w + b), np.r_[[w @ w / 2] * 2, np.zeros(extra)], w, b)


def _draw_general_problem(rng: Random, d: int, extra: int, supports: int, margin: float) -> Planted:
    normal, *across = np.linalg.qr(rng.normal(size=(d, d)))[0].T
    centre = rng.uniform(-1, 1, d - 1) @ across + rng.choice([-1, 1]) * rng.uniform(2, 3) * normal
    plus = int(rng.integers(1, supports))
    points, t, a, free = [], [], [], list(across)
    for label, count in ((1.0, plus), (-1.0, supports - plus)):
        # Each side's support vectors spread along directions of their own, and balance about the
        # centre, so that Σ a t x points along the normal and the multipliers are unique.
        spread = [np.zeros(d), *(rng.uniform(1.5, 3) * free.pop() for _ in range(count - 1))]
        weights = rng.uniform(0.5, 1, count)
        weights /= weights.sum()
        points += list(centre + label * margin * normal + spread - weights @ spread)
        t += [label] * count
        a += list(weights / (2 * margin**2))
    for label in rng.choice([-1.0, 1.0], extra):
        depth = label * (1.5 * margin + rng.uniform(0.2, 2))
        points.append(centre + depth * normal + rng.uniform(-2.5, 2.5, d - 1) @ across)
        t.append(label)
    w = normal / (margin * norm(normal))
    return Planted(np.array(points), np.array(t), np.r_[a, np.zeros(extra)], w, float(-w @ centre))


def generate_problems(rng: Random) -> Iterator[tuple[Planted, str]]:
    """Twenty problems, smallest first. Some have margins so narrow that C = 1 is wrong."""
    for step, d, group in iter_sizes():
        # Kept small, since many students' solvers estimate their gradients.
        d, extra = d if d == 2 else 3 + (step > 5) + (step > 8), 2 + step // 5
        if step < 2:
            problem = _draw_integer_problem(rng, d, extra)
        else:
            supports = 2 if step % 4 == 0 else d + 1 - (step % 4 == 2 and d > 2)
            margin = rng.uniform(0.25, 0.35) if step in (3, 7) else rng.uniform(0.7, 1.2)
            problem = _draw_general_problem(rng, d, extra, supports, margin)
        yield _shuffle_rows(rng, problem, first_is_support=step % 3 == 2), group
