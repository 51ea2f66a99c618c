"""Finds the files beside a notebook that belong to it. Its directory may hold anything else."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from grader.course.settings import FILE_NAME
from grader.model.errors import CourseError
from grader.model.source_notebook import SourceNotebook
from grader.parsing.text import decode_text

MAX_FILES = 20_000
_OUTPUT_MARKERS = {"results.sqlite", ".release.json"}  # in the directory of a batch or of a release
_IMPORT = re.compile(r"^\s*(?:from +([\w.]+)|import +([\w., ]+))", re.M)
_FILE_LITERAL = re.compile(r"""["'][\w ./-]+\.\w+["']""")
# A string that starts with a directory, or that is a bare name on a line about paths.
_DIRECTORY_LITERAL = re.compile(
    r"""["'](?:\./)?([\w .-]+)/|(?:path|dir|folder|walk)[^\n"']*["'](?:\./)?([\w .-]+)["']""", re.I
)
_WRITE_CALL = re.compile(
    r"""\.(?:to_\w+|save\w*|imwrite)\([^)\n]*|open\([^)\n]*["'][wax]b?\+?["']|%%writefile.*"""
)
_LINK = re.compile(r"""\]\([^)]*\)|src *= *["'][^"']*""")
_OUTSIDE_PATH = re.compile(r"""["'(](\.\./[\w ./-]*\w)""")


@dataclass(frozen=True)
class DataFiles:
    """The content of a notebook's files, by relative path."""

    public: dict[str, bytes]  # in the hand-out, and beside every submission
    secret: dict[str, bytes]  # only the solution and the hidden tests name them


def read_data_files(directory: Path, notebook: SourceNotebook) -> DataFiles:
    """Return the files in `directory` that `notebook` names, except those that it writes."""
    tests = [test for task in notebook.tasks for test in task.tests]
    solution = "\n".join([*(c.solution or "" for c in notebook.cells), *(t.source for t in tests)])
    public_tests = (test.source for test in tests if not test.hidden_lines)
    starter = "\n".join([*(cell.starter or "" for cell in notebook.cells), *public_tests])
    listed_names = *notebook.listed_files, *notebook.listed_secret_files
    paths = _list_candidates(directory, unquote(" ".join([solution, starter, *listed_names])))
    written = set(_iter_named(" ".join(_WRITE_CALL.findall(solution)), paths))
    paths -= written.difference(_iter_named(" ".join(_LINK.findall(starter)), written))
    listed = _select_listed(notebook.listed_files, paths)
    listed_secret = _select_listed(notebook.listed_secret_files, paths) - listed
    public = _read_named(directory, starter, paths - listed_secret, listed)
    for name, data in public.items():
        if name.endswith(".py") and re.search(rb"# ?(BEGIN )?SOLUTION", data):
            raise CourseError(f"{name} has a solution, and students would get it: move that code.")
    return DataFiles(public, _read_named(directory, solution, paths - public.keys(), listed_secret))


def iter_file_notices(directory: Path, notebook: SourceNotebook, files: DataFiles) -> Iterator[str]:
    """Yield a notice for each file that a cell needs, and students will not have."""
    for cell in notebook.cells:
        for path in _iter_named(cell.solution or "", files.secret) if cell.is_code_answer else ():
            advice = "Students lack it, unless the prompt names it."
            yield f"Cell {cell.number}: only the solution names {path}. {advice}"
        for path in sorted(set(_OUTSIDE_PATH.findall(cell.solution or ""))):
            if os.path.exists(directory / path):
                advice = "Put it beside the notebook."
                yield f"Cell {cell.number}: students and grading lack {path}. {advice}"


def _list_candidates(directory: Path, text: str) -> set[str]:
    """Return the files in `directory`, and under those of its subdirectories that `text` names."""

    def iter_paths() -> Iterator[str]:
        for root, directories, names in os.walk(directory, followlinks=True):
            parent = PurePosixPath(Path(root).relative_to(directory).as_posix())
            if parent.parts and _OUTPUT_MARKERS.intersection(names):
                directories.clear()
                continue
            directories[:] = [
                name
                for name in directories
                if name[0] not in "._" and (parent.parts or _is_mentioned(name, text))
            ]
            yield from (
                str(parent / name)
                for name in names
                if name[0] != "." and name != FILE_NAME and not name.lower().endswith(".ipynb")
            )

    return set(islice(iter_paths(), MAX_FILES))


def _read_named(directory: Path, text: str, paths: set[str], listed: set[str]) -> dict[str, bytes]:
    """Read `listed`, and those of `paths` that `text` names, directly or through a module."""
    files: dict[str, bytes] = {}
    found = listed | set(_iter_named(text, paths))
    while found:
        files |= {name: (directory / name).read_bytes() for name in found}
        modules = (decode_text(files[name]) for name in found if name.endswith(".py"))
        found = set(_iter_named("\n".join(modules), paths - files.keys()))
    return dict(sorted(files.items()))


def _select_listed(listed: list[str], paths: Iterable[str]) -> set[str]:
    return {path for path in paths if any(map(PurePosixPath(path).is_relative_to, listed))}


def _is_mentioned(name: str, text: str) -> bool:
    return name in text and bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", text))


def _iter_named(text: str, paths: Collection[str]) -> Iterator[str]:
    """Yield those of `paths` that `text` mentions or imports, or whose whole directory it reads."""
    text = unquote(text)
    modules = set(re.findall(r"\w+", " ".join(map(" ".join, _IMPORT.findall(text)))))
    directories = set(map("".join, _DIRECTORY_LITERAL.findall(_FILE_LITERAL.sub("", text))))
    for path in paths:
        top, _, rest = path.partition("/")
        name = path.rpartition("/")[2]
        is_imported = path.endswith(".py") and top.removesuffix(".py") in modules
        if (
            is_imported
            or (rest and top in directories)
            or ("." in name and _is_mentioned(name, text))
        ):
            yield path
