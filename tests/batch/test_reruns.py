"""A later batch keeps its course, reports its changes, and is not exported until it finishes."""

import errno
import shutil
from unittest import mock

import pytest

from grader.batch import command
from grader.gradebook.bundles import write_bundle
from grader.gradebook.storage.connection import open_store
from grader.gradebook.storage.store import Store
from grader.model.errors import GraderError

from support.commands import read_grades, run_grade, run_refused
from support.results import Results, build_canvas_gradebook, build_script, create_sums_course
from support.samples import DISTANCE, write_files
from support.stores import ENTRIES, dump_store, restore_store

CLASS = {
    "a/hw.py": build_script(7, "Alpha"),
    "b/hw.py": build_script(3, "Beta"),
    "c/hw.py": build_script(5),
}


def test_the_course_is_remembered_until_it_is_changed(tmp_path):
    course = create_sums_course(tmp_path / "next year", (2, 4, 8, 3))
    write_files(tmp_path, {"class/a.py": build_script(7), "late/b.py": build_script(1)})
    run_grade("batch", "class", "--course", "next year", "--out", "out", cwd=tmp_path)
    late = "batch", tmp_path / "late", "--out", tmp_path / "out"
    assert "1 graded, 1 unchanged" in run_grade(*late).stdout
    assert [row["score"] for row in read_grades(tmp_path / "out").values()] == ["14", "2"]
    with open_store(write_bundle(tmp_path / "out", "proof", None)) as bundle:
        assert bundle.load_setup().course_uri is None

    moved = shutil.move(course.root, tmp_path / "moved")
    assert "next year, which is gone" in run_refused(*late)
    assert "There is no sheet sums" in run_refused(*late, "--built-in-course")
    run_grade(*late, "--course", moved)
    assert "0 graded, 2 unchanged" in run_grade(*late).stdout


def test_results_that_recorded_no_course_ask_for_it_once(tmp_path):
    restore_store("format-1-marked", tmp_path / "out/results.sqlite")
    write_files(tmp_path, {"late/1.py": DISTANCE})
    late = "batch", tmp_path / "late", "--out", tmp_path / "out"
    assert "did not record its course" in run_refused(*late)
    run_grade(*late, "--built-in-course")
    assert "0 graded" in run_grade(*late).stdout


def test_format_2_is_migrated_and_its_feedback_loses_the_seed(sums_course, tmp_path):
    path = restore_store("format-2", tmp_path / "out/results.sqlite")
    before = dump_store(path)
    stale = {f"{key}.{suffix}": '{"seed":1}' for key in "abc" for suffix in ("json", "html")}
    write_files(tmp_path / "out/feedback", stale)
    results = Results(tmp_path, sums_course)
    results.export("feedback")
    assert results.read_column() == dict.fromkeys("abc", "3")
    assert all('"seed":null' in (results.out / f"feedback/{k}.json").read_text() for k in "abc")
    assert (
        dump_store(path)[0] == (3,)
        and dump_store(results.out / "results.format-2.sqlite") == before
    )


def test_a_batch_that_stops_while_reading_is_not_exported(results):
    gradebook = build_canvas_gradebook(("A", 1, "a"), ("B", 2, "b"))
    results.run_batch(CLASS)
    resubmitted = dict.fromkeys(CLASS, build_script(6))
    full_disk = OSError(errno.ENOSPC, "No space left on device")
    with mock.patch.object(Store, "save_files", side_effect=full_disk), pytest.raises(OSError):
        results.run_batch(resubmitted)
    for arguments in (("canvas", gradebook), ("feedback",)):
        with pytest.raises(GraderError, match="class.zip did not finish"):
            results.export(*arguments)

    assert "did not finish" in results.run_batch({"late/d.py": build_script(1)})
    with pytest.raises(GraderError, match="did not finish"):
        results.export("canvas", gradebook)

    assert "did not finish" not in results.run_batch(resubmitted)
    results.export("canvas", gradebook, automatic_only=True)
    assert results.read_exported_grades() == {"1": "6.00", "2": "6.00"}


def test_a_refused_batch_does_not_block_the_export(results):
    results.run_batch(CLASS)
    with pytest.raises(GraderError, match="No id in the roster"):
        results.run_batch(CLASS, "id\nx\ny")
    assert "3 pages" in results.export("feedback")


def test_a_regrade_is_reported_apart_from_a_resubmission(results, tmp_path):
    assert "changed the" not in results.run_batch(CLASS)
    results.set_manual_grade("a", 3)
    results.course = create_sums_course(tmp_path / "later", (1, 1, 4, 6))
    summary = results.run_batch(CLASS | {"c/hw.py": build_script(1)})
    assert "changed 3 stored grades, in 2 submissions two 2 lower proof 1 higher" in summary
    assert "New files changed the grades of 1 submission." in summary
    assert "Regrading" not in results.run_batch(CLASS | {"c/hw.py": build_script(1)})


def test_a_resumed_regrade_reports_all_of_its_changes(results, tmp_path):
    results.run_batch(CLASS)
    results.course = create_sums_course(tmp_path / "later", (2, 2, 4, 3))
    with (
        mock.patch.object(command, "update_similar_pairs", side_effect=OSError),
        pytest.raises(OSError),
    ):
        results.run_batch(CLASS)
    results.set_manual_grade("a", 3)  # a reviewer's change is not the regrade's
    assert "changed 3 stored grades, in 3 submissions one 3 higher" in results.run_batch(CLASS)


def test_a_regrade_of_format_1_is_no_resubmission(course, tmp_path):
    restore_store("format-1-marked", tmp_path / "out/results.sqlite")
    root = tmp_path / "course"
    write_files(root, course.read_files("exercises", "solutions"))
    with (root / "grader.toml").open("a") as settings:
        settings.write("\n[items.point_plane_distance]\npoints = 6\n")
    summary = Results(tmp_path, type(course)(root)).run_batch(ENTRIES)
    assert "Regrading the same files" in summary and "New files" not in summary
