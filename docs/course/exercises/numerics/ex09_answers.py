"""Answers that are not real arrays."""

from grader import Array, function, up_to_order, value


@function()
def factors(n: int) -> list[dict[str, int]]:
    """Return the prime factors of `n`, smallest first, as dicts with the keys "prime" and "power".
    The number 1 has none."""


@function(compare=up_to_order())
def roots(coefficients: list[float]) -> Array:
    """Return all the complex roots, in any order. The highest power comes first."""


orderings = value("In how many ways can 25 books be put in a row? Answer exactly.", int)
method = value("Whose method replaces a function by its tangent? Give the surname.", str)
