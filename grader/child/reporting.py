"""Sends events from the student's process to the runner."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from grader.model.protocol import RestartRequested, StepStarted
from grader.serialization.frames import Channel

_exit, _getpid = os._exit, os.getpid  # before a student's code can replace them


class Reporter:
    """Writes events to the channel, and tracks the current step."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._pid = _getpid()
        self._current_step: StepStarted | None = None
        self._sent_events: set[object] = set()

    def send(self, event: object) -> None:
        if _getpid() != self._pid:  # a process that the student forked, without a sandbox
            _exit(0)
        self._channel.send(event)

    def send_once(self, event: object) -> None:
        """Send `event`, unless this method has already sent an equal one."""
        if event not in self._sent_events:
            self._sent_events.add(event)
            self.send(event)

    def start_step(self, step: str, seconds: float) -> None:
        self._current_step = StepStarted(step, seconds)
        self.send(self._current_step)

    @contextmanager
    def suspend_step(self) -> Iterator[None]:
        """Let another file's steps run in the context, and then report the current step again."""
        outer_step = self._current_step
        yield
        if outer_step:
            self.start_step(outer_step.step, outer_step.seconds)

    def request_restart(self) -> NoReturn:
        """Ask the runner for a fresh process, and exit."""
        self.send(RestartRequested())
        _exit(0)
