"""How scores, deductions and comments affect each other: on a page, in history and at a merge."""

import json
import re

import pytest

from grader.gradebook.bundles import merge_bundle, write_bundle
from grader.review.previews import build_preview

from support.results import build_script
from support.review import Tab
from support.samples import build_code_cell, build_markdown_cell, build_notebook

CLASS = {"a/hw.py": build_script(3, "Alpha"), "b/hw.py": build_script(3, "Beta")}


@pytest.fixture
def tab(results):
    results.run_batch(CLASS)
    return Tab(results.out)


@pytest.fixture
def deduction_key(tab):
    tab.send("revise", item="proof", comment="Say why.", score="1")
    return tab.get_first_comment()["key"]


def read_feedback(results, student="a"):
    """Return the score and the comment that `student` gets for the proof."""
    result = json.loads((results.out / f"feedback/{student}.json").read_text())["items"][-1]
    return result["score"], result.get("comment", "")


def read_history(tab):
    """Return the text of each line of the first answer's history, oldest first."""
    lines = re.findall(r"(?s)<li>(.*?)<small>", tab.get("mark/proof/1")["history"])
    return [" ".join(re.sub(r"<[^>]*>|\(ticks.*?\)", " ", line).split()) for line in lines[::-1]]


@pytest.mark.parametrize(
    ("verb", "score", "expected"),
    [
        ("override", "2.5", (2.5, "Appeal.\n\nSay why.")),
        ("override", "3", (3, "Appeal.\n\nSay why.")),
        ("override", "2", (2, "Appeal.\n\nSay why. (−1)")),
        ("score", "1", (1, "Say why.")),
        ("share", "1", (1, "Say why.\n\nAppeal.")),
    ],
)
def test_a_typed_score_is_the_final_score(results, tab, deduction_key, verb, score, expected):
    tab.send_for_answer(1, "tick", ticks=[0, 1])
    tab.send_for_answer(1, "reuse", key=deduction_key)
    tab.send_for_answer(1, verb, score=score, comment="Appeal.")
    assert read_feedback(results) == expected


def test_a_deduction_scores_an_ungraded_answer_from_full_credit(results, tab, deduction_key):
    tab.send_for_answer(2, "tick", ticks=[0, 1])
    for verb, expected in (("reuse", {"a": "2", "b": "2"}), ("unuse", {"a": "", "b": "3"})):
        for number in (1, 2):
            tab.send_for_answer(number, verb, key=deduction_key)
        assert results.read_column("proof") == expected


def test_a_merge_names_an_edited_comment_and_its_students(results, tab, deduction_key, tmp_path):
    tab.send_for_answer(1, "reuse", key=deduction_key)
    bundle = write_bundle(results.out, "proof", tmp_path / "bundle.sqlite")
    second = Tab(bundle, "Second")
    second.send("revise", **second.get_first_comment(), comment="Say why.", score="2")
    tab.send_for_answer(1, "comment", comment="Hm.")
    tab.send_for_answer(2, "reuse", key=deduction_key)
    assert merge_bundle(results.out, bundle)[1:] == [
        "Second changed the comment “Say why. (−1)” to “Say why. (−2)”, on 2 answers:",
        "  a: 2 → 1",
        "  b: 2 → 1",
    ]
    assert merge_bundle(results.out, bundle) == ["Merged 0 grades for proof."]
    tab.send_for_answer(1, "comment", comment="")
    assert read_history(tab) == [
        "First gave 2 Say why. (−1)",
        "First gave 2 Hm. Say why. (−1)",
        "Second edited a reused comment, which left 1 Hm. Say why. (−2)",
        "First gave 1 Say why. (−2)",
    ]


def test_a_bundles_line_has_the_comment_that_its_reviewer_saw(
    results, tab, deduction_key, tmp_path
):
    bundle = write_bundle(results.out, "proof", tmp_path / "bundle.sqlite")
    tab.send("revise", **tab.get_first_comment(), comment="No proof.", score="2")
    Tab(bundle, "Second").send_for_answer(1, "reuse", key=deduction_key)
    for _ in range(2):
        merge_bundle(results.out, bundle)
    assert read_history(tab) == [
        "Second gave 2 Say why. (−1)",
        "First edited a reused comment, which left 1 No proof. (−2)",
    ]
    later_bundle = write_bundle(results.out, "proof", tmp_path / "later.sqlite")
    assert read_history(Tab(later_bundle)) == read_history(tab)
    assert merge_bundle(results.out, later_bundle) == ["Merged 0 grades for proof."]


def test_the_history_has_a_line_for_each_score(results, tab):
    results.set_manual_grade("a", 3, "Thin.")
    second = Tab(results.out, "Second")
    for comment, deduction in (("Say why.", "1"), ("No proof.", "2")):
        second.send("revise", **second.get_first_comment(), comment=comment, score=deduction)
    second.send("undo")
    assert read_history(tab) == [
        "First gave 3 Thin.",
        "Second edited a reused comment, which left 2 Say why. (−1)",
        "Second edited a reused comment, which left 1 No proof. (−2)",
        "Second edited a reused comment, which left 2 Say why. (−1)",
    ]


