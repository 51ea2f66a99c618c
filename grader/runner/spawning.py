"""Launches unsandboxed processes by starting a new interpreter. It works on any system."""

import os
import subprocess
import tempfile

from grader.model.limits import Limits
from grader.model.protocol import Preamble
from grader.runner.interpreter import start_interpreter
from grader.runner.launcher_protocol import ChildProcess, create_scratch_directory
from grader.runner.watchdog import kill_process_tree
from grader.runtime.libraries import Libraries
from grader.sandbox.scratch import remove_tree
from grader.serialization.frames import Channel


class SpawningLauncher:
    """The `Launcher` for systems without fork. It starts one spare process in advance."""

    is_sandboxed = False
    limits_memory = False
    shared_directory = ""

    def __init__(self, is_reused: bool) -> None:
        self._scratch_directory = create_scratch_directory()
        self.is_reused = is_reused
        self._spare_process: subprocess.Popen[bytes] | None = None
        self._spare_libraries: Libraries = ()

    def prepare(self, libraries: Libraries) -> None:
        if (
            self._spare_process
            and self._spare_libraries == libraries
            and self._spare_process.poll() is None
        ):
            return
        self._terminate_spare()
        self._spare_libraries = libraries
        self._spare_process = start_interpreter(
            {"runner": os.getpid(), "libraries": libraries},
            self._scratch_directory,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def create_directory(self) -> str:
        return tempfile.mkdtemp(dir=self._scratch_directory)

    def create_warm_directory(
        self, libraries: Libraries, preamble: Preamble, limits: Limits
    ) -> str:
        return ""

    def remove_directory(self, directory: str) -> None:
        remove_tree(directory)

    def launch(self, libraries: Libraries, directory: str = "") -> ChildProcess:
        self.prepare(libraries)
        process, self._spare_process = self._spare_process, None
        assert process and process.stdin and process.stdout

        def terminate() -> int:
            status = _terminate_process(process)
            if self.is_reused:  # preload the next process while the student edits
                self.prepare(libraries)
            return status

        return ChildProcess(process.pid, Channel(process.stdout, process.stdin), terminate)

    def _terminate_spare(self) -> None:
        if self._spare_process:
            _terminate_process(self._spare_process)
            self._spare_process.communicate()
            self._spare_process = None

    def close(self) -> None:
        self._terminate_spare()
        remove_tree(self._scratch_directory)


def _terminate_process(process: "subprocess.Popen[bytes]") -> int:
    """Kill `process` and its descendants if it is running, and return its exit status."""
    if process.poll() is None:
        kill_process_tree(process.pid)
    return process.wait()
