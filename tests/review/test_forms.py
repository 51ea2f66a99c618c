"""The rules behind the review pages, through their server and without a browser."""

import io
import itertools
import re

import pytest
from msgspec.structs import replace
from PIL import Image

from grader.gradebook.bundles import merge_bundle, write_bundle
from grader.gradebook.publishing import publish_results
from grader.gradebook.storage.connection import open_store
from grader.model.errors import GraderError
from grader.model.submission import Attachment
from grader.review.attachments import count_pages, render_page
from grader.review.ordering import order_by_similarity

from support.results import build_script
from support.review import Tab

CLASS = {
    "a/hw.py": build_script(3, "Alpha"),
    "b/hw.py": build_script(3),
    "c/hw.ipynb": "{",
    "d/hw.py": build_script(3, "Delta"),
    "e/hw.py": build_script(7, "Delta"),
}


@pytest.fixture
def results(results):
    results.run_batch(CLASS)
    return results


@pytest.fixture
def tab(results):
    return Tab(results.out)


def read_label(tab, number):
    return tab.get(f"mark/proof/{number}")["label"]


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("2,5", "2.5"),
        (" .5 ", "0.5"),
        ("25", ""),
        ("-1", ""),
        ("nan", ""),
        ("1e0", ""),
        ("2 5", ""),
    ],
)
def test_a_typed_grade_is_taken_as_meant_or_refused(results, tab, typed, stored):
    tab.send_for_answer(1, "score", score=typed, status=200 if stored else 400)
    assert results.read_column("proof")["a"] == stored


@pytest.mark.parametrize(
    ("steps", "score"),
    [
        # A digit is a score, u undoes and r redoes; at "o", another reviewer gives 0.
        ("1 2 u", "1"),
        ("1 2 u u u", ""),
        ("1 2 u u r r r", "2"),
        ("1 2 u 3 r", "3"),
        ("1 2 u 3 u u", ""),
        ("1 2 u r u", "1"),
        ("1 o u", "0"),
        ("o 1 u u", "0"),
        ("1 u o r", "0"),
    ],
)
def test_undo_and_redo(results, tab, steps, score):
    for step in steps.split():
        if step in "ur":
            tab.send("undo" if step == "u" else "redo")
        elif step == "o":
            results.set_manual_grade("a", 0, author="Second")
        else:
            tab.send_for_answer(1, "score", score=step)
    assert results.read_column("proof")["a"] == score


def test_a_command_that_is_sent_twice_counts_once(results, tab):
    targets = tab.get("mark/proof/1")["targets"]
    for serial, ticks in ((-1, [0]), (-2, [0, 1]), (-1, [0])):
        tab.send("tick", targets=targets, ticks=ticks, serial=serial)
    assert results.read_column("proof")["a"] == "3"


def test_identical_answers_are_graded_together_until_their_grades_differ(results, tab):
    tab.send_for_answer(4, "tick", ticks=[1])
    assert results.read_column("proof") == {"a": "", "b": "0", "c": "", "d": "2", "e": "2"}
    results.set_manual_grade("e", 1)
    tab.send_for_answer(4, "tick", ticks=[0, 1])
    assert [results.read_column("proof")[key] for key in "de"] == ["3", "1"]


def test_similar_answers_are_neighbours():
    kinds = "by induction on n the claim", "suppose not, then a contradiction", "$w^T x + b = 0$"
    order = order_by_similarity({n: f"{kinds[n % 3]} {n}" for n in range(30)}, {})
    assert len(list(itertools.groupby(n % 3 for n in order))) == 3


def test_a_deduction_follows_its_comment_through_a_batch_and_a_bundle(results, tab, tmp_path):
    def read_scores():
        return [results.read_column("proof")[key] for key in "ad"]

    tab.send_for_answer(1, "comment", comment="Say why.")
    tab.send_for_answer(4, "reuse", key=tab.get_first_comment()["key"])
    tab.send_for_answer(1, "tick", ticks=[0, 1])
    tab.send_for_answer(4, "tick", ticks=[0])
    stale = tab.get_first_comment()
    tab.send("revise", **stale, comment="Give a reason.", score="1,5")
    tab.send("revise", **stale, comment="Late.", score="1", status=409)
    results.run_batch(CLASS | {"f/hw.py": build_script(3)})
    assert read_scores() == ["1.5", "0"]
    assert "Give a reason. (−1.5)" in (results.out / "feedback/a.html").read_text()
    tab.send("undo")
    assert read_scores() == ["3", "1"]

    bundle = write_bundle(results.out, "proof", tmp_path / "bundle.sqlite")
    second = Tab(bundle, "Second")
    second.send("revise", **second.get_first_comment(), comment="Why?", score="0.5")
    merge_bundle(results.out, bundle)
    assert read_scores() == ["2.5", "0.5"]
    second.send("revise", **second.get_first_comment(), comment="Why?", score="2")
    tab.send("revise", **tab.get_first_comment(), comment="Why?", score="1")
    assert "edited on both sides" in merge_bundle(results.out, bundle)[-1]
    assert read_scores() == ["2", "0"] and results.read_answer("a")[1].flag
    tab.send("revise", **tab.get_first_comment(), comment="Why?", score="2")
    merge_bundle(results.out, bundle)
    assert read_scores() == ["1", "0"] and not results.read_answer("a")[1].flag


