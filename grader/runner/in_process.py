"""Evaluates code that is already in this process: a live notebook's, or a course's own."""

from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass

from grader.evaluation.clock import CpuClock
from grader.evaluation.evaluator import Evaluator, Namespace
from grader.evaluation.failures import FailureDescriber
from grader.evaluation.runtime_patches import OutputCapture
from grader.evaluation.tracing import trace_function
from grader.model.answer_key import InputChange
from grader.model.answers import Outcome, Question
from grader.model.protocol import CandidateResults, Trace


@contextmanager
def open_evaluator(describer: FailureDescriber, output_kib: int) -> Iterator[Evaluator]:
    """Yield an `Evaluator` that enforces time limits and captures up to `output_kib` of stdout."""
    output_capture = OutputCapture(output_kib * 1024)
    with CpuClock().run_polling_thread() as clock, redirect_stdout(output_capture.stream):
        yield Evaluator(clock, describer, output_capture)


@dataclass(frozen=True)
class LiveProber:
    """The `Prober` for the namespace of a live notebook."""

    evaluator: Evaluator
    namespace: Namespace

    def trace_question(self, question: Question, names: list[str]) -> Trace:
        if question.kind == "value":  # the statements that computed it are not known
            return Trace()
        return trace_function(question, self.namespace, self.evaluator, names)[0]

    def try_candidate_edits(self, question: Question, indices: list[int]) -> CandidateResults:
        """Return no candidates, since edited code could corrupt the student's kernel."""
        return CandidateResults([], has_more=False)

    def try_input_change(self, question: Question, name: str, change: InputChange) -> list[Outcome]:
        return []

    def render_snapshot(self, question: Question) -> bytes:
        return self.evaluator.render_snapshot(question, self.namespace)
