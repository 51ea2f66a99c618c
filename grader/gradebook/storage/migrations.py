"""Migrates a store from an earlier format, in one transaction."""

import filecmp
import os
import sqlite3
import zlib
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from msgspec import MsgspecError

from grader.gradebook.storage import format_1, format_2
from grader.gradebook.storage.store import Store
from grader.model.errors import GraderError

CURRENT_FORMAT = 3
# Each migrates a store from that format directly to CURRENT_FORMAT, and never commits.
_UPGRADES = {1: format_1.upgrade_store, 2: format_2.upgrade_store}


def read_format_version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def migrate_store(connection: sqlite3.Connection, store: Store) -> None:
    """Back up `store` and migrate it to `CURRENT_FORMAT`. An error leaves it unchanged."""
    if (version := read_format_version(connection)) > CURRENT_FORMAT:
        raise GraderError(f"{store.path} has format {version}, from a newer svm-grader: upgrade.")
    with store.open_transaction():
        version = read_format_version(connection)  # another process may have migrated it meanwhile
        if version == CURRENT_FORMAT:
            return
        _save_backup(store.path, version)
        try:
            _UPGRADES[version](connection, store)
        except (MsgspecError, KeyError, zlib.error) as error:
            raise GraderError(
                f"{store.path} cannot be brought from format {version} to {CURRENT_FORMAT}, "
                "as a record in "
                f"it is damaged ({error}). It is unchanged."
            ) from error
        connection.execute(f"PRAGMA user_version = {CURRENT_FORMAT}")
    with suppress(sqlite3.OperationalError):  # VACUUM only reclaims space
        connection.execute("VACUUM")


def _save_backup(path: Path, version: int) -> None:
    """Copy the store at `path` to a file beside it, without overwriting a different backup."""
    temporary_path = path.with_name(f".{path.name}.part")
    try:
        temporary_path.unlink(missing_ok=True)
        # Through SQLite, since closing a plain handle on the file would give up its lock.
        with (
            closing(sqlite3.connect(path)) as source,
            closing(sqlite3.connect(temporary_path)) as target,
        ):
            source.backup(target)
        temporary_path.chmod(path.stat().st_mode)
        for number in count(1):
            counter_suffix = f"-{number}" if number > 1 else ""
            backup_path = path.with_name(
                f"{path.stem}.format-{version}{counter_suffix}{path.suffix}"
            )
            if not backup_path.exists() or filecmp.cmp(temporary_path, backup_path, shallow=False):
                os.replace(temporary_path, backup_path)
                return
    finally:
        temporary_path.unlink(missing_ok=True)
