"""The base `Comparison`, which checks each component of an answer against the expected one."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from grader.coercion import tables
from grader.coercion.arrays import INTEGER_TOLERANCE, NDArray
from grader.coercion.conditions import (
    ILL_CONDITIONED,
    INACCURATE_REFERENCE,
    NEAR_MISS,
    Unclear,
    Wrong,
    require,
    require_shape,
    within,
)
from grader.compare import tolerances
from grader.compare.components import Component, ComponentPair, pair_components, to_numeric_array
from grader.compare.tolerances import UNSCALED, compute_max_magnitude, compute_norm
from grader.model.answer_key import Scale
from grader.model.errors import CourseError
from grader.runtime.lazy import np

MISTAKE_TOLERANCE = 1e-4
CaseContext = Mapping[str, Any]  # a case's arguments and facts
Scales = Mapping[str, Scale]  # by `Component.id`


@dataclass(frozen=True)
class Comparison:
    """Checks that each component is close to the expected one.

    A subclass that accepts equivalent answers overrides `iter_pairs` to align them first.
    """

    tolerance: float | None = None
    _: KW_ONLY
    absolute: float | None = None
    digits: int | None = None
    names: tuple[str, ...] = ()  # of a tuple's components
    component: Component = Component()  # the component that it is applied to
    is_for_value_item: bool = False
    is_text_exact: bool = False  # a hashed text keeps its letter case and spacing
    columns: tuple[str, ...] = ()  # of a table, if the others are ignored

    equivalence_phrase = ""  # completes "It differs from the expected one, ..."
    needs_expected = True
    has_unique_answer = True  # up to equivalence, so it can be hashed and shown
    has_custom_messages = False  # its messages are written by the course's author
    is_random = False
    has_callback = False  # it passes answers to a function of the course

    def __post_init__(self) -> None:
        for tolerance in (self.tolerance, self.absolute, self.digits):
            if tolerance is not None and not (
                isinstance(tolerance, int | float) and 0 <= tolerance < math.inf
            ):
                raise CourseError(f"the tolerance {tolerance!r} should be a number, zero or more")

    @property
    def is_default(self) -> bool:
        return self.tolerance is None and self.absolute is None and self.digits is None

    @property
    def has_default_tolerance(self) -> bool:
        return self.is_default and self.has_unique_answer

    @property
    def selects_columns(self) -> bool:
        return bool(self.columns)

    def select_labels(self, labels: Any) -> Any:
        """Return the reference's `labels` as `align_to_labels` should apply them to an answer."""
        return labels

    def select_columns(self, raw: Any) -> Any:
        """Return the reply `raw` without the columns that are not compared."""
        return tables.select_columns(raw, self.columns) if self.columns and raw is not None else raw

    def check(
        self, actual: Any, expected: Any, context: CaseContext, scales: Scales | None = None
    ) -> None:
        """Raise `Wrong` if `actual` is wrong, or `Unclear` if that cannot be decided."""
        inconclusive = None
        for pair in self.iter_pairs(actual, expected):
            try:
                self._check_pair(pair, (scales or {}).get(pair.component.id, UNSCALED))
            except Unclear as unclear:  # a later component may still be wrong
                inconclusive = unclear
        if inconclusive:
            raise inconclusive

    def is_equivalent(self, actual: Any, other: Any, scales: Scales | None = None) -> bool:
        """Return whether `actual` matches `other`, such as a known mistake's output."""
        try:
            for pair in self.iter_pairs(actual, other):
                # Only the reference's own movement is known, so the slack is a fixed fraction.
                scale = (scales or {}).get(pair.component.id, UNSCALED)
                size = max(compute_max_magnitude(to_numeric_array(pair.expected)), scale.min_size)
                self._check_pair(
                    pair,
                    Scale(
                        scale.min_size,
                        scale.is_whole,
                        scale.min_entry_size,
                        MISTAKE_TOLERANCE * size,
                    ),
                )
        except (Wrong, Unclear):
            return False
        return True

    def iter_pairs(self, actual: Any, expected: Any) -> Iterator[ComponentPair]:
        """Yield the numeric components of `actual` and `expected`, aligned for comparison."""
        return pair_components(actual, expected, self.component, self.names)

    def canonicalize(self, answer: Any) -> Any:
        """Return one representative for all answers that are equivalent to `answer`."""
        return answer

    def iter_candidates(self, answer: Any) -> Iterator[Any]:
        """Yield the canonical forms of `answer`, any of which may match an `AnswerHash`."""
        yield self.canonicalize(answer)

    def iter_unordered_candidates(self, answer: Any) -> Iterator[Any]:
        """Yield forms of `answer` whose sorted magnitudes do not depend on its row order."""
        return self.iter_candidates(answer)

    def measure(
        self, answer: Any, expected: Any, context: CaseContext
    ) -> Iterator["MeasuredComponent"]:
        """Yield each component of `answer` that has a tolerance, aligned with `expected`."""
        for pair in self.iter_pairs(answer, expected):
            yield (
                self,
                pair.component,
                reshape_to_expected(
                    to_numeric_array(pair.actual), to_numeric_array(pair.expected), ""
                ),
            )

    def find_undersampled(self, expected: Any) -> Iterator[Component]:
        """Yield each random component with too few draws to show a spread a quarter too wide."""
        return iter(())

    def is_zero_accepted(self, component: Component) -> bool:
        """Return whether zero is right for `component`, whatever the reference gives."""
        return False

    def compute_value_tolerance(self, size: float) -> float:
        """Return the absolute tolerance for a value item whose largest entry is `size`."""
        stated = self.tolerance if self.absolute is None else self.absolute
        return tolerances.compute_value_tolerance(size, self.digits) if stated is None else stated

    def _check_pair(self, pair: ComponentPair, scale: Scale) -> None:
        """Raise `Wrong` if `pair` differs beyond the tolerance, or `Unclear` if it may not."""
        if isinstance(pair.expected, int) and not (self.tolerance or self.absolute or self.digits):
            _require_equal_integers(pair)
            return
        component, expected = pair.component, to_numeric_array(pair.expected)
        actual = reshape_to_expected(to_numeric_array(pair.actual), expected, component.name)
        errors = _compute_errors(actual, expected)
        if not errors.any():
            return
        sizes = abs(expected)
        allowances: Any
        if self.is_for_value_item:
            allowances = self.compute_value_tolerance(compute_max_magnitude(expected))
        elif self.is_default:
            allowances = tolerances.compute_allowances(expected, scale)
        elif component.labels and self.absolute is None:  # a column may mix units
            finite_sizes = np.nan_to_num(sizes, posinf=0)
            allowances = self._relative_tolerance * np.fmax(finite_sizes, scale.min_entry_size)
        else:
            errors, sizes = (
                np.array(math.inf if np.isinf(errors).any() else compute_norm(errors)),
                np.array(compute_norm(expected)),
            )
            allowances = self._relative_tolerance * max(float(sizes), scale.min_size)
            if self.absolute is not None:
                allowances = max(self.absolute, (self.tolerance or 0) * float(sizes))
        worst_index = int((errors / np.fmax(allowances, 1e-300)).argmax()) if errors.ndim else 0
        error, allowed = (
            errors.flat[worst_index],
            np.full(errors.shape, allowances).flat[worst_index],
        )
        try:
            within(error, allowed, "")
        except Wrong:
            if errors.max() < scale.max_defect_error:
                raise Unclear(INACCURATE_REFERENCE) from None
            if errors.shape != actual.shape:
                errors = _compute_errors(actual, expected)
                worst_index = int(np.argmax(errors))
            near_miss = ""
            if not (self.is_for_value_item or scale.is_whole):
                size = abs(expected.flat[worst_index])
                near_miss = tolerances.describe_near_miss(errors.flat[worst_index], allowed, size)
            symptom = NEAR_MISS if near_miss else ""
            if np.isfinite(expected).all() and error == math.inf:
                symptom = "not-finite"
            aligned = ComponentPair(component, actual, expected)
            message = f"{self.describe_difference(aligned, worst_index)} {near_miss}"
            raise Wrong(message.rstrip(), symptom) from None
        if self.is_default and errors.max() > scale.max_double_slack:
            excess = errors - tolerances.RELATIVE_TOLERANCE * sizes
            if (excess > scale.max_double_slack).any() and (
                actual != actual.astype(np.complex64)
            ).any():
                raise Unclear(ILL_CONDITIONED)

    @property
    def _relative_tolerance(self) -> float:
        return (
            self.tolerance or 0
            if self.digits is None
            else tolerances.compute_digit_tolerance(1, self.digits)
        )

    def describe_difference(self, pair: ComponentPair, flat_index: int) -> str:
        """Return a sentence on how `pair` differs at the entry `flat_index`."""
        name, actual, expected = pair.component.name, pair.actual, pair.expected
        if self.equivalence_phrase:
            return f"{name} differs from the expected one, {self.equivalence_phrase}."
        index = np.unravel_index(flat_index, actual.shape)
        actual_text, expected_text = _format_distinctly(actual[index], expected[index])
        if actual.size == 1 and not pair.component.labels:
            return f"{name} is {actual_text}, and should be {expected_text}."
        labels = pair.component.labels
        position = repr(labels[int(index[0])]) if labels else f"[{', '.join(map(str, index))}]"
        return f"{name} has {actual_text} at {position}, which should be {expected_text}."


