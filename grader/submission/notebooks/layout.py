"""Decides which statements of a student's notebook run, and in which order."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby

from grader.analysis.bindings import is_same_code
from grader.analysis.statements import split_program
from grader.analysis.usage import list_changed_names
from grader.model.program import Program, Statement
from grader.model.source_notebook import SourceCell, SourceNotebook
from grader.model.submission import STARTER_CLOSING, STARTER_CLOSING_TITLE
from grader.parsing.text import DocumentCell
from grader.submission.notebooks.matching import CellMatcher, normalize_text

_STUB = re.compile(r"raise NotImplementedError(\(.*\))?")
_SELF_CHECK = re.compile(
    r"sheet_variant *=|"
    r"(\w+ *= *)?(otter\.Notebook|grader\.(check|copy_data|export|to_pdf|run_plugin))"
)
_IMPORTS = "import grader", "import otter"
_CLOSING_TEXTS = tuple(
    normalize_text(text)
    for text in (
        f"## {STARTER_CLOSING_TITLE} {STARTER_CLOSING}",
        "## Submission Make sure you have run all cells",
        "--- To double-check your work",
    )
)


@dataclass
class Slot:
    """One cell in the order of execution."""

    statements: list[Statement]
    cell: DocumentCell | None = None  # None if the student deleted it, and it is restored
    index: int | None = None  # of the starter's cell; None for a cell that the student added
    is_unchanged: bool = False  # from the starter
    trailing_statements: list[Statement] = field(default_factory=list)  # after its tests

    @property
    def changed_names(self) -> set[str]:
        """The names to which the cell gives something other than a placeholder."""
        real = (statement for statement in self.statements if statement.role != "placeholder")
        return {name for statement in real for name in list_changed_names(statement)}


@cache
def split_given_code(code: str, cell_number: int) -> list[Statement]:
    return split_program("", {f"the starter, cell {cell_number}": code}).statements


def arrange_slots(
    notebook: SourceNotebook, matcher: CellMatcher, cells: list[DocumentCell], program: Program
) -> list[Slot]:
    """Return the student's `cells` in the order in which they run, with the given code restored."""
    by_unit = {
        unit: [statement for statement in group if not _is_scaffolding(statement)]
        for unit, group in groupby(program.statements, lambda statement: statement.location.unit)
    }
    positions = [
        position
        for position, cell in enumerate(cells)
        if matcher.identify_cell(cell) is not None or not _is_scaffolding_cell(cell)
    ]
    matches = matcher.match_cells([cells[p] for p in positions if cells[p].number])  # no script
    indices = dict.fromkeys(positions) | {positions[p]: index for index, p in matches.items()}
    answer_names = {name for task in notebook.tasks for name in task.names}
    slots = []
    for position, cell in enumerate(cells):
        slot = Slot(by_unit.get(cell.source_name, []), cell, indices.get(position))
        slot.is_unchanged = position not in indices
        origin = matcher.identify_cell(cell) if slot.index is None else slot.index
        if origin is not None:
            _apply_starter(slot, notebook.cells[origin], answer_names)
        slots.append(slot)
    _restore_deleted_cells(slots, notebook)
    slots = min(slots, _sort_as_starter(slots), key=_count_unbound_reads)
    _keep_test_definitions(slots, notebook)
    return slots


def _is_scaffolding_cell(cell: DocumentCell) -> bool:
    """Return whether `cell` is one that our release or Otter's adds to the instructor's cells."""
    if not cell.number:  # a whole script
        return False
    if cell.kind != "code":
        return normalize_text(cell.text).startswith(_CLOSING_TEXTS)
    lines = [line for line in cell.text.split("\n") if line.strip() and line[0] != "#"]
    is_only_checks = all(_SELF_CHECK.match(line) or line in _IMPORTS for line in lines)
    return (bool(lines) and is_only_checks) or 'distributions(name="svm-grader")' in cell.text


def _is_scaffolding(statement: Statement) -> bool:
    """Return whether `statement` is a starter's stub, or a call of Otter or of the self-check."""
    is_otter_import = any(module.partition(".")[0] == "otter" for module in statement.imports)
    source = statement.source
    return is_otter_import or bool(_STUB.fullmatch(source) or _SELF_CHECK.match(source))


