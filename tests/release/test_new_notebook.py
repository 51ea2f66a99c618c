"""`grade new NAME.ipynb`."""

from support.commands import grade_to_json, run_grade, run_refused


def test_the_new_notebook_is_a_working_sheet(tmp_path):
    output = run_grade("new", "week 1/hw1.ipynb", cwd=tmp_path).stdout
    assert "`grade audit --course 'week 1/hw1.ipynb'`" in output
    path = tmp_path / "week 1/hw1.ipynb"
    assert list(path.parent.iterdir()) == [path]
    items = grade_to_json(path, "--course", path)
    assert {name: item["status"] for name, item in items.items()} == {
        "mean": "pass",
        "compute_variance": "pass",
        "answer_1": "pending",
    }


def test_an_existing_notebook_is_not_overwritten(tmp_path):
    path = tmp_path / "hw1.ipynb"
    path.write_text("original")
    assert f"{path} exists" in run_refused("new", path)
    assert path.read_text() == "original"


def test_a_new_course_of_modules_has_no_notebook(small_course):
    assert not list(small_course.rglob("*.ipynb"))
