"""Conditions on hyperplanes: given as numbers, as a quadratic programme, or as multipliers."""

from itertools import combinations
from typing import Any

from exercises._checks import compute_norm, draw_classes
from grader import Matrix, Picture, Vector, Wrong, layer, np, require, require_shape, within

Plane = tuple[Vector, float]


def has_widest_margin(plane: Plane, X: Matrix, t: Vector, slack: float) -> bool:
    """In two dimensions: the classes are equally near, and their nearest points face each other."""
    w, b = plane
    distances = t * (X @ w + b) / (compute_norm(w) or np.inf)
    along = X @ [w[1], -w[0]] / (compute_norm(w) or 1)
    is_near = distances < distances.min() + slack
    plus, minus = along[is_near & (t > 0)], along[is_near & (t < 0)]
    if distances.min() <= 0 or not plus.size or not minus.size:
        return False
    return bool(max(plus.min(), minus.min()) <= min(plus.max(), minus.max()) + slack)


def _normalize_plane(plane: Plane) -> Plane:
    w, b = plane
    length = compute_norm(w)
    require(length > 1e-100, "w is zero, so it describes no hyperplane.")
    return w / length, b / length


def _draw_margin(plane: Plane, X: Matrix, t: Vector, best: float) -> Picture | None:
    if X.shape[1] != 2:
        return None
    w, b = _normalize_plane(plane)
    drawn = draw_classes("Your line, and the margin that the best line keeps clear", X, t)
    lines = [
        layer("line", [*w, b], "your line"),
        layer("dashed", [[*w, b - best], [*w, b + best]], "margin to reach"),
        layer("rings", X[t * (X @ w + b) < 0.99 * best], "too close"),
    ]
    return Picture(drawn.caption, drawn.layers + lines, drawn.across, drawn.up)


def is_the_optimum(answer: Plane, expected: Plane, X: Matrix, t: Vector) -> None:
    require_shape(answer[0], expected[0].shape, "w")
    (w, b), (best_w, best_b) = _normalize_plane(answer), _normalize_plane(expected)
    distances, best = t * (X @ w + b), (t * (X @ best_w + best_b)).min()
    nearest, centre = distances.argmin(), X.sum(axis=0) / len(X)
    if distances[nearest] > 0:
        symptom = "narrow"
        message = (
            f"X[{nearest}] is only {distances[nearest]:.4g} from your hyperplane, "
            f"and a margin of {best:.4g} is possible."
        )
    else:
        symptom = "misclassifies"
        message = f"X[{nearest}] is not on its own side of your hyperplane."
    error = max(compute_norm(w - best_w), abs(centre @ (w - best_w) + b - best_b) / best)
    within(error, 0.02, message, symptom, lambda: _draw_margin(answer, X, t, best))


def _require_solved_by(z: Vector, P: Matrix, q: Vector, G: Matrix, h: Vector) -> None:
    from scipy.optimize import nnls

    slack = (G @ z - h) / np.maximum(abs(G) @ abs(z) + abs(h), 1e-12)
    message = f"The hard-margin solution breaks row {slack.argmin()} of your constraints."
    within(-slack.min(), 1e-3, message, "one-sided" if np.ptp(np.sign(G[:, -1])) == 0 else "")
    active = G[(slack < 1e-3) & G.any(axis=1)][:500]
    require(len(active), "None of your constraints is tight at the hard-margin solution.")
    active = active / np.linalg.norm(active, axis=1, keepdims=True)
    gradient = P @ z + q
    multipliers = nnls(active.T, gradient, maxiter=10_000)[0]
    within(
        compute_norm(active.T @ multipliers - gradient),
        1e-3 * compute_norm(gradient),
        "Another feasible point has a lower objective than the hard-margin solution.",
        "bias-penalised" if P[-1, -1] > 1e-4 * abs(P).max() else "",
    )
    holding = np.vstack(
        [P / (compute_norm(P) or 1), active[multipliers > 1e-6 * compute_norm(gradient)]]
    )
    is_unique = np.linalg.matrix_rank(holding, tol=1e-7) == len(z)
    require(is_unique, "Your programme has many solutions, not the hard-margin one alone.", "flat")


