"""What a store keeps, and the stores and bundles of format 1, as its release wrote them."""

import os
import random
import shutil
import sqlite3
from contextlib import closing
from unittest import mock

import pytest

from grader.batch import command
from grader.gradebook.bundles import merge_bundle
from grader.gradebook.publishing import publish_results
from grader.gradebook.storage import format_1
from grader.gradebook.storage.connection import open_store
from grader.model.errors import GraderError

from support.commands import run_grade
from support.results import Results, build_canvas_gradebook, build_script, create_sums_course
from support.samples import write_files
from support.stores import ENTRIES, dump_store, restore_store

SCORES = {"1": "3", "2": "1.6", "3": "3", "4": "4", "5": "5.5", "6": "4", "7": "0", "8": ""}
ITEMS = "point_plane_distance", "ex10_proof"


@pytest.fixture
def old(course, tmp_path):
    restore_store("format-1-marked", tmp_path / "out/results.sqlite")
    return Results(tmp_path, course)


def collect_flags(results):
    actual = {
        (key, item): results.read_answer(key, item)[1].flag for key in "1234567" for item in ITEMS
    }
    return {key: flag for key, flag in actual.items() if flag}


def test_the_first_example_of_format_1_opens_whole(course, tmp_path):
    restore_store("format-1", tmp_path / "out/results.sqlite")
    run_grade("export", tmp_path / "out", "--to", "feedback", "--out", tmp_path / "back.zip")
    assert Results(tmp_path, course).read_column() == {"11": "4.5", "12": "5.4"}
    page = (tmp_path / "out/feedback/11.html").read_text()
    assert "Only a sign." in page and "Be explicit." in page
    with open_store(tmp_path / "out") as store:
        assert store.load_written_answer(2, "ex10_proof").attachments[0].data == b"an example"
        assert store.load_bookmarks(2) == {"ex10_proof": 0}


def test_format_1_keeps_every_grade_comment_conflict_and_penalty(old):
    before = dump_store(old.out / "results.sqlite")
    old.export("feedback")
    assert old.read_column() == SCORES and collect_flags(old) == {("3", "ex10_proof"): "conflict"}
    comments = {"1": "Copied.", "2": "Only a comment.", "3": "Thin.", "7": "Unreadable."}
    assert all(text in (old.out / f"feedback/{k}.html").read_text() for k, text in comments.items())
    (conflict,) = old.read_answer("3", "ex10_proof")[1].history.conflicts
    assert (conflict.action.author, conflict.mark.share, conflict.mark.comment) == (
        "Second",
        1,
        "Good.",
    )
    rubric_grade, typed = (
        old.read_answer(key, "ex10_proof")[1].history.manual_grade for key in "15"
    )
    assert (rubric_grade.follows_rubric, len(rubric_grade.ticked), typed.follows_rubric) == (
        True,
        2,
        False,
    )
    assert dump_store(old.out / "results.format-1.sqlite") == before


def test_a_migration_that_fails_changes_nothing(old):
    path = old.out / "results.sqlite"
    before = dump_store(path)
    with mock.patch.object(format_1, "_build_history", side_effect=OSError), pytest.raises(OSError):
        old.export("feedback")
    assert dump_store(path) == before
    old.export("feedback")
    assert old.read_column() == SCORES and len(list(old.out.glob("*.format-1*"))) == 1


def test_a_regrade_of_migrated_work_flags_only_what_changed(old):
    assert "7 graded" in old.run_batch(ENTRIES)
    assert old.read_column() == SCORES and collect_flags(old) == {("3", "ex10_proof"): "conflict"}
    first = next(iter(ENTRIES))
    old.run_batch(ENTRIES | {first: ENTRIES[first].replace("** 0.5", "** (1 / 2)")})
    assert collect_flags(old).keys() == {("3", "ex10_proof"), ("1", "point_plane_distance")}


def test_migrated_students_wait_for_their_files_after_a_change(old):
    entries = {name: text for name, text in ENTRIES.items() if "_5_" not in name}
    assert "give them to `grade batch` again" in old.run_batch(entries, seed=2)
    assert (old.read_column("pending")["5"], old.read_column("ex10_proof")["5"]) == ("1", "2.5")
    old.run_batch(ENTRIES, seed=2)
    assert old.read_column() == SCORES


