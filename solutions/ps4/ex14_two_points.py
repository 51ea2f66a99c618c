import numpy as np

from exercises.ps4.ex14_two_points import ex14_proof, two_point_hyperplane
from grader import Cases, Random, Vector, case, mistake, rubric, solves
from solutions._cases import ANY, PLANE, draw_entries

Plane = tuple[Vector, float]


def generate_pairs(rng: Random) -> Cases:
    for group, dimensions in ((PLANE, [2] * 10), (ANY, [1, 3, 3, 1, 4, 5, 8, 13, 21, 50])):
        for step, d in enumerate(dimensions):
            gap = draw_entries(rng, step, d, size=2) / (1 if d < 5 else np.sqrt(d))
            x_neg = draw_entries(rng, step, d) + gap
            yield case(x_neg + gap, x_neg, group=group)


def _build_bisector(w: Vector, x_pos: Vector, x_neg: Vector) -> Plane:
    return w, float(-w @ (x_pos + x_neg) / 2)


@solves(two_point_hyperplane, cases=generate_pairs)
def solve_two_points(x_pos: Vector, x_neg: Vector) -> Plane:
    gap = x_pos - x_neg
    return _build_bisector(2 * gap / (gap @ gap), x_pos, x_neg)


for power in (0, 1, 2):

    @mistake(two_point_hyperplane, credit=0.5)
    def not_scaled(x_pos: Vector, x_neg: Vector, power: int = power) -> Plane:
        """This is the right hyperplane, but y is not ±1 at the two points."""
        gap = x_pos - x_neg
        return _build_bisector(gap / np.linalg.norm(gap) ** power, x_pos, x_neg)


@mistake(two_point_hyperplane)
def through_the_origin(x_pos: Vector, x_neg: Vector) -> Plane:
    """Your hyperplane passes through the origin, wherever the two points are."""
    return solve_two_points(x_pos, x_neg)[0], 0.0


@mistake(two_point_hyperplane, name="through-the-origin")
def _unscaled_through_the_origin(x_pos: Vector, x_neg: Vector) -> Plane:
    return x_pos - x_neg, 0.0


@mistake(two_point_hyperplane)
def labels_swapped(x_pos: Vector, x_neg: Vector) -> Plane:
    """Your y is −1 at x_pos and +1 at x_neg."""
    return solve_two_points(x_neg, x_pos)


rubric(
    ex14_proof,
    r"""
    The constraints are $w^\top x_+ + b \ge 1$ and $w^\top x_- + b \le -1$. With $d = x_+ - x_-$,
    subtracting gives $w^\top d \ge 2$, so $\|w\| \ge 2 / \|d\|$ by Cauchy–Schwarz, with equality
    only for $w = 2d / \|d\|^2$. For this $w$ both constraints must be tight, which fixes
    $b = -w^\top (x_+ + x_-) / 2$; and that pair is feasible. So the optimum exists and is unique:
    it is the perpendicular bisector of the two points. Nothing here depends on the dimension.
    (A derivation through the dual, where $a_+ = a_-$, is equally good.)
    """,
    {
        "The problem is set up for the two points": 1,
        "w is determined, in direction and in length": 1,
        "b is determined, and the solution is seen to be unique in any dimension": 1,
    },
)
