"""An item that the tests in an instructor's notebook decide."""

from collections.abc import Sequence
from dataclasses import dataclass

from grader.course.items.base import Item
from grader.model.answer_key import Case
from grader.model.answers import Call, Question, Test


@dataclass(eq=False, kw_only=True)
class TestedItem(Item):
    __test__ = False  # for pytest
    kind = "tests"

    tests: list[Test]  # a run of the solution replaces them: see `notebook_runs/calibration.py`
    test_points: float  # of all its tests, the hidden ones included
    has_answer_cells: bool
    is_calibrated: bool = False
    is_all_or_nothing: bool = False
    omits_hidden_tests: bool = False  # as in a student copy

    def build_question(self, cases: Sequence[Case], seconds: float) -> Question:
        """Return the tests. The calls name the globals whose failed definitions explain a loss."""
        inputs = [name for test in self.tests for name in test.inputs]
        calls = [Call(name, b"") for name in dict.fromkeys([*self.answer_names, *inputs])]
        return Question(self.id, "tests", calls, seconds, tests=self.tests)
