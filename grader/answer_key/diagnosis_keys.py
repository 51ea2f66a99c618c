"""Observes a reference on changed and simplified cases, which are never graded."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Any, get_args
from warnings import catch_warnings

import numpy as np

from grader.answer_key.outputs import SolverRunner
from grader.compare.comparisons import Comparison
from grader.compare.components import flatten_numbers
from grader.compare.traits import classify_response
from grader.course.items import Item
from grader.course.items.base import Solver
from grader.evaluation.clock import CpuClock, TimeLimitExceeded
from grader.evaluation.input_changes import change_input
from grader.model.answer_key import Case, DiagnosisKey, InputChange, InputResponse, SpecialCase
from grader.model.grouping import group_pairs

MAX_ARGUMENT_BYTES = 20_000
TIMEOUT_SECONDS = 0.2  # with a tolerance of 0, a solver may never end
_AXIS_NAMES = {1: ("entry",), 2: ("row", "column")}  # by the number of dimensions
_Solve = Callable[[list[Any]], Any]


def build_function_diagnosis_key(item: Item, cases: list[Case], solver: Solver) -> DiagnosisKey:
    """Return what `solver` gives when the last two small ones of `cases` are changed."""
    originals = [
        case
        for case in cases
        if not (case.printed_data or case.raises or case.keywords or case.needs_memory_limit)
        and len(item.build_call(case).arguments) < MAX_ARGUMENT_BYTES
    ][-2:]
    if type(item.compare) is not Comparison or not item.is_called_directly or len(originals) < 2:
        return DiagnosisKey()
    with CpuClock().run_polling_thread() as clock, catch_warnings(action="ignore"):
        solve = partial(_try_solver, SolverRunner(item, []), item.adapt_solver(solver), clock)
        return DiagnosisKey(
            responses=list(_iter_responses(item, originals, solve)),
            special_cases=list(_iter_special_cases(item, originals, solve)),
            original_names=list(map(item.compute_case_name, originals)),
        )


def _try_solver(runner: SolverRunner, solver: Solver, clock: CpuClock, arguments: list[Any]) -> Any:
    """Return the result of `solver`, or None unless it is finite."""
    with suppress(Exception, TimeLimitExceeded), clock.limit_time(TIMEOUT_SECONDS):
        result = clock.call(runner.evaluate, Case(arguments), solver)
        return result if np.isfinite(flatten_numbers(result)).all() else None
    return None


def _iter_responses(item: Item, originals: list[Case], solve: _Solve) -> Iterator[InputResponse]:
    """Yield each response to a change of one argument on which `originals` agree."""
    for change, (index, name) in product(get_args(InputChange), enumerate(item.parameters)):
        responses = set()
        for case in originals:
            arguments, result = list(case.arguments), None
            with suppress(TypeError, ValueError, IndexError):
                arguments[index] = change_input(arguments[index], change)
                result = solve(arguments)
            responses.add(classify_response(case.expected, result))
        if len(responses) == 1 and (response := responses.pop()):
            yield InputResponse(name, change, response)


def _iter_special_cases(item: Item, originals: list[Case], solve: _Solve) -> Iterator[SpecialCase]:
    """Yield each simplification that gives distinct results on the two `originals`."""
    solved = (
        (condition, Case(arguments, expected=expected))
        for original in originals
        for condition, arguments in _iter_simplified(item.parameters, original.arguments)
        if (expected := solve(arguments)) is not None and not _is_echo(expected, arguments)
    )
    for condition, pair in group_pairs(solved).items():
        if len({np.unique(flatten_numbers(case.expected)).tobytes() for case in pair}) == 2:
            yield SpecialCase(condition, pair)


def _is_echo(result: Any, arguments: list[Any]) -> bool:
    """Return whether `result` only repeats numbers of `arguments`, as most wrong code would too."""
    numeric = (own for own in arguments if isinstance(own, float | np.ndarray))
    return any(np.isin(flatten_numbers(result), own).all() for own in numeric)


def _iter_simplified(
    names: tuple[str, ...], arguments: list[Any]
) -> Iterator[tuple[str, list[Any]]]:
    """Yield `arguments` with one number at 0 or 1, or with one length cut to 1 or 2."""
    named = list(zip(names, arguments, strict=False))
    for index, (name, value) in enumerate(named):
        for number in (0.0, 1.0) if isinstance(value, float) else ():
            yield f"`{name}` is {number:g}", [*arguments[:index], number, *arguments[index + 1 :]]
    axes: dict[int, tuple[str, str]] = {}  # the first of each length
    for name, value in named:
        if isinstance(value, np.ndarray):
            for length, noun in zip(value.shape, _AXIS_NAMES.get(value.ndim, ()), strict=False):
                axes.setdefault(length, (name, noun))
    for length, (name, noun) in axes.items():
        for count in (1, 2) if noun == "column" else (1,):
            if count < length and not any(type(v) is int and v == length for v in arguments):
                amount = f"one {noun}" if count == 1 else f"two {noun}s"
                yield f"`{name}` has {amount}", [_cut_axes(v, length, count) for v in arguments]


def _cut_axes(value: Any, length: int, count: int) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    return value[tuple(slice(count if size == length else None) for size in value.shape)]
