"""Keeps manual grades valid when a release changes how code digests are computed."""

from collections.abc import Mapping
from functools import cache

from msgspec.structs import replace

from grader.course.loader import Course
from grader.course.sheet import Sheet
from grader.gradebook.records import AnswerDigests
from grader.gradebook.rules.answer_digests import is_same_answer
from grader.gradebook.storage.store import Store
from grader.model.errors import SubmissionError
from grader.pipeline import open_codebase
from grader.submission.reader import read_submission


def reuse_graded_digests(
    digests: Mapping[str, AnswerDigests],
    store: Store,
    submission_number: int,
    course: Course,
    sheet: Sheet,
) -> dict[str, AnswerDigests]:
    """Return `digests`, with a manual grade's stored digest for each item whose code is unchanged.

    The files that the grade was given for are analysed again, so that both sides of the
    comparison come from this release.
    """

    @cache
    def compute_digests(version: str) -> Mapping[str, str]:
        files = store.load_files(submission_number, version)
        try:
            return read_submission(open_codebase(files, course), sheet, course).code_digests
        except SubmissionError:
            return {}

    reused = dict(digests)
    for item_id, history in store.load_submission_histories(submission_number).items():
        if not history.manual_grade or item_id not in digests:
            continue
        graded, current = history.manual_grade.work, digests[item_id]
        if not (graded.files and graded.answer) or is_same_answer(graded, current):
            continue
        if compute_digests(graded.files).get(item_id) == current.answer:
            reused[item_id] = replace(current, answer=graded.answer)
    return reused
