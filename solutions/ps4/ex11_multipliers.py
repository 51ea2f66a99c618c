from typing import Any

import numpy as np

from exercises.ps4._tables import TABLE_1, load_table_1
from exercises.ps4.ex11_multipliers import (
    ex11_bias,
    ex11_class,
    ex11_hyperplane,
    ex11_plot,
    ex11_support_vectors,
    ex11_value,
    svm_bias,
    svm_decision,
)
from grader import Cases, Matrix, Random, Vector, case, follows, mistake, solves, varies
from solutions._cases import PLANE, draw_entries
from solutions.ps4._drawings import draw_line, draw_points
from solutions.ps4._planted import generate_problems

POINTS, LABELS = load_table_1()
MULTIPLIERS = np.array(TABLE_1.multipliers)
NEW_POINT = np.array([TABLE_1.new_point], dtype=float)


@varies(TABLE_1)
def draw_table(rng: Random) -> dict[str, object]:
    """The printed support vectors, reflected, scaled and moved, among new other points."""
    printed_w = (MULTIPLIERS * LABELS) @ POINTS
    while True:
        factors = rng.choice([-1, 1], 2) * rng.integers(1, 3)
        X = POINTS * factors + rng.integers(-9, 10, 2) - 4 * factors
        a = MULTIPLIERS / factors[0] ** 2
        w, b = printed_w / factors, compute_bias(X, LABELS, a)
        grid = rng.integers(-8, 9, (100, 2)) + X[a > 0].mean(axis=0).round().astype(int)
        grid = rng.permutation(np.unique(grid, axis=0))
        heights = grid @ w + b
        for label in (-1, 1):
            is_replaced = (a == 0) & (label == LABELS)
            X[is_replaced] = grid[label * heights > 1.2][: is_replaced.sum()]
        new_point = grid[(abs(heights) < 2.6) & (heights != 0)][-1]
        # Otherwise a sign, or the bias alone, would give the value.
        if abs(b) > 0.4 and abs(new_point @ w) > 0.4 and not (new_point == X).all(axis=1).any():
            order = rng.permutation(len(X))
            return {
                "points": X[order].tolist(),
                "labels": LABELS[order].astype(int).tolist(),
                "multipliers": a[order].tolist(),
                "new_point": new_point.tolist(),
            }


def generate_optima(rng: Random) -> Cases:
    for problem, group in generate_problems(rng):
        yield case(problem.X, problem.t, problem.a, group=group)
    yield case(POINTS, LABELS, MULTIPLIERS, group=PLANE, sheet="Table 1")


def _estimate_biases(X: Matrix, t: Vector, weights: Vector) -> Vector:
    return np.asarray(t - X @ (weights @ X))


@solves(svm_bias, cases=generate_optima)
def compute_bias(X: Matrix, t: Vector, a: Vector) -> float:
    return float(_estimate_biases(X, t, a * t)[a > 0].mean())


@mistake(svm_bias)
def labels_left_out(X: Matrix, t: Vector, a: Vector) -> float:
    """Your sum treats both classes alike. Each support vector pulls w towards its own side."""
    return float(_estimate_biases(X, t, a)[a > 0].mean())


for which, labels in ((0, (1, -1)), (-1, (1, -1)), (0, (1,)), (0, (-1,))):

    @mistake(svm_bias, name="labels-left-out")
    def _at_one(X: Matrix, t: Vector, a: Vector, which: int = which, labels: Any = labels) -> float:
        return float(_estimate_biases(X, t, a)[(a > 0) & np.isin(t, labels)][which])


@mistake(svm_bias, name="labels-left-out")
def _at_the_largest(X: Matrix, t: Vector, a: Vector) -> float:
    return float(_estimate_biases(X, t, a)[a.argmax()])


@mistake(svm_bias)
def mean_over_all_points(X: Matrix, t: Vector, a: Vector) -> float:
    """You average over every point, but only some points lie exactly on a margin."""
    return float(_estimate_biases(X, t, a * t).mean())


@mistake(svm_bias)
def divided_by_all_points(X: Matrix, t: Vector, a: Vector) -> float:
    """Your result shrinks as points are added that are no support vectors. What do you average?"""
    return compute_bias(X, t, a) * np.count_nonzero(a) / len(a)


@mistake(svm_bias)
def first_row_taken(X: Matrix, t: Vector, a: Vector) -> float:
    """This is right only when the first row happens to be a support vector."""
    return float(_estimate_biases(X, t, a * t)[0])


