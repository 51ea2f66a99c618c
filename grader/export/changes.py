"""Compares an export with the earlier ones to the same destination, and limits it."""

from grader.export.messages import format_section
from grader.gradebook.records import ExportedGrade
from grader.gradebook.storage.store import Store
from grader.render.phrases import format_number


class ExportSelection:
    """Selects the entries of one export. `destination` is "feedback" or a gradebook's column."""

    def __init__(
        self, store: Store, destination: str, changed_only: bool, submission_id: str | None
    ) -> None:
        self._store, self._destination = store, destination
        self._changed_only, self._submission_id = changed_only, submission_id
        self._previous = store.load_exported_grades(destination)
        self._selected: dict[str, ExportedGrade] = {}
        self._changes: list[str] = []

    @property
    def is_limited(self) -> bool:
        return self._changed_only or self._submission_id is not None

    def includes_submission(self, submission_id: str | None) -> bool:
        return self._submission_id in (None, submission_id)

    def select_grade(self, key: str, label: str, grade: ExportedGrade) -> bool:
        """Return whether to export `grade`, which is stored under `key` and listed as `label`."""
        previous = self._previous.get(key)
        if grade == previous and self._changed_only:
            return False
        if grade != previous and self._previous:
            self._changes.append(f"{label}: {_describe_change(previous, grade)}")
        self._selected[key] = grade
        return True

    def save_selected(self) -> None:
        """Record the selected grades as exported. Call it once the file has been written."""
        self._store.save_exported_grades(self._destination, self._previous | self._selected)

    def describe_changes(self) -> list[str]:
        if self._previous and not self._changes:
            return ["Unchanged since the last export."]
        return format_section("Changed since the last export", self._changes)


def _describe_change(previous: ExportedGrade | None, current: ExportedGrade) -> str:
    if previous is None:
        return f"{_format_grade(current)}, not exported before"
    if _format_grade(previous) == _format_grade(current):
        return f"still {_format_grade(current)}, with other feedback"
    return f"from {_format_grade(previous)} to {_format_grade(current)}"


def _format_grade(grade: ExportedGrade) -> str:
    if grade.score is None:
        return "no grade"
    return f"{format_number(grade.score)}/{format_number(grade.max_score)}"
