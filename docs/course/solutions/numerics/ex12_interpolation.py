from exercises.numerics.ex12_interpolation import interpolate
from grader import case, mistake, np, solves


def points(rng):
    for n in range(2, 22):
        x = rng.permutation(9)[: 2 + n // 5] / 2
        yield case(x, rng.normal(size=len(x)), rng.uniform(0, 4))
    yield case(np.array([1.0, 2.0, 1.0]), np.ones(3), 0.5, raises=ValueError)


@solves(interpolate, cases=points)
def through_every_point(x, y, at):
    if len(set(x)) < len(x):
        raise ValueError("two points have the same x")
    return np.polyval(np.linalg.solve(np.vander(x), y), at)


@mistake(interpolate, credit=0.5, symptom="not-raised")
def repeats_accepted(x, y, at):
    """Your values are right, but you return one also where two of x are equal."""
    return np.polyval(np.linalg.pinv(np.vander(x)) @ y, at)
