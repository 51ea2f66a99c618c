"""On arbitrary input, a parser returns a result or raises a clear error. The input is seeded."""

import io
import json

import numpy as np
from hypothesis import example, given, strategies as st
from msgspec import msgpack

from grader.analysis.statements import split_program
from grader.model.answers import Answer, Outcome
from grader.model.errors import GraderError
from grader.model.protocol import Event
from grader.model.submission import File
from grader.pipeline import open_codebase
from grader.serialization import codec
from grader.serialization.frames import Channel
from grader.submission.reader import read_submission

from support.samples import (
    DISTANCE,
    build_code_cell as code_cell,
    build_markdown_cell,
    build_notebook,
)
from support.strategies import (
    LEAVES,
    generate_damaged_bytes,
    generate_nested,
    generate_spliced_text,
)

CODE = generate_spliced_text(
    *["def f(x):", "if a:", "else:", "@d", "x = ", "%time ", "%%time", "!ls", "import a, b", "1"],
    *["\n", "\n    ", "\t", "(", ")", "'''", "\\", "#", "\x0c", "\x00", "await x", "return"],
    *["if __name__ == '__main__':", "from . import *", "%run a.py", "from __future__ import x"],
)
NOTEBOOK = build_notebook(DISTANCE, build_markdown_cell("# ex3_proof\nText")).encode()


def list_answered(course, data):
    """Return the names that are read from the notebook `data`, or the error message."""
    try:
        code = open_codebase({"hw.ipynb": File(data)}, course)
        return read_submission(code, course.get_sheet("ps4"), course).answered_items
    except GraderError as error:
        return str(error)


@example(NOTEBOOK)
@given(
    generate_damaged_bytes(NOTEBOOK)
    | generate_nested(LEAVES).map(lambda text: json.dumps(text).encode())
)
def test_notebooks(course, data):
    actual = list_answered(course, data)
    if data == NOTEBOOK:
        assert actual == {"point_plane_distance"}
    elif isinstance(actual, str):
        assert actual.startswith("hw.ipynb ") and actual.endswith(".")
    else:
        assert actual <= {"point_plane_distance"}


@given(st.text(), st.text(), st.booleans(), st.sampled_from([None, 0, 2]))
def test_any_whole_notebook_is_read(course, prose, printed, is_ascii, indent):
    output = {"output_type": "stream", "name": "stdout", "text": printed.splitlines(True)}
    content = json.loads(
        build_notebook(build_markdown_cell(prose), code_cell(DISTANCE, outputs=[output]))
    )
    data = json.dumps(content, ensure_ascii=is_ascii, indent=indent).encode()
    assert list_answered(course, data) == {"point_plane_distance"}


@given(CODE)
def test_an_answer_before_any_code_survives(course, text):
    work = build_notebook({"cell_type": "code", "source": f"ex11_bias = -4\npass\n{text}"})
    code = open_codebase({"hw.ipynb": File(work.encode())}, course)
    statements = read_submission(code, course.get_sheet("ps4"), course).programs[0].statements
    assert (statements[0].defines, statements[0].syntax_error) == (("ex11_bias",), "")


VALID = [
    "a = (1,\n2)",
    "b = '''\nc = 1\n'''",
    "@str\ndef d():\n    pass",
    "if 1:\n e=1\nelse:\n e=2",
]


@given(st.lists(st.sampled_from([*VALID, "oops here", "z = )", "def y(:\n    pass"]), max_size=8))
def test_splitting_keeps_exactly_the_valid_statements(pieces):
    statements = split_program("hw.py", {"hw.py": "\n".join(pieces)}).statements
    kept = [statement.defines[0] for statement in statements if not statement.syntax_error]
    assert kept == ["abde"[VALID.index(piece)] for piece in pieces if piece in VALID]


REPLY = msgpack.encode(Answer("x", [Outcome(codec.encode([np.eye(2), "a"]))]))


def decode_values(data):
    """Return the values in the reply `data`, or None if it is refused."""
    channel = Channel(io.BytesIO(len(data).to_bytes(4) + data), io.BytesIO())
    try:
        event = channel.receive(msgpack.Decoder(Event))
        return [codec.decode_reply(value.value) for value in getattr(event, "outcomes", [])]
    except ValueError, codec.DecodeError:
        return None


@example(REPLY)
@given(generate_damaged_bytes(REPLY))
def test_replies(data):
    values = decode_values(data)
    if data == REPLY:
        assert np.array_equal(values[0][0], np.eye(2)) and values[0][1] == "a"
    elif REPLY.startswith(data):
        assert values is None
