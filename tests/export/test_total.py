"""`grade total`: weights, drops, and students across sheets."""

import csv
from itertools import combinations

import pytest
from hypothesis import given, strategies as st
from msgspec.structs import replace

from grader.export.term.command import TotalOptions, run_total
from grader.export.term.weights import Weighting
from grader.gradebook.storage.connection import open_store
from grader.model.errors import GraderError

from support.commands import run_grade
from support.results import (
    Results,
    build_canvas_gradebook,
    build_participant,
    build_script,
    build_worksheet,
)
from support.samples import write_files


class Term:
    def __init__(self, directory, course):
        self.directory, self.course, self.result_directories = directory, course, []

    def add_sheet(self, name, scores, roster=None, proof=""):
        """Grade a file for each entry name in `scores`, and store the results as sheet `name`."""
        results = Results(self.directory / name, self.course)
        results.run_batch({n: build_script(score, proof) for n, score in scores.items()}, roster)
        with open_store(results.out) as store:
            store.save_setup(replace(store.load_setup(), sheet=name))
        self.result_directories.append(results.out)

    def compute_rows(self, settings="", key="student", **options):
        root = write_files(self.directory / "course", {"grader.toml": f"[total]\n{settings}"})
        path = self.directory / "term.csv"
        options = TotalOptions(path, root, **options)
        self.summary = "\n".join(run_total(self.result_directories, options))
        with path.open(encoding="utf-8-sig", newline="") as file:
            return {row[key]: row for row in csv.DictReader(file)}


@pytest.fixture
def term(results, tmp_path):
    return Term(tmp_path, results.course)


def select_cells(row, titles):
    return [row[title] for title in titles.split()]


def test_points_are_summed_weighted_or_dropped(term, tmp_path):
    term.add_sheet("a", {"ann.py": 7, "bob.py": 3})
    term.add_sheet("b", {"Ann.py": 3, "cy.py": 7})
    rows = term.compute_rows()
    assert list(rows) == ["ann", "bob", "cy"]
    assert select_cells(rows["ann"], "a b total max_total percent") == ["7", "3", "10", "20", "50"]
    assert select_cells(rows["bob"], "b total notes") == ["0", "3", "b (no submission)"]
    run_grade("total", *term.result_directories, "--out", tmp_path / "default.csv")
    assert (tmp_path / "default.csv").read_bytes() == (tmp_path / "term.csv").read_bytes()

    rows = term.compute_rows("weights = { a = 40, b = 60, c = 1 }")
    assert select_cells(rows["ann"], "total max_total") == ["46", "100"]
    assert "not among these results (1):\n  c" in term.summary
    rows = term.compute_rows("drop_lowest = 1")
    assert select_cells(rows["ann"], "total max_total dropped") == ["7", "10", "b"]
    assert term.compute_rows("drop_lowest = 1\nnever_drop = ['b']")["ann"]["dropped"] == "a"
    for settings, message in {
        "weights = { a = 1 }": "no weight for b",
        "weights = { a = -1, b = 1 }": "grader.toml, line",
        "drop_lowest = 2": "at most 1",
    }.items():
        with pytest.raises(GraderError, match=message):
            term.compute_rows(settings)
    term.result_directories *= 2
    with pytest.raises(GraderError, match="both hold a"):
        term.compute_rows()


def test_teams_differ_between_sheets_and_a_pending_sheet_leaves_no_total(term, tmp_path):
    term.add_sheet("a", {"red.py": 7, "cy.py": 3}, "id,group\nann,red\nbob,red\ncy,\n")
    term.add_sheet("b", {"blue.py": 3}, "id,group\nann,\nbob,blue\ncy,blue\n")
    term.add_sheet("c", {"cy.py": 7}, proof="By induction.")
    rows = term.compute_rows()
    assert {name: row["total"] for name, row in rows.items()} == {"ann": "7", "bob": "10", "cy": ""}
    assert select_cells(rows["cy"], "a c notes") == ["3", "", "c (pending: proof)"]

    people = [(name.title(), n, name) for n, name in enumerate(["ann", "bob", "cy", "di"], 1)]
    write_files(tmp_path, {"book.csv": build_canvas_gradebook(*people, points=60)})
    rows = term.compute_rows(key="ID", target="canvas", gradebook=tmp_path / "book.csv")
    assert [rows[n]["Sums (7)"] for n in "1234"] == ["14.00", "20.00", "", ""]
    assert "Cy (3): c (pending: proof)" in term.summary


def test_moodle_students_are_matched_by_email_and_not_by_participant_number(term):
    for sheet, numbers in {"a": (1, 2), "b": (2, 1)}.items():
        people = list(zip(numbers, ("Ann", "Bob"), (7, 3), strict=True))
        rows = [
            build_participant(n, name) | {"Email address": f"{name}@x.org"} for n, name, _ in people
        ]
        scores = {f"{name}_{n}_assignsubmission_file/hw.py": score for n, name, score in people}
        term.add_sheet(sheet, scores, build_worksheet(*rows))
    totals = {name: row["total"] for name, row in term.compute_rows().items()}
    assert totals == {"Ann@x.org": "14", "Bob@x.org": "6"}
    term.add_sheet("c", {"Ann_1_assignsubmission_file/hw.py": 7})
    with pytest.raises(GraderError, match="no id that other sheets share"):
        term.compute_rows()


def test_an_ambiguous_id_is_refused(term):
    term.add_sheet("a", {"07.py": 7, "007.py": 3})
    term.add_sheet("b", {"7.py": 7})
    with pytest.raises(GraderError, match="7 could be 007 or 07"):
        term.compute_rows()


@given(st.lists(st.tuples(st.integers(0, 10), st.integers(1, 50)), min_size=3, max_size=6))
def test_drops_leave_the_highest_fraction(sheets):
    scores = {str(n): score for n, (score, _) in enumerate(sheets)}
    weights = {str(n): weight for n, (_, weight) in enumerate(sheets)}
    total = Weighting(dict.fromkeys(scores, 10), weights, list(scores), 2).compute_total(scores)
    expected = max(
        sum(score * weight / 10 for score, weight in kept) / sum(weight for _, weight in kept)
        for kept in combinations(sheets, len(sheets) - 2)
    )
    assert total.score_fraction == pytest.approx(expected)
