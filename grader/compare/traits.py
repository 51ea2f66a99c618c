"""What can be said of a result without any of its numbers."""

from collections.abc import Callable
from typing import Any

from grader.coercion.arrays import NDArray
from grader.compare.components import flatten_numbers
from grader.model.answer_key import Property, Response
from grader.runtime.lazy import np

# Between these relative differences, noise could explain either verdict.
MAX_EQUAL_DIFFERENCE, MIN_UNEQUAL_DIFFERENCE = 1e-6, 1e-2
_RESPONSES: dict[Response, Callable[[NDArray], NDArray]] = {
    "same": lambda numbers: numbers,
    "doubled": lambda numbers: numbers * 2,
    "quadrupled": lambda numbers: numbers * 4,
    "halved": lambda numbers: numbers / 2,
    "increased": lambda numbers: numbers + 1,
}


def classify_response(before: Any, after: Any) -> Response | None:
    """Return how the numbers of `before` became those of `after`, or None if that is unclear."""
    old, new = (np.sort(flatten_numbers(value)) for value in (before, after))
    old, new = old[~np.isnan(old)], new[~np.isnan(new)]
    if not (old.size and new.size and np.isfinite(old).all() and np.isfinite(new).all()):
        return None
    if old.shape != new.shape:
        return "other"
    scale = max(abs(old).max(), abs(new).max()) or 1
    differences = {name: abs(f(old) - new).max() / scale for name, f in _RESPONSES.items()}
    nearest = min(differences, key=differences.__getitem__)
    if differences[nearest] <= MAX_EQUAL_DIFFERENCE:
        return nearest
    return "other" if differences[nearest] >= MIN_UNEQUAL_DIFFERENCE else None


def list_properties(value: Any) -> list[Property]:
    """Return the properties of `value`, the most telling first."""
    numbers = flatten_numbers(value)
    if not numbers.size or np.iscomplexobj(numbers):
        return []
    numbers = numbers[np.isfinite(numbers)]
    holds: dict[Property, Any] = {"non-zero": numbers.any()}
    if isinstance(value, np.ndarray) and value.squeeze().ndim == 1:
        holds["unit-sum"] = np.isclose(numbers.sum(), 1)
        holds["unit-length"] = np.isclose(numbers @ numbers, 1)
    elif isinstance(value, np.ndarray) and value.ndim == 2 and value.size > 1:
        holds["unit-row-sums"] = np.allclose(value.sum(axis=1), 1)
        holds["unit-column-sums"] = np.allclose(value.sum(axis=0), 1)
        holds["symmetric"] = value.shape == value.T.shape and np.allclose(value, value.T)
    holds["non-negative"] = numbers.min(initial=0) >= -1e-9 * abs(numbers).max(initial=1)
    if numbers.size > 2:
        holds["whole" if np.allclose(numbers, numbers.round(), rtol=0) else "fractional"] = True
    return [name for name, is_true in holds.items() if is_true]