def _apply_starter(slot: Slot, origin: SourceCell, answer_names: set[str]) -> None:
    """Set what runs of `slot`, which is an instance or a copy of the cell `origin`."""
    assert slot.cell
    starter = origin.starter or ""
    slot.is_unchanged = normalize_text(slot.cell.text) == normalize_text(starter)
    if origin.kind != "code":
        return
    given = [s for s in split_given_code(starter, origin.number) if not _is_scaffolding(s)]
    given_sources = {statement.source for statement in given}
    added = [statement for statement in slot.statements if statement.source not in given_sources]
    if origin.role == "answer" and len(slot.statements) == len(given):
        slot.is_unchanged = all(
            own.source == other.source or is_same_code(own.source, [other.source])
            for own, other in zip(slot.statements, given, strict=True)
        )
    if slot.index is None and slot.is_unchanged and origin.role != "given":
        slot.statements = []  # a blank copy must not erase the answer
    elif origin.role == "test" and slot.index is not None and given:
        slot.statements = [s for s in added if s.role == "import" or answer_names & {*s.defines}]
    elif origin.role == "locked" and slot.index is not None and not slot.is_unchanged:
        protected = _collect_names(given)
        extra = [s for s in added if s.defines and protected.isdisjoint(list_changed_names(s))]
        slot.statements = [*given, *extra]


def _collect_names(statements: Iterable[Statement]) -> set[str]:
    return {name for statement in statements for name in statement.usage.binds}


def _restore_deleted_cells(slots: list[Slot], notebook: SourceNotebook) -> None:
    """Insert each deleted cell of given code that binds a name which is read and never bound."""
    statements = [statement for slot in slots for statement in slot.statements]
    bound = _collect_names(statements)
    read = {name for statement in statements for name in statement.usage.reads}
    read.update(name for task in notebook.tasks for test in task.tests for name in test.inputs)
    present = {slot.index for slot in slots}
    for index, cell in reversed(list(enumerate(notebook.cells))):
        if index in present or cell.kind != "code" or cell.role in ("answer", "staff"):
            continue
        given = split_given_code(cell.starter or "", cell.number)
        given = [statement for statement in given if not _is_scaffolding(statement)]
        names = _collect_names(given) - bound
        if not (names & read or "*" in names):
            continue
        read.update(name for statement in given for name in statement.usage.reads)
        earlier = (
            p for p, slot in enumerate(slots) if slot.index is not None and slot.index < index
        )
        restored = Slot([] if cell.role == "test" else given, None, index, is_unchanged=True)
        slots.insert(max(earlier, default=-1) + 1, restored)


def _sort_as_starter(slots: list[Slot]) -> list[Slot]:
    """Return `slots` in the starter's order. An added cell moves with the one above it."""
    keys, key = [], -1
    for slot in slots:
        keys.append(key := key if slot.index is None else slot.index)
    return [slots[position] for position in sorted(range(len(slots)), key=keys.__getitem__)]


def _count_unbound_reads(slots: list[Slot]) -> int:
    """Return how often a statement reads a name that only a later one binds."""
    statements = [statement for slot in slots for statement in slot.statements]
    unbound, count = _collect_names(statements), 0
    deferred: dict[str, tuple[str, ...]] = {}  # what each function reads once it is called
    for statement in statements:
        unbound.difference_update(statement.usage.binds)
        if statement.role == "definition":
            deferred.update(dict.fromkeys(statement.defines, statement.usage.reads))
        else:
            reads = statement.usage.reads
            count += len(unbound & {*reads, *(n for name in reads for n in deferred.get(name, ()))})
    return count


def _keep_test_definitions(slots: list[Slot], notebook: SourceNotebook) -> None:
    """Run those statements of a public test that bind a name which a later cell reads."""
    read: set[str] = set()
    for slot in reversed(slots):
        cell = None if slot.index is None else notebook.cells[slot.index]
        if cell and cell.role == "test":
            for statement in reversed(split_given_code(cell.starter or "", cell.number)):
                if statement.role == "import" or not read.isdisjoint(statement.defines):
                    slot.trailing_statements.insert(0, statement)
                    read.update(statement.usage.reads)
        for statement in reversed(slot.statements):
            read.difference_update(statement.defines if statement.role == "other" else ())
            read.update(statement.usage.reads)
