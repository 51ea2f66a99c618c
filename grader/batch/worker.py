"""Grades one submission of a class. Local and cluster workers run the same function."""

import atexit
import logging
import sys
import threading
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct
from msgspec.structs import replace

from grader.answer_key.sheet_key import SheetKey
from grader.batch.shared_outputs import hash_wrong_outputs
from grader.batch.uncertain_zeros import defer_uncertain_zeros
from grader.batch.values import record_values
from grader.batch.variants import collect_variant_texts
from grader.course.loader import Course
from grader.course.roots import list_secret_paths
from grader.diagnosis.wrong_parts import add_wrong_parts
from grader.gradebook.records import RecordedValues, VariantTexts
from grader.judge.variants import (
    UNASSIGNED,
    defer_varied_items,
    describe_variant_mismatch,
    require_assignment,
)
from grader.model.errors import GraderError, SubmissionError
from grader.model.submission import Files, UnreadableUpload
from grader.pipeline import GradedReport, build_ungraded_report, grade_submission, open_codebase
from grader.runner.fork_client import TreeAddress
from grader.runner.launchers import start_launcher
from grader.sandbox.paths import compute_engine_digest, list_distributions, list_library_paths
from grader.submission.reader import read_submission

_IGNORED_PACKAGES = ("pip", "setuptools", "uv", "svm_grader")
logger = logging.getLogger(__name__)

_NO_SANDBOX_MESSAGE = (
    "This system cannot confine the students' code (that needs Linux 5.13 or later, with "
    "Landlock). Grade on such a machine, in WSL 2 or a virtual machine, or on a cluster with "
    "--scheduler; or, if you trust the code with your files, pass --no-sandbox."
)


class WorkerConfig(Struct, frozen=True):
    """The settings that a worker needs to grade a submission."""

    course: str | dict[str, bytes]  # its directory or, for another machine, its files
    fingerprint: str
    sheet: str
    only: tuple[str, ...]
    seed: int
    sandbox: bool
    secrets: tuple[str, ...]
    run_all: bool


class GradedSubmission(Struct, frozen=True):
    """What a worker returns for the store."""

    graded: GradedReport
    wrong_outputs: dict[str, str] = {}  # digests, by item
    defects: dict[str, str] = {}  # of the references, by item
    variant_texts: VariantTexts = VariantTexts()
    values: RecordedValues = RecordedValues()


@cache
def list_environment_versions() -> tuple[str, ...]:
    """Return the versions of Python, the grader and every package that can change a grade."""
    installed = {
        name.lower() for directory in list_library_paths() for name in list_distributions(directory)
    }
    packages = sorted(
        name for name in installed if name.rpartition("-")[0] not in _IGNORED_PACKAGES
    )
    return (
        f"python-{sys.version_info[0]}.{sys.version_info[1]}",
        f"grader-{compute_engine_digest()}",
        *packages,
    )


class _WorkerState:
    """A worker's answer key and warm processes, reused from one submission to the next."""

    def __init__(self, config: WorkerConfig) -> None:
        self.config = config
        self._cleanup = ExitStack()
        atexit.register(self.close)
        if isinstance(config.course, str):
            root = Path(config.course)
        else:
            root = Path(self._cleanup.enter_context(TemporaryDirectory(prefix="grader-course-")))
            for name, data in config.course.items():
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_bytes(data)
        secrets = [*list_secret_paths(root), *map(Path, config.secrets)]
        shared = getattr(_thread_local, "tree", None)
        self.launcher = start_launcher(
            secrets, warm=True, sandbox=config.sandbox, shared_tree=shared
        )
        self._cleanup.callback(self.launcher.close)
        course = Course(root)
        sheet = course.get_sheet(config.sheet)
        self.key = SheetKey(course, sheet, config.seed, self.launcher.limits_memory, config.only)

    def close(self) -> None:
        self._cleanup.close()


_thread_local = threading.local()


def initialize_worker(tree: TreeAddress) -> None:
    """Make this worker use the shared process `tree`, so each library is imported only once."""
    _thread_local.tree = tree


def _get_worker_state(config: WorkerConfig) -> _WorkerState:
    """Return this thread's state, which is created again if `config` has changed."""
    state: _WorkerState | None = getattr(_thread_local, "state", None)
    if state is None or state.config != config:
        if state:
            state.close()
        state = _thread_local.state = _WorkerState(config)
    return state


def grade_files(
    config: WorkerConfig, files: Files | UnreadableUpload, variant: str
) -> GradedSubmission:
    """Grade one submission's `files`, on the `variant` that was assigned to it.

    A failure that affects only this submission leaves it pending.
    """
    state = _get_worker_state(config)
    key = state.key.get_variant("" if variant == UNASSIGNED else variant)
    if isinstance(files, UnreadableUpload):
        return GradedSubmission(build_ungraded_report(key, files.cause))
    try:
        code = open_codebase(files, key.course)
        require_assignment(variant, code.recorded_variants)
        submission = read_submission(code, key.sheet, key.course)
        if config.sandbox and not state.launcher.is_sandboxed:
            raise GraderError(_NO_SANDBOX_MESSAGE)
        graded = grade_submission(submission, key, state.launcher, config.run_all)
        report = defer_uncertain_zeros(graded.report, code, submission, key.sheet, key.course)
        report = add_wrong_parts(report, graded.judgements, key)
        # Before varied items become pending. Without a variant, nothing tells which are wrong.
        values = (
            RecordedValues() if variant == UNASSIGNED else record_values(graded, key, state.key)
        )
        if cause := describe_variant_mismatch(variant, code.recorded_variants):
            report = defer_varied_items(report, key.sheet, key.varied_ids, cause)
        graded = replace(graded, report=report)
        return GradedSubmission(
            replace(graded, judgements={}),
            hash_wrong_outputs(graded, key),
            state.key.defects | key.defects,
            collect_variant_texts(key) if key.sheet.variant else VariantTexts(),
            values,
        )
    except SubmissionError as error:
        return GradedSubmission(build_ungraded_report(key, str(error)))
    except GraderError, OSError:  # these would affect every submission, so the batch stops
        state.close()
        _thread_local.state = None
        raise
    except Exception as error:
        logger.exception("The grader failed on a submission, which is left pending.")
        cause = f"The grader failed on this work: {error!r}"
        return GradedSubmission(build_ungraded_report(key, cause, "fault"))
