import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from exercises._quadratic import solve_quadratic_program
from exercises.hw2.p3_regression import nu_svr
from grader import Cases, Matrix, Random, Vector, case, mistake, solves

Fit = tuple[Vector, float]
PROBLEMS = Path(__file__).with_name("regressions.json")  # chosen by _regressions.py


def iter_regressions(rng: Random) -> Iterator[tuple[Matrix, Vector, float, float]]:
    for of_one_size in json.loads(PROBLEMS.read_bytes()):
        X, y, C, nu = of_one_size[rng.integers(len(of_one_size))]
        yield np.array(X), np.array(y), C, nu


def generate_problems(rng: Random) -> Cases:
    for arguments in iter_regressions(rng):
        yield case(*arguments)


def _build_programme(
    X: Matrix, y: Vector, C: float, nu: float
) -> tuple[Matrix, Vector, Matrix, Vector]:
    """The variables are w, ε and the slacks."""
    n, d = X.shape
    tube = np.column_stack([np.ones(n), np.eye(n)])
    G = np.block([[X, tube], [-X, tube], [np.zeros((n + 1, d)), np.eye(n + 1)]])
    P = np.diag(np.r_[np.ones(d), np.zeros(n + 1)])
    return P, np.r_[np.zeros(d), C * nu, np.full(n, C / n)], G, np.r_[y, -y, np.zeros(n + 1)]


@solves(nu_svr, cases=generate_problems)
def fit_nu_svr(X: Matrix, y: Vector, C: float, nu: float) -> Fit:
    z, d = solve_quadratic_program(*_build_programme(X, y, C, nu)), X.shape[1]
    return z[:d], z[d]


@mistake(nu_svr)
def mean_left_out(X: Matrix, y: Vector, C: float, nu: float) -> Fit:
    """Your fit weighs the errors n times too heavily. The objective takes their mean."""
    return fit_nu_svr(X, y, C * len(y), nu / len(y))


@mistake(nu_svr, name="mean-left-out")
def _as_libsvm_scales(X: Matrix, y: Vector, C: float, nu: float) -> Fit:
    return fit_nu_svr(X, y, C * len(y), nu)


for width in (0.0, 0.1, None):

    @mistake(nu_svr)
    def eps_fixed(X: Matrix, y: Vector, C: float, nu: float, eps: float | None = width) -> Fit:
        """Your tube's width does not depend on the data. Here ε is a variable, as w is."""
        (P, q, G, h), d = _build_programme(X, y, C, nu), X.shape[1]
        eps = nu if eps is None else eps
        h, G[:, d], q[d] = h - eps * G[:, d], 0, 0
        return solve_quadratic_program(P, q, G, h)[:d], eps


@mistake(nu_svr)
def intercept(X: Matrix, y: Vector, C: float, nu: float) -> Fit:
    """This is the fit of a model with a bias term, as library versions have. This one has none."""
    (P, q, G, h), d = _build_programme(np.c_[X, np.ones(len(y))], y, C, nu), X.shape[1]
    P[d, d] = 0
    z = solve_quadratic_program(P, q, G, h)
    return z[:d], z[d + 1]


@mistake(nu_svr, name="intercept")
def _library_defaults(X: Matrix, y: Vector, C: float, nu: float) -> Fit:
    return intercept(X, y, C * len(y), nu)


@mistake(nu_svr, symptom="short", occasional=True)
def stalled(X: Matrix, y: Vector, C: float, nu: float) -> Fit:
    """You are right on most cases, and short of the minimum on the rest. A solver does that if it
    stalls, as at a corner of max or abs; with slack variables, the problem has none."""
    w, eps = fit_nu_svr(X, y, C, nu)
    return w * (0.8 if len(y) < 6 else 1), eps