MeasuredComponent = tuple[Comparison, Component, NDArray]


def _require_equal_integers(pair: ComponentPair) -> None:
    if pair.actual == pair.expected:
        return
    if (
        isinstance(pair.actual, float)
        and abs(pair.actual - to_numeric_array(pair.expected)) < INTEGER_TOLERANCE
    ):
        return
    raise Wrong(
        f"{pair.component.name} is {_format_number(pair.actual)}, "
        f"and should be {_format_number(pair.expected)}."
    )


def _compute_errors(actual: NDArray, expected: NDArray) -> NDArray:
    """Return each entry's absolute error. Infinity and NaN have none where they are expected."""
    with np.errstate(all="ignore"):
        errors = np.asarray(abs(actual - expected))
    if np.isfinite(errors).all():
        return errors
    is_same = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
    return np.where(is_same, 0, np.nan_to_num(errors, nan=np.inf, posinf=np.inf))


def _format_distinctly(actual: Any, expected: Any) -> tuple[str, str]:
    """Format both numbers with enough digits for the texts to differ."""
    texts = (
        (f"{actual + 0.0:.{digits}g}", f"{expected + 0.0:.{digits}g}") for digits in (6, 12, 17)
    )
    return next((pair for pair in texts if pair[0] != pair[1]), (str(actual), str(expected)))


