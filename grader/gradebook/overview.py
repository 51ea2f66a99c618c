"""Statistics of a class. A team's submission counts once."""

import statistics
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from grader.gradebook.records import FinalGrade, Setup, SheetItem, Student, SubmissionRecord
from grader.gradebook.storage.store import Store
from grader.model.grouping import group_pairs
from grader.model.report import BLOCKING_REASONS
from grader.render.phrases import format_count

HISTOGRAM_BIN_COUNT = 10


@dataclass(frozen=True)
class CommonMistake:
    """One cause of wrong answers to an item, with the number of submissions that have it."""

    item: str
    name: str  # of the known mistake or the diagnosis; empty for answers that only behave alike
    count: int
    example_number: int  # of one submission that has the mistake
    source_ids: list[str]  # the wrong answers that any of them follows from


@dataclass(frozen=True)
class ClassOverview:
    """The submissions and final grades of a class, by submission number."""

    setup: Setup
    submissions: dict[int, SubmissionRecord]
    grades: dict[int, FinalGrade]  # with the keys of `submissions`, ordered by id
    absent: list[Student]

    @classmethod
    def from_store(cls, store: Store) -> ClassOverview:
        """Load the grades that were last published."""
        setup, grades = store.load_setup(), store.load_grades()
        item_ids = {item.id for item in setup.items}
        records = {
            number: record
            for number, record in store.load_submissions().items()
            # A grade with other items is from before a batch that is just beginning.
            if number in grades and grades[number].cells.keys() == item_ids
        }
        return cls(
            setup,
            records,
            {number: grades[number] for number in records},
            store.load_absent_students(),
        )

    @cached_property
    def _score_fractions(self) -> list[float]:
        """The sorted fractions of the graded points that were earned, after late penalties."""
        return sorted(fraction * (1 - penalty) for fraction, penalty in self._earned_fractions)

    @cached_property
    def _earned_fractions(self) -> list[tuple[float, float]]:
        """Each submission's fraction of its graded points, and its late penalty."""
        points = {item.id: 0 if item.extra_credit else item.points for item in self.setup.items}
        score_fractions = []
        for grade in self.grades.values():
            scores = {
                item_id: item_grade.score
                for item_id, item_grade in grade.cells.items()
                if item_grade.score is not None
            }
            if max_score := sum(points[item_id] for item_id in scores):
                score_fractions.append((sum(scores.values()) / max_score, grade.late_penalty))
        return score_fractions

    @property
    def score_summary(self) -> str:
        """A few sentences on the distribution of scores, and on pending items."""
        score_fractions = self._score_fractions
        if not score_fractions:
            return "No scores yet."
        sentence = (
            f"{format_count(len(score_fractions), 'score')}, as a share of the points "
            f"that are graded: lowest {score_fractions[0]:.0%}, "
            f"median {statistics.median(score_fractions):.0%}, "
            f"mean {statistics.fmean(score_fractions):.0%}, highest {score_fractions[-1]:.0%}."
        )
        if late_count := sum(bool(penalty) for _, penalty in self._earned_fractions):
            mean = statistics.fmean(fraction for fraction, _ in self._earned_fractions)
            sentence += (
                f" That is after the late penalty on {late_count} of them; "
                f"before it, the mean is {mean:.0%}."
            )
        if pending_count := sum(bool(grade.pending) for grade in self.grades.values()):
            sentence += (
                f" {pending_count} still {'has' if pending_count == 1 else 'have'} pending items."
            )
        if blocked_count := sum(
            any(grade.cells[item].reason in BLOCKING_REASONS for item in grade.pending)
            for grade in self.grades.values()
        ):
            sentence += f" In {blocked_count} of them, an item could not be graded automatically."
        return sentence

    @cached_property
    def histogram(self) -> list[tuple[str, int]]:
        """The label and the number of submissions of each score range, highest first."""
        width = 100 // HISTOGRAM_BIN_COUNT
        counts = Counter(
            min(HISTOGRAM_BIN_COUNT - 1, int(round(HISTOGRAM_BIN_COUNT * fraction, 9)))
            for fraction in self._score_fractions
        )
        return [
            (f"{index * width}–{(index + 1) * width}%", counts[index])
            for index in reversed(range(HISTOGRAM_BIN_COUNT))
        ]

    @cached_property
    def mistakes(self) -> list[CommonMistake]:
        """The known mistakes and the other shared causes, most frequent first."""
        numbers_by_cause = group_pairs(
            ((item_id, item_grade.behaviour), number)
            for number, grade in self.grades.items()
            for item_id, item_grade in grade.cells.items()
            if item_grade.behaviour
        )
        mistakes = []
        for (item_id, _), numbers in numbers_by_cause.items():
            item_grades = [self.grades[number].cells[item_id] for number in numbers]
            if item_grades[0].mistake or len(numbers) > 1:
                source_ids = sorted({name for own in item_grades for name in own.source_ids})
                name = item_grades[0].cause_name
                mistakes.append(CommonMistake(item_id, name, len(numbers), numbers[0], source_ids))
        return sorted(mistakes, key=lambda mistake: -mistake.count)

    @cached_property
    def pass_rates(self) -> list[tuple[SheetItem, int, int]]:
        """Each item, with the number of submissions that passed it and that were graded on it."""
        rates = []
        for item in self.setup.items:
            counts = Counter([grade.cells[item.id].status for grade in self.grades.values()])
            graded_count = counts.total() - counts["pending"]
            # Until a reviewer starts on an item, only the missing answers have a grade.
            is_started = graded_count > counts["missing"] or not counts["pending"]
            rates.append((item, counts["pass"], graded_count if is_started else 0))
        return rates
