"""Leaves an item pending if a resubmission lacks the answer that an earlier upload had."""

from msgspec.structs import replace

from grader.gradebook.records import StoredReport
from grader.gradebook.rules.answer_digests import NO_ANSWER
from grader.model.report import Report, Result

WITHDRAWN = "withdrawn"  # the result's `diagnosis`
_CAUSE = "an earlier upload answered it, and the latest does not."


def defer_withdrawn_answers(
    report: Report, files_digest: str, earlier: StoredReport | None
) -> Report:
    """Return `report` with each item pending that only the `earlier` upload answered."""
    if earlier is None:
        return report
    answered = {result.id for result in earlier.report.items if result.diagnosis == WITHDRAWN}
    if earlier.files and earlier.files != files_digest:
        answered |= {
            item for item, digests in earlier.work.items() if digests.answer not in ("", NO_ANSWER)
        }

    def defer(result: Result) -> Result:
        # A result that is pending for another cause is tagged too, so that the next upload sees the
        # tag.
        if result.id not in answered or not (result.status == "missing" or result.is_blocked):
            return result
        if result.is_blocked:
            return replace(result, diagnosis=WITHDRAWN)
        return replace(
            result,
            status="pending",
            score=None,
            reason="environment",
            message=f"Not graded: {_CAUSE}",
            cause=_CAUSE,
            diagnosis=WITHDRAWN,
        )

    return replace(report, items=list(map(defer, report.items)))
