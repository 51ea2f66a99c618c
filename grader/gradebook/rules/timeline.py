"""Lists each score that an answer has had, with its reused comments as they were at the time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from grader.gradebook.records import Action, CommentRevision, GradeChange, ReusedComment
from grader.gradebook.rules.history import MERGE_ORIGIN, CommentHistory, GradeHistory
from grader.gradebook.rules.scores import CommentBank


@dataclass(frozen=True)
class TimelineEntry:
    """The grade of `change` under `comment_bank`, which `action` put into effect."""

    change: GradeChange
    comment_bank: CommentBank
    action: Action
    is_comment_edit: bool = False


def build_timeline(
    history: GradeHistory, comments: Mapping[str, CommentHistory]
) -> list[TimelineEntry]:
    """Return an entry for each change and each later edit of its reused comments, oldest first."""
    entries = []
    for change in history.changes:
        children = [child for child in history.changes if change.id in child.parents]
        if any(child.action.id == change.action.id for child in children):
            continue  # a comment that was saved while it was being typed
        used = {key: comments[key] for key in (change.mark.reused if change.mark else [])}
        bank = {key: _find_comment_at(used[key], change.action) for key in used}
        # An edit of a typed comment also changes each grade that has it, to reference it by id.
        is_comment_edit = any(
            revision.action.id == change.action.id
            for comment in used.values()
            for revision in comment.revisions[1:]
        )
        entry = TimelineEntry(change, bank, change.action, is_comment_edit)
        end_time = min((_get_time(child.action) for child in children), default=None)
        entries += [entry, *_iter_comment_edits(entry, used, end_time)]
    return entries


def _get_time(action: Action) -> str:
    return action.time or ""


def _list_effective_revisions(comment: CommentHistory) -> list[CommentRevision]:
    """Return the revisions that were in effect in this store, each dated by when it took effect."""
    applied = comment.applied_revisions
    last_merge_index = max(
        (index for index, revision in enumerate(applied) if revision.action.pack == MERGE_ORIGIN),
        default=0,
    )
    # A bundle's revisions took effect at its merge, which has a revision of its own.
    return [
        revision
        for index, revision in enumerate(applied)
        if index >= last_merge_index or revision.action.pack in ("", MERGE_ORIGIN)
    ]


def _find_comment_at(comment: CommentHistory, action: Action) -> ReusedComment:
    """Return `comment` as it was at the time of `action`, in the store where that was made."""
    in_bundle = [
        revision
        for revision in comment.revisions
        if action.pack not in ("", MERGE_ORIGIN) and revision.action.pack == action.pack
    ]
    in_bundle.sort(key=lambda revision: _get_time(revision.action))
    earlier = [
        revision
        for revision in (*_list_effective_revisions(comment), *in_bundle)
        if _get_time(revision.action) <= _get_time(action)
    ]
    return (earlier[-1] if earlier else comment.revisions[0]).comment


def _iter_comment_edits(
    entry: TimelineEntry, comments: Mapping[str, CommentHistory], end_time: str | None
) -> Iterator[TimelineEntry]:
    """Yield an entry for each edit of `comments` after `entry` and before `end_time`, if given."""
    bank = entry.comment_bank
    revisions = (
        revision for comment in comments.values() for revision in _list_effective_revisions(comment)
    )
    for revision in sorted(revisions, key=lambda revision: _get_time(revision.action)):
        time, comment = _get_time(revision.action), revision.comment
        if time <= _get_time(entry.action) or (end_time is not None and time >= end_time):
            continue
        previous = bank[comment.id]
        if (comment.text, comment.deduction) != (previous.text, previous.deduction):
            bank = {**bank, comment.id: comment}
            yield TimelineEntry(entry.change, bank, revision.action, is_comment_edit=True)
