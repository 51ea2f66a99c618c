from functools import cache
from typing import Any

import numpy as np

from exercises.hw2.p1_experiments import (
    holdout_predictions,
    p1_report,
    simulate_labels,
    soft_margin_svm,
    svm_experiment,
)
from grader import Cases, Matrix, Random, Vector, case, mistake, rubric, solves
from solutions._cases import compute_squared_distances, draw_entries
from solutions._svm import find_best_bias, solve_svm_dual

Sample = tuple[Matrix, Vector]
Dual = tuple[Vector, float]
Summary = tuple[int, float]


def generate_simulations(rng: Random) -> Cases:
    for step, n in enumerate([*range(5, 85, 5), *[8000] * 4]):
        yield case(n, draw_entries(rng, step, 2), int(rng.integers(2**32)))


def _simulate(n: int, w: Vector, seed: int, below: float, above: float) -> Sample:
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n, 2))
    return X, np.where(rng.random(n) < np.where(X @ w > 0, above, below), 1.0, -1.0)


@solves(simulate_labels, cases=generate_simulations)
def simulate_noisy_labels(n: int, w: Vector, seed: int) -> Sample:
    return _simulate(n, w, seed, 0.05, 0.95)


@mistake(simulate_labels, symptom="no-noise")
def no_noise(n: int, w: Vector, seed: int) -> Sample:
    """Where this fails, every label agrees with its side of the line. Is each drawn by itself?"""
    return _simulate(n, w, seed, 0, 1)


@mistake(simulate_labels, symptom="doubled")
def too_much_noise(n: int, w: Vector, seed: int) -> Sample:
    """About a tenth of your labels are flipped. Work out the probability on each side again."""
    return _simulate(n, w, seed, 0.1, 0.9)


@mistake(simulate_labels, symptom="one-side")
def noise_on_one_side(n: int, w: Vector, seed: int) -> Sample:
    """Your labels are noisy on one side of the line only."""
    return _simulate(n, w, seed, 0, 0.95)


@mistake(simulate_labels, symptom="not-uniform")
def points_not_uniform(n: int, w: Vector, seed: int) -> Sample:
    """Your points do not fill the square from −1 to 1 evenly."""
    X, y = simulate_noisy_labels(n, w, seed)
    return abs(X), y


@mistake(simulate_labels, symptom="other-rate one-side doubled")
def another_probability(n: int, w: Vector, seed: int) -> Sample:
    """Your points are right, but their labels disagree with the line at another rate than the
    model's. Its bracket is 1 or 0, and each point has a draw of its own."""
    return _simulate(n, w, seed, 0.3, 0.7)


@mistake(simulate_labels, symptom="seed")
def seed_ignored(n: int, w: Vector, seed: int) -> Sample:
    """Your sample follows the model, but `seed` does not decide it."""
    return simulate_noisy_labels(n, w, 0)


def _build_known_problem(rng: Random, outside: int, C: float) -> Sample:
    """Features with a known solution, in which no multiplier is near a bound that it is not at."""
    while True:
        # Two bounded points in one class; three free ones balance them, and one more free one.
        free = rng.uniform(0.7, 0.85, 3)
        a = C * np.r_[1, 1, free.sum() - 2, free, np.zeros(outside)]
        y = rng.choice([-1, 1]) * np.r_[1.0, 1, 1, -1, -1, -1, np.resize([1, -1], outside)]
        margins = np.r_[rng.uniform(-0.6, -0.2, 2), np.ones(4), rng.uniform(1.5, 3, outside)]
        along = (y * margins - rng.uniform(-1, 1)) / np.sqrt(a @ margins)
        across = rng.normal(size=(len(y), len(y) + 6)) / np.sqrt(C * len(y))
        across -= np.outer(a * y, (a * y) @ across) / (a @ a)
        features = rng.permutation(np.column_stack([y, along, across]))
        K = features[:, 1:] @ features[:, 1:].T
        if np.linalg.eigvalsh(K)[0] > 0.01 / C:
            return K, features[:, 0]


# In each, the first point is no support vector, and an interior-point solver leaves its multiplier
# just above 1e-6. A threshold as fine as that would else fail on only some seeds.
NEARLY_SUPPORTED = [
    ([[2, 0], [-3, 2], [0, -1], [0, 3], [0, -1]], [1, -1, 1, 1, -1]),
    ([[3, 1], [-2, 0], [-2, -2], [1, 3], [-1, 0]], [1, -1, 1, -1, 1]),
]


