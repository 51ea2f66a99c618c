"""Model answers reach a page only on request, after the deadline, and for its own variant."""

import html
import zipfile

import pytest

from grader.answer_key.sheet_key import SheetKey
from grader.course.loader import Course
from grader.export.solution_texts import format_solution
from grader.model.errors import GraderError

from support.notebooks import (
    build_answer,
    build_code,
    build_nbgrader_cell,
    build_otter_question,
    build_test,
    dump_notebook,
    wrap_solution,
)
from support.results import Results, build_script, create_sums_course
from support.samples import write_files

HIDDEN_TEST = "### BEGIN HIDDEN TESTS\nassert double(987) == 1974\n### END HIDDEN TESTS"
DOUBLE = "def double(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION"


def read_page(results, student):
    with zipfile.ZipFile(results.exported) as archive:
        return html.unescape(archive.read(f"{student}.html").decode())


def format_solutions(course, name):
    sheet = course.get_sheet(name)
    items = list(sheet.items.values())
    return {item.id: format_solution(course, sheet, item, items) for item in items}


def test_model_answers_are_added_only_on_request_after_the_deadline(tmp_path):
    results = Results(tmp_path, create_sums_course(tmp_path / "course"))
    results.run_batch({"ann.py": build_script(3)})
    assert "No --due is stored" in results.export("feedback", model_answers=True)
    page = read_page(results, "ann")
    assert "lambda x: x + 4" in page and "It does." in page and "integers" not in page
    results.export("feedback")
    published = (results.out / "feedback/ann.html").read_text("utf-8")
    assert "Model answers" not in read_page(results, "ann") + published

    extensions = "student,until\nann,2999-01-01\n"
    for late in ({"due": "2999-01-01"}, {"due": "2020-01-01", "extensions": extensions}):
        with pytest.raises(GraderError, match="2999-01-01 23:59"):
            results.export("feedback", percent=0, model_answers=True, **late)
    results.export("feedback", percent=0, due="2020-01-01", model_answers=True)
    create_sums_course(tmp_path / "course", points=(1, 1, 1, 1))
    with pytest.raises(GraderError, match="course has changed"):
        results.export("feedback", model_answers=True)


def test_each_student_gets_the_answers_of_their_own_variant(tmp_path, course):
    results = Results(tmp_path, course)
    manifest = (
        write_files(tmp_path, {"variants.csv": "id,variant\nann,a\nbob,b\n"}) / "variants.csv"
    )
    work = dict.fromkeys(["ann.py", "bob.py", "cy.py"], "ex8_distances = [1, 2, 3]")
    results.run_batch(work, sheet="ps4", only=("8",), manifest=manifest)
    results.export("feedback", model_answers=True)
    key = SheetKey(course, course.get_sheet("ps4"), 1, limits_memory=False)
    for student, variant in (("ann", "a"), ("bob", "b")):
        variant_key = key.get_variant(variant)
        expected = variant_key.compute_reference(variant_key.sheet.items["ex8_distances"])
        assert str(expected.tolist()) in read_page(results, student)
    answers = read_page(results, "cy").partition("Model answers")[2]
    assert "def compute_distance" in answers and "ex8_distances" not in answers


@pytest.mark.parametrize("sheet", ["ps4", "hw2"])
def test_every_built_in_item_has_a_model_answer(course, sheet):
    for text in format_solutions(course, sheet).values():
        assert text and not any(word in text for word in ("@solves", "@mistake", "not available"))


@pytest.mark.parametrize(
    "cells",
    [
        [build_answer("double", DOUBLE), build_test("test", f"assert double(1)\n{HIDDEN_TEST}")],
        [build_nbgrader_cell("double", f"{DOUBLE}\n{HIDDEN_TEST}", points=1, solution=True)],
        build_otter_question(
            "name: q1",
            build_code(DOUBLE.replace("###", "#")),
            tests=["# HIDDEN\nassert double(987) == 1974"],
        ),
        [build_code(wrap_solution("def double(x):\n    return 2 * x")), build_code("double(3)")],
    ],
    ids=["nbgrader", "tests-in-the-answer", "otter", "plain"],
)
def test_a_notebook_shows_its_solution_and_no_hidden_test(tmp_path, cells):
    path = write_files(tmp_path, {"hw.ipynb": dump_notebook(cells)}) / "hw.ipynb"
    (text,) = format_solutions(Course(path), "hw").values()
    assert "return 2 * x" in text and "987" not in text and "SOLUTION" not in text
