"""An arbitrary answer is coerced or rejected, and never raises in the judge."""

import json
import math
import re

import pytest
from hypothesis import given, strategies as st

from grader import Wrong
from grader.answer_key.sheet_key import SheetKey
from grader.coercion.expressions import evaluate_text
from grader.course.loader import Course
from grader.judge.sheet import judge_item
from grader.model.answers import Answer, Outcome
from grader.model.report import Report
from grader.model.values import LabeledTable, SampledFormula
from grader.render import html
from grader.render.serialized import render_json, render_junit
from grader.serialization import codec

from support.samples import ROOT
from support.strategies import ARRAYS, LEAVES, generate_nested, generate_spliced_text


@given(
    generate_spliced_text(
        *"0123456789.,+-*/^()[]{} √½e", "sqrt", "**", r"\frac", "pi", "__", "lambda:"
    )
)
def test_typed_answers(text):
    try:
        value = evaluate_text(text)
    except Wrong as wrong:
        assert "be read" in wrong.message and not re.fullmatch(r"[1-9]\d*", text)
    else:
        assert isinstance(value, float | complex | list)


@given(st.integers(-99, 99), st.integers(1, 99), st.integers(1, 99))
def test_typed_fractions_mean_what_python_means(a, b, c):
    for text in (f"{a}*sqrt({b})/{c}", f"{a}√{b} / {c}", rf"\frac{{{a}\sqrt{{{b}}}}}{{{c}}}"):
        assert math.isclose(evaluate_text(text), a * b**0.5 / c)


CELLS = st.none() | st.floats() | st.integers(-9, 9) | st.sampled_from(["", "north"])
LABELS = st.sampled_from(["", "0", "north", "W", "v", "prime", "power", "order"])
TABLES = st.builds(
    lambda index, names, cell: LabeledTable(index, {name: [cell] * len(index) for name in names}),
    *(st.lists(LABELS, max_size=3), st.lists(LABELS, max_size=2), CELLS),
)
SAMPLES = st.builds(
    lambda z, is_equation: SampledFormula("x", [z] * 47 + [0], is_equation),
    st.complex_numbers(),
    st.booleans(),
)
ANSWERS = generate_nested(
    LEAVES
    | ARRAYS
    | TABLES
    | SAMPLES
    | st.builds(pow, st.just(10), st.just(400))
    | st.dictionaries(LABELS, CELLS)
)


@pytest.mark.parametrize("root", [ROOT, ROOT / "docs/course"])
def test_no_answer_breaks_the_judge(root):
    course = Course(root)
    keys = [SheetKey(course, sheet, 0, limits_memory=False) for sheet in course.sheets.values()]
    items = [(m, item) for m in keys for item in m.items if item.is_automatic]

    @given(st.integers(0, len(items) - 1), ANSWERS)
    def judge(index, value):
        key, item = items[index]
        outcomes = [Outcome(codec.encode(value))] * len(key.get_question(item.id).calls)
        result = judge_item(key, item, Answer(item.id, outcomes), {}).result
        assert not result.is_blocked, result.message
        assert item.kind != "function" or result.score == 0
        report = Report("sheet", 0, [result])
        assert (
            html.render_fragment(report)
            and render_junit(report)
            and json.loads(render_json(report))
        )

    judge()
