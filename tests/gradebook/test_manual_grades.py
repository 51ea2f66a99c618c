"""The rules for manual grades, without a browser."""

import pytest
from msgspec.structs import replace

from grader.gradebook.bundles import merge_bundle, write_bundle
from grader.gradebook.editing.answers import StaleEditError
from grader.gradebook.records import AnswerDigests, ManualGrade, SheetItem
from grader.gradebook.rules import scores
from grader.gradebook.rules.answer_digests import compute_answer_digests, is_same_answer
from grader.gradebook.rules.rubrics import assign_criterion_ids, hash_criterion
from grader.gradebook.storage.connection import open_store
from grader.model.errors import GraderError
from grader.model.report import Report, Result
from grader.model.submission import WrittenAnswer

from support.results import RUBRIC, build_canvas_gradebook, build_script, create_sums_course

A, B = RUBRIC
DIGESTS = AnswerDigests("answer", "files", "coarse")
PENDING = Result("proof", "1", "written", "pending", None, 3, reason="written")


def build_item(rubric, earlier=()):
    return SheetItem(
        "proof", "1", "written", sum(rubric.values()), "", "", assign_criterion_ids(rubric, earlier)
    )


def build_manual_grade(before, score, selected_criteria):
    criterion_ids = [
        criterion.id for criterion in before.criteria if criterion.text in selected_criteria
    ]
    manual_grade = ManualGrade(
        None, DIGESTS, rubric=[hash_criterion(criterion.text) for criterion in before.criteria]
    )
    return scores.apply_score(manual_grade, before, score, criterion_ids)


@pytest.mark.parametrize(
    ("score", "selected_criteria", "rubric", "expected_score", "is_flagged"),
    [
        (3, [A, B], {A: 2, B: 4}, 6, False),
        (1, [A], {A: 2, B: 1}, 2, False),
        (1, [A], {B: 2, A: 1}, 1, False),
        (1.5, [A], {A: 4, B: 2}, 3, False),  # a typed score keeps its fraction
        (0, [], {A: 2, B: 1}, 0, False),
        (2, [B], {B: 3}, 3, False),
        (1, [A], {A: 0, B: 0}, 0, False),
        (1, [A], {f"{A.lower()}.": 1, B: 2}, 1, False),
        (1, [A], {"The base case is checked": 1, B: 2}, 1, True),
        (1, [A], {"Units are given": 1, B: 2}, 0, True),
        (3, [A, B], {A: 1, B: 1, "It is concluded": 1}, 2, True),
        (2.5, [], {A: 1, B: 1, "It is concluded": 1}, 2.5, True),
        (None, [], {A: 1, B: 1, "It is concluded": 1}, None, False),
    ],
)
def test_a_grade_follows_its_rubric(score, selected_criteria, rubric, expected_score, is_flagged):
    before = build_item(RUBRIC)
    manual_grade, after = (
        build_manual_grade(before, score, selected_criteria),
        build_item(rubric, before.criteria),
    )
    assert scores.compute_score(manual_grade, after) == expected_score
    assert scores.find_outdated_flag(manual_grade, after, DIGESTS, PENDING) == (
        "criterion-added" if is_flagged else None
    )


@pytest.mark.parametrize(
    ("old", "new", "is_flagged"),
    [
        (("a", "f", "c"), ("a", "g", "d"), False),  # something else changed
        (("a", "f", "c"), ("b", "f", "d"), False),  # another version reads the same files
        (("a", "f", "c"), ("b", "g", "c"), True),
        (("", "f", ""), ("", "g", ""), True),  # unreadable, both times
        (("", "f", ""), ("a", "g", "c"), True),
        (("", "", "c"), ("a", "f", "c"), False),  # from format 1, like those below
        (("", "", "c"), ("a", "f", "d"), True),
        (("", "", ""), ("", "f", ""), False),
        (("", "", ""), ("a", "f", "c"), True),
    ],
)
def test_a_grade_is_flagged_when_the_work_changes(old, new, is_flagged):
    flag = scores.find_outdated_flag(
        ManualGrade(1, AnswerDigests(*old)), build_item({}), AnswerDigests(*new), PENDING
    )
    assert flag == ("work-changed" if is_flagged else None)


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("So it holds.\n\n## Exercises 4 to 6", "## Exercise 3\n\nSo it\nholds.", True),
        ("So it holds.", "**Exercise 3.**\nSo it holds.", True),
        ("## Exercises 4 to 6", "", True),
        ("So it holds.", "So it holds. Also this.", False),
        ("So it holds.", "## $w = 0$\nSo it holds.", False),
    ],
)
def test_a_text_of_format_1_is_known_under_other_headings(old, new, is_same):
    def compute_digests(text, files):
        report = Report("sums", 0, [PENDING])
        return compute_answer_digests(report, {"proof": WrittenAnswer(text)}, {}, None, files)[
            "proof"
        ]

    assert is_same_answer(compute_digests(old, ""), compute_digests(new, "files")) == is_same


