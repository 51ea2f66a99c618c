"""Writes an exercise's numbers as its prompts show them."""

import math
from collections.abc import Iterable


def format_point(point: Iterable[float]) -> str:
    return f"({', '.join(f'{coordinate:g}' for coordinate in point)})"


def format_fraction(number: float) -> str:
    from fractions import Fraction

    return str(Fraction(number).limit_denominator(1000))


def format_surd(number: float) -> str:
    """Return LaTeX for `number`, which is a fraction or a fraction of the square root of 2."""
    if (4 * number).is_integer():
        return format_fraction(number)
    numerator, slash, denominator = format_fraction(number / math.sqrt(2)).partition("/")
    factor = numerator.removesuffix("1") if abs(int(numerator)) == 1 else numerator
    return rf"{factor}\sqrt{{2}}{slash}{denominator}"


def format_row(title: str, entries: Iterable[str]) -> str:
    return f"| {title} | {' | '.join(entries)} |".replace("-", "−")
