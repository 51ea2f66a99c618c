"""Matches a student's cells to the starter's: by id, then by text, then by position."""

import math
import re
from collections import defaultdict

from grader.course.formats.cells import CODE_STUB
from grader.model.grouping import group_pairs
from grader.model.source_notebook import SourceNotebook
from grader.parsing.text import DocumentCell

MIN_SIMILARITY = 0.5  # below it, a cell is the student's own and not an edited one
MAX_CANDIDATES = 50  # between two matched cells
_COMMENT = re.compile(r"<!--.*?-->")  # Otter adds these to its starter
_DEFINITION = re.compile(r"^(?:def|class) +(\w+)|^(\w+) *=(?!=)", re.M)
_STUB_WORDS = set(re.findall(r"\w+", CODE_STUB))


def normalize_text(text: str) -> str:
    return "".join(_COMMENT.sub("", text).split())


class CellMatcher:
    """Indexes the starter of `notebook` once, for any number of submissions."""

    def __init__(self, notebook: SourceNotebook) -> None:
        self._cells = {i: c for i, c in enumerate(notebook.cells) if c.starter is not None}
        self._words = {i: _find_words(cell.starter or "") for i, cell in self._cells.items()}
        self._names: dict[int, set[str]] = {}  # of the answers in each cell
        for task in notebook.tasks:
            for index in self._cells.keys() & task.answer_cells:
                self._words[index].update(task.names)
                self._names.setdefault(index, set()).update(task.names)
        cells_by_name = group_pairs((n, i) for i, names in self._names.items() for n in names)
        given = "\n".join(c.starter or "" for c in self._cells.values() if c.role != "answer")
        shared = set(map("".join, _DEFINITION.findall(given)))
        self._cell_by_name = {
            n: i[0] for n, i in cells_by_name.items() if not (i[1:] or n in shared)
        }
        indices_by_key: dict[str, list[int]] = defaultdict(list)
        for index, cell in self._cells.items():
            for key in _list_keys(cell.grade_id, cell.id, cell.kind, cell.starter or ""):
                indices_by_key[key].append(index)
        self._index_by_key = {k: v[0] for k, v in indices_by_key.items() if len(v) == 1}

    def identify_cell(self, cell: DocumentCell) -> int | None:
        """Return the index of the starter's cell of which `cell` is an instance or a copy."""
        keys = _list_keys(cell.grade_id, cell.id, cell.kind, cell.text)
        return next((self._index_by_key[key] for key in keys if key in self._index_by_key), None)

    def match_cells(self, cells: list[DocumentCell]) -> dict[int, int]:
        """Return, by the index of a starter's cell, the position in `cells` of its instance."""
        identities = list(map(self.identify_cell, cells))
        copies: dict[int, list[int]] = defaultdict(list)
        for position, index in enumerate(identities):
            if index is not None:
                copies[index].append(position)
        matches = {index: found[0] for index, found in copies.items() if len(found) == 1}
        for index, found in sorted(copies.items()):
            gap = self._find_gap(index, matches, len(cells))
            matches.setdefault(index, next((p for p in found if p in gap), found[0]))
        # Then prose and given code, which bound the gaps in which the answers stand.
        answers = [index for index, cell in self._cells.items() if cell.role == "answer"]
        self._fill_gaps([index for index in self._cells if index not in answers], cells, matches)
        self._match_definitions(cells, matches)
        self._fill_gaps(answers, cells, matches)
        return matches

    def _match_definitions(self, cells: list[DocumentCell], matches: dict[int, int]) -> None:
        """Match each answer's cell to the first free cell that defines a name of only that one."""
        taken = set(matches.values())
        for position, cell in enumerate(cells):
            if position not in taken and cell.kind == "code":
                names = map("".join, _DEFINITION.findall(cell.text))
                indices = (self._cell_by_name[n] for n in names if n in self._cell_by_name)
                if (index := next((i for i in indices if i not in matches), None)) is not None:
                    matches[index] = position

    def _fill_gaps(
        self, indices: list[int], cells: list[DocumentCell], matches: dict[int, int]
    ) -> None:
        for index in (index for index in indices if index not in matches):
            taken = set(matches.values())
            gap = self._find_gap(index, matches, len(cells))[:MAX_CANDIDATES]
            free = {position: cells[position] for position in gap if position not in taken}
            if (chosen := self._choose_candidate(index, free, matches)) is not None:
                matches[index] = chosen

    def _find_gap(self, index: int, matches: dict[int, int], cell_count: int) -> range:
        """Return the positions between the instances of the nearest cells around `index`."""
        before = max((other for other in matches if other < index), default=None)
        start = 0 if before is None else matches[before] + 1
        later = (p for other, p in matches.items() if other > index and p >= start)
        return range(start, min(later, default=cell_count))

    def _choose_candidate(
        self, index: int, candidates: dict[int, DocumentCell], matches: dict[int, int]
    ) -> int | None:
        """Return the position of the candidate that is most like the starter's cell at `index`."""
        cell, words = self._cells[index], self._words[index]
        is_code = cell.kind == "code"
        found = {
            p: _find_words(c.text) for p, c in candidates.items() if (c.kind == "code") == is_code
        }
        if cell.role != "answer":
            similarities = {
                p: len(words & own) / (len(words | own) or 1) for p, own in found.items()
            }
            best = max(found, key=similarities.__getitem__, default=None)
            return best if best is not None and similarities[best] >= MIN_SIMILARITY else None
        # Leave a cell for each later answer in the same gap.
        end = min((other for other in matches if other > index), default=math.inf)
        later = [
            c for other, c in self._cells.items() if index < other < end and c.role == "answer"
        ]
        count = max(len(found) - sum(other.kind == cell.kind for other in later), 1)
        best = max(list(found)[:count], key=lambda p: len(words & found[p]), default=None)
        # With no matched cell above it, only its names show that it belongs to this sheet.
        previous = max((other for other in self._cells if other < index), default=None)
        has_name = best is not None and not found[best].isdisjoint(self._names.get(index, ()))
        return best if has_name or previous in matches else None


def _list_keys(grade_id: str, cell_id: str, kind: str, text: str) -> list[str]:
    """Return the keys that identify a cell, most reliable first."""
    keys = {"grade_id": grade_id, "id": cell_id, kind: normalize_text(text)}
    return [f"{label} {key}" for label, key in keys.items() if key]


def _find_words(text: str) -> set[str]:
    return set(re.findall(r"\w+", _COMMENT.sub("", text[:20_000]))) - _STUB_WORDS
