"""Digests that are equal for students whose answers behave alike."""

import numpy as np

from grader.coercion.conditions import Wrong
from grader.compare.components import flatten_numbers, list_leaves
from grader.compare.formatting import format_value
from grader.compare.tolerances import compute_digit_tolerance, compute_max_magnitude
from grader.course.items import Item
from grader.judge.case_results import CaseResult
from grader.model.digests import compute_short_digest


def compute_fingerprint(item: Item, case_results: list[CaseResult]) -> str:
    """Return a digest that is equal for answers to `item` that behave alike on every case."""
    return compute_short_digest(
        *(_summarize_behaviour(item, case_result) for case_result in case_results)
    )


def _summarize_behaviour(item: Item, case_result: CaseResult) -> object:
    """Return the output of `case_result`, rounded and in canonical form, or its kind of failure."""
    if case_result.inconclusive_reason:
        return case_result.outcome.value
    if case_result.passed or case_result.value is None:
        return case_result.passed or case_result.symptom or format_value(case_result.raw)
    try:
        with np.errstate(all="ignore"):
            answer = item.compare.canonicalize(case_result.value)
            numbers = flatten_numbers(answer)
    except (Wrong, TypeError, ValueError):  # a custom answer type, or a drawing
        return case_result.wrong and case_result.wrong.message
    rounded: object = (numbers.round(2) + 0.0).tobytes()
    if item.takes_cases and item.compare.has_default_tolerance:  # near misses differ too
        unit = compute_digit_tolerance(compute_max_magnitude(numbers) or 1, 5) / 0.6
        rounded = unit, ((numbers / unit).round() + 0.0).tobytes()
    elif 0 < compute_max_magnitude(numbers) < 0.1:
        rounded = [f"{number:.1e}" for number in numbers]
    is_labelled = isinstance(case_result.value, dict) or hasattr(case_result.value, "columns")
    if is_labelled or any(isinstance(leaf, str) for _, leaf in list_leaves(answer)):
        return rounded, format_value(case_result.value)
    return rounded