@pytest.mark.parametrize("is_opened_first", [False, True])
def test_a_bundle_of_format_1_merges_into_migrated_results(old, tmp_path, is_opened_first):
    old.run_batch(ENTRIES)
    bundle = restore_store("format-1-pack", tmp_path / "pack.sqlite")
    if is_opened_first:
        old.set_manual_grade(
            "1", 3, "Fine after all.", [0, 1, 2], "ex10_proof", path=bundle, author="Second"
        )
    before = bundle.read_bytes()
    output = merge_bundle(old.out, bundle)
    assert output[0] == f"Merged {3 + is_opened_first} grades for ex10_proof."
    conflicts = ["  3: First gave 1, and Second gave 3", "  5: First gave 2.5, and Second gave 0"]
    assert output[2:] == conflicts
    proofs = {
        "1": "3" if is_opened_first else "2",
        "2": "3",
        "3": "1",
        "4": "2",
        "5": "2.5",
        "6": "",
    }
    assert old.read_column("ex10_proof").items() >= proofs.items()
    assert collect_flags(old) == {(key, "ex10_proof"): "conflict" for key in "35"}
    assert merge_bundle(old.out, bundle) == ["Merged 0 grades for ex10_proof.", *output[1:]]
    assert len(old.read_answer("3", "ex10_proof")[1].history.conflicts) == 1
    assert bundle.read_bytes() == before


def test_a_grade_that_was_flagged_in_format_1_stays_so(old):
    with closing(sqlite3.connect(old.out / "results.sqlite")) as connection, connection:
        edit = "record = json_set(record, '$.answer_fingerprint', 'earlier')"
        connection.execute(f"UPDATE marks SET {edit} WHERE student = '1' AND item = 'ex10_proof'")
    assert collect_flags(old)["1", "ex10_proof"] == "work-changed"


def make_truncator(size):
    return lambda path: os.truncate(path, size)


CLASS = {"a/hw.py": build_script(7, "Alpha"), "b/hw.py": build_script(3, "Beta")}


def test_each_content_is_kept_once_with_its_saved_time(results, tmp_path):
    data = random.Random(0).randbytes(400_000)
    files = {f"{key}/{name}": data for key in "abc" for name in ("data.bin", "proof.pdf")}
    files |= {f"{key}/given/{n}.txt": "" for key in "abc" for n in range(900)}
    write_files(tmp_path / "class", files | {f"{key}/hw.py": build_script(7) for key in "abc"})
    os.utime(tmp_path / "class/a/hw.py", (1e9, 1e9))
    results.run_batch_from(tmp_path / "class")
    assert (results.out / "results.sqlite").stat().st_size < 1.2 * len(data) + 3 * 50_000
    with open_store(results.out) as store:
        assert (store.load_files(1)["data.bin"].data, store.load_files(1)["hw.py"].modified_at) == (
            data,
            1e9,
        )


@pytest.mark.parametrize("damage", [os.remove, *(make_truncator(size) for size in (0, 1))])
def test_grades_without_their_store_are_never_overwritten(results, damage):
    results.run_batch(CLASS)
    results.set_manual_grade("a", 2, "The last copy")
    damage(results.out / "results.sqlite")
    for attempt in (lambda: results.run_batch(CLASS), lambda: results.export("feedback")):
        with pytest.raises(GraderError, match="put|holds no results"):
            attempt()
    assert results.read_column("proof")["a"] == "2"
    assert "The last copy" in (results.out / "feedback/a.html").read_text()


@pytest.mark.parametrize("is_zip", [False, True])
def test_a_source_that_vanishes_stops_the_batch(results, tmp_path, is_zip):
    source = write_files(
        tmp_path / "class", CLASS | {"b/data.bin": random.Random(0).randbytes(50_000)}
    )
    if is_zip:
        source = tmp_path / shutil.make_archive(tmp_path / "class", "zip", source)
    results.run_batch_from(source)
    before, ingest_download = results.read_column(), command.ingest_download

    def ingest_then_remove(*arguments):
        os.truncate(source, 10) if is_zip else shutil.rmtree(source)
        ingest_download(*arguments)

    with (
        mock.patch.object(command, "ingest_download", ingest_then_remove),
        pytest.raises(GraderError, match="moved"),
    ):
        results.run_batch_from(source)
    with open_store(results.out) as store:
        publish_results(store)
    assert results.read_column() == before == {"a": "7", "b": "3"}


def test_a_batch_that_stops_early_exports_nothing_from_the_old_course(results, tmp_path):
    results.run_batch(CLASS)
    results.course = create_sums_course(
        tmp_path / "later", (2, 4, 8, 6), {"The base case holds": 2, "Induction is used": 1}
    )
    with (
        mock.patch.object(command, "_grade_changed_submissions", side_effect=OSError),
        pytest.raises(OSError),
    ):
        results.run_batch(CLASS)
    with pytest.raises(GraderError, match="did not finish"):
        results.export(
            "canvas", build_canvas_gradebook(("A", 1, "a"), ("B", 2, "b")), automatic_only=True
        )
    with open_store(results.out) as store:
        publish_results(store)
    assert results.read_column() == {"a": "", "b": ""}


