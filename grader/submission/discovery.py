"""Finds and reads the files that `grade PATH` grades."""

import os
import posixpath
import re
from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from pathlib import Path

from grader.files.archives import (
    CODE_SUFFIXES,
    FileEntry,
    create_file_entry,
    has_suffix,
    is_unsafe_path,
    iter_directory_entries,
    read_entries,
)
from grader.model.errors import SubmissionError
from grader.model.limits import Limits
from grader.model.submission import Files
from grader.parsing.documents import read_document

# Matched as text, and not parsed, so that code within a magic or a string counts too.
_IMPORT = re.compile(r"^\s*(?:lazy\s+)?(?:from\s+([\w.]+)|import\s+([\w., ]+))", re.M)
_PATH_MAGIC = re.compile(
    r"""^\s*%?(run|cd|pushd)
    (?:[ ]+-\w)*                          # options
    [ ]+("[^"\n]+"|'[^'\n]+'|[^\s=]+)     # a path
    """,
    re.M | re.X,
)
_DATA_FILE_LITERAL = re.compile(
    r"""["'](
        (?:[\w .-]{1,80}/){0,4}           # directories
        \w[\w .-]{0,200}\.(?:csv|tsv|txt|npy|npz|mat|data?|json)
    )["']""",
    re.X,
)


def read_submission_files(
    path: Path, limits: Limits, excluded_paths: Collection[Path] = ()
) -> Files:
    """Read `path`: a directory, a zip archive, or a code file with the files that it uses."""
    try:
        if path.is_dir():
            entries = list(islice(iter_directory_entries(path, excluded_paths), limits.files + 1))
        elif not path.exists():
            raise SubmissionError(f"There is no file or directory named {path}.")
        elif has_suffix(path.name, ".zip"):
            entries = [create_file_entry(path.resolve(), path.name)]
        elif has_suffix(path.name, *CODE_SUFFIXES):
            return read_with_dependencies(
                create_file_entry(path.resolve(), path.name), path.parent, limits
            )
        else:
            raise SubmissionError(f"{path} is not a directory, a .py, an .ipynb or a .zip.")
    except OSError as error:
        raise SubmissionError(f"{error.filename} cannot be read: {error.strerror}.") from error
    files = read_entries(entries, limits)
    if not files:
        raise SubmissionError(f"{path} is empty: it should hold a .py or an .ipynb file.")
    return files


def read_with_dependencies(root_entry: FileEntry, directory: Path, limits: Limits) -> Files:
    """Read `root_entry` and the modules, scripts and data in `directory` that it refers to."""
    # The directory may hold unrelated files, as Downloads does, so it is not read in full.
    entries: dict[str, FileEntry] = {root_entry.name: root_entry}
    search_directories, stack = {""}, [root_entry.name]
    while stack:
        entry = entries[stack.pop()]
        code = _read_code(entry, limits)
        search_directories.update(
            target for magic, target in _find_path_magics(code) if magic != "run"
        )
        names = {
            posixpath.join(search_directory, name)
            for search_directory in search_directories
            for name in _find_referenced_paths(code)
        }
        for name in sorted(set(map(posixpath.normpath, names)) - set(entries)):
            path = directory / name
            is_file = not is_unsafe_path(name) and os.path.isfile(path)
            if is_file and path.resolve() == directory.resolve() / name:
                entries[name] = create_file_entry(path, name)
                if has_suffix(name, *CODE_SUFFIXES):
                    stack.append(name)
    return read_entries(list(entries.values()), limits)


def _read_code(entry: FileEntry, limits: Limits) -> str:
    """Return all the code in `entry`, or "" if it cannot be read."""
    sources: list[str] = []
    with suppress(SubmissionError):  # reported later, when the submission is parsed
        for name, file in read_entries([entry], limits).items():
            sources += read_document(name, file.data).sources.values()
    return "\n".join(sources)


def _find_path_magics(code: str) -> list[tuple[str, str]]:
    """Return the name and target path of each `%run`, `%cd` and `%pushd` in `code`."""
    return [
        (magic, target.strip("\"'").replace("\\", "/"))
        for magic, target in _PATH_MAGIC.findall(code)
    ]


def _find_referenced_paths(code: str) -> set[str]:
    """Return the relative paths that the imports, `%run` magics and literals in `code` may mean."""
    imports = " ".join(" ".join(groups) for groups in _IMPORT.findall(code))
    modules = [module.replace(".", "/") for module in re.findall(r"\w[\w.]*", imports)]
    scripts = [target for magic, target in _find_path_magics(code) if magic == "run"]
    return {
        *(module + suffix for module in modules for suffix in (".py", "/__init__.py")),
        *(script + suffix for script in scripts for suffix in ("", *CODE_SUFFIXES)),
        *_DATA_FILE_LITERAL.findall(code),
    }
