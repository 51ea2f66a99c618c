"""Follows the names that some code reads back through an instructor's solved notebook."""

import builtins
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from grader.analysis.statements import split_program
from grader.analysis.usage import list_changed_names
from grader.model.answers import Test
from grader.model.program import Statement
from grader.model.source_notebook import SourceCell


@dataclass(eq=False)
class Step:
    """A top-level statement of the solved notebook."""

    position: int
    cell_index: int
    cell: SourceCell
    statement: Statement

    @cached_property
    def changed_names(self) -> set[str]:
        return list_changed_names(self.statement)

    @property
    def is_given_code(self) -> bool:
        """Whether it is an import or a definition that no student writes."""
        if self.statement.role == "import":
            return self.cell.role != "answer" or self.statement.source in (self.cell.starter or "")
        return self.statement.role == "definition" and self.cell.role in ("given", "locked")


@dataclass
class Slice:
    """The statements that some code needs beside it, and the names that come from elsewhere."""

    steps: set[Step] = field(default_factory=set)
    inputs: set[str] = field(default_factory=set)  # the student's
    optional_inputs: set[str] = field(default_factory=set)  # unless a test or an import binds them

    def apply_to(self, test: Test) -> Test:
        steps = sorted(self.steps, key=lambda step: step.position)
        return replace(
            test,
            setup=[step.statement.source for step in steps],
            inputs=sorted(self.inputs),
            optional_inputs=sorted(self.optional_inputs),
        )


class Slicer:
    """The `steps` of the solved notebook's `cells`. An `end` is a position among them."""

    def __init__(self, cells: list[SourceCell]) -> None:
        self.steps: list[Step] = []
        self.cell_starts: list[int] = []
        self._binders: dict[str, list[Step]] = {}
        for index, cell in enumerate(cells):
            self.cell_starts.append(len(self.steps))
            is_run = cell.kind == "code" and cell.role != "staff"
            for statement in split_statements(cell.solution or "") if is_run else ():
                self.steps.append(step := Step(len(self.steps), index, cell, statement))
                for name in statement.usage.binds:
                    self._binders.setdefault(name, []).append(step)

    def find_binder(self, name: str, end: int) -> Step | None:
        """Return the last step before `end` that binds `name`."""
        return next((s for s in reversed(self._binders.get(name, ())) if s.position < end), None)

    def compute_slice(
        self, reads: Iterable[str], end: int, is_own: Callable[[Step], bool]
    ) -> Slice:
        """Follow `reads` back from `end`, through the steps that are `is_own`."""
        result, queue = Slice(), list(dict.fromkeys(reads))
        stars = [s for s in self._binders.get("*", ()) if s.position < end and s.is_given_code]
        for name in queue:
            binder, steps = self.find_binder(name, end), []
            if binder is None:
                result.steps.update(stars)  # which may replace a built-in, such as `sum`
                result.optional_inputs.update(() if hasattr(builtins, name) else [name])
            elif is_own(binder):
                steps = self._list_building_steps(name, binder, end)
                result.steps.update(steps)
            elif binder.cell.role == "test":
                result.optional_inputs.add(name)
                steps = [binder] if binder.statement.usage.functions else []
            else:
                result.inputs.add(name)
            queue += {n for step in steps for n in step.statement.usage.reads}.difference(queue)
        return result

    def _list_building_steps(self, name: str, binder: Step, end: int) -> list[Step]:
        """Return `binder`, and for a value the other steps of its cell that change `name`."""
        if binder.statement.role != "other":
            return [binder]
        same_cell = (step for step in self.steps[:end] if step.cell is binder.cell)
        return [step for step in same_cell if name in step.changed_names]


def split_statements(code: str) -> list[Statement]:
    return split_program("", {"": code}).statements


def iter_free_names(statements: Iterable[Statement]) -> Iterator[str]:
    """Yield the globals that `statements` read before they bind them."""
    bound: set[str] = set()
    for statement in statements:
        yield from (name for name in statement.usage.reads if name not in bound)
        bound.update(statement.defines)
