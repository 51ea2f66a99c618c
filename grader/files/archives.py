"""Reads a submission's files from a directory or a zip archive, within size limits."""

import io
import os
import re
import stat
import time
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from pathlib import Path

from grader.model.errors import SubmissionError
from grader.model.limits import MIB, Limits
from grader.model.submission import File, Files, UnreadableUpload

CODE_SUFFIXES = (".py", ".ipynb")
MAX_ARCHIVE_DEPTH = 3
MTIME_TOLERANCE_SECONDS = 2.0  # a copy or a checkout writes files in arbitrary order
_IGNORED_PATH = re.compile(
    r"""(^|/)(
        \.[^./][^/]*  # hidden
      | __MACOSX | __pycache__ | node_modules | site-packages | Thumbs\.db | desktop\.ini
    )(/|$)""",
    re.X,
)
_UTF_8_NAME_FLAG = 0x800  # in a zip member's `flag_bits`
_VIRTUAL_ENVIRONMENT_MARKER = re.compile(r"(|.*/)(?:pyvenv\.cfg$|conda-meta/)")
_VIRTUAL_ENVIRONMENT_DIRECTORIES = (
    "bin/",
    "lib/",
    "lib64",
    "include/",
    "share/",
    "etc/",
    "Lib/",
    "Scripts/",
)
_UNSAFE_PATH = re.compile(r"^/|^[A-Za-z]:/|(^|/)\.\.(/|$)|\x00")
_JSON_OBJECT = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"')
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)


@dataclass(frozen=True)
class FileEntry:
    """The metadata of a file on disk or in an archive, and a function that reads it."""

    name: str
    size: int
    modified_at: float
    read: Callable[[], bytes]
    is_link: bool = False
    is_archived: bool = False


def has_suffix(name: str, *suffixes: str) -> bool:
    return name.lower().endswith(suffixes)


def is_ignored_path(name: str) -> bool:
    """Return whether `name` is hidden, or is a cache, an installed package or system metadata."""
    return bool(_IGNORED_PATH.search(name))


def is_unsafe_path(name: str) -> bool:
    """Return whether `name` is absolute, or contains `..` or a null character."""
    return bool(_UNSAFE_PATH.search(name))


def create_file_entry(path: Path, name: str) -> FileEntry:
    """Return the entry `name` for `path`. Anything but a regular file counts as a link."""
    status = path.lstat()
    is_link = not stat.S_ISREG(status.st_mode)
    return FileEntry(name, status.st_size, status.st_mtime, path.read_bytes, is_link)


def iter_directory_entries(
    root: Path, excluded_paths: Collection[Path] = ()
) -> Iterator[FileEntry]:
    """Yield the files under `root`, without ignored paths and virtual environments.

    Links are never followed, since one could point at the solutions.
    """
    stack = [(root.resolve(), "")]
    while stack:
        directory, prefix = stack.pop()
        for child in sorted(os.scandir(directory), key=lambda entry: entry.name):
            path = Path(child.path)
            if is_ignored_path(child.name) or path in excluded_paths:
                continue
            name = prefix + decode_file_name(os.fsencode(child.name))
            if not child.is_dir(follow_symlinks=False):
                yield create_file_entry(path, name)
            elif not any(os.path.exists(path / marker) for marker in ("pyvenv.cfg", "conda-meta")):
                stack.append((path, name + "/"))


def list_zip_entries(source: Path | io.BytesIO, archive_name: str) -> list[FileEntry]:
    """Return the files in the zip archive `source`, which error messages call `archive_name`."""
    try:
        archive = zipfile.ZipFile(source)
    except _ZIP_ERRORS as error:
        raise SubmissionError(
            f"{archive_name} is not a whole zip archive: make it again."
        ) from error

    def read_member(member: zipfile.ZipInfo) -> bytes:
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise SubmissionError(
                f"{archive_name} has an unusual compression: make an ordinary zip."
            )
        try:
            with archive.open(member) as stream:
                return stream.read(member.file_size)  # only the declared size was checked
        except _ZIP_ERRORS as error:
            raise SubmissionError(
                f"{member.filename} in {archive_name} is damaged or has a password: zip it again."
            ) from error

    return [
        FileEntry(
            _normalize_path(_decode_member_name(member)),
            member.file_size,
            time.mktime((*member.date_time, 0, 0, -1)),
            partial(read_member, member),
            stat.S_ISLNK(member.external_attr >> 16),
            is_archived=True,
        )
        for member in archive.infolist()
        if not member.filename.endswith(("/", "\\"))
    ]


def _normalize_path(path: str) -> str:
    """Return `path` with single forward slashes and no `./`. A `..` stays, to be rejected later."""
    return re.sub(r"(^|(?<=/))(\./+)+|(?<=/)/+", "", path.replace("\\", "/"))


def _decode_member_name(member: zipfile.ZipInfo) -> str:
    if member.flag_bits & _UTF_8_NAME_FLAG:
        return member.filename
    return decode_file_name(member.filename.encode("cp437", "replace"))


def decode_file_name(name: bytes) -> str:
    """Decode `name` as UTF-8, or else as code page 437, so that no byte is lost."""
    try:
        return name.decode()  # Canvas and macOS write UTF-8 without setting the flag
    except UnicodeDecodeError:
        return name.decode("cp437")  # the zip default, which maps every byte


