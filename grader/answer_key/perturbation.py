"""Runs the reference again on arguments whose real numbers are slightly changed."""

from dataclasses import dataclass

from msgspec.structs import replace

from grader.answer_key.outputs import SolverRunner
from grader.coercion.arrays import NDArray
from grader.compare.comparisons import Comparison
from grader.compare.components import Component
from grader.course.items.base import Solver
from grader.evaluation.clock import CpuClock, TimeLimitExceeded
from grader.evaluation.perturbation import Perturbation
from grader.model.answer_key import Case

Components = dict[str, NDArray]  # by `Component.id`


class NoResult(Exception):
    """The reference rejects the changed arguments, or does not finish on them."""


@dataclass(frozen=True)
class Reference:
    """An item's reference solver, to be run on perturbed cases within `timeout_seconds`."""

    runner: SolverRunner
    solver: Solver
    clock: CpuClock
    timeout_seconds: float

    def measure_expected(self, case: Case) -> list[tuple[Comparison, Component, NDArray]]:
        """Return each numeric part of `case.expected`, with its comparison."""
        if case.raises:
            return []
        item = self.runner.item
        return list(item.compare.measure(case.expected, case.expected, item.build_context(case)))

    def run(self, case: Case, perturbation: Perturbation) -> Components:
        """Return the components of the result on `case`, after `perturbation` of its arguments.

        Raises `NoResult` if the solver fails, and `Wrong` if the result's structure or text
        changes.
        """
        item = self.runner.item
        arguments, keywords = map(perturbation.apply, (tuple(case.arguments), case.keywords))
        changed = replace(case, arguments=list(arguments), keywords=keywords)
        try:
            with self.clock.limit_time(self.timeout_seconds):
                answer = self.clock.call(self.runner.evaluate, changed, self.solver)
        except (Exception, TimeLimitExceeded) as error:
            raise NoResult from error
        measured = item.compare.measure(answer, case.expected, item.build_context(changed))
        return {part.id: array for _, part, array in measured}