def test_a_new_comment_can_be_undone_and_an_undone_reuse_unlinks_nobody(results, tab):
    tab.send("revise", item="proof", comment="Oops.")
    for verb, comment_count in (("undo", 0), ("redo", 1), ("undo", 0)):
        tab.send(verb)
        assert len(tab.get("mark/proof/state")["comments"]) == comment_count
    tab.send_for_answer(1, "comment", comment="Say why.")
    tab.send_for_answer(4, "reuse", key=tab.get_first_comment()["key"])
    tab.send("undo")
    tab.send("revise", **tab.get_first_comment(), comment="Give a reason.")
    pages = [(results.out / f"feedback/{key}.html").read_text() for key in "ad"]
    assert ["Give a reason." in page for page in pages] == [True, False]


def test_reusing_a_comment_changes_no_other_holders_grade(results, tab, tmp_path):
    second = Tab(results.out, "Second")
    second.send_for_answer(1, "comment", comment="Say why.")
    bundle = write_bundle(results.out, "proof", tmp_path / "bundle.sqlite")
    displayed_targets = second.get("mark/proof/1")["targets"]
    tab.send_for_answer(3, "reuse", key=tab.get_first_comment()["key"])
    assert tab.get("mark/proof/state")["comments"][0]["use_count"] == 2
    assert tab.send("undo")["message"] == f"Undone: the change to proof of {read_label(tab, 3)}."
    tab.send("redo")
    second.send("score", targets=displayed_targets, score="2")
    second.send("undo")
    assert second.send("undo")["message"] == f"Undone: the change to proof of {read_label(tab, 1)}."
    second.send("redo")
    Tab(bundle, "Third").send_for_answer(1, "score", score="1")
    assert merge_bundle(results.out, bundle) == ["Merged 1 grade for proof."]


def test_a_comment_that_is_reused_where_it_was_typed_is_reported_once(results, tab):
    tab.send_for_answer(1, "comment", comment="Say why.")
    tab.send_for_answer(1, "reuse", key=tab.get_first_comment()["key"])
    assert (results.out / "feedback/a.json").read_text().count("Say why.") == 1
    tab.send("revise", **tab.get_first_comment(), comment="Say why.", score="1")
    tab.send_for_answer(4, "comment", comment="Say why.")
    tab.send_for_answer(4, "reuse", key=tab.get_first_comment()["key"])
    assert (results.out / "feedback/d.json").read_text().count("Say why.") == 1


@pytest.mark.parametrize("verb", ["reuse", "revise"])
def test_an_undo_keeps_a_deduction_that_another_reviewer_added_since(results, tab, verb):
    results.set_manual_grade("a", 3, "Say why.")
    if verb == "reuse":
        tab.send_for_answer(3, "reuse", key=tab.get_first_comment()["key"])
    else:
        tab.send("revise", **tab.get_first_comment(), comment="Why?")
    second = Tab(results.out, "Second")
    second.send("revise", **second.get_first_comment(), comment="Give a reason.", score="1")
    tab.send("undo")
    assert results.read_column("proof")["a"] == "2"


def test_an_undone_edit_of_a_comment_names_none_of_its_holders(results, tab):
    results.set_manual_grade("a", 3, "Say why.")
    results.set_manual_grade("d", 3, "Say why.")
    tab.send("revise", **tab.get_first_comment(), comment="Why?", score="1")
    Tab(results.out, "Second").send_for_answer(4, "tick", ticks=[1])
    assert tab.send("undo")["message"] == "Undone: the edit of a reused comment."
    assert [results.read_column("proof")[key] for key in "ad"] == ["3", "2"]
    tab.send("redo")
    assert [results.read_column("proof")[key] for key in "ad"] == ["2", "1"]


