"""Interrupts student code, within its own process, when it exceeds its CPU time limit."""

import _thread
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

POLL_SECONDS = 0.02


class TimeLimitExceeded(BaseException):
    """The deadline has passed. It is no `Exception`, so `except Exception` cannot swallow it."""


class CpuClock:
    """Enforces nested CPU-time deadlines by raising `TimeLimitExceeded` in the main thread."""

    def __init__(self) -> None:
        self._deadline = float("inf")
        self._is_armed = False
        self._is_own_interrupt = False
        self.was_interrupted = False  # by the user's Ctrl-C, which must stop everything

    @property
    def is_expired(self) -> bool:
        return time.process_time() > self._deadline

    def install_signal_handler(self) -> None:
        """Check the deadline at each SIGPROF, for the life of the process. Linux only.

        It avoids a polling thread, which would slightly slow every lock and allocation.
        """
        if sys.platform != "linux":
            raise NotImplementedError
        signal.signal(signal.SIGPROF, self._raise_if_expired)

    def start_timer(self) -> None:
        """Start the SIGPROF timer. A forked child inherits the handler, but not the timer."""
        if sys.platform != "linux":
            raise NotImplementedError
        signal.setitimer(signal.ITIMER_PROF, POLL_SECONDS, POLL_SECONDS)

    @contextmanager
    def run_polling_thread(self) -> Iterator["CpuClock"]:
        """Enforce deadlines from a polling thread within the context. It works on any system."""
        if threading.current_thread() is not threading.main_thread():
            yield self  # only the main thread can be interrupted
            return
        stop_event = threading.Event()
        watcher = threading.Thread(target=self._poll_deadline, args=(stop_event,), daemon=True)
        previous_handler = signal.signal(signal.SIGINT, self._handle_sigint)
        watcher.start()
        try:
            yield self
        finally:
            stop_event.set()
            watcher.join()
            signal.signal(signal.SIGINT, previous_handler)

    @contextmanager
    def limit_time(self, seconds: float) -> Iterator[None]:
        """Set a deadline `seconds` from now. Time under it is not charged to an enclosing one."""
        outer_deadline, was_armed, start_time = self._deadline, self._is_armed, time.process_time()
        self._deadline, self._is_armed = start_time + seconds, False
        try:
            yield
        finally:
            self._deadline, self._is_armed = (
                outer_deadline + time.process_time() - start_time,
                was_armed,
            )

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Return `function(*arguments)`, or raise `TimeLimitExceeded` at the deadline.

        Code outside this call is never interrupted.
        """
        self._is_armed = True
        try:
            result = function(*arguments)
        finally:
            self._is_armed = False
        if self.is_expired:  # a bare `except` swallowed the interruption
            raise TimeLimitExceeded
        return result

    def _poll_deadline(self, stop_event: threading.Event) -> None:
        while not stop_event.wait(POLL_SECONDS):
            if self._is_armed and self.is_expired:
                self._is_own_interrupt = True
                _thread.interrupt_main()

    def _raise_if_expired(self, _signal_number: int, frame: FrameType | None) -> None:
        if self._is_armed and self.is_expired:
            self._is_armed = frame is None or frame.f_code is not CpuClock.call.__code__
            raise TimeLimitExceeded

    def _handle_sigint(self, signal_number: int, frame: FrameType | None) -> None:
        """Handle a SIGINT, which comes from either the polling thread or the user."""
        is_own_interrupt, self._is_own_interrupt = self._is_own_interrupt, False
        self._raise_if_expired(signal_number, frame)
        if not is_own_interrupt:
            self.was_interrupted = True
            raise KeyboardInterrupt
