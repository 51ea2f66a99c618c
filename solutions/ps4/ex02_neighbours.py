import numpy as np

from exercises.ps4.ex02_neighbours import ex2_derivation, kernel_nearest_neighbor
from grader import Cases, Matrix, Random, Vector, case, mistake, rubric, solves
from solutions._cases import draw_entries, draw_labels, iter_sizes


def generate_neighbourhoods(rng: Random) -> Cases:
    for step, d, _ in iter_sizes():
        n, m, degree = 3 + step, 2 + 3 * step, 1 + (step % 3 == 2)
        X = np.unique(draw_entries(rng, step, 3 * n, d), axis=0)
        X, Z = rng.permutation(X)[:n], draw_entries(rng, step, 10 * m, d)
        K, K_new = ((points @ X.T + degree - 1) ** degree for points in (X, Z))
        nearest = np.sort(np.diag(K) - 2 * K_new, axis=1)
        clear = K_new[nearest[:, 1] - nearest[:, 0] > 0.2][:m]
        if len(clear) not in (0, 1, len(X)):
            yield case(K, clear, draw_labels(rng, len(X)))


@solves(kernel_nearest_neighbor, cases=generate_neighbourhoods)
def predict_nearest(K: Matrix, K_new: Matrix, t: Vector) -> Vector:
    return np.asarray(t[np.argmin(np.diag(K) - 2 * K_new, axis=1)])


@mistake(kernel_nearest_neighbor)
def largest_kernel_value(K: Matrix, K_new: Matrix, t: Vector) -> Vector:
    """You pick the largest inner product, which favours long vectors. Expand the distance."""
    return np.asarray(t[K_new.argmax(axis=1)])


@mistake(kernel_nearest_neighbor)
def factor_left_out(K: Matrix, K_new: Matrix, t: Vector) -> Vector:
    """Your distance gives the cross term too little weight. Expand the square again."""
    return predict_nearest(K, K_new / 2, t)


@mistake(kernel_nearest_neighbor)
def index_for_label(K: Matrix, K_new: Matrix, t: Vector) -> Vector:
    """You find the right neighbours, but return their positions and not their labels."""
    return predict_nearest(K, K_new, np.arange(len(t)))


rubric(
    ex2_derivation,
    r"""
    Expanding, $\|x - x_n\|^2 = x^\top x - 2 x^\top x_n + x_n^\top x_n$. With a kernel in place of
    each inner product, the squared distance in feature space is
    $$\|\phi(x) - \phi(x_n)\|^2 = k(x, x) - 2 k(x, x_n) + k(x_n, x_n).$$
    The first term is the same for every $n$, so $x$ gets the label of the $x_n$ that minimises
    $k(x_n, x_n) - 2 k(x, x_n)$.
    """,
    {
        "The squared distance is expanded into inner products": 1,
        "Each inner product is replaced by the kernel": 1,
        "The rule is stated as a minimum over the training points, with every term that varies": 1,
    },
)