def test_a_groups_grade_reaches_a_member_who_has_only_a_comment(results, tab):
    stale = tab.read_form("groups/four", "group-(?=[^>]*\\[1, )")
    results.set_manual_grade("d", 4, "Her own", item="four")
    results.set_manual_grade("b", None, "See me.", item="four")
    tab.send(**stale, score="1", comment="Close.", status=409)
    for comment in ("Near.", "Close."):
        tab.send(
            **tab.read_form("groups/four", "group-(?=[^>]*\\[1, )"), score="1,5", comment=comment
        )
    assert results.read_column("four") == {"a": "1.5", "b": "1.5", "c": "", "d": "4", "e": "4"}
    assert "<p>See me.</p>\n<p>Close.</p>" in (results.out / "feedback/b.html").read_text()

    results.run_batch(CLASS | {"a/hw.py": build_script(7, "Alpha")})
    assert "The grader now gives <b>4/4" in tab.get("student/1")
    assert "changed since it was graded" in tab.get("groups/four")


def test_different_exceptions_are_in_different_groups(results, tab):
    raising = "def four(x):\n    return {}\n"
    results.run_batch({"a/hw.py": raising.format("{}[1]"), "b/hw.py": raising.format("{}[2]")})
    assert all(f"KeyError: {key}" in tab.get("groups/four") for key in (1, 2))


def test_one_exception_is_one_group_wherever_it_is_and_no_file_is_named_to_the_class(results, tab):
    raising = "def four(x):\n    return {}[1]\n"
    results.run_batch({"a/Ann B. Smith.py": raising, "b/Bo C. Jones.py": f"\n\n{raising}"})
    assert tab.get("groups/four").count("KeyError: 1") == 1
    class_page = (results.out / "report.html").read_text()
    assert "the same KeyError" in class_page and not re.search("Ann|Jones|: 1<", class_page)


def test_zero_for_all_is_one_undo_even_after_the_good_file_arrives(results, tab):
    results.set_manual_grade("c", None, "Ask her.")
    tab.send(**tab.read_form("student/3", "zeros"), comment="Unreadable.")
    assert results.read_column()["c"] == "0"
    assert "<p>Ask her.</p>\n<p>Unreadable.</p>" in (results.out / "feedback/c.html").read_text()
    results.run_batch(CLASS | {"c/hw.ipynb": "", "c/hw.py": build_script(7, "Gamma")})
    assert all(results.read_answer("c", item)[1].flag for item in ("one", "proof"))
    assert "4 grades" in tab.send("undo")["message"]
    assert results.read_column()["c"] == "7"


def test_a_flag_stays_until_the_grade_is_confirmed_with_its_selected_criteria(results, tab):
    results.set_manual_grade("a", 1, selected_criteria=[0])
    results.run_batch(CLASS | {"a/hw.py": build_script(3, "Other")})
    tab.send_for_answer(1, "comment", comment="Hm.")
    assert results.read_answer("a")[1].flag
    tab.send(**tab.read_form("student/1", "form-proof"), score="2", status=400)
    tab.send_for_answer(1, "confirm")
    answer = results.read_answer("a")[1]
    assert (answer.flag, len(answer.history.manual_grade.ticked)) == (None, 1)


def test_a_proof_that_was_removed_is_counted_equally_on_every_page(results, tab):
    results.set_manual_grade("a", 1, selected_criteria=[0])
    results.run_batch(CLASS | {"a/hw.py": build_script(3)})
    assert "0 of 4 graded" in tab.get("")
    states = [state for state, _ in tab.get("mark/proof/state")["answers"].values()]
    assert sorted(states) == ["flagged", "ungraded", "ungraded", "ungraded"]
    assert "the latest does not" in tab.get("mark/proof/1")["notices"]


def test_staff_warnings_and_the_repairing_edit_reach_the_ta_and_the_edit_no_student(results, tab):
    with open_store(results.out) as store:
        stored = store.load_report(2)
        report = replace(stored.report, concerns=["Two files differ."])
        conditions = store._fetch_value("SELECT conditions FROM handins")
        stored = replace(stored, report=report, edits={"four": "Write 4 for 100"})
        store.save_report(2, stored, {}, {}, conditions)
        publish_results(store)
    for view in (tab.get("student/2"), results.read_column("notes")["b"], results.run_batch(CLASS)):
        assert "Two files differ." in view
    assert all("Write 4 for 100" in tab.get(path) for path in ("student/2", "groups/four"))
    assert not any("Write 4" in path.read_text() for path in results.out.glob("feedback/*"))


@pytest.mark.parametrize(("kind", "name"), [("JPEG", "a.jpg"), ("HEIF", "a.heic")])
def test_a_photo_follows_its_orientation(kind, name):
    import pillow_heif

    pillow_heif.register_heif_opener()
    data, exif = io.BytesIO(), Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (128, 64)).save(data, kind, exif=exif.tobytes())
    assert count_pages(Attachment(name, data.getvalue())) == 1
    assert Image.open(io.BytesIO(render_page(data.getvalue(), False, 0))).size == (64, 128)


def test_an_exercises_number_suggests_its_items(results):
    with pytest.raises(GraderError, match="Did you mean one or two or four or proof"):
        write_bundle(results.out, "1", None)
