"""`pytest --grade PATH` reports each item as a test. Without the option, nothing else is loaded."""

from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from grader.model.report import Report, Result


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("grade", "checking coursework")
    group.addoption(
        "--grade",
        metavar="PATH",
        help="report each item of this submission as a test; takes --sheet, --course, --run-all",
    )


def pytest_load_initial_conftests(parser: pytest.Parser, args: list[str]) -> None:
    if any(
        argument.partition("=")[0] == "--grade" for argument in args
    ):  # others may use these names
        parser.getgroup("grade").addoption("--sheet")
        parser.getgroup("grade").addoption("--course")
        parser.getgroup("grade").addoption("--run-all", action="store_true")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("grade"):
        from grader.model.errors import GraderError

        try:
            config.pluginmanager.register(_GradingPlugin(config))
        except GraderError as error:
            raise pytest.UsageError(str(error)) from None


class _GradingPlugin:
    def __init__(self, config: pytest.Config) -> None:
        from grader.course.loader import Course
        from grader.runner.launchers import start_launcher
        from grader.self_check import SelfCheck

        path = Path(config.getoption("grade")).resolve()
        root = config.getoption("course")
        course = Course(Path(root) if root else None)
        self._launcher = start_launcher(course.secret_paths)
        try:
            self._checker = SelfCheck(
                course,
                self._launcher,
                config.getoption("sheet"),
                only=(),
                seed=0,
                run_all=config.getoption("run_all"),
            )
            self._submission, self.key = self._checker.prepare(self._checker.read_files(path))
        except BaseException:
            self._launcher.close()
            raise
        self._report: Report | None = None
        # Tests hang from a real file, so that an editor can run one by its id.
        name = next(
            (entry_point.program.path for entry_point in self._submission.entry_points), "*"
        )
        inside = [*sorted(path.rglob(Path(name).name)), *sorted(path.glob("*.*"))]
        self._anchor = inside[0] if path.is_dir() else path
        if config.args_source != pytest.Config.ArgsSource.ARGS:
            config.args[:] = [str(self._anchor)]

    def get_result(self, item: str) -> "Result":
        """Return the result of `item`. The first call grades the whole submission."""
        if self._report is None:
            with closing(self._launcher):
                self._report = self._checker.grade_prepared(self._submission, self.key)
        return next(result for result in self._report.items if result.id == item)

    @pytest.hookimpl(wrapper=True)
    def pytest_collect_file(
        self, file_path: Path, parent: pytest.Collector
    ) -> Generator[None, Any, Any]:
        others = yield
        if file_path != self._anchor:
            return others
        return [
            _SubmissionFile.from_parent(parent, path=file_path, grading=self)
        ]  # and never import it

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        from grader.render import phrases

        if report := self._report:
            for line in (
                *report.notes,
                *phrases.describe_skipped_statements(report),
                phrases.format_score_line(report),
            ):
                terminalreporter.write_line(phrases.escape_unprintable(line))

    def pytest_unconfigure(self) -> None:
        self._launcher.close()


class _SubmissionFile(pytest.File):
    def __init__(self, *, grading: _GradingPlugin, **options: Any) -> None:
        super().__init__(**options)
        self.grading = grading

    def collect(self) -> Iterator[pytest.Item]:
        for item in self.grading.key.items:
            yield _Item.from_parent(self, name=item.id)


class _Item(pytest.Item):
    def runtest(self) -> None:
        from grader.render import phrases

        assert isinstance(self.parent, _SubmissionFile)
        result = self.parent.grading.get_result(self.name)
        if result.is_blocked or result.fails_check:
            pytest.fail(phrases.format_explanation(result), pytrace=False)
        if result.status != "pass":
            pytest.skip(result.message)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
