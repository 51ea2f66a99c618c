"""Computes a submission's late penalty under a late policy."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

from grader.gradebook.records import LatePolicy, SubmissionRecord
from grader.render.phrases import format_count

UNKNOWN_TIME_PROBLEM = "the time of its submission is not known"


@dataclass(frozen=True)
class Lateness:
    """A submission's late penalty, or the reason why it cannot be computed."""

    penalty: float = 0.0  # a fraction of the points earned
    note: str = ""  # for the student
    problem: str = ""  # why the penalty cannot be computed


def compute_deadline(policy: LatePolicy, extension: str | float) -> str:
    """Return the deadline that `extension`, a time or a number of days, gives; "" for none."""
    if isinstance(extension, str):
        return extension
    if not policy.due:
        return ""
    return (datetime.fromisoformat(policy.due) + timedelta(days=extension)).isoformat()


def compute_lateness(policy: LatePolicy, record: SubmissionRecord) -> Lateness:
    """Return the late penalty of `record` under `policy`.

    An extension in `policy` takes precedence over the LMS's extension and the due date.
    """
    if not policy.percent_per_day:
        return Lateness()
    timing = record.timing
    ids = record.id, *record.former_ids
    listed_extensions = [
        policy.extensions[submission_id]
        for submission_id in ids
        if submission_id in policy.extensions
    ]
    is_listed = bool(listed_extensions)
    due = (
        compute_deadline(policy, listed_extensions[0])
        if listed_extensions
        else max(timing.extension, policy.due)
    )
    has_extension = is_listed or bool(timing.extension)

    if is_listed and not due:
        days_late = 0
    elif timing.problem and not (is_listed and timing.submitted):
        return Lateness(problem=timing.problem)
    elif timing.submitted and due:
        delay = datetime.fromisoformat(timing.submitted) - datetime.fromisoformat(due)
        days_late = max(0, math.ceil(delay / timedelta(days=1)))
        if days_late and timing.is_on_time and not has_extension:
            return Lateness(
                problem="it came after --due, but the site does not call it late; "
                "give its deadline in --extensions"
            )
    elif timing.days_late is not None:
        days_late = 0 if has_extension else timing.days_late
    elif record.late is False:
        days_late = 0
    else:
        return Lateness(problem="there is no --due" if timing.submitted else UNKNOWN_TIME_PROBLEM)

    if not days_late:
        note = "An extension applies, so there is no late penalty." if has_extension else ""
        return Lateness(note=note)
    percent = min(100, days_late * policy.percent_per_day)
    delay_text = f"{format_count(days_late, 'day')} late" if timing.submitted and due else "late"
    extension_text = ", even with the extension" if has_extension else ""
    note = f"Submitted {delay_text}{extension_text}: {percent:g}% of the points earned is deducted."
    if due:
        note += f" The deadline was {datetime.fromisoformat(due):%d %B %Y, %H:%M}."
    return Lateness(percent / 100, note)
