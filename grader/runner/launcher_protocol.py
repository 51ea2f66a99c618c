"""The interface through which the runner starts processes for student code."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from grader.model.limits import Limits
from grader.model.protocol import Preamble
from grader.runtime.libraries import Libraries
from grader.serialization.frames import Channel


@dataclass(frozen=True)
class ChildProcess:
    """A running process for student code, and the channel to it."""

    pid: int
    channel: Channel
    terminate: Callable[[], int]  # kills the process, and returns its exit status


class Launcher(Protocol):
    """Starts child processes, and manages their scratch directories."""

    limits_memory: bool
    is_reused: bool  # for many submissions

    @property
    def shared_directory(self) -> str:
        """A directory that every sandboxed child can read, and none can write."""

    @property
    def is_sandboxed(self) -> bool: ...

    def prepare(self, libraries: Libraries) -> None:
        """Start importing `libraries` for a later `launch`, without waiting."""

    def create_directory(self) -> str:
        """Return a new scratch directory for one child, owned by the user that it will run as."""

    def create_warm_directory(
        self, libraries: Libraries, preamble: Preamble, limits: Limits
    ) -> str:
        """Return a new scratch directory whose child starts after cells of `preamble`, or ""."""

    def remove_directory(self, directory: str) -> None:
        """Remove as much of `directory` as possible, without raising an error."""

    def launch(self, libraries: Libraries, directory: str = "") -> ChildProcess:
        """Return a child that has imported `libraries`. Raise `OSError` if none can be started."""

    def close(self) -> None: ...


def create_scratch_directory() -> str:
    return os.path.realpath(tempfile.mkdtemp(prefix="grader-"))
