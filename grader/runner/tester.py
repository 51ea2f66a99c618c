"""Runs an item's tests for one student's process, and relays between that and the tester."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from msgspec import msgpack
from msgspec.structs import replace

from grader.model.answers import UNTRUSTED_PASS, Failure, Outcome, Question, Test
from grader.model.graph import DependencyGraph
from grader.model.limits import MIB, Limits
from grader.model.protocol import Event, Plan, StepStarted
from grader.model.remote import EndTests, Reply, Request, RunTest, TestFinished
from grader.model.submission import Files
from grader.runner.launcher_protocol import Launcher
from grader.runner.staging import choose_shared_directory, copy_files
from grader.runner.watchdog import Watchdog
from grader.runtime.libraries import Libraries
from grader.serialization.frames import Channel

MAX_MESSAGE_BYTES = 256 * MIB
MAX_MESSAGES = 200_000  # in one test; each call between the processes takes two
MAX_REFERENCE_MESSAGES = 2000  # with more, the test runs beside the student's state
_student_decoder = msgpack.Decoder(Request | Reply | TestFinished | Event)
_tester_decoder = msgpack.Decoder(Request | Reply | TestFinished)
_NOT_COPYABLE_MESSAGE = (
    "It passes, but with an object of an unusual type, on which the test cannot be trusted."
)


@dataclass(frozen=True)
class TesterConfig:
    """What the tester gets. `on_shared_test` is set when the submission is the solution."""

    __test__ = False  # for pytest

    files: Files
    libraries: Libraries
    on_shared_test: Callable[[Test], None] | None = None  # called if it cannot run on copies


class _Side:
    """One of the two processes. It is timed only while the other waits for it."""

    def __init__(self, channel: Channel, watchdog: Watchdog, decoder: msgpack.Decoder) -> None:  # type: ignore[type-arg]
        self.channel, self.watchdog, self._decoder = channel, watchdog, decoder

    def exchange(self, message: object, step: StepStarted) -> Request | Reply | TestFinished:
        """Send `message`, and return the next message that is not an event of the loader."""
        self.watchdog.current_step = step
        self.channel.send(message)
        while True:
            reply = self.channel.receive(self._decoder, MAX_MESSAGE_BYTES)
            if isinstance(reply, Request | Reply | TestFinished):
                self.watchdog.current_step = None
                return reply


class _TesterExit(Exception):
    """The tester has ended, or was killed at a limit."""


class TestSession:
    """Runs tests on the student's process behind `channel`. The tester starts on first use."""

    __test__ = False  # for pytest

    def __init__(
        self,
        channel: Channel,
        watchdog: Watchdog,
        config: TesterConfig,
        launcher: Launcher,
        limits: Limits,
    ) -> None:
        self._student = _Side(channel, watchdog, _student_decoder)
        self._config, self._launcher, self._limits = config, launcher, limits
        self._tester: _Side | None = None
        self._cleanup = ExitStack()

    def close(self) -> None:
        self._cleanup.close()
        self._tester = None

    def run_tests(self, question: Question) -> list[Outcome]:
        """Return an outcome for each test of `question`, or else those of its follow-up."""
        channel, outcomes = self._student.channel, []
        received_bytes = channel.received_bytes
        for test in question.tests:
            command = RunTest(test, question.seconds, question.follow_up)
            step = StepStarted(question.item, question.seconds)
            outcomes += self._run_test(command, step)
        channel.received_bytes = received_bytes  # none of it is kept
        self._student.watchdog.current_step = StepStarted(question.item, question.seconds)
        channel.send(EndTests())
        return outcomes

    def _run_test(self, command: RunTest, step: StepStarted) -> list[Outcome]:
        if not command.test.is_isolated:
            return [self._run_in_process(command, step)]
        report_shared = self._config.on_shared_test
        finished = self._relay(
            command, step, MAX_REFERENCE_MESSAGES if report_shared else MAX_MESSAGES
        )
        if command.follow_up:
            return finished.outcomes
        failure = finished.outcomes[0].failure
        has_failed = failure and failure.exception != UNTRUSTED_PASS
        if report_shared and (has_failed or finished.used_handle):
            report_shared(command.test)
            return [self._run_in_process(command, step)]
        # An object that stayed in the student's process can answer a test in any way.
        if finished.used_handle and not (failure and failure.is_external):
            outcome = self._run_in_process(command, step)
            untrusted = Failure("environment", _NOT_COPYABLE_MESSAGE, None, UNTRUSTED_PASS)
            return [replace(outcome, failure=outcome.failure or untrusted)]
        return finished.outcomes

    def _run_in_process(self, command: RunTest, step: StepStarted) -> Outcome:
        match self._student.exchange(command, step):
            case TestFinished([outcome]):
                return outcome
        raise ValueError("the child did not reply to a test with one outcome")

    def _relay(self, command: RunTest, step: StepStarted, max_messages: int) -> TestFinished:
        """Pass messages between the two processes until the tester has finished `command`."""
        message: object = command
        depth = 0  # of the requests that the student's process has yet to answer
        try:
            for _ in range(max_messages // 2):
                message = self._exchange_with_tester(message, step)
                if isinstance(message, TestFinished):
                    return message
                depth += isinstance(message, Request)
                message = self._student.exchange(message, step)
                depth -= isinstance(message, Reply)
                if isinstance(message, TestFinished):
                    raise ValueError("the child replied to a request with a verdict")
            failure = Failure("timeout", "too many calls between the test and your code")
        except _TesterExit:
            failure = Failure("error", "the test crashed, or exceeded a limit")
        self.close()
        while depth:  # abort the student's pending calls of the test's functions
            depth -= isinstance(self._student.exchange(Reply(failure=failure), step), Reply)
        return TestFinished([Outcome(failure=failure)], used_handle=True)

    def _exchange_with_tester(self, message: object, step: StepStarted) -> object:
        self._tester = self._tester or self._start_tester()
        try:
            return self._tester.exchange(message, step)
        except (EOFError, OSError, ValueError) as error:
            raise _TesterExit from error

    def _start_tester(self) -> _Side:
        launcher, cleanup = self._launcher, self._cleanup
        try:
            scratch_directory = launcher.create_directory()
            cleanup.callback(launcher.remove_directory, scratch_directory)
            shared_directory = choose_shared_directory(self._config.files, launcher)
            directory = copy_files(self._config.files, scratch_directory, shared_directory)
            child = launcher.launch(self._config.libraries)
        except OSError as error:
            raise TesterStartError(error.strerror or error) from error
        watchdog = Watchdog(child.pid, scratch_directory, self._limits, math.inf, launcher)
        for callback in (child.channel.close, child.terminate, watchdog.stop):
            cleanup.callback(callback)
        plan = Plan(
            scratch_directory=scratch_directory,
            submission_directory=directory,
            entry_points=[],
            local_modules={},
            provided_code=None,
            limits=self._limits,
            excluded_steps={},
            graph=DependencyGraph({}),
            priority_steps=frozenset(),
            loading_budget_seconds=0,
            shared_directory=shared_directory,
        )
        child.channel.send(plan)
        return _Side(child.channel, watchdog, _tester_decoder)


class TesterStartError(Exception):
    """The machine could not start the tester, which is no fault of the student's."""

    __test__ = False  # for pytest
