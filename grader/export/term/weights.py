"""Computes a term's total from the sheets' scores, their weights and the drop rule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from grader.course.settings import FILE_NAME, Settings, TotalSettings
from grader.export.results import find_course_root
from grader.gradebook.records import Setup
from grader.model.errors import GraderError


class Total(NamedTuple):
    score: float
    max_score: float
    dropped_sheets: list[str]

    @property
    def score_fraction(self) -> float:
        return self.score / self.max_score


@dataclass(frozen=True)
class Weighting:
    """How the sheets count towards the total. Both mappings are by sheet name."""

    max_scores: dict[str, float]
    weights: dict[str, float]
    droppable_sheets: list[str]
    drop_count: int

    def compute_total(self, scores: Mapping[str, float]) -> Total:
        """Return the total of `scores`, after the drops that leave the highest fraction."""
        weighted = {
            sheet: score * self.weights[sheet] / max_score
            if (max_score := self.max_scores[sheet])
            else score
            for sheet, score in scores.items()
        }

        def drop_sheets_below(fraction: float) -> Total:
            surplus = {s: weighted[s] - fraction * self.weights[s] for s in self.droppable_sheets}
            dropped = sorted(surplus, key=surplus.__getitem__)[: self.drop_count]
            kept = [sheet for sheet in scores if sheet not in dropped]
            return Total(
                sum(weighted[sheet] for sheet in kept),
                sum(self.weights[sheet] for sheet in kept),
                [sheet for sheet in scores if sheet in dropped],
            )

        # Dinkelbach's iteration: with unequal weights, the lowest score may not be the best drop.
        best = drop_sheets_below(0)
        while (
            total := drop_sheets_below(best.score_fraction)
        ).score_fraction > best.score_fraction:
            best = total
        return best


def load_total_settings(setups: Sequence[Setup], course_root: Path | None) -> TotalSettings:
    """Return the `[total]` table of `course_root`, or else of the courses of `setups`."""
    if course_root and not course_root.exists():
        raise GraderError(f"There is no course at {course_root}.")
    roots = [course_root] if course_root else map(find_course_root, setups)
    directories = dict.fromkeys(root if root.is_dir() else root.parent for root in roots)
    first, *others = (Settings(directory).total for directory in directories)
    if any(other != first for other in others):
        raise GraderError(
            f"The courses in {' and '.join(map(str, directories))} differ in [total]: "
            "choose one with --course."
        )
    return first


def build_weighting(setups: Sequence[Setup], settings: TotalSettings) -> Weighting:
    """Return the weighting of `setups`. Raises `GraderError` if `settings` do not fit them."""
    max_scores = {setup.sheet: setup.max_score for setup in setups}
    weights = settings.weights or max_scores
    for sheet, max_score in max_scores.items():
        if sheet not in weights:
            raise GraderError(f"{FILE_NAME} has no weight for {sheet}: add it to [total] weights.")
        if settings.weights and not max_score:
            raise GraderError(f"{sheet} has a maximum of 0 points, so it cannot have a weight.")
    counted = [sheet for sheet in max_scores if weights[sheet]]
    if not counted:
        raise GraderError("There are no points to count.")
    droppable = [sheet for sheet in counted if sheet not in settings.never_drop]
    max_drop_count = min(len(droppable), len(counted) - 1)
    if settings.drop_lowest > max_drop_count:
        raise GraderError(
            f"{FILE_NAME} has drop_lowest = {settings.drop_lowest}, but at most {max_drop_count} "
            f"of {', '.join(max_scores)} can be dropped: give the results of more sheets."
        )
    return Weighting(max_scores, weights, droppable, settings.drop_lowest)
