from exercises.numerics.ex11_random import bootstrap_mean, exponential
from grader import case, mistake, np, solves


@solves(exponential, cases=lambda r: (case(a, 20_000, r.integers(999)) for a in (0.5, 2.0, 7.0)))
def inverted(rate, n, seed):
    return np.random.default_rng(seed).standard_exponential(n) / rate


@mistake(exponential)
def rate_taken_as_mean(rate, n, seed):
    """Your draws grow with the rate, and should shrink."""
    return inverted(1 / rate, n, seed)


@solves(bootstrap_mean, cases=lambda r: (case(r.normal(size=n), r.spawn(1)[0]) for n in (4, 9)))
def resampled(x, rng):
    return x[rng.integers(len(x), size=len(x))].mean()


@mistake(bootstrap_mean)
def without_replacement(x, rng):
    """Every resample of yours has the same mean. May a point be drawn twice?"""
    return x.mean()
