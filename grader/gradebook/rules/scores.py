"""The rules for one manual grade: its score, its feedback, and when it is outdated."""

import math
import re
from collections.abc import Collection, Mapping
from typing import Literal

from msgspec.structs import replace

from grader.gradebook.records import (
    AnswerDigests,
    GradeChange,
    ManualGrade,
    ReusedComment,
    SheetItem,
)
from grader.gradebook.rules.answer_digests import is_same_answer
from grader.gradebook.rules.rubrics import hash_criterion
from grader.model.errors import GraderError
from grader.model.report import CriterionResult, Result, classify_score
from grader.render import phrases

# Why a manual grade needs another review. `FLAG_MESSAGES` has the text of each.
ReviewFlag = Literal[
    "work-changed", "criterion-added", "now-automatic", "conflict", "comment-conflict"
]
DEDUCTION_MESSAGE = "The reviewer's comment says what was deducted."
CommentBank = Mapping[str, ReusedComment]  # by id


def compute_rubric_fraction(item: SheetItem, selected_criteria: Collection[str]) -> float | None:
    """Return the fraction of the rubric's points that `selected_criteria` earn.

    Return None if `item` has no rubric, or its criteria have no points.
    """
    max_points = sum(criterion.points for criterion in item.criteria)
    return (
        sum(criterion.points for criterion in item.criteria if criterion.id in selected_criteria)
        / max_points
        if max_points
        else None
    )


def compute_score_fraction(manual_grade: ManualGrade, item: SheetItem) -> float | None:
    """Return the fraction of the points that `manual_grade` earns under the current rubric."""
    rubric_fraction = (
        compute_rubric_fraction(item, manual_grade.ticked) if manual_grade.follows_rubric else None
    )
    return manual_grade.share if rubric_fraction is None else rubric_fraction


def compute_score(manual_grade: ManualGrade | None, item: SheetItem) -> float | None:
    """Return the points of `manual_grade` before deductions, or None if it has no score."""
    score_fraction = compute_score_fraction(manual_grade, item) if manual_grade else None
    return None if score_fraction is None else round(score_fraction * item.points, 4)


def apply_deductions(
    manual_grade: ManualGrade, item: SheetItem, comment_bank: CommentBank
) -> ManualGrade:
    """Return `manual_grade` less the deductions of its reused comments, and never below zero."""
    score_fraction = compute_score_fraction(manual_grade, item)
    deduction = sum(comment_bank[comment_id].deduction for comment_id in manual_grade.reused)
    if score_fraction is None or not deduction:
        return manual_grade
    return replace(manual_grade, share=max(0.0, score_fraction - deduction), follows_rubric=False)


def compute_final_score(
    manual_grade: ManualGrade | None, item: SheetItem, comment_bank: CommentBank
) -> float | None:
    """Return the points of `manual_grade` after deductions, or None if it has no score."""
    return (
        compute_score(apply_deductions(manual_grade, item, comment_bank), item)
        if manual_grade
        else None
    )


def parse_points(text: str, item: SheetItem, field_name: str = "grade") -> float | None:
    """Parse `text` as points for `item`, with a decimal point or comma. Return None if empty."""
    if not (text := text.strip()):
        return None
    if not re.fullmatch(r"\d+[.,]?\d*|[.,]\d+", text):
        raise GraderError(
            f"“{text}” is not a {field_name}: type a number from 0 to {item.points:g}."
        )
    if (points := float(text.replace(",", "."))) > item.points:
        raise GraderError(f"{text} is too much: a {field_name} here is from 0 to {item.points:g}.")
    return points


def is_rubric_sum(
    item: SheetItem, selected_criteria: Collection[str], score_fraction: float
) -> bool:
    """Return whether `score_fraction` is what `selected_criteria` earn under the rubric."""
    rubric_fraction = compute_rubric_fraction(item, selected_criteria)
    return rubric_fraction is not None and math.isclose(
        rubric_fraction, score_fraction, abs_tol=1e-3 / item.points
    )


def apply_score(
    manual_grade: ManualGrade,
    item: SheetItem,
    score: float | None,
    selected_criteria: Collection[str],
) -> ManualGrade:
    """Return `manual_grade` with `score` and `selected_criteria`, if either is new."""
    if score is not None and not 0 <= score <= item.points:
        raise GraderError(f"A grade for {item.id} must be from 0 to {item.points:g}.")
    criterion_ids = {criterion.id for criterion in item.criteria}
    if score == compute_score(manual_grade, item) and set(
        selected_criteria
    ) == criterion_ids.intersection(manual_grade.ticked):
        return manual_grade
    if score is None:
        score_fraction, follows_rubric = None, False
    elif item.points:
        score_fraction = score / item.points
        follows_rubric = is_rubric_sum(item, selected_criteria, score_fraction)
    else:  # the selected criteria count if the item's points are restored
        score_fraction = len(selected_criteria) / (len(criterion_ids) or 1)
        follows_rubric = bool(criterion_ids)
    return replace(
        manual_grade,
        share=score_fraction,
        follows_rubric=follows_rubric,
        ticked=sorted(selected_criteria),
    )


