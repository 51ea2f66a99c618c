"""Reused comments. Manual grades reference them by id, so one edit updates all of them."""

from msgspec.structs import replace

from grader.gradebook.editing.answers import StaleEditError
from grader.gradebook.records import (
    Action,
    CommentRevision,
    GradeChange,
    ManualGrade,
    ReusedComment,
    generate_id,
)
from grader.gradebook.rules.history import CommentHistory
from grader.gradebook.storage.store import Store
from grader.model.digests import compute_short_digest
from grader.model.errors import GraderError


def list_available_comments(store: Store, item_id: str) -> dict[str, ReusedComment]:
    """Return the item's reused comments and then its typed ones, by id, in order of first use."""
    comments = {
        comment_id: comment_history.comment
        for comment_id, comment_history in store.load_comment_histories()[item_id].items()
    }
    texts = {"", *(comment.text for comment in comments.values())}
    for history in store.load_item_histories(item_id).values():
        if history.manual_grade and (text := history.manual_grade.comment) not in texts:
            texts.add(text)
            # Derived from the text, so that a store and its bundles get the same id.
            comment_id = compute_short_digest(item_id, text)
            while comment_id in comments:
                comment_id = compute_short_digest(comment_id)
            comments[comment_id] = ReusedComment(comment_id, item_id, text)
    return comments


def ensure_reusable(store: Store, action: Action, item_id: str, comment_id: str) -> CommentHistory:
    """Return the history of `comment_id`, first adding it to the bank if it was only typed.

    The grades on which it was typed are not changed.
    """
    history = store.load_comment_histories()[item_id].get(comment_id)
    if history is None:
        if (typed := list_available_comments(store, item_id).get(comment_id)) is None:
            raise StaleEditError("That comment has been changed since it was shown here.")
        history = CommentHistory([CommentRevision(generate_id(), action, [], typed)])
        store.append_revision(history.revisions[0])
    return history


def attach_comment(manual_grade: ManualGrade, comment: ReusedComment) -> ManualGrade:
    """Return `manual_grade` with a reference to `comment`, which replaces the same typed text."""
    if manual_grade.comment == comment.text:
        return replace(
            manual_grade, comment="", reused=list(dict.fromkeys([comment.id, *manual_grade.reused]))
        )
    return replace(manual_grade, reused=list(dict.fromkeys([*manual_grade.reused, comment.id])))


def _link_typed_comments(store: Store, action: Action, comment: ReusedComment) -> None:
    """Replace the text of `comment` by a reference to it, in each grade where it was typed."""
    if comment.deduction:  # typing the same text did not imply a deduction
        return
    for submission_number, history in store.load_item_histories(comment.item).items():
        current = history.current
        if current and current.mark and current.mark.comment == comment.text:
            manual_grade = attach_comment(current.mark, comment)
            change = GradeChange(
                generate_id(), action, history.list_parent_ids(), manual_grade, current.author
            )
            store.append_change(submission_number, comment.item, change)


def hide_comment(store: Store, action: Action, item_id: str, comment_id: str) -> None:
    """Stop offering `comment_id` for reuse. The grades that have it keep it."""
    history = ensure_reusable(store, action, item_id, comment_id)
    if not history.comment.is_withdrawn:
        parents = [head.id for head in history.heads if head.comment == history.comment]
        hidden = replace(history.comment, is_withdrawn=True)
        store.append_revision(CommentRevision(generate_id(), action, parents, hidden))


def compute_comment_version(comment: ReusedComment, history: CommentHistory | None) -> str:
    """Return a digest of `comment` and its conflicts, for optimistic locking."""
    conflict_ids = [revision.id for revision in history.conflicts] if history else []
    return compute_short_digest(comment.text, float(comment.deduction), conflict_ids)


def revise_comment(store: Store, action: Action, comment: ReusedComment, version: str) -> None:
    """Save `comment` for every grade that references it, and resolve any conflict over it.

    A comment with no id is added to the bank. Raises `StaleEditError` if `version` is not current.
    """
    if not comment.text:
        raise GraderError("A reused comment needs some words: the student sees them.")
    if not comment.id:
        comment = replace(comment, id=generate_id())
        store.append_revision(CommentRevision(generate_id(), action, [], comment))
        return
    history = ensure_reusable(store, action, comment.item, comment.id)
    if version != compute_comment_version(history.comment, history):
        raise StaleEditError(
            "That comment has been edited since it was shown here. Have another look."
        )
    if comment != history.comment or history.conflicts:
        _link_typed_comments(store, action, history.comment)
        parents = [head.id for head in history.heads]
        store.append_revision(CommentRevision(generate_id(), action, parents, comment))
