"""An export lists the changes since the last one, and can be limited."""

import zipfile

import pytest

from grader.model.errors import GraderError

from support.commands import run_grade
from support.results import build_canvas_gradebook, build_script

BOOK = build_canvas_gradebook(("Ann", 1, "ann"), ("Bob", 2, "bob"), ("Cy", 3, "cy"), points=10)


def list_pages(results):
    with zipfile.ZipFile(results.exported) as archive:
        return archive.namelist()


def test_a_gradebook_export_lists_changes_and_can_be_limited(results):
    results.run_batch({"ann.py": build_script(3), "bob.py": build_script(3)})
    assert "last export" not in results.export("canvas", BOOK)
    assert "Unchanged since the last export" in results.export("canvas", BOOK)
    results.run_batch(dict.fromkeys(["ann.py", "bob.py", "cy.py"], build_script(7)))
    results.export("feedback")  # which is compared apart

    summary = results.export("canvas", BOOK, student="2")
    assert "last export (1):\n  Bob (2): from 3/10 to 7/10" in summary
    assert results.read_exported_grades() == {"2": "7.00"}
    assert "Points Possible" in results.exported.read_text("utf-8")
    summary = results.export("canvas", BOOK, changed_only=True)
    assert "Ann (1): from 3/10 to 7/10\n  Cy (3): 7/10, not exported before" in summary
    assert results.read_exported_grades() == {"1": "7.00", "3": "7.00"}
    assert "0 grades" in results.export("canvas", BOOK, changed_only=True)
    with pytest.raises(GraderError, match="--student names zed, which is no id"):
        results.export("canvas", BOOK, student="zed")


def test_a_feedback_export_counts_a_changed_comment(results):
    results.run_batch({"ann.py": build_script(3), "bob.py": build_script(3)})
    results.export("feedback")
    results.set_manual_grade("bob", None, "Check the sign.", item="four")
    assert "bob: still 3/10, with other feedback" in results.export("feedback", changed_only=True)
    assert list_pages(results) == ["bob.html"]
    run_grade(
        "export", results.out, "--to", "feedback", "--student", "Ann", "--out", results.exported
    )
    assert list_pages(results) == ["ann.html"]
