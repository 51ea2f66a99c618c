import math

from sympy import factorint

from exercises.numerics.ex09_answers import factors, method, orderings, roots
from grader import case, np, solves


@solves(factors, cases=lambda rng: map(case, [1, *rng.integers(2, 999, 18), 3**50]))
def factorised(n):
    return [{"prime": prime, "power": power} for prime, power in sorted(factorint(n).items())]


@solves(roots, cases=lambda rng: (case(rng.uniform(1, 5, 3 + n // 7).tolist()) for n in range(20)))
def companion_eigenvalues(coefficients):
    return np.roots(coefficients)


solves(orderings)(lambda: math.factorial(25))
solves(method)(lambda: "Newton")
