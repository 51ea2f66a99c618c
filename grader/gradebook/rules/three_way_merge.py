"""Combines two reviewers' concurrent changes to different parts of one manual grade."""

from msgspec.structs import replace

from grader.gradebook.records import Action, GradeChange, ManualGrade, generate_id
from grader.gradebook.rules.answer_digests import is_same_answer
from grader.gradebook.rules.history import GradeHistory
from grader.gradebook.rules.scores import CommentBank

_COMMENT_FIELDS = "comment", "group_comment", "reused"


def combine_heads(
    history: GradeHistory, comment_bank: CommentBank, action: Action
) -> GradeChange | None:
    """Return the change that resolves the one conflict of `history` by keeping both sides.

    Return None if both sides changed the score or the same comment field, or graded different work.
    """
    if history.current is None or len(history.conflicts) != 1:
        return None
    our_head, their_head = history.current, history.conflicts[0]
    ours, theirs = our_head.mark, their_head.mark
    if ours is None or theirs is None or not is_same_answer(ours.work, theirs.work):
        return None
    ancestor = history.find_common_ancestor(our_head, their_head)
    base = ancestor.mark if ancestor and ancestor.mark else ManualGrade(None, ours.work)

    def build_score_key(manual_grade: ManualGrade) -> tuple[object, ...]:
        deductions = {key for key in manual_grade.reused if comment_bank[key].deduction}
        return manual_grade.share, manual_grade.ticked, deductions

    base_key, our_key, their_key = map(build_score_key, (base, ours, theirs))
    scored_head = _choose_side(base_key, our_key, their_key, our_head, their_head)
    if scored_head is None or scored_head.mark is None:
        return None
    comment_values = {}
    for field_name in _COMMENT_FIELDS:
        base_value, our_value, their_value = (
            getattr(manual_grade, field_name) for manual_grade in (base, ours, theirs)
        )
        side = _choose_side(base_value, our_value, their_value, ours, theirs)
        if side is None:
            return None
        comment_values[field_name] = getattr(side, field_name)
    return GradeChange(
        generate_id(),
        action,
        history.list_parent_ids(resolves_conflict=True),
        replace(scored_head.mark, **comment_values),
        scored_head.author,
    )


def _choose_side[Side](
    base_value: object, our_value: object, their_value: object, ours: Side, theirs: Side
) -> Side | None:
    """Return the side whose value differs from `base_value`, or None if both do and disagree."""
    if their_value in (base_value, our_value):
        return ours
    return theirs if our_value == base_value else None
