from fractions import Fraction

import numpy as np
from numpy.linalg import norm

from exercises.ps4.ex07_two_points import (
    POINTS,
    ex7_direction,
    ex7_f,
    ex7_margin,
    ex7_w,
    ex7_w0,
    jaakkola_solution,
)
from grader import Cases, Random, Vector, case, follows, mistake, solves, varies

X1, X2 = POINTS.x1, POINTS.x2
Solution = tuple[Vector, float, float]


def map_features(x: float) -> Vector:
    return np.array([1, np.sqrt(2) * x, x**2])


@varies(POINTS)
def draw_points(rng: Random) -> dict[str, float]:
    """Two small multiples of √2/2 or of 1/2, with simple fractions that no mistake comes near."""
    while True:
        x1, x2 = rng.integers(-5, 6, 2) * rng.choice([0.5**0.5, 0.5])
        gap = norm(map_features(x2) - map_features(x1))
        if not (x1 + x2 and 1 < gap < 8) or min(abs(gap - 2**0.5), abs(gap - 2)) < 0.1:
            continue
        w, w0, _ = _solve_two_points(map_features(x1), map_features(x2))
        is_simple = np.isclose(Fraction(w0).limit_denominator(25) - w0, 0) and np.isclose(
            4 * gap**2, round(4 * gap**2)
        )
        # A point at 0 gives w0 = ±1, whatever the other is.
        if x1 * x2 and is_simple and abs(w0) > 0.3 and abs(w[1]) > 0.15:
            return {"x1": float(x1), "x2": float(x2)}


def generate_pairs(rng: Random) -> Cases:
    yield case(X1, X2, sheet="the sheet's two points")
    by_hand = [(1.0, 3.0), (1.0, -3.0), (2.0, 0.0), (-1.0, 1.0)]  # no variant draws these
    for x1, x2 in by_hand:
        yield case(x1, x2)
    for _ in range(16):
        x1 = int(rng.choice(range(-145, 150, 10))) / 100  # nor such a number
        yield case(x1, round(x1 + float(rng.choice([-1, 1])) * rng.uniform(0.6, 1.5), 2))


def _solve_two_points(first: Vector, second: Vector) -> Solution:
    gap = second - first
    w = 2 * gap / (gap @ gap)
    return w, 1 - w @ second, float(norm(gap)) / 2


@solves(jaakkola_solution, cases=generate_pairs)
def solve_jaakkola(x1: float, x2: float) -> Solution:
    return _solve_two_points(map_features(x1), map_features(x2))


@mistake(jaakkola_solution, credit=0.5)
def full_width(x1: float, x2: float) -> Solution:
    """Your margin is the whole distance between the two points. This sheet measures it from the
    boundary."""
    w, w0, margin = solve_jaakkola(x1, x2)
    return w, w0, 2 * margin


def _solve_unscaled(x1: float, x2: float, length: str, offset: str) -> Solution:
    first, second = map_features(x1), map_features(x2)
    gap = second - first
    w = gap / {"gap": 1, "unit": norm(gap), "half": gap @ gap}[length]
    offsets = {"x2": 1 - w @ second, "x1": -1 - w @ first, "middle": -w @ (first + second) / 2}
    return w, offsets[offset], float(norm(gap)) / 2


for length in ("gap", "unit", "half"):
    for offset in ("x2", "x1", "middle"):

        @mistake(jaakkola_solution)
        def w_not_scaled(x1: float, x2: float, how: tuple[str, str] = (length, offset)) -> Solution:
            """Your w points the right way, but f is not −1 and +1 at the two points. Those two
            conditions fix its length."""
            return _solve_unscaled(x1, x2, *how)


@mistake(jaakkola_solution)
def root_two_left_out(x1: float, x2: float) -> Solution:
    """This solves the problem for other features. Compare the middle one with the prompt."""
    return _solve_two_points(np.array([1, x1, x1**2]), np.array([1, x2, x2**2]))


@mistake(jaakkola_solution)
def labels_swapped(x1: float, x2: float) -> Solution:
    """Your f is +1 at x1 and −1 at x2. Check which point has which label."""
    return solve_jaakkola(x2, x1)


@solves(ex7_direction)
def compute_direction() -> Vector:
    return map_features(X2) - map_features(X1)


@mistake(ex7_direction)
def second_point_itself() -> Vector:
    """This points from the origin to one mapped point. The other is not at the origin."""
    return map_features(X2)


@solves(ex7_margin)
def compute_margin() -> float:
    return solve_jaakkola(X1, X2)[2]


@mistake(ex7_margin, name="full-width", credit=0.5)
def _whole_gap() -> float:
    """This is the distance between the two mapped points, not from the boundary to one of them."""
    return 2 * compute_margin()


@solves(ex7_w)
def compute_weights() -> Vector:
    return solve_jaakkola(X1, X2)[0]


@mistake(ex7_w, name="w-not-scaled")
def _gap_itself() -> Vector:
    """The direction is right, and the length is not. How are ‖w‖ and the margin related?"""
    return compute_direction()


@mistake(ex7_w, name="w-not-scaled")
def _unit_length() -> Vector:
    return compute_direction() / float(norm(compute_direction()))


@follows(ex7_w)
def from_margin(ex7_direction: Vector, ex7_margin: float) -> Vector:
    towards_plus = np.sign(ex7_direction @ compute_direction()) or 1
    return np.asarray(towards_plus * ex7_direction / norm(ex7_direction) / ex7_margin)


@solves(ex7_w0)
def compute_bias() -> float:
    return solve_jaakkola(X1, X2)[1]


@mistake(ex7_w0)
def sign() -> float:
    """With this offset, x1 is on the positive side. Check which point has which label."""
    return -compute_bias()


@follows(ex7_w0)
def from_second_point(ex7_w: Vector) -> float:
    return float(1 - ex7_w @ map_features(X2))


@follows(ex7_w0)
def from_first_point(ex7_w: Vector) -> float:
    return float(-1 - ex7_w @ map_features(X1))


def generate_inputs(rng: Random) -> Cases:
    for x in (
        1.0,
        2.0,
        -1.0,
        3.0,
        *rng.uniform(2, 5, 8).round(2),
        *rng.uniform(-6, -4, 8).round(2),
    ):
        yield case(float(x))


@solves(ex7_f, cases=generate_inputs)
def evaluate_discriminant(x: float) -> float:
    return float(compute_weights() @ map_features(x) + compute_bias())


@mistake(ex7_f, name="root-two-left-out")
def _plain_features(x: float) -> float:
    """Your linear term is off by a constant factor. Write out all three features."""
    return float(compute_weights() @ [1, x, x**2] + compute_bias())


@mistake(ex7_f)
def offset_left_out(x: float) -> float:
    """Your f is off by the same amount everywhere."""
    return float(compute_weights() @ map_features(x))


@mistake(ex7_f)
def sign_only(x: float) -> float:
    """This is the predicted class. Return the value of f itself."""
    return float(np.sign(evaluate_discriminant(x)))


@follows(ex7_f)
def from_weights(x: float, ex7_w: Vector, ex7_w0: float) -> float:
    return float(ex7_w @ map_features(x) + ex7_w0)
