"""Patches the interpreter to resemble a notebook, be deterministic and never wait for input."""

import builtins
import copy
import io
import multiprocessing.context
import os
import random
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from multiprocessing.process import BaseProcess
from typing import Any, NoReturn

import numpy as np
import numpy.random.bit_generator
from msgspec import msgpack

import grader
from grader.serialization import tensors

if sys.version_info >= (3, 14):
    from concurrent import interpreters

RANDOM_SEED = 20_240_229  # any constant; it has nothing to do with the class seed
MAX_BLANK_INPUTS = 20


def _ignore_call(*_arguments: Any, **_options: Any) -> None:
    pass


def _reject_arguments_call(*_arguments: Any, **_options: Any) -> None:
    raise RuntimeError("grader.arguments is for trying a case by hand, and gives nothing here")


def reset_random_state(seed: int = RANDOM_SEED) -> None:
    """Seed `random`, numpy's and torch's global generators, and every unseeded `default_rng()`."""
    random.seed(seed)
    np.random.seed(seed)
    tensors.seed_generator(seed)
    # `default_rng()` without a seed asks this function for entropy.
    vars(numpy.random.bit_generator)["randbits"] = random.Random(seed).getrandbits


def encode_random_state() -> bytes:
    """Return the state of `random` and of numpy's global generator."""
    name, keys, *rest = np.random.get_state()
    return msgpack.encode([*random.getstate(), name, np.asarray(keys).tobytes(), *rest])


def set_random_state(data: bytes) -> None:
    """Set the state that `encode_random_state` returned."""
    version, words, gaussian, name, keys, position, has_gaussian, cached = msgpack.decode(data)
    random.setstate((version, tuple(words), gaussian))
    np.random.set_state((name, np.frombuffer(keys, np.uint32), position, has_gaussian, cached))


@contextmanager
def restore_random_state() -> Iterator[None]:
    """Restore the global random state on exit, since each question reseeds it."""
    entropy = vars(numpy.random.bit_generator)
    state, source = encode_random_state(), entropy["randbits"]
    generator = getattr(source, "__self__", None)
    if type(generator) is random.Random:  # ours, and not the system's
        entropy["randbits"] = copy.copy(generator).getrandbits
    try:
        yield
    finally:
        set_random_state(state)
        entropy["randbits"] = source


class OutputCapture(io.RawIOBase):
    """A stream that keeps the first bytes which each call prints, up to `max_total_bytes`."""

    MAX_BYTES_PER_CALL = 400

    def __init__(self, max_total_bytes: int, sanitize: Callable[[str], str] = str) -> None:
        self._sanitize = sanitize
        self._remaining_bytes = max_total_bytes
        self._buffer = bytearray()
        self.stream = io.TextIOWrapper(self, "utf-8", "replace", write_through=True)  # type: ignore[type-var]

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._buffer += data[
            : max(0, min(self._remaining_bytes, self.MAX_BYTES_PER_CALL) - len(self._buffer))
        ]
        return len(data)

    def close(self) -> None:
        """Do nothing, so that a student's `sys.stdout.close()` does not break later prints."""

    def discard_output(self) -> None:
        self._buffer.clear()

    def drain_output(self) -> str:
        """Return and clear the captured text, which then counts towards the total."""
        if not self._buffer:
            return ""
        buffer, self._buffer = self._buffer, bytearray()
        self._remaining_bytes -= len(buffer)
        return self._sanitize(buffer.decode(errors="replace"))


def apply_shared_patches(forbids_processes: bool) -> None:
    """Apply the patches that are the same for every submission, and so can precede the fork.

    `forbids_processes` is whether the sandbox prevents starting a process.
    """
    vars(builtins).update(display=_ignore_call, exit=sys.exit, quit=sys.exit)
    ignored = ["check", "check_saved", "copy_data"]
    vars(grader).update(dict.fromkeys(ignored, _ignore_call), __all__=ignored)
    vars(grader)["arguments"] = _reject_arguments_call
    sys.dont_write_bytecode = True
    if forbids_processes:
        # A multiprocessing lock needs /dev/shm, which students would share. `ThreadPool` and tqdm
        # create one, but need only a thread lock.
        for name, lock in (("Lock", threading.Lock), ("RLock", threading.RLock)):
            setattr(multiprocessing.context.BaseContext, name, staticmethod(lock))
            setattr(multiprocessing, name, lock)


def apply_session_patches(
    output_capture: OutputCapture,
    report_unknown_result: Callable[[str], None],
    forbids_processes: bool,
) -> None:
    """Redirect output to `output_capture`, and stub `input` and other processes.

    `report_unknown_result` receives the requirement whenever a stub replaces a real result.
    """
    input_counter = count()

    def reject_operation(requirement: str, *_arguments: Any) -> NoReturn:
        report_unknown_result(f"{requirement}, which grading does not allow")
        raise PermissionError(f"grading does not allow {requirement}")

    def return_blank_input(_prompt: object = "") -> str:
        report_unknown_result("somebody to answer input(), and grading has nobody")
        if next(input_counter) >= MAX_BLANK_INPUTS:  # ends a loop that waits for a certain reply
            raise EOFError("nobody is there to answer input() during grading")
        return ""

    vars(builtins)["input"] = return_blank_input
    if forbids_processes:  # these would fail in ways that look like the student's own error
        BaseProcess.start = staticmethod(partial(reject_operation, "another process"))  # type: ignore[method-assign]
        if sys.version_info >= (3, 14):
            vars(interpreters)["create"] = partial(reject_operation, "another interpreter")
    sys.stdout = sys.stderr = output_capture.stream


def set_home_directory(directory: str) -> None:
    os.environ.update(dict.fromkeys(("HOME", "TMPDIR", "TEMP", "TMP"), directory))
    tempfile.tempdir = directory


def disable_interactive_plots() -> None:
    """Disable `matplotlib.use`, `pyplot.pause` and LaTeX. Call it before each statement."""
    for module, name in (("matplotlib", "use"), ("matplotlib.pyplot", "pause")):
        if module in sys.modules:
            vars(sys.modules[module])[name] = _ignore_call
    if "matplotlib.pyplot" in sys.modules:  # LaTeX would be another process
        sys.modules["matplotlib"].rcParams["text.usetex"] = False