def generate_gram_matrices(rng: Random) -> Cases:
    yield case(np.array([[2.0, 1.0], [1.0, 4.0]]), np.array([1.0, -1.0]), 1.0)
    yield case(np.array([[5.0, 1.0], [1.0, 1.0]]), np.array([-1.0, 1.0]), 2.0)
    for points, labels in NEARLY_SUPPORTED:
        X = np.array(points)
        yield case(X @ X.T + np.eye(len(X)), np.array(labels, dtype=float), 4.0)
    for step in range(18):
        C = (1.0, 0.5, 4.0)[step % 3]
        yield case(*_build_known_problem(rng, 1 + step // 2, C), C)


@solves(soft_margin_svm, cases=generate_gram_matrices)
def solve_dual(K: Matrix, y: Vector, C: float) -> Dual:
    a = solve_svm_dual(K, y, C)
    return a, find_best_bias(K, y, a)


@mistake(soft_margin_svm, symptom="unbounded")
def no_upper_bound(K: Matrix, y: Vector, C: float) -> Dual:
    """Some of your multipliers exceed C. What do the slack variables add to the dual?"""
    return solve_dual(K, y, 1e4)


@mistake(soft_margin_svm)
def c_over_n(K: Matrix, y: Vector, C: float) -> Dual:
    """Your multipliers stop at C/n. In this problem the penalty is a sum, not a mean."""
    return solve_dual(K, y, C / len(y))


@mistake(soft_margin_svm)
def bias_from_bounded_vectors(K: Matrix, y: Vector, C: float) -> Dual:
    """Your multipliers are right, and b is not. b must come from a point that lies exactly on a
    margin; a solver may leave a multiplier of 0 or C off by more than 1e-6."""
    a, _ = solve_dual(K, y, C)
    return a, float((y - K @ (a * y))[a > 1e-4 * C].mean())


@mistake(soft_margin_svm, symptom="bias")
def wrong_bias(K: Matrix, y: Vector, C: float) -> Dual:
    """Your multipliers are right, and b is not. It must come from a point that lies exactly on a
    margin, and a solver may leave a multiplier of 0 or C off by more than 1e-6."""
    a, _ = solve_dual(K, y, C)
    return a, float(y[0] - K[0] @ (a * y))


@mistake(soft_margin_svm, credit=0.5, symptom="signed")
def signed_multipliers(K: Matrix, y: Vector, C: float) -> Dual:
    """Your multipliers carry the labels' signs, as libsvm's do. Here they are all at least zero."""
    a, b = solve_dual(K, y, C)
    return a * y, b


def _compute_kernel(X: Matrix, Z: Matrix, gamma: float | None) -> Matrix:
    return np.asarray(
        X @ Z.T if gamma is None else np.exp(-gamma * compute_squared_distances(X, Z))
    )


def _fit_svm(
    X: Matrix, y: Vector, Z: Matrix, gamma: float | None, C: float
) -> tuple[Vector, Vector]:
    a, b = solve_dual(_compute_kernel(X, X, gamma), y, C)
    return a, _compute_kernel(Z, X, gamma) @ (a * y) + b


def generate_experiments(rng: Random) -> Cases:
    for step in range(20):
        gamma, C, n = (None, 2.0, 0.5, 4.0)[step % 4], (1.0, 4.0, 10.0)[step % 3], 12 + step
        C = C if gamma else C / 4  # a large C with a kernel of rank 2 stalls OSQP
        while True:
            points = rng.uniform(-2, 2, (n + 40, 2)).round(2)
            signal = points[:, 1] - np.sin(2 * points[:, 0]) + rng.normal(0, 0.6, n + 40)
            y = np.where(signal > 0, 1.0, -1.0)
            if abs(y[:n].sum()) > n / 2:
                continue
            a, scores = _fit_svm(points[:n], y[:n], points, gamma, C)
            is_support, is_free = a > 1e-5 * C, (a > 0.02 * C) & (a < 0.98 * C)
            if gamma is None and (is_support & (a < 0.999 * C)).sum() > 3:
                continue  # the multipliers would not be unique
            # Interior-point solvers leave small multipliers on points near the margin, so few such
            # points are kept. Dropping them does not move the solution.
            heights = (y * scores)[:n]
            is_near = (heights > 1.2) & (heights < 2)
            train = np.flatnonzero(is_support | (heights >= 2) | (is_near & (is_near.cumsum() < 2)))
            test = n + np.flatnonzero(abs(scores[n:]) > 0.1)
            if is_free.any() and a[is_support].min() > 0.005 * C and len(train) != len(test):
                yield case(points[train], y[train], points[test], y[test], gamma, C)
                break


@solves(svm_experiment, cases=generate_experiments)
def run_experiment(
    X: Matrix, y: Vector, X_test: Matrix, y_test: Vector, gamma: float | None, C: float
) -> Summary:
    a, scores = _fit_svm(X, y, X_test, gamma, C)
    return int(np.count_nonzero(a.round(4))), float(np.mean(np.sign(scores) != y_test))


@mistake(svm_experiment)
def training_error(X: Matrix, y: Vector, _X: Matrix, _y: Vector, *settings: Any) -> Summary:
    """This is the error on the points that the SVM was trained on."""
    return run_experiment(X, y, X, y, *settings)


@mistake(svm_experiment, credit=0.5)
def accuracy(*arguments: Any) -> Summary:
    """This is the share of the test points that are right, not wrong."""
    supports, error = run_experiment(*arguments)
    return supports, 1 - error


for instead in ("linear", "scale", "one"):

    @mistake(svm_experiment)
    def gamma_ignored(*arguments: Any, instead: str = instead) -> Summary:
        """Your results do not change with the value of gamma. Is it passed on to the kernel?"""
        X, y, X_test, y_test, gamma, C = arguments
        fixed = {"linear": None, "scale": 1 / (2 * X.var()), "one": 1.0}[instead]
        return run_experiment(X, y, X_test, y_test, gamma and fixed, C)


@cache
def _load_breast_cancer() -> Sample:
    from sklearn.datasets import load_breast_cancer

    X, y = load_breast_cancer(return_X_y=True)
    return X, 2.0 * y - 1


def generate_splits(rng: Random) -> Cases:
    X, y = _load_breast_cancer()
    for _ in range(3):
        train, test = np.split(rng.permutation(len(y)), [round(0.7 * len(y))])
        yield case(X[train], y[train], X[test], y_test=y[test])


@solves(holdout_predictions, cases=generate_splits)
def predict_holdout(X: Matrix, y: Vector, X_test: Matrix) -> Sample:
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    svm, logistic = (
        make_pipeline(StandardScaler(), m()).fit(X, y) for m in (SVC, LogisticRegression)
    )
    return svm.predict(X_test), logistic.predict(X_test)


@mistake(holdout_predictions, symptom="constant")
def constant(X: Matrix, y: Vector, X_test: Matrix) -> Sample:
    """A model gives every test point the same label. The features' scales differ by orders of
    magnitude: check how the training points and the test points are each scaled."""
    return np.ones(len(X_test)), np.ones(len(X_test))


@mistake(holdout_predictions, symptom="flipped")
def labels_flipped(X: Matrix, y: Vector, X_test: Matrix) -> Sample:
    """A model is wrong on nearly every point, so it has the two classes the other way round."""
    return predict_holdout(X, -y, X_test)


rubric(
    p1_report,
    r"""
    The simulated boundary is a line, and 5% of the labels are flipped, so no classifier can expect
    a test error under 5%. A linear SVM comes close for a wide range of $C$. As $C$ falls, the
    margin widens and more points become support vectors. A Gaussian kernel with small $\gamma$
    behaves much like the linear one. With large $\gamma$ and large $C$ the boundary bends round
    flipped points, the training error falls and the test error rises; with very large $\gamma$,
    nearly every point is a support vector.

    On real data, the report should scale the features with training statistics, choose $C$ (and
    $\gamma$) by cross-validation on the training set, and compare both methods on the same held-out
    points. They usually differ by less than the uncertainty of that estimate, since the hinge and
    logistic losses are alike; logistic regression also gives probabilities.
    """,
    {
        "Plots show how the kernel and C move the boundary": 1,
        "Support vectors and test error are reported over several settings, and explained": 1,
        "The SVM and logistic regression are compared fairly, on held-out data": 1,
    },
)
