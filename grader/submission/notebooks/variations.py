"""Adjusts a notebook's `Submission` for one run."""

import posixpath
from collections.abc import Collection, Iterator
from itertools import zip_longest

from msgspec.structs import replace

from grader.course.sheet import Sheet
from grader.model.submission import File, Submission


def add_test_files(submission: Submission, sheet: Sheet) -> Submission:
    """Return `submission` with the secret files that tests open in the student's own process."""
    shared = (test for test in sheet.list_tests(sheet.items) if not test.is_isolated)
    code = "\n".join(text for test in shared for text in (test.source, *test.setup))
    files = {
        posixpath.join(posixpath.dirname(entry_point.program.path), name): File(data)
        for entry_point in submission.entry_points
        for name, data in sheet.secret_files.items()
        if name.partition("/")[0].removesuffix(".py") in code
    }
    return replace(submission, files=submission.files | files)


def list_drawing_steps(submission: Submission, items: Collection[str]) -> list[str]:
    """Return the steps of the cells whose figures a person grades for `items`."""
    cells = {
        cell
        for entry_point in submission.entry_points
        for checkpoint in entry_point.checkpoints
        if checkpoint.item in items
        for cell in checkpoint.cells
    }
    return (
        [step for step, s in submission.steps.items() if s.location.unit in cells] if cells else []
    )


def iter_fallback_submissions(
    submission: Submission, items: Collection[str]
) -> Iterator[tuple[Submission, set[str]]]:
    """Yield `submission` with `items` read at other points, and the items whose pass is certain."""
    for entry_point in submission.entry_points:
        lost = [checkpoint for checkpoint in entry_point.checkpoints if checkpoint.item in items]
        for positions in zip_longest(*(checkpoint.fallbacks for checkpoint in lost)):
            pairs = [
                (point, fallback)
                for point, fallback in zip(lost, positions, strict=True)
                if fallback
            ]
            checkpoints = [replace(point, index=index) for point, (index, _) in pairs]
            checkpoints.sort(key=lambda checkpoint: checkpoint.index)
            names = [checkpoint.item for checkpoint in checkpoints]
            moved = replace(entry_point, names=names, checkpoints=checkpoints)
            certain = {point.item for point, (_, is_certain) in pairs if is_certain}
            yield replace(submission, entry_points=[moved]), certain