def _format_number(number: float) -> str:
    is_long = isinstance(number, int) and number.bit_length() > 200
    return f"an integer that ends in {abs(number) % 10**12:012}" if is_long else str(number)


def reshape_to_expected(actual: NDArray, expected: NDArray, name: str) -> NDArray:
    """Return `actual` in the shape of `expected`, if they differ only by axes of length 1."""
    if actual.shape == expected.shape:
        return actual
    if actual.size or expected.size:
        require(actual.size, f"{name} is empty.", "shape")
        if actual.squeeze().shape != expected.squeeze().shape:  # a row may stand for a column
            require_shape(actual, expected.shape, name)
    return actual.reshape(expected.shape)


def close_to(
    tolerance: float | None = None, *, absolute: float | None = None, digits: int | None = None
) -> Comparison:
    """Equal within the tolerance, which is relative for a function and absolute for a value."""
    return Comparison(tolerance, absolute=absolute, digits=digits)


def only_columns(*names: str | int, compare: Comparison | None = None) -> Comparison:
    """A table's columns `names`, by `compare`. Others are ignored, and one may be a Series."""
    has_names = names and all(isinstance(name, str | int) for name in names)
    if not (has_names and isinstance(compare, Comparison | None)):
        raise CourseError(
            '`only_columns` takes column names, like only_columns("a", "b", compare=in_order())'
        )
    return replace(compare or Comparison(), columns=tuple(map(str, names)))
