"""Collects the model answers of each student's variant, once the deadline has passed."""

from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from grader.answer_key.sheet_key import SheetKey
from grader.course.loader import Course
from grader.export.messages import format_section
from grader.export.results import find_course_root
from grader.export.solution_texts import format_solution
from grader.gradebook.overview import ClassOverview
from grader.gradebook.records import Setup, StoredReport
from grader.gradebook.rules.late_penalty import compute_deadline
from grader.gradebook.storage.store import Store
from grader.judge.variants import UNASSIGNED
from grader.model.errors import GraderError


class ModelAnswers:
    """The model answers of the items in `setup`. Raises `GraderError` if the course has changed."""

    def __init__(self, setup: Setup, course_root: Path | None) -> None:
        course = Course(course_root or find_course_root(setup))
        course.require_solutions("--model-answers")
        sheet = course.get_sheet(setup.sheet)
        if course.compute_fingerprint(sheet) != setup.fingerprint:
            raise GraderError(
                f"The course has changed since {setup.sheet} was graded, so its model answers may "
                "not fit: run `grade batch` again."
            )
        item_ids = [item.id for item in setup.items]
        self._key = SheetKey(course, sheet, setup.seed, limits_memory=False, only=item_ids)
        self._setup = setup
        self._printed = _format_solutions(self._key, set(item_ids))
        self._by_variant: dict[str, dict[str, str]] = {"": self._printed}

    def collect_answers(self, stored: StoredReport | None) -> dict[str, str]:
        """Return Markdown by item id, for the variant that `stored` was graded on."""
        variant = self._setup.variant or (stored.report.variant if stored else "")
        if self._setup.manifest:
            variant = (stored and stored.assigned_variant) or UNASSIGNED
        if variant not in self._by_variant:
            varied_ids = self._key.varied_ids
            self._by_variant[variant] = self._printed | (
                dict.fromkeys(varied_ids, "")
                if variant == UNASSIGNED
                else _format_solutions(self._key.get_variant(variant), set(varied_ids))
            )
        return self._by_variant[variant]


def _format_solutions(key: SheetKey, item_ids: set[str]) -> dict[str, str]:
    return {
        item.id: format_solution(key.course, key.sheet, item, key.items)
        for item in key.items
        if item.id in item_ids
    }


def require_past_deadline(store: Store, course_zone: ZoneInfo | None) -> None:
    """Raise `GraderError` if the stored deadline, or any stored extension, is still to come."""
    policy = store.load_setup().late_policy
    deadline = max(
        [
            policy.due,
            *(compute_deadline(policy, extension) for extension in policy.extensions.values()),
            *(record.timing.extension for record in store.load_submissions().values()),
        ]
    )
    if deadline > datetime.now(course_zone).replace(tzinfo=None).isoformat():
        raise GraderError(
            f"The last deadline, with extensions, is {deadline[:16].replace('T', ' ')}: "
            "export --model-answers after it."
        )


def describe_unknown_deadlines(overview: ClassOverview) -> list[str]:
    """Return lines on the deadlines that `require_past_deadline` cannot check."""
    lines = ["The pages hold the model answers."]
    if not overview.setup.late_policy.due:
        lines.append("No --due is stored: upload them only after the deadline.")
    absent_labels = [student.label for student in overview.absent]
    return lines + format_section("No submission yet, so check for an extension", absent_labels)
