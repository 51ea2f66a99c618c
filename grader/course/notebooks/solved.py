"""Derives the reference answers of a notebook without tests, from one run of its solution."""

import contextvars
import functools
import inspect
import linecache
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from grader.coercion.conditions import Wrong
from grader.compare.equivalences.order import in_order
from grader.course.items import Item
from grader.course.notebooks.answer_types import ANSWER_TYPES, infer_answer_type
from grader.course.notebooks.cases import Arguments, CaseGenerator, encode_secrets
from grader.course.notebooks.cell_starts import CellStart, copy_value
from grader.course.notebooks.execution import Globals, NotebookRun
from grader.course.notebooks.precision import choose_precision, is_typed_constant
from grader.course.notebooks.staff import current_items
from grader.course.notebooks.tables import is_sorted_by
from grader.course.parameters import Generator, notebook_generators
from grader.course.solutions import get_solution
from grader.evaluation.perturbation import Perturbation
from grader.evaluation.runtime_patches import (
    encode_random_state,
    reset_random_state,
    restore_random_state,
)
from grader.evaluation.serializable import to_serializable
from grader.model.answer_key import DiagnosisKey
from grader.model.errors import CourseError
from grader.model.program import Statement
from grader.model.source_notebook import SourceNotebook, Task
from grader.serialization import exact

MAX_CALLS = 12  # of one function
MAX_CALLS_PER_LINE = 2
MAX_ARGUMENT_BYTES = 4 * 2**20
_PERTURBATIONS = Perturbation(1e-7), Perturbation(1e-7, direction=1)


