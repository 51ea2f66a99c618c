import numpy as np
from numpy.linalg import norm

from exercises.ps4.ex08_distances import GIVEN, ex8_distances, point_plane_distance
from grader import Cases, Random, Vector, case, mistake, solves, varies
from solutions._cases import draw_entries, iter_sizes

POINT = np.array(GIVEN.point, dtype=float)
NORMALS = np.array([[axis not in plane for axis in "xyz"] for plane in GIVEN.planes], dtype=float)


@varies(GIVEN)
def draw_point(rng: Random) -> dict[str, object]:
    """Three coordinates of different sizes, of which one is negative."""
    point = rng.choice(np.arange(1, 20), 3, replace=False) * rng.permutation([1, 1, -1])
    return {"point": point.tolist(), "planes": rng.permutation(["xy", "xz", "yz"]).tolist()}


def generate_planes(rng: Random) -> Cases:
    for step, d, group in iter_sizes():
        while True:
            point, normal, offset = (draw_entries(rng, step, n, size=4) for n in (d, d, 1))
            height = (normal @ point + offset[0]) / norm(normal)
            if height * (-1) ** step > 1:  # both sides of the plane, in turn
                yield case(point, normal, float(offset[0]), group=group)
                break


@solves(point_plane_distance, cases=generate_planes)
def compute_distance(point: Vector, normal: Vector, offset: float) -> float:
    return float(abs(normal @ point + offset) / norm(normal))


@mistake(point_plane_distance, credit=0.5)
def signed(point: Vector, normal: Vector, offset: float) -> float:
    """Your result is negative on one side of the plane. A distance never is."""
    return float((normal @ point + offset) / norm(normal))


@mistake(point_plane_distance)
def not_normalised(point: Vector, normal: Vector, offset: float) -> float:
    """Your result doubles when the plane's equation is multiplied by 2, though the plane has not
    moved."""
    return float(abs(normal @ point + offset))


@mistake(point_plane_distance)
def squared_norm(point: Vector, normal: Vector, offset: float) -> float:
    """Your result halves when the plane's equation is multiplied by 2, though the plane has not
    moved."""
    return float(abs(normal @ point + offset) / (normal @ normal))


@mistake(point_plane_distance, credit=0.5)
def offset_sign(point: Vector, normal: Vector, offset: float) -> float:
    """This is the distance to the plane normal @ x = offset. Here the offset is on the other side
    of the equation."""
    return compute_distance(point, normal, -offset)


@mistake(point_plane_distance)
def offset_left_out(point: Vector, normal: Vector, offset: float) -> float:
    """This is the distance to a parallel plane through the origin."""
    return compute_distance(point, normal, 0)


@solves(ex8_distances)
def to_coordinate_planes() -> list[float]:
    return [compute_distance(POINT, normal, 0) for normal in NORMALS]


@mistake(ex8_distances, name="signed", credit=0.5)
def _coordinates() -> Vector:
    """One of these is negative, and a distance never is."""
    return np.asarray(NORMALS @ POINT)


@mistake(ex8_distances, name="reversed")
def _reversed() -> list[float]:
    """Check which plane each distance belongs to: which coordinate is zero on the xy plane?"""
    return to_coordinate_planes()[::-1]


@mistake(ex8_distances)
def distances_to_axes() -> Vector:
    """These are distances to the three axes, which are lines, not to the planes."""
    return np.asarray(np.sqrt(POINT @ POINT - (NORMALS @ POINT)[::-1] ** 2))


@mistake(ex8_distances, name="distances-to-axes")
def _axes_reversed() -> Vector:
    return distances_to_axes()[::-1]
