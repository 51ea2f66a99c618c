from exercises.numerics.ex06_neighbours import Neighbours
from grader import case, mistake, np, solves


def data_sets(rng):
    for n in range(5, 25):
        yield case(rng.random((n, 2)), rng.random(n), rng.random((4, 2)), k=1 + n % 3)


@solves(Neighbours, cases=data_sets)
class Nearest:
    def __init__(self, k):
        self.k = k

    def fit(self, X, y):
        self.X, self.y = X, y
        return self

    def predict(self, Z):
        distances = np.linalg.norm(Z[:, None] - self.X, axis=2)
        return self.y[distances.argsort(axis=1)[:, : self.k]].mean(axis=1)


@mistake(Neighbours, name="k-ignored")
class NearestOnly(Nearest):
    """Your predictions are those of the single nearest point, whatever k is."""

    def __init__(self, k):
        self.k = 1