@pytest.mark.parametrize(
    ("verb", "fields", "expected"),
    [
        ("tick", {"ticks": [0, 1]}, (3, "")),
        ("tick", {"ticks": [0, 1], "kept": ["Not a proof."]}, (3, "Not a proof.")),
        ("clear", {}, (None, "")),
        ("confirm", {}, (1, "Not a proof.\n\nSay why. (−1)")),
    ],
)
def test_a_new_score_removes_comments_on_earlier_work(
    results, tab, deduction_key, verb, fields, expected
):
    results.set_manual_grade("a", 2, "Not a proof.")
    tab.send_for_answer(1, "reuse", key=deduction_key)
    results.run_batch(CLASS | {"a/hw.py": build_script(3, "Gamma")})
    assert "A new grade removes the earlier comment" in tab.get("mark/proof/1")["notices"]
    tab.send_for_answer(1, verb, **fields)
    assert read_feedback(results) == expected


@pytest.mark.parametrize("is_comment_in_bundle", [False, True])
def test_a_merge_combines_a_comment_and_a_score(results, tab, tmp_path, is_comment_in_bundle):
    bundle = write_bundle(results.out, "proof", tmp_path / "bundle.sqlite")
    second = Tab(bundle, "Second")
    commenter, scorer = (second, tab) if is_comment_in_bundle else (tab, second)
    for comment, score in (("Say why.", 1), ("Why?", 2)):
        commenter.send_for_answer(1, "comment", comment=comment)
        scorer.send_for_answer(1, "score", score=str(score))
        assert merge_bundle(results.out, bundle) == ["Merged 1 grade for proof."]
        assert read_feedback(results) == (score, comment)
    for editor in (tab, second):
        editor.send_for_answer(1, "comment", comment=editor.id)
    assert "1 in conflict" in merge_bundle(results.out, bundle)[1]


def test_a_hidden_comment_stays_on_its_answers(results, tab, deduction_key):
    tab.send_for_answer(1, "reuse", key=deduction_key)
    tab.send("hide", item="proof", key=deduction_key)
    assert tab.get("mark/proof/state")["comments"][0]["is_hidden"]
    assert read_feedback(results) == (2, "Say why. (−1)")
    tab.send("undo")
    assert not tab.get("mark/proof/state")["comments"][0]["is_hidden"]


def test_a_resubmission_shows_the_changes_to_its_answer_only(results):
    def run_batch(score, proof):
        cells = build_code_cell(build_script(score)), build_markdown_cell(f"### proof\n{proof}")
        results.run_batch({"a/hw.ipynb": build_notebook(*cells), "b/hw.py": CLASS["b/hw.py"]})

    run_batch(3, "It holds for 0.\n\nSo it is obvious.\n\nTrust me.")
    results.set_manual_grade("a", 1)
    run_batch(7, "It holds for 1.\n\nSo it is obvious.")
    notices = Tab(results.out).get("mark/proof/1")["notices"]
    assert "for <del>0</del><ins>1</ins>.\nSo it is obvious.<del>\nTrust me.</del><" in notices
    assert "def four" not in notices


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("```python\nx = 1\n```", "x = 1"),
        ("### ex10_proof\n\n**Exercise 10.**\nIt holds.\n# Also", "It holds. # Also"),
        ("```python\n# x is 1\n```", "# x is 1"),
        ("![a](attachment:a.png)", ""),
    ],
)
def test_a_preview_starts_with_the_answer(text, expected):
    assert build_preview(text) == expected


def test_an_unreadable_upload_is_no_wrong_answer_and_no_picture(results, tab):
    results.run_batch(CLASS | {"c/hw.ipynb": "{"})
    assert re.findall(r"/groups/(\w+)", tab.get("")) == ["four"]
    assert "(could not be read)" in tab.get("mark/proof")


def test_a_groups_header_has_its_current_score(results, tab):
    tab.send(**tab.read_form("groups/four", "group-"), score="1", comment="Close.")
    assert ">1/4<" in tab.get("groups/four")
    results.set_manual_grade("b", 2, "Closer.", item="four")
    assert ">1 to 2/4<" in tab.get("groups/four")


def test_one_missing_package_is_one_group(results):
    imports = "import absent_lib as m", "from absent_lib import m", "import absent_lib.sub as m"
    results.run_batch(
        {
            f"s{index}/hw.py": f"{statement}\ndef four(x):\n    return m.add(x, {index})"
            for index, statement in enumerate(imports)
        }
    )
    assert Tab(results.out).get("groups/four").count("<section") == 1


def test_anonymous_labels_are_stable_and_not_in_the_order_of_ids(results, tab, tmp_path):
    def read_labels(client, count):
        return [client.get(f"mark/proof/{number + 1}")["label"] for number in range(count)]

    first_labels = read_labels(tab, 2)
    results.run_batch(CLASS | {f"c{index}/hw.py": CLASS["a/hw.py"] for index in range(10)})
    labels = read_labels(tab, 12)
    assert labels[:2] == first_labels and labels != sorted(labels)
    assert re.findall(r"Student \d+", tab.get("")) == sorted(set(labels))
    bundle = write_bundle(results.out, "proof", tmp_path / "bundle.sqlite")
    assert read_labels(Tab(bundle), 12) == labels
