"""Arranges a report as its page reads: the sum, the lost points, and then exercise by exercise."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from msgspec import Struct

from grader.model.grouping import group_pairs
from grader.model.report import ExerciseText, Report, Result, sum_max_scores, sum_points
from grader.render import phrases

_FIGURE = re.compile(r"!\[([^\]]*)\]\(([^)]*)\)")
MIN_GROUP_SIZE = 4


@dataclass(frozen=True)
class ScoreLine:
    """One line of the sum at the top of a page."""

    label: str
    points: str
    remark: str = ""


class ExerciseSummary(Struct, frozen=True):
    """An exercise, without the items that are shown in full."""

    heading: str
    points: str
    passed: tuple[tuple[str, str], ...]  # each item's name and points
    missing: tuple[str, ...]
    pending: tuple[tuple[str, str], ...]  # each item's name and message


@dataclass(frozen=True)
class Section:
    """One exercise's results, by how the page presents them."""

    text: ExerciseText
    results: list[Result]
    shown: list[Result]
    passed: list[Result]
    missing: list[Result]
    pending: list[Result]  # for a reviewer, or until submission

    @property
    def introduction(self) -> str:
        """The text without its figures. One that the page lacks is named."""

        def replace_figure(match: re.Match[str]) -> str:
            return "" if match[2] in self.text.figures else f"*(Figure on the sheet: {match[1]})*"

        return _FIGURE.sub(replace_figure, self.text.introduction).strip()

    @property
    def summary(self) -> ExerciseSummary:
        title = f": {self.text.title}" if self.text.title else ""
        return ExerciseSummary(
            heading=f"Exercise {self.text.number}{title}",
            points=_format_points(self.results),
            passed=tuple((result.id, phrases.format_points(result)) for result in self.passed),
            missing=tuple(result.id for result in self.missing),
            pending=tuple((result.id, result.message) for result in self.pending),
        )


def _format_points(results: list[Result]) -> str:
    scored = phrases.list_scored(results)
    return "/".join(phrases.format_totals(scored)) if scored else ""


def list_score_lines(report: Report) -> list[ScoreLine]:
    """Return the lines that add up to the score of `report`."""
    lines = []
    for label, results in phrases.split_by_grading(report).items():
        remark = "; ".join(phrases.describe_pending_points(results))
        if scored := phrases.list_scored(results):
            earned = phrases.format_totals(scored)[0]
            lines.append(ScoreLine(phrases.format_subtotal(label, scored), earned, remark))
        elif results:
            lines.append(ScoreLine(f"{label.title()} points: not graded yet", "–", remark))
    if report.late_penalty:
        lines.append(
            ScoreLine("Late deduction", f"−{format_late_deduction(report)}", report.lateness)
        )
    return lines


def format_late_deduction(report: Report) -> str:
    return phrases.format_number(sum_points(result.score for result in report.items) - report.score)


def is_final(report: Report) -> bool:
    return not any(result.score is None or result.is_flagged for result in report.items)


def list_lost_points(report: Report) -> list[tuple[Result, str]]:
    """Return each answered item that lost points, with the number that it lost."""
    return [
        (result, phrases.format_number(result.max_score - (result.score or 0)))
        for result in report.items
        if result.lost_points
        and result.max_score
        and not (result.extra_credit or phrases.is_collapsed(result))
    ]


def list_required_unanswered(report: Report) -> list[Result]:
    return [result for result in phrases.list_collapsed(report) if not result.extra_credit]


def format_max_score(results: list[Result]) -> str:
    return phrases.format_number(sum_max_scores(results))


def list_item_ids(results: list[Result]) -> tuple[str, ...]:
    return tuple(result.id for result in results)


def group_blocked_items(report: Report) -> dict[str, list[Result]]:
    """Return, by message, the items that are ungraded for one cause, so that it is shown once."""
    by_message = group_pairs((r.message, r) for r in report.items if r.is_blocked and not r.comment)
    return {
        message: results
        for message, results in by_message.items()
        if len(results) >= MIN_GROUP_SIZE or report.unreadable
    }


def build_sections(report: Report, exercises: Sequence[ExerciseText]) -> list[Section]:
    texts = {text.number: text for text in exercises}
    grouped = {result.id for results in group_blocked_items(report).values() for result in results}
    sections = []
    for number, group in groupby(report.items, lambda result: result.exercise):
        section = Section(texts.get(number) or ExerciseText(number), list(group), [], [], [], [])
        own = [result for result in section.results if result.id not in grouped]
        for result in own:
            _select_list(result, section).append(result)
        if own:
            sections.append(section)
    return sections


def sort_by_attention(sections: list[Section]) -> list[Section]:
    """Return `sections` in order, but with those that show an item in full first."""
    return sorted(sections, key=lambda section: not section.shown)


def _select_list(result: Result, section: Section) -> list[Result]:
    if phrases.is_collapsed(result):
        return section.missing
    if result.comment or result.is_flagged:
        return section.shown
    if result.status == "pass":
        return section.passed
    return (
        section.pending if result.status == "pending" and not result.is_blocked else section.shown
    )
