"""An example: the core functions in plain Python, with no library."""

from math import sqrt


def dot(u, v):
    return sum(p * q for p, q in zip(u, v, strict=True))


def is_valid_gram(K):
    n = len(K)
    if any(abs(K[i][j] - K[j][i]) > 1e-9 for i in range(n) for j in range(i)):
        return False
    rows = [[K[i][j] + 1e-6 * (i == j) for j in range(n)] for i in range(n)]
    for i in range(n):  # elimination meets only positive pivots in a definite matrix
        if rows[i][i] <= 0:
            return False
        for j in range(i + 1, n):
            ratio = rows[j][i] / rows[i][i]
            rows[j] = [p - ratio * q for p, q in zip(rows[j], rows[i], strict=True)]
    return True


def jaakkola_solution(x1, x2):
    gap = [0, sqrt(2) * (x2 - x1), x2 * x2 - x1 * x1]
    w = [2 * each / dot(gap, gap) for each in gap]
    return w, 1 - dot(w, [1, sqrt(2) * x2, x2 * x2]), sqrt(dot(gap, gap)) / 2


def point_plane_distance(point, normal, offset):
    return abs(dot(point, normal) + offset) / sqrt(dot(normal, normal))


def svm_bias(X, t, a):
    m = next(n for n in range(len(a)) if a[n] > 0)
    return t[m] - sum(a[n] * t[n] * dot(X[n], X[m]) for n in range(len(a)))


def max_margin_hyperplane(X, t):
    """Move weight between two points of one class, until the classes' hulls are nearest."""
    signed = [[float(label * x) for x in row] for row, label in zip(X, t, strict=True)]
    classes = [[n for n in range(len(t)) if t[n] == label] for label in (1, -1)]
    weights = [float(n in (classes[0][0], classes[1][0])) for n in range(len(t))]
    for _ in range(5000):
        w = [dot(weights, column) for column in zip(*signed, strict=True)]
        heights = [dot(w, row) for row in signed]
        moves = []
        for members in classes:
            low = min(members, key=heights.__getitem__)
            high = max((n for n in members if weights[n] > 0), key=heights.__getitem__)
            moves.append((heights[high] - heights[low], low, high))
        gain, low, high = max(moves)
        if gain < 1e-5 * dot(w, w):
            break
        edge = [p - q for p, q in zip(signed[high], signed[low], strict=True)]
        moved = min(weights[high], gain / dot(edge, edge))
        weights[high] -= moved
        weights[low] += moved
    return w, (heights[moves[1][1]] - heights[moves[0][1]]) / 2
