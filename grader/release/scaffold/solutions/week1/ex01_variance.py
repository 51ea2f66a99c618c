from exercises.week1.ex01_variance import sample_variance
from grader import case, mistake, solves


def generate_samples(rng):
    for n in range(3, 23):
        yield case(2.0 * rng.choice(30, n, replace=False))


@solves(sample_variance, cases=generate_samples)
def compute_variance(x):
    return ((x - x.mean()) ** 2).sum() / (len(x) - 1)


@mistake(sample_variance, credit=0.5)
def biased(x):
    """Your estimate is too small, most of all for small samples. The mean is estimated too."""
    return x.var()


@mistake(sample_variance)
def standard_deviation(x):
    """Your result has the units of x. A variance has their square."""
    return x.std(ddof=1)
