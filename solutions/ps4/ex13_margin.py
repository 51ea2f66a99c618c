import numpy as np

from exercises.ps4.ex13_margin import ex13_proof, margin_from_multipliers
from grader import Cases, Random, Vector, case, mistake, rubric, solves
from solutions.ps4._planted import generate_problems


def generate_multipliers(rng: Random) -> Cases:
    yield case(np.array([2.0, 0.0, 2.0]))
    for problem, _ in generate_problems(rng):
        yield case(problem.a)


@solves(margin_from_multipliers, cases=generate_multipliers)
def compute_margin(a: Vector) -> float:
    return float(1 / np.sqrt(a.sum()))


@mistake(margin_from_multipliers)
def root_left_out(a: Vector) -> float:
    """This is the square of the margin. What power of ‖w‖ do the multipliers give?"""
    return compute_margin(a) ** 2


@mistake(margin_from_multipliers, credit=0.5)
def doubled(a: Vector) -> float:
    """This is the width of the whole band. This sheet measures the margin from the boundary."""
    return 2 * compute_margin(a)


@mistake(margin_from_multipliers)
def norm_of_multipliers(a: Vector) -> float:
    """You take the length of a for the length of w. How does ‖w‖² follow from the multipliers?"""
    return float(1 / np.linalg.norm(a))


@mistake(margin_from_multipliers)
def inverted(a: Vector) -> float:
    """Your margin grows with the multipliers, but large multipliers mean a tight fit."""
    return 1 / compute_margin(a)


rubric(
    ex13_proof,
    r"""
    Complementary slackness gives $a_n \, t_n (w^\top x_n + b) = a_n$ for every $n$. Summing,
    $$\sum_n a_n = w^\top \sum_n a_n t_n x_n + b \sum_n a_n t_n = \|w\|^2,$$
    because $w = \sum_n a_n t_n x_n$ and $\sum_n a_n t_n = 0$. The margin is $\rho = 1 / \|w\|$, so
    $\rho = (\sum_n a_n)^{-1/2}$. (Equating the primal and dual optima gives the same.)
    """,
    {
        "Complementary slackness, or strong duality, is invoked": 1,
        "Both stationarity conditions are used to relate the multipliers to the norm of w": 1,
        "The margin is related to the norm of w, and the formula follows": 1,
    },
)