def build_blackboard_entries(username, day, score):
    return {f"PS4_{username}_attempt_2026-10-{day}-12-00-00_hw.py": build_script(score)}


@pytest.mark.parametrize(
    ("first", "later"),
    [
        (build_blackboard_entries("amy", 14, 1), build_blackboard_entries("amy", 16, 7)),
        ({"amy_11_901_hw.py": build_script(1)}, {"amy_11_999_hw-1.py": build_script(7)}),
    ],
)
def test_an_earlier_download_does_not_replace_a_later_attempt(results, tmp_path, first, later):
    for name, files in (("first", first), ("later", later), ("first", first)):
        results.run_batch_from(write_files(tmp_path / name, files))
    assert list(results.read_column().values()) == ["7"]
    assert "a later attempt" in (results.out / "unused.csv").read_text()


def test_a_directory_that_goes_back_to_earlier_files_needs_a_look(results, tmp_path):
    for name, score in (("first", 1), ("later", 7), ("first", 1), ("first", 1)):
        results.run_batch_from(write_files(tmp_path / name, {"amy.py": build_script(score)}))
    assert "an old download?" in (results.out / "grades.csv").read_text()


@pytest.mark.parametrize(
    ("names", "student"),
    [
        (("amy.py", "bo.py", "cy.py"), "amy"),
        (("amy_11_901_hw.py", "bo_12_902_hw.py", "cy_13_903_hw.py"), "11"),
    ],
)
def test_a_regrade_keeps_a_repaired_upload(results, tmp_path, names, student):
    download = write_files(tmp_path / "class", dict.fromkeys(names, build_script(1)))
    repair = write_files(tmp_path / "fixed", {f"{student}/hw.py": build_script(7)})
    for source in (download, repair, download, download):
        results.run_batch_from(source)
    assert results.read_column()[student] == "7"
    results.run_batch_from(write_files(download, {names[0]: build_script(3)}))
    assert results.read_column()[student] == "3"


def test_a_note_for_the_staff_is_not_on_the_students_page(results, tmp_path):
    results.run_batch_from(
        write_files(tmp_path / "first", {"a.py": build_script(7), "b.py": build_script(3)})
    )
    results.run_batch_from(write_files(tmp_path / "second", {"a.py": build_script(7)}))
    assert "Not in the latest download" in results.read_column("notes")["b"]
    for name in ("b.html", "b.json"):
        assert "latest download" not in (results.out / "feedback" / name).read_text("utf-8")


def test_a_late_proof_alone_keeps_the_code(results, tmp_path):
    results.run_batch_from(write_files(tmp_path / "first", {"amy/hw.py": build_script(7)}))
    results.run_batch_from(write_files(tmp_path / "late", {"amy/proof.txt": "By induction."}))
    assert results.read_column() == {"amy": "7"}
    assert "the earlier code is kept" in (results.out / "grades.csv").read_text()


def test_a_late_id_in_another_case_is_neither_merged_nor_split(results, tmp_path):
    results.run_batch_from(write_files(tmp_path / "first", {"jdoe.py": build_script(1)}))
    with pytest.raises(GraderError, match="has JDoe, and the results have jdoe"):
        results.run_batch_from(write_files(tmp_path / "late", {"JDoe.py": build_script(7)}))
    assert results.read_column() == {"jdoe": "1"}


def test_a_blackboard_username_with_an_underscore_in_a_download_of_one(results, tmp_path):
    late = write_files(tmp_path / "late", build_blackboard_entries("k_doe", 16, 7))
    with pytest.raises(GraderError, match="could be k_doe or doe"):
        results.run_batch_from(late)
    all_entries = build_blackboard_entries("j_doe", 14, 3) | build_blackboard_entries(
        "k_doe", 14, 1
    )
    results.run_batch_from(write_files(tmp_path / "whole", all_entries))
    results.run_batch_from(late)
    assert results.read_column() == {"j_doe": "3", "k_doe": "7"}


def test_a_damaged_blob_is_an_error_and_no_traceback(results):
    results.run_batch({"a.py": build_script(7)})
    with closing(sqlite3.connect(results.out / "results.sqlite")) as connection, connection:
        connection.execute("UPDATE stored_reports SET record = x'00'")
    with pytest.raises(GraderError, match="cannot be used"), open_store(results.out) as store:
        store.load_report(1)
