"""Work is graded on the variant that was assigned to it. If it records another, a person looks."""

from collections.abc import Collection

from msgspec.structs import replace

from grader.course.sheet import Sheet
from grader.judge.results import build_pending_result
from grader.model.errors import SubmissionError
from grader.model.report import Report

UNASSIGNED = "?"  # in place of a variant, for work whose student is not in the manifest


def require_assignment(assigned: str, recorded: list[str]) -> None:
    if recorded and not assigned:
        raise SubmissionError(
            f"The work is for variant {recorded[0]}, and the staff assigned none: they need "
            "--variant or --manifest."
        )


def describe_variant_mismatch(assigned: str, recorded: list[str]) -> str:
    """Return why work that records the variants `recorded` may have other numbers, or ""."""
    if assigned == UNASSIGNED:
        return "the manifest has no variant for this student, or several for this team."
    others = [name for name in recorded if name != assigned]
    return f"the work records variant {others[0]}, which was not assigned to it." if others else ""


def defer_varied_items(
    report: Report, sheet: Sheet, varied_ids: Collection[str], cause: str
) -> Report:
    """Return `report` with each answer to one of `varied_ids` pending for `cause`."""
    results = [
        build_pending_result(sheet.items[result.id], "environment", f"Not graded: {cause}", cause)
        if result.id in varied_ids and result.status != "missing" and not result.is_written
        else result
        for result in report.items
    ]
    return replace(report, items=results)
