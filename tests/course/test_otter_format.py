"""The master notebook of Otter Assign, as a sheet."""

import pytest

from grader.course.formats.otter_config import QuestionConfig, distribute_points
from grader.model.errors import CourseError

from support.notebooks import (
    build_cell,
    build_code,
    build_otter_question,
    build_prose,
    list_scores,
)

CONFIGURED_TEST = '''""" # BEGIN TEST CONFIG
points: 3
failure_message: Check the sign.
""" # END TEST CONFIG
x > 0'''


def build_config(text):
    return build_cell("raw", f"# ASSIGNMENT CONFIG\n{text}")


def test_solutions_are_replaced_and_prompts_uncovered(create_notebook):
    code = '''
        a, b = 1, 2 # SOLUTION
        table["k"] = a == b # SOLUTION
        print(a, end="") # SOLUTION
        c = 3 # SOLUTION NO PROMPT
        seed(4) # SEED
        def f():
            # BEGIN SOLUTION
            return 5
            # END SOLUTION
        # BEGIN SOLUTION NO PROMPT
        d = 6
        # END SOLUTION
        """ # BEGIN PROMPT
        d = ... * 2
        """; # END PROMPT
        secret = 7 # IGNORE
    '''
    question = build_otter_question("name: q1", build_code(code), tests=["a"])
    notebook = create_notebook(build_code("## Ignore ##\nsecret = 8"), *question)
    assert "".join(notebook.starter[1]["source"]).split("\n") == [
        *("a, b = ...", 'table["k"] = ...', "...", "def f():", "    ...", "d = ... * 2"),
    ]
    assert "secret" not in str(notebook.starter)


def test_saved_outputs_decide_each_tests_points(create_notebook):
    tests = [(CONFIGURED_TEST, "True"), ("# HIDDEN\nx", "4.0")]
    answer = build_code("x = 4.0 # SOLUTION")
    notebook = create_notebook(*build_otter_question("name: q1\npoints: 5", answer, tests=tests))
    assert notebook.get_scores("import numpy as np\nx = np.sqrt(16)") == [5]
    assert notebook.grade("x = 1")["q1"].message == "It fails 1 of 2 tests. A hidden test fails."
    assert notebook.get_scores("x = 1") == [3]
    assert notebook.grade("x = -1")["q1"].message == (
        "It fails 2 of 2 tests. The test `x > 0` fails. Check the sign. It gives False, not True."
    )


def test_functions_as_tests_and_all_or_nothing(create_notebook):
    tests = [f"def test_{n}(f):\n    assert f({n}) == {n * n}\n\ntest_{n}(f)" for n in (2, 3)]
    answer = build_code("f = lambda x: x * x # SOLUTION")
    notebook = create_notebook(
        build_config("tests:\n  ok_format: false"),
        *build_otter_question("name: each", answer, tests=tests),
        *build_otter_question("name: whole\nall_or_nothing: true", tests=tests),
    )
    assert notebook.get_scores("f = lambda x: x**2") == [1, 1]
    assert notebook.get_scores("f = lambda x: 2 * x") == [0.5, 0]


def test_the_autograders_seed_replaces_the_students(create_notebook):
    config = "seed:\n  variable: rng_seed\n  autograder_value: 42\n  student_value: 7"
    notebook = create_notebook(
        build_config(config),
        build_code("rng_seed = 42"),
        *build_otter_question(
            "name: q1", build_code("x = rng_seed # SOLUTION"), tests=[("# HIDDEN\nx", "42")]
        ),
    )
    assert "rng_seed = 7" in str(notebook.starter) and "42" not in str(
        notebook.starter[1]["source"]
    )
    assert notebook.get_scores("x = rng_seed") == [1]


def test_work_on_otters_own_starter_is_graded(create_notebook):
    notebook = create_notebook(
        *build_otter_question("name: q1", build_code("x = 1 # SOLUTION"), tests=[("x", "1")]),
        build_prose("Now explain."),
        *build_otter_question("name: q2\nmanual: true\npoints: 2", build_prose("Because.")),
    )
    results = notebook.grade_cells(
        [
            build_code('import otter\ngrader = otter.Notebook("hw.ipynb")'),
            build_code("x = 1"),
            build_code('grader.check("q1")'),
            build_prose("<!-- BEGIN QUESTION -->\n\nNow explain."),
            build_prose("It is so."),
            build_prose("<!-- END QUESTION -->"),
            build_code("grader.export(run_tests=True)"),
        ]
    )
    assert (list_scores(results), notebook.graded.report.notes) == ([1, None], [])
    assert notebook.graded.written_answers["q2"].text == "It is so."


def test_listed_files_reach_students_or_only_the_tests(create_notebook):
    test = ("# HIDDEN\nx == int(open('expected.txt').read())", "True")
    notebook = create_notebook(
        build_config("config_file: shared.yml\nautograder_files: [expected.txt]"),
        *build_otter_question("name: q1", build_code("x = 5 # SOLUTION"), tests=[test]),
        shared_yml="files: [input.txt]",
        input_txt="4",
        expected_txt="5",
        unrelated_txt="",
    )
    assert list(notebook.sheet.data_files) == ["input.txt"]
    assert notebook.get_scores("x = int(open('input.txt').read()) + 1") == [1]
    assert notebook.get_scores("x = int(open('expected.txt').read())") == [0]


@pytest.mark.parametrize(
    ("total", "stated", "expected"),
    [
        (None, [None, None], [0.5, 0.5]),
        (None, [0, None], [0, 1]),
        (None, [2, None], [2, 0]),
        (5.0, [2, None, None], [2, 1.5, 1.5]),
        ([1, 3], [None, None], [1, 3]),
        ({"each": 2}, [None, None], [2, 2]),
    ],
)
def test_points_are_distributed_as_otter_does(total, stated, expected):
    assert distribute_points(QuestionConfig("q", points=total), stated, 1) == expected


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (build_config("plugins: [x.Y]"), "`plugins` is not supported"),
        (build_config("files: 3"), "configuration is invalid"),
        (build_cell("raw", "# END TESTS"), "END TESTS does not match"),
    ],
)
def test_an_invalid_master_is_refused_with_its_cell(create_notebook, cell, message):
    with pytest.raises(CourseError, match=f"cell 1: .*{message}"):
        create_notebook(cell, *build_otter_question("name: q1", tests=["1"]))
