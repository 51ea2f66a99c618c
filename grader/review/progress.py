"""Counts the answers that still need a reviewer, for every review page."""

from dataclasses import dataclass
from typing import Literal

from grader.gradebook.overview import ClassOverview
from grader.gradebook.storage.store import Store

ReviewState = Literal["ungraded", "flagged", "graded"]


@dataclass(frozen=True)
class ReviewProgress:
    """The state of each answer that is not right or was graded manually, by item and submission."""

    overview: ClassOverview
    states: dict[str, dict[int, ReviewState]]

    @classmethod
    def from_store(cls, store: Store) -> ReviewProgress:
        overview = ClassOverview.from_store(store)
        manually_graded = store.load_manually_graded()
        states: dict[str, dict[int, ReviewState]] = {}
        for item in overview.setup.items:
            numbers = {
                *store.load_reviewable_answers(item.id),
                *manually_graded.get(item.id, ()),
            } & overview.grades.keys()
            states[item.id] = dict.fromkeys(numbers, "graded")
        for number, grade in overview.grades.items():
            for item_id in grade.pending:
                states[item_id][number] = "ungraded"
            for item_id in grade.flagged:
                states[item_id][number] = "flagged"
        return cls(overview, states)

    def count_remaining(self, item_id: str | None = None) -> int:
        """Return the number of ungraded or flagged answers to `item_id`, or to all items."""
        items = [item_id] if item_id else self.states
        return sum(state != "graded" for name in items for state in self.states[name].values())

    def find_next_item(self, item_id: str) -> str | None:
        """Return the next item with answers remaining, wrapping around, or None."""
        item_ids = list(self.states)
        index = item_ids.index(item_id)
        return next(filter(self.count_remaining, item_ids[index + 1 :] + item_ids[:index]), None)
