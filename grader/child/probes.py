"""Answers the probes with which the runner looks for the cause of a wrong answer."""

from dataclasses import dataclass

from grader.analysis.queries import DEFINITION_EDGES, MUTATION_EDGES
from grader.child.loading.loader import Loader
from grader.child.search.candidates import CandidateSearch
from grader.child.search.functions import FunctionCandidates
from grader.child.search.values import ValueCandidates
from grader.evaluation.evaluator import Evaluator, Namespace
from grader.model.answers import Question
from grader.model.program import Statement, index_steps
from grader.model.protocol import (
    Plan,
    Probe,
    ProbeReply,
    Snapshot,
    TakeSnapshot,
    Trace,
    TraceQuestion,
    TryInputChange,
)


@dataclass(frozen=True)
class AnswerOrigin:
    """Where an item was read: from the global `name`, after `step_count` completed steps."""

    name: str
    step_count: int
    own_steps: frozenset[str] = frozenset()  # of its answer cells, if it has any


class ProbeServer:
    """Serves the probes of one process. `origins` are by item, and `namespaces` by path."""

    def __init__(self, plan: Plan, loader: Loader, evaluator: Evaluator) -> None:
        self._plan, self._loader, self._evaluator = plan, loader, evaluator
        self.origins: dict[str, AnswerOrigin] = {}
        self.namespaces: dict[str, Namespace] = {}
        self._searches: dict[str, CandidateSearch] = {}
        self._latest_candidates: FunctionCandidates | ValueCandidates | None = None

    def handle_probe(self, probe: Probe) -> ProbeReply:
        question, namespace = probe.question, self.namespaces[probe.path]
        if isinstance(probe, TakeSnapshot):
            return Snapshot(self._evaluator.render_snapshot(question, namespace))
        if isinstance(probe, TraceQuestion):
            return self._start_search(question, namespace).trace(question, probe.names)
        if isinstance(probe, TryInputChange):
            assert isinstance(self._latest_candidates, ValueCandidates)
            return Trace(self._latest_candidates.change_input(question, probe.name, probe.change))
        if question.item not in self._searches:  # without a trace, no code is edited
            self._start_search(question, namespace)
        return self._searches[question.item].try_candidates(question, probe.indices)

    def _start_search(
        self, question: Question, namespace: Namespace
    ) -> FunctionCandidates | ValueCandidates:
        candidates = self._latest_candidates = self._create_candidates(question, namespace)
        self._searches[question.item] = CandidateSearch(iter(candidates))
        return candidates

    def _create_candidates(
        self, question: Question, namespace: Namespace
    ) -> FunctionCandidates | ValueCandidates:
        completed = self._loader.completed_steps
        origin = self.origins.get(question.item) or AnswerOrigin(question.item, len(completed))
        if question.kind != "value":
            definitions = self._loader.taint.find_definitions(origin.name)
            reads = [(name, owner) for name, _, owner in definitions]
            history = self._loader.value_history
            return FunctionCandidates(origin.name, namespace, reads, self._evaluator, history)
        statements = index_steps(self._plan.programs)
        edges = [*DEFINITION_EDGES, *MUTATION_EDGES]
        needed = set(self._plan.graph.find_dependencies([origin.name], edges))
        steps = [
            step
            for step, owner in completed[: origin.step_count]
            if owner is namespace and (step in needed or _sets_up_libraries(statements[step]))
        ]
        own_start = next((n for n, step in enumerate(steps) if step in origin.own_steps), 0)
        replayed = [statements[step] for step in steps]
        return ValueCandidates(origin.name, replayed, own_start, self._evaluator)


def _sets_up_libraries(statement: Statement) -> bool:
    return statement.defines == ("*",) or "seed" in statement.usage.attributes
