"""Compares formulas at each point where both are defined, by value or by hash."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from grader.coercion.conditions import Unclear, is_passing, require
from grader.compare import answer_hashes
from grader.compare.comparisons import CaseContext, Comparison, MeasuredComponent
from grader.compare.components import Component, to_numeric_array
from grader.compare.tolerances import compute_digit_tolerance, compute_max_magnitude
from grader.model.answer_key import AnswerHash
from grader.model.values import PointValues, SignDependentValues
from grader.runtime.lazy import np

FORMULA_DIGITS = 4
MIN_POINTS = 6
MIN_DOMAIN_FRACTION = 0.25  # of the points at which the reference is defined
NEGLIGIBLE = 1e-8  # of a formula's typical size; another spelling may lose such a value's digits
TOO_FEW_POINTS = "It is defined at too few of the points at which it is checked."
ONLY_IF_POSITIVE = "It is right for positive variables only, and the question states no range."
_NO_HASH = AnswerHash(b"", [], b"")


@dataclass(frozen=True)
class Pointwise(Comparison):
    """Anything beside the formulas in an answer is compared as it would be without them."""

    def check(self, actual: Any, expected: Any, context: CaseContext, scales: Any = None) -> None:
        (rest, formulas), (expected_rest, references) = map(split_formulas, (actual, expected))
        self._remainder_comparison.check(rest, expected_rest, context, scales)
        for values, reference in zip(formulas, references, strict=True):
            matches = map(self._is_close, values, _round_negligible_to_zero(reference))
            is_defined = list(map(_is_defined, reference))
            _require_matching_points(
                values, matches, is_defined, isinstance(reference, SignDependentValues)
            )

    def is_equivalent(self, actual: Any, other: Any, scales: Any = None) -> bool:
        return is_passing(self.check, actual, other, {}, scales)

    @property
    def is_default(self) -> bool:
        return False  # so that no default for round-off applies

    def measure(
        self, answer: Any, expected: Any, context: CaseContext
    ) -> Iterator[MeasuredComponent]:
        (rest, _), (expected_rest, _) = map(split_formulas, (answer, expected))
        return self._remainder_comparison.measure(rest, expected_rest, context)

    def is_zero_accepted(self, component: Component) -> bool:
        return True  # at a single point

    def hash_answer(self, answer: Any, salt: bytes) -> list[AnswerHash]:
        """Return a hash for each point, since an answer's domain need not be the reference's."""
        rest, formulas = split_formulas(answer)
        hashes = [answer_hashes.hash_answer(rest, self._remainder_comparison, salt)]
        for values in formulas:
            for value in [
                isinstance(values, SignDependentValues),
                *_round_negligible_to_zero(values),
            ]:
                point_salt = salt + len(hashes).to_bytes(4)
                is_defined = _is_defined(value)
                hashes.append(
                    answer_hashes.hash_answer(value, self._point_comparison, point_salt)
                    if is_defined
                    else _NO_HASH
                )
        return hashes

    def check_hashes(self, answer: Any, hashes: list[AnswerHash]) -> None:
        """Check `answer` as `check` does, against the `hashes` from `hash_answer`."""
        rest, formulas = split_formulas(answer)
        remaining = iter(hashes)
        require(
            answer_hashes.match_hash(rest, self._remainder_comparison, next(remaining)),
            "It differs.",
        )
        for values in formulas:
            depends_on_sign = answer_hashes.match_hash(
                True, self._point_comparison, next(remaining)
            )
            point_hashes = [next(remaining) for _ in values]
            matches = map(
                answer_hashes.match_hash,
                values,
                [self._point_comparison] * len(values),
                point_hashes,
            )
            _require_matching_points(
                values,
                matches,
                [point_hash != _NO_HASH for point_hash in point_hashes],
                depends_on_sign,
            )

    @property
    def _point_comparison(self) -> Comparison:
        digits = FORMULA_DIGITS if self._remainder_comparison.is_default else self.digits
        return Comparison(self.tolerance, absolute=self.absolute, digits=digits)

    @property
    def _remainder_comparison(self) -> Comparison:
        stated = Comparison(self.tolerance, absolute=self.absolute, digits=self.digits)
        return replace(stated, names=self.names, is_for_value_item=self.is_for_value_item)

    def _is_close(self, value: Any, expected: Any) -> bool:
        """Return whether a formula's `value` at one point is within tolerance of `expected`."""
        value, expected = to_numeric_array(value), to_numeric_array(expected)
        size, stated = compute_max_magnitude(expected), self._point_comparison
        if self.is_for_value_item or not size:
            tolerance = stated.compute_value_tolerance(size)
        else:
            relative = (
                compute_digit_tolerance(1, stated.digits) if stated.digits else stated.tolerance
            )
            tolerance = max(stated.absolute or 0, (relative or 0) * size)
        return value.shape == expected.shape and bool((abs(value - expected) <= tolerance).all())


def split_formulas(answer: Any) -> tuple[Any, list[PointValues]]:
    """Return `answer` with a placeholder for each formula, and those formulas."""
    formulas = []

    def extract(value: Any) -> Any:
        if isinstance(value, PointValues):
            formulas.append(value)
            return "a formula"
        if isinstance(value, dict):
            return {key: extract(value[key]) for key in sorted(value)}
        return type(value)(map(extract, value)) if isinstance(value, list) else value

    return extract(answer), formulas


def _is_defined(value: Any) -> bool:
    return bool(np.isfinite(value).all())


def _round_negligible_to_zero(values: PointValues) -> list[Any]:
    sizes = [compute_max_magnitude(to_numeric_array(value)) for value in values]
    threshold = NEGLIGIBLE * min(1, np.quantile([size for size in sizes if size] or [0], 0.75))
    return [v * 0 if size < threshold else v for v, size in zip(values, sizes, strict=True)]


def _require_matching_points(
    values: PointValues, matches: Iterable[bool], is_defined: list[bool], depends_on_sign: bool
) -> None:
    """Raise `Wrong` or `Unclear` unless `values` match at enough points.

    `matches` and the reference's `is_defined` have an entry for each point.
    """
    is_shared = np.logical_and(list(map(_is_defined, values)), is_defined)
    is_wrong = is_shared & ~np.array(list(matches))
    # Where the reference depends on signs, the first half of the points is positive.
    decisive = is_wrong[: len(values) // 2] if depends_on_sign else is_wrong
    require(not decisive.any(), "Its values differ from those of the expected formula.")
    min_count = max(MIN_POINTS, MIN_DOMAIN_FRACTION * sum(is_defined))
    require(is_shared.sum() >= min_count, TOO_FEW_POINTS, "not-finite")
    if is_wrong.any():
        raise Unclear(ONLY_IF_POSITIVE)
