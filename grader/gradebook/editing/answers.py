"""Loads an answer with its grade history, and builds changes to its manual grade."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from msgspec.structs import replace

from grader.gradebook.records import (
    Action,
    AnswerDigests,
    GradeChange,
    ManualGrade,
    SheetItem,
    StoredReport,
    generate_id,
)
from grader.gradebook.rules.history import CommentHistory, GradeHistory
from grader.gradebook.rules.rubrics import hash_criterion
from grader.gradebook.rules.scores import (
    CommentBank,
    ReviewFlag,
    apply_score,
    compute_final_score,
    find_outdated_flag,
    is_same_grade,
)
from grader.gradebook.rules.timeline import TimelineEntry, build_timeline
from grader.gradebook.storage.store import Store
from grader.model.digests import compute_short_digest
from grader.model.errors import GraderError
from grader.model.report import Result

_EMPTY_HISTORY = GradeHistory()


class StaleEditError(GraderError):
    """The grade, the answer or the rubric has changed since the reviewer saw it."""


@dataclass(frozen=True)
class GradedAnswer:
    """One submission's answer to one item, with its automatic result and manual grade history."""

    item: SheetItem
    result: Result
    digests: AnswerDigests
    history: GradeHistory
    comments: Mapping[str, CommentHistory]  # the item's reused comments, by id

    @property
    def comment_bank(self) -> CommentBank:
        return {comment_id: history.comment for comment_id, history in self.comments.items()}

    @property
    def score(self) -> float | None:
        """The manual score after deductions, or None if there is none."""
        return compute_final_score(self.history.manual_grade, self.item, self.comment_bank)

    @property
    def timeline(self) -> list[TimelineEntry]:
        return build_timeline(self.history, self.comments)

    def compute_version(self, *tab_ids: str) -> str:
        """Return a digest of everything that a grading decision depends on, for optimistic locking.

        Changes whose action id starts with one of `tab_ids` are left out, so a tab can make several
        edits before the first is saved.
        """
        prefixes = tuple(filter(None, tab_ids))
        other_change_ids = [
            change.id
            for change in self.history.changes
            if not change.action.id.startswith(prefixes)
        ]
        answer_digest = self.digests.answer or self.digests
        return compute_short_digest(
            other_change_ids,
            answer_digest,
            self.item.points,
            self.item.criteria,
            self.result.is_blocked,
        )

    @property
    def flag(self) -> ReviewFlag | None:
        """Why the manual grade needs another review, or None."""
        if self.history.conflicts:
            return "conflict"
        if not (manual_grade := self.history.manual_grade):
            return None
        if any(self.comments[comment_id].conflicts for comment_id in manual_grade.reused):
            return "comment-conflict"
        return find_outdated_flag(manual_grade, self.item, self.digests, self.result)


def load_answers(
    store: Store,
    submission_number: int,
    items: Iterable[SheetItem],
    stored: StoredReport | None = None,
) -> dict[str, GradedAnswer]:
    """Return a submission's answers by item id, for those of `items` that its report has."""
    stored = stored or store.load_report(submission_number)
    if stored is None:
        return {}
    results = {result.id: result for result in stored.report.items}
    histories = store.load_submission_histories(submission_number)
    comments = store.load_comment_histories()
    return {
        item.id: GradedAnswer(
            item,
            results[item.id],
            stored.work[item.id],
            histories.get(item.id, _EMPTY_HISTORY),
            comments.get(item.id, {}),
        )
        for item in items
        if item.id in results
    }


def create_action(store: Store, author: str, action_id: str = "") -> Action:
    # The timeline orders changes and comment revisions by time.
    now = datetime.now(UTC).isoformat(timespec="microseconds")
    return Action(action_id or generate_id(), author, now, store.load_setup().pack)


def load_answer(store: Store, submission_number: int, item: SheetItem | None) -> GradedAnswer:
    """Return a submission's answer to `item`. Raises `StaleEditError` if it has no result."""
    if item and (answer := load_answers(store, submission_number, [item]).get(item.id)):
        return answer
    raise StaleEditError("The batch has no result for this answer: run `grade batch` again.")


def require_version(answer: GradedAnswer, version: str, *tab_ids: str) -> None:
    """Raise `StaleEditError` unless `version` is the current version of `answer`."""
    if version != answer.compute_version(*tab_ids):
        heads = answer.history.heads
        author_note = f" (last graded by {heads[-1].action.author})" if heads else ""
        raise StaleEditError(
            f"The grade{author_note}, the answer or the rubric of "
            f"{answer.item.id} has changed since it "
            "was shown here. Have another look."
        )


def build_manual_grade(
    answer: GradedAnswer, score: float | None, selected_criteria: list[str] | None = None
) -> ManualGrade:
    """Return the manual grade of `answer` with `score`, for its current content and rubric.

    If `selected_criteria` is None, the previous selection is kept.
    """
    item = answer.item
    previous = answer.history.manual_grade or ManualGrade(None, answer.digests)
    selected_ids = previous.ticked if selected_criteria is None else selected_criteria
    return replace(
        apply_score(
            previous,
            item,
            score,
            [criterion.id for criterion in item.criteria if criterion.id in selected_ids],
        ),
        work=answer.digests,
        rubric=[hash_criterion(criterion.text) for criterion in item.criteria],
        stands_in=answer.result.is_blocked,
    )


def build_change(
    answer: GradedAnswer,
    manual_grade: ManualGrade | None,
    action: Action,
    resolves_conflict: bool = False,
    given_by: str = "",
) -> GradeChange | None:
    """Return the change that gives `answer` the `manual_grade`, or None if it has no effect."""
    if (
        manual_grade
        and manual_grade.share is None
        and not (manual_grade.comment or manual_grade.group_comment or manual_grade.reused)
    ):
        manual_grade = None
    history = answer.history
    if is_same_grade(manual_grade, history.manual_grade) and not (
        resolves_conflict and history.conflicts
    ):
        return None
    return GradeChange(
        generate_id(), action, history.list_parent_ids(resolves_conflict), manual_grade, given_by
    )
