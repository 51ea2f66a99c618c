"""Comparisons that test a property, for answers that are not unique."""

from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cache
from traceback import walk_tb
from typing import Any

from grader.coercion import tables
from grader.coercion.answer_types import coerce_component
from grader.coercion.arrays import coerce_array
from grader.coercion.conditions import (
    INACCURATE_REFERENCE,
    Unclear,
    Wrong,
    is_passing,
    require,
    require_shape,
    within,
)
from grader.compare.comparisons import CaseContext, Comparison, MeasuredComponent, Scales
from grader.compare.components import Component, flatten_numbers, pair_components, to_numeric_array
from grader.compare.tolerances import UNSCALED, compute_allowances
from grader.model.errors import CourseError
from grader.model.signatures import get_signature
from grader.model.values import LabeledTable
from grader.runtime.lazy import np

VALUE_OBJECTIVE_TOLERANCE = 1e-3  # relative; allows a value typed with two decimals


@cache
def get_parameter_names(function: Callable[..., Any]) -> tuple[str, ...]:
    return tuple(get_signature(function).parameters)


def call_with_context(function: Callable[..., Any], context: CaseContext, *arguments: Any) -> Any:
    """Call `function` on copies of `arguments` and of the `context` entries that it names.

    Tables in `arguments` and in `expected` become pandas objects. Raises `Wrong` if `function`
    looks up a column or label that a table in `arguments` lacks.
    """
    names = get_parameter_names(function)[len(arguments) :]
    for name in names:
        if name not in context:
            raise CourseError(
                f"{function.__name__} asks for `{name}`: name an argument of the item, "
                "a fact of its cases, or `expected`"
            )
    answer_tables: list[Any] = []
    values = [tables.convert_to_pandas(deepcopy(entry), answer_tables) for entry in arguments]
    for name in names:
        value = deepcopy(context[name])
        values.append(tables.convert_to_pandas(value, []) if name == "expected" else value)
    try:
        return function(*values)
    except KeyError as error:
        # A failed lookup in any other object is the course's error, and must not cost points.
        receivers = [frame.f_locals.get("self") for frame, _ in walk_tb(error.__traceback__)]
        if any(receiver is table for receiver in receivers for table in answer_tables):
            raise Wrong(f"It lacks a column or label: {error!s:.80}.", "labels") from None
        raise


@dataclass(frozen=True, kw_only=True)
class _Verified(Comparison):
    verifier: Callable[..., None]
    needs_expected: bool
    equivalence: Comparison = field(default_factory=Comparison)

    has_unique_answer = False
    has_custom_messages = True
    has_callback = True

    def check(
        self, actual: Any, expected: Any, context: CaseContext, scales: Scales | None = None
    ) -> None:
        call_with_context(self.verifier, {**context, "expected": expected}, actual)

    def is_equivalent(self, actual: Any, other: Any, scales: Scales | None = None) -> bool:
        if get_parameter_names(self.verifier)[1:] != ("expected",):
            return self.equivalence.is_equivalent(actual, other)
        # It needs nothing of the case, so it can compare any two answers.
        return is_passing(self.check, actual, other, {})

    def canonicalize(self, answer: Any) -> Any:
        return self.equivalence.canonicalize(answer)

    def iter_candidates(self, answer: Any) -> Iterator[Any]:
        return self.equivalence.iter_candidates(answer)

    def measure(
        self, answer: Any, expected: Any, context: CaseContext
    ) -> Iterator[MeasuredComponent]:
        return iter(())


