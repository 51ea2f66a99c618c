import numpy as np

from exercises.ps4.ex15_slack import ex15_cases, slacks
from grader import Cases, Matrix, Random, Vector, case, mistake, solves
from solutions._cases import draw_entries, draw_labels, iter_sizes


def generate_classifiers(rng: Random) -> Cases:
    for step, d, group in iter_sizes():
        while True:
            X, t = draw_entries(rng, step, d + 2 + step, d, size=2), draw_labels(rng, d + 2 + step)
            w, b = draw_entries(rng, step, d, size=2), float(draw_entries(rng, step, 1)[0])
            margins = t * (X @ w + b)
            if margins.min() < -0.5 and margins.max() > 1.5:
                yield case(X, t, w, b, group=group)
                break


@solves(slacks, cases=generate_classifiers)
def compute_hinge_losses(X: Matrix, t: Vector, w: Vector, b: float) -> Vector:
    return np.asarray(np.maximum(0, 1 - t * (X @ w + b)))


@mistake(slacks)
def not_clipped(X: Matrix, t: Vector, w: Vector, b: float) -> Vector:
    """Points beyond the margin get a negative slack from you. One constraint is missing."""
    return np.asarray(1 - t * (X @ w + b))


@mistake(slacks)
def divided_by_norm(X: Matrix, t: Vector, w: Vector, b: float) -> Vector:
    """You measure slack as a distance. It is in the units of y, in which the margin is 1."""
    return compute_hinge_losses(X, t, w, b) / float(np.linalg.norm(w))


@mistake(slacks, name="divided-by-norm")
def _unit_normal(X: Matrix, t: Vector, w: Vector, b: float) -> Vector:
    length = float(np.linalg.norm(w))
    return compute_hinge_losses(X, t, w / length, b / length)


@mistake(slacks)
def labels_left_out(X: Matrix, t: Vector, w: Vector, b: float) -> Vector:
    """Your slacks are right for class +1 alone."""
    return compute_hinge_losses(X, abs(t), w, b)


@solves(ex15_cases)
def list_slack_cases() -> list[str]:
    return [
        "on or outside the margin",
        "inside the margin but not on the wrong side",
        "misclassified",
    ]
