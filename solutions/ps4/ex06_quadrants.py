import numpy as np

from exercises.ps4.ex06_quadrants import ex6_kernel, ex6_map
from grader import Cases, Matrix, Random, Vector, case, mistake, solves

MIRRORS = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])


def sample(rng: Random, count: int) -> tuple[Matrix, Vector]:
    corner = rng.uniform(0.5, 2, (count, 2)).round(3) if count > 1 else np.array([[1.0, 2.0]])
    X = rng.permutation((corner[:, None] * MIRRORS).reshape(-1, 2))
    return X, np.sign(X.prod(axis=1))


def generate_samples(rng: Random) -> Cases:
    for count in (1, *range(50, 69)):
        X, t = sample(rng, count)
        yield case(X, t=t)
    # Lopsided, so that a map which centres each sample on itself fails on every seed.
    X = np.vstack([MIRRORS * 0.5, MIRRORS * 2.0, np.full((8, 2), 2.0)])
    yield case(X, t=np.sign(X.prod(axis=1)))


@solves(ex6_map, cases=generate_samples)
def map_to_product(X: Matrix) -> Matrix:
    return np.asarray(X.prod(axis=1, keepdims=True))


@mistake(ex6_map, symptom="merged")
def radius_only(X: Matrix) -> Matrix:
    """Your features are the same for two points of different classes. A point's mirror image in an
    axis is in the other class: which feature notices that one sign has changed?"""
    return np.asarray((X**2).sum(axis=1, keepdims=True))


@mistake(ex6_map, symptom="affine")
def linear_map(X: Matrix) -> Matrix:
    """Your features are linear, so the four clusters keep their crossed arrangement."""
    return X


@mistake(ex6_map, symptom="overlapping")
def coordinates_apart(X: Matrix) -> Matrix:
    """The classes still overlap after your map. What does the label depend on that your features do
    not show?"""
    return np.hstack([X, X**2])


def generate_pairs(rng: Random) -> Cases:
    for step in range(20):
        X, t = sample(rng, 50 if step == 19 else 2 + step // 3)
        Z = sample(rng, 2)[0][: 3 + step % 2 * 2]
        yield case(X, Z, t=t, also={"of_X": (ex6_map, (X,)), "of_Z": (ex6_map, (Z,))})


@solves(ex6_kernel, cases=generate_pairs)
def compute_kernel(X: Matrix, Z: Matrix) -> Matrix:
    return np.asarray(map_to_product(X) @ map_to_product(Z).T)


@mistake(ex6_kernel, symptom="other-map")
def another_maps_kernel(X: Matrix, Z: Matrix) -> Matrix:
    """This kernel does not belong to your ex6_map. Take the inner product of your own features."""
    return np.asarray((X @ Z.T) ** 2)


@mistake(ex6_kernel, credit=0.5, symptom="map-overlaps", alongside={ex6_map: radius_only})
def map_does_not_separate(X: Matrix, Z: Matrix) -> Matrix:
    """This is the kernel of your ex6_map, but that map does not separate: fix it first."""
    return np.asarray(radius_only(X) @ radius_only(Z).T)
