"""Checks that answers which take no work, such as a constant, earn nothing."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from grader.audit.findings import Findings
from grader.audit.harness import Harness
from grader.coercion.conditions import Unclear, Wrong
from grader.compare.components import Component, list_leaves, map_leaves, to_numeric_array
from grader.compare.tolerances import NEGLIGIBLE, UNSCALED, compute_max_magnitude
from grader.course.items import Item
from grader.course.items.base import Solver
from grader.evaluation.serializable import to_serializable
from grader.judge.case_results import CaseResult, check_cases, decode_other_outputs
from grader.model.answer_key import Case, ItemKey
from grader.model.answers import Answer, Failure, Outcome
from grader.serialization import codec

CONSTANTS: list[Any] = [0.0, 1.0, math.nan, []]
MAX_COMPONENTS = 50
Strategy = Callable[[Case], Outcome]


def audit_trivial_answers(
    harness: Harness, item: Item, reference: Answer, findings: Findings
) -> None:
    """Record a failure for each trivial answer to `item` that earns points or is pending.

    `reference` is the reference solver's answer, which passes.
    """
    key = harness.key.get_item_key(item)
    case_results = check_cases(item, key, reference.outcomes)
    answers = [
        (name, harness.run_solver(item, function))
        for name, function in _iter_trivial_functions(item)
    ]
    # What a use gives is not the student's to choose, and may be the same on every case.
    if item.takes_cases and not item.build_procedure().use:
        answers += [
            (name, _build_answer(item, case_results, strategy))
            for name, strategy in _iter_strategies(item, case_results)
        ]
    for name, answer in answers:
        result = harness.judge(item, answer)
        if result.score:
            findings.record_failure(item.id, "earns-points", f"{name} earns points", name)
        elif result.is_blocked:
            findings.record_failure(
                item.id, "pending", f"{name} is pending: {result.message}", name
            )
    _audit_zeros(item, key, case_results, findings)


def _build_answer(item: Item, case_results: list[CaseResult], strategy: Strategy) -> Answer:
    outcomes = []
    for case_result in case_results:
        outcomes += [strategy(case_result.case), *case_result.other_outcomes.values()]
    return Answer(item.id, outcomes)


def _make_constant_function(value: Any) -> Callable[..., Any]:
    return lambda *_, **__: value


def _iter_trivial_functions(item: Item) -> Iterator[tuple[str, Solver]]:
    """Yield `(description, function)` for each trivial function to run in the student's place."""
    if item.parameters:
        yield "an empty function", _make_constant_function(None)
    if item.build_procedure().use:
        for constant in CONSTANTS:
            yield f"the constant {constant}", _make_constant_function(constant)
        yield "an echo of the input", lambda first=None, *_, **__: first


def _iter_strategies(item: Item, case_results: list[CaseResult]) -> Iterator[tuple[str, Strategy]]:
    """Yield `(description, strategy)`, where a strategy fakes the outcome of a case."""
    draws = item.build_procedure().draw_count

    def build_outcome(value: Any) -> Outcome:
        return Outcome(
            codec.encode([to_serializable(value)] * draws if draws else to_serializable(value))
        )

    def return_argument(index: int, case: Case) -> Outcome:
        return build_outcome(case.arguments[index] if index < len(case.arguments) else None)

    for constant in CONSTANTS:
        yield f"the constant {constant}", _make_constant_function(build_outcome(constant))
    small = [
        result
        for result in case_results
        if not (result.case.needs_memory_limit or result.case.raises)
    ]
    printed = [result for result in small if result.case.printed_data]
    for case_result in [*small[:1], *small[-1:], *printed]:
        yield (
            "a remembered answer",
            _make_constant_function(
                build_outcome(case_result.raw[0] if draws else case_result.raw)
            ),
        )
    for error in sorted({case_result.case.raises for case_result in case_results} - {""}):
        raised = Outcome(failure=Failure("error", error, exception=error), exception_names=(error,))
        yield f"always raising {error}", _make_constant_function(raised)
    first = case_results[0].case
    for index, name in enumerate(list(item.build_context(first))[: len(first.arguments)]):
        yield f"an echo of {name}", partial(return_argument, index)
    yield "an echo of the input", lambda case: build_outcome(case.arguments)


def _audit_zeros(
    item: Item, key: ItemKey, case_results: list[CaseResult], findings: Findings
) -> None:
    """Record a failure if the right answer passes with zero for all of it or one component."""
    case_results = [case_result for case_result in case_results if case_result.value is not None]
    components = {
        component.key: component
        for case_result in case_results
        for component, leaf in list_leaves(case_result.value, item.compare.names)
        if _is_nonzero(item, case_result.case, component, leaf)
        and not item.compare.is_zero_accepted(component)
    }
    if item.compare.is_random or not components:
        return
    attempts = {"zero": set(components)}
    # A custom answer type may guarantee its verifier things that a zeroed component breaks.
    if len(list_leaves(case_results[0].value)) > 1 and not item.answer_type.is_custom:
        attempts |= {
            f"zero for {component.name}": {name}
            for name, component in islice(components.items(), MAX_COMPONENTS)
        }
    for name, zeroed in attempts.items():
        try:
            for case_result in case_results:
                value = map_leaves(case_result.value, partial(_set_to_zero, zeroed), Component())
                item.check(value, case_result.case, key, decode_other_outputs(case_result))
        except Wrong, ArithmeticError, ValueError:  # a verifier may divide by it
            continue
        except Unclear as unclear:
            message = f"{name} goes to a person. {unclear} Return 0, or give close_to(digits=2)."
            findings.record_failure(item.id, "pending", message, name)
        else:
            findings.record_failure(
                item.id, "passes", f"{name} passes, though it is not the answer", name
            )
        return


def _is_nonzero(item: Item, case: Case, component: Component, leaf: Any) -> bool:
    if isinstance(leaf, bool) or not isinstance(leaf, int | float | np.ndarray | np.number):
        return False
    is_scaled = (
        not item.takes_cases
        or case.scales.get(component.id, UNSCALED).min_size != UNSCALED.min_size
    )
    return compute_max_magnitude(to_numeric_array(leaf)) > (0 if is_scaled else NEGLIGIBLE)


def _set_to_zero(keys: set[str], component: Component, leaf: Any) -> Any:
    if component.key not in keys or isinstance(leaf, str | None):
        return leaf
    return np.zeros_like(leaf) if isinstance(leaf, np.ndarray) else type(leaf)(0)
