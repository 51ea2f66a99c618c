"""Converts an exception to a `Failure`: its location in the student's files, and its cause."""

import errno
import os
import re
import sys
import traceback
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from types import FrameType

from msgspec.structs import replace

from grader.evaluation.clock import TimeLimitExceeded
from grader.evaluation.version_changes import find_other_version, find_raising_library
from grader.model.answers import MAX_MESSAGE_LENGTH, Failure
from grader.model.program import SourceLocation
from grader.model.protocol import DISK_FULL
from grader.sandbox.scratch import is_disk_full, measure_tree_size

_NETWORK_PACKAGES = {"socket", "urllib", "urllib3", "requests", "http", "ssl", "httpx"}
_PROCESS_PACKAGES = {"subprocess", "multiprocessing", "concurrent", "joblib"}
COLAB_PATH = re.compile(r"/content/|My ?Drive/")
COLAB_FILE_REQUIREMENT = "a file on Colab or Drive, which grading cannot reach"
_ABSOLUTE_PATH = re.compile(r"""[ '"](?:/|[A-Za-z]:[/\\])\S""")
_MEMORY_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_UPGRADE_EXCEPTIONS = ("ImportError", "ModuleNotFoundError", "AttributeError")
_IPYTHON_HISTORY_NAME = re.compile(r"_{1,3}|_i?\d+|_i{1,3}|_oh|_ih|In|Out")
# Numpy's error, which has no errno.
_SHORT_WRITE = re.compile(r"requested and \d+ written|problem writing")


def is_resource_exhaustion(failure: Failure) -> bool:
    """Return whether `failure` exceeded the limit on memory or on file size."""
    return failure.exception in ("MemoryError", "EFBIG")


def to_environment_failure(failure: Failure) -> Failure | None:
    """Reinterpret the `failure` of code that ran to completion on the student's machine.

    Return None unless the grader's limits or library versions may explain it.
    """
    if failure.kind == "timeout" or is_resource_exhaustion(failure):
        reason = "needs more than grading allows"
    elif failure.kind == "error" and failure.exception in _UPGRADE_EXCEPTIONS:
        reason = "fails here, perhaps with another version of a library"
    else:
        return None
    return _build_mismatch_failure(reason, failure.message, failure.location)


def _build_mismatch_failure(reason: str, message: str, location: SourceLocation | None) -> Failure:
    return Failure(
        "environment",
        f"ran in your notebook, but {reason} ({message})"[:MAX_MESSAGE_LENGTH],
        location,
    )


def build_missing_package_failure(package: str, location: SourceLocation | None) -> Failure:
    message = f"needs the package {package[:100]}, which is not installed here"
    return Failure("environment", message, location, "ModuleNotFoundError", package[:100])


