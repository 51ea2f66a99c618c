"""Reads a Jupyter notebook. Its saved text outputs, which may be most of it, are not decoded."""

import codecs
import json
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Raw, Struct, field

from grader.model.errors import SubmissionError
from grader.model.limits import MIB
from grader.parsing.scripts import extract_prose, is_only_prose
from grader.parsing.text import Document, DocumentCell, ProseBlock, join_lines

MAX_CELLS = 20_000
MAX_LINES = 200_000  # of code and prose together
MAX_LENIENT_PARSE_BYTES = 20 * MIB  # `json.loads` needs ten times the file's size in memory
_ACCEPTED_LANGUAGE = re.compile("py|unknown|plain|text|markdown|^$", re.I)
_PYTHON_STATEMENT = re.compile(r"^(?:def \w+\(.*:|from \S+ import |import \w+ as )", re.M)
_GRADE_ID = re.compile(rb'"grade_id"\s*:\s*("[^"\\]*")')
_NULL = Raw(b"null")


class _MimeBundle(Struct, gc=False):
    """The data of a rich output, with each representation still JSON-encoded."""

    png: Raw = field(default=_NULL, name="image/png")
    jpeg: Raw = field(default=_NULL, name="image/jpeg")
    svg: Raw = field(default=_NULL, name="image/svg+xml")
    markdown: Raw = field(default=_NULL, name="text/markdown")
    latex: Raw = field(default=_NULL, name="text/latex")
    plain_text: Raw = field(default=_NULL, name="text/plain")

    def decode_images(self) -> dict[str, str]:
        """Return the images by MIME type, in base64 unless they are SVG."""
        images = {"image/png": self.png, "image/jpeg": self.jpeg, "image/svg+xml": self.svg}
        return {
            mime_type: _decode_lines(data)
            for mime_type, data in images.items()
            if data is not _NULL
        }


class _Output(Struct, gc=False):
    data: _MimeBundle | None = None
    ename: str | None = None
    evalue: Raw = _NULL
    text: Raw = _NULL

    def decode_text(self) -> str:
        """Return the error, the stream's text, or the plain text of a result that has no image."""
        if self.ename:
            return f"{self.ename}: {_decode_lines(self.evalue)}\n"
        if self.data and not self.data.decode_images():
            return _decode_lines(self.data.plain_text)
        return _decode_lines(self.text)


class _Cell(Struct):
    cell_type: str = "raw"
    source: Raw = _NULL
    id: Any = None
    metadata: Raw = _NULL
    execution_count: Any = None
    outputs: list[_Output] | None = None
    attachments: dict[str, dict[str, Any]] | None = None

    def decode_source(self) -> str:
        return _decode_lines(self.source)

    def find_grade_id(self) -> str:
        match = _GRADE_ID.search(self.metadata)
        return _decode_lines(Raw(match[1])) if match else ""


class _Language(Struct):
    name: str | None = None
    language: str | None = None


class _Metadata(Struct):
    kernelspec: _Language | None = None
    language_info: _Language | None = None


class Notebook(Struct):
    """The fields of notebook format 4 that the grader reads."""

    cells: list[_Cell]
    metadata: _Metadata | None = None


def read_notebook(name: str, data: bytes, max_code_length: int) -> Document:
    """Parse the notebook `name`.

    Raise `SubmissionError` if it is invalid, too large or not Python.
    """
    if not data or data.isspace():
        raise SubmissionError(f"{name} is empty: save the notebook again.")
    if data.count(b'"cell_type"') > MAX_CELLS:
        raise SubmissionError(f"{name} has over {MAX_CELLS:,} cells, the limit.")
    notebook = decode_notebook(name, data)
    if sum(bytes(cell.source).count(b"\\n") for cell in notebook.cells) > MAX_LINES:
        raise SubmissionError(f"{name} has over {MAX_LINES:,} lines, the limit.")
    sources, blocks, completed_cells = {}, [], set()
    completed_in_order, latest_count = set(), 0
    cells, code_length = [], 0
    for cell_number, cell in enumerate(notebook.cells, 1):
        text = cell.decode_source()
        source_name = f"{name}, cell {cell_number}"
        identifiers = str(cell.id or ""), cell.find_grade_id()
        cells.append(DocumentCell(cell_number, cell.cell_type, text, source_name, *identifiers))
        if cell.cell_type != "code":
            blocks.append(ProseBlock(text, list((cell.attachments or {}).values())))
            continue
        code_length += len(text)
        if code_length > max_code_length:
            limit = f"{max_code_length / MIB:g} MiB"
            raise SubmissionError(
                f"{name} has over {limit} of code, the limit: move data to a file."
            )
        sources[source_name] = text
        if cell.execution_count and not any(output.ename for output in cell.outputs or []):
            completed_cells.add(source_name)
        if isinstance(cell.execution_count, int) and cell.execution_count >= latest_count:
            latest_count = cell.execution_count
            completed_in_order.update({source_name} & completed_cells)
        blocks += _extract_cell_prose(
            text, [output.data for output in cell.outputs or [] if output.data]
        )
    _require_python(name, notebook.metadata or _Metadata(), sources)
    return Document(
        sources, blocks, False, frozenset(completed_cells), frozenset(completed_in_order), cells
    )


