"""A reviewer's commands. Each changes only the part of a manual grade that it names."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from grader.gradebook.editing.answers import (
    GradedAnswer,
    StaleEditError,
    build_change,
    build_manual_grade,
    create_action,
    load_answer,
    require_version,
)
from grader.gradebook.editing.comment_bank import ensure_reusable, hide_comment, revise_comment
from grader.gradebook.editing.grade_edits import (
    add_reused_comment,
    remove_outdated_comments,
    remove_reused_comment,
    set_final_score,
)
from grader.gradebook.editing.undo import Reversal, build_undo_stacks, reverse_action
from grader.gradebook.records import Action, GradeChange, ManualGrade, ReusedComment
from grader.gradebook.rules.scores import compute_final_score, compute_score, parse_points
from grader.gradebook.storage.store import Store
from grader.model.errors import GraderError

Verb = Literal[
    "tick",  # `ticks` are the criteria that are met
    "score",  # the final score, after any deductions
    "comment",
    "reuse",  # `key` is the comment's id
    "unuse",
    "clear",
    "confirm",  # keep the current grade, despite a flag or a conflict
    "take",  # `key` is the id of the conflicting change to accept
    "override",  # a score with its reason
    "share",  # one grade for many answers, each of which keeps its own comment
    "revise",  # a reused comment of `item`; `score` is its deduction
    "hide",  # stop offering the comment `key` of `item`
    "undo",
    "redo",
]


class Target(Struct, frozen=True, array_like=True):
    """An answer that a command changes."""

    submission_number: int
    item: str
    version: str  # of the answer, as the reviewer saw it


class Command(Struct, frozen=True):
    """A request from a review page. The field names are its JSON keys."""

    verb: Verb
    targets: Sequence[Target] = ()
    tab: str = ""
    serial: int = 0  # with `tab`, makes a command that is sent twice idempotent
    ticks: Sequence[int] = ()  # indices of criteria in the rubric
    score: str = ""  # as typed
    comment: str = ""
    key: str = ""
    item: str = ""
    version: str = ""  # of a reused comment
    first_serial: int = 0  # of the command whose action this one continues, as a comment is typed
    draft_tab: str = ""  # the tab that was given the targets' versions, if it has been reloaded
    kept: Sequence[str] = ()  # the comment text and ids that were given on the displayed answer

    @property
    def action_id(self) -> str:
        return f"{self.tab}-{self.first_serial or self.serial}" if self.tab else ""


def execute_command(store: Store, author: str, command: Command) -> Reversal | None:
    """Apply `command` atomically as one action, unless it has been applied already.

    Return what was reversed for an undo or redo, and None otherwise. Raises `GraderError` if any
    part is stale or invalid.
    """
    with store.open_transaction():
        action = create_action(store, author, command.action_id)
        # A continuation sets the whole text, so it is idempotent without this check.
        if store.has_action(action.id) and not command.first_serial:
            return None
        if command.verb in ("undo", "redo"):
            stacks = build_undo_stacks(store, author)
            stack = stacks.undo if command.verb == "undo" else stacks.redo
            return (
                reverse_action(store, replace(action, reverses=stack[-1])) if stack else Reversal()
            )
        if command.verb == "revise":
            _execute_revision(store, action, command)
        elif command.verb == "hide":
            hide_comment(store, action, command.item, command.key)
        else:
            _execute_grading(store, action, command)
    return None


def _execute_revision(store: Store, action: Action, command: Command) -> None:
    if (item := store.load_setup().get_item(command.item)) is None:
        raise StaleEditError(f"{command.item} is no longer among the items that are graded.")
    points = parse_points(command.score.strip().lstrip("-−"), item, "deduction")
    deduction_fraction = points / item.points if points else 0.0
    comment = ReusedComment(command.key, item.id, command.comment.strip(), deduction_fraction)
    revise_comment(store, action, comment, command.version)


def _execute_grading(store: Store, action: Action, command: Command) -> None:
    """Apply `command` to the manual grade of each of its targets."""
    setup = store.load_setup()

    def load_target_answers() -> list[GradedAnswer]:
        return [
            load_answer(store, target.submission_number, setup.get_item(target.item))
            for target in command.targets
        ]

    answers = load_target_answers()
    for target, answer in zip(command.targets, answers, strict=True):
        require_version(answer, target.version, command.tab, command.draft_tab)
    if command.verb == "reuse" and answers:
        ensure_reusable(store, action, answers[0].item.id, command.key)
        answers = load_target_answers()
    for target, answer in zip(command.targets, answers, strict=True):
        if change := _build_command_change(answer, command, action):
            store.append_change(target.submission_number, target.item, change)


def _build_command_change(
    answer: GradedAnswer, command: Command, action: Action
) -> GradeChange | None:
    """Return the change that `command` makes to `answer`, or None if it makes none."""
    current = answer.history.current
    if command.verb == "take":
        conflict = next(
            (change for change in answer.history.conflicts if change.id == command.key), None
        )
        if conflict is None:
            raise StaleEditError("That conflict has been settled since it was shown here.")
        return build_change(
            answer, conflict.mark, action, resolves_conflict=True, given_by=conflict.author
        )
    if command.verb == "confirm":
        manual_grade = build_manual_grade(
            answer, compute_score(answer.history.manual_grade, answer.item)
        )
        author = current.author if current else ""
        return build_change(answer, manual_grade, action, resolves_conflict=True, given_by=author)
    return build_change(answer, _edit_manual_grade(answer, command), action)


def _edit_manual_grade(answer: GradedAnswer, command: Command) -> ManualGrade:
    """Return the manual grade of `answer` as `command` changes it."""
    item = answer.item
    comment = command.comment.strip()
    # A flagged score stays flagged while only its comments change.
    manual_grade = answer.history.manual_grade
    if manual_grade is None or (manual_grade.share is None and command.verb == "comment"):
        manual_grade = build_manual_grade(answer, None)
    match command.verb:
        case "comment":
            return replace(manual_grade, comment=comment)
        case "reuse":
            return add_reused_comment(answer, manual_grade, command.key, command.kept)
        case "unuse":
            return remove_reused_comment(answer, manual_grade, command.key)
        case "clear":
            cleared = replace(
                build_manual_grade(answer, None, []), group_comment="", is_shared=False
            )
            return remove_outdated_comments(answer, cleared, command.kept)
        case "tick":
            met_criteria = [
                criterion for index, criterion in enumerate(item.criteria) if index in command.ticks
            ]
            points = min(item.points, round(sum(criterion.points for criterion in met_criteria), 4))
            scored = build_manual_grade(
                answer, points, [criterion.id for criterion in met_criteria]
            )
            return remove_outdated_comments(answer, replace(scored, is_shared=False), command.kept)
    score = parse_points(command.score, item)
    current_score = compute_final_score(manual_grade, item, answer.comment_bank)
    manual_grade = remove_outdated_comments(answer, manual_grade, command.kept)
    is_explained = (
        command.verb == "score" or comment or (command.verb == "override" and manual_grade.reused)
    )
    if score not in (None, current_score) and not is_explained:
        raise GraderError("Give a reason: the student will see it beside the grade.")
    if command.verb == "share":
        manual_grade = replace(manual_grade, group_comment=comment)
    elif command.verb == "override":
        manual_grade = replace(manual_grade, comment=comment, group_comment="")
    return replace(set_final_score(answer, manual_grade, score), is_shared=command.verb == "share")
