"""Reads a code file as a notebook or a script, according to its content."""

import re
from itertools import islice

from grader.files.archives import has_suffix
from grader.model.errors import SubmissionError
from grader.model.limits import MIB
from grader.parsing.notebooks import read_notebook
from grader.parsing.scripts import read_script
from grader.parsing.text import Document

MAX_CODE_BYTES = 2 * MIB
MAX_LINES = 50_000
MAX_TOKENS = 400_000  # parsing takes about a kilobyte for each
_TOKEN = re.compile(r"[\w.]+|[^\w\s,)\]}]")
_MERGE_CONFLICT = re.compile(rb"^<{7} .*$(?s:.*?)^>{7} ", re.M)
_PYTHON_STATEMENT = re.compile(rb"^(?:def |class |import |from \S+ import |\w+ *= )", re.M)
_OTHER_FORMATS = (
    (b"%pdf", "a PDF"),
    ((b"<!doctype", b"<html", b"<head", b"<meta"), "a web page"),
    (b"pk\x03\x04", "a zip archive or a Word document"),
    (b"{\\rtf", "rich text"),
)


def read_document(name: str, data: bytes) -> Document:
    """Parse the file `name`. Raise `SubmissionError` if it is too large, damaged or not code."""
    header = data[:200].removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    for signatures, format_name in _OTHER_FORMATS:
        if header.startswith(signatures):
            raise SubmissionError(
                f"{name} is {format_name} under another name: submit the code itself."
            )
    if b"<<<<<<< " in data and _MERGE_CONFLICT.match(data, data.find(b"\n<<<<<<< ") + 1):
        raise SubmissionError(f"{name} has merge-conflict markers (<<<<<<<): resolve the merge.")
    if _is_notebook(name, header, data):
        document = read_notebook(name, data, MAX_CODE_BYTES)
    elif len(data) > MAX_CODE_BYTES:
        raise SubmissionError(f"{name} has over 2 MiB of code, the limit: move data to a file.")
    else:
        document = read_script(name, data)
    _require_within_parse_limits(name, "\n".join(document.sources.values()))
    return document


def _is_notebook(name: str, header: bytes, data: bytes) -> bool:
    """Return whether `data` is a notebook, even if the suffix of `name` says otherwise."""
    if not has_suffix(name, ".ipynb"):
        return bool(re.match(rb'\{\s*"(cells|nbformat)"', header))
    return header.startswith(b"{") or b'"cell_type"' in data or not _PYTHON_STATEMENT.search(data)


def _require_within_parse_limits(name: str, code: str) -> None:
    """Raise `SubmissionError` if `code` has too many lines or tokens.

    Parsing runs outside the student's process and its limits, so its cost is bounded here.
    """
    if code.count("\n") + code.count(";") > MAX_LINES:
        raise SubmissionError(
            f"{name} has over {MAX_LINES:,} lines of code, the limit: move data to a file."
        )
    if len(code) > MAX_TOKENS and next(islice(_TOKEN.finditer(code), MAX_TOKENS, None), None):
        raise SubmissionError(
            f"{name} has over {MAX_TOKENS:,} names, numbers and signs, the limit: "
            "move data to a file."
        )
