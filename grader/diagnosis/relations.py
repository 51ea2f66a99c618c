"""How a function's outputs relate to the right ones, on every case."""

import math
from functools import partial
from itertools import islice, permutations
from typing import Any

import numpy as np

from grader.compare.components import flatten_numbers
from grader.course.items.functions import SAME_SEED
from grader.diagnosis.arithmetic import find_arithmetic_relation
from grader.diagnosis.causes import Cause, Evidence
from grader.diagnosis.components import INAPPLICABLE_ERRORS, MIN_CASES, ResultComponent
from grader.judge.case_results import CaseResult

MIN_BIASED_CASES = 8  # fewer could err in one direction by chance
MAX_PARTS = 4
MAX_ORDERS = math.factorial(MAX_PARTS)
_ENDS: dict[str, Any] = {"first entry": 0, "last entry": -1}
_EDGES: dict[str, Any] = {
    "first row": 0,
    "last row": -1,
    "first column": np.s_[:, 0],
    "last column": np.s_[:, -1],
}


def find_relation(evidence: Evidence) -> Cause | None:
    """Return how the outputs relate to the expected ones on every case, or None."""
    case_results = [result for result in evidence.case_results if not result.case.raises]
    if len(case_results) < MIN_CASES:
        return None
    cause = _find_extra_result(ResultComponent(evidence, case_results))
    if cause or any(result.value is None for result in case_results):
        return cause
    # Any change can make a random result look right.
    is_seeded = any(SAME_SEED in result.other_outcomes for result in case_results)
    if (
        evidence.item.compare.is_random
        or is_seeded
        or all(result.passed for result in case_results)
    ):
        return None
    first = case_results[0].value
    if all(repr(result.value) == repr(first) and result.raw is not None for result in case_results):
        return Cause("constant", "It returns the same result on every case.")
    if name := _find_returned_argument(evidence, case_results):
        return Cause("unchanged", f"On every case, it returns `{name}` as it came.")
    with np.errstate(all="ignore"):
        if type(first) is list and 1 < len(first) == len(case_results[-1].value):
            return _find_component_relations(evidence, case_results, len(first))
        whole = ResultComponent(evidence, case_results)
        return _find_component_relation(whole) or _find_wrong_edge(whole)


def find_bias(evidence: Evidence) -> Cause | None:
    """Return a cause if each wrong number errs in one direction."""
    failed = [own for own in evidence.failed if own.value is not None and not own.case.raises]
    is_unique = ResultComponent(evidence, failed).is_unique
    if not is_unique or len(failed) < max(MIN_BIASED_CASES, len(evidence.failed)):
        return None
    actual = flatten_numbers([own.value for own in failed])
    expected = flatten_numbers([own.case.expected for own in failed])
    if not actual.size or actual.shape != expected.shape or np.iscomplexobj(actual - expected):
        return None
    errors = (actual - expected)[~np.isclose(actual, expected, atol=0)]
    if errors.size and (np.all(errors > 0) or np.all(errors < 0)):
        return Cause(
            "biased", f"Wherever it is wrong, it is too {'large' if errors[0] > 0 else 'small'}."
        )
    return None


def _find_extra_result(whole: ResultComponent) -> Cause | None:
    """Return a cause if the function returns several results, of which one is the answer."""
    raw = whole.case_results[0].raw
    if not (whole.is_unique and type(raw) is list and 1 < len(raw) <= MAX_PARTS):
        return None
    for index in range(len(raw)):
        if whole.is_fixed_by(partial(_get_raw_part, index)):
            sentence = f"Of the {len(raw)} results that it returns, only number {index + 1} is"
            return Cause("shape", f"{sentence} asked for. That one is right on every case.")
    return None


def _get_raw_part(index: int, _actual: Any, case_result: CaseResult) -> Any:
    return case_result.raw[index]


