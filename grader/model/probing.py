"""The interface through which diagnosis evaluates student code after all scores are final."""

from typing import Protocol

from grader.model.answer_key import InputChange
from grader.model.answers import Outcome, Question
from grader.model.protocol import CandidateResults, Trace


class Prober(Protocol):
    """Evaluates a student's loaded code again, for feedback only."""

    def trace_question(self, question: Question, names: list[str]) -> Trace:
        """Evaluate `question` again, and return which of the globals `names` it uses."""

    def try_candidate_edits(self, question: Question, indices: list[int]) -> CandidateResults:
        """Return the outcomes of `question` under each of the candidate edits at `indices`."""

    def try_input_change(self, question: Question, name: str, change: InputChange) -> list[Outcome]:
        """Return the outcome of a value after its cell is run with `name` changed, or []."""

    def render_snapshot(self, question: Question) -> bytes:
        """Return the plot of `question` as a PNG, or empty bytes if it cannot be rendered."""
