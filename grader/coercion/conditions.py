"""The exceptions and assertions by which a coercion, comparison or verifier rejects an answer."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Final

from grader.model.picture import Picture

PictureFactory = Callable[[], Picture | None]
TOO_SMALL_TO_TELL = "The course's own answer is so small that it may be round-off, or may be meant."
INACCURATE_REFERENCE = "The course's own answer is not accurate enough to decide it."
ILL_CONDITIONED = (
    "It is off by more than double precision explains, on a case that magnifies errors."
)
NEAR_MISS: Final = "near-miss"  # a symptom
_tolerance_ratios: ContextVar[list[float] | None] = ContextVar("tolerance_ratios", default=None)


class Wrong(Exception):
    """An answer breaks a condition. A mistake can be recognised by the `symptom`."""

    def __init__(
        self, message: str, symptom: str = "", picture: PictureFactory | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.symptom = symptom
        self.picture = picture  # a function, so that only the case shown is drawn


class Unclear(Exception):
    """An answer cannot be told to be right or wrong, so a person will grade it."""


def require(
    holds: object, message: str, symptom: str = "", picture: PictureFactory | None = None
) -> None:
    """Fail with `message` unless the condition holds."""
    if not holds:
        raise Wrong(message, symptom, picture)


def is_passing(check: Callable[..., object], *arguments: Any) -> bool:
    """Return whether `check(*arguments)` raises neither `Wrong` nor `Unclear`."""
    try:
        check(*arguments)
    except (Wrong, Unclear):
        return False
    return True


def within(
    error: Any,
    tolerance: Any,
    message: str,
    symptom: str = "",
    picture: PictureFactory | None = None,
) -> None:
    """Fail with `message` unless `error <= tolerance`. The audit sees how close it came."""
    require(error <= tolerance < math.inf, message, symptom, picture)
    ratios = _tolerance_ratios.get()
    if ratios is not None and error > 0:
        ratios.append(float(error / tolerance))


def require_shape(array: Any, shape: tuple[int | None, ...], name: str = "The result") -> None:
    """Fail unless the array has this shape, in which None stands for any size."""
    sizes = zip(array.shape, shape, strict=False)
    if array.ndim != len(shape) or any(
        expected not in (None, actual) for actual, expected in sizes
    ):
        raise Wrong(
            f"{name} {_describe_actual_shape(array)}, "
            f"and should {_describe_expected_shape(shape)}.",
            "shape",
        )


def _describe_actual_shape(array: Any) -> str:
    """Describe `array` as it was before coercion made a number a vector, or a vector a column."""
    if array.size == 1:
        return "holds just one number"
    if array.ndim == 2 and array.shape[1] == 1:
        return f"is a vector of {len(array)} entries"
    return f"has shape {array.shape}"


def _describe_expected_shape(shape: tuple[int | None, ...]) -> str:
    match shape:
        case (int(rows), None):
            return f"be a matrix of {rows} rows"
        case (None, int(columns)):
            return f"be a matrix of {columns} columns"
    return f"have shape {shape}".replace("None", "any")


def is_recording_tolerance_ratios() -> bool:
    return _tolerance_ratios.get() is not None


@contextmanager
def record_tolerance_ratios() -> Iterator[list[float]]:
    """Yield a list that collects `error / tolerance` for each `within` call that passes."""
    ratios: list[float] = []
    token = _tolerance_ratios.set(ratios)
    try:
        yield ratios
    finally:
        _tolerance_ratios.reset(token)
