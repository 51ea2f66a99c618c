"""The changes that may repair a value. The statements that compute it are replayed with each."""

import ast
import copy
import marshal
import re
import sys
import textwrap
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from types import CodeType, ModuleType
from typing import Any

from grader.analysis.usage import list_changed_names, list_constants
from grader.child.search.candidates import Candidate, iter_affordable_edits
from grader.evaluation.clock import TimeLimitExceeded
from grader.evaluation.evaluator import Evaluator, Namespace
from grader.evaluation.input_changes import change_input
from grader.evaluation.runtime_patches import (
    encode_random_state,
    reset_random_state,
    set_random_state,
)
from grader.evaluation.tracing import record_coverage
from grader.model.answer_key import InputChange
from grader.model.answers import Failure, Outcome, Question
from grader.model.program import SourceLocation, Statement
from grader.model.protocol import Trace
from grader.mutation.edits import Edit
from grader.mutation.repairs import LABELS_ATTRIBUTE

MAX_EDITED_STATEMENTS = 6
MAX_EARLIER_VALUES = 8
REPLAY_SECONDS = 2
MIN_FORMULA_OPERATIONS = 3  # with fewer, as in 1 / 2**0.5, literals are a typed constant
_OPERATION = re.compile(r"[\w)] *[-+*/^%]")


@dataclass(frozen=True)
class _State:
    """The globals and the random state before a statement."""

    values: dict[str, Any]
    random_state: bytes


