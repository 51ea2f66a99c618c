"""Runs a course's solver on an item's cases, by the same steps as a student's code."""

import random
from contextlib import suppress
from typing import Any

import numpy as np
from msgspec.structs import replace

from grader.coercion.conditions import Wrong
from grader.coercion.tables import align_to_labels, extract_labels
from grader.course.items import Item
from grader.course.items.base import Solver
from grader.evaluation.calls import perform_call
from grader.model.answer_key import Case
from grader.model.answers import Call
from grader.model.errors import CourseError
from grader.serialization import tensors


class SolverRunner:
    """Runs solvers on the `cases` of one `item`."""

    def __init__(self, item: Item, cases: list[Case]) -> None:
        self.item, self.cases = item, cases
        self._procedure = item.build_procedure()
        self._calls = list(map(self._build_call, cases))

    def compute_expected(self, solver: Solver) -> list[Case]:
        """Return the cases, each with the result of the reference `solver` as `expected`."""
        answer = self.item.adapt_solver(solver)
        return [self._solve_case(index, answer) for index in range(len(self.cases))]

    def compute_outputs(self, solver: Solver) -> list[Any]:
        """Return the result of a wrong `solver` on each case, or None where it is unusable."""
        answer = self.item.adapt_solver(solver)
        return [self._try_case(index, answer) for index in range(len(self.cases))]

    def evaluate(self, case: Case, solver: Solver) -> Any:
        """Return the result of `solver`, which `Item.adapt_solver` has wrapped, on any `case`."""
        return self.item.answer_type.coerce(self._call_solver(0, self._build_call(case), solver))

    def _build_call(self, case: Case) -> Call:
        # The audit says so if the reference is over an item's budget.
        return replace(self.item.build_call(case), max_calls=None, max_evaluations=None)

    def _solve_case(self, index: int, solver: Solver) -> Case:
        """Return case `index` with the result of `solver`. Raises `CourseError` if unusable."""
        case, item = self.cases[index], self.item
        try:
            raw = self._call_solver(index, self._calls[index], solver)
        except Exception as error:
            if _is_expected_error(error, case):
                return case
            raise
        if case.raises:
            raise CourseError(f"the solver of {item.id} should raise {case.raises} on a case")
        try:
            labels = None if item.answer_type.has_labels else extract_labels(raw)
            labels = item.compare.select_labels(labels)
            return replace(case, expected=item.answer_type.coerce(raw), labels=labels)
        except Wrong as wrong:
            cause = f" ({wrong.__cause__!r})" if wrong.__cause__ else ""
            message = f"the answer to {item.id} does not fit its annotation. {wrong}{cause}"
            raise CourseError(message) from None

    def _try_case(self, index: int, solver: Solver) -> Any:
        """Return the coerced result of `solver` on case `index`, or None if it is unusable."""
        try:
            raw = self._call_solver(index, self._calls[index], solver)
            with suppress(Wrong):  # with other labels, it can still match an unlabelled answer
                raw = align_to_labels(raw, self.cases[index].labels)
            return self.item.answer_type.coerce(raw)
        except (Wrong, ArithmeticError, ValueError, LookupError):  # part of some mistakes
            return None
        except Exception as error:
            if _is_expected_error(error, self.cases[index]):
                return None
            raise

    def _call_solver(self, index: int, call: Call, solver: Solver) -> Any:
        if self.item.compare.is_random:  # the key must not depend on what ran before
            random.seed(index)
            np.random.seed(index)
            tensors.seed_generator(index)
        with np.errstate(all="ignore"):
            return perform_call(solver, call, self._procedure)


def _is_expected_error(error: Exception, case: Case) -> bool:
    return any(base.__name__ == case.raises for base in type(error).__mro__)
