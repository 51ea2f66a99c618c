"""Wall time, CPU time and memory of a command with all its descendants. Linux only."""

import ctypes
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

GRADE = Path(sys.executable).with_name("grade")
_PR_SET_CHILD_SUBREAPER = 36


class Cost(NamedTuple):
    wall: float
    cpu: float
    output: str


def _get_children_cpu_seconds() -> float:
    if sys.platform != "linux":
        raise NotImplementedError
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _reap_orphans() -> None:
    if sys.platform != "linux":
        raise NotImplementedError
    with suppress(ChildProcessError):
        while os.wait():
            pass


def measure_command(*command: object, statuses: tuple[int, ...] = (0,), **options: Any) -> Cost:
    """Run `command`, and return its cost. Exits unless its exit status is in `statuses`."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)  # so that an orphan's time counts too
    _reap_orphans()  # an earlier benchmark's, which must not be charged to this one
    before, started = _get_children_cpu_seconds(), time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen([*map(str, command)], stdout=log, stderr=log, **options)
        process.wait()
        wall = time.perf_counter() - started
        _reap_orphans()
        log.seek(0)
        output = log.read()
    if process.returncode not in statuses:
        raise SystemExit(f"{command} failed:\n{output[-2000:]}")
    return Cost(wall, _get_children_cpu_seconds() - before, output)


def measure_peak_megabytes(run: Callable[[], Cost]) -> tuple[Cost, float]:
    """Return the cost of `run`, and the peak memory of all descendants, sampled at 2 Hz."""
    if sys.platform != "linux":
        raise NotImplementedError
    peak = 0
    with ThreadPoolExecutor(1) as executor:
        running = executor.submit(run)
        while wait([running], 0.5).not_done:
            used = 0
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    used += process.memory_full_info().pss
            peak = max(peak, used)
    return running.result(), peak / 1e6


def measure_medians(*timers: Callable[[], float], runs: int = 9) -> list[float]:
    """Return each timer's median. They alternate, so drift affects all equally, after a warm-up."""
    rounds = [[timer() for timer in timers] for _ in range(runs + 1)][1:]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def print_result(label: str, result: str) -> None:
    print(f"{label:<58}{result}", flush=True)
