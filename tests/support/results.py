"""A small course, and a class's results that are processed inside the test's process."""

import csv
import dataclasses
import io
from contextlib import redirect_stdout
from unittest import mock

from msgspec import Struct
from msgspec.structs import replace

from grader.batch.command import BatchOptions, run_batch
from grader.batch.dispatch import BatchGrader
from grader.course.loader import Course
from grader.export.command import ExportOptions, run_export
from grader.export.deadlines import LateOptions
from grader.files.archives import compute_files_digest
from grader.gradebook.editing.answers import (
    build_change,
    build_manual_grade,
    create_action,
    load_answer,
    load_answers,
    require_version,
)
from grader.gradebook.publishing import publish_results
from grader.gradebook.storage.connection import open_store

from support.commands import read_grades
from support.samples import build_zip, write_files

EXERCISE = '''"""Sums."""
from grader import function, written

@function(points={0})
def one(x: float) -> float:
    """Return x + 1."""

@function(points={1})
def two(x: float) -> float:
    """Return x + 2."""

@function(points={2})
def four(x: float) -> float:
    """Return x + 4."""

proof = written("Show that it works.", points={3})
'''
SOLUTION = """from exercises.sums.ex01_sums import four, one, proof, two
from grader import case, rubric, solves

def numbers(rng):
    for _ in range(8):
        yield case(float(rng.integers(1, 99)))

solves(one, cases=numbers)(lambda x: x + 1)
solves(two, cases=numbers)(lambda x: x + 2)
solves(four, cases=numbers)(lambda x: x + 4)
rubric(proof, "It does.", {0!r})
"""
RUBRIC = {"The base case holds": 1, "Induction is used": 2}
_grading_cache = {}
_grade_submissions = BatchGrader.grade_submissions


def create_sums_course(root, points=(1, 2, 4, 3), rubric=RUBRIC, settings=""):
    files = {
        "grader.toml": settings,
        "exercises/sums/ex01_sums.py": EXERCISE.format(*points),
        "solutions/sums/ex01_sums.py": SOLUTION.format(rubric),
    }
    return Course(write_files(root, files))


def build_script(score, proof=""):
    """Return a script that earns `score` of the 7 automatic points."""
    functions = (
        f"def {name}(x):\n    return x + {n if score & n else 100}\n"
        for name, n in (("one", 1), ("two", 2), ("four", 4))
    )
    return "".join(functions) + (f"proof = {proof!r}\n" if proof else "")


def _grade_with_cache(batch_grader, records, log):
    """Call `BatchGrader.grade_submissions`, cached by the conditions and the files' digest."""
    shared_grader = dataclasses.replace(
        batch_grader, secrets=(), jobs=1
    )  # which keeps its warm process
    conditions = batch_grader.conditions
    for tag, files, variant in records:
        key = conditions, variant, compute_files_digest(files)
        if key not in _grading_cache:
            ((_, _grading_cache[key]),) = _grade_submissions(
                shared_grader, [(tag, files, variant)], log
            )
        yield tag, _grading_cache[key]


class Edit(Struct, frozen=True):
    """A whole manual grade, which on a page takes one command for each of its fields."""

    submission_number: int
    item: str
    version: str
    score: float | None
    comment: str
    criterion_ids: list[str]
    is_shared: bool = False
    resolves_conflict: bool = False


def apply_edits(store, author, edits):
    with store.open_transaction():
        setup, action = store.load_setup(), create_action(store, author)
        for edit in edits:
            answer = load_answer(store, edit.submission_number, setup.get_item(edit.item))
            manual_grade = build_manual_grade(answer, edit.score, edit.criterion_ids)
            manual_grade = replace(
                manual_grade, comment=edit.comment.strip(), is_shared=edit.is_shared
            )
            if change := build_change(answer, manual_grade, action, edit.resolves_conflict):
                require_version(answer, edit.version)
                store.append_change(edit.submission_number, edit.item, change)


