"""The conditional parts of the review pages: conflicts, flags, teams, pairs and attachments."""

import base64
import html
import io
import re

import pytest
from PIL import Image

from grader.gradebook.bundles import merge_bundle, write_bundle
from grader.render.phrases import FLAG_MESSAGES
from grader.review import groups

from support.results import RUBRIC, build_script, create_sums_course
from support.review import Tab
from support.samples import (
    EXAMPLES,
    build_code_cell,
    build_markdown_cell,
    build_notebook,
    build_pdf,
)

CLASS = {"a/hw.py": build_script(3, "Alpha"), "b/hw.py": build_script(3, "Beta")}


def extract_text(markup):
    """Return the text of the HTML `markup`, with whitespace collapsed."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def render_flag_notices(tab):
    """Return the text around the first student's flag, on the item's page and on the student's."""
    return [extract_text(tab.get("mark/proof/1")["notices"]), extract_text(tab.get("student/1"))]


@pytest.fixture
def tab(results):
    results.run_batch(CLASS)
    return Tab(results.out)


@pytest.fixture
def bundle(results, tab, tmp_path):
    return write_bundle(results.out, "proof", tmp_path / "bundle.sqlite")


def test_an_outdated_side_of_a_conflict_shows_the_flag_message(results, tab, bundle):
    Tab(bundle, "Second").send_for_answer(1, "tick", ticks=[1])
    results.run_batch(CLASS | {"a/hw.py": build_script(3, "Revised")})
    results.set_manual_grade("a", 1, "Incomplete.", selected_criteria=[0])
    merge_bundle(results.out, bundle)
    for text in render_flag_notices(tab):
        assert FLAG_MESSAGES["conflict"] in text and "work-changed" not in text
        ours, _, theirs = text.partition("Keep this one")
        assert "First gave 1 ✓The base case holds ✗Induction is used Incomplete." in ours
        assert FLAG_MESSAGES["work-changed"] not in ours
        assert f"✓Induction is used {FLAG_MESSAGES['work-changed']}Take this one" in theirs


def test_the_history_shows_bundles_resolutions_and_undos(results, tab, bundle):
    assert "Nobody has graded it yet." in tab.get("mark/proof/1")["history"]
    Tab(bundle, "Second").send_for_answer(1, "tick", ticks=[1])
    results.set_manual_grade("a", 3, "Good.")
    merge_bundle(results.out, bundle)
    tab.send_for_answer(1, "take", key=tab.get("mark/proof/1")["conflict_id"])
    tab.send_for_answer(1, "clear")
    tab.send("undo")
    history = extract_text(tab.get("mark/proof/1")["history"])
    assert re.sub(r"[\d-]+ [\d:]+ UTC", "TIME", history).split("TIME")[:-1] == [
        "Second gave 2 (ticks ✗✓)undo or redo by First, ",
        " First cleared it ",
        " Second gave 2 (ticks ✗✓)chosen by First, ",
        " Second gave 2 (ticks ✗✓)in a pack, ",
        " First gave 3 Good.",
    ]


def test_a_comment_conflict_links_to_the_items_page(results, tab, tmp_path):
    tab.send("revise", item="proof", comment="Why?")
    tab.send_for_answer(1, "reuse", key=tab.get_first_comment()["key"])
    bundle = write_bundle(results.out, "proof", tmp_path / "bundle.sqlite")
    for editor, deduction in ((tab, "1"), (Tab(bundle, "Second"), "2")):
        editor.send("revise", **editor.get_first_comment(), comment="Why?", score=deduction)
    merge_bundle(results.out, bundle)
    assert all(FLAG_MESSAGES["comment-conflict"] in text for text in render_flag_notices(tab))
    student_page = tab.get("student/1")
    assert "/mark/proof\">the item's page" in student_page
    assert "Its reused comments stay" in student_page
    assert tab.get("mark/proof/state")["comments"][0]["conflicts"] == "Second made it “Why? (−2)”."


def test_an_added_criterion_is_flagged_on_every_page(results, tab, tmp_path):
    results.set_manual_grade("a", 1, selected_criteria=[0])
    results.course = create_sums_course(
        tmp_path / "later", points=(1, 2, 4, 4), rubric=RUBRIC | {"It concludes": 1}
    )
    results.run_batch(CLASS)
    expected = f"{FLAG_MESSAGES['criterion-added']} Before that, First gave 1."
    assert all(expected in text for text in render_flag_notices(tab))
    assert "another look: proof" in tab.get("")


