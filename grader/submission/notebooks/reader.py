"""Chooses a student's notebook, and builds its program with a checkpoint for each item."""

import posixpath
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from grader.analysis.codebase import Codebase
from grader.analysis.installer import INSTALLER_IMPORTS
from grader.course.sheet import Sheet
from grader.files.archives import rank_by_modification_time
from grader.model.program import Checkpoint, EntryPoint, Statement
from grader.model.source_notebook import SourceNotebook
from grader.model.submission import WrittenAnswer
from grader.parsing.text import DocumentCell
from grader.submission.notebooks.checkpoints import iter_fallback_positions, locate_answer
from grader.submission.notebooks.layout import arrange_slots, split_given_code
from grader.submission.notebooks.matching import CellMatcher
from grader.submission.notebooks.written import FoundAnswer, WrittenAnswerReader

_matchers: WeakKeyDictionary[Sheet, CellMatcher] = WeakKeyDictionary()


@dataclass
class NotebookWork:
    """The file at `path`, read as an attempt at `sheet`."""

    codebase: Codebase
    path: str
    sheet: Sheet

    def __post_init__(self) -> None:
        assert self.sheet.notebook
        self._notebook: SourceNotebook = self.sheet.notebook
        if self.sheet not in _matchers:
            _matchers[self.sheet] = CellMatcher(self._notebook)
        document = self.codebase.documents[self.path]
        cells = document.cells or [
            DocumentCell(0, "code", text, name) for name, text in document.sources.items()
        ]
        self._program = self.codebase.load_program(self.path)
        self._slots = arrange_slots(self._notebook, _matchers[self.sheet], cells, self._program)
        self._tasks = [task for task in self._notebook.tasks if task.id in self.sheet.items]
        self._spans = {t.id: locate_answer(t, self._notebook, self._slots) for t in self._tasks}

    @cached_property
    def definitions(self) -> dict[str, Statement]:
        return {name: span.definition for name, span in self._spans.items() if span.definition}

    @property
    def ambiguous_items(self) -> list[str]:
        return [name for name, span in self._spans.items() if span.is_ambiguous]

    @property
    def written_answers(self) -> dict[str, WrittenAnswer]:
        return {name: found.answer for name, found in self._written.items()}

    @cached_property
    def _written(self) -> dict[str, FoundAnswer]:
        written = [task for task in self._tasks if task.kind == "written"]
        if not written:
            return {}
        claimed = {
            p
            for task in written
            for p in range(self._spans[task.id].start, self._spans[task.id].stop)
        }
        reader = WrittenAnswerReader(self._notebook, self._slots, self.codebase, self.path)
        return {
            task.id: reader.read_answer(task, self._spans[task.id], claimed) for task in written
        }

    @property
    def has_edited_given_code(self) -> bool:
        """Whether the student changed given code, or gave one of its names another value."""
        cells = self._notebook.cells
        given = [c for c in cells if c.kind == "code" and c.role in ("given", "locked")]
        statements = (s for c in given for s in split_given_code(c.starter or "", c.number))
        names = {name for s in statements if s.role == "other" for name in s.defines}
        return any(
            not slot.is_unchanged and slot.changed_names & names
            for slot in self._slots
            if slot.index is None or cells[slot.index].role == "given"
        )

    @property
    def setup_statements(self) -> list[Statement]:
        """The course's statements before its first answer."""
        cells = takewhile(lambda cell: not cell.is_code_answer, self._notebook.cells)
        codes = [(cell.starter or "", cell.number) for cell in cells if cell.kind == "code"]
        codes += (self._notebook.seed_code, 0), (f"{INSTALLER_IMPORTS}\nimport grader", 0)
        return [statement for code in codes for statement in split_given_code(*code)]

    @property
    def matched_cell_count(self) -> int:
        return sum(slot.index is not None and slot.cell is not None for slot in self._slots)

    @property
    def is_from_starter(self) -> bool:
        """Whether it has at least a quarter of the starter's cells, by their id or their text."""
        cells = (slot.cell for slot in self._slots if slot.cell)
        identified = set(map(_matchers[self.sheet].identify_cell, cells)) - {None}
        return 4 * len(identified) >= sum(c.starter is not None for c in self._notebook.cells)

    def build_entry_point(self) -> EntryPoint:
        """Return the program of the slots, with the checkpoints of the items that it is asked."""
        statements: list[Statement] = []
        starts, ends = [], [0]  # of each slot's statements; its tests run at the end
        seed = split_given_code(self._notebook.seed_code, 0)
        for slot in self._slots:
            starts.append(len(statements))
            is_code = slot.cell is None or slot.cell.kind == "code"
            statements += [*(seed if is_code else ()), *slot.statements]
            ends.append(len(statements))
            statements += slot.trailing_statements
        starts.append(len(statements))
        checkpoints = []
        for task in self._tasks:
            span = self._spans[task.id]
            if task.kind == "written":
                shown = self._written[task.id].positions
                cells = (self._slots[p].cell for p in shown if self._slots[p].statements)
                if names := tuple(cell.source_name for cell in cells if cell):
                    checkpoints.append(Checkpoint(ends[max(shown) + 1], task.id, cells=names))
            elif task.kind == "tests" or span.definition:
                fallbacks = iter_fallback_positions(task, span, self._slots)
                checkpoint = Checkpoint(
                    index=ends[span.stop],
                    item=task.id,
                    name="" if task.kind == "tests" else task.names[0],
                    start_index=starts[span.start] if span.is_in_own_cell else ends[span.stop],
                    fallbacks=tuple((ends[stop], is_certain) for stop, is_certain in fallbacks),
                )
                checkpoints.append(checkpoint)
        checkpoints.sort(key=lambda checkpoint: checkpoint.index)
        program = replace(self._program, statements=statements)
        return EntryPoint(program, [point.item for point in checkpoints], checkpoints=checkpoints)


def choose_work(codebase: Codebase, sheet: Sheet) -> tuple[NotebookWork | None, list[str]]:
    """Return the file that answers most of `sheet`, and a warning for each rival to it."""
    paths = [
        path
        for path, document in codebase.documents.items()
        if (not document.is_script or path in codebase.candidate_paths)
        and posixpath.basename(path) not in sheet.data_files
    ]
    works = [NotebookWork(codebase, path, sheet) for path in paths]
    if len(works) < 2:
        return next(iter(works), None), []
    modification_ranks = rank_by_modification_time(codebase.files)

    def compute_rank(work: NotebookWork) -> tuple[int, ...]:
        is_starter_based = 2 * work.matched_cell_count >= max(w.matched_cell_count for w in works)
        answer_count = len(work.definitions) + sum(map(bool, work.written_answers.values()))
        has_starter_name = posixpath.basename(work.path) == f"{sheet.name}.ipynb"
        is_used = bool(work.definitions)
        return (
            is_used,
            is_starter_based,
            answer_count,
            modification_ranks[work.path],
            has_starter_name,
        )

    best, *others = sorted(works, key=compute_rank, reverse=True)
    modules = codebase.find_local_modules([codebase.load_program(best.path)])
    warnings = []
    for other in others:
        differing = [
            name
            for name, definition in other.definitions.items()
            if name not in best.definitions or best.definitions[name].source != definition.source
        ]
        if differing and other.path not in modules:
            warnings.append(
                f"{best.path} and {other.path} hold different answers for {', '.join(differing)}. "
                f"{best.path} was used, because it answers more items, or was saved later."
            )
    return best, warnings
