"""A store of format 2, as the released version wrote it."""

import json
import sqlite3
import zlib
from compression import zstd
from contextlib import closing

import pytest

from grader.gradebook.storage.connection import open_store
from grader.model.errors import GraderError
from grader.model.submission import UnreadableUpload

from support.results import Results
from support.stores import dump_store, restore_store

# In format-2.sql, a, b and c submitted this and got a manual grade of 1 for `four`. Then b
# submitted it again with an unrelated statement, and c with `configure(4)`.
SOURCE = """def configure(value):
    global shift
    shift = value
configure(3)
def four(x):
    return x + shift
proof = "By induction."
"""


@pytest.fixture
def released(sums_course, tmp_path):
    restore_store("format-2", tmp_path / "out/results.sqlite")
    return Results(tmp_path, sums_course)


def find_flags(results):
    flags = {student: results.read_answer(student, "four")[1].flag for student in "abc"}
    return {student: flag for student, flag in flags.items() if flag}


def test_format_2_keeps_every_grade_and_comment(released):
    released.export("feedback")
    assert released.read_column() == dict.fromkeys("abc", "3")
    assert "Nearly." in (released.out / "feedback/a.html").read_text()
    assert find_flags(released) == {}


def test_a_recomputed_digest_flags_only_changed_code(released):
    released.run_batch({"a.py": f"{SOURCE}unrelated = 1\n"})
    assert find_flags(released) == {"c": "work-changed"}
    released.run_batch({"a.py": SOURCE.replace("(3)", "(2)")})
    assert find_flags(released).keys() == {"a", "c"}


def read_blobs(path, table, column):
    with closing(sqlite3.connect(path)) as connection:
        rows = connection.execute(f"SELECT {column} FROM {table} WHERE {column} NOT NULL")
        return [blob for (blob,) in rows]


def execute(results, query, *values):
    with closing(sqlite3.connect(results.out / "results.sqlite")) as connection, connection:
        connection.execute(query, values)


@pytest.mark.parametrize(
    ("table", "column"),
    [
        ("contents", "data"),
        ("versions", "listing"),
        ("stored_reports", "sources"),
        ("open_answers", "writing"),
        ("alike", "matches"),
    ],
)
def test_each_blob_is_recompressed_with_the_same_content(released, table, column):
    execute(released, "INSERT INTO alike VALUES (1, '{}', ?)", zlib.compress(b"[]"))
    path = released.out / "results.sqlite"
    expected = list(map(zlib.decompress, read_blobs(path, table, column)))
    with open_store(path):
        assert list(map(zstd.decompress, read_blobs(path, table, column))) == expected != []


def test_a_damaged_blob_leaves_the_store_unchanged(released):
    execute(released, "UPDATE stored_reports SET sources = x'00' WHERE handin = 2")
    path = released.out / "results.sqlite"
    expected = dump_store(path)
    with pytest.raises(GraderError, match="damaged"), open_store(path):
        pass
    assert dump_store(path) == expected


def test_an_unreadable_upload_keeps_its_cause(released):
    listing = zlib.compress(b'"a.zip is damaged."')
    execute(released, "UPDATE versions SET listing = ? WHERE handin = 1", listing)
    with open_store(released.out) as store:
        assert store.load_upload(1) == UnreadableUpload("a.zip is damaged.")
        assert store.load_files(1) == {}


@pytest.mark.parametrize("name", ["format-1-marked", "format-2"])
@pytest.mark.parametrize(
    ("status", "message", "expected"),
    [
        ("pending", "Not marked: needs torch", ("needs torch", False, False)),
        ("pending", "Found. A person will mark it.", ("", False, False)),
        (
            "pending",
            "Nothing is labelled as this answer, but some of your text may be it. "
            "A person will look.",
            ("", True, False),
        ),
        ("missing", "Not answered.", ("", False, False)),
        ("missing", "Not answered. You define fuor: should that be four?", ("", False, True)),
    ],
)
def test_a_stored_message_gets_its_code(tmp_path, name, status, message, expected):
    path = restore_store(name, tmp_path / "results.sqlite")
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.create_function("compress", 1, lambda text: zlib.compress(text.encode()))
        connection.create_function("decompress", 1, lambda blob: zlib.decompress(blob).decode())
        if name == "format-2":
            fields = "'$.report.items[0].status', ?, '$.report.items[0].message', ?"
            update = f"stored_reports SET record = compress(json_set(decompress(record), {fields}))"
        else:
            fields = "'$.items[0].status', ?, '$.items[0].message', ?"
            update = f"reports SET record = json_set(record, {fields})"
        connection.execute(f"UPDATE {update}", [status, message])
    with open_store(path) as store:
        result = store.load_report(min(store.load_submissions())).report.items[0]
    assert (result.cause, result.is_unlabelled, result.has_suggestion) == expected
    assert result.message == message


def test_the_codes_stay_out_of_the_json(released):
    released.export("feedback")
    item = json.loads((released.out / "feedback/a.json").read_bytes())["items"][0]
    assert "message" in item and not item.keys() & {"cause", "is_unlabelled", "has_suggestion"}
