"""However a student rearranges a notebook sheet, an error costs only what depends on it."""

import copy

import pytest

from support.notebooks import (
    build_answer,
    build_code,
    build_prose,
    build_test,
    dump_notebook,
    find_cell_index,
    list_scores,
    wrap_solution,
)

ANSWERS = "result = base + 1", "double = 2 * result", "result = base**2"
PROMPTS = "Add one, as `result`.", "Multiply that by two: `double`.", "Square it, as `result`."
TESTS = "assert result == 6", "assert double == 12", "assert result == 25"


@pytest.fixture(params=["nbgrader", "plain"])
def notebook(request, create_notebook):
    cells = [build_code("base = 5")]
    for index, (prompt, answer, test) in enumerate(zip(PROMPTS, ANSWERS, TESTS, strict=True)):
        cells.append(build_prose(prompt))
        if request.param == "plain":
            cells.append(build_code(wrap_solution(answer)))
        else:
            cells += [build_answer(f"a{index}", answer), build_test(f"q{index}", test)]
    return create_notebook(*cells)


def remove_metadata(cells):
    for cell in cells:
        del cell["id"]


def delete_given_code(cells):
    cells[:] = [
        c for c in cells if not "".join(c["source"]).startswith(("base", "assert", "grader"))
    ]


def delete_prose_and_metadata(cells):
    remove_metadata(cells)
    cells[:] = [cell for cell in cells if cell["cell_type"] == "code"]


def move_an_answer_up(cells):
    cells.insert(0, cells.pop(find_cell_index(cells, ANSWERS[1])))


def add_failing_scratch_lines(cells):
    cells[find_cell_index(cells, ANSWERS[0])]["source"] = f"1 / 0\n{ANSWERS[0]}\nundefined"
    cells.insert(2, build_code("def broken(:"))


def answer_in_a_new_cell(cells):
    index = find_cell_index(cells, ANSWERS[1])
    cells[index]["source"] = "# YOUR CODE HERE\nraise NotImplementedError()"
    cells.insert(index + 1, build_code(ANSWERS[1]))


def split_an_answer(cells):
    index = find_cell_index(cells, ANSWERS[1])
    cells[index]["source"] = "double = result"
    cells.insert(index + 1, build_code("double *= 2"))


def copy_a_cell_for_another_answer(cells):
    template = cells[find_cell_index(cells, ANSWERS[0])]
    cells[find_cell_index(cells, ANSWERS[2])] = template | {"source": ANSWERS[2]}


def reuse_names_at_the_end(cells):
    cells.append(build_code("result = double = None"))


@pytest.mark.parametrize(
    "change",
    [
        list,
        remove_metadata,
        delete_given_code,
        delete_prose_and_metadata,
        move_an_answer_up,
        add_failing_scratch_lines,
        answer_in_a_new_cell,
        split_an_answer,
        copy_a_cell_for_another_answer,
        reuse_names_at_the_end,
    ],
)
def test_right_answers_keep_their_points(notebook, change):
    cells = notebook.fill_starter(*ANSWERS)
    change(cells)
    assert list_scores(notebook.grade_cells(cells)) == [1, 1, 1]


def test_an_unanswered_question_does_not_take_another_answer_of_its_name(notebook):
    results = list(notebook.grade(ANSWERS[0], ANSWERS[1], None).values())
    assert [result.status for result in results] == ["pass", "pass", "missing"]


def test_an_edited_test_earns_nothing(notebook):
    cells = notebook.fill_starter("result = 0", "double = 12", ANSWERS[2])
    for cell in cells:
        cell["source"] = "".join(cell["source"]).replace("== 6", "== 0")
    assert list_scores(notebook.grade_cells(cells)) == [0, 1, 1]


def test_a_script_is_read_by_name_and_a_shared_name_goes_to_a_person(notebook):
    results = notebook.grade_files({"hw.py": "\n".join(ANSWERS)})
    assert list_scores(results) == [None, 1, 1]


def test_the_answered_notebook_wins_over_a_blank_copy(notebook):
    blank, answered = copy.deepcopy(notebook.starter), notebook.fill_starter(*ANSWERS)
    files = {"hw.ipynb": dump_notebook(blank), "mine.ipynb": dump_notebook(answered)}
    assert list_scores(notebook.grade_files(files)) == [1, 1, 1]


def test_a_scratch_cell_below_a_value_may_reuse_its_name(create_notebook):
    notebook = create_notebook(build_prose("Find `x`."), build_code(wrap_solution("x = 3")))
    cells = notebook.fill_starter("x = 3")
    cells.insert(find_cell_index(cells, "x = 3") + 1, build_code("x = [1, 2]"))
    assert list_scores(notebook.grade_cells(cells)) == [1]


def test_a_later_answer_may_use_a_name_from_a_public_test(create_notebook):
    notebook = create_notebook(
        build_answer("a1", "x = 1"),
        build_test("q1", "from math import sqrt\nside = 9\nassert x == 1"),
        build_answer("a2", "y = 3"),
        build_test("q2", "assert y == sqrt(side)"),
    )
    assert notebook.get_scores("x = 0", "y = sqrt(side)") == [0, 1]


def test_a_correction_further_down_counts_unless_it_could_be_a_second_guess(create_notebook):
    notebook = create_notebook(
        build_code("base = 5"),
        build_prose("Define `triple`."),
        build_code(wrap_solution("def triple(x):\n    return 3 * x")),
        build_code("triple(1.5), triple(2.5)"),
        build_prose("Choose the `option`."),
        build_code(wrap_solution("option = 2")),
        build_prose("The end."),
    )
    cells = notebook.fill_starter("def triple(x):\n    return 2 * x", "option = 1")
    assert list_scores(notebook.grade_cells(cells)) == [0, 0]
    cells += [build_code("def triple(x):\n    return x + x + x"), build_code("option = 2")]
    assert list_scores(notebook.grade_cells(cells)) == [3, None]
