"""Runs a cell of the solution again, from the state before it, with some inputs changed."""

import copy
import inspect
import sys
from contextlib import suppress
from itertools import product
from typing import Any, get_args

from grader.coercion.conditions import Unclear, Wrong
from grader.compare.traits import classify_response, list_properties
from grader.course.items import Item
from grader.course.notebooks.execution import Globals, NotebookRun
from grader.evaluation.clock import CpuClock, TimeLimitExceeded
from grader.evaluation.input_changes import change_input
from grader.evaluation.runtime_patches import encode_random_state, set_random_state
from grader.evaluation.serializable import to_serializable
from grader.model.answer_key import DiagnosisKey, InputChange, InputResponse
from grader.model.graph import find_reachable
from grader.model.source_notebook import Task

MAX_RETAINED_BYTES = 4 * 2**20
MAX_OBSERVATION_SECONDS = 1
_UNCOPYABLE = object()


class CellStart:
    """The state of `run` just before the cell at `index`. `reads` are copies of what it reads."""

    def __init__(self, run: NotebookRun, index: int) -> None:
        self._run, self._index, self._values = run, index, dict(run.values)
        names = {name for statement in run.get_statements(index) for name in statement.usage.reads}
        reached = _find_reached_names(names, run.values)
        self._copies = {name: copy_value(run.values[name], _UNCOPYABLE) for name in reached}
        self.reads = {name: self._copies[name] for name in names & reached}
        self._random_state = encode_random_state()

    @property
    def is_repeatable(self) -> bool:
        """False if another run would use up something that it reads, such as a generator."""
        return not any(value is _UNCOPYABLE for value in self._copies.values())

    @property
    def is_small(self) -> bool:
        return sum(map(sys.getsizeof, self._copies.values())) <= MAX_RETAINED_BYTES

    def run_cell(self, names: list[str], overrides: Globals) -> list[Any]:
        """Return the globals `names` after the cell has run on copies, and with `overrides`."""
        run, outer = self._run, dict(self._run.values)
        inputs = {name: copy_value(value) for name, value in (self._copies | overrides).items()}
        run.replace_values(self._values | inputs)
        try:
            error = run.execute_cell(self._index)
            return [None if error else to_serializable(run.values.get(name)) for name in names]
        finally:
            run.replace_values(outer)

    def observe_value(self, item: Item, task: Task) -> DiagnosisKey:
        """Return the properties of the value `item`, and how it responds to the inputs."""

        def compute_value(overrides: Globals) -> Any:
            set_random_state(self._random_state)
            with suppress(Wrong, Unclear):
                return item.answer_type.coerce(clock.call(self.run_cell, task.names, overrides)[0])
            return None

        statements = self._run.get_statements(self._index)
        names = {*task.inputs} & self.reads.keys() - {n for s in statements for n in s.defines}
        answer, responses = None, []
        with (
            CpuClock().run_polling_thread() as clock,
            suppress(TimeLimitExceeded),
            clock.limit_time(MAX_OBSERVATION_SECONDS),
        ):
            answer = compute_value({})
            for change, name in product(get_args(InputChange), sorted(names)):
                with suppress(TypeError, ValueError, IndexError):
                    value = compute_value({name: change_input(self.reads[name], change)})
                    if response := classify_response(answer, value):
                        responses.append(InputResponse(name, change, response))
        return DiagnosisKey(responses, list_properties(answer))


def _find_reached_names(names: set[str], values: Globals) -> set[str]:
    """Return those of `names` that hold data or code, and the globals that their functions name."""
    functions = {n: inspect.unwrap(v) for n, v in values.items() if inspect.isfunction(v)}
    named_globals = {
        name: list(function.__code__.co_names)
        for name, function in functions.items()
        if inspect.isfunction(function) and function.__globals__ is values
    }
    reached = values.keys() & find_reachable(names, [named_globals])
    return {name for name in reached if not inspect.ismodule(values[name])}


def copy_value(value: Any, default: Any = None) -> Any:
    """Return a deep copy of `value`. Without one, return `default`, or else `value` itself."""
    with suppress(Exception):  # as for a generator or an open file
        return copy.deepcopy(value)
    return default or value
