"""Builds an item's key by running its reference solver, known mistakes and `@follows` rules."""

import inspect
import itertools
import pkgutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from hashlib import sha256
from typing import Any
from warnings import catch_warnings

import numpy as np
from msgspec.structs import replace

from grader.answer_key.defects import check_draws
from grader.answer_key.diagnosis_keys import build_function_diagnosis_key
from grader.answer_key.outputs import SolverRunner
from grader.answer_key.perturbation import Reference
from grader.answer_key.scales import compute_scales
from grader.coercion.tables import convert_to_pandas
from grader.compare import distributions
from grader.compare.components import Component, contains_empty_array, flatten_numbers, map_leaves
from grader.compare.encrypted_labels import encrypt_labels
from grader.compare.verifiers import get_parameter_names
from grader.course.items import Item
from grader.course.items.base import Solver
from grader.course.items.tested import TestedItem
from grader.course.loader import Course
from grader.evaluation.clock import CpuClock
from grader.evaluation.denylist import qualify_name
from grader.model.answer_key import (
    AnswerHash,
    Case,
    Consequence,
    DiagnosisKey,
    EncryptedLabels,
    ItemKey,
    MistakeKey,
)
from grader.model.errors import CourseError
from grader.serialization import exact

CARRIED_FORWARD = "carried-forward"
CARRIED_CREDIT = 0.5
ROUND_OFF_THRESHOLD = 1e-12  # a computed value this small may be exactly zero


