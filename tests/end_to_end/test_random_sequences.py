"""Random sequences of a TA's work, with kills, against a simple model of the gradebook."""

import itertools
import os
import random
import signal
import warnings
from collections import Counter
from dataclasses import dataclass, field

import pytest

from grader.batch import command, ingestion
from grader.gradebook.bundles import merge_bundle, write_bundle
from grader.gradebook.editing.answers import StaleEditError
from grader.gradebook.storage.connection import open_store
from grader.gradebook.storage.store import Store
from grader.model.errors import GraderError

from support.results import Results, build_canvas_gradebook, build_script, create_sums_course

# The points of one, two, four and the proof; and the rubric.
COURSES = [
    ((1, 2, 4, 3), {"Base": 1, "Step": 2}),
    ((2, 2, 8, 6), {"Step": 1, "Base": 2}),
    ((1, 2, 4, 4), {"Base": 1, "Step": 2, "Conclusion": 1}),
]
SUBMISSIONS = [(score, text) for score in (1, 3, 6) for text in ("Alpha", "Beta")]
SCORES = [("Base",), ("Step",), ("Base", "Step"), (), 0.3, 0.9, None]
STEPS = {
    "run_batch": 3,
    "switch_course": 3,
    "grade_answer": 5,
    "grade_every_proof": 3,
    "save_from_a_stale_tab": 1,
    "write_bundle": 2,
    "grade_in_bundle": 4,
    "merge_bundles": 3,
}


@dataclass
class ModelGrade:
    score: tuple | float | None  # selected criteria, a score fraction, or None for a comment
    comment: str  # unique
    basis: object  # the text, or whether the function was right
    criteria: set


@dataclass
class Bundle:
    path: object
    course: int
    texts: dict
    base: dict
    manual_grades: dict = field(default_factory=dict)


def run_until_killed(step, action):
    """Run `action` in a forked child, which is killed just before query or rename `step`."""
    with warnings.catch_warnings(action="ignore"):
        child = os.fork()
    if child:
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status != 0
    count = itertools.count(1)

    def wrap_fatal(function):
        def call(*arguments):
            if next(count) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return function(*arguments)

        return call

    try:
        Store._execute, os.replace = wrap_fatal(Store._execute), wrap_fatal(os.replace)
        action()
        os._exit(0)
    finally:
        os._exit(1)


def build_entries(download):
    return {f"class/{key}/hw.py": build_script(*entry) for key, entry in download.items()}