@dataclass(frozen=True, kw_only=True)
class _Optimal(Comparison):
    objective: Callable[..., Any]
    feasible: Callable[..., None] | None

    has_unique_answer = False
    has_callback = True

    def check(
        self, actual: Any, expected: Any, context: CaseContext, scales: Scales | None = None
    ) -> None:
        for pair in pair_components(actual, expected, self.component, self.names):
            require_shape(
                to_numeric_array(pair.actual),
                to_numeric_array(pair.expected).shape,
                pair.component.name,
            )
        actual = tables.align_tables(actual, expected)  # an objective may read rows by position
        if self.feasible:
            call_with_context(self.feasible, context, actual)
        objective, best_objective = (
            float(call_with_context(self.objective, context, answer))
            for answer in (actual, expected)
        )
        scale = (scales or {}).get(self._objective_component.id, UNSCALED)
        allowed = float(compute_allowances(np.array(best_objective), scale))
        if self.tolerance is not None or self.is_for_value_item:
            tolerance = VALUE_OBJECTIVE_TOLERANCE if self.tolerance is None else self.tolerance
            allowed = tolerance * max(abs(best_objective), scale.min_size)
        if allowed < objective - best_objective < scale.max_defect_error:
            raise Unclear(INACCURATE_REFERENCE)
        within(
            objective - best_objective,
            allowed,
            f"Its objective is {objective:.6g}, but {best_objective:.6g} can be reached.",
            "not-optimal",
        )

    def measure(
        self, answer: Any, expected: Any, context: CaseContext
    ) -> Iterator[MeasuredComponent]:
        """Yield the objective at `answer`, the only quantity that has a tolerance here."""
        yield (
            self,
            self._objective_component,
            np.array(float(call_with_context(self.objective, context, answer))),
        )

    @property
    def _objective_component(self) -> Component:
        return Component(f"{self.component.key}objective", "The objective")


@dataclass(frozen=True, kw_only=True)
class _Bound(Comparison):
    limit: float | Callable[..., float]
    is_upper: bool

    has_unique_answer = False

    @property
    def has_callback(self) -> bool:  # type: ignore[override]
        return callable(self.limit) and "expected" in get_parameter_names(self.limit)

    def check(
        self, actual: Any, expected: Any, context: CaseContext, scales: Scales | None = None
    ) -> None:
        limit = self.limit
        limit = (
            call_with_context(limit, {**context, "expected": expected})
            if callable(limit)
            else limit
        )
        if isinstance(actual, LabeledTable) and actual.is_series:
            actual = coerce_component(self.component.name, coerce_array, actual)  # or text passes
        entries = flatten_numbers(actual).real
        require(entries.size, f"{self.component.name} holds no number.", "shape")
        worst, side = (entries.max(), "most") if self.is_upper else (entries.min(), "least")
        message = f"{self.component.name} is {worst:.6g}, and should be at {side} {limit:.6g}."
        require(worst <= limit if self.is_upper else worst >= limit, message, "out-of-bounds")
        if type(expected) is int and expected > 1:  # a count, such as of steps
            require(worst > 0, f"{self.component.name} is {worst:.6g}, and should be a count.")

    def measure(
        self, answer: Any, expected: Any, context: CaseContext
    ) -> Iterator[MeasuredComponent]:
        return iter(())

    def is_zero_accepted(self, component: Component) -> bool:
        return self.is_upper