class KeyBuilder:
    """Builds the keys of one sheet's items for one seed. It needs the course's solutions."""

    def __init__(self, course: Course, sheet: str, seed: int) -> None:
        self._course, self._seed = course, seed
        self._items = course.items[sheet]
        self.hashed_values: dict[str, Any] = {}  # by item id, what its key holds only as a hash

    def build(self, item: Item) -> ItemKey:
        """Return the key of `item`: its cases, expected results and known mistakes' outputs."""
        solution = self._course.load_solution(item)
        if item.manual_reason or isinstance(item, TestedItem):
            return ItemKey([], defects=list(filter(None, [item.manual_reason])))
        assert solution.solver
        with self._enter_solver_context(item, solution.solver):
            _require_resolvable(item.build_procedure().forbidden_names)
            outputs = SolverRunner(item, self._generate_cases(item))
            key = self._build_reference_key(item, outputs, solution.solver)
            outputs.cases = key.cases  # with the labels by which mistakes are aligned
            mistakes = [
                self._build_mistake_key(item, m.key, m.solver, outputs) for m in solution.mistakes
            ]
            defects = [*key.defects, *filter(None, [solution.defect])]
            key = replace(key, mistakes=mistakes, sources=self.list_sources(item), defects=defects)
            # Through the codec, so that it is exactly what a stored key would hold.
            return exact.decode_as(exact.encode(key), ItemKey)

    @contextmanager
    def _enter_solver_context(self, item: Item, solver: Solver) -> Iterator[None]:
        """Run in the data directory of `item`, and report any error at the location of `solver`."""
        importer, code = self._course.importer, getattr(solver, "__code__", None)
        location = (
            importer.format_location(code.co_filename, code.co_firstlineno) if code else item.id
        )
        with importer.locate_errors(location), self._course.enter_data_directory(item):
            yield

    def _derive_seed(self, item: Item) -> bytes:
        return sha256(f"{self._seed}/{item.id}".encode()).digest()

    def _generate_cases(self, item: Item) -> list[Case]:
        """Return validated copies of the cases of `item` for this seed. A value has one, empty."""
        generate = self._course.load_solution(item).cases
        if generate is None:
            return [Case([])]
        cases = []
        for case in generate(np.random.default_rng(int.from_bytes(self._derive_seed(item)))):
            if not isinstance(case, Case):
                raise CourseError(f"the cases of {item.id} should each be `yield case(...)`")
            # Copied at once, since the generator may go on to change what the case holds.
            cases.append(exact.decode_as(exact.encode(item.normalize_case(case)), Case))
        if not cases:
            raise CourseError(f"the cases of {item.id} should each be `yield case(...)`")
        if item.compare.is_random and len(cases) > distributions.MAX_CASES:
            raise CourseError(f"give {item.id} at most {distributions.MAX_CASES} cases")
        return cases

    def _build_reference_key(self, item: Item, outputs: SolverRunner, solver: Solver) -> ItemKey:
        """Return a key with the expected results of `solver` and their tolerances."""
        if not item.compare.needs_expected:
            return ItemKey(outputs.cases, may_be_empty=item.answer_type.may_be_empty)
        started = time.process_time()
        cases = outputs.compute_expected(solver)
        # On perturbed arguments, a loop may never end.
        timeout_seconds = 0.5 + 20 * (time.process_time() - started)
        if hashes := self._hash_answer(item, cases[0].expected):
            inconclusive = self._hash_without_round_off(item, cases[0].expected)
            self.hashed_values[item.id] = cases[0].expected
            key = ItemKey([replace(cases[0], expected=None)], hashes, may_be_empty=True)
            outline = item.build_outline(cases[0].expected, self._derive_salt(item))
            return replace(key, inconclusive_hashes=inconclusive, outline=outline)
        may_be_empty = item.answer_type.may_be_empty or any(
            contains_empty_array(c.expected) for c in cases
        )
        key = ItemKey(cases, may_be_empty=may_be_empty)
        if item.takes_cases:
            with CpuClock().run_polling_thread() as clock, catch_warnings(action="ignore"):
                reference = Reference(outputs, item.adapt_solver(solver), clock, timeout_seconds)
                key = compute_scales(key, reference)
        return check_draws(key, item.compare)

    def _hash_without_round_off(self, item: Item, answer: Any) -> list[AnswerHash]:
        """Return the hashes of `answer` with tiny components set to 0, or [] if it has none."""
        cleaned = map_leaves(answer, _remove_round_off, Component())
        is_same = np.array_equal(flatten_numbers(cleaned), flatten_numbers(answer), equal_nan=True)
        return [] if is_same or not item.compare.is_default else self._hash_answer(item, cleaned)

    def _hash_answer(self, item: Item, answer: Any) -> list[AnswerHash]:
        return item.hash_answer(answer, self._derive_salt(item))

    def _derive_salt(self, item: Item) -> bytes:
        return sha256(self._derive_seed(item) + b"salt").digest()[:16]

    def encrypt_labels(self, item: Item, key: ItemKey) -> list[EncryptedLabels]:
        """Return the labels of a hashed value, encrypted for each known answer."""
        labels = key.cases[0].labels
        if not (labels and key.answer_hashes):
            return []
        with self._course.enter_data_directory(item):
            answers = [self.compute_reference(item), *self.list_known_wrong_values(item)]
        if key.inconclusive_hashes:
            answers.append(map_leaves(answers[0], _remove_round_off, Component()))
        salt = self._derive_salt(item)
        return [encrypt_labels(labels, answer, item.compare, salt) for answer in answers]

    def _build_mistake_key(
        self, item: Item, key: MistakeKey, solver: Solver, outputs: SolverRunner
    ) -> MistakeKey:
        """Return `key` with the outputs of the wrong `solver`, hashed if the item allows it."""
        if key.symptom:
            return key
        mistake_outputs = outputs.compute_outputs(solver)
        hashes = [] if mistake_outputs[0] is None else self._hash_answer(item, mistake_outputs[0])
        return (
            replace(key, answer_hashes=hashes) if hashes else replace(key, outputs=mistake_outputs)
        )

    def build_diagnosis_key(self, item: Item, cases: list[Case]) -> DiagnosisKey:
        solution = self._course.load_solution(item)
        assert solution.solver
        with self._enter_solver_context(item, solution.solver):
            if solution.observe_value:
                return solution.observe_value()
            return build_function_diagnosis_key(item, cases, solution.solver)

    def compute_reference(self, item: Item) -> Any:
        """Return the right answer to the value `item`."""
        return self._solve_value(item).expected

    def _solve_value(self, item: Item) -> Case:
        solver = self._course.load_solution(item).solver
        assert solver
        return SolverRunner(item, [Case([])]).compute_expected(solver)[0]

    def list_sources(self, item: Item) -> list[str]:
        """Return the ids of the earlier values that the `@follows` rules of `item` read."""
        rules = self._course.load_solution(item).rules
        names = [n for rule in rules for n in get_parameter_names(rule) if n not in item.parameters]
        for name in names:
            if name not in self._items or not self._items[name].carries_forward:
                raise CourseError(f"a rule for {item.id} names `{name}`: name an earlier value")
        return list(dict.fromkeys(names))

    def compute_carried_answers(
        self, item: Item, cases: list[Case], wrong: Mapping[str, Any], right: Mapping[str, Any]
    ) -> list[MistakeKey]:
        """Return the answers that follow from the student's earlier `wrong` and `right` values.

        One that follows from `right` values alone has full credit, and any other has half.
        """
        keys = []
        with self._course.enter_data_directory(item):
            for names, solver in self._iter_applicable_rules(item, {**right, **wrong}):
                source_ids = [name for name in names if name in wrong]
                used = " and ".join(source_ids)
                hint = f"This follows from your {used}, which is wrong: fix that first."
                key = MistakeKey(
                    CARRIED_FORWARD, hint, CARRIED_CREDIT if used else 1, source_ids=source_ids
                )
                key = self._build_mistake_key(item, key, solver, SolverRunner(item, cases))
                outputs = {
                    flatten_numbers(output).tobytes()
                    for output in key.outputs
                    if output is not None
                }
                # A constant function earns nothing.
                min_output_count = 2 if item.takes_cases else 1
                if key.answer_hashes or len(outputs) >= min_output_count:
                    keys.append(key)
        return keys

    def _iter_applicable_rules(
        self, item: Item, values: Mapping[str, Any]
    ) -> Iterator[tuple[list[str], Solver]]:
        """Yield the sources and the solver of each rule that reads one of `values`."""
        for rule in self._course.load_solution(item).rules:
            names = [name for name in get_parameter_names(rule) if name not in item.parameters]
            if not values.keys().isdisjoint(names):
                sources = {
                    n: values[n] if n in values else self.compute_reference(self._items[n])
                    for n in names
                }
                yield names, _bind_sources(rule, sources)

    def list_known_wrong_values(self, item: Item) -> list[Any]:
        """Return the values of `item` that result from a known mistake, here or earlier."""
        solvers = [mistake.solver for mistake in self._course.load_solution(item).mistakes]
        for wrong in self._iter_wrong_source_combinations(item):
            solvers += [solver for _, solver in self._iter_applicable_rules(item, wrong)]
        case = self._solve_value(item) if solvers and item.compare.needs_expected else Case([])
        answers = (SolverRunner(item, [case]).compute_outputs(solver)[0] for solver in solvers)
        return [answer for answer in answers if answer is not None]

    def _iter_wrong_source_combinations(self, item: Item) -> Iterator[dict[str, Any]]:
        """Yield each combination of known wrong values for the sources of `item`."""
        # What follows from a value that is held back would tell whether that value is right.
        names = [name for name in self.list_sources(item) if not self._items[name].held_back]
        choices = [
            [None, *self.list_known_wrong_values(self._items[name])] for name in names
        ]  # None is right
        for values in itertools.product(*choices):
            if wrong := {n: v for n, v in zip(names, values, strict=True) if v is not None}:
                yield wrong

    def tabulate_consequences(self, item: Item, cases: list[Case]) -> list[Consequence]:
        """Return the results of the rules on known wrong values, for a student copy."""
        with self._course.enter_data_directory(item):
            return [
                Consequence(
                    {
                        name: self._hash_answer(self._items[name], value)
                        for name, value in wrong.items()
                    },
                    self.compute_carried_answers(item, cases, wrong, {}),
                )
                for wrong in self._iter_wrong_source_combinations(item)
            ]


def _remove_round_off(_: Component, leaf: Any) -> Any:
    is_float = isinstance(leaf, float | np.ndarray)
    return leaf * 0 if is_float and np.abs(leaf).max(initial=0) < ROUND_OFF_THRESHOLD else leaf


def _bind_sources(rule: Solver, sources: Mapping[str, Any]) -> Solver:
    return lambda *arguments: rule(*arguments, **convert_to_pandas(deepcopy(sources), []))


def _require_resolvable(names: tuple[str, ...]) -> None:
    """Raise `CourseError` unless each of `names` is an importable function, class or package."""
    for name in names:
        try:
            target = pkgutil.resolve_name(qualify_name(name))
        except (ImportError, AttributeError, ValueError):
            raise CourseError(f"`without` names {name}, which cannot be found") from None
        if not (callable(target) or inspect.ismodule(target)):
            raise CourseError(f"`without` names {name}, which is not a function, class or package")