def is_the_svm_programme(answer: tuple[Matrix, Vector, Matrix, Vector], optimum: Vector) -> None:
    P, q, G, h = answer
    size = len(optimum)
    require_shape(P, (size, size), "P")
    require_shape(q, (size,), "q")
    require_shape(G, (len(h), size), "G")
    P = (P + P.T) / 2
    is_convex = np.linalg.eigvalsh(P)[0] >= -1e-9 * abs(P).max()
    require(is_convex, "P has a negative eigenvalue, so the programme is not convex.")
    try:
        _require_solved_by(optimum, P, q, G, h)
    except Wrong as wrong:
        try:
            _require_solved_by(optimum, P, q, -G, -h)
        except Wrong:
            raise wrong from None
        raise Wrong("These constraints are right if they are read as Gz ≤ h.", "reversed") from None


def _compute_distance_to_optimal(a: Vector, b: float, X: Matrix, t: Vector) -> float:
    """How far any entry of (a, b) must move to meet the optimality conditions exactly."""
    from scipy.optimize import linprog

    n, point = len(t), np.r_[a, b]
    margins = np.column_stack([np.outer(t, t) * (X @ X.T), t, np.zeros(n)])
    is_used = a > 0.006
    box = np.column_stack([np.r_[np.eye(n + 1), -np.eye(n + 1)], -np.ones(2 * n + 2)])
    bounds: list[Any] = [(0, None if used else 0) for used in is_used]
    found = linprog(
        np.eye(n + 2)[-1],
        np.vstack([box, -margins]),
        np.r_[point, -point, -np.ones(n)],
        np.vstack([margins[is_used], np.r_[t, 0, 0]]),
        np.r_[np.ones(is_used.sum()), 0],
        [*bounds, (None, None), (0, None)],
    )
    return float(found.fun) if found.success else np.inf


def _describe_violated_condition(answer: Plane, X: Matrix, t: Vector) -> str:
    """Name an optimality condition that `answer` breaks, using none of the right numbers."""
    given, b = answer
    if len(given) < len(t):
        placings = (
            _expand_multipliers(given, rows, len(t))
            for rows in combinations(range(len(t)), len(given))
        )
        given = min(placings, key=lambda a: _measure_violation(a, b, X, t))
    a = given * t if given.min() < -0.006 and (given * t).min() >= -0.006 else given
    heights = t * (X @ ((a * t) @ X) + b)
    low, off = heights.argmin(), (a * abs(heights - 1)).argmax()
    if a.min() < -0.006:
        return f"The multiplier of row {a.argmin() + 1} is negative."
    if abs(a @ t) > 0.006:
        return f"The sum of aₙtₙ is {a @ t:.3g}, and should be 0."
    if heights[low] < 0.99:
        return (
            f"With these, t y(x) is {heights[low]:.3g} at row {low + 1}, and should be at least 1."
        )
    return f"Row {off + 1} has a multiplier, but its t y(x) is {heights[off]:.3g}, and not 1."


def _expand_multipliers(given: Vector, rows: tuple[int, ...], n: int) -> Vector:
    a = np.zeros(n)
    a[list(rows)] = given
    return a


def _measure_violation(a: Vector, b: float, X: Matrix, t: Vector) -> float:
    heights = t * (X @ ((abs(a) * t) @ X) + b)
    return float(abs(abs(a) @ t) + max(0, 1 - heights.min()) + (abs(a * (heights - 1))).max())


def require_optimal_multipliers(answer: Plane, X: Matrix, t: Vector) -> None:
    given, b = answer
    n = len(t)
    require(len(given) in (n, 4), f"a should have {n} entries, one for each row.")
    distance, gives_plane = np.inf, False
    for rows in combinations(range(n), len(given)):
        a = _expand_multipliers(given, rows, n)
        a = a * t if a.min() < -0.006 else a  # they came with their labels' signs
        w = (a * t) @ X
        margin = (t * (X @ w + b)).min()
        # Rounding the multipliers to two decimals moves each t y(x) by at most this.
        if abs(margin - 1) < 0.006 * (1 + abs(X @ X.T).sum(axis=1).max()):
            distance = min(distance, _compute_distance_to_optimal(a, b, X, t))
            is_plane = abs(margin - 1) < 0.05 and has_widest_margin((w, b), X, t, 0.03)
            gives_plane |= bool(is_plane and abs(a @ t) > 0.05)
    message = _describe_violated_condition(answer, X, t)
    within(distance, 0.006, message, "unbalanced" if gives_plane else "")
