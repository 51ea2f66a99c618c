from exercises.numerics.ex13_elimination import eliminate
from grader import case, np, solves


def systems(rng):
    yield case(np.array([[0.0, 1], [2, 3]]), np.array([1.0, 5]))
    for n in range(2, 12):
        yield case(rng.permutation(rng.random((n, n)) + n * np.eye(n)), rng.normal(size=n))


@solves(eliminate, cases=systems)
def by_the_library(A, b):  # the reference may call what students may not
    return np.linalg.solve(A, b)