class SolvedNotebook:
    """Runs `notebook` and its staff cells, and records the values and calls that are graded."""

    def __init__(
        self,
        name: str,
        notebook: SourceNotebook,
        files: Mapping[str, bytes],
        items: Mapping[str, Item],
    ) -> None:
        self.run = NotebookRun(name, notebook, files)
        self._notebook, self._items = notebook, items
        self._answers: dict[str, Any] = {}  # by item id, as are the next three
        self._perturbed_answers: dict[str, list[Any]] = {}
        self._calls: dict[str, list[bytes]] = {}
        self._errors: dict[str, str] = {}
        self._cell_starts: dict[int, CellStart] = {}  # by the index of a cell with a value
        self._first_error = ""  # of any cell, which may be the cause of later ones
        self._staff_values: Globals = {}
        self.generators: dict[tuple[str, ...], Generator] = {}  # by the names that they vary
        self._completed: set[str] = set()
        with self.run.isolate():
            reset_random_state()
            self._initial_random_state = encode_random_state()
            for index, cell in enumerate(notebook.cells):
                if cell.role == "staff":
                    self._run_staff_cell(index)
                elif cell.kind == "code":
                    self._run_cell(index)

    def _run_staff_cell(self, index: int) -> None:
        values = self._staff_values | self.run.values
        context = contextvars.copy_context()
        context.run(current_items.set, self._items)
        context.run(notebook_generators.set, self.generators)
        with restore_random_state():
            error = context.run(self.run.execute_cell, index, values)
        if error:
            raise CourseError(error.replace("CourseError: ", ""))
        self._staff_values = values

    def _run_cell(self, index: int) -> None:
        run, kinds = self.run, ("value", "function")
        tasks = [t for t in self._notebook.tasks if t.last_cell == index and t.kind in kinds]
        value_tasks = [task for task in tasks if task.kind == "value"]
        is_varied = bool(value_tasks) and self._run_variations(index, value_tasks)
        random_state = encode_random_state()
        error = run.execute_cell(index, on_success=functools.partial(self._track_functions, index))
        for task in () if is_varied else value_tasks:
            self._items[task.id].is_random = encode_random_state() != random_state
        self._first_error = self._first_error or error
        if tasks:
            run.save_cell_end(index)
        for task in tasks:
            name, item = task.names[0], self._items[task.id]
            if error or name not in run.values:
                self._errors[task.id] = f"The solution fails. {error or f'It lacks {name}.'}"
            elif task.kind == "function":
                if task.id not in self._answers:  # a given cell defines it
                    self._start_recording(task)
                self._run_examples(task)
            else:
                self._answers[task.id] = copy_value(run.values[name])
            item.may_depend_on_draws = encode_random_state() != self._initial_random_state

    def _track_functions(self, index: int, statement: Statement) -> None:
        """Start recording the calls of each answer that `statement` defined."""
        values = self.run.values
        if self._notebook.cells[index].role != "answer":
            return
        for value in filter(inspect.isfunction, map(values.get, statement.defines)):
            if value.__globals__ is values:
                vars(value)["__solver__"] = True  # so that no case can hold it
        for task in (t for t in self._notebook.tasks if t.kind == "function"):
            name = task.names[0]
            if index in task.answer_cells and name in statement.defines and name in values:
                self._start_recording(task)

    def _start_recording(self, task: Task) -> None:
        function = self._answers[task.id] = self.run.values[task.names[0]]
        self.run.values[task.names[0]] = self._record_calls(task, function)

    def _run_examples(self, task: Task) -> None:
        """Evaluate the `>>>` examples in the prompt and the starter of `task`, for their calls."""
        text = f"{task.prompt}\n{self._notebook.cells[task.last_cell].starter}"
        values = dict(self.run.values)
        for number, example in enumerate(re.findall(r"^[ `]*>>> *([^`\n]+)", text, re.M)):
            name = f"{self.run.values['__name__']}, example {number} of {task.id}"
            linecache.cache[name] = len(example), None, [example], name  # a case may hold a lambda
            with suppress(Exception), restore_random_state():
                exec(compile(example, name, "exec"), values)

    def _run_variations(self, index: int, tasks: list[Task]) -> bool:
        """Run the cell at `index` on perturbed inputs, and with other draws. False if it cannot."""
        start = CellStart(self.run, index)
        if not start.is_repeatable:
            return False

        def run_on_copies(perturbation: Perturbation | None) -> list[Any]:
            overrides = {}
            for name, value in start.reads.items():
                with suppress(Exception):
                    overrides[name] = perturbation.apply(value) if perturbation else value
            with self._suspend_recording():
                return start.run_cell([task.names[0] for task in tasks], overrides)

        statements = self.run.get_statements(index)
        state, perturbed = encode_random_state(), []
        for perturbation in _PERTURBATIONS:
            with restore_random_state():
                perturbed.append(run_on_copies(perturbation))
                draws = encode_random_state() != state
        redrawn = []
        generators = {
            n for n, value in start.reads.items() if isinstance(value, np.random.Generator)
        }
        if draws or generators or any("default_rng" in s.usage.attributes for s in statements):
            for seed in range(2):
                with restore_random_state():
                    reset_random_state(seed)
                    redrawn.append(run_on_copies(None))
        if start.is_small:
            self._cell_starts[index] = start
        for position, task in enumerate(tasks):
            self._perturbed_answers[task.id] = [answers[position] for answers in perturbed]
            outputs = {_encode_or_skip(answers[position]) for answers in redrawn}
            is_random = len(outputs) > 1 or bool(generators)
            if task.follows_within_cell and task.solution:  # the draws may be an earlier answer's
                names = {"random", "sample", *generators}
                is_random &= not names.isdisjoint(re.findall(r"\w+", task.solution.source))
            self._items[task.id].is_random = is_random
        return True

    @contextmanager
    def _suspend_recording(self) -> Iterator[None]:
        """Record no calls in the context, since those of a repeated cell are no examples."""
        recording, self._calls = self._calls, {}
        try:
            yield
        finally:
            self._calls = recording

    def _record_calls(self, task: Task, function: Any) -> Any:
        """Return `function`, wrapped to record the arguments of its first calls from each line."""
        self._calls[task.id] = []
        counts: dict[object, float] = defaultdict(float)

        @functools.wraps(function)
        def record_call(*arguments: Any, **keywords: Any) -> Any:
            caller, calls = sys._getframe(1), self._calls.get(task.id)
            line = caller.f_code, caller.f_lineno
            if calls is not None and len(calls) < MAX_CALLS and counts[line] < MAX_CALLS_PER_LINE:
                encoded = _encode_or_skip([list(arguments), keywords])
                is_new = 0 < len(encoded) < MAX_ARGUMENT_BYTES and encoded not in calls
                calls += [encoded] if is_new else []
                counts[line] += 1 if is_new else 0.25  # so that repeats do not go on for ever
            return function(*arguments, **keywords)

        return record_call

    def complete_solution(self, item: Item, task: Task) -> None:
        """Give `item` what its staff cell left open, or the reason why a person grades it."""
        if task.kind == "written" or task.id in self._completed:
            return
        self._completed.add(task.id)
        solution = get_solution(item)
        if task.id in self._errors and not solution.solver:
            item.manual_reason = self._errors[task.id]
        elif task.kind == "function":
            solution.solver = solution.solver or self._answers[task.id]
            if not solution.cases:
                self._add_cases(item, task)
        else:
            answer = solution.solver() if solution.solver else self._answers[task.id]
            if not solution.solver and task.inputs and task.last_cell in self._cell_starts:
                solution.observe_value = functools.cache(lambda: self._observe_value(item, task))
            solution.solver = solution.solver or (lambda: copy_value(answer))
            self._complete_value(item, task, to_serializable(answer))
        if item.manual_reason and self._first_error not in item.manual_reason:
            item.manual_reason = f"First fix {self._first_error}. {item.manual_reason}"
        is_secret = item.compare.has_callback or item.answer_type not in ANSWER_TYPES.values()
        item.held_back |= is_secret or item.must_be_held_back or bool(item.manual_reason)

    def _observe_value(self, item: Item, task: Task) -> DiagnosisKey:
        with self._suspend_recording():
            return self._cell_starts[task.last_cell].observe_value(item, task)

    def _add_cases(self, item: Item, task: Task) -> None:
        solution = get_solution(item)
        assert solution.solver
        calls: list[Arguments] = list(map(exact.decode, self._calls.get(task.id, ())))
        values = (t.id for t in self._notebook.tasks if t.kind == "value")
        answers = [self._answers[name] for name in values if name in self._answers]
        with self.run.enter_cell_end(task.last_cell):
            generator = CaseGenerator(item, solution.solver, calls, encode_secrets(answers))
        solution.cases, item.manual_reason = generator.generate_cases, generator.problem
        solution.defect = generator.coverage_defect

    def _complete_value(self, item: Item, task: Task, answer: Any) -> None:
        is_typed = not task.solution or is_typed_constant(task.names[0], task.solution.source)
        if not item.has_stated_type:
            item.answer_type = infer_answer_type(answer, is_typed, is_sorted_by(task))
        if item.has_stated_comparison and item.compare.selects_columns:
            item.__post_init__()
        try:
            expected = item.answer_type.coerce(answer)
        except Wrong as wrong:
            item.manual_reason = "" if item.has_stated_type else f"It cannot be compared. {wrong}"
            return
        if answer is None:
            item.manual_reason = "The solution's value is None."
        elif not item.has_stated_comparison and task.solution:
            perturbed = self._perturbed_answers.get(task.id, [])
            options = {} if is_typed else choose_precision(item, expected, perturbed)
            item.compare = replace(item.compare, **options)
            if item.answer_type.has_tables and is_sorted_by(task):
                # Sorting leaves pandas' row numbers in an order that a student may reset.
                labels = expected.has_named_index or not all(map(str.isdigit, expected.index))
                item.compare = replace(in_order(labels=labels), is_for_value_item=True, **options)


def _encode_or_skip(value: Any) -> bytes:
    with suppress(TypeError, ValueError, OSError, RecursionError):
        return exact.encode(value)
    return b""
