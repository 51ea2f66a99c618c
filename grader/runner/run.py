"""Collects a submission's answers, reloading it without any statement that ends its process."""

import signal
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import cache

from msgspec import msgpack, structs

from grader.analysis.preambles import find_preamble
from grader.analysis.queries import find_priority_steps
from grader.model.answers import Answer, Failure, Question
from grader.model.limits import Limits
from grader.model.probing import Prober
from grader.model.program import EntryPoint
from grader.model.protocol import (
    DISK_FULL,
    EnvironmentMismatch,
    Event,
    Plan,
    ProgramLoaded,
    RestartRequested,
    StatementFailed,
    StepStarted,
)
from grader.model.submission import Submission
from grader.runner.launcher_protocol import Launcher
from grader.runner.probes import ChildProber
from grader.runner.staging import choose_shared_directory, copy_files
from grader.runner.tester import TesterConfig, TesterStartError, TestSession
from grader.runner.watchdog import Watchdog
from grader.runtime.libraries import Libraries
from grader.sandbox.scratch import is_disk_full
from grader.serialization.frames import MAX_REPLY_BYTES, Channel

MAX_FULL_LOADS = 12  # after this many fatal statements, only essential ones run
MAX_LOADS = 24
START_TIMEOUT_SECONDS = 60
MAX_ATTEMPTS = 2
_EXTERNAL_SIGNALS = ("SIGKILL", "SIGTERM", "SIGHUP")  # no bug in a student's code raises these
_PROTOCOL_VIOLATION = Failure("error", "interfered with the grader's connection to it")
_event_decoder = msgpack.Decoder(Event)
QuestionGetter = Callable[[str], Question | None]


class RunListener:
    """Receives the progress of a run. The default methods do nothing."""

    def report_step(self, step: str) -> None:
        """Receive the description of a statement or an item that has started."""

    def report_answer(self, answer: Answer) -> None:
        """Receive an answer as soon as the child has sent it."""


@dataclass
class RunResult:
    """The answers and failures from all the processes that ran one submission."""

    answers: dict[str, Answer] = field(default_factory=dict)
    failed_statements: dict[str, StatementFailed] = field(default_factory=dict)  # by step id
    mismatches: list[Failure] = field(default_factory=list)  # each may explain any lost point
    prober: Prober | None = None  # if the last process is still alive

    @property
    def has_internal_error(self) -> bool:
        """Whether the grader or its machine caused any failure."""
        failures: list[Failure | None] = [*self.mismatches]
        for answer in self.answers.values():
            failures += [answer.failure, *(outcome.failure for outcome in answer.outcomes)]
        return any(failure.kind == "fault" for failure in failures if failure)


@contextmanager
def run_submission(
    submission: Submission,
    names: Collection[str],
    get_question: QuestionGetter,
    limits: Limits,
    libraries: Libraries,
    launcher: Launcher,
    listener: RunListener,
    tester: TesterConfig,
) -> Iterator[RunResult]:
    """Yield the answers to the items in `names`. The last process lives until the context exits.

    After an internal error, the whole submission is run once more.
    """
    for attempt in range(1, MAX_ATTEMPTS + 1):
        runner = _Runner(
            submission, names, get_question, limits, libraries, launcher, listener, tester
        )
        with closing(runner):
            run = runner.run_to_completion()
            if not run.has_internal_error or attempt == MAX_ATTEMPTS:
                yield run
                return


