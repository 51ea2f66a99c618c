"""A large data file is in a hand-out once, and is not copied for each submission."""

import json
import zipfile

from support.commands import run_command, run_grade
from support.notebooks import build_answer, build_test

LARGE = "7" * 3_000_000
CELLS = (
    build_answer("a", "size = len(open('large.txt').read())  # of large.txt"),
    build_test("q", "assert size == len(open('large.txt').read()) == 3_000_000"),
)
READ = "size = len(open('large.txt').read())"


def test_it_is_only_in_the_wheel_and_the_starter_unpacks_it(create_notebook, install, tmp_path):
    handout = tmp_path / "handout"
    run_grade(
        "release", "--course", create_notebook(*CELLS, large_txt=LARGE).path, "--out", handout
    )
    wheel = next(handout.glob("*.whl"))
    assert "grader/bundled/exercises/hw/large.txt" in zipfile.ZipFile(wheel).namelist()
    assert not (handout / "large.txt").exists()
    first_cell = json.loads((handout / "hw.ipynb").read_text())["cells"][0]
    run_command(install(wheel) / "python", "-c", "".join(first_cell["source"]), cwd=handout)
    assert (handout / "large.txt").read_text() == LARGE


def test_submissions_share_one_copy_that_none_can_change(create_notebook):
    notebook = create_notebook(*CELLS, large_txt=LARGE)
    assert notebook.get_scores(f"import os\n{READ} * os.path.islink('large.txt')") == [1]
    assert notebook.get_scores(f"print(file=open('large.txt', 'a'), flush=True)\n{READ} - 1") == [1]
    overwrite = "import os\nopen(os.path.realpath('large.txt'), 'w').close()"
    assert notebook.get_scores(f"{overwrite}\n{READ}") == [1]
