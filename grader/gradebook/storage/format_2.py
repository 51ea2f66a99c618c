"""Migrates a store from format 2, which compressed with zlib and had messages in place of codes.

The texts below are the ones that formats 1 and 2 stored. They must not follow later rewording.
"""

import sqlite3
import zlib

from msgspec import json
from msgspec.structs import replace

from grader.gradebook.records import StoredReport
from grader.gradebook.storage import earlier_attempts
from grader.gradebook.storage.store import Store, compress_blob
from grader.model.report import Report, Result
from grader.model.submission import UnreadableUpload

_UNMARKED_PREFIX = "Not marked: "
_UNLABELLED = (
    "Nothing is labelled as this answer, but some of your text may be it. A person will look."
)


def upgrade_store(connection: sqlite3.Connection, _store: Store) -> None:
    """Recompress every blob, and have all feedback republished without the seed."""
    for table, column, convert in (
        ("contents", "data", bytes),
        ("versions", "listing", _convert_listing),
        ("stored_reports", "record", _convert_report),
        ("stored_reports", "sources", bytes),
        ("open_answers", "writing", bytes),
        ("alike", "matches", bytes),
    ):
        rows = connection.execute(f"SELECT rowid FROM {table} WHERE {column} NOT NULL").fetchall()
        for (row_id,) in rows:  # one at a time, since a class's files may not fit in memory
            query = f"SELECT {column} FROM {table} WHERE rowid = ?"
            data = convert(zlib.decompress(connection.execute(query, [row_id]).fetchone()[0]))
            query = f"UPDATE {table} SET {column} = ? WHERE rowid = ?"
            connection.execute(query, [compress_blob(data), row_id])
    connection.execute(earlier_attempts.SCHEMA)
    connection.execute("UPDATE handins SET unpublished = unpublished + 1")


def _convert_listing(data: bytes) -> bytes:
    listing = json.decode(data)
    return json.encode(UnreadableUpload(listing)) if isinstance(listing, str) else data


def _convert_report(data: bytes) -> bytes:
    stored = json.decode(data, type=StoredReport)
    return json.encode(replace(stored, report=add_codes(stored.report)))


def add_codes(report: Report) -> Report:
    """Return `report` with the fields that formats 1 and 2 expressed only in a message."""
    return replace(report, items=list(map(_add_result_codes, report.items)))


def _add_result_codes(result: Result) -> Result:
    has_cause = result.message.startswith(_UNMARKED_PREFIX)
    return replace(
        result,
        cause=result.message.removeprefix(_UNMARKED_PREFIX) if has_cause else "",
        is_unlabelled=result.message == _UNLABELLED,
        has_suggestion=result.status == "missing" and result.message != "Not answered.",
    )
