"""A class."""

from grader import class_


@class_(use=lambda Model, X, y, Z, k: Model(k=k).fit(X, y).predict(Z))
class Neighbours:
    """Regression by the mean target of the `k` nearest training points."""

    def __init__(self, k=3):
        self.k = k

    def fit(self, X, y):
        """Learn from `X` (n, d) and `y` (n,), and return `self`."""

    def predict(self, Z):
        """Return (m,) predictions for the rows of `Z`."""