def test_fallback_grades_can_be_cleared_together_once_the_upload_is_readable(results, tab):
    results.run_batch(CLASS | {"c/hw.ipynb": "{"})
    tab.send(**tab.read_form("student/3", "zeros"), comment="Unreadable.")
    results.run_batch(CLASS | {"c/hw.ipynb": "", "c/hw.py": build_script(7, "Gamma")})
    text = extract_text(tab.get("student/3"))
    assert "4 grades were given on earlier work" in text and "The grader now gives 4/4." in text


def test_a_group_lists_individual_and_differing_grades(results, tab):
    results.run_batch(CLASS | {f"{name}/hw.py": build_script(3) for name in "cd"})
    command = tab.read_form("groups/four", "group-")
    tab.send("share", targets=[min(command["targets"])], score="1", comment="Close.")
    results.set_manual_grade("b", 2, "Closer.", item="four")
    text = extract_text(tab.get("groups/four"))
    labels = [tab.get(f"mark/proof/{number}")["label"] for number in (1, 2)]
    assert f"{labels[0]} has 1" in text and f"{labels[1]} keeps their own 2" in text
    assert "2 with no grade from this group; 1 with 1 and “Close.”." in text
    assert "Next item: proof." in text


def test_only_the_first_groups_are_shown(results, tab, monkeypatch):
    monkeypatch.setattr(groups, "MAX_GROUPS", 2)
    results.run_batch(
        {f"{name}/hw.py": f"def four(x):\n    return {{}}[{name!r}]" for name in "abc"}
    )
    groups_page = tab.get("groups/four")
    assert "The first 2 groups are shown." in groups_page and groups_page.count("<section") == 2


def test_a_students_page_shows_the_reports_notes(results, tab):
    results.run_batch(CLASS | {"a/hw.py": "raise ValueError('early')\ndef one(x): return x + 1"})
    text = extract_text(tab.get("student/1"))
    assert "1 note from grading" in text and "file 1, line 1: ValueError: early" in text


def test_teams_and_absent_students_are_named_only_on_request(results):
    roster = "id,name,group\na,Ann Roe,Red\nb,Bo Poe,Red\nc,Cy Low,\nd,Di Fox,\n"
    results.run_batch({"Red/hw.py": build_script(3), "c/hw.py": build_script(3)}, roster)
    tab = Tab(results.out)
    assert "A studentno submission" in extract_text(tab.get(""))
    assert not any(re.search(r"\b(Red|Roe|Fox)\b", tab.get(path)) for path in ("", "groups/four"))
    tab.client.post(f"/{tab.root}/names")
    assert "Di Fox (d)no submission" in extract_text(tab.get(""))
    assert all("Red (Red)" in tab.get(path) for path in ("", "groups/four"))


def test_similar_pairs_are_linked_from_the_overview_and_the_students_page(results, tab):
    assert "No two submissions are unusually alike" in tab.get("alike")
    copied = build_script(7) + (EXAMPLES / "right/plain_loops.py").read_text()
    results.run_batch(CLASS | {f"{name}/hw.py": copied for name in "cde"})
    assert "3 pairs of submissions are unusually alike" in extract_text(tab.get(""))
    assert re.findall(r'/alike/(\d)">Unusually like', tab.get("student/3")) == ["1", "2"]
    links = re.findall(r'/alike/(\d)">(Previous|Next)', tab.get("alike/2"))
    assert links == [("1", "Previous"), ("3", "Next")]


def test_a_students_page_shows_outputs_and_attached_pages(results):
    Image.new("RGB", (40, 30)).save(png := io.BytesIO(), "PNG")
    mime_bundle = {"image/png": base64.b64encode(png.getvalue()).decode()}
    outputs = [
        {"output_type": "stream", "name": "stdout", "text": "<printed>"},
        {"output_type": "display_data", "data": mime_bundle},
    ]
    notebook = build_notebook(
        build_code_cell(build_script(7), outputs=outputs), build_markdown_cell("Some *prose*")
    )
    results.run_batch(CLASS | {"c/hw.ipynb": notebook, "c/proof.pdf": build_pdf("red", "blue")})
    tab = Tab(results.out)
    student_page = tab.get("student/3")
    assert "&lt;printed&gt;" in student_page and "<em>prose</em>" in student_page
    assert 'src="data:image/jpeg;base64,' in student_page and "2 attached pages" in student_page
    urls = re.findall(r'<img loading="lazy" src="([^"]*)"', student_page)
    assert [tab.client.get(url).mimetype for url in urls] == ["image/jpeg"] * 2
    assert "(a picture or a file)" in tab.get("mark/proof")
