"""Compares the files of two attempts, line by line."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import PurePosixPath
from typing import Literal

from grader.files.archives import has_suffix
from grader.model.errors import SubmissionError
from grader.model.submission import File, Files
from grader.parsing.notebooks import decode_notebook
from grader.parsing.text import decode_text

MAX_LINE_COUNT = 5000  # of one file; `SequenceMatcher` takes quadratic time
MAX_LINE_LENGTH = 1000  # a longer line, such as a pasted picture, is cut off for display
CONTEXT_LINE_COUNT = 2
_TEXT_SUFFIXES = ".py", ".md", ".txt", ".tex", ".typ", ".html", ".csv", ".qmd", ".rmd"
DiffLine = tuple[Literal["span", "del", "ins"], str]  # an HTML tag, and its text


@dataclass(frozen=True)
class FileChange:
    path: str
    summary: str
    lines: list[DiffLine]


def list_file_changes(old_files: Files, new_files: Files) -> list[FileChange]:
    """Return a change for each file that differs between `old_files` and `new_files`."""
    renamed = _find_renamed_paths(old_files, new_files)
    changes = []
    for path in sorted((old_files.keys() - renamed.values()) | new_files.keys()):
        old, new = old_files.get(renamed.get(path, path)), new_files.get(path)
        if old and new and old.data == new.data:
            changes += [FileChange(path, "renamed", [])] if path in renamed else []
            continue
        summary = "added" if old is None else "removed" if new is None else "changed"
        summary = "renamed and changed" if path in renamed else summary
        old_lines, new_lines = _extract_lines(path, old), _extract_lines(path, new)
        if old_lines is None or new_lines is None:
            changes.append(FileChange(path, f"{summary}; its text cannot be compared", []))
        elif old and new and old_lines == new_lines:
            changes.append(FileChange(path, f"{summary}, but not in its code or text", []))
        else:
            changes.append(FileChange(path, summary, list(_iter_diff_lines(old_lines, new_lines))))
    return changes


def _find_renamed_paths(old_files: Files, new_files: Files) -> dict[str, str]:
    """Map a new path to an old one, if they are the only added and removed files of a suffix."""
    added, removed = new_files.keys() - old_files.keys(), old_files.keys() - new_files.keys()
    renamed = {}
    for suffix in {PurePosixPath(path).suffix for path in added}:
        new_paths, old_paths = (
            [path for path in paths if PurePosixPath(path).suffix == suffix]
            for paths in (added, removed)
        )
        if len(new_paths) == len(old_paths) == 1:
            renamed[new_paths[0]] = old_paths[0]
    return renamed


def _extract_lines(path: str, file: File | None) -> list[str] | None:
    """Return the lines of `file`, or None if it is binary, damaged or too long."""
    if file is None:
        return []
    lines = None
    if has_suffix(path, ".ipynb"):
        with suppress(SubmissionError):
            cells = decode_notebook(path, file.data).cells
            lines = "\n\n".join(cell.decode_source() for cell in cells).splitlines()
    elif has_suffix(path, *_TEXT_SUFFIXES):
        lines = decode_text(file.data).splitlines()
    return lines if lines is not None and len(lines) <= MAX_LINE_COUNT else None


def _iter_diff_lines(old_lines: list[str], new_lines: list[str]) -> Iterator[DiffLine]:
    def format_lines(prefix: str, lines: list[str]) -> list[str]:
        return [f"{prefix} {line[:MAX_LINE_LENGTH]}" for line in lines]

    hunks = SequenceMatcher(None, old_lines, new_lines).get_grouped_opcodes(CONTEXT_LINE_COUNT)
    for index, hunk in enumerate(hunks):
        if index:
            yield "span", "…"
        for tag, old_start, old_stop, new_start, new_stop in hunk:
            old, new = old_lines[old_start:old_stop], new_lines[new_start:new_stop]
            if tag == "equal":
                yield from (("span", line) for line in format_lines(" ", new))
            else:
                yield from (("del", line) for line in format_lines("-", old))
                yield from (("ins", line) for line in format_lines("+", new))
