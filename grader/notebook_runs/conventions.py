"""Finds the answers that differ from the solution only in what its prompt may have left open."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from grader.answer_key.sheet_key import SheetKey
from grader.compare.components import flatten_numbers
from grader.compare.tolerances import MIN_DIGITS
from grader.course.notebooks.precision import COMPUTED_DIGITS
from grader.course.notebooks.tables import compare_rows, is_sorted_by
from grader.judge.results import build_passing_result, build_pending_result
from grader.judge.sheet import Judgement
from grader.model.report import Result
from grader.model.source_notebook import Task

# Calls whose results have no canonical sign; calls whose results have no canonical order.
_UNSIGNED_CALL = re.compile(r"\b(eig|eigh|eigsh?|svds?|qr|null_space|PCA)\(")
_UNORDERED_CALL = re.compile(r"\b(eig\w*|roots|set|argsort|sort_values|nlargest|nsmallest)\(")
_ANY_ORDER = re.compile(r"\b(any|particular|whichever) order|\border\b[^.]*\bmatter", re.I)


def reconsider_results(
    results: list[Result], judgements: Mapping[str, Judgement], key: SheetKey
) -> list[Result]:
    assert key.sheet.notebook
    tasks = key.sheet.notebook.tasks_by_id
    return [_reconsider_result(r, judgements[r.id], tasks[r.id], key) for r in results]


def _reconsider_result(result: Result, judgement: Judgement, task: Task, key: SheetKey) -> Result:
    """Return `result`, or a pending or passing one if the default comparison is too strict."""
    item = key.sheet.items[task.id]
    source = task.solution.source if task.solution else ""
    is_default = source and task.kind != "tests" and not item.has_stated_comparison
    if not is_default or result.status != "fail" or result.mistake:
        return result
    failed = [case_result for case_result in judgement.case_results if not case_result.passed]
    if not failed or any(case_result.value is None for case_result in failed):
        return result
    pairs = [
        (own.value, own.case.expected if item.takes_cases else key.compute_reference(item))
        for own in failed
    ]
    verdicts = {compare_rows(*pair, task.kind == "value" and is_sorted_by(task)) for pair in pairs}
    if verdicts == {"right"}:
        return build_passing_result(item)
    if "wrong" not in verdicts:
        difference = "the right rows, with other labels or order"
    elif all(_is_reordered(*pair, task) for pair in pairs):
        difference = "the right entries, in another order"
    elif _UNSIGNED_CALL.search(source) and all(_is_rearranged(*pair, abs) for pair in pairs):
        difference = "the right numbers, with other signs"
    elif task.kind == "value" and _is_rounded(*pairs[0]):
        difference = "the right value, rounded"
    else:
        return result
    return build_pending_result(item, "unclear", f"A person will grade this. It has {difference}.")


def _is_reordered(actual: Any, expected: Any, task: Task) -> bool:
    """Return whether `actual` is `expected` in another order, which `task` may leave open."""
    if isinstance(expected, list) and all(isinstance(entry, str) for entry in expected):
        is_open = expected != sorted(expected) and actual != expected[::-1]
        return is_open and sorted(map(str, actual)) == sorted(expected)
    source = task.solution.source if task.solution else ""
    is_open = _ANY_ORDER.search(task.prompt) or (
        _UNORDERED_CALL.search(source) and not is_sorted_by(task)
    )
    return bool(is_open) and _is_rearranged(actual, expected, np.asarray)


def _is_rearranged(actual: Any, expected: Any, measure: Callable[[Any], Any]) -> bool:
    """Return whether `actual` is not `expected`, but has the same entries once `measure`d."""
    own, reference = flatten_numbers(actual), flatten_numbers(expected)
    if own.shape != reference.shape or own.size < 2:
        return False
    tolerance = 10.0**-COMPUTED_DIGITS * abs(reference).max()
    sorted_error = abs(np.sort(measure(own)) - np.sort(measure(reference))).max()
    return bool(sorted_error <= tolerance < abs(own - reference).max())


def _is_rounded(actual: Any, expected: Any) -> bool:
    """Return whether `actual` is `expected` to two or more decimals, and not whole numbers."""
    own, reference = flatten_numbers(actual), flatten_numbers(expected)
    if own.shape != reference.shape or np.array_equal(own, own.round()):
        return False
    roundings = (reference.round(decimals) for decimals in range(MIN_DIGITS, COMPUTED_DIGITS + 1))
    is_close = any(np.allclose(own, rounded, 1e-12, 0) for rounded in roundings)
    return is_close and not np.array_equal(own, reference)