class _Runner:
    """Starts one process after another, until every item is answered or no progress is made."""

    def __init__(
        self,
        submission: Submission,
        names: Collection[str],
        get_question: QuestionGetter,
        limits: Limits,
        libraries: Libraries,
        launcher: Launcher,
        listener: RunListener,
        tester: TesterConfig,
    ) -> None:
        self._submission, self._get_question, self._limits = submission, get_question, limits
        self._libraries, self._launcher, self._listener = libraries, launcher, listener
        self._tester = tester
        self._pending_items = set(names)
        self._result = RunResult()
        self._excluded_steps: dict[str, Failure] = {}
        self._statements = submission.steps
        self._fatal_statement_count = 0
        self._used_seconds = 0.0
        self._current_step = ""
        self._process_cleanup = ExitStack()  # kills the latest process, and removes its directory

    def close(self) -> None:
        self._process_cleanup.close()

    def run_to_completion(self) -> RunResult:
        while entry_points := self._list_pending_entry_points():
            pending_count, excluded_count = len(self._pending_items), len(self._excluded_steps)
            try:
                self._run_process(entry_points)
            except (OSError, TesterStartError) as error:
                reason = getattr(error, "strerror", None) or error
                message = f"the grading machine could not run your code ({reason})"
                self._fail_pending_items(Failure("fault", message))
            has_new_fatal_statement = len(self._excluded_steps) > excluded_count
            if has_new_fatal_statement:
                self._fatal_statement_count += 1
            is_stuck = len(self._pending_items) == pending_count and not has_new_fatal_statement
            if self._list_pending_entry_points() and (
                is_stuck or self._fatal_statement_count >= MAX_LOADS
            ):
                self._fail_pending_items(self._explain_no_progress())
        return self._result

    def _list_pending_entry_points(self) -> list[EntryPoint]:
        """Return the entry points that have pending items, each restricted to those items."""
        remaining = []
        for entry_point in self._submission.entry_points:
            if names := [name for name in entry_point.names if name in self._pending_items]:
                remaining.append(structs.replace(entry_point, names=names))
        return remaining

    def _explain_no_progress(self) -> Failure:
        if not self._current_step:
            return Failure("fault", "the process for your code stopped before it ran any")
        last_failure = next(reversed(self._excluded_steps.values()), None)
        return last_failure or Failure("error", "your code keeps ending its process")

    def _fail_pending_items(self, failure: Failure) -> None:
        """Record `failure` for each pending item that has a definition, and leave none pending."""
        if failure.kind == "fault":
            self._result.mismatches.append(failure)
        for name in self._pending_items & self._submission.answered_items:
            self._result.answers[name] = Answer(name, [], None, failure)
        self._pending_items.clear()

    def _run_process(self, entry_points: list[EntryPoint]) -> None:
        """Run `entry_points` in a new process, and attribute its death, if any, to a step."""
        self._process_cleanup.close()
        self._result.prober = None
        limits = self._limits
        preamble, preamble_indices = find_preamble(self._submission)
        warm_directory = ""
        if not self._excluded_steps:
            warm_directory = self._launcher.create_warm_directory(self._libraries, preamble, limits)
        scratch_directory = warm_directory or self._launcher.create_directory()
        self._process_cleanup.callback(self._launcher.remove_directory, scratch_directory)
        files = self._submission.files
        shared_directory = choose_shared_directory(files, self._launcher)
        directory = copy_files(files, scratch_directory, shared_directory)
        plan = self._build_plan(scratch_directory, directory, entry_points)
        plan = structs.replace(
            plan, shared_directory=shared_directory, preamble_indices=preamble_indices
        )
        self._current_step = ""
        child = self._launcher.launch(self._libraries, warm_directory)
        max_total_seconds = (
            3 * limits.loading_seconds
            + START_TIMEOUT_SECONDS
            + limits.item_seconds * len(self._pending_items)
        )
        watchdog = Watchdog(child.pid, scratch_directory, limits, max_total_seconds, self._launcher)
        self._process_cleanup.callback(child.channel.close)
        terminate = cache(child.terminate)
        self._process_cleanup.callback(terminate)
        self._process_cleanup.callback(watchdog.stop)
        try:
            tests = TestSession(child.channel, watchdog, self._tester, self._launcher, limits)
            with closing(tests):
                self._exchange_messages(child.channel, plan, watchdog, tests)
        except (EOFError, OSError, ValueError) as error:
            watchdog.stop()
            failure = (
                _PROTOCOL_VIOLATION
                if isinstance(error, ValueError)
                else _describe_exit_status(terminate())
            )
            step, failure = watchdog.violation or (self._current_step, failure)
            self._record_fatal_failure(step, failure)
        else:
            watchdog.current_step = None
            self._result.prober = ChildProber(
                child.channel, watchdog, self._map_items_to_paths(entry_points)
            )
        self._used_seconds += watchdog.used_seconds
        if is_disk_full(scratch_directory):  # the student's code may have swallowed the error
            self._result.mismatches.append(DISK_FULL)

    def _build_plan(
        self, scratch_directory: str, submission_directory: str, entry_points: list[EntryPoint]
    ) -> Plan:
        """Return the child's instructions, with the loading time that earlier processes left."""
        # Each reload gets a new budget, up to three budgets in total.
        full_budget_seconds = self._limits.loading_seconds
        loading_budget_seconds = min(
            full_budget_seconds, max(3 * full_budget_seconds - self._used_seconds, 0)
        )
        if self._fatal_statement_count >= MAX_FULL_LOADS:
            loading_budget_seconds = 0
        return Plan(
            scratch_directory=scratch_directory,
            submission_directory=submission_directory,
            entry_points=entry_points,
            local_modules=self._submission.local_modules,
            provided_code=self._submission.provided_code,
            limits=self._limits,
            excluded_steps=self._excluded_steps,
            graph=self._submission.graph,
            priority_steps=find_priority_steps(self._submission),
            loading_budget_seconds=loading_budget_seconds,
        )

    def _map_items_to_paths(self, loaded_entry_points: list[EntryPoint]) -> dict[str, str]:
        """Return the path of each item's entry point, if that is among `loaded_entry_points`.

        Items that an earlier process answered are included.
        """
        paths = {entry_point.program.path for entry_point in loaded_entry_points}
        entry_points = [
            entry_point
            for entry_point in self._submission.entry_points
            if entry_point.program.path in paths
        ]
        return {
            name: entry_point.program.path
            for entry_point in entry_points
            for name in entry_point.names
        }

    def _exchange_messages(
        self, channel: Channel, plan: Plan, watchdog: Watchdog, tests: TestSession
    ) -> None:
        """Send `plan`, and handle events until all is answered or the child restarts.

        Student code can forge any event, so each is validated. Raise `ValueError` for an invalid
        one.
        """
        watchdog.current_step = StepStarted("", START_TIMEOUT_SECONDS)
        channel.send(plan)
        stages = deque(names for point in plan.entry_points for names in point.list_stages())
        pending_questions: dict[str, Question] = {}
        max_step_seconds = max(plan.limits.statement_seconds, plan.limits.item_seconds)
        max_total_bytes = 4 * MAX_REPLY_BYTES
        while stages or pending_questions:
            max_answer_bytes = max(
                (question.max_bytes for question in pending_questions.values()), default=0
            )
            event = channel.receive(_event_decoder, MAX_REPLY_BYTES + max_answer_bytes)
            if channel.received_bytes > max_total_bytes:
                raise ValueError(f"the child sent more than {max_total_bytes} bytes in total")
            match event:
                case StepStarted(step, seconds) if (
                    step in pending_questions or step in self._statements
                ):
                    max_seconds = (
                        pending_questions[step].seconds
                        if step in pending_questions
                        else max_step_seconds
                    )
                    self._current_step = step
                    self._notify_listener(step)
                    watchdog.current_step = StepStarted(
                        step, seconds if 0 < seconds < max_seconds else max_seconds
                    )
                case StatementFailed(step, failure, is_repeatable) if step in self._statements:
                    self._result.failed_statements[step] = event
                    if not is_repeatable:
                        self._excluded_steps[step] = failure
                case EnvironmentMismatch(failure) if failure.is_external:
                    self._result.mismatches.append(failure)
                case ProgramLoaded(defined_names) if stages and not pending_questions:
                    watchdog.current_step = None
                    names = stages.popleft()
                    questions = [
                        self._get_question(name) for name in names if name in defined_names
                    ]
                    # Values go first, since calling a function might mutate them.
                    ordered = sorted(
                        filter(None, questions), key=lambda question: question.kind != "value"
                    )
                    pending_questions = {question.item: question for question in ordered}
                    self._pending_items -= set(names) - set(pending_questions)
                    max_total_bytes += sum(question.max_bytes for question in ordered)
                    watchdog.current_step = StepStarted(self._current_step, max_step_seconds)
                    channel.send([structs.replace(q, tests=[], follow_up=None) for q in ordered])
                case Answer(item, outcomes) if (
                    item in pending_questions and item == self._current_step
                ):
                    question = pending_questions.pop(item)
                    if question.kind == "tests":
                        event = structs.replace(event, outcomes=tests.run_tests(question))
                    elif len(outcomes) not in (0, len(question.calls)):
                        raise ValueError(
                            f"{item} has {len(outcomes)} outcomes; expected one per call"
                        )
                    self._result.answers[item] = event
                    self._pending_items.discard(item)
                    self._listener.report_answer(event)
                case RestartRequested():
                    return
                case _:
                    raise ValueError(f"unexpected {type(event).__name__} event from the child")

    def _notify_listener(self, step: str) -> None:
        location = self._statements[step].location if step in self._statements else None
        self._listener.report_step(f"{location}: {location.text}" if location else f"your {step}")

    def _record_fatal_failure(self, step: str, failure: Failure) -> None:
        """Attribute the fatal `failure` to `step`: exclude a statement, or fail an item."""
        if step in self._statements:
            failure = structs.replace(failure, location=self._statements[step].location)
            self._excluded_steps[step] = failure
            self._result.failed_statements[step] = StatementFailed(
                step, failure, is_repeatable=False
            )
        elif step and step in self._pending_items:
            definition_locations = (
                statement.location
                for statement in reversed(self._statements.values())
                if step in statement.defines
            )
            failure = structs.replace(failure, location=next(definition_locations, None))
            self._result.answers[step] = Answer(step, [], failure.location, failure)
            self._pending_items.discard(step)
            return
        if failure.kind == "fault":
            self._result.mismatches.append(failure)


def _describe_exit_status(status: int) -> Failure:
    """Return the failure of a process that ended with `status`, which is negative for a signal."""
    if status >= 0:
        return Failure(
            "error", f"ended the Python process (exit status {status})", None, "SystemExit"
        )
    if -status in (getattr(signal, name, None) for name in _EXTERNAL_SIGNALS):
        message = "the grading machine ended the process, as it does when it runs out of memory"
        return Failure("fault", message)
    return Failure("error", f"crashed the Python process ({signal.strsignal(-status)})")
