from exercises.numerics.ex07_network import Network
from grader import case, np, solves


def weights(rng):  # tiny ones, whose gradients are far smaller than the loss, and then large ones
    for n in range(3, 23):
        W, v = rng.normal(0, 1e-4, (3, 2)), rng.normal(0, 1e-4, 2)
        yield case(W, v, rng.normal(size=(n, 3)), rng.normal(size=n))
        yield case(1e4 * W, 1e4 * v, rng.normal(size=(n, 3)), rng.normal(size=n))


@solves(Network, cases=weights)
class Backpropagation:
    def __init__(self, W, v):
        self.W, self.v = W, v

    def loss(self, X, y):
        hidden = np.tanh(X @ self.W)
        errors = hidden @ self.v - y
        inner = np.outer(errors, self.v) * (1 - hidden**2)
        return errors @ errors / 2, {"W": X.T @ inner, "v": hidden.T @ errors}
