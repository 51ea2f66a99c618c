"""The table of what a store keeps of an attempt while another one counts."""

from msgspec import Struct

# `timing` is set once a later attempt arrives, and `results` once a graded one stops counting.
SCHEMA = """
CREATE TABLE earlier_attempts (
    handin INTEGER, digest TEXT, timing TEXT, results BLOB, PRIMARY KEY (handin, digest))
"""


class ArchivedResults(Struct, frozen=True, array_like=True):
    """An attempt's rows of `stored_reports` and `open_answers`, without the submission number."""

    report: bytes
    sources: bytes
    answers: list[tuple[str, str, bytes | None]]