def decode_notebook(name: str, data: bytes) -> Notebook:
    """Decode the file `name`, leaving its texts undecoded. Raise SubmissionError if invalid."""
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(data.removeprefix(codecs.BOM_UTF8), type=Notebook)
    if len(data) > MAX_LENIENT_PARSE_BYTES:
        raise SubmissionError(
            f"{name} is cut off, damaged or in an old format: clear its outputs, and save it again."
        )
    # Jupyter also opens older formats, and JSON that holds NaN or a lone surrogate.
    try:
        content = json.loads(data, parse_constant=str)
    except (ValueError, RecursionError) as error:
        position = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise SubmissionError(
            f"{name} is cut off or damaged{position}: save or download the notebook again."
        ) from error
    try:
        if isinstance(content, dict) and "worksheets" in content:
            content = _upgrade_format(content)
        normalized_json = json.dumps(content, ensure_ascii=False).encode(errors="replace")
        return msgspec.json.decode(normalized_json, type=Notebook)
    except (ValueError, RecursionError) as error:
        raise SubmissionError(f"{name} is not a Jupyter notebook: save it again.") from error


def _decode_lines(lines: Raw) -> str:
    return "" if lines is _NULL else join_lines(json.loads(bytes(lines).decode(errors="replace")))


def _extract_cell_prose(source: str, bundles: list[_MimeBundle]) -> Iterator[ProseBlock]:
    """Yield the prose in `source`, and the Markdown, LaTeX and images in `bundles`."""
    if magic := re.match(r"\s*%%(?:latex|markdown|html)\b", source):
        yield ProseBlock(source[magic.end() :])
        return
    if blocks := list(extract_prose(source.strip())):
        is_prose = is_only_prose(source)
        for block in blocks:
            yield msgspec.structs.replace(block, kind="prose" if is_prose else "remark")
    for bundle in bundles:
        images = bundle.decode_images()
        text = _decode_lines(bundle.markdown) or _decode_lines(bundle.latex)
        if text or images:
            yield ProseBlock(text, [images], "output")


def _upgrade_format(content: dict[str, Any]) -> Any:
    """Return `content` in format 4. Raise ValueError if it is not a notebook."""
    import nbformat  # slow to import, and needed for old formats alone

    try:
        with warnings.catch_warnings(action="ignore"):
            return nbformat.convert(nbformat.reader.reads(json.dumps(content)), 4)
    except Exception as error:  # an invalid field may cause any exception
        raise ValueError("nbformat cannot convert the notebook") from error


def _require_python(name: str, metadata: _Metadata, sources: dict[str, str]) -> None:
    """Raise `SubmissionError` if `metadata` names another language and no source looks like Python.

    Editors record whichever kernel was last selected, so the metadata alone is unreliable.
    """
    kernel = metadata.kernelspec or _Language()
    language = kernel.language or (metadata.language_info or _Language()).name
    language = language or ("R" if kernel.name == "ir" else "")
    if not _ACCEPTED_LANGUAGE.search(language) and not any(
        map(_PYTHON_STATEMENT.search, sources.values())
    ):
        raise SubmissionError(f"{name} is a notebook in {language[:20]}; only Python is graded.")
