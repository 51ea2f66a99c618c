"""Counts the calls that student code makes of a function which it receives as an argument."""

from collections.abc import Callable
from functools import update_wrapper
from typing import Any

from grader.serialization.tensors import is_tensor


class CountedFunction:
    """Wraps a function, and counts its `calls` and the points of its `evaluations`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function, updated=())
        self._function = function
        self.calls = 0
        self.evaluations = 0  # an array as the first argument counts once for each entry

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        first = arguments[0] if arguments else 0
        self.calls += 1
        self.evaluations += _count_points(first)
        return self._function(*arguments, **keywords)


def _count_points(argument: Any) -> Any:
    if is_tensor(argument):
        return argument.numel()
    return len(argument) if isinstance(argument, list) else getattr(argument, "size", 1)


def counted(function: Callable[..., Any]) -> CountedFunction:
    """Return `function`, wrapped so that a `use` can read its `calls` and `evaluations` so far."""
    return CountedFunction(function)
