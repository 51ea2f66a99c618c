"""Chooses the ν-SVR problems: `python -m solutions.hw2._regressions` writes regressions.json.

SLSQP and L-BFGS-B stall at a corner of many problems, if they are given the objective as the prompt
states it. So every seed draws from one list of problems on which they converge from the usual
starts. L-BFGS-B stalls far more often, so it is tried only from the commonest.
"""

import json
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.linalg import norm
from scipy.optimize import minimize

from exercises.hw2.p3_regression import compute_primal_objective
from grader import Matrix, Random, Vector
from solutions._cases import draw_entries
from solutions.hw2.p3_regression import PROBLEMS, fit_nu_svr
from solutions.hw2.p3b_dual import compute_multipliers

SIZES, PROBLEMS_PER_SIZE = 20, 5
RANDOM_STARTS = 20


def _draw_candidate(rng: Random, step: int) -> tuple[Matrix, Vector, float, float]:
    # With one feature, the dual is so nearly linear that OSQP often runs out of iterations.
    d, n = 2 + step % 3, 4 + step // 2 + step % 3
    # νn is not whole, so ε is unique; the targets are off centre, so an intercept shows.
    nu = (int(rng.integers(n // 3, 3 * n // 4 + 1)) + 0.5) / n
    X = draw_entries(rng, step, n, d, size=2)
    y = X @ draw_entries(rng, step, d, size=2) + rng.normal(1.5, 1, n)
    return X, y.round(0 if step < 3 else 2), (2.0, 5.0, 1.0, 8.0)[step % 4], nu


def _iter_primal_errors(rng: Random, X: Matrix, y: Vector, C: float, nu: float) -> Iterator[float]:
    """Yield the errors of general solvers on the primal, as fractions of the item's tolerances."""

    def compute_objective(z: Vector) -> float:
        return compute_primal_objective(X, y, C, nu, z[:-1], z[-1])

    w, eps = fit_nu_svr(X, y, C, nu)
    least, d = compute_objective(np.r_[w, eps]), len(w)
    weights = np.zeros(d), np.full(d, 0.1), np.ones(d), np.linalg.lstsq(X, y)[0]
    starts = [np.r_[weight, width] for weight in weights for width in (0, 0.01, 0.1, 0.5, 1)]
    starts += list(abs(rng.normal(size=(RANDOM_STARTS, d + 1))))
    bounds = [(None, None)] * d + [(0, None)]
    commonest = [np.r_[np.full(d, weight), width] for weight in (0, 1) for width in (0, 0.1, 1)]
    as_constraint = {"type": "ineq", "fun": lambda z: z[d]}
    ways: list[tuple[list[Vector], dict[str, Any]]] = [
        (commonest, {"method": "L-BFGS-B", "bounds": bounds}),  # the default, given bounds alone
        (starts, {"method": "SLSQP", "bounds": bounds}),
        (starts, {"method": "SLSQP", "constraints": as_constraint}),
    ]
    for own_starts, way in ways:
        for start, round_off in product(own_starts, (0, 1e-10)):  # as another machine may have
            z = minimize(compute_objective, start + round_off * rng.random(d + 1), **way).x
            yield max(
                (compute_objective(z) / least - 1) / 0.02, float(norm(z[:d] - w) / norm(w)) / 0.05
            )


def _iter_dual_errors(rng: Random, X: Matrix, y: Vector, C: float, nu: float) -> Iterator[float]:
    def compute_objective(alpha: Vector) -> float:
        return float(alpha @ X @ X.T @ alpha / 2 - alpha @ y)

    n, least = len(y), compute_objective(compute_multipliers(X, y, C, nu))
    budget = {"type": "ineq", "fun": lambda alpha: C * nu - abs(alpha).sum()}
    starts = [np.zeros(n), np.full(n, C * nu / n), np.full(n, 0.01), np.ones(n)]
    starts += [*rng.normal(0, 1e-12, (4, n)), *rng.uniform(-1, 1, (RANDOM_STARTS, n)) * C * nu / n]
    for start in starts:
        alpha = minimize(
            compute_objective, start, bounds=[(-C / n, C / n)] * n, constraints=budget
        ).x
        yield max(1 - compute_objective(alpha) / least, abs(alpha).sum() / (C * nu) - 1) / 0.02


def _is_fair(rng: Random, X: Matrix, y: Vector, C: float, nu: float) -> bool:
    w, eps = fit_nu_svr(X, y, C, nu)
    gaps = abs(abs(y - X @ w) - eps)  # a point just off the tube's edge slows some solvers
    if norm(w) < 0.5 or ((gaps > 1e-5) & (gaps < 0.05)).any():
        return False
    tries = _iter_primal_errors(rng, X, y, C, nu), _iter_dual_errors(rng, X, y, C, nu)
    return all(error < 0.4 for errors in tries for error in errors)


def _draw_fair_problem(rng: Random, step: int) -> list[object]:
    while True:
        X, y, C, nu = _draw_candidate(rng, step)
        if _is_fair(rng, X, y, C, nu):
            return [X.tolist(), y.tolist(), C, nu]


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    rows = [
        [_draw_fair_problem(generator, step) for _ in range(PROBLEMS_PER_SIZE)]
        for step in range(SIZES)
    ]
    PROBLEMS.write_text("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n")
