import numpy as np

from exercises.hw2.p4a_one_slack import most_violated, p4a_proof
from grader import Cases, Matrix, Random, Vector, case, mistake, rubric, solves
from solutions._cases import draw_entries, iter_sizes

Cut = tuple[Vector, float]


def draw_classifier(rng: Random, step: int, d: int) -> tuple[Matrix, Vector, Vector]:
    """Some points are misclassified, some inside the margin and some beyond it; none is on it."""
    while True:
        X, w = draw_entries(rng, step, 12 + step, d), draw_entries(rng, step, d, size=2) / 2
        y = rng.choice([-1.0, 1.0], len(X))
        margins = y * (X @ w)
        kinds = [margins < -0.2, (margins > 0.2) & (margins < 0.8), margins > 1.2]
        rows = np.concatenate([np.flatnonzero(kind)[: 1 + step // 2] for kind in kinds])
        if all(kind.any() for kind in kinds):
            rows = rng.permutation(np.r_[rows, rows[:1]] if len(rows) == d else rows)
            return X[rows], y[rows], w


def generate_classifiers(rng: Random) -> Cases:
    for step, d, group in iter_sizes():
        yield case(*draw_classifier(rng, step, d), group=group)


@solves(most_violated, cases=generate_classifiers)
def find_worst_constraint(X: Matrix, y: Vector, w: Vector) -> Cut:
    losses = 1 - y * (X @ w)
    b = losses > 0
    return b, float(np.mean(b * losses))


@mistake(most_violated)
def misclassified_only(X: Matrix, y: Vector, w: Vector) -> Cut:
    """You leave out rightly classified points that lie inside the margin. Do they raise J?"""
    losses = 1 - y * (X @ w)
    return losses > 1, float(np.mean((losses > 1) * losses))


@mistake(most_violated)
def sum_for_mean(X: Matrix, y: Vector, w: Vector) -> Cut:
    """Your b is right, and your xi is n times too large."""
    b, xi = find_worst_constraint(X, y, w)
    return b, xi * len(y)


@mistake(most_violated)
def mean_over_violators(X: Matrix, y: Vector, w: Vector) -> Cut:
    """Your b is right, but J divides by the number of all the points, not of those chosen."""
    b, xi = find_worst_constraint(X, y, w)
    return b, xi / b.mean()


rubric(
    p4a_proof,
    r"""
    Fix $w$. The smallest feasible $\xi$ is $\max_b J(b)$, and it is the best, since $C > 0$. Each
    $b_i$ appears in one term of $J$ alone, so the maximum is taken term by term: $b_i = 1$ if
    $1 - y_i w^\top x_i > 0$, and otherwise 0. Hence
    $$\max_b J(b) = \frac{1}{n} \sum_i \max(0, 1 - y_i w^\top x_i).$$
    With this $\xi$, the one-slack objective equals the SVM objective at every $w$. So the two have
    the same minimum, at the same $w$.
    """,
    {
        "For fixed w, the best slack is seen to be the maximum of J": 1,
        "The maximum is taken term by term, which gives the mean hinge loss": 1,
        "The objectives agree at every w, so the minimisers do": 1,
    },
)