def find_outdated_flag(
    manual_grade: ManualGrade, item: SheetItem, digests: AnswerDigests, result: Result
) -> ReviewFlag | None:
    """Return why `manual_grade` is outdated, or None. A change of points never outdates it."""
    if not is_same_answer(manual_grade.work, digests):
        return "work-changed"
    if manual_grade.share is None:
        return None
    if any(
        hash_criterion(criterion.text) not in manual_grade.rubric for criterion in item.criteria
    ):
        return "criterion-added"
    return "now-automatic" if manual_grade.stands_in and not result.is_blocked else None


def is_same_grade(first: ManualGrade | None, second: ManualGrade | None) -> bool:
    """Return whether two grades give the same score and comments to the same answer."""
    if first is None or second is None:
        return first is second

    def build_comparison_key(manual_grade: ManualGrade) -> tuple[object, ...]:
        rounded = None if manual_grade.share is None else round(manual_grade.share, 6)
        score_fraction = "by ticks" if manual_grade.follows_rubric else rounded
        comments = manual_grade.comment, manual_grade.group_comment, manual_grade.reused
        return (
            score_fraction,
            manual_grade.ticked,
            comments,
            set(manual_grade.rubric),
            manual_grade.stands_in,
        )

    return build_comparison_key(first) == build_comparison_key(second) and is_same_answer(
        first.work, second.work
    )


def join_comments(manual_grade: ManualGrade, item: SheetItem, comment_bank: CommentBank) -> str:
    """Return the individual, group and reused comments of `manual_grade` as paragraphs."""
    reused = (format_comment(comment_bank[comment_id], item) for comment_id in manual_grade.reused)
    return "\n\n".join(filter(None, [manual_grade.comment, manual_grade.group_comment, *reused]))


def format_comment(comment: ReusedComment, item: SheetItem) -> str:
    """Return the text of `comment`, followed by its deduction in points if it has one."""
    points = comment.deduction * item.points
    return f"{comment.text} (−{phrases.format_number(points)})" if points else comment.text


def apply_manual_grade(
    result: Result, manual_grade: ManualGrade, item: SheetItem, comment_bank: CommentBank
) -> Result:
    """Return the automatic `result` with the score, status and message of `manual_grade`."""
    deducted_grade = apply_deductions(manual_grade, item, comment_bank)
    score_fraction = compute_score_fraction(deducted_grade, item)
    if score_fraction is None:
        return result
    # A typed score with no selected criteria does not say which criteria are met.
    has_selection = (
        bool(manual_grade.ticked) or manual_grade.follows_rubric or not manual_grade.share
    )
    criteria = [
        CriterionResult(
            criterion.text,
            criterion.points,
            criterion.id in manual_grade.ticked if has_selection else None,
        )
        for criterion in item.criteria
    ]
    is_full_score = score_fraction >= 1
    message = (
        ""
        if is_full_score and result.is_written
        else _explain_manual_grade(result, manual_grade, is_full_score)
    )
    if deducted_grade != manual_grade and not is_full_score:
        is_all_met = compute_score_fraction(manual_grade, item) == 1
        message = DEDUCTION_MESSAGE if is_all_met else f"{message} {DEDUCTION_MESSAGE}"
    if is_full_score:
        result = _remove_failure_details(result)
    return replace(
        result,
        status=classify_score(score_fraction),
        score=compute_score(deducted_grade, item),
        reason=None,
        message=message,
        cause="",
        criteria=criteria,
    )


def _remove_failure_details(result: Result) -> Result:
    # A plot that was pending shows what the reviewer accepted, and no failure.
    image = b"" if result.lost_points or result.picture else result.image
    return replace(
        result,
        example=None,
        diagnosis=None,
        case_script=b"",
        picture=None,
        image=image,
        source_ids=[],
    )


def _explain_manual_grade(result: Result, manual_grade: ManualGrade, is_full_score: bool) -> str:
    if not result.is_written:
        if is_full_score:
            return "Graded by hand."
        return (
            f"Graded by hand: {result.cause}"
            if result.cause
            else f"Graded by hand. {result.message}"
        )
    if manual_grade.follows_rubric:
        return "It does not meet every criterion."
    if result.comment:
        return "The reviewer set this grade by hand, and left a comment."
    return "The reviewer set this grade by hand, and gave no reason: ask them about it."


def describe_change(change: GradeChange, item: SheetItem, comment_bank: CommentBank) -> str:
    if change.mark is None:
        return f"{change.author} cleared it"
    score = compute_final_score(change.mark, item, comment_bank)
    return f"{change.author} gave {'a comment' if score is None else phrases.format_number(score)}"
