import numpy as np

from exercises.ps4.ex05_ring import ex5_map
from grader import Cases, Matrix, Random, Vector, case, mistake, solves


def sample(rng: Random, count: int) -> tuple[Matrix, Vector]:
    radii = np.r_[np.sqrt(rng.uniform(0, 1, count)), rng.uniform(2, 3, count)]
    angles = rng.uniform(0, 2 * np.pi, 2 * count)
    compass = np.array([[1.0, 0], [0, 1], [-1, 0], [0, -1]])
    X = np.vstack([compass, 2 * compass, radii[:, None] * np.c_[np.cos(angles), np.sin(angles)]])
    X = rng.permutation(X)
    return X, np.where(np.hypot(*X.T) > 1.5, 1.0, -1.0)


def generate_samples(rng: Random) -> Cases:
    for step in range(20):
        X, t = sample(rng, 3 * step)
        yield case(X, t=t)
    # Lopsided, so that a map which centres each sample on itself fails on every seed.
    X = np.array([[-1.0, 0], [1, 0], [2, 0], [3, 0], [2, 1], [2, -1]])
    yield case(X, t=np.array([-1.0, -1, 1, 1, 1, 1]))


@solves(ex5_map, cases=generate_samples)
def compute_squared_radius(X: Matrix) -> Vector:
    return np.asarray(np.square(X).sum(axis=1))


@mistake(ex5_map, symptom="affine")
def linear_map(X: Matrix) -> Vector:
    """A linear map casts a shadow, in which the ring covers the disc. What do the points of one
    class have in common?"""
    return np.asarray(X.sum(axis=1))


@mistake(ex5_map, symptom="merged")
def classes_merged(X: Matrix) -> Vector:
    """Your map gives the same value to points of both classes. Does it use both coordinates?"""
    return np.asarray(X[:, 0] ** 2)