@mistake(svm_bias, credit=0.5)
def sign(X: Matrix, t: Vector, a: Vector) -> float:
    """Your bias has the opposite sign. On this sheet it is added to the sum, not subtracted."""
    return -compute_bias(X, t, a)


@mistake(svm_bias)
def sum_for_mean(X: Matrix, t: Vector, a: Vector) -> float:
    """Your result grows with the number of support vectors, though each gives the same bias."""
    return compute_bias(X, t, a) * np.count_nonzero(a)


def generate_queries(rng: Random) -> Cases:
    for step, ((X, t, a, _, b), group) in enumerate(generate_problems(rng)):
        d = X.shape[1]
        rows = next(m for m in range(2 + step % 3, 9) if m not in X.shape)
        yield case(X, t, a, b, draw_entries(rng, step % 10, rows, d), group=group)
    yield case(
        POINTS, LABELS, MULTIPLIERS, compute_table_bias(), NEW_POINT, group=PLANE, sheet="Table 1"
    )


@solves(svm_decision, cases=generate_queries)
def compute_decision(X: Matrix, t: Vector, a: Vector, b: float, Z: Matrix) -> Vector:
    return np.asarray(b + Z @ X.T @ (a * t))


@mistake(svm_decision)
def bias_left_out(X: Matrix, t: Vector, a: Vector, b: float, Z: Matrix) -> Vector:
    """All your values are off by the same amount."""
    return compute_decision(X, t, a, 0, Z)


@mistake(svm_decision, name="labels-left-out")
def _decision_without_labels(X: Matrix, t: Vector, a: Vector, b: float, Z: Matrix) -> Vector:
    """Your sum treats both classes alike. Each support vector votes for its own class."""
    return compute_decision(X, abs(t), a, b, Z)


@mistake(svm_decision)
def sign_only(X: Matrix, t: Vector, a: Vector, b: float, Z: Matrix) -> Vector:
    """These are the predicted classes. Return the values of y themselves."""
    return np.asarray(np.sign(compute_decision(X, t, a, b, Z)))


@solves(ex11_support_vectors)
def find_support_rows() -> Vector:
    return np.flatnonzero(MULTIPLIERS) + 1


@mistake(ex11_support_vectors, credit=0.5)
def counted_from_zero() -> Vector:
    """These look like Python indices. The table counts its rows from 1."""
    return find_support_rows() - 1


@solves(ex11_bias)
def compute_table_bias() -> float:
    return compute_bias(POINTS, LABELS, MULTIPLIERS)


@mistake(ex11_bias, name="sign")
def _opposite_bias() -> float:
    """With this bias, y is not equal to the label at a support vector. Check your signs."""
    return -compute_table_bias()


@follows(ex11_value)
def compute_value_from_bias(ex11_bias: float) -> float:
    return float(compute_decision(POINTS, LABELS, MULTIPLIERS, ex11_bias, NEW_POINT).item())


@solves(ex11_value)
def compute_table_value() -> float:
    return compute_value_from_bias(compute_table_bias())


@mistake(ex11_value, name="bias-left-out")
def _value_without_bias() -> float:
    """This is the sum over the support vectors alone. A term of y is missing."""
    return compute_value_from_bias(0)


@solves(ex11_class)
def compute_table_class() -> float:
    return float(np.sign(compute_table_value()))


@follows(ex11_hyperplane)
def build_plane_from_bias(ex11_bias: float) -> tuple[Vector, float]:
    return (MULTIPLIERS * LABELS) @ POINTS, ex11_bias


@solves(ex11_hyperplane)
def compute_table_plane() -> tuple[Vector, float]:
    return build_plane_from_bias(compute_table_bias())


@mistake(ex11_hyperplane, name="sign", credit=0.5)
def _facing_away() -> tuple[Vector, float]:
    """This is the right line, but your w points to class −1."""
    w, b = compute_table_plane()
    return -w, -b


@solves(ex11_plot)
def drawing(ax: Any) -> None:
    draw_points(ax, POINTS, LABELS)
    draw_line(ax, *compute_table_plane())


@mistake(ex11_plot, symptom="swapped")
def axes_swapped(ax: Any) -> None:
    """Your points are mirrored in the diagonal. The first coordinate goes across."""
    draw_points(ax, POINTS[:, ::-1], LABELS)
    draw_line(ax, *compute_table_plane())


@mistake(ex11_plot, symptom="other-line")
def another_line(ax: Any) -> None:
    """The points are right, and no line that you draw is the boundary."""
    draw_points(ax, POINTS, LABELS)
    draw_line(ax, *build_plane_from_bias(-compute_table_bias()))
