from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from exercises.hw2.p4c_sparse import p4c_description, sparse_cut
from grader import Cases, Random, Vector, case, mistake, rubric, solves
from solutions.hw2.p4a_one_slack import draw_classifier, find_worst_constraint, misclassified_only

Cut = tuple[Vector, float]
POINTS, FEATURES, PER_ROW = 20_000, 200_000, 10


def generate_sparse_sets(rng: Random) -> Cases:
    for step in range(20):
        X, y, w = draw_classifier(rng, step, 2 + step % 3)
        unused = 1 + (len(X) == len(w) + 1)
        yield case(csr_matrix(np.pad(X, ((0, 0), (0, unused)))), y, np.r_[w, np.ones(unused)])
    # Even entries and whole weights make every margin even, so none is near 1.
    values = 50.0 * rng.integers(1, 4, POINTS * PER_ROW)
    columns = np.sort(rng.integers(FEATURES, size=(POINTS, PER_ROW)), axis=1).ravel()
    X = csr_matrix((values, columns, np.arange(POINTS + 1) * PER_ROW), shape=(POINTS, FEATURES))
    X.sum_duplicates()
    y, w = rng.choice([-1.0, 1.0], POINTS), rng.choice([-1.0, 1.0], FEATURES)
    yield case(X, y, w, tag="large", needs_memory_limit=True)


def _build_cut(X: Any, y: Vector, b: Vector) -> Cut:
    return X.T @ (b * y) / len(y), float(b.mean())


@solves(sparse_cut, cases=generate_sparse_sets)
def compute_cut(X: Any, y: Vector, w: Vector) -> Cut:
    return _build_cut(X, y, find_worst_constraint(X, y, w)[0])


@mistake(sparse_cut, credit=0.5, symptom="MemoryError", only_on="large")
def made_dense(X: Any, y: Vector, w: Vector) -> Cut:
    """This is right on small data, but runs out of memory on a large X. Keep X sparse."""
    return compute_cut(X.toarray(), y, w)


@mistake(sparse_cut, name="misclassified-only")
def _only_misclassified(X: Any, y: Vector, w: Vector) -> Cut:
    """You leave out points that are classified rightly but lie inside the margin."""
    return _build_cut(X, y, misclassified_only(X, y, w)[0])


@mistake(sparse_cut)
def labels_left_out(X: Any, y: Vector, w: Vector) -> Cut:
    """Your c is right, but your g adds the points of both classes with the same sign."""
    return _build_cut(X, abs(y), find_worst_constraint(X, y, w)[0])


rubric(
    p4c_description,
    r"""
    Store $X$ by its non-zero entries, of which there are at most $sn$; features that never occur
    can be dropped, so no vector is longer than $sn$. In one iteration, all $n$ margins
    $y_i w^\top x_i$ cost $O(sn)$, and give the most violated $b$. The cut
    $g = \frac{1}{n} \sum_i b_i y_i x_i$, $c = \frac{1}{n} \sum_i b_i$ costs $O(sn)$ too.

    Solve the problem over $T$ cuts in its dual, which has $T$ variables, and needs only the $c_j$
    and the products $g_j^\top g_k$. The new row of products costs $O(Tsn)$, as does rebuilding
    $w = \sum_j \alpha_j g_j$, and the solve itself does not depend on $n$ or $d$. As $T$ is bounded
    by a constant, the total is $O(sn)$.
    """,
    {
        "The margins and the new cut are computed from the non-zero entries alone": 1,
        "The inner problem is solved at a cost that does not grow with n or d": 1,
        "The bounded number of iterations gives the total": 1,
    },
)
