import numpy as np

from exercises.ps4.ex04_intervals import ex4_map_1d, ex4_map_2d
from grader import Cases, Matrix, Random, Vector, case, mistake, solves

INTERVALS = ((-2, -1, 1), (0, 2, -1), (3, 4, 1))


def sample(rng: Random, count: int) -> tuple[Vector, Vector]:
    x = np.concatenate([[low, high, *rng.uniform(low, high, count)] for low, high, _ in INTERVALS])
    t = np.repeat([float(label) for _, _, label in INTERVALS], count + 2)
    order = rng.permutation(len(x))
    return x[order].astype(float).round(3), t[order]


def generate_samples(rng: Random) -> Cases:
    for count in range(20):
        x, t = sample(rng, count)
        yield case(x, t=t)
    # Lopsided, so that a map which centres each sample on itself fails on every seed.
    yield case(np.array([-2, -1.5, -1, 0, 2]), t=np.array([1.0, 1, 1, -1, -1]))
    yield case(np.array([0, 2, 3, 3.5, 4]), t=np.array([-1.0, -1, 1, 1, 1]))


@solves(ex4_map_1d, cases=generate_samples)
def map_to_line(x: Vector) -> Vector:
    return abs(x - 1)


@mistake(ex4_map_1d, symptom="monotone affine")
def monotone_map(x: Vector) -> Vector:
    """Your map keeps the points in order, so one class still lies on both sides of the other."""
    return x**3


@mistake(ex4_map_1d)
def no_shift(x: Vector) -> Vector:
    """Your map folds the line at zero, which lays one class on the other. Where is the middle?"""
    return x**2


@mistake(ex4_map_1d, name="no-shift")
def _absolute(x: Vector) -> Vector:
    return abs(x)


@solves(ex4_map_2d, cases=generate_samples)
def map_to_plane(x: Vector) -> Matrix:
    return np.column_stack([x, np.square(x)])


@mistake(ex4_map_2d, symptom="affine")
def both_affine(x: Vector) -> Matrix:
    """Your points still lie along one straight line, in the same order. The map has to bend it."""
    return np.column_stack([x, 2 * x + 1])


@mistake(ex4_map_2d, symptom="merged")
def classes_merged(x: Vector) -> Matrix:
    """Your map sends points of different classes to the same place."""
    return np.column_stack([x**2, x**4])