def test_a_fallback_grade_is_flagged_once_the_grader_can_grade():
    manual_grade, blocked = (
        ManualGrade(0, DIGESTS, stands_in=True),
        replace(PENDING, reason="environment"),
    )
    assert scores.find_outdated_flag(manual_grade, build_item({}), DIGESTS, blocked) is None
    assert (
        scores.find_outdated_flag(manual_grade, build_item({}), DIGESTS, PENDING) == "now-automatic"
    )


@pytest.mark.parametrize("score", [-1, 3.5, float("nan"), float("inf")])
def test_a_score_out_of_range_is_refused(score):
    with pytest.raises(GraderError, match="from 0 to 3"):
        build_manual_grade(build_item(RUBRIC), score, [])


def test_a_criterion_that_returns_beside_its_rewording_gets_an_id_of_its_own():
    reworded = assign_criterion_ids({"The base case is checked": 1}, assign_criterion_ids({A: 1}))
    both = assign_criterion_ids({"The base case is checked": 1, A: 1}, reworded)
    assert both[0].id == reworded[0].id == assign_criterion_ids({A: 1})[0].id != both[1].id


CLASS = {"a/hw.py": build_script(7, "Alpha"), "b/hw.py": build_script(3, "Beta")}


@pytest.fixture
def results(results):
    results.run_batch(CLASS)
    return results


def test_changes_are_appended_and_a_stale_one_is_refused(results):
    first, stale = (
        results.build_edit("a", 3, selected_criteria=[0, 1]),
        results.build_edit("a", None, "From an old tab"),
    )
    results.apply(first)
    results.apply(first)  # as when the reply was lost
    with pytest.raises(StaleEditError, match="last graded by First"):
        results.apply(stale, author="Second")
    results.set_manual_grade("a", None, author="Second")
    assigned, cleared = results.read_answer("a")[1].history.changes
    assert (assigned.mark.share, assigned.action.author, assigned.parents) == (1, "First", [])
    assert (cleared.mark, cleared.action.author, cleared.parents) == (None, "Second", [assigned.id])
    assert assigned.action.time <= cleared.action.time and results.read_column("proof")["a"] == ""


def test_an_edit_to_an_answer_that_was_resubmitted_meanwhile_is_refused(results):
    edit = results.build_edit("a", 3)
    results.run_batch({"a/hw.py": build_script(7, "Gamma")} | {"b/hw.py": CLASS["b/hw.py"]})
    with pytest.raises(StaleEditError):
        results.apply(edit)


def test_a_bulk_change_is_one_action_or_none(results):
    both = results.build_edit("a", 1), results.build_edit("b", 1)
    results.set_manual_grade("b", 2)
    with pytest.raises(StaleEditError):
        results.apply(*both)
    assert not results.read_answer("a")[1].history.changes
    results.apply(both[0], results.build_edit("b", 1))
    assert len({results.read_answer(key)[1].history.current.action.id for key in "ab"}) == 1


def test_an_override_of_a_pass_is_flagged_by_other_code_that_passes(results):
    results.set_manual_grade("a", 1, "Copied", item="four")
    results.run_batch(CLASS | {"a/hw.py": build_script(5, "Alpha")})
    assert results.read_answer("a", "four")[1].flag is None
    results.run_batch(CLASS | {"a/hw.py": build_script(7, "Alpha").replace("x + 4", "4 + x")})
    assert results.read_answer("a", "four")[1].flag == "work-changed"
    assert (
        results.read_column("four")["a"] == "1"
        and "another look" in results.read_column("notes")["a"]
    )
    results.set_manual_grade("a", 1, "Copied", item="four")
    assert results.read_answer("a", "four")[1].flag is None


@pytest.mark.parametrize("use", ["from helper import add\n", "import helper\nadd = helper.add\n"])
def test_an_override_is_flagged_when_a_local_module_that_it_uses_changes(results, use):
    script = {"a/hw.py": f"{use}def four(x):\n    return add(x)\n"}
    results.run_batch(CLASS | script | {"a/helper.py": "def add(x):\n    return x + 4"})
    results.set_manual_grade("a", 1, "Copied", item="four")
    results.run_batch(CLASS | script | {"a/helper.py": "def add(x):\n    return 4 + x"})
    assert results.read_answer("a", "four")[1].flag == "work-changed"


