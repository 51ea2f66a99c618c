from exercises.numerics.ex01_least_squares import least_squares
from grader import case, mistake, np, solves


def systems(rng):
    for n in range(4, 24):
        A = np.vstack([np.eye(2), rng.integers(-3, 4, (n - 2, 2))])
        yield case(A[:, [0, 1, 0]], A @ rng.integers(2, 9, 2) + rng.integers(-1, 2, n))


@solves(least_squares, cases=systems)
def shortest(A, b):
    return np.linalg.pinv(A) @ b


@mistake(least_squares, symptom="LinAlgError")
def normal_equations(A, b):
    """AᵀA has no inverse when the columns are dependent."""
    return np.linalg.solve(A.T @ A, A.T @ b)


@mistake(least_squares)
def columns_taken_as_orthonormal(A, b):
    """Plain inner products give the coefficients only if the columns are orthonormal."""
    return A.T @ b
