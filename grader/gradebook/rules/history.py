"""Append-only histories of an answer's manual grade and of a reused comment."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from grader.gradebook.records import CommentRevision, GradeChange, ManualGrade, ReusedComment
from grader.gradebook.rules.scores import is_same_grade

MERGE_ORIGIN = "merge"  # the `Action.pack` of a change or revision that a merge itself makes


def _find_heads[Step: (GradeChange, CommentRevision)](steps: Sequence[Step]) -> list[Step]:
    """Return the `steps` that no other step supersedes. A merge can leave several."""
    replaced = {parent for step in steps for parent in step.parents}
    return [step for step in steps if step.id not in replaced]


def _list_applied[Step: (GradeChange, CommentRevision)](steps: Sequence[Step]) -> list[Step]:
    """Return the `steps` that were in effect in turn. In a conflict, the local branch is."""
    applied = [steps[0]]
    for step in steps:
        if applied[-1].id in step.parents:
            applied.append(step)
    return applied


@dataclass(frozen=True)
class CommentHistory:
    """The revisions of one reused comment, in the order in which they reached this store."""

    revisions: Sequence[CommentRevision] = ()

    @property
    def heads(self) -> list[CommentRevision]:
        return _find_heads(self.revisions)

    @cached_property
    def applied_revisions(self) -> list[CommentRevision]:
        return _list_applied(self.revisions)

    @property
    def comment(self) -> ReusedComment:
        return self.applied_revisions[-1].comment

    @property
    def conflicts(self) -> list[CommentRevision]:
        """The heads that differ from the comment in effect."""
        return [head for head in self.heads if head.comment != self.comment]


@dataclass(frozen=True)
class GradeHistory:
    """The changes to one answer's manual grade."""

    changes: Sequence[GradeChange] = ()  # in the order in which they reached this store

    @cached_property
    def heads(self) -> list[GradeChange]:
        return _find_heads(self.changes)

    @cached_property
    def current(self) -> GradeChange | None:
        return _list_applied(self.changes)[-1] if self.changes else None

    @property
    def manual_grade(self) -> ManualGrade | None:
        return self.current.mark if self.current else None

    @property
    def conflicts(self) -> list[GradeChange]:
        """The heads that disagree with the grade in effect."""
        return [
            change for change in self.heads if not is_same_grade(change.mark, self.manual_grade)
        ]

    def list_parent_ids(self, resolves_conflict: bool = False) -> list[str]:
        """Return the ids of the heads that the next change supersedes.

        Conflicting heads are included only if `resolves_conflict`.
        """
        return [
            head.id
            for head in self.heads
            if resolves_conflict or is_same_grade(head.mark, self.manual_grade)
        ]

    def find_common_ancestor(self, first: GradeChange, second: GradeChange) -> GradeChange | None:
        """Return the latest change from which both `first` and `second` descend, or None."""
        lineages = {first.id}, {second.id}
        for change in reversed(self.changes):
            if all(change.id in lineage for lineage in lineages):
                return change
            for lineage in lineages:
                if change.id in lineage:
                    lineage.update(change.parents)
        return None

    def find_incoming_changes(self, theirs: GradeHistory, bundle_id: str) -> list[GradeChange]:
        """Return the changes to append to merge `theirs`, the history in the bundle `bundle_id`."""
        known_ids = {change.id for change in self.changes}
        new_changes = [
            change
            for change in theirs.changes
            if change.action.pack == bundle_id and change.id not in known_ids
        ]
        if not new_changes:
            return []
        first = new_changes[0]
        base = next((change for change in theirs.changes if change.id in first.parents), None)
        if first.action.time is None:
            # Format 1 has no history, so the base is the last change merged from this reviewer.
            for change in self.changes:
                if change.action.pack == bundle_id and change.action.author == first.action.author:
                    base = change
        base_grade = base.mark if base else None
        resolves_conflict = any(len(change.parents) > 1 for change in new_changes)
        if is_same_grade(new_changes[-1].mark, base_grade) and not resolves_conflict:
            return []
        parents = known_ids & {*first.parents, base.id if base else ""}
        if is_same_grade(self.manual_grade, base_grade):
            parents.update(self.list_parent_ids())
        return [replace(first, parents=sorted(parents)), *new_changes[1:]]