class Gradebook:
    def __init__(self, directory, courses, seed):
        self.random, self.event_counts = random.Random(seed), Counter()
        self.results, self.courses = Results(directory, courses[0]), courses
        self.course, self.submissions, self.manual_grades, self.conflicts, self.bundles = (
            0,
            {},
            {},
            {},
            [],
        )
        self.comments, self.numbers, self.stale_edit = {}, itertools.count(), None

    # The model

    def get_basis(self, student, item):
        score, text = self.submissions[student]
        return text if item == "proof" else bool(score & 2)

    def compute_grade(self, student):
        """Return the grade of `student`, or None if it must not be exported."""
        (one, two, four, proof), rubric = COURSES[self.course]
        score = self.submissions[student][0]
        score_fractions = {"two": bool(score & 2), "proof": None}
        for item in score_fractions:
            manual_grade = self.manual_grades.get((student, item))
            if (
                self.conflicts.get((student, item))
                or manual_grade
                and manual_grade.basis != self.get_basis(student, item)
            ):
                return None
            if manual_grade and manual_grade.score is not None:
                if item == "proof" and not rubric.keys() <= manual_grade.criteria:
                    return None
                is_typed = isinstance(manual_grade.score, float)
                score_fractions[item] = (
                    manual_grade.score
                    if is_typed
                    else sum(map(rubric.get, manual_grade.score)) / sum(rubric.values())
                )
        if score_fractions["proof"] is None:
            return None
        earned = one * bool(score & 1) + four * bool(score & 4)
        earned += two * score_fractions["two"] + proof * score_fractions["proof"]
        return 100 * earned / (one + two + four + proof)

    def compute_all_grades(self):
        return {student: self.compute_grade(student) for student in self.submissions}

    # The system under test

    def read_exported(self):
        book = build_canvas_gradebook(
            *((key, 900 + n, key) for n, key in enumerate("abc")), points=100
        )
        self.results.export("canvas", book)
        return {
            key: float(g) if g else None
            for key, g in self.results.read_exported_grades("SIS Login ID").items()
        }

    def build_edit(self, student, item, score, course, basis, path=None, resolves_conflict=False):
        (_, two, _, proof), rubric = COURSES[course]
        manual_grade = ModelGrade(score, f"Comment {next(self.numbers)}", basis, set(rubric))
        selected_criteria, points = [], score and (two if item == "two" else proof)
        if isinstance(score, tuple):
            selected_criteria = [list(rubric).index(criterion) for criterion in score]
            points = proof * sum(map(rubric.get, score)) / sum(rubric.values())
        elif score:
            points *= score
        return manual_grade, self.results.build_edit(
            student,
            points,
            manual_grade.comment,
            selected_criteria,
            item,
            path,
            resolves_conflict=resolves_conflict,
        )

    def run_with_random_kill(self, action, max_steps):
        """Run `action`, perhaps killing it, and return whether it was killed."""
        is_killed = self.random.random() < 0.5 and run_until_killed(
            self.random.randint(1, max_steps), action
        )
        self.event_counts["kills"] += is_killed
        return is_killed

    def sample_students(self, students):
        return self.random.sample(sorted(students), self.random.randint(1, len(students)))

    def switch_course(self):
        """Run a batch under a random course, on a download with only one unchanged submission."""
        student = self.random.choice(sorted(self.submissions))
        self.run_batch({student: self.submissions[student]}, self.random.randrange(len(COURSES)))

    def run_batch(self, download=None, course=None):
        download = download or {
            key: self.random.choice(SUBMISSIONS) for key in self.sample_students("abc")
        }
        before, submissions = self.compute_all_grades(), dict(self.submissions)
        self.course = self.course if course is None else course
        self.results.course = self.courses[self.course]
        self.submissions |= download
        if submissions and self.run_with_random_kill(
            lambda: self.results.run_batch(build_entries(download)), 120
        ):
            try:
                exported = self.read_exported()
            except GraderError as error:
                assert "did not finish" in str(error)
            else:  # it was killed before its first write, or after its last
                states = [
                    dict.fromkeys("abc") | grades for grades in (before, self.compute_all_grades())
                ]
                assert any(exported == pytest.approx(state, abs=0.01) for state in states)
        self.results.run_batch(build_entries(download))

    def grade_answer(self):
        student, score = self.random.choice(sorted(self.submissions)), self.random.choice(SCORES)
        is_override, resolves_conflict = self.random.random() < 0.5, self.random.random() < 0.7
        item = "two" if is_override and not isinstance(score, tuple) else "proof"
        basis = self.get_basis(student, item)
        self.stale_edit = self.build_edit(student, item, 0.5, self.course, basis)[1]
        manual_grade, edit = self.build_edit(
            student, item, score, self.course, basis, resolves_conflict=resolves_conflict
        )
        self.run_with_random_kill(lambda: self.results.apply(edit), 30)
        self.results.apply(edit)
        self.manual_grades[student, item], self.comments[manual_grade.comment] = (
            manual_grade,
            "First",
        )
        if resolves_conflict:
            self.conflicts.pop((student, item), None)

    def grade_every_proof(self):
        score = self.random.choice(SCORES)
        edits = {
            key: self.build_edit(
                key,
                "proof",
                score,
                self.course,
                self.get_basis(key, "proof"),
                resolves_conflict=True,
            )
            for key in self.submissions
        }
        self.results.apply(*(edit for _, edit in edits.values()))
        for key, (manual_grade, _) in edits.items():
            self.manual_grades[key, "proof"], self.comments[manual_grade.comment] = (
                manual_grade,
                "First",
            )
            self.conflicts.pop((key, "proof"), None)

    def save_from_a_stale_tab(self):
        if self.stale_edit:
            with pytest.raises(StaleEditError):
                self.results.apply(self.stale_edit)

    def write_bundle(self):
        path = write_bundle(
            self.results.out, "proof", self.results.directory / f"{len(self.bundles)}.sqlite"
        )
        texts = {key: text for key, (_, text) in self.submissions.items()}
        base = {key: self.manual_grades.get((key, "proof")) for key in texts}
        self.bundles.append(Bundle(path, self.course, texts, base))

    def grade_in_bundle(self):
        bundle, score = self.random.choice(self.bundles[-2:]), self.random.choice(SCORES)
        for student in self.sample_students(bundle.texts):
            manual_grade, edit = self.build_edit(
                student, "proof", score, bundle.course, bundle.texts[student], bundle.path
            )
            self.results.apply(edit, author="Second", path=bundle.path)
            bundle.manual_grades.setdefault(student, []).append(manual_grade)

    def merge_bundles(self):
        for bundle in self.bundles[-2:]:
            self.run_with_random_kill(
                lambda path=bundle.path: merge_bundle(self.results.out, path), 40
            )
            merge_bundle(self.results.out, bundle.path)
            for student, bundle_grades in bundle.manual_grades.items():
                key, base = (student, "proof"), bundle.base[student]
                if self.manual_grades.get(key) is base:
                    self.manual_grades[key] = bundle_grades[-1]
                else:
                    others = [
                        conflict for conflict in self.conflicts.get(key, []) if conflict is not base
                    ]
                    self.conflicts[key] = [*others, bundle_grades[-1]]
                    self.event_counts["conflicts"] += 1
                self.comments |= {manual_grade.comment: "Second" for manual_grade in bundle_grades}
                bundle.base[student] = bundle_grades[-1]
            bundle.manual_grades = {}

    def assert_export_matches_model(self):
        expected = dict.fromkeys("abc") | self.compute_all_grades()
        self.event_counts["grades"] += sum(grade is not None for grade in expected.values())
        assert self.read_exported() == pytest.approx(expected, abs=0.01)

    def assert_nothing_lost(self):
        with open_store(self.results.out) as store:
            histories = {
                (record.id, item): history
                for number, record in store.load_submissions().items()
                for item, history in store.load_submission_histories(number).items()
            }
        changes = [change for history in histories.values() for change in history.changes]
        assert {change.mark.comment: change.action.author for change in changes} == self.comments
        for key, manual_grade in self.manual_grades.items():
            conflicts = {conflict.mark.comment for conflict in histories[key].conflicts}
            assert conflicts == {conflict.comment for conflict in self.conflicts.get(key, [])}
            assert (
                manual_grade.comment in (self.results.out / f"feedback/{key[0]}.html").read_text()
            )


@pytest.fixture(scope="module")
def courses(tmp_path_factory):
    created = [
        create_sums_course(tmp_path_factory.mktemp("course"), *settings) for settings in COURSES
    ]
    for course in created:  # fills the grading cache, so that no forked child runs student code
        Results(tmp_path_factory.mktemp("all"), course).run_batch(
            build_entries(dict(enumerate(SUBMISSIONS)))
        )
    return created


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs os.fork")
@pytest.mark.parametrize("seed", range(8))
def test_random_sequences(courses, tmp_path, monkeypatch, seed):
    for module in (command, ingestion):  # so that a kill can fall between two students
        monkeypatch.setattr(module, "COMMIT_INTERVAL_SECONDS", 0)
    book = Gradebook(tmp_path, courses, seed)
    for step in [
        "run_batch",
        "write_bundle",
        *book.random.choices(list(STEPS), STEPS.values(), k=100),
    ]:
        print(step)  # shown if it fails
        getattr(book, step)()
        book.assert_export_matches_model()
        book.assert_nothing_lost()
    assert (
        book.event_counts["grades"] > 50
        and book.event_counts["kills"] > 10
        and book.event_counts["conflicts"] > 3
    )
