"""Grades one person's work: finds its files and its sheet, and caches keys between checks."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from grader.analysis.codebase import Codebase
from grader.answer_key.sheet_key import SheetKey
from grader.course.loader import Course
from grader.course.sheet import Sheet
from grader.diagnosis.rerun import add_rerun_lines
from grader.files.archives import FileEntry
from grader.model.errors import GraderError
from grader.model.report import Report
from grader.model.submission import Files, Submission
from grader.model.variants import VARIANT_GLOBAL
from grader.pipeline import grade_submission, open_codebase
from grader.render.progress import show_progress
from grader.runner.launchers import Launcher
from grader.runner.run import RunListener
from grader.submission.discovery import read_submission_files, read_with_dependencies
from grader.submission.reader import build_no_code_error, read_submission, require_readable

_CHECKED_SHEET = re.compile(r'grader\.check\w*\([^\n]{0,80}sheet="([\w-]{1,80})"')


@dataclass
class _ProgressListener(RunListener):
    show: Callable[[str], None]

    def report_step(self, step: str) -> None:
        self.show(step)


def choose_variant(key: SheetKey, recorded: list[str]) -> str:
    """Return the variant that work records, or else a student copy's only one, or ""."""
    if len(recorded) > 1:
        raise GraderError(
            f"The work records the variants {' and '.join(recorded)}: keep only your own starter's."
        )
    if not recorded and len(key.stored_variants) > 1:
        raise GraderError(
            f"The work does not say which variant of {key.sheet.name} it is: restore the line "
            f"`{VARIANT_GLOBAL} = ...` from your starter's first cell, and run it."
        )
    return next(iter(recorded or key.stored_variants), "")


class SelfCheck:
    """Grades submissions of `course` in processes from `launcher`. `sheet` is inferred if None."""

    def __init__(
        self,
        course: Course,
        launcher: Launcher,
        sheet: str | None,
        only: Iterable[str],
        seed: int,
        run_all: bool = False,
        variant: str | None = None,
    ) -> None:
        self._variant = variant  # None for the one that the work records
        self._course, self._launcher, self._seed = course, launcher, seed
        self._only, self._run_all = list(only), run_all
        self._sheet = course.get_sheet(sheet) if sheet else None
        self._keys: dict[str, SheetKey] = {}

    def read_files(self, path: Path, unsaved: bytes | None = None) -> Files:
        """Return the files at `path`. `unsaved` is a notebook that is not on disk."""
        sheets = [self._sheet] if self._sheet else self._course.sheets.values()
        limits = max((sheet.limits for sheet in sheets), key=lambda limit: limit.unpacked_mib)
        if unsaved is not None:
            return read_with_dependencies(
                FileEntry(path.name, len(unsaved), 0, lambda: unsaved), path.parent, limits
            )
        return read_submission_files(path, limits, self._course.secret_paths)

    def prepare(self, files: Files) -> tuple[Submission, SheetKey]:
        """Return the submission in `files`, and the key of its sheet."""
        code = open_codebase(files, self._course)
        require_readable(code)
        if not code.documents and not self._sheet:
            raise build_no_code_error(code)
        if not (self._sheet or code.answered_items):
            self._reject_other_sheets_starter(code)
        mentioned = {name for path in code.documents for name in code.find_mentioned_items(path)}
        sheet = self._sheet or self._course.infer_sheet(code.answered_items, mentioned, self._only)
        if sheet.name not in self._keys:
            limits_memory = self._launcher.limits_memory
            self._keys[sheet.name] = SheetKey(
                self._course, sheet, self._seed, limits_memory, self._only
            )
        key = self._keys[sheet.name]
        variant = self._variant
        key = key.get_variant(
            choose_variant(key, code.recorded_variants) if variant is None else variant
        )
        if (
            key.sheet.variant
            and key.course.half_written_starters != self._course.half_written_starters
        ):
            code = open_codebase(files, key.course)
        return read_submission(code, key.sheet, key.course), key

    def _reject_other_sheets_starter(self, code: Codebase) -> None:
        """Raise `GraderError` if `code` calls `grader.check` for a sheet that this course lacks."""
        sources = (
            text for document in code.documents.values() for text in document.sources.values()
        )
        named = {name for text in sources for name in _CHECKED_SHEET.findall(text)}
        if named and not named & self._course.sheets.keys():
            raise GraderError(
                f"This work is for {min(named)}, and this checker has only "
                f"{', '.join(self._course.sheets)}: run the starter's first cell again."
            )

    def get_sheet(self, report: Report) -> Sheet:
        """Return the sheet of `report`, with the numbers of its variant."""
        return self._keys[report.sheet].get_variant(report.variant).sheet

    def grade_files(self, files: Files) -> Report:
        return self.grade_prepared(*self.prepare(files))

    def grade_prepared(self, submission: Submission, key: SheetKey) -> Report:
        """Return the report on what `prepare` returned, showing progress on stderr."""
        with show_progress() as report_step:
            report = grade_submission(
                submission, key, self._launcher, self._run_all, _ProgressListener(report_step)
            ).report
        return add_rerun_lines(report, key, self._course.named_root)
