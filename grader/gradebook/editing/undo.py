"""Undo and redo. Both append to the history, so neither loses data."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from grader.gradebook.records import Action, CommentRevision, GradeChange, generate_id
from grader.gradebook.rules.history import CommentHistory, GradeHistory
from grader.gradebook.rules.scores import is_same_grade
from grader.gradebook.storage.store import Store


@dataclass
class UndoStacks:
    """The ids of one reviewer's actions that undo and redo would reverse. The next one is last."""

    undo: list[str] = field(default_factory=list)
    redo: list[str] = field(default_factory=list)


def build_undo_stacks(store: Store, author: str) -> UndoStacks:
    """Rebuild the stacks of `author` by replaying their actions."""
    stacks = UndoStacks()
    for action in store.list_actions(author, store.load_setup().pack):
        if stacks.undo[-1:] == [action.reverses]:
            stacks.undo.pop()
            stacks.redo.append(action.id)
            continue
        if stacks.redo[-1:] == [action.reverses]:
            stacks.redo.pop()
        else:
            stacks.redo.clear()
        stacks.undo.append(action.id)
    return stacks


@dataclass
class Reversal:
    """What an undo or a redo changed."""

    restored_answers: list[tuple[int, str]] = field(
        default_factory=list
    )  # (submission number, item id)
    is_comment_edit: bool = False
    skipped_count: int = 0  # grades and comments that were changed again since


def reverse_action(store: Store, action: Action) -> Reversal:
    """Restore what the action `action.reverses` replaced, with its authors and any conflict."""
    store.save_action(action)
    comment_history = _find_edited_comment(store, action.reverses)
    if comment_history is None:
        restored, skipped = _restore_manual_grades(store, action)
        return Reversal(restored, skipped_count=len(skipped))
    if not _restore_comment(store, comment_history, action):
        return Reversal(skipped_count=1)
    # The edit changed grades only to reference the comment by id. Those that still reference it
    # follow its restored text, so they do not count as skipped.
    _, skipped = _restore_manual_grades(store, action)
    skipped_grades = [
        store.load_submission_histories(submission_number)[item_id].manual_grade
        for submission_number, item_id in skipped
    ]
    linked_grades = [
        manual_grade
        for manual_grade in skipped_grades
        if manual_grade and comment_history.comment.id in manual_grade.reused
    ]
    return Reversal(is_comment_edit=True, skipped_count=len(skipped) - len(linked_grades))


def _find_action_indices(
    steps: Sequence[GradeChange | CommentRevision], action_id: str
) -> list[int]:
    return [index for index, step in enumerate(steps) if step.action.id == action_id]


def _find_edited_comment(store: Store, action_id: str) -> CommentHistory | None:
    """Return the history of the comment that `action_id` added or edited, or None.

    Reusing a typed comment counts as neither.
    """
    for comments in store.load_comment_histories().values():
        for history in comments.values():
            if indices := _find_action_indices(history.revisions, action_id):
                is_reuse = indices == [0] and store.list_changed_answers(action_id)
                return None if is_reuse else history
    return None


def _restore_manual_grades(
    store: Store, action: Action
) -> tuple[list[tuple[int, str]], list[tuple[int, str]]]:
    """Return the answers that were restored, and those that were skipped as changed since."""
    restored, skipped = [], []
    for submission_number, item_id in store.list_changed_answers(action.reverses):
        changes = _build_restoring_changes(
            store.load_submission_histories(submission_number)[item_id], action
        )
        for change in changes:
            store.append_change(submission_number, item_id, change)
        if changes:
            restored.append((submission_number, item_id))
        else:
            skipped.append((submission_number, item_id))
    return restored, skipped


def _build_restoring_changes(history: GradeHistory, action: Action) -> list[GradeChange]:
    """Return the changes that reverse `action.reverses`, or [] if the grade has changed since."""
    indices = _find_action_indices(history.changes, action.reverses)
    before = GradeHistory(history.changes[: indices[0]])
    after = GradeHistory(history.changes[: indices[-1] + 1])
    if not is_same_grade(history.manual_grade, after.manual_grade):
        return []

    def copy_change(change: GradeChange | None, parents: list[str]) -> GradeChange:
        manual_grade, author = (change.mark, change.author) if change else (None, "")
        return GradeChange(generate_id(), action, parents, manual_grade, author)

    # A conflict that was merged since then is kept.
    added = [
        conflict for conflict in after.conflicts if not _has_same_grade(conflict, before.conflicts)
    ]
    dropped_ids = [
        conflict.id for conflict in history.conflicts if _has_same_grade(conflict, added)
    ]
    resolved = [
        conflict
        for conflict in before.conflicts
        if not _has_same_grade(conflict, after.conflicts + history.conflicts)
    ]
    return [
        *(copy_change(conflict, []) for conflict in resolved),
        copy_change(before.current, history.list_parent_ids() + dropped_ids),
    ]


def _has_same_grade(change: GradeChange, others: list[GradeChange]) -> bool:
    """Return whether any of `others` gives the same grade as `change`."""
    return any(is_same_grade(change.mark, other.mark) for other in others)


def _restore_comment(store: Store, history: CommentHistory, action: Action) -> bool:
    """Reverse `action.reverses` in `history`. Return False if the comment has been edited since."""
    indices = _find_action_indices(history.revisions, action.reverses)
    before = CommentHistory(history.revisions[: max(1, indices[0])])
    after = CommentHistory(history.revisions[: indices[-1] + 1])
    if history.comment != after.comment or len(history.conflicts) != len(after.conflicts):
        return False
    parents = [head.id for head in history.heads]
    comment = replace(before.comment, is_withdrawn=True) if indices == [0] else before.comment
    store.append_revision(CommentRevision(generate_id(), action, parents, comment))
    for conflict in before.conflicts:
        store.append_revision(replace(conflict, id=generate_id(), action=action, parents=[]))
    return True