def _drop_ignored_entries(entries: list[FileEntry]) -> list[FileEntry]:
    """Return `entries` without ignored paths and virtual environments. Unsafe paths are kept."""
    markers = (_VIRTUAL_ENVIRONMENT_MARKER.match(entry.name) for entry in entries)
    roots = {match[1] for match in markers if match}
    prefixes = tuple(
        root + directory for root in roots for directory in _VIRTUAL_ENVIRONMENT_DIRECTORIES
    )
    return [
        entry
        for entry in entries
        if is_unsafe_path(entry.name)
        or not (is_ignored_path(entry.name) or entry.name.startswith(prefixes))
    ]


def read_entries(entries: list[FileEntry], limits: Limits) -> Files:
    """Return the content of `entries`, and unpack nested archives that hold submitted work.

    Raise `SubmissionError` if an entry is unsafe or unreadable, or `limits` are exceeded.
    """
    files: Files = {}
    total_bytes = 0
    for _ in range(MAX_ARCHIVE_DEPTH + 1):
        entries = [
            entry
            for entry in _drop_ignored_entries(entries)
            if entry.is_archived or not entry.is_link
        ]
        total_bytes += sum(entry.size for entry in entries)
        _validate_entries(entries, total_bytes, len(files) + len(entries), limits)
        nested_entries: list[FileEntry] = []
        for entry in entries:
            try:
                data = entry.read()
            except OSError as error:
                raise SubmissionError(f"{entry.name} cannot be read: {error.strerror}.") from error
            members = (
                _list_nested_entries(entry, data, entries) if has_suffix(entry.name, ".zip") else []
            )
            nested_entries += members
            _validate_entries(
                [], total_bytes, len(files) + len(_drop_ignored_entries(members)), limits
            )
            if not members:
                files[entry.name] = File(data, entry.modified_at)
        entries = nested_entries
    return _strip_common_directory(_restore_code_suffixes(files))


def _restore_code_suffixes(files: Files) -> Files:
    """Rename code that a browser or an editor saved as, for example, hw.ipynb.json or hw.py.txt."""
    restored: Files = {}
    for name, file in files.items():
        code_name = name
        if has_suffix(name, ".py.txt"):
            code_name = name[: -len(".txt")]
        elif not has_suffix(name, *CODE_SUFFIXES, ".zip") and is_notebook_json(file.data):
            code_name = re.sub(r"(?i)\.ipynb[^/]*$|\.\w+$", "", name) + ".ipynb"
        restored[name if code_name in files or code_name in restored else code_name] = file
    return restored


def is_notebook_json(data: bytes) -> bool:
    return bool(_JSON_OBJECT.match(data)) and b'"cell_type"' in data


def _list_nested_entries(
    archive: FileEntry, data: bytes, siblings: list[FileEntry]
) -> list[FileEntry]:
    """Return the entries of `archive`, or [] if it is a data file for the code among `siblings`."""
    has_sibling_code = any(has_suffix(entry.name, *CODE_SUFFIXES) for entry in siblings)
    if has_sibling_code and not zipfile.is_zipfile(io.BytesIO(data)):
        return []
    members = list_zip_entries(io.BytesIO(data), archive.name)
    if has_sibling_code and not any(
        has_suffix(member.name, *CODE_SUFFIXES, ".pdf") for member in members
    ):
        return []
    directory = archive.name[: -len(".zip")]
    return [
        member
        if is_unsafe_path(member.name)
        else replace(member, name=f"{directory}/{member.name}")
        for member in members
    ]


def _validate_entries(
    entries: list[FileEntry], total_bytes: int, file_count: int, limits: Limits
) -> None:
    """Raise `SubmissionError` if `limits` are exceeded, or an entry is a link or an unsafe path."""
    if total_bytes > limits.unpacked_mib * MIB:
        raise SubmissionError(
            f"The submission unpacks to {total_bytes // MIB:,} MiB, and the limit is "
            f"{limits.unpacked_mib} MiB: leave out large data files."
        )
    if file_count > limits.files:
        raise SubmissionError(f"The submission has more than {limits.files:,} files, the limit.")
    for entry in entries:
        if is_unsafe_path(entry.name):
            raise SubmissionError(f"The archive is refused: {entry.name[:80]} points outside it.")
        if entry.is_link:
            raise SubmissionError(f"The archive is refused: {entry.name[:80]} is a link.")


def _strip_common_directory(files: Files) -> Files:
    common_directory = os.path.commonprefix(list(files)).rpartition("/")[0]
    return {name.removeprefix(f"{common_directory}/"): files[name] for name in sorted(files)}


def rank_by_modification_time(files: Files) -> dict[str, int]:
    """Return each code file's rank, from 0 for the oldest. Nearly equal times share a rank."""
    code_files = sorted(
        (file.modified_at, name) for name, file in files.items() if has_suffix(name, *CODE_SUFFIXES)
    )
    ranks, rank = {}, 0
    for index, (modified_at, name) in enumerate(code_files):
        if index and modified_at - code_files[index - 1][0] > MTIME_TOLERANCE_SECONDS:
            rank += 1
        ranks[name] = rank
    return ranks


def compute_files_digest(files: Files | UnreadableUpload) -> str:
    """Return a digest of all in `files` that can affect a score: names, contents and save order."""
    if isinstance(files, UnreadableUpload):
        return sha256(files.cause.encode()).hexdigest()
    ranks = rank_by_modification_time(files)
    contents = [(name, sha256(file.data).digest(), ranks.get(name)) for name, file in files.items()]
    return sha256(repr(sorted(contents)).encode()).hexdigest()