@dataclass(frozen=True, kw_only=True)
class _PerComponent(Comparison):
    by_name: Mapping[str, Comparison]

    has_unique_answer = False

    @property
    def is_random(self) -> bool:  # type: ignore[override]
        return any(comparison.is_random for comparison in self.by_name.values())

    @property
    def has_callback(self) -> bool:  # type: ignore[override]
        return any(comparison.has_callback for comparison in self.by_name.values())

    @property
    def selects_columns(self) -> bool:
        return bool(self.columns) or any(inner.selects_columns for inner in self.by_name.values())

    def select_labels(self, labels: Any) -> Any:
        if not isinstance(labels, list) or len(labels) != len(self.names):
            return labels
        parts = zip(self.names, labels, strict=True)
        return [self.by_name.get(name, Comparison()).select_labels(part) for name, part in parts]

    def select_columns(self, raw: Any) -> Any:
        def select_in_entry(name: str, entry: Any) -> Any:
            comparison = self.by_name.get(name, Comparison())
            return coerce_component(name, comparison.select_columns, entry)

        raw = super().select_columns(raw)
        if isinstance(raw, dict):
            return {name: select_in_entry(name, entry) for name, entry in raw.items()}
        if isinstance(raw, list | tuple) and len(raw) == len(self.names):
            return tuple(map(select_in_entry, self.names, raw))
        return raw

    def _assign_comparisons(self, expected: Any) -> dict[Any, Comparison]:
        """Return the comparison for each index, key or column name of `expected`."""
        if isinstance(expected, dict | LabeledTable):
            keys = expected if isinstance(expected, dict) else expected.columns
            components = {key: (key, self.component.get_field(key)) for key in keys}
        else:
            names = enumerate(self.names if isinstance(expected, list) else ())
            components = {
                name: (n, self.component.get_entry(n, expected, self.names)) for n, name in names
            }
        if unknown := self.by_name.keys() - components.keys():
            fix = "name one of the `parts`, a dict's key or a table's column"
            raise CourseError(f"`each` names {min(unknown)}: {fix}")
        return {
            position: replace(
                self.by_name.get(name, Comparison()),
                component=component,
                is_for_value_item=self.is_for_value_item,
            )
            for name, (position, component) in components.items()
        }

    def _pair_entries(self, actual: Any, expected: Any) -> list[tuple[Comparison, Any, Any]]:
        """Return each component's comparison, actual value and expected value.

        Raises `Wrong` if keys, columns or row labels differ. Coercion has checked a tuple's length.
        """
        comparisons, name = self._assign_comparisons(expected), self.component.name
        if isinstance(expected, LabeledTable):
            table = coerce_component(name, tables.coerce_table, actual)
            tables.require_same_names(table.columns, expected.columns, name, "column")
            tables.reorder_rows(table, expected.index, name)  # a bound would ignore the labels
            actual, expected = _split_columns(table), _split_columns(expected)
        elif isinstance(expected, dict):
            blank = dict.fromkeys(actual) if isinstance(actual, dict) else actual
            list(pair_components(blank, dict.fromkeys(expected), self.component))
        return [(inner, actual[key], expected[key]) for key, inner in comparisons.items()]

    def check(
        self, actual: Any, expected: Any, context: CaseContext, scales: Scales | None = None
    ) -> None:
        for comparison, actual_entry, expected_entry in self._pair_entries(actual, expected):
            comparison.check(actual_entry, expected_entry, context, scales)

    def is_equivalent(self, actual: Any, other: Any, scales: Scales | None = None) -> bool:
        try:
            entries = self._pair_entries(actual, other)
        except (Wrong, CourseError):  # a mistake may lack a key
            return super().is_equivalent(actual, other, scales)
        return all(
            comparison.is_equivalent(actual_entry, other_entry, scales)
            for comparison, actual_entry, other_entry in entries
        )

    def measure(
        self, answer: Any, expected: Any, context: CaseContext
    ) -> Iterator[MeasuredComponent]:
        for comparison, entry, expected_entry in self._pair_entries(answer, expected):
            yield from comparison.measure(entry, expected_entry, context)

    def find_undersampled(self, expected: Any) -> Iterator[Component]:
        for comparison, _, entry in self._pair_entries(expected, expected):
            yield from comparison.find_undersampled(entry)

    def is_zero_accepted(self, component: Component) -> bool:
        names = (n for n in self.by_name if component.name in (n, self.component.get_field(n).name))
        return any(self.by_name[name].is_zero_accepted(component) for name in names)


def _split_columns(table: LabeledTable) -> dict[str, LabeledTable]:
    return {name: LabeledTable(table.index, {"": cells}) for name, cells in table.columns.items()}


def verified(verifier: Callable[..., None], *, same: Comparison | None = None) -> Comparison:
    """Right if `verifier(answer, ...)` returns. `same` matches answers to known mistakes."""
    needs_expected = "expected" in get_parameter_names(verifier)
    return _Verified(
        verifier=verifier, needs_expected=needs_expected, equivalence=same or Comparison()
    )


def optimal(
    objective: Callable[..., Any],
    feasible: Callable[..., None] | None = None,
    tolerance: float | None = None,
) -> Comparison:
    """Right if it is feasible, and its objective is as small as the reference answer's."""
    return _Optimal(tolerance, objective=objective, feasible=feasible)


def at_most(limit: float | Callable[..., float]) -> Comparison:
    """No entry above the limit, which may be a function of the case's arguments or `expected`."""
    return _Bound(limit=limit, is_upper=True)


def at_least(limit: float | Callable[..., float]) -> Comparison:
    """No entry below the limit."""
    return _Bound(limit=limit, is_upper=False)


def each(**by_name: Comparison) -> Comparison:
    """A comparison for each named part, dict key or table column. The others get the default."""
    if not all(isinstance(comparison, Comparison) for comparison in by_name.values()):
        raise CourseError("`each` takes comparisons, like each(x=close_to(1e-8))")
    return _PerComponent(by_name=by_name)
