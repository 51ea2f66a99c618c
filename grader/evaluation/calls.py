"""Runs one case on an object, in the same way for a student's code and for the reference."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from grader.evaluation.counting import CountedFunction
from grader.evaluation.formulas import sample_formulas
from grader.evaluation.serializable import to_serializable
from grader.model.answers import Call, Procedure
from grader.serialization import exact


class CallBudgetExceeded(BaseException):
    """A call limit was exceeded. It is no `Exception`, so `except Exception` cannot swallow it."""


class _CallBudget:
    """Limits the total calls and evaluations of the functions among a call's arguments."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._counters: list[CountedFunction] = []

    def wrap_argument(self, argument: Any) -> Any:
        """Wrap `argument`, if it is callable, so that its calls count against the budget."""
        if not callable(argument):
            return argument
        counter = CountedFunction(argument)
        self._counters.append(counter)

        def call_counted(*arguments: Any, **keywords: Any) -> Any:
            result = counter(*arguments, **keywords)
            self.enforce_limits()
            return result

        return call_counted

    def enforce_limits(self) -> None:
        """Raise `CallBudgetExceeded` if function arguments were called or evaluated too often."""
        max_calls, max_evaluations = self._call.max_calls, self._call.max_evaluations
        subject = "the function" if len(self._counters) == 1 else "the functions"
        if max_calls is not None and sum(counter.calls for counter in self._counters) > max_calls:
            raise CallBudgetExceeded(
                f"calls {subject} that it is given more than {max_calls} times"
            )
        if (
            max_evaluations is not None
            and sum(counter.evaluations for counter in self._counters) > max_evaluations
        ):
            raise CallBudgetExceeded(
                f"evaluates {subject} that it is given at more than {max_evaluations} points"
            )


def decode_arguments(call: Call) -> tuple[list[Any], dict[str, Any]]:
    arguments, keywords = exact.decode(call.arguments) if call.arguments else ([], {})
    return arguments, keywords


def perform_call(subject: Any, call: Call, procedure: Procedure) -> Any:
    """Return the serializable result of `call` on `subject`, or a list with one for each draw."""
    arguments, keywords = decode_arguments(call)
    function = partial(exact.decode(procedure.use), subject) if procedure.use else subject
    if not procedure.draw_count:
        return convert_result(_call_within_budget(function, call, arguments, keywords), procedure)
    draws = (
        _copy_arguments_for_draw(draw_index, call, arguments, keywords)
        for draw_index in range(procedure.draw_count)
    )
    return [
        convert_result(_call_within_budget(function, call, *draw_arguments), procedure)
        for draw_arguments in draws
    ]


def convert_result(result: Any, procedure: Procedure) -> Any:
    """Return `result` as serializable data, with its formulas sampled if `procedure` says so."""
    sampling = procedure.sampling
    return to_serializable(sample_formulas(result, sampling) if sampling else result)


def _call_within_budget(
    function: Callable[..., Any], call: Call, arguments: list[Any], keywords: dict[str, Any]
) -> Any:
    """Call `function`, counting its calls of function arguments against the limits of `call`."""
    if call.max_calls is None and call.max_evaluations is None:
        return function(*arguments, **keywords)
    budget = _CallBudget(call)
    wrapped_keywords = {name: budget.wrap_argument(argument) for name, argument in keywords.items()}
    result = function(*map(budget.wrap_argument, arguments), **wrapped_keywords)
    budget.enforce_limits()  # again, since a bare `except` may have swallowed it
    return result


def _copy_arguments_for_draw(
    draw_index: int, call: Call, arguments: list[Any], keywords: dict[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """Return deep copies of the arguments, but share generators and add `draw_index` to a seed."""

    def copy_argument(position: int | str, argument: Any) -> Any:
        if isinstance(argument, np.random.Generator | np.random.RandomState):
            return argument
        if position == call.seed_position:
            return (argument + draw_index) % 2**32
        return copy.deepcopy(argument)

    positional = [copy_argument(index, argument) for index, argument in enumerate(arguments)]
    return positional, {name: copy_argument(name, argument) for name, argument in keywords.items()}
