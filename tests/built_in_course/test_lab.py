"""The guided SVM lab in docs/lab, and its example submissions."""

import json

import pytest

from grader.answer_key.sheet_key import SheetKey
from grader.course.loader import Course
from grader.model.submission import File
from grader.pipeline import grade_submission, open_codebase
from grader.submission.reader import read_submission

from support.samples import ROOT

LAB = ROOT / "docs/lab/svm_lab.ipynb"
EXAMPLES = LAB.parent / "submissions"
CARRIED = 0.5, "carried-forward"
# The score and the mistake of each automatic item that does not pass.
EXPECTED_LOSSES = {
    "right/loops": {},
    "right/vectorized": {},
    "wrong/compute_rbf_kernel_unsquared": {"compute_rbf_kernel": (0, None)},
    "wrong/compute_subgradient_summed": {
        "compute_subgradient": (2, "summed-loss"),
        "width": CARRIED,
        "direction": CARRIED,
    },
    "wrong/std_carried_error": {"std": (0, None), "Z": CARRIED, "width": CARRIED},
    "wrong/width_halved": {"width": (0.5, "half-width")},
}


@pytest.fixture(scope="module")
def key(course_launcher):
    course = Course(LAB)
    return SheetKey(course, course.get_sheet("svm_lab"), 0, course_launcher.limits_memory)


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*/*.ipynb")), ids=lambda path: path.stem)
def test_an_example_loses_only_the_expected_points(key, course_launcher, path):
    codebase = open_codebase({path.name: File(path.read_bytes())}, key.course)
    submission = read_submission(codebase, key.sheet, key.course)
    graded = grade_submission(submission, key, course_launcher, is_diagnosed=False)
    losses = {
        result.id: (result.score, result.mistake or None)
        for result in graded.report.automatic_results
        if result.status != "pass"
    }
    assert losses == EXPECTED_LOSSES[f"{path.parent.name}/{path.stem}"]
    assert len(graded.written_answers["answer_1"].attachments) == 1  # the figure
    assert graded.written_answers["answer_2"].text


def test_the_lab_has_no_saved_outputs():
    assert not any(cell.get("outputs") for cell in json.loads(LAB.read_bytes())["cells"])
