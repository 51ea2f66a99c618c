"""Opens a store. It is one self-contained SQLite file, so a copy of it is a backup."""

import sqlite3
from collections.abc import Iterator
from compression.zstd import ZstdError
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from grader.gradebook.storage.migrations import CURRENT_FORMAT, migrate_store, read_format_version
from grader.gradebook.storage.store import Store
from grader.model.errors import GraderError

STORE_FILE_NAME = "results.sqlite"
_APPLICATION_ID = 0x47524144
_PAGE_SIZE = 4096  # bytes; a database of one page has no tables


def resolve_store_path(location: Path) -> Path:
    """Return the store's file, given that file or its results directory."""
    return location if location.is_file() else location / STORE_FILE_NAME


@contextmanager
def open_store(location: Path, create: bool = False) -> Iterator[Store]:
    """Open and migrate the store at `location`, and commit on exit unless there was an error.

    `location` is a results directory or a store's file. With `create`, it must be the file.
    """
    path = location if create else resolve_store_path(location)
    if not create and not path.exists():
        raise GraderError(
            f"{location} holds no results: run `grade batch` with --out {location} first."
        )
    try:
        with closing(sqlite3.connect(path, timeout=60)) as connection:
            store = Store(connection, path)
            if not connection.execute("SELECT 1 FROM sqlite_master").fetchall():
                if not create:
                    raise GraderError(f"{path} is empty: put back a copy of it.")
                with store.open_transaction():
                    store.create_tables()
                    connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                    connection.execute(f"PRAGMA user_version = {CURRENT_FORMAT}")
            if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise GraderError(f"{path} is not a store of results.")
            if read_format_version(connection) != CURRENT_FORMAT:
                migrate_store(connection, store)
            yield store
            connection.commit()
    except (sqlite3.DatabaseError, ZstdError) as error:
        raise GraderError(f"{path} cannot be used: {error}. What was saved is kept.") from error


def require_intact_store(directory: Path) -> None:
    """Raise `GraderError` if `directory` has published grades, but no usable store.

    Those files may then be the last copy of the manual grades.
    """
    path = directory / STORE_FILE_NAME
    if not (directory / "grades.csv").exists() and not any(directory.glob("feedback/*.json")):
        return
    if not path.exists():
        raise GraderError(
            f"{directory} has grades, but no {STORE_FILE_NAME}: "
            "put that back, or choose another --out."
        )
    if path.stat().st_size <= _PAGE_SIZE:
        raise GraderError(
            f"{path} is empty, so the grades and feedback beside it may be the last copy of the "
            "manual grades: put back a copy of it, or choose another --out."
        )


@contextmanager
def lock_results(directory: Path) -> Iterator[None]:
    """Lock `directory` against other batches and exports. Manual grading is not blocked."""
    try:
        with FileLock(directory / ".batch.lock", timeout=0):
            yield
    except Timeout:
        raise GraderError(
            f"Another `grade batch` or `grade export` is writing to {directory}: let it finish."
        ) from None
