"""Formats the numbers and phrases that every view of a report shares."""

import re
import textwrap
from collections.abc import Iterable, Sequence

from grader.model.grouping import group_pairs
from grader.model.report import Report, Result, sum_max_scores, sum_points

_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
UNSANDBOXED_NOTE = (
    "Your code ran in a separate process, without confinement: this system offers none."
)
FLAG_MESSAGES = {
    "work-changed": "The answer has changed since it was graded.",
    "criterion-added": "A criterion has been added or reworded since it was graded.",
    "now-automatic": "It was graded by hand because the grader could not grade it, and now it can.",
    "conflict": "Two reviewers disagree.",
    "comment-conflict": "Two reviewers edited one of its reused comments differently.",
}
_PENDING_PHRASES = {
    "written": "a person",
    "held-back": "final grading",
    "environment": "a person, as they could not be graded here",
    "fault": "a fix to the grader",
    "unclear": "a person's look",
}


def escape_unprintable(text: str) -> str:
    """Return `text` with control characters escaped, so that it cannot drive a terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def format_number(points: float) -> str:
    return f"{points:.4f}".rstrip("0").removesuffix(".")


def format_score(score: float | None) -> str:
    return "" if score is None else format_number(score)


def format_count(count: float, noun: str) -> str:
    """Return `count` and `noun`, pluralized: "1 grade" or "2.5 points"."""
    return f"1 {noun}" if count == 1 else f"{format_number(count)} {noun}s"


def format_points(result: Result) -> str:
    points = f"{format_score(result.score) or '-'}/{format_number(result.max_score)}"
    return f"{points} extra credit" if result.extra_credit else points


def format_totals(results: Sequence[Result]) -> tuple[str, str]:
    """Return the total score and the total maximum score of `results`."""
    return format_number(sum_points(r.score for r in results)), format_number(
        sum_max_scores(results)
    )


def list_scored(results: Iterable[Result]) -> list[Result]:
    return [result for result in results if result.score is not None]


def split_by_grading(report: Report) -> dict[str, list[Result]]:
    """Return the automatic and the written results of `report`, by that label."""
    written = [result for result in report.items if result.is_written]
    return {"automatic": report.automatic_results, "written": written}


def format_subtotal(label: str, scored: Sequence[Result]) -> str:
    return f"{' of '.join(format_totals(scored))} {label} points"


def format_total(report: Report) -> str:
    """Return the score of `report`, out of the points that are not pending."""
    max_score = sum_max_scores(list_scored(report.items))
    return f"{format_number(report.score)} of {format_number(max_score)}"


def format_score_line(report: Report, has_total: bool = True) -> str:
    """Return the automatic, written and pending points of `report`, and if `has_total` the sum."""
    if report.unreadable and not report.has_score:
        return f"none of the {format_number(report.max_score)} points could be graded"
    parts = [
        format_subtotal(label, scored)
        for label, results in split_by_grading(report).items()
        if (scored := list_scored(results))
    ]
    if report.late_penalty:
        parts.append(f"{format_total(report)} in all after the late penalty")
    elif has_total and len(parts) > 1:
        parts.append(f"{format_total(report)} in all")
    return "; ".join([*parts, *describe_pending_points(report.items)])


def describe_pending_points(results: Sequence[Result]) -> list[str]:
    """Return a phrase for each reason for which points of `results` are pending."""
    by_reason = group_pairs((r.reason, r.max_score) for r in results if r.reason and r.max_score)
    return [
        f"{format_count(count, 'point')} {'awaits' if count == 1 else 'await'} "
        f"{_PENDING_PHRASES[reason]}"
        for reason, count in zip(by_reason, map(sum, by_reason.values()), strict=True)
    ]


def list_remaining_notes(report: Report) -> list[str]:
    """Return the notes of `report` that its page does not already show beside an item."""
    shown = {report.lateness, *(result.cause or result.message for result in report.items)}
    return [
        *(note for note in report.notes if note not in shown),
        *describe_skipped_statements(report),
    ]


def describe_skipped_statements(report: Report) -> list[str]:
    """Return one sentence if `report` skipped any statement, and else none."""
    if not report.skipped:
        return []
    return [
        f"{report.skipped} of {report.statements} statements were skipped, since no answer depends "
        "on them. `--run-all` runs those too."
    ]


def describe_held_back(report: Report) -> list[str]:
    """Return one sentence if `report` has a held-back item, and else none."""
    if all(result.reason != "held-back" for result in report.items):
        return []
    return [
        "held-back means that the answer has the right form, and passes any public tests. "
        "Whether it is right is checked after you submit."
    ]


def summarize_result(result: Result) -> str:
    """Return a few words on why `result` lost points."""
    if unmet := sum(criterion.is_met is False for criterion in result.criteria):
        return f"{unmet} of {len(result.criteria)} criteria not met"
    if result.comment:
        return "see the reviewer's comment"
    first = re.split(r"(?<=[.?]) ", escape_unprintable(result.message), maxsplit=1)[0]
    summary = textwrap.shorten(first, 110, placeholder=" …")
    is_cut_in_code = summary.count("`") % 2 > result.message.count("`") % 2
    return f"{summary}`" if is_cut_in_code else summary


def is_collapsed(result: Result) -> bool:
    """Return whether `result` is unanswered, with nothing to say that needs its own line."""
    return result.status == "missing" and not (result.has_suggestion or result.comment)


def list_collapsed(report: Report) -> list[Result]:
    return [result for result in report.items if is_collapsed(result)]


def needs_explanation(result: Result) -> bool:
    return (
        bool(result.comment)
        or result.is_blocked
        or (result.lost_points and not is_collapsed(result))
    )


def list_details(result: Result) -> list[tuple[str, str]]:
    """Return `(label, text)` rows about the failure of `result`, most useful first."""
    rows = []
    if example := result.example:
        problem = "" if example.problem in result.message else example.problem
        rows += [("called", example.call), ("got", example.got), ("expected", example.expected)]
        rows += [("problem", problem), ("printed", example.printed.rstrip())]
    if (location := result.place) and (result.lost_points or result.is_blocked):
        rows += [
            ("where", "" if str(location) in result.message else str(location)),
            ("code", location.text),
        ]
    if example and example.rerun:
        rows.append(("try it", f"import grader; {example.rerun}"))
    return [(label, escape_unprintable(text)) for label, text in rows if text]


def format_explanation(result: Result) -> str:
    """Return the feedback on `result` as plain text."""
    comment = [("comment", escape_unprintable(result.comment))] if result.comment else []
    rows = (f"{label + ':':<10}{text}" for label, text in [*list_details(result), *comment])
    return "\n".join(filter(None, [escape_unprintable(result.message), *rows]))
