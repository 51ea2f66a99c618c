"""Comparison of a random sample with the reference's.

By the Dvoretzky–Kiefer–Wolfowitz inequality, the distribution function of n independent draws is
further than t from the true one with a probability of at most 2 exp(−2nt²), whatever the
distribution. It is applied to each sample alone, so the two may come from one seed.
"""

import math
from collections.abc import Iterator
from itertools import combinations, islice
from typing import Any

from grader.coercion.arrays import NDArray, coerce_array
from grader.coercion.conditions import Unclear, Wrong, is_passing, require
from grader.compare.comparisons import (
    CaseContext,
    Comparison,
    MeasuredComponent,
    Scales,
    reshape_to_expected,
)
from grader.compare.components import Component, flatten_numbers
from grader.compare.tolerances import UNSCALED, compute_max_magnitude
from grader.model.errors import CourseError
from grader.model.values import LabeledTable, Rows
from grader.runtime.lazy import np

FALSE_FAILURE_RATE = 1e-9  # for each case
MAX_CASES = 100  # with up to nine random components, an item's rate stays under 1e-6
MIN_DRAWS = 1000
MAX_PAIRS = 45
CENTRE_DRAWS = 50  # they give the centre of the spread, and so are left out of its test
DETECTABLE_SPREAD = 1.25
TOO_FEW_DRAWS = "There are too few draws to tell whether its distribution is right."
Statistic = tuple[str, NDArray, NDArray]


def _coerce_sample(answer: Any, name: str) -> NDArray:
    """Return `answer` as a matrix with one row for each draw."""
    if isinstance(answer, LabeledTable) and answer.is_series:
        answer = coerce_array(answer)
    if isinstance(answer, Rows) and all(isinstance(draw, float) for draw in answer):
        answer = np.array(answer)
    if isinstance(answer, Rows):
        rows = [flatten_numbers(draw).real for draw in answer]
        require(len({len(row) for row in rows}) == 1, f"{name} differs in size from draw to draw.")
        answer = np.array(rows)
    require(isinstance(answer, np.ndarray) and answer.size, f"{name} should be an array.", "shape")
    sample: NDArray = np.atleast_1d(answer).real
    return sample.reshape(len(sample), -1)


def _iter_statistics(sample: NDArray, name: str) -> Iterator[tuple[str, NDArray]]:
    """Yield `(label, values)` for each column of `sample`, and for sums and differences of two."""
    width = sample.shape[1]
    for column in range(width):
        label = name if width == 1 else f"Entry {column} of a draw"
        yield label, sample[:, column]
    for a, b in islice(combinations(range(width), 2), MAX_PAIRS):
        yield f"The sum of entries {a} and {b} of a draw", sample[:, a] + sample[:, b]
        yield f"The difference of entries {a} and {b} of a draw", sample[:, a] - sample[:, b]


def _pair_statistics(actual: NDArray, expected: NDArray, name: str) -> list[Statistic]:
    """Return each statistic, and its distance from the centre, sorted for both samples."""
    tests = []
    for (label, values), (_, reference) in zip(
        _iter_statistics(actual, name), _iter_statistics(expected, name), strict=True
    ):
        tests.append((label, np.sort(values), np.sort(reference)))
        centre = np.median(reference[:CENTRE_DRAWS])
        values, reference = (
            np.sort(abs(column[CENTRE_DRAWS:] - centre)) for column in (values, reference)
        )
        subject = label[:1].lower() + label[1:]
        tests.append((f"The distance of {subject} from {centre:.4g}", values, reference))
    return tests


def _compute_bound(sample: NDArray, tests: list[Statistic]) -> float:
    """Return the largest gap between distribution functions that a right `sample` may show."""
    draws = len(sample) - CENTRE_DRAWS
    return 2 * math.sqrt(math.log(4 * len(tests) / FALSE_FAILURE_RATE) / (2 * draws))


def _compute_slack(sample: NDArray) -> float:
    """Return the distance within which two draws count as equal, as after float32 round-off."""
    return 2e-7 * compute_max_magnitude(np.percentile(sample, [1, 99]))


def _is_same_distribution(tests: list[Statistic], bound: float, slack: float) -> bool:
    return all(is_passing(_require_same_distribution, *test, bound, slack) for test in tests)


def _evaluate_cdf(sample: NDArray, points: NDArray) -> NDArray:
    """Return the fraction of the sorted `sample` that is at most each of `points`."""
    return np.asarray(np.searchsorted(sample, points, side="right") / len(sample))


def _require_same_distribution(
    label: str, actual: NDArray, reference: NDArray, allowed: float, slack: float
) -> None:
    """Raise `Wrong` if the sorted samples' distribution functions differ by over `allowed`."""
    for first, second in ((actual, reference), (reference, actual)):
        gaps = _evaluate_cdf(first, first) - _evaluate_cdf(second, first + slack)
        if gaps.max() > allowed:
            point = first[gaps.argmax()]
            actual_fraction = _evaluate_cdf(actual, point + slack)
            expected_fraction = _evaluate_cdf(reference, point + slack)
            raise Wrong(
                f"{label} is at most {point:.4g} in {actual_fraction:.0%} of {len(actual)} draws, "
                f"and should be so in about {expected_fraction:.0%}.",
                "distribution",
            )


class _SameDistribution(Comparison):
    has_unique_answer = False
    is_random = True

    def check(
        self, actual: Any, expected: Any, context: CaseContext, scales: Scales | None = None
    ) -> None:
        name = self.component.name
        expected_sample = _coerce_sample(expected, name)
        actual_sample = reshape_to_expected(_coerce_sample(actual, name), expected_sample, name)
        require(np.isfinite(actual_sample).all(), f"{name} holds NaN or infinity.", "not-finite")
        tests = _pair_statistics(actual_sample, expected_sample, name)
        for test in tests:
            _require_same_distribution(
                *test, _compute_bound(expected_sample, tests), _compute_slack(expected_sample)
            )
        if (scales or {}).get(self.component.id, UNSCALED).max_defect_error:
            # A right answer is this far off in about one case of 10,000.
            suspicious_gap = math.sqrt(
                math.log(2e4 * len(tests)) / (len(expected_sample) - CENTRE_DRAWS)
            )
            if not _is_same_distribution(tests, suspicious_gap, _compute_slack(expected_sample)):
                raise Unclear(TOO_FEW_DRAWS)

    def find_undersampled(self, expected: Any) -> Iterator[Component]:
        sample = _coerce_sample(expected, self.component.name)
        if len(sample) < MIN_DRAWS:
            raise CourseError(
                f"a sample of {len(sample)} cannot show a distribution: have each case give at "
                f"least {MIN_DRAWS} rows, or set `draws`"
            )
        centre = np.median(sample, axis=0)
        tests = _pair_statistics(centre + DETECTABLE_SPREAD * (sample - centre), sample, "")
        bound = _compute_bound(sample, tests) + 2 / math.sqrt(len(sample))  # its own noise
        if np.ptp(sample, axis=0).any() and _is_same_distribution(
            tests, bound, _compute_slack(sample)
        ):
            yield self.component

    def is_equivalent(self, actual: Any, other: Any, scales: Scales | None = None) -> bool:
        return is_passing(self.check, actual, other, {})

    def measure(
        self, answer: Any, expected: Any, context: CaseContext
    ) -> Iterator[MeasuredComponent]:
        return iter(())


def same_distribution() -> Comparison:
    """Rows that are independent draws from the distribution of the reference's rows."""
    return _SameDistribution()
