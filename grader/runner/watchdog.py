"""Enforces limits on a student's process from outside, since it cannot be trusted to do so."""

import threading
import time
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

from grader.model.answers import Failure
from grader.model.limits import MIB, Limits
from grader.model.protocol import StepStarted
from grader.runner.launcher_protocol import Launcher
from grader.sandbox.scratch import measure_tree_size

if TYPE_CHECKING:
    import psutil

POLL_INTERVAL_SECONDS = 0.05
GRACE_SECONDS = 0.5  # for the child to interrupt itself, which avoids a reload
MAX_STALL_SECONDS = 2.0
MIN_PROGRESS_CPU_SECONDS = 0.1  # more than the child's polling thread uses in a stall
MAX_THREADS = 128
LIBRARY_ALLOWANCE_MIB = 400  # for Python and libraries, where the kernel sets no limit
WALL_CLOCK_FACTOR = 100


def _list_process_tree(process: "psutil.Process") -> list["psutil.Process"]:
    return [process, *process.children(recursive=True)]


def _measure_cpu_seconds(process: "psutil.Process") -> float:
    times = process.cpu_times()
    return times.user + times.system + times.children_user + times.children_system


def kill_process_tree(pid: int) -> None:
    import psutil

    with suppress(psutil.Error):
        for process in reversed(_list_process_tree(psutil.Process(pid))):
            with suppress(psutil.Error):
                process.kill()


class Watchdog:
    """A thread that kills a process which exceeds a limit.

    `violation` then holds the responsible step and its failure.
    """

    def __init__(
        self,
        pid: int,
        scratch_directory: str,
        limits: Limits,
        max_total_seconds: float,
        launcher: Launcher,
    ) -> None:
        self._initial_bytes = measure_tree_size(scratch_directory, limits.unpacked_mib * MIB * 2)
        self.current_step: StepStarted | None = None  # None while the child waits for the runner
        self.violation: tuple[str, Failure] | None = None
        self.used_seconds = self._cpu_seconds = 0.0
        self._pid, self._scratch_directory, self._limits = pid, scratch_directory, limits
        self._max_total_seconds = max_total_seconds
        self._is_sandboxed = launcher.is_sandboxed  # if so, it cannot have children
        self._should_check_memory = not (launcher.is_sandboxed and launcher.limits_memory)
        self._bytes_by_step: Counter[str] = Counter()
        self._stop_event = threading.Event()
        self._thread = threading.Thread(target=self._watch_process, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stop_event.set()
        self._thread.join()

    def _watch_process(self) -> None:
        """Poll the child until it is stopped, and kill it if it exceeds a limit."""
        if self._stop_event.wait(POLL_INTERVAL_SECONDS):  # most submissions are done by now
            return
        import psutil

        # A descendant may exit between two psutil calls, which must not end the monitoring.
        while not self.violation and not self._stop_event.is_set():
            with suppress(psutil.Error):
                self.violation = self._wait_for_violation(psutil.Process(self._pid))
            self._stop_event.wait(0 if self.violation else POLL_INTERVAL_SECONDS)
        if self.violation:
            kill_process_tree(self._pid)

    def _wait_for_violation(self, process: "psutil.Process") -> tuple[str, Failure] | None:
        """Return the step and failure once `process` exceeds a limit, or None if stopped."""
        timed_step = None
        step_start_time = time.monotonic()
        step_seconds = 0.0
        last_progress_time, last_progress_cpu = step_start_time, self._cpu_seconds
        while not self._stop_event.wait(POLL_INTERVAL_SECONDS):
            step = self.current_step
            processes = [process] if self._is_sandboxed else _list_process_tree(process)
            previous_cpu = self._cpu_seconds
            self._cpu_seconds = sum(map(_measure_cpu_seconds, processes))
            if (
                self._cpu_seconds - last_progress_cpu > MIN_PROGRESS_CPU_SECONDS
                or step is not timed_step
            ):
                last_progress_time, last_progress_cpu = time.monotonic(), self._cpu_seconds
            # Time spent sleeping is charged. Time spent waiting for a busy machine's CPU is not.
            is_idle = self._is_sleeping(
                processes, self._cpu_seconds > previous_cpu, time.monotonic() - last_progress_time
            )
            charged_seconds = (POLL_INTERVAL_SECONDS if is_idle and step else 0) + max(
                0, self._cpu_seconds - previous_cpu
            )
            self.used_seconds += charged_seconds
            if step is not timed_step:
                timed_step, step_start_time, step_seconds = step, time.monotonic(), 0.0
            else:
                step_seconds += charged_seconds
            if step is None:
                continue
            limit_seconds = step.seconds + GRACE_SECONDS
            if time.monotonic() - step_start_time > WALL_CLOCK_FACTOR * limit_seconds:
                return step.step, Failure("fault", "the grading machine was too busy to run this")
            if step_seconds > limit_seconds or self.used_seconds > self._max_total_seconds:
                message = f"still running, or waiting, after {step.seconds:g} s"
                return step.step, Failure("timeout", message)
            if violation := self._find_resource_violation(processes, step.step):
                return violation
        return None

    def _is_sleeping(
        self, processes: list["psutil.Process"], has_used_cpu: bool, stall_seconds: float
    ) -> bool:
        """Return whether `processes` are sleeping, as opposed to waiting for a CPU or the disk.

        Only Linux reports the difference. Elsewhere, a stall over `MAX_STALL_SECONDS` counts as
        sleep.
        """
        statuses = {process.status() for process in processes}
        if statuses & {"disk-sleep", "stopped"}:
            return False
        if self._is_sandboxed:
            return not has_used_cpu and "running" not in statuses
        return stall_seconds > MAX_STALL_SECONDS

    def _find_resource_violation(
        self, processes: list["psutil.Process"], step: str
    ) -> tuple[str, Failure] | None:
        """Return the step and failure if writes, threads or memory exceed their limit."""
        limits = self._limits
        max_bytes = limits.written_mib * MIB
        self._bytes_by_step[step] += max(
            0, self._measure_written_bytes(processes, max_bytes) - self._bytes_by_step.total()
        )
        if self._bytes_by_step.total() > max_bytes:
            heaviest_step = self._bytes_by_step.most_common(1)[0][0]
            return heaviest_step, Failure(
                "error", f"wrote more than {limits.written_mib} MiB, the limit"
            )
        if sum(process.num_threads() for process in processes) > MAX_THREADS:
            return step, Failure("error", f"started more than {MAX_THREADS} threads, the limit")
        resident_bytes = sum(process.memory_info().rss for process in processes)
        if (
            self._should_check_memory
            and resident_bytes > (limits.memory_mib + LIBRARY_ALLOWANCE_MIB) * MIB
        ):
            message = f"used more than {limits.memory_mib} MiB of memory, the limit"
            return step, Failure("error", message, exception="MemoryError")
        return None

    def _measure_written_bytes(self, processes: list["psutil.Process"], max_bytes: int) -> int:
        """Return the larger of the I/O counters and the growth of the scratch directory.

        The directory's size misses deleted open files, and the counters miss mmap. The directory
        scan stops at `max_bytes`.
        """
        counters = [
            process.io_counters() for process in processes if hasattr(process, "io_counters")
        ]
        io_bytes = sum(
            max(counter.write_bytes, getattr(counter, "write_chars", 0)) for counter in counters
        )
        return max(
            io_bytes,
            measure_tree_size(self._scratch_directory, max_bytes + self._initial_bytes)
            - self._initial_bytes,
        )
