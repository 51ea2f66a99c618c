"""The normal of a hyperplane."""

from grader import Vector, function, written


@function()
def project_onto_plane(point: Vector, normal: Vector, offset: float) -> Vector:
    """Return the point of the plane `normal @ x + offset = 0` that is nearest to `point`, in any
    dimension. `normal` is not zero, and may have any length."""


ex10_proof = written(
    r"""Let $x_1$ and $x_2$ lie on the hyperplane $w^\top x + b = 0$, with $w \ne 0$. Show that
    $x_1 - x_2$ is orthogonal to $w$, and say what this means for the direction of $w$."""
)
