"""Splits a submission's files into cells for display, and finds the cell of each item."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from grader.files.archives import CODE_SUFFIXES, has_suffix
from grader.model.errors import SubmissionError
from grader.model.report import Result
from grader.model.submission import Files
from grader.parsing.notebooks import decode_notebook
from grader.parsing.text import decode_text
from grader.review.attachments import render_page
from grader.submission.written.attachments import decode_figures

MAX_OUTPUT_LENGTH = 2000
MAX_PICTURES = 40
_DEFINITION = re.compile(
    r"""^ (?: @ .* \n )*  # decorators
    (?: def[ ] | class[ ] | (?P<name> \w+ ) [ ]* (?: : [^=\n]+ )? = [^=] )""",
    re.MULTILINE | re.VERBOSE,
)
_INSTALL = re.compile(
    r"""distributions\(name="svm-grader"\)|^[ \t]*[%!]pip install""", re.MULTILINE
)
_PASTED_PICTURE = re.compile(r"\(data:image/\w+;base64,((?:[\w+/]{4})*(?:[\w+/=]{4}))\)")


@dataclass
class DisplayCell:
    """A notebook cell or a section of a script, with the results to show beside it."""

    path: str
    text: str
    is_code: bool = True
    number: int | None = None  # in a notebook
    first_line: int = 1
    printed: str = ""
    pictures: list[bytes] = field(default_factory=list)  # JPEG
    items: list[Result] = field(default_factory=list)


def build_cells(files: Files, sources: dict[str, str], item_ids: set[str]) -> list[DisplayCell]:
    """Return the non-empty cells of the code in `files`, executed files first.

    `sources` is the fallback for a file that is not stored, or cannot be decoded.
    """
    cells: list[DisplayCell] = []
    executed_paths = {source_name.partition(", cell ")[0] for source_name in sources}
    for path in sorted(
        {*executed_paths, *files}, key=lambda path: (path not in executed_paths, path)
    ):
        if not has_suffix(path, *CODE_SUFFIXES):
            continue
        if path in files and (notebook_cells := _read_notebook_cells(path, files[path].data)):
            cells += notebook_cells
        elif path in sources or (path in files and has_suffix(path, ".py")):
            text = sources.get(path) or decode_text(files[path].data)
            cells += _split_script(path, text, item_ids)
        else:
            prefix = f"{path}, cell "
            cells += [
                DisplayCell(path, source, number=int(source_name.removeprefix(prefix)))
                for source_name, source in sources.items()
                if source_name.startswith(prefix)
            ]
    return [cell for cell in cells if cell.text.strip() or cell.pictures]


def _split_script(path: str, text: str, item_ids: set[str]) -> Iterator[DisplayCell]:
    """Split the script `text` before each function, class and assignment to one of `item_ids`."""
    starts = [
        definition.start()
        for definition in _DEFINITION.finditer(text)
        if not definition["name"] or definition["name"] in item_ids
    ]
    line = 1
    for start, end in zip([0, *starts], [*starts, len(text)], strict=True):
        yield DisplayCell(path, text[start:end].rstrip(), first_line=line)
        line += text.count("\n", start, end)


def _read_notebook_cells(path: str, data: bytes) -> list[DisplayCell]:
    """Return the cells of the notebook `data` with their outputs, or [] if it cannot be decoded."""
    try:
        notebook = decode_notebook(path, data)
    except SubmissionError:
        return []
    cells = []
    remaining_picture_count = MAX_PICTURES
    for number, stored in enumerate(notebook.cells, 1):
        outputs = stored.outputs or []
        cell = DisplayCell(path, stored.decode_source(), stored.cell_type == "code", number)
        cell.printed = "".join(output.decode_text() for output in outputs)
        if len(cell.printed) > MAX_OUTPUT_LENGTH:
            cell.printed = f"{cell.printed[:MAX_OUTPUT_LENGTH]}\n…"
        mime_bundles = list((stored.attachments or {}).values())
        mime_bundles += [output.data.decode_images() for output in outputs if output.data]
        cell.pictures = _render_pictures(mime_bundles, cell.text, remaining_picture_count)
        remaining_picture_count -= len(cell.pictures)
        cells.append(cell)
    return cells


def _render_pictures(mime_bundles: list[dict[str, Any]], text: str, max_count: int) -> list[bytes]:
    """Return up to `max_count` pictures from `mime_bundles` and `text` as JPEG."""
    pictures = [figure.data for figure in decode_figures(mime_bundles)] + _PASTED_PICTURE.findall(
        text
    )
    images = []
    for picture in pictures[:max_count]:
        with suppress(Exception):  # a damaged picture fails in whichever way its decoder chooses
            data = base64.b64decode(picture) if isinstance(picture, str) else picture
            images.append(render_page(data, is_pdf=False, index=0))
    return images


def count_setup_cells(cells: list[DisplayCell]) -> int:
    """Return the number of `cells` up to the first code cell, if that installs a package.

    Return 0 if any of them has an item beside it.
    """
    count = next((number for number, cell in enumerate(cells, 1) if cell.is_code), 0)
    is_setup = count and _INSTALL.search(cells[count - 1].text)
    return count if is_setup and not any(cell.items for cell in cells[:count]) else 0


def find_item_cell(
    result: Result, answer_text: str, cells: list[DisplayCell]
) -> DisplayCell | None:
    """Return the cell beside which to show `result`, or None.

    This is the last cell that defines the item in the first file that does, or else the cell in
    which `answer_text` starts.
    """
    if result.kind == "tests" and result.place:
        return next((c for c in cells if result.place.unit == f"{c.path}, cell {c.number}"), None)
    name = re.escape(result.id)
    definition = rf"^[ \t]*(?:def|class) {name}\b"
    assignment = rf"^(?:\w+, *)*{name}\b[^=\n(]*=[^=]"
    defines = re.compile(f"{definition}|{assignment}", re.MULTILINE)
    defining_cells = [cell for cell in cells if cell.is_code and defines.search(cell.text)]
    if defining_cells and (not result.is_written or answer_text):
        return [cell for cell in defining_cells if cell.path == defining_cells[0].path][-1]
    first_line = re.sub(r"^`+python\n", "", answer_text.strip()).partition("\n")[0][:80]
    containing_cells = [cell for cell in cells if first_line and first_line in cell.text]
    if len(containing_cells) == 1:
        return containing_cells[0]
    return next((cell for cell in containing_cells if result.id in cell.text), None)
