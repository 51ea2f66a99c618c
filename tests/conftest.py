import logging
import os
import shutil
import signal
import sys
import sysconfig
from contextlib import closing
from dataclasses import replace
from functools import cache
from logging.handlers import BufferingHandler
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from msgspec import structs

from grader.answer_key.sheet_key import SheetKey
from grader.course.loader import Course
from grader.model.submission import File
from grader.pipeline import grade_submission, open_codebase
from grader.runner.launchers import start_launcher
from grader.runtime.threads import SINGLE_THREAD_ENVIRONMENT
from grader.submission.reader import read_submission

from support.commands import run_command, run_grade
from support.courses import course_launcher, create_course  # noqa: F401
from support.notebooks import create_notebook  # noqa: F401
from support.results import Results, create_sums_course
from support.samples import ROOT

os.environ.update(SINGLE_THREAD_ENVIRONMENT)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# A job in the background ignores Ctrl-C, and so would the processes that it starts.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=10_000)
settings.load_profile("quick")

# These test the sandbox, or need it as a batch does. Elsewhere the self-check is tested.
LINUX_ONLY = """audit batch export gradebook lms release review sandbox similarity
    end_to_end/test_docs.py end_to_end/test_random_sequences.py
    runner/test_environment_failures.py"""
collect_ignore = LINUX_ONLY.split() if sys.platform != "linux" else []


class ResultsByItem(dict):
    """Results by item, with the report's notes."""

    def __init__(self, graded):
        report = graded.report
        super().__init__((result.id, result) for result in report.items)
        self.report, self.written_answers, self.notes = (
            report,
            graded.written_answers,
            "\n".join(report.notes),
        )
        self.statuses = {
            result.id: result.status for result in report.items if result.status != "missing"
        }


@pytest.fixture(autouse=True)
def logged_errors():
    """Fail the test if the engine logs an error. `run_command` checks a subprocess."""
    handler = BufferingHandler(capacity=sys.maxsize)
    handler.setLevel(logging.ERROR)
    logger = logging.getLogger("grader")
    logger.addHandler(handler)
    yield handler.buffer
    logger.removeHandler(handler)
    assert not handler.buffer, "\n".join(map(handler.format, handler.buffer))


@pytest.fixture(scope="session")
def course():
    return Course()


@pytest.fixture(scope="session")
def grade_work(course):
    """A function that grades a script, or files by name, in a real sandboxed process."""
    with closing(start_launcher(course.secret_paths, warm=True)) as launcher:

        @cache
        def get_key(name, seed, **limits):
            sheet = course.get_sheet(name)
            sheet = replace(sheet, limits=structs.replace(sheet.limits, **limits))
            return SheetKey(course, sheet, seed, launcher.limits_memory)

        def grade_files(work, sheet="ps4", seed=0, run_all=False, **limits):
            named = {"hw.py": work} if isinstance(work, str) else work
            files = {n: File(d.encode() if isinstance(d, str) else d) for n, d in named.items()}
            key = get_key(sheet, seed, **limits)
            submission = read_submission(open_codebase(files, course), key.sheet, course)
            return ResultsByItem(grade_submission(submission, key, launcher, run_all))

        yield grade_files


@pytest.fixture(scope="session")
def install(tmp_path_factory):
    """A function that installs only this grader in a venv, which shares the tests' libraries."""

    def create_environment(source):
        directory = tmp_path_factory.mktemp("environment")
        run_command(sys.executable, "-m", "venv", "--without-pip", directory)
        packages = Path(sysconfig.get_path("purelib", vars={"base": directory}))
        (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
        options = "--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed"
        run_command(
            directory / "bin/python", "-m", "pip", "install", *options, source, cwd=directory
        )
        return directory / "bin"

    return create_environment


@pytest.fixture(scope="session")
def installed(install, tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    run_command(
        sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", directory, ROOT
    )
    return install(next(directory.glob("*.whl")))


@pytest.fixture(scope="module")
def sums_course(tmp_path_factory):
    return create_sums_course(tmp_path_factory.mktemp("course"))


@pytest.fixture
def results(sums_course, tmp_path):
    return Results(tmp_path, sums_course)


@pytest.fixture
def small_course(tmp_path):
    run_grade("new", tmp_path / "course")
    return tmp_path / "course"


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import Error, expect, sync_playwright

    expect.set_options(timeout=60_000)  # a busy machine must not fail a test
    with sync_playwright() as playwright:
        try:
            chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        except Error:
            pytest.skip("needs Chromium: `playwright install chromium`, or the system's package")
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A page that records script errors and every request, and lets only local ones through."""
    with closing(browser.new_context()) as context:
        opened = context.new_page()
        opened.errors, opened.outside = [], []
        opened.on("pageerror", lambda error: opened.errors.append(error))

        def block_request(route):
            opened.outside.append(route.request.url)
            route.abort()

        context.route(lambda url: not url.startswith(("file:", "http://127.0.0.1")), block_request)
        yield opened
        assert (opened.errors, opened.outside) == ([], [])
