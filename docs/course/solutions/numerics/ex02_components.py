from exercises.numerics.ex02_components import principal_components
from grader import case, mistake, np, solves


def clouds(rng):
    for n in range(6, 26):
        noise = rng.normal(size=(n, 3))
        scores = np.linalg.qr(noise - noise.mean(axis=0))[0] * [9, 4, 1]  # no two spreads tie
        yield case(scores @ np.linalg.qr(rng.normal(size=(3, 3)))[0] + 5, 1 + n % 2)


@solves(principal_components, cases=clouds)
def leading(X, k):
    return np.linalg.svd(X - X.mean(axis=0))[2][:k]


@mistake(principal_components)
def not_centred(X, k):
    """Your first direction points at the data's mean, and not along its spread."""
    return np.linalg.svd(X)[2][:k]


@mistake(principal_components)
def smallest_first(X, k):
    """These directions have the least variance. In which order do the eigenvalues come?"""
    return leading(X, 3)[::-1][:k]
