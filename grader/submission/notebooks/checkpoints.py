"""Finds where in a student's notebook each answer stands."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from grader.analysis.usage import list_changed_names
from grader.model.program import Statement
from grader.model.source_notebook import SourceNotebook, Task
from grader.submission.notebooks.layout import Slot


@dataclass(frozen=True)
class AnswerSpan:
    """The positions, among the slots, of the cells that hold one answer."""

    start: int
    stop: int  # the answer is read before this one
    own_stop: int  # the same, without the cells that the student added below it
    definition: Statement | None  # None if it is not answered
    is_in_own_cell: bool = False
    has_shared_name: bool = False  # another question has one of its names

    @property
    def is_ambiguous(self) -> bool:
        return self.has_shared_name and bool(self.definition) and not self.is_in_own_cell


def locate_answer(task: Task, notebook: SourceNotebook, slots: list[Slot]) -> AnswerSpan:
    """Return the span of the answer to `task`: its own cells, or else where its names are bound."""
    positions = {slot.index: p for p, slot in enumerate(slots) if slot.index is not None}
    own = [positions[index] for index in task.answer_cells if index in positions]
    first_cell = min(task.answer_cells, default=task.last_cell + 1)
    if own:
        start, own_stop = min(own), max(own) + 1
    else:
        previous = max((index for index in positions if index < first_cell), default=None)
        start = own_stop = 0 if previous is None else positions[previous] + 1
    stop = own_stop
    while stop < len(slots) and _continues_answer(slots, stop, task, first_cell):
        stop += 1
    if task.kind == "written":
        return AnswerSpan(start, stop, own_stop, None, is_in_own_cell=bool(own))
    conflicting_cells = {
        index
        for other in notebook.tasks
        if other.answer_cells != task.answer_cells and set(other.names) & set(task.names)
        for index in other.answer_cells
    }
    definition = _find_definition(task, slots[start:stop])
    is_named = any(
        s.changed_names & {*task.names} and not s.is_unchanged for s in slots[start:stop]
    )
    found = (
        None
        if is_named
        else _find_elsewhere(task, slots, start, conflicting_cells if own else set())
    )
    if found is not None:
        start, stop = found, max(stop, found + 1)
        definition = _find_definition(task, [replace(slots[found], index=None)])
    is_in_own_cell = bool(own) and found is None
    own_stop = own_stop if is_in_own_cell else stop
    return AnswerSpan(start, stop, own_stop, definition, is_in_own_cell, bool(conflicting_cells))


def iter_fallback_positions(
    task: Task, span: AnswerSpan, slots: list[Slot]
) -> Iterator[tuple[int, bool]]:
    """Yield each other position before which the answer may stand, and whether a pass there counts.

    A cell that a student adds may finish or correct an answer, or only reuse its name. If it types
    another constant, the two could be guesses, and a person decides.
    """
    names = set(task.names)
    below = [s for slot in slots[span.own_stop : span.stop] for s in slot.statements]
    if changes := [statement for statement in below if list_changed_names(statement) & names]:
        yield span.own_stop, not any(s.usage.is_pure and s.role == "other" for s in changes)
    if span.definition and not span.has_shared_name:
        names.update(span.definition.usage.reads)
        later = [
            (position, statement)
            for position in range(span.stop, len(slots))
            for statement in slots[position].statements
            if slots[position].index is None and not names.isdisjoint(statement.defines)
        ]
        if later:
            yield later[-1][0] + 1, all(s.role != "other" for _, s in later)


def _continues_answer(slots: list[Slot], position: int, task: Task, first_cell: int) -> bool:
    """Return whether the slot at `position` runs before the answer to `task` is read."""
    index = slots[position].index
    if task.kind == "tests" and position and slots[position - 1].index == task.last_cell:
        return False
    return index is None or first_cell <= index <= task.last_cell


def _find_definition(task: Task, slots: list[Slot]) -> Statement | None:
    """Return the student's last statement in `slots` that gives a value to a name of `task`."""
    edited = [
        slot
        for slot in slots
        if not slot.is_unchanged and (slot.index is None or slot.index in task.answer_cells)
    ]
    statements = [s for slot in edited for s in slot.statements if s.role != "placeholder"]
    naming = [s for s in statements if not set(task.names).isdisjoint(s.defines)]
    has_own_cell = any(
        slot.index is not None or slot.changed_names & {*task.names} for slot in edited
    )
    return next(reversed(naming or (statements if has_own_cell else [])), None)


def _find_elsewhere(task: Task, slots: list[Slot], start: int, excluded: set[int]) -> int | None:
    """Return the nearest position, preferably from `start` on, that binds the names of `task`."""
    candidates = [
        position
        for position, slot in enumerate(slots)
        if not (slot.is_unchanged or slot.index in excluded) and slot.changed_names & {*task.names}
    ]
    return min(candidates, key=lambda p: (p < start, abs(p - start)), default=None)
