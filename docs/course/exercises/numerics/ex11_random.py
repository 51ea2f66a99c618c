"""Randomness."""

from grader import Random, Scalar, Vector, function, same_distribution


@function(compare=same_distribution(), seeded="seed")
def exponential(rate: float, n: int, seed: int) -> Vector:
    """Return `n` independent draws from the exponential distribution. `seed` must decide them."""


@function(compare=same_distribution(), draws=10_000)
def bootstrap_mean(x: Vector, rng: Random) -> Scalar:
    """Return the mean of one bootstrap resample of `x`, drawn with the generator `rng`."""
