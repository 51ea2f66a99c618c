"""Grades the course's own functions in this process, as if a student had written them."""

import inspect
import linecache
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from warnings import catch_warnings

from msgspec.structs import replace

from grader.answer_key.sheet_key import SheetKey
from grader.course.items import Item
from grader.course.items.base import Solver
from grader.evaluation.clock import TimeLimitExceeded
from grader.evaluation.evaluator import Evaluator, Namespace
from grader.evaluation.failures import FailureDescriber
from grader.judge.sheet import judge_item
from grader.model.answers import Answer
from grader.model.report import Result
from grader.runner.in_process import open_evaluator


@dataclass(frozen=True)
class Harness:
    """Runs and judges solvers against `key`, without a sandbox."""

    key: SheetKey
    evaluator: Evaluator

    def run_solver(
        self,
        item: Item,
        solver: Solver,
        alongside: Mapping[str, Solver] | None = None,
        seconds: float = 0,
        may_call_anything: bool = True,  # as a reference may, though students may not
    ) -> Answer:
        """Return the outcomes of `solver` on the cases of `item`.

        `alongside` replaces the solvers of other items that those cases call.
        """
        course = self.key.course
        question = self.key.get_question(item.id)
        items = course.items[self.key.sheet.name]
        solvers: dict[str, Any] = {
            call.name: course.load_solution(items[call.name]).solver for call in question.calls
        }
        solvers |= {**(alongside or {}), item.id: _wrap_timeout_error(solver)}
        question = replace(
            question,
            # A value's solver is called as a function of nothing.
            kind="function" if question.kind == "value" else question.kind,
            seconds=seconds or question.seconds,
        )
        if may_call_anything:
            question = replace(question, procedure=replace(question.procedure, forbidden_names=()))
        values = {name: items[name].adapt_solver(function) for name, function in solvers.items()}
        with course.enter_data_directory(item):
            return self.evaluator.evaluate_question(question, Namespace(values))

    def judge(self, item: Item, answer: Answer) -> Result:
        return judge_item(self.key, item, answer, {}).result


@contextmanager
def open_harness(key: SheetKey) -> Iterator[Harness]:
    """Yield a `Harness` for `key`, whose tracebacks name files in the course's solutions."""
    directory = str(key.course.root / "solutions")

    def read_source(filename: str) -> str | None:
        return "".join(linecache.getlines(filename)) if filename.startswith(directory) else None

    describer = FailureDescriber(
        read_source, format_source_name=lambda name: f"solutions{name.removeprefix(directory)}"
    )
    with open_evaluator(describer, 0) as evaluator, catch_warnings(action="ignore"):
        yield Harness(key, evaluator)


def _wrap_timeout_error(solver: Solver) -> Solver:
    """Wrap `solver` so that a TimeoutError, by which a mistake simulates a hang, is a timeout."""
    if inspect.isclass(solver):
        return solver

    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return solver(*arguments, **keywords)
        except TimeoutError:
            raise TimeLimitExceeded from None

    return call