class Results:
    def __init__(self, directory, course):
        self.directory, self.course, self.out = directory, course, directory / "out"

    def _write_file(self, name, content):
        return content and write_files(self.directory, {name: content}) / name

    def run_batch(self, entries, roster=None, **options):
        """Run a batch on a zip, given by its `entries` or as bytes, and return the summary."""
        source = self._write_file(
            "class.zip", entries if isinstance(entries, bytes) else build_zip(entries)
        )
        return self.run_batch_from(source, roster, **options)

    def run_batch_from(self, source, roster=None, **options):
        options = {"seed": 1, "roster": self._write_file("roster.csv", roster), **options}
        with (
            mock.patch.object(BatchGrader, "grade_submissions", _grade_with_cache),
            redirect_stdout(io.StringIO()) as output,
        ):
            run_batch(self.course, BatchOptions(source, self.out, **options))
        return " ".join(output.getvalue().split())

    def read_column(self, title="score"):
        return {student: row[title] for student, row in read_grades(self.out).items()}

    def export(self, to, book=None, percent=None, due=None, extensions=None, times=None, **options):
        """Export to `self.exported`, and return the summary."""
        lists = self._write_file("extensions.csv", extensions), self._write_file("times.csv", times)
        self.exported = self.directory / ("filled.csv" if book else "feedback.zip")
        options |= {
            "gradebook": self._write_file("book.csv", book),
            "late": LateOptions(percent, due, *lists, options.pop("time_zone", None)),
        }
        return "\n".join(run_export(self.out, ExportOptions(to, self.exported, **options)))

    def read_exported_grades(self, key="ID", title="Sums (7)"):
        with self.exported.open(encoding="utf-8-sig", newline="") as file:
            return {row[key]: row[title] for row in csv.DictReader(file) if row[key]}

    def read_answer(self, student, item="proof", path=None):
        """Return the number of the submission of `student`, and its answer to `item`."""
        with open_store(path or self.out) as store:
            number = next(
                n for n, record in store.load_submissions().items() if record.id == student
            )
            return number, load_answers(store, number, store.load_setup().items)[item]

    def build_edit(
        self, student, score, comment="", selected_criteria=(), item="proof", path=None, **more
    ):
        """Return an edit of the answer's current version. `selected_criteria` are indices."""
        number, answer = self.read_answer(student, item, path)
        criterion_ids = [answer.item.criteria[n].id for n in selected_criteria]
        return Edit(number, item, answer.compute_version(), score, comment, criterion_ids, **more)

    def apply(self, *edits, author="First", path=None):
        with open_store(path or self.out) as store:
            apply_edits(store, author, edits)
            publish_results(store, repair=False)

    def set_manual_grade(self, *arguments, author="First", path=None, **more):
        self.apply(self.build_edit(*arguments, path=path, **more), author=author, path=path)


def build_legacy_zip(code_page, entries):
    """Return a zip whose names are in `code_page`, without the UTF-8 flag."""
    # zipfile sets the UTF-8 flag on any other name, so ASCII placeholders are replaced afterwards.
    names = [name.encode(code_page) for name in entries]
    placeholders = [f"<{index}>".ljust(len(name), "~") for index, name in enumerate(names)]
    archive = build_zip(dict(zip(placeholders, entries.values(), strict=True)))
    for placeholder, name in zip(placeholders, names, strict=True):
        assert len(placeholder) == len(name) and archive.count(placeholder.encode()) == 2
        archive = archive.replace(placeholder.encode(), name)
    return archive


def format_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def build_canvas_gradebook(*students, points=7):
    """Return a gradebook. Each student is a name, an id, a login and optionally a grade."""
    header = ["Student", "ID", "SIS Login ID", "Section", "Sums (7)"]
    rows = ([name, key, login, "A", "".join(cell)] for name, key, login, *cell in students)
    return format_csv([header, ["    Points Possible", "", "", "", f"{points}.00"], *rows])


ON_TIME = "Wednesday, 14 October 2026, 9:59 PM"


def build_participant(number, name, group=None, status="Submitted for grading", time=ON_TIME):
    return {
        "Identifier": f"Participant {number}",
        "Full name": name,
        "Email address": f"p{number}@example.org",
        "Status": f"{status} -  - ",
        **({} if group is None else {"Group": group}),
        "Grade": "",
        "Maximum grade": "7.00",
        "Grade can be changed": "Yes",
        "Last modified (submission)": time,
        "Last modified (grade)": "-",
    }


def build_worksheet(*participants):
    return "\ufeff" + format_csv([participants[0], *(row.values() for row in participants)])
