"""Names that users' programs and stored results depend on. They may be added to, never changed.

`python tests/test_contract.py >> tests/contract.txt` pins the new ones.
"""

import inspect
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import click
import msgspec
from msgspec import inspect as schema

import grader
from grader.cli import grade
from grader.course.loader import Course
from grader.gradebook import records
from grader.gradebook.storage.store import SCHEMA
from grader.model.picture import Picture, layer
from grader.model.program import SourceLocation
from grader.model.report import CriterionResult, Example, Report, Result
from grader.render.serialized import render_json

PINNED_NAMES = set(Path(__file__).with_name("contract.txt").read_text("utf-8").splitlines())
STORED_RECORDS = {
    "setup": records.Setup,
    "submission": records.SubmissionRecord,
    "report": records.StoredReport,
    "progress": records.BatchProgress,
    "mark": records.ManualGrade,
    "revision": records.CommentRevision,
    "match": records.FragmentMatch,
    "pair": records.SimilarPair,
    "grade": records.FinalGrade,
    "export": records.ExportedGrade,
}


def iter_key_paths(path, value):
    if isinstance(value, list):
        for entry in value:
            yield from iter_key_paths(path, entry)
    elif isinstance(value, dict):
        for key, entry in value.items():
            yield f"{path}.{key}"
            yield from iter_key_paths(f"{path}.{key}", entry)


def iter_json_keys():
    result = Result(
        *("id", "1", "function", "fail", 0, 1),
        place=SourceLocation("hw.py", 1),
        example=Example(*["text"] * len(Example.__struct_fields__)),
        picture=Picture("caption", [layer("dots", [0, 0])]),
        criteria=[CriterionResult("text", 1, True)],
    )
    return iter_key_paths("json report", json.loads(render_json(Report("sheet", 0, [result]))))


def iter_field_paths(path, node):
    """Yield each encoded field name under the type `node`, or its index in an array-like record."""
    if isinstance(node, schema.StructType):
        for index, field in enumerate(node.fields):
            key = f"{index}:{field.name}" if node.array_like else field.encode_name
            yield f"{path}.{key}"
            yield from iter_field_paths(f"{path}.{key}", field.type)
    elif isinstance(node, schema.LiteralType):
        yield from (f"{path}={value}" for value in node.values)
    elif isinstance(node, schema.Type):
        for value in msgspec.structs.astuple(node):
            for child in value if isinstance(value, tuple) else [value]:
                yield from iter_field_paths(path, child)


def iter_stored_names():
    for label, record in STORED_RECORDS.items():
        yield from iter_field_paths(f"stored {label}", schema.type_info(record))
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(SCHEMA)
        query = "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c"
        yield from (f"column {table}.{column}" for table, column in connection.execute(query))


def iter_item_ids():
    course = Course()
    for sheet in course.sheets.values():
        for item in sheet.items.values():
            yield f"item {sheet.name}.{item.id}"
            for mistake in course.load_solution(item).mistakes:
                yield f"mistake {sheet.name}.{item.id}.{mistake.key.name}"


def iter_api_names():
    for name in dir(grader):
        yield f"api {name}"
        if inspect.isfunction(value := getattr(grader, name)):
            yield from (f"api {name}({key})" for key in inspect.signature(value).parameters)
    for record in (grader.Drawing, grader.Picture):
        yield from (f"api {record.__name__}.{field}" for field in record.__struct_fields__)


def iter_command_options():
    for name, command in grade.commands.items():
        for option in command.params:
            if isinstance(option, click.Option):
                yield from (f"command {name} {flag}" for flag in option.opts)


def collect_names():
    sources = iter_json_keys, iter_stored_names, iter_item_ids, iter_api_names, iter_command_options
    return {name for source in sources for name in source()}


def test_no_pinned_name_is_changed_or_removed():
    assert PINNED_NAMES - collect_names() == set()


if __name__ == "__main__":
    for name in sorted(collect_names() - PINNED_NAMES):
        print(name)
