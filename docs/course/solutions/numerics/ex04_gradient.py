from exercises.numerics.ex04_gradient import gradient
from grader import case, mistake, solves


@solves(gradient, cases=lambda r: (case(r.random((n, n)), r.random(n)) for n in range(2, 22)))
def both_sides(A, x):
    return (A + A.T) @ x


@mistake(gradient, credit=0.5)
def taken_as_symmetric(A, x):
    """This is right only if A equals its transpose."""
    return 2 * A @ x


@mistake(gradient)
def one_side(A, x):
    """x appears twice in the product, and you differentiate only one of them."""
    return A @ x