class ValueCandidates:
    """The global `name` results from `statements`. Those from `own_start` on may be edited."""

    def __init__(
        self, name: str, statements: list[Statement], own_start: int, evaluator: Evaluator
    ) -> None:
        self._name, self._statements, self._own_start = name, statements, own_start
        self._evaluator = evaluator
        self._values: dict[str, Any] = {"__name__": "__main__"}
        self._states: dict[int, _State] = {}  # by the position of a statement to edit
        self._own_state: _State | None = None  # before the answer's cell
        self._earlier: list[tuple[list[Outcome], SourceLocation]] = []
        self._step_count = self._size = 1

    def trace(self, question: Question, names: list[str]) -> Trace:
        """Replay the statements, and find which of the answers `names` they read."""
        positions, used_names = self._list_sources(set(names) - {self._name})
        editable = [n for n in positions if n >= self._own_start][:MAX_EDITED_STATEMENTS]
        read_names = {name for statement in self._statements for name in statement.usage.reads}
        for statement in (self._statements[position] for position in positions):
            read_names.update(
                list_constants(statement.source), map(repr, statement.usage.attributes)
            )
        clock, outcomes = self._evaluator.clock, list[Outcome]()
        reset_random_state()
        with suppress(Exception, TimeLimitExceeded), clock.limit_time(REPLAY_SECONDS):
            for position, statement in enumerate(self._statements):
                if position in editable and self._computes_from_data(statement):
                    self._states[position] = self._save_state(position)
                if position == self._own_start:
                    self._own_state = self._states.get(position) or self._save_state(position)
                self._replay_statement(statement)
                if self._name in self._values:
                    previous, outcomes = outcomes, self._evaluate_value(question)
                    if previous and previous != outcomes:
                        self._earlier.append((previous, statement.location))
            return Trace(outcomes, used_names, sorted(read_names) if self._states else [])
        return Trace([], used_names)

    def change_input(self, question: Question, name: str, change: InputChange) -> list[Outcome]:
        """Return the value after its cell is run with `name` changed, or [] if it is not read."""
        state, statements = self._own_state, self._statements[self._own_start :]
        if state and self._states and any(name in own.usage.reads for own in statements):
            with suppress(Exception):
                values = state.values | {name: change_input(state.values[name], change)}
                return self._run_from(self._own_start, _State(values, state.random_state), question)
        return []

    def __iter__(self) -> Iterator[Candidate]:
        for outcomes, location in self._earlier[::-1][:MAX_EARLIER_VALUES]:
            locate, evaluate = partial(_get_first, location), partial(_get_first, outcomes)
            yield Candidate("earlier", self._name, locate, evaluate)
        trees = (
            (position, tree, bool)
            for position in reversed(self._states)
            if (tree := self._wrap_statement(position))
        )
        for position, edit in iter_affordable_edits(trees, self._step_count, self._size):
            unit = self._statements[position].location.unit
            locate_edit = partial(self._evaluator.describer.locate_line, unit, edit.line)
            yield Candidate("edit", edit, locate_edit, partial(self._evaluate_edit, position, edit))

    def _list_sources(self, answer_names: Collection[str]) -> tuple[list[int], list[str]]:
        """Return the positions that build the value, latest first, and the answers that they read.

        The graph ignores the order of bindings, so it would also give those of a reused name.
        """
        needed, positions, used_names = {self._name}, [], []
        for position, statement in reversed(list(enumerate(self._statements))):
            if needed & list_changed_names(statement):
                positions.append(position)
                reads = statement.usage.reads
                used_names += [name for name in reads if name in answer_names]
                needed = needed.difference(statement.defines).union(reads).difference(answer_names)
        return positions, list(dict.fromkeys(used_names))

    def _computes_from_data(self, statement: Statement) -> bool:
        """Return False for a typed constant or its alias, whose edits would only be guesses."""
        is_alias = statement.source.partition("=")[2].strip().isidentifier()
        has_data = any(self._iter_data_names(statement, self._values))
        is_formula = len(_OPERATION.findall(statement.source)) >= MIN_FORMULA_OPERATIONS
        return statement.role == "definition" or is_formula or (has_data and not is_alias)

    def _iter_data_names(self, statement: Statement, values: dict[str, Any]) -> Iterator[str]:
        for name in statement.usage.reads:
            if name in values and not isinstance(values[name], ModuleType):
                is_imported = getattr(values[name], "__module__", "__main__") != "__main__"
                if not (callable(values[name]) and is_imported):
                    yield name

    def _replay_statement(self, statement: Statement) -> None:
        run = partial(self._evaluator.clock.call, exec, marshal.loads(statement.code), self._values)
        if not self._states:
            run()
            return
        with record_coverage(self._evaluator.describer.get_source) as coverage:
            run()
        self._step_count += coverage.step_count

    def _save_state(self, position: int) -> _State:
        return _State(self._copy_values(self._values, position), encode_random_state())

    def _copy_values(self, values: dict[str, Any], position: int) -> dict[str, Any]:
        """Return `values`, with copies of those that the statements from `position` on use."""
        names = {n for s in self._statements[position:] for n in self._iter_data_names(s, values)}
        used = {name: values[name] for name in names}
        if not self._states:
            self._size = sum(map(sys.getsizeof, used.values()))
        return values | copy.deepcopy(used)

    def _evaluate_value(self, question: Question) -> list[Outcome]:
        random_state = encode_random_state()  # an evaluation reseeds it
        outcomes = self._read_value(question)
        set_random_state(random_state)
        return outcomes

    def _wrap_statement(self, position: int) -> ast.FunctionDef | None:
        """Return a function of the data that the statement reads, which the repair rules need."""
        statement, values = self._statements[position], self._states[position].values
        try:
            tree = ast.parse(textwrap.dedent(statement.source))
        except SyntaxError:  # as for a magic
            return None
        ast.increment_lineno(tree, statement.location.line - 1)
        names = [n for n in self._iter_data_names(statement, values) if not callable(values[n])]
        function = ast.FunctionDef("_", ast.arguments(args=list(map(ast.arg, names))), tree.body)
        tables = (values[name] for name in names if hasattr(values[name], "columns"))
        setattr(function, LABELS_ATTRIBUTE, [label for table in tables for label in table.columns])
        return function

    def _evaluate_edit(self, position: int, edit: Edit, question: Question) -> list[Outcome]:
        """Return the value after the statements from `position` on, the first with `edit`."""
        assert isinstance(edit.function, ast.FunctionDef)
        unit = self._statements[position].location.unit
        with edit.apply():
            code = compile(ast.Module(edit.function.body, []), unit, "exec", dont_inherit=True)
        return self._run_from(position, self._states[position], question, code)

    def _run_from(
        self, position: int, state: _State, question: Question, first_code: CodeType | None = None
    ) -> list[Outcome]:
        """Return the value after the statements from `position` on have run in `state`."""
        codes = [marshal.loads(statement.code) for statement in self._statements[position:]]
        codes[0] = first_code or codes[0]
        self._values.clear()  # in place, since the student's functions have it as their globals
        self._values.update(self._copy_values(state.values, position))
        set_random_state(state.random_state)
        clock = self._evaluator.clock
        try:
            with clock.limit_time(question.seconds):
                for code in codes:
                    clock.call(exec, code, self._values)
        except TimeLimitExceeded:
            return [Outcome(failure=Failure("timeout", ""))]
        except (Exception, SystemExit):
            return []
        return self._read_value(question)

    def _read_value(self, question: Question) -> list[Outcome]:
        namespace = Namespace({question.item: self._values.get(self._name)})
        return self._evaluator.evaluate_question(question, namespace).outcomes


def _get_first[T](value: T, *_ignored: object) -> T:
    return value
