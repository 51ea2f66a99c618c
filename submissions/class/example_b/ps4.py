"""An example that is part done, and uses a helper module."""

from geometry import length


def point_plane_distance(point, normal, offset):
    return (point @ normal + offset) / length(normal)


def svm_bias(X, t, a):
    m = a.argmax()
    return t[m] - a @ X @ X[m]


ex8_distances = [3, 7, 5]
ex10_proof = "Both points are on the plane, so their difference is orthogonal to it."
