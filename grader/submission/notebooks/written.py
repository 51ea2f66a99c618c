"""Extracts the answers that a person grades: prose, or code with its saved output."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from grader.analysis.codebase import Codebase
from grader.model.answers import Answer
from grader.model.errors import SubmissionError
from grader.model.source_notebook import SourceNotebook, Task
from grader.model.submission import Attachment, WrittenAnswer
from grader.parsing.notebooks import decode_notebook
from grader.parsing.text import DocumentCell
from grader.serialization import codec
from grader.submission.notebooks.checkpoints import AnswerSpan
from grader.submission.notebooks.layout import Slot
from grader.submission.notebooks.matching import normalize_text
from grader.submission.written.answers import split_inline_images
from grader.submission.written.attachments import decode_figures

MAX_OUTPUT_LENGTH = 3000
MIN_COMMENT_WORDS = 6  # a shorter comment only labels its code
SAVED_FIGURE_PREFIX = "saved-"
_SAVED_OUTPUT = "\n\nSaved output:\n\n"
_NO_CELL = "*The student added no cell below this task.*"
_DRAWING = re.compile(r"\b(plt|sns|px|ax\w*)\.\w|\.(plot|hist|scatter|imshow)\b")


class FoundAnswer(NamedTuple):
    answer: WrittenAnswer
    positions: list[int]  # of the slots that it was read from


class WrittenAnswerReader:
    """Reads the written answers in the `slots` of the file at `path`."""

    def __init__(
        self, notebook: SourceNotebook, slots: list[Slot], codebase: Codebase, path: str
    ) -> None:
        self._notebook, self._slots = notebook, slots
        self._saved_cells = []
        if not codebase.documents[path].is_script:
            with suppress(SubmissionError):
                self._saved_cells = decode_notebook(path, codebase.files[path].data).cells

    def read_answer(self, task: Task, span: AnswerSpan, claimed: set[int]) -> FoundAnswer:
        """Return what the student wrote in `span`, or else whatever may be the answer elsewhere.

        `claimed` holds the positions in the spans of all written items.
        """
        own = range(span.start, span.stop)
        if answer := self._read_slots(own):
            is_named = span.is_in_own_cell or not task.answer_cells
            return FoundAnswer(replace(answer, is_named=is_named), list(own))
        cells = (self._notebook.cells[index] for index in task.answer_cells)
        is_code = any(cell.kind == "code" for cell in cells)
        others = [
            p for p, slot in enumerate(self._slots) if p not in claimed and not slot.is_unchanged
        ]
        if is_code:
            draws = _DRAWING.search(task.model_answer)
            others = [p for p in others if self._may_be_code_answer(self._slots[p], bool(draws))]
            answer = self._read_slots(others, includes_any_code=True)
        else:
            prose = [p for p in others if not self._slots[p].statements]
            comments = list(self._iter_added_comments(others))
            answer, others = self._read_slots(prose), prose
            answer = replace(answer, text="\n\n".join(filter(None, [answer.text, *comments])))
        if not (answer or task.answer_cells):  # the work may be in a file, or in an earlier answer
            return FoundAnswer(WrittenAnswer(_NO_CELL), [])
        return FoundAnswer(replace(answer, is_named=not answer), others if answer else [])

    def _may_be_code_answer(self, slot: Slot, must_draw: bool) -> bool:
        if slot.cell is None or slot.cell.kind != "code":
            return False
        return bool(_DRAWING.search(slot.cell.text)) if must_draw else slot.index is None

    def _iter_added_comments(self, positions: list[int]) -> Iterator[str]:
        """Yield the comments that the student added in code cells, if they are long enough."""
        for slot in (self._slots[position] for position in positions):
            if slot.cell and slot.statements:
                given = "" if slot.index is None else self._notebook.cells[slot.index].starter or ""
                lines = re.findall(r"^ *#+(.*)", slot.cell.text, re.M)
                added = "\n".join(line.strip() for line in lines if line not in given)
                yield from [added] if len(added.split()) >= MIN_COMMENT_WORDS else []

    def _is_answer_cell(self, slot: Slot) -> bool:
        return slot.index is not None and self._notebook.cells[slot.index].role == "answer"

    def _read_slots(
        self, positions: Iterable[int], includes_any_code: bool = False
    ) -> WrittenAnswer:
        texts: list[str] = []
        attachments: list[Attachment] = []
        for slot in (self._slots[position] for position in positions):
            if slot.cell is None or slot.is_unchanged or not slot.cell.text.strip():
                continue
            if slot.cell.kind != "code":
                text, figures = self._read_prose(slot.cell, slot.index)
            elif includes_any_code or slot.index is None or self._is_answer_cell(slot):
                text, figures = self._read_code(slot.cell)
            else:
                continue
            texts += [text] if text else []
            attachments += figures
        return WrittenAnswer("\n\n".join(texts), tuple(attachments))

    def _read_prose(self, cell: DocumentCell, index: int | None) -> tuple[str, list[Attachment]]:
        """Return the text of `cell` that the starter's cell at `index` lacks, and its images."""
        origin = None if index is None else self._notebook.cells[index]
        given = set(map(normalize_text, (origin.starter or "" if origin else "").split("\n"))) - {
            ""
        }
        lines = (line for line in cell.text.split("\n") if normalize_text(line) not in given)
        text, bundles = split_inline_images("\n".join(lines))
        pasted = self._saved_cells[cell.number - 1].attachments or {} if self._saved_cells else {}
        bundles += [bundle for name, bundle in pasted.items() if name in text]
        return text.strip() if normalize_text(text) else "", list(decode_figures(bundles))

    def _read_code(self, cell: DocumentCell) -> tuple[str, list[Attachment]]:
        outputs = self._saved_cells[cell.number - 1].outputs or [] if self._saved_cells else []
        text = _fence_text(cell.text, "python")
        if printed := "".join(output.decode_text() for output in outputs).strip():
            text += f"{_SAVED_OUTPUT}{_fence_text(printed[:MAX_OUTPUT_LENGTH], 'text')}"
        figures = decode_figures(output.data.decode_images() for output in outputs if output.data)
        return text, [Attachment(SAVED_FIGURE_PREFIX + f.name, f.data, True) for f in figures]


def add_cell_outputs(written: WrittenAnswer, answer: Answer | None) -> WrittenAnswer:
    """Return `written` with what its code drew here, in place of the figures that it saved.

    What the code printed is added only if the notebook has no saved output.
    """
    outputs: object = []
    with suppress(codec.DecodeError):
        outputs = codec.decode_reply(answer.outcomes[0].value) if answer and answer.outcomes else []
    text = written.text
    drawn: list[Attachment] = []
    for output in outputs if isinstance(outputs, list) else []:
        if isinstance(output, bytes) and output.startswith(b"\x89PNG"):
            drawn.append(Attachment(f"figure-{len(drawn) + 1}.png", output, is_figure=True))
        elif isinstance(output, str) and output.strip() and _SAVED_OUTPUT not in text:
            text += f"\n\nOutput:\n\n{_fence_text(output[:MAX_OUTPUT_LENGTH], 'text')}"
    kept = (
        a for a in written.attachments if not (drawn and a.name.startswith(SAVED_FIGURE_PREFIX))
    )
    return replace(written, text=text, attachments=(*drawn, *kept))


def _fence_text(text: str, language: str) -> str:
    fence = "```"
    while fence in text:
        fence += fence
    return f"{fence}{language}\n{text.strip('\n')}\n{fence}"
