"""Conditions on what was drawn."""

import re
from collections import Counter
from collections.abc import Iterator

from exercises._checks import compute_norm
from exercises.ps4._planes import Plane, has_widest_margin
from grader import Drawing, Matrix, Unclear, Vector, Wrong, np, require

NEAR = 0.04  # in data units; a contour on a fine grid is this good


def _find_marker_styles(drawing: Drawing, point: Vector) -> list[str]:
    x, y = point.tolist()
    return sorted(look for u, v, look in drawing.marks if abs(u - x) + abs(v - y) < NEAR)


def _collect_attributes(drawing: Drawing, point: Vector) -> set[tuple[str, int]]:
    """Return the style attributes at `point`, numbered so that a repeated one is distinct."""
    counts = Counter(
        name for style in _find_marker_styles(drawing, point) for name in style.split(";")
    )
    labels = [(x, y) for x, y, style in drawing.marks if style == "labelled"]
    ticks = [vertex for p in drawing.paths if p and np.ptp(p, axis=0).max() < 1 for vertex in p]
    for name, positions, radius in (
        ("label", labels, 0.45),
        ("tick", ticks, 0.15),
        ("arrow_tail", [(x, y) for x, y, _, _ in drawing.arrows], 0.15),
        ("arrow_head", [(x + dx, y + dy) for x, y, dx, dy in drawing.arrows], 0.45),
    ):
        counts[name] = int((abs(np.reshape(positions, (-1, 2)) - point).max(axis=1) < radius).any())
    return {(name, index) for name, count in counts.items() for index in range(count)}


def require_points(drawing: Drawing, X: Matrix) -> None:
    for row, point in enumerate(X, 1):
        if not _find_marker_styles(drawing, point):
            is_swapped = all(_find_marker_styles(drawing, point[::-1]) for point in X)
            raise Wrong(f"Row {row} of the table is not drawn.", "swapped" if is_swapped else "")


def _fit_line(points: Matrix) -> Iterator[Plane]:
    centred = points - points.mean(axis=0)
    along, across = np.linalg.svd(centred, full_matrices=False)[2]
    if np.ptp(centred @ along) > 0.5 and abs(centred @ across).max() < 2 * NEAR:
        yield across, float(-across @ points.mean(axis=0))


def _iter_lines(drawing: Drawing) -> Iterator[Plane]:
    """Each straight path, and each straight side of the others, such as a shaded band."""
    shafts = [[(x, y), (x + dx, y + dy)] for x, y, dx, dy in drawing.arrows]
    for path in drawing.paths + shafts:
        points = np.array(path).reshape(-1, 2)
        if len(points) < 2 or not abs(points).max() < 1e9:
            continue
        whole = list(_fit_line(points))
        yield from whole
        if not whole:
            points = points[np.r_[True, abs(np.diff(points, axis=0)).max(axis=1) > 1e-6]]
            headings = np.arctan2(*np.diff(points, axis=0).T)
            corners = [0, *(np.flatnonzero(abs(np.diff(headings)) > 1e-3) + 1), len(points) - 1]
            for start, end in zip(corners, corners[1:], strict=False):
                if compute_norm(points[end] - points[start]) > 0.5:
                    yield from _fit_line(points[start : end + 1])


def _iter_jagged_lines(drawing: Drawing) -> Iterator[tuple[Plane, float]]:
    """The line along each jagged path, and how far the path strays from it."""
    for path in drawing.paths:
        points = np.array(path).reshape(-1, 2)
        if len(points) < 6 or not abs(points).max() < 1e9:
            continue
        centred = points - points.mean(axis=0)
        along, across = np.linalg.svd(centred, full_matrices=False)[2]
        strays = abs(centred @ across).max()
        if NEAR / 4 < strays < np.ptp(centred @ along) / 8:
            yield (across, float(-across @ points.mean(axis=0))), float(strays)


def _raise_if_jagged(drawing: Drawing, points: Matrix, what: str) -> None:
    """Raise `Unclear` if a jagged path runs along the expected line, on which `points` lie."""
    for (w, b), strays in _iter_jagged_lines(drawing):
        if abs(points @ w + b).max() < strays + NEAR:
            raise Unclear(f"{what} is drawn in steps that are too coarse to be measured.")


def require_boundary(drawing: Drawing, X: Matrix, t: Vector) -> Plane:
    lines = [(sign * w, sign * b) for w, b in _iter_lines(drawing) for sign in (1, -1)]
    for line in lines:
        if has_widest_margin(line, X, t, NEAR):
            return line
    for (w, b), strays in _iter_jagged_lines(drawing):
        if any(has_widest_margin((s * w, s * b), X, t, 2 * strays + NEAR) for s in (1, -1)):
            raise Unclear("The boundary is drawn in steps that are too coarse to be measured.")
    require(lines, "No straight line is drawn.", "no-line")
    raise Wrong("No line that is drawn is the maximum-margin boundary.", "other-line")


def _find_labels(drawing: Drawing, point: Vector) -> list[str]:
    """Return the labels near `point` without their numbers, which alone do not mark a point."""
    near = (text for x, y, text in drawing.texts if abs(point - (x, y)).max() < 0.45)
    return sorted(re.sub(r"[-+.\d]", "", text) for text in near)


def require_margins(drawing: Drawing, boundary: Plane, X: Matrix, t: Vector) -> None:
    distances = t * (X @ boundary[0] + boundary[1])
    is_on_margin = distances < distances.min() + NEAR
    lines = list(_iter_lines(drawing))
    for side in (t > 0, t < 0):
        is_drawn = any(abs(X[is_on_margin & side] @ w + b).max() < NEAR for w, b in lines)
        if not is_drawn:
            _raise_if_jagged(drawing, X[is_on_margin & side], "A margin line")
        require(is_drawn, "A margin line is missing, or in the wrong place.", "no-margins")
    _require_support_vectors(drawing, boundary, X, t, is_on_margin)


def _is_support_set(boundary: Plane, X: Matrix, t: Vector) -> bool:
    """Whether optimal multipliers exist that are zero outside the margin points `X`.

    They do if the two classes' projections onto the boundary overlap.
    """
    positions = X @ (boundary[0][::-1] * (1, -1))
    offsets = np.subtract.outer(positions[t > 0], positions[t < 0])
    return bool((offsets > -NEAR).any() and (offsets < NEAR).any())


def _require_support_vectors(
    drawing: Drawing, boundary: Plane, X: Matrix, t: Vector, is_on_margin: Vector
) -> None:
    """A point is marked by an attribute that no off-margin point has, or lacks one that all have.

    Whole styles are not compared: a class colour would make a ring differ from the same ring.
    """
    others = [_collect_attributes(drawing, point) for point in X[~is_on_margin]]
    in_any, in_all = set.union(*others), set.intersection(*others)
    candidates = [_collect_attributes(drawing, point) for point in X[is_on_margin]]
    differences = [(attributes - in_any) | (in_all - attributes) for attributes in candidates]
    # A solver may give a point on the margin a multiplier of zero, so a subset may be right.
    marked_rows = np.flatnonzero(is_on_margin)[[bool(difference) for difference in differences]]
    if _is_support_set(boundary, X[marked_rows], t[marked_rows]):
        if sum(map(len, differences)) == len(set().union(*differences)):
            raise Unclear("Each support vector has its own style, which may not be a marking.")
        return
    if len({str(_find_labels(drawing, point)) for point in X}) > 1:
        raise Unclear(
            "Only the wording of their labels may tell the support vectors from the rest."
        )
    raise Wrong("The points that stand out are not the support vectors.", "unmarked")
