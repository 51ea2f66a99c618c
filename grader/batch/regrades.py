"""Finds which stored grades a batch has changed."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Literal

from grader.gradebook.final_grades import compute_final_grade
from grader.gradebook.overview import ClassOverview
from grader.gradebook.records import ScoreSnapshot
from grader.gradebook.rules.answer_digests import hash_sources
from grader.gradebook.storage.store import Store

Direction = Literal["higher", "lower", "now pending", "no longer pending"]


@dataclass
class RegradeSummary:
    """Counts of the scores that a batch changed."""

    regraded_count: int = 0  # submissions whose files are the same, and whose scores are not
    resubmitted_count: int = 0  # submissions whose files and scores both changed
    by_item: dict[str, Counter[Direction]] = field(default_factory=lambda: defaultdict(Counter))


def capture_scores(store: Store) -> dict[int, ScoreSnapshot]:
    """Return each submission's current scores and files digest, by submission number."""
    setup = store.find_setup()
    if setup is None:
        return {}
    grades, unpublished = store.load_grades(), store.load_unpublished_counts()
    snapshots = {}
    for number, record in store.load_submissions().items():
        grade = (
            compute_final_grade(store, setup, number, record)[1]
            if number in unpublished
            else grades[number]
        )
        files_digest = store.get_files_digest(number)  # format 1 stored the code, but not the files
        scores = {item: item_grade.score for item, item_grade in grade.cells.items()}
        snapshots[number] = ScoreSnapshot(
            files_digest or hash_sources(store.load_sources(number)), scores
        )
    return snapshots


def find_grade_changes(store: Store, overview: ClassOverview) -> RegradeSummary:
    """Compare with the scores from before the batch, except those that a reviewer changed since."""
    progress = store.load_batch_progress()
    reviewed = store.find_answers_changed_after(progress.last_change)
    changes = RegradeSummary()
    for number, before in progress.scores.items():
        directions = {
            item: _classify_change(before.scores[item], item_grade.score)
            for item, item_grade in overview.grades[number].cells.items()
            if before.scores.get(item, item_grade.score) != item_grade.score
            and (number, item) not in reviewed
        }
        if not directions:
            continue
        if before.work in (
            store.get_files_digest(number),
            hash_sources(store.load_sources(number)),
        ):
            changes.regraded_count += 1
            for item, direction in directions.items():
                changes.by_item[item][direction] += 1
        else:
            changes.resubmitted_count += 1
    return changes


def _classify_change(before: float | None, after: float | None) -> Direction:
    if after is None:
        return "now pending"
    if before is None:
        return "no longer pending"
    return "higher" if after > before else "lower"
