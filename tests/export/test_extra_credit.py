"""An extra-credit item adds to the score, and not to the maximum."""

import json

from grader.export.term.command import TotalOptions, run_total

from support.commands import run_grade
from support.notebooks import build_answer, build_test, dump_notebook
from support.results import (
    Results,
    build_canvas_gradebook,
    build_participant,
    build_script,
    build_worksheet,
    create_sums_course,
)
from support.samples import write_files

SETTINGS = "[items.two]\nextra_credit = true\n"


def test_extra_credit_is_in_no_published_or_exported_maximum(tmp_path):
    results = Results(tmp_path, create_sums_course(tmp_path / "course", settings=SETTINGS))
    results.run_batch({"p1.py": build_script(7), "p2.py": build_script(5)})
    assert results.read_column() == {"p1": "7", "p2": "5"}
    assert results.read_column("max_score") == {"p1": "8", "p2": "8"}
    page = (results.out / "feedback/p2.html").read_text("utf-8")
    assert "5 of 5 automatic points" in page and "5 of 8" in page and "0/2 extra credit" in page
    assert "−2" not in page
    assert "140%" not in page and "highest 88%" in (results.out / "report.html").read_text("utf-8")

    book = build_canvas_gradebook(("A", 1, "p1"), ("B", 2, "p2"), points=10)
    results.export("canvas", book, automatic_only=True)
    assert results.read_exported_grades() == {"1": "14.00", "2": "10.00"}
    worksheet = build_worksheet(build_participant(1, "A"), build_participant(2, "B"))
    assert "above the maximum (1):\n  A (1)" in results.export(
        "moodle", worksheet, automatic_only=True
    )
    assert set(results.read_exported_grades("Identifier", "Grade").values()) == {"7.00"}
    run_total([results.out], TotalOptions(tmp_path / "term.csv"))
    assert "7,7,8,87.5" in (tmp_path / "term.csv").read_text("utf-8")


def test_missed_extra_credit_passes_the_self_check(tmp_path):
    root = create_sums_course(tmp_path / "course", settings=SETTINGS).root
    script, junit = write_files(tmp_path, {"hw.py": build_script(5)}) / "hw.py", tmp_path / "j.xml"
    report = json.loads(run_grade(script, "--course", root, "--json", "--junit", junit).stdout)
    assert (report["score"], report["max_score"]) == (5, 8)
    assert [item["id"] for item in report["items"] if item["extra_credit"]] == ["two"]
    assert 'failures="0"' in junit.read_text("utf-8")
    assert "(8 points)" in run_grade("list", "--course", root).stdout


def test_a_notebooks_tested_item_can_be_extra_credit(tmp_path):
    cells = [
        build_answer("x", "x = 1"),
        build_test("a", "assert x"),
        build_test("b", "assert x == 1"),
    ]
    files = {"hw.ipynb": dump_notebook(cells), "grader.toml": "[items.b]\nextra_credit = true\n"}
    root = write_files(tmp_path / "course", files) / "hw.ipynb"
    work = write_files(
        tmp_path, {"work.ipynb": dump_notebook([build_answer("x", "x = 2"), *cells[1:]])}
    )
    report = json.loads(run_grade(work / "work.ipynb", "--course", root, "--json").stdout)
    assert (report["score"], report["max_score"], len(report["items"])) == (1, 1, 2)
