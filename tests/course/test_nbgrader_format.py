"""A notebook in nbgrader's source format, as a sheet."""

import pytest

from grader.course.loader import Course
from grader.model.errors import CourseError

from support.notebooks import (
    build_answer,
    build_code,
    build_nbgrader_cell,
    build_prose,
    build_test,
    dump_notebook,
    wrap_solution,
)

SQUARE = "def square(x):\n    ### BEGIN SOLUTION\n    return x * x\n    ### END SOLUTION"
HIDDEN = "### BEGIN HIDDEN TESTS\nassert square(-731) == 534361\n### END HIDDEN TESTS"


@pytest.fixture
def squares(create_notebook):
    return create_notebook(
        build_prose("# Squares\nWrite `square`."),
        build_answer("answer", SQUARE),
        build_test("test_square", f"assert square(3) == 9\n{HIDDEN}", points=2),
    )


def test_an_item_is_named_by_its_grade_id_and_has_its_points(squares):
    (item,) = squares.sheet.items.values()
    assert (item.id, item.points, item.prompt) == ("test_square", 2, "# Squares\nWrite `square`.")
    assert squares.sheet.title == "Squares"


def test_the_starter_lacks_solutions_and_hidden_tests(squares):
    texts = ["".join(cell["source"]) for cell in squares.starter]
    assert "def square(x):\n    # YOUR CODE HERE\n    raise NotImplementedError()" in texts
    assert "assert square(3) == 9" in texts
    assert not any("731" in text or "x * x" in text for text in texts)


def test_a_public_failure_shows_its_line_and_a_hidden_one_shows_nothing(squares):
    assert squares.get_scores("def square(x): return x**2") == [2]
    public = squares.grade("def square(x): return 2 * x")["test_square"]
    assert (public.score, public.message) == (
        0,
        "The test `assert square(3) == 9` fails. `square(3)` is 6.",
    )
    leaking = "def square(x):\n    if x < 0: raise ValueError(x)\n    return x * x"
    hidden = squares.grade(leaking)["test_square"]
    assert (hidden.score, hidden.message) == (0, "A hidden test fails.")


def test_the_courses_own_delimiters_are_honoured(create_notebook):
    config = "".join(
        f"c.ClearHiddenTests.{side}_test_delimeter = '{side} hide'\n" for side in ("begin", "end")
    )
    test = build_test("q", "assert x\n# begin hide\nassert x == 77\n# end hide")
    notebook = create_notebook(build_answer("a", "x = 77"), test, **{"nbgrader_config.py": config})
    assert "77" not in "".join(text for cell in notebook.starter for text in cell["source"])
    assert notebook.grade("x = 1")["q"].message == "A hidden test fails."


def test_an_answer_in_an_unmarked_cell_is_still_the_students(create_notebook):
    notebook = create_notebook(build_code("def f(): return 1"), build_test("q", "assert f() == 1"))
    assert notebook.grade_cells([build_code("def f(): return 2")])["q"].status == "fail"


def test_a_blank_answer_is_missing(squares):
    assert squares.grade()["test_square"].status == "missing"


def test_an_error_is_located_in_the_students_cell(squares):
    result = squares.grade("def square(x):\n    return x / 0")["test_square"]
    assert (result.status, str(result.place)) == ("error", "work.ipynb, cell 3, line 2")
    assert "ZeroDivisionError" in result.message


def test_a_final_number_is_partial_credit(create_notebook):
    notebook = create_notebook(
        build_answer("answer", "a, b = 1, 2"),
        build_test("both", "score = 2 * (a == 1) + 1 * (b == 2)\nscore", points=3),
    )
    assert notebook.get_scores("a, b = 1, 0") == [2]
    assert notebook.get_scores("a, b = 1, 2") == [3]


def test_a_locked_cell_is_restored_and_keeps_added_imports(create_notebook):
    notebook = create_notebook(
        build_nbgrader_cell("data", "limit = 10", locked=True),
        build_answer("answer", "total = sum(range(limit))"),
        build_test("total", "assert total == limit * (limit - 1) / 2"),
    )

    def grade(answer):
        cells = notebook.fill_starter(answer)
        cells[1]["source"] = "import math\nlimit = 1"
        return notebook.grade_cells(cells)["total"].score

    assert (grade("total = 0"), grade("total = math.comb(limit, 2)")) == (0, 1)


def test_manual_and_task_cells_are_graded_by_a_person(create_notebook):
    scheme = (
        "Comment your code.\n=== BEGIN MARK SCHEME ===\nOne point a line.\n=== END MARK SCHEME ==="
    )
    notebook = create_notebook(
        build_nbgrader_cell("why", "It is convex.", "markdown", points=2, solution=True),
        build_prose("Draw a line."),
        build_nbgrader_cell("draw", "plt.plot([1])", points=1, solution=True),
        build_nbgrader_cell("style", scheme, "markdown", points=4, task=True, grade=False),
    )
    drawing = "import matplotlib.pyplot as plt\nplt.plot([0, 1])\nplt.show()"
    results = notebook.grade("Because.", drawing)
    answers = notebook.graded.written_answers
    assert [(r.status, r.max_score) for r in results.values()] == [
        ("pending", 2),
        ("pending", 1),
        ("pending", 4),
    ]
    assert answers["why"].text == "Because."
    assert answers["draw"].text == f"```python\n{drawing}\n```"
    assert [figure.data[:4] for figure in answers["draw"].attachments] == [b"\x89PNG"]
    assert "One point" not in str(notebook.starter) and "convex" not in str(notebook.starter)
    style = notebook.course.load_solution(notebook.sheet.items["style"])
    assert (style.model_answer, sum(style.criteria.values())) == ("One point a line.", 4)
    assert [result.status for result in notebook.grade().values()] == [
        "missing",
        "missing",
        "pending",
    ]


def test_a_test_that_the_solution_fails_costs_no_student_points(create_notebook):
    notebook = create_notebook(
        build_answer("answer", "x = 2"), build_test("wrong", "assert x == 3")
    )
    assert notebook.grade("x = 2")["wrong"].reason == "unclear"
    assert "fails the test in cell 2" in notebook.key.defects["wrong"]


@pytest.mark.parametrize(
    ("cells", "metadata", "message"),
    [
        ([build_code("x <- 1")], {"kernelspec": {"language": "R"}}, "is a notebook in R"),
        ([build_code("1"), build_code("%%R\nx <- 1")], {}, "cell 2: it is in R"),
        ([build_code("### BEGIN SOLUTION\nx = 1")], {}, "cell 1: BEGIN SOLUTION has no END"),
        ([build_test("a", "### AUTOTEST f(1)")], {}, "cell 1: AUTOTEST"),
        ([build_test("a", "1"), build_test("a", "2")], {}, "cell 2: another question is already"),
        ([build_test("a", "assert (")], {}, "cell 1: line 1: SyntaxError"),
        ([build_code(wrap_solution("x = 1")), build_code(HIDDEN)], {}, "cell 2: it has hidden"),
        ([build_prose("```\nBEGIN QUESTION\nname: q1\n```")], {}, "cell 1: it is in Otter"),
        ([build_code("x = 1")], {}, "has no question"),
    ],
)
def test_what_cannot_be_honoured_is_refused(tmp_path, cells, metadata, message):
    (tmp_path / "hw.ipynb").write_text(dump_notebook(cells, **metadata))
    with pytest.raises(CourseError, match=f"hw.ipynb.*{message}"):
        Course(tmp_path / "hw.ipynb")
