"""The cells of an instructor's notebook, and the marked regions that students do not get."""

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from grader.model.source_notebook import CellError, SourceCell

FileReader = Callable[[str], bytes]  # by a path relative to the notebook
CODE_STUB = "# YOUR CODE HERE\nraise NotImplementedError()"
TEXT_STUB = "YOUR ANSWER HERE"
_STAFF_HEADER = re.compile(r"\s*#+ *STAFF *$", re.M)


@dataclass(frozen=True)
class RawCell:
    """A cell as it is saved."""

    number: int
    kind: str
    text: str
    id: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)
    attachments: dict[str, Any] = field(default_factory=dict)
    output: str = ""  # the saved text

    @property
    def is_for_staff(self) -> bool:
        return self.kind == "code" and bool(_STAFF_HEADER.match(self.text))

    def to_source_cell(self, role: Any, starter: str | None, grade_id: str = "") -> SourceCell:
        """Return the cell with `role`. It keeps only the attachments that `starter` shows."""
        attachments = {
            name: bundle for name, bundle in self.attachments.items() if name in (starter or "")
        }
        return SourceCell(
            self.number, self.kind, role, self.text, starter, self.id, grade_id, attachments
        )


@dataclass(frozen=True)
class Regions:
    """The text of a cell, split at the lines that hold `BEGIN label` and `END label`."""

    public_text: str  # with a stub for each region
    secret_text: str
    secret_lines: frozenset[int]  # from 1, with the delimiters


def split_regions(cell: RawCell, label: str, stub: str = "", text: str | None = None) -> Regions:
    """Split `text`, by default that of `cell`. Raises `CellError` on an unmatched delimiter."""
    public: list[str] = []
    secret: list[str] = []
    secret_lines = set()
    is_inside = False
    for number, line in enumerate((cell.text if text is None else text).split("\n"), 1):
        begins, ends = (_is_delimiter(line, f"{word} {label}") for word in ("BEGIN", "END"))
        if (begins and is_inside) or (ends and not (is_inside or begins)):
            raise CellError(cell.number, f"line {number} has no matching BEGIN or END {label}.")
        if begins and stub:
            public.append(textwrap.indent(stub, line[: len(line) - len(line.lstrip())]))
        if begins or is_inside:
            secret_lines.add(number)
        if not (begins or ends):
            (secret if is_inside else public).append(line)
        is_inside = (is_inside or begins) and not ends
    if is_inside:
        raise CellError(cell.number, f"BEGIN {label} has no END {label}.")
    return Regions("\n".join(public), "\n".join(secret), frozenset(secret_lines))


def _is_delimiter(line: str, words: str) -> bool:
    """Return whether `line` holds `words`, or is a comment of only those words in any case."""
    return words in line or line.strip("#=<!->* \t").upper().split() == words.split()


def split_solution(cell: RawCell) -> Regions:
    return split_regions(cell, "SOLUTION", CODE_STUB if cell.kind == "code" else TEXT_STUB)


def format_model_answer(cells: list[SourceCell]) -> str:
    """Return the solutions of `cells` as Markdown."""
    texts = []
    for cell in cells:
        lines = (cell.solution or "").split("\n")
        text = "\n".join(line for line in lines if not re.search("(BEGIN|END) SOLUTION", line))
        if text.strip():
            texts.append(f"```python\n{text}\n```" if cell.kind == "code" else text)
    return "\n\n".join(texts).strip()
