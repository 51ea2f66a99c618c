import numpy as np

from exercises.ps4.ex10_normal import ex10_proof, project_onto_plane
from grader import Vector, mistake, rubric, solves
from solutions.ps4.ex08_distances import generate_planes


@solves(project_onto_plane, cases=generate_planes)
def compute_projection(point: Vector, normal: Vector, offset: float) -> Vector:
    return np.asarray(point - (normal @ point + offset) / (normal @ normal) * normal)


@mistake(project_onto_plane)
def not_normalised(point: Vector, normal: Vector, offset: float) -> Vector:
    """You move along the normal, but miss the plane unless the normal has length 1."""
    return np.asarray(point - (normal @ point + offset) * normal)


@mistake(project_onto_plane, name="not-normalised")
def _normalised_once(point: Vector, normal: Vector, offset: float) -> Vector:
    return np.asarray(point - (normal @ point + offset) * normal / np.linalg.norm(normal))


@mistake(project_onto_plane)
def offset_not_scaled(point: Vector, normal: Vector, offset: float) -> Vector:
    """Your point lands on a parallel plane. Scaling the normal alone moves the plane."""
    return compute_projection(point, normal / np.linalg.norm(normal), offset)


@mistake(project_onto_plane)
def wrong_way(point: Vector, normal: Vector, offset: float) -> Vector:
    """You move by the right distance, but away from the plane."""
    return np.asarray(2 * point - compute_projection(point, normal, offset))


@mistake(project_onto_plane)
def offset_left_out(point: Vector, normal: Vector, offset: float) -> Vector:
    """Your point lands on a parallel plane through the origin."""
    return compute_projection(point, normal, 0)


rubric(
    ex10_proof,
    r"""
    Both points satisfy the equation: $w^\top x_1 + b = 0$ and $w^\top x_2 + b = 0$. Subtracting,
    $w^\top (x_1 - x_2) = 0$. Every direction within the hyperplane is such a difference, so $w$ is
    orthogonal to all of them: it is the hyperplane's normal.
    """,
    {
        "The equation is written for both points": 1,
        "Subtraction gives a zero inner product": 1,
        "It is concluded that w is normal to every direction in the hyperplane": 1,
    },
)
