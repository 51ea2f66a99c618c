"""Distributes a class's submissions over local processes or a cluster."""

from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from grader.answer_key.sheet_key import SheetKey
from grader.batch.worker import (
    GradedSubmission,
    WorkerConfig,
    grade_files,
    initialize_worker,
    list_environment_versions,
)
from grader.course.loader import Course
from grader.course.packages import find_missing_packages
from grader.model.submission import Files, UnreadableUpload
from grader.pipeline import build_ungraded_report
from grader.runner.forking import ForkServerTree
from grader.runner.launchers import can_fork
from grader.runner.worker_pool import map_in_processes


@dataclass(frozen=True)
class BatchGrader:
    """Grades submissions in parallel with one course, sheet and seed."""

    course: Course
    sheet: str
    only: tuple[str, ...]
    seed: int
    sandbox: bool
    secrets: tuple[Path, ...]  # beside the course's own: the download and the results
    jobs: int | None = None
    scheduler: str | None = None
    run_all: bool = False
    allow_insecure_scheduler: bool = False

    @property
    def conditions(self) -> str:
        """A description of everything except the submission itself that can change a grade."""
        sheet = self.course.get_sheet(self.sheet)
        items = [item.id for item in sheet.select_items(self.only)]
        return repr(
            (
                self.course.compute_fingerprint(sheet),
                items,
                self.seed,
                self.sandbox,
                self.run_all,
                list_environment_versions(),
            )
        )

    def grade_submissions[Tag](
        self,
        submissions: Iterable[tuple[Tag, Files | UnreadableUpload, str]],
        log: Callable[[str], None],
    ) -> Generator[tuple[Tag, GradedSubmission]]:
        """Grade each (tag, files, variant), and yield each tag and result when it is ready."""
        course = self.course
        if missing_packages := find_missing_packages([] if self.scheduler else course.packages):
            log(
                f"The course lets students use {', '.join(missing_packages)}, "
                "which this Python lacks. "
                "Items that need one will be pending until you run "
                f"`pip install {' '.join(missing_packages)}`, and then this command again."
            )
        config = WorkerConfig(
            course.read_files("exercises", "solutions") if self.scheduler else str(course.root),
            course.compute_fingerprint(course.get_sheet(self.sheet)),
            self.sheet,
            self.only,
            self.seed,
            self.sandbox,
            tuple(str(path.resolve()) for path in self.secrets),
            self.run_all,
        )
        tasks = ((tag, (config, files, variant)) for tag, files, variant in submissions)
        if self.scheduler:
            from grader.batch.cluster import grade_on_cluster

            yield from grade_on_cluster(
                self.scheduler,
                course.packages,
                tasks,
                log,
                self._build_killed_result,
                self.allow_insecure_scheduler,
            )
            return
        with ExitStack() as cleanup:

            def create_initializer() -> Callable[[], None]:
                return partial(
                    initialize_worker, cleanup.enter_context(closing(ForkServerTree())).address
                )

            initializer_factory = create_initializer if can_fork() else None
            yield from map_in_processes(
                grade_files, tasks, self.jobs, initializer_factory, self._build_killed_result
            )

    def _build_killed_result(
        self, _config: WorkerConfig, _files: Files | UnreadableUpload, _variant: str
    ) -> GradedSubmission:
        """Return a pending result for a submission whose worker was killed on every attempt."""
        key = SheetKey(self.course, self.course.get_sheet(self.sheet), self.seed, False, self.only)
        cause = "The grading machine killed the worker each time that it took up this work."
        return GradedSubmission(build_ungraded_report(key, cause, "fault"))