def _find_returned_argument(evidence: Evidence, case_results: list[CaseResult]) -> str | None:
    """Return the name of an argument that the function returns unchanged on every case."""

    def is_returned(name: str, case_result: CaseResult) -> bool:
        try:
            return bool(
                np.array_equal(evidence.bind_arguments(case_result)[name], case_result.value)
            )
        except INAPPLICABLE_ERRORS:
            return False

    names = evidence.bind_arguments(case_results[0])
    return next(
        (name for name in names if all(is_returned(name, result) for result in case_results)), None
    )


def _find_component_relations(
    evidence: Evidence, case_results: list[CaseResult], count: int
) -> Cause | None:
    """Return a cause for a tuple result of `count` components, or None."""
    whole = ResultComponent(evidence, case_results)
    for order in islice(permutations(range(count)), 1, MAX_ORDERS):
        if whole.is_fixed_by(partial(_reorder_parts, order)):
            return Cause("swapped", "The parts are right, and in the wrong order.")
    if whole.is_fixed_by(lambda actual, _: tuple(-np.asarray(entry) for entry in actual)):
        return Cause("sign", "On every case, each part is the right one with the opposite sign.")
    components = [ResultComponent(evidence, case_results, index) for index in range(count)]
    right = [component for component in components if component.is_right]
    causes = {c: _find_component_relation(c) for c in components if c not in right}
    found = [cause for cause in causes.values() if cause]
    if not whole.is_unique:  # then each relation repairs the whole result alone
        return found[0] if found else _find_only_wrong_component(components)
    sentences = [cause.sentence for cause in found]
    if right and causes:  # the first sentence is the summary, so it says what is wrong
        if unexplained := [component for component, cause in causes.items() if not cause]:
            sentences.append(f"The error is in {_join_names(unexplained)}.")
        verb = "is" if len(right) == 1 else "are"
        sentences.append(f"{_join_names(right)} {verb} right on every case.")
    return Cause(found[0].kind if found else "part", " ".join(sentences)) if sentences else None


def _reorder_parts(
    order: tuple[int, ...], actual: Any, _case_result: CaseResult
) -> tuple[Any, ...]:
    return tuple(actual[index] for index in order)


def _join_names(components: list[ResultComponent]) -> str:
    return " and ".join(component.name for component in components)


def _find_only_wrong_component(components: list[ResultComponent]) -> Cause | None:
    for component in components:
        if component.is_fixed_by_replacement():
            return Cause(
                "part", f"With another {component.name}, and nothing else, every case passes."
            )
    return None


def _find_component_relation(component: ResultComponent) -> Cause | None:
    if isinstance(component.example, bool):
        return _find_boolean_relation(component)
    if isinstance(component.example, int | float | complex | np.ndarray):
        if not any(np.any(component.get_actual(own)) for own in component.case_results):
            return Cause("zero", f"On every case, {component.name} is zero throughout.")
        return find_arithmetic_relation(component)
    return None


def _find_boolean_relation(component: ResultComponent) -> Cause | None:
    if component.is_fixed_by(lambda actual, _: not actual):
        return Cause("opposite", "It gives the opposite answer every time.")
    wrong = [component.get_actual(result) for result in component.case_results if not result.passed]
    if component.is_whole and len(wrong) >= MIN_CASES and len(set(wrong)) == 1:
        sentence = f"It errs only one way: it says {wrong[0]} where {not wrong[0]} is right."
        return Cause("one-sided", sentence)
    return None


def _find_wrong_edge(component: ResultComponent) -> Cause | None:
    """Return a cause if only the first or last entry, row or column of `component` is wrong."""
    if not component.is_unique or not isinstance(component.example, np.ndarray):
        return None
    edges = _EDGES if component.example.ndim == 2 else _ENDS
    for name, index in edges.items():
        if _is_wrong_only_at(component, index):
            return Cause("part", f"On every case, all but the {name} is right.")
    return None


def _is_wrong_only_at(component: ResultComponent, index: Any) -> bool:
    """Return whether every case passes with only the entries at `index` corrected."""

    def repair(actual: Any, case_result: CaseResult) -> Any:
        actual = actual.copy()
        actual[index] = component.get_expected(case_result)[index]
        return actual

    results = map(component.get_actual, component.case_results)
    return component.is_fixed_by(repair) and any(
        actual[index].size < actual.size for actual in results
    )
