"""Makes an item of each task in a notebook."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from grader.compare.comparisons import Comparison
from grader.course.items import Item
from grader.course.items.base import Solver
from grader.course.items.functions import FunctionItem
from grader.course.items.tested import TestedItem
from grader.course.items.values import ValueItem
from grader.course.items.written import WrittenItem
from grader.model.answer_key import Case
from grader.model.answers import Call, Question
from grader.model.source_notebook import Task

_Parameter = inspect.Parameter


@dataclass(eq=False, kw_only=True)
class CellFunctionItem(FunctionItem):
    """A function whose starter is a notebook's cell, so that it has no stub."""

    parameter_names: tuple[str, ...]

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        return self.parameter_names

    @cached_property
    def case_signature(self) -> inspect.Signature:
        named = (
            _Parameter(n, _Parameter.POSITIONAL_OR_KEYWORD, default=None) for n in self.parameters
        )
        extra = (
            _Parameter("_args", _Parameter.VAR_POSITIONAL),
            _Parameter("_kwargs", _Parameter.VAR_KEYWORD),
        )
        return inspect.Signature([*named, *extra])

    @property
    def starter_code(self) -> str:
        return ""

    def adapt_solver(self, solver: Solver) -> Solver:
        return solver

    def bind_arguments(self, case: Case) -> dict[str, Any]:
        return self.case_signature.bind(*case.arguments, **case.keywords).arguments


@dataclass(eq=False, kw_only=True)
class CellWrittenItem(WrittenItem):
    """Prose or code that a person grades. Its cells run, so that their figures can be shown."""

    def build_question(self, cases: Sequence[Case], seconds: float) -> Question:
        return Question(self.id, "figures", [Call(self.id, b"")], seconds)


def build_item(task: Task, omits_hidden_tests: bool) -> Item:
    """Return the item for `task`. A value's type is not known until the solution has run."""
    common: dict[str, Any] = {
        "id": task.id,
        "prompt": task.prompt,
        "points": task.points,
        "module": "",
        "answer_names": tuple(task.names),
    }
    if task.kind == "tests":
        return TestedItem(
            **common,
            tests=task.tests,
            has_answer_cells=bool(task.answer_cells),
            test_points=task.points,
            is_all_or_nothing=task.is_all_or_nothing,
            omits_hidden_tests=omits_hidden_tests and task.has_hidden_tests,
        )
    if task.kind == "function":
        return CellFunctionItem(**common, stub=None, parameter_names=tuple(task.parameters))
    if task.kind == "value":
        return ValueItem(**common, compare=replace(Comparison(), is_for_value_item=True))
    return CellWrittenItem(**common)