class FailureDescriber:
    """Classifies exceptions as the student's errors, environment failures or internal errors."""

    def __init__(
        self,
        get_source: Callable[[str], str | None],
        submission_directory: str = "",
        format_source_name: Callable[[str], str] = str,
    ) -> None:
        self.get_source = get_source  # returns None for code that is not the student's
        self._submission_directory = submission_directory
        self._library_paths = sorted(filter(os.path.isabs, sys.path), key=len, reverse=True)
        self._format_source_name = format_source_name
        self._root_causes: dict[Failure, Failure] = {}
        self._location_cache: dict[tuple[str, int], SourceLocation | None] = {}
        self.missed_write: Failure | None = None  # a skipped or failed step that may write files
        self.has_full_limits = True  # whether the machine grants the full memory and disk limits
        self.max_file_bytes = 0
        self.has_star_import = False
        self.completed_in_notebook = False  # whether the current statement did, in order
        # Raised here by statements that completed in the notebook.
        self._version_errors: set[tuple[SourceLocation | None, type]] = set()

    def get_root_cause(self, failure: Failure) -> Failure | None:
        """Return the earlier failure that caused `failure`, or None."""
        return self._root_causes.get(failure)

    def locate_line(self, source_name: str, line: int) -> SourceLocation | None:
        """Return the location of `line`, or None unless `source_name` is the student's."""
        if (source_name, line) not in self._location_cache:  # the edit search repeats each look-up
            self._location_cache[source_name, line] = self._build_location(source_name, line)
        return self._location_cache[source_name, line]

    def _build_location(self, source_name: str, line: int) -> SourceLocation | None:
        source = self.get_source(source_name)
        if source is None:
            return None
        text = "".join(source.split("\n")[line - 1 : line]).strip()
        return SourceLocation(
            self._format_source_name(source_name), line, self.sanitize_text(text)[:200]
        )

    def sanitize_text(self, text: str) -> str:
        """Truncate `text`, and remove the paths and addresses that vary between runs."""
        if self._submission_directory:
            text = text.replace(self._submission_directory, ".").replace(
                os.path.dirname(self._submission_directory), ".."
            )
            for library_path in self._library_paths:
                text = text.replace(f"{library_path}{os.sep}", "/.../")
        text = _MEMORY_ADDRESS.sub("", text[: MAX_MESSAGE_LENGTH * 2])
        return text[: MAX_MESSAGE_LENGTH - 200].encode(errors="replace").decode()

    def describe_error(
        self,
        error: BaseException,
        fallback_location: SourceLocation | None,
        failed_names: Mapping[str, Failure],
        seconds: float,
    ) -> Failure:
        """Return the `Failure` for `error`, located at the student's innermost frame.

        `failed_names` holds the names whose definitions failed, which explain a later NameError.
        `seconds` is the time limit that applied.
        """
        frames = list(traceback.walk_tb(error.__traceback__))
        locations = (
            self.locate_line(frame.f_code.co_filename, line) for frame, line in reversed(frames)
        )
        location = next((candidate for candidate in locations if candidate), fallback_location)
        if isinstance(error, TimeLimitExceeded):
            return Failure("timeout", f"still running after {seconds:g} s of CPU time", location)
        exception_name = (
            "MemoryError" if isinstance(error, MemoryError) else type(error).__name__[:80]
        )
        message = f"{exception_name}: {self._format_error(error)}".removesuffix(": ")
        if isinstance(error, NameError) and (cause := failed_names.get(error.name or "")):
            return self._attribute_to_cause(
                Failure("error", message, location, exception_name), cause
            )
        if internal_error := self._detect_internal_error(error):
            return replace(internal_error, location=location)
        if environment_failure := self._detect_environment_failure(
            error, [frame for frame, _ in frames], message, location
        ):
            return environment_failure
        if isinstance(error, NameError) and (cause := failed_names.get("*")):
            return self._attribute_to_cause(
                Failure("error", message, location, exception_name), cause
            )
        if self._is_version_error(error, location):
            reason = f"fails here, perhaps with another version of {find_raising_library(error)}"
            return _build_mismatch_failure(reason, message, location)
        if _is_short_write(error) or (isinstance(error, OSError) and error.errno == errno.EFBIG):
            return Failure("error", "wrote more than the limit allows", location, "EFBIG")
        if isinstance(error, SystemExit):
            message = "calls exit(), which grading does not follow"
        if isinstance(error, MemoryError):
            message = f"{message} (more memory than the limit allows)"
        return Failure("error", message, location, exception_name)

    def _is_version_error(self, error: BaseException, location: SourceLocation | None) -> bool:
        """Return whether a statement that completed in the student's notebook raises `error` here.

        The location is recorded, so the same error in a later call also counts.
        """
        # A deleted cell explains an undefined name, unless a star import once defined it.
        is_undefined = isinstance(error, NameError) and not self.has_star_import
        is_possible = isinstance(error, Exception) and not isinstance(error, OSError | MemoryError)
        if self.completed_in_notebook and is_possible and not is_undefined:
            self._version_errors.add((location, type(error)))
        return (location, type(error)) in self._version_errors

    def _format_error(self, error: BaseException) -> str:
        try:
            return self.sanitize_text(str(error))
        except Exception:  # a student's own exception class may be broken too
            return ""

    def _attribute_to_cause(self, failure: Failure, earlier_failure: Failure) -> Failure:
        """Return `failure` with its root cause added, or that cause if it is external."""
        cause = self._root_causes.get(earlier_failure, earlier_failure)
        if cause.is_external:
            return cause
        message = f"{failure.message}, because this failed: {cause}"[:MAX_MESSAGE_LENGTH]
        failure = replace(failure, message=message, cause_exception=cause.exception)
        self._root_causes[failure] = cause
        return failure

    def _detect_internal_error(self, error: BaseException) -> Failure | None:
        """Return a failure if the grading machine caused `error`, as with a full disk."""
        error_number = error.errno if isinstance(error, OSError) else None
        if error_number in (errno.ENOSPC, errno.EDQUOT):
            return DISK_FULL
        if error_number in (errno.EIO, errno.ENFILE):
            return Failure("fault", f"the grading machine failed ({os.strerror(error_number)})")
        is_over_limit = isinstance(error, MemoryError) or error_number == errno.EFBIG
        if not self.has_full_limits and (is_over_limit or _is_short_write(error)):
            return Failure("fault", "the grading machine allows less than the course's limits")
        if not self._submission_directory:
            return None
        scratch_directory, max_bytes = (
            os.path.dirname(self._submission_directory),
            self.max_file_bytes,
        )
        if is_disk_full(scratch_directory) or (
            _is_short_write(error) and measure_tree_size(scratch_directory, max_bytes) < max_bytes
        ):
            return DISK_FULL
        return None

    def _detect_environment_failure(
        self,
        error: BaseException,
        frames: list[FrameType],
        message: str,
        location: SourceLocation | None,
    ) -> Failure | None:
        """Return a failure if `error` shows that the code needs something which grading lacks.

        That may be a package, a library version, a file, the network or another process.
        """
        if isinstance(error, ModuleNotFoundError) and (package := _find_missing_package(error)):
            if self._mentions_submitted_file(f"{package}.py"):
                requirement = (
                    f"your module {package}, by a path or spelling that does not lead to it here"
                )
                return Failure(
                    "environment", f"needs {requirement}", location, "ModuleNotFoundError"
                )
            failure = build_missing_package_failure(package, location)
            # A skipped shell command or magic.
            if self.missed_write and not self.missed_write.exception:
                possible_source = (
                    f"{self.missed_write.location or 'an earlier step'}, "
                    f"which {self.missed_write.message}"
                )
                failure = replace(
                    failure,
                    message=f"{failure.message}, or comes from {possible_source}"[
                        :MAX_MESSAGE_LENGTH
                    ],
                )
            return failure
        packages = {str(frame.f_globals.get("__name__")).partition(".")[0] for frame in frames}
        requirement = self._find_other_version(error)
        if isinstance(error, ImportError):
            chained_error = error.__cause__ or error.__context__
            if isinstance(chained_error, ModuleNotFoundError) and (
                package := _find_missing_package(chained_error)
            ):
                return build_missing_package_failure(package, location)
            if frames and "site-packages" in frames[-1].f_code.co_filename:
                requirement = "a part of a library that this machine lacks"
        elif isinstance(error, NameError) and _IPYTHON_HISTORY_NAME.fullmatch(error.name or ""):
            requirement = "the notebook's history of outputs, which grading does not keep"
        elif isinstance(error, OSError) and COLAB_PATH.search(str(error)):
            requirement = COLAB_FILE_REQUIREMENT
        elif isinstance(error, OSError) and packages & _NETWORK_PACKAGES:
            requirement = "a download, and grading has no network"
        elif isinstance(error, FileNotFoundError) and self.missed_write:
            requirement = (
                f"a file that may come from {self.missed_write.location or 'an earlier step'}"
            )
            requirement += f", which {self.missed_write.message}"
        elif isinstance(error, PermissionError) and packages & _PROCESS_PACKAGES:
            requirement = "another process, which grading does not allow"
        elif isinstance(error, UnicodeDecodeError) and error.encoding == "utf-8":
            requirement = (
                "a text file that is not UTF-8, which Windows may read without `encoding=`"
            )
        elif isinstance(error, FileNotFoundError) and self._mentions_submitted_file(str(error)):
            requirement = "a file that was submitted, by a path that does not lead to it here"
        elif isinstance(error, FileNotFoundError | PermissionError) and _ABSOLUTE_PATH.search(
            message
        ):
            requirement = "a file outside its own directory, which grading cannot reach"
        if not requirement:
            return None
        text = f"needs {requirement} ({message})"[:MAX_MESSAGE_LENGTH]
        return Failure("environment", text, location, type(error).__name__[:80])

    def _find_other_version(self, error: BaseException) -> str:
        """Return the version of Python or a library that may not raise `error`, or ""."""
        innermost_entry, source = None, ""
        entry = error.__traceback__
        while entry:
            if (text := self.get_source(entry.tb_frame.f_code.co_filename)) is not None:
                innermost_entry, source = entry, text
            entry = entry.tb_next
        return find_other_version(error, self._format_error(error), innermost_entry, source)

    def _mentions_submitted_file(self, text: str) -> bool:
        """Return whether `text` contains the base name of a submitted file, in any letter case.

        Windows and macOS ignore case, and an absolute path refers to the student's machine.
        """
        path_components = set(re.split(r"""[/\\'"]| not found""", text.casefold()))
        submitted_names = (
            name for _, _, names in os.walk(self._submission_directory) for name in names
        )
        return any(name.casefold() in path_components for name in submitted_names)


def _is_short_write(error: BaseException) -> bool:
    return type(error) is OSError and bool(_SHORT_WRITE.search(str(error)))


def _find_missing_package(error: ModuleNotFoundError) -> str:
    """Return the top-level package of `error` if it is not installed, or else ""."""
    name = error.name or ""
    package = name.partition(".")[0]
    if package == "google":
        return "google.colab"
    # A missing submodule of an installed package is the student's error.
    return "" if not package or package in sys.modules or find_spec(package) else package
