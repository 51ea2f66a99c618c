"""Restores and dumps the stores that earlier releases wrote."""

import sqlite3
from contextlib import closing

from support.samples import DISTANCE, ROOT, SIGNED_DISTANCE

# The class of format-1-marked.sql.
ENTRIES = {
    f"Example {n}_{n}_assignsubmission_file/hw.py": (SIGNED_DISTANCE if n in (2, 3) else DISTANCE)
    + f'\nex10_proof = "Proof {n}."\n'
    for n in range(1, 7)
} | {"Example 7_7_assignsubmission_file/hw.ipynb": '{"cells": ['}


def restore_store(name, path):
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript((ROOT / f"tests/stores/{name}.sql").read_text())
    return path


def dump_store(path):
    with closing(sqlite3.connect(path)) as connection:
        return [*connection.execute("PRAGMA user_version"), *connection.iterdump()]
