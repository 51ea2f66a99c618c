"""A general quadratic programme, solved by Clarabel."""

from grader import Matrix, Vector, np


def solve_quadratic_program(
    P: Matrix, q: Vector, G: Matrix, h: Vector, zero: Matrix | None = None
) -> Vector:
    """Minimise ½zᵀPz + qᵀz subject to Gz ≥ h and, if given, `zero @ z = 0`."""
    import clarabel
    from scipy.sparse import csc_matrix

    zero = np.empty((0, len(q))) if zero is None else np.atleast_2d(zero)
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.max_threads = 1
    solution = clarabel.DefaultSolver(
        csc_matrix(np.triu(P)),
        q,
        csc_matrix(np.vstack([zero, -G])),
        np.concatenate([np.zeros(len(zero)), -h]),
        [clarabel.ZeroConeT(len(zero)), clarabel.NonnegativeConeT(len(h))],
        settings,
    ).solve()
    if str(solution.status) not in ("Solved", "AlmostSolved"):
        raise ArithmeticError(f"the quadratic programme was not solved: {solution.status}")
    return np.array(solution.x)
