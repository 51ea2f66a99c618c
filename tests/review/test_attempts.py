"""A student's attempts: their differences, and the choice of the one that counts."""

import html
import re

from playwright.sync_api import expect

from grader.gradebook.storage.connection import lock_results
from grader.model.submission import File
from grader.review.file_changes import list_file_changes

from support.commands import GRADE, start_process
from support.results import build_script
from support.review import Tab
from support.samples import build_notebook


def choose_attempt(tab, index, status=200):
    """Press the button at `index` among those that choose an attempt or undo the choice."""
    digest = re.findall(r'data-attempt="(\w*)"', tab.get("student/1"))[index] or None
    response = tab.client.post(f"/{tab.root}/student/1/attempt", json={"digest": digest})
    assert response.status_code == status, response.text


def test_a_choice_counts_at_once_lasts_through_batches_and_can_be_undone(results):
    results.run_batch({"ann.py": build_script(7, "First."), "bob.py": build_script(7)})
    results.set_manual_grade("ann", 3)
    tab = Tab(results.out)
    assert 'id="attempts"' not in tab.get("student/1")
    second = {"ann.py": build_script(3, "Second.")}
    results.run_batch(second)
    page = html.unescape(tab.get("student/1"))
    assert "attempt 2 counts" in page and "ann.py" not in page
    assert "<del>-     return x + 4</del>\n<del>- proof = 'First.'</del>" in page

    with lock_results(results.out):
        choose_attempt(tab, 0, status=400)
    choose_attempt(tab, 0)
    assert results.read_column()["ann"] == "10" and not results.read_answer("ann")[1].flag
    assert "An earlier attempt counts" in (results.out / "feedback/ann.html").read_text("utf-8")
    results.run_batch(second)
    assert "new attempt" not in results.read_column("notes")["ann"]
    third = {"ann.py": build_script(1, "First.")}
    results.run_batch(third)
    assert results.read_column()["ann"] == "10"
    assert "a new attempt does not count" in results.read_column("notes")["ann"]

    choose_attempt(tab, 0)  # undo
    assert "attempt 3 counts" in tab.get("student/1")
    assert results.read_column("pending")["ann"] == "4"
    results.run_batch(third)
    assert results.read_column()["ann"] == "4"


def test_an_earlier_attempt_in_one_download_has_its_own_lateness(results):
    download = {
        "Sums_ann_attempt_2026-10-14-10-00-00_hw.py": build_script(3).partition("def four")[0],
        "Sums_ann_attempt_2026-10-15-10-00-00_hw.py": build_script(7),
        "Sums_bob_attempt_2026-10-14-10-00-00_hw.py": build_script(7),
    }
    results.run_batch(download)
    results.export("feedback", percent=50, due="2026-10-14")
    assert results.read_column()["ann"] == "3.5"
    tab = Tab(results.out)
    assert "submitted 2026-10-14 10:00" in tab.get("student/1")
    choose_attempt(tab, 0)
    results.run_batch(download)
    assert [results.read_column(title)["ann"] for title in ("score", "pending")] == ["3", "0"]
    choose_attempt(tab, 0)
    assert results.read_column()["ann"] == "3.5"


def test_a_renamed_notebook_is_compared_by_its_cells():
    def build_file(code):
        data = build_notebook(code)
        return File(data.encode() if isinstance(data, str) else data)

    old = {"hw.ipynb": build_file("x = 1"), "a.pdf": File(b"1")}
    new = {"hw2.ipynb": build_file("x = 2"), "a.pdf": File(b"2")}
    document, notebook = list_file_changes(old, new)
    assert "cannot be compared" in document.summary
    assert notebook.lines == [("del", "- x = 1"), ("ins", "+ x = 2")]


def test_choosing_an_attempt_in_a_browser(results, page):
    results.run_batch({"ann.py": build_script(7), "bob.py": build_script(7)})
    results.run_batch({"ann.py": build_script(3), "bob.py": build_script(7)})
    with start_process(*GRADE, "review", results.out, "--no-browser") as process:
        page.goto(re.search(r"http\S+", process.stdout.readline())[0] + "student/1")
        page.get_by_text("2 attempts").click()
        page.get_by_role("button", name="Count this attempt").click()
        expect(page.locator("#attempts")).to_contain_text("attempt 1 counts")
        assert results.read_column()["ann"] == "7"
        page.get_by_role("button", name="Undo the choice").click()
        expect(page.locator("#attempts")).to_contain_text("attempt 2 counts")
        assert results.read_column()["ann"] == "3"