def test_everyone_follows_a_change_of_points_and_weights(results, tmp_path):
    results.set_manual_grade("a", 3, selected_criteria=[0, 1])
    results.set_manual_grade("b", 1, selected_criteria=[0])
    results.course = create_sums_course(tmp_path / "later", (2, 4, 8, 6), {A: 2, B: 1})
    assert "3 graded" in results.run_batch(
        {"c/hw.py": build_script(1), "c/notes.txt": ""} | {"x.txt": ""}
    )
    book = build_canvas_gradebook(("A", 1, "a"), ("B", 2, "b"), ("C", 3, "c"), points=20)
    results.export("canvas", book)
    assert results.read_exported_grades() == {"1": "20.00", "2": "10.00", "3": "2.00"}


def test_an_item_of_no_points_counts_for_nothing_and_blocks_no_export(
    results, sums_course, tmp_path
):
    results.set_manual_grade("b", 1, selected_criteria=[0])
    settings = "[items.proof]\npoints = 0\n[items.four]\npoints = 0"
    results.course = create_sums_course(tmp_path / "later", settings=settings)
    results.run_batch(CLASS)
    results.export("canvas", build_canvas_gradebook(("A", 1, "a"), ("B", 2, "b"), points=3))
    assert results.read_exported_grades() == {"1": "3.00", "2": "3.00"}
    assert results.read_column("pending") == {"a": "0", "b": "0"}
    results.set_manual_grade("b", 0, "Still thin", selected_criteria=[0])
    results.run_batch(CLASS, only=("proof",))
    with pytest.raises(GraderError, match="no points"):
        results.export("canvas", build_canvas_gradebook(("A", 1, "a")))
    results.course = sums_course
    results.run_batch(CLASS, only=())
    assert results.read_column("proof")["b"] == "1"


@pytest.mark.parametrize(
    ("steps", "expected_score", "conflicts"),
    [
        # o grades in the results, and p and q in two bundles; - clears the grade; P and Q merge
        # those bundles; ! resolves the conflict.
        ("bundle p2 P", 2, []),
        ("o1 bundle p2 P P", 2, []),
        ("o1 bundle p- P", None, []),
        ("o1 bundle o2 P", 2, []),
        ("o1 bundle o2 p3 p1 P", 2, []),
        ("o1 bundle o2 o1 p3 P", 3, []),
        ("bundle o2 p2 P o1", 1, []),
        ("bundle o1 p2 P P", 1, [2]),
        ("o1 bundle o2 p- P", 2, [None]),
        ("o1 bundle o- p2 P", None, [2]),
        ("bundle o1 p2 q3 P Q", 1, [2, 3]),
        ("bundle p2 q3 P Q", 2, [3]),
        ("bundle o1 p2 P p3 P", 1, [3]),
        ("bundle o1 p2 P o0", 0, [2]),
        ("bundle o1 p2 P o1! P", 1, []),
        ("bundle o1 p2 P o2! p3 P", 3, []),
        ("bundle o1 p2 P o1! p3 P", 1, [3]),
    ],
)
def test_a_merge_keeps_both_sides(results, tmp_path, steps, expected_score, conflicts):
    paths, given_grades = (
        {"o": results.out, "p": tmp_path / "p.sqlite", "q": tmp_path / "q.sqlite"},
        set(),
    )
    for step in steps.split():
        if step == "bundle":
            for name in "pq":
                write_bundle(results.out, "proof", paths[name])
        elif step in "PQ":
            merge_bundle(results.out, paths[step.lower()])
        else:
            score = None if step[1] == "-" else int(step[1])
            results.set_manual_grade(
                "a", score, path=paths[step[0]], author=step[0], resolves_conflict="!" in step
            )
            given_grades.add((step[0], score))
    answer = results.read_answer("a")[1]
    history = answer.history

    def compute_score(change):
        return scores.compute_score(change.mark, answer.item)

    assert (compute_score(history.current), [*map(compute_score, history.conflicts)]) == (
        expected_score,
        conflicts,
    )
    assert answer.flag == ("conflict" if conflicts else None)
    kept = {(change.action.author, compute_score(change)) for change in history.changes}
    # A bundle whose last grade equals its base contributes no changes.
    assert kept == given_grades - ({("p", 3), ("p", 1)} if "p3 p1" in steps else set())


def test_a_bundle_holds_no_files_seed_or_other_items(results, tmp_path):
    with open_store(write_bundle(results.out, "proof", tmp_path / "bundle.sqlite")) as bundle:
        assert bundle.load_setup().seed == 0 and [
            item.id for item in bundle.load_setup().items
        ] == ["proof"]
        assert (bundle.get_files_digest(1), bundle.load_sources(1)) == ("", {})
        assert bundle.load_written_answer(1, "proof").text == "Alpha"


def test_the_summary_tells_ungradable_items_from_written_ones(results):
    output = results.run_batch({"a.py": build_script(7, "Alpha"), "b.ipynb": '{"cells": ['})
    assert (
        "2 still have pending items. In 1 of them, an item could not be graded automatically."
        in output
    )
