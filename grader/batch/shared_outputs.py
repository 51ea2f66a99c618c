"""Finds items on which many students give the same wrong outputs, so that the key may be wrong."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from grader.answer_key.sheet_key import SheetKey
from grader.gradebook.overview import ClassOverview
from grader.judge.fingerprints import compute_fingerprint
from grader.model.digests import compute_short_digest
from grader.pipeline import GradedReport

MIN_FRACTION = 0.25  # of the submissions that answered the item
MIN_COUNT = 3  # in a very small class, one student or a pair would be a quarter


@dataclass(frozen=True)
class SharedWrongOutput:
    """The most frequent wrong output for an item, and how many submissions have it."""

    item: str
    count: int
    answered_count: int
    example_number: int  # of one submission that has these outputs


def hash_wrong_outputs(graded: GradedReport, key: SheetKey) -> dict[str, str]:
    """Return a digest for each item that returned wrong outputs which are no listed mistake."""
    digests = {}
    for result in graded.report.items:
        case_results, item = graded.judgements[result.id].case_results, key.sheet.items[result.id]
        # A plot's fingerprint is its diagnosis, which different plots share.
        if result.status not in ("fail", "partial") or result.mistake or result.kind == "plot":
            continue
        failed_cases = [
            case_result
            for case_result in case_results
            if case_result.wrong and case_result.raw is not None
        ]
        if failed_cases:
            # The fingerprint has only a symptom for an output of the wrong type or shape.
            malformed = [
                case_result.outcome.value
                for case_result in failed_cases
                if case_result.value is None
            ]
            digests[result.id] = compute_short_digest(
                compute_fingerprint(item, case_results), malformed
            )
    return digests


def find_shared_wrong_outputs(overview: ClassOverview) -> Iterator[SharedWrongOutput]:
    """Yield each item's most frequent wrong output, if enough submissions have it."""
    for item in overview.setup.items:
        item_grades = {number: grade.cells[item.id] for number, grade in overview.grades.items()}
        answered_count = sum(
            item_grade.status != "missing" and item_grade.reason not in ("environment", "fault")
            for item_grade in item_grades.values()
        )
        counts = Counter(
            item_grade.wrong_outputs
            for item_grade in item_grades.values()
            if item_grade.wrong_outputs
        )
        for outputs_digest, count in counts.most_common(1):
            if item.points and count >= max(MIN_COUNT, MIN_FRACTION * answered_count):
                example_number = next(
                    number
                    for number, item_grade in item_grades.items()
                    if item_grade.wrong_outputs == outputs_digest
                )
                yield SharedWrongOutput(item.id, count, answered_count, example_number)
