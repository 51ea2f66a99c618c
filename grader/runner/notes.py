"""Summarizes failed statements, with one note for each root cause."""

from collections.abc import Iterable

from grader.model.answers import Failure
from grader.model.protocol import StatementFailed


def summarize_failures(events: Iterable[StatementFailed]) -> list[str]:
    """Return a note for each distinct cause in `events`, with a count of its other statements."""
    causes: dict[str, Failure] = {}
    counts: dict[str, int] = {}
    for event in events:
        cause = event.cause or event.failure
        causes.setdefault(cause.message, cause)
        counts[cause.message] = counts.get(cause.message, 0) + 1
    return [
        f"{cause}{_format_repeat_count(counts[message] - 1)}" for message, cause in causes.items()
    ]


def _format_repeat_count(count: int) -> str:
    if count == 1:
        return " (1 more statement fails for the same reason)"
    return f" ({count} more statements fail for the same reason)" if count else ""
