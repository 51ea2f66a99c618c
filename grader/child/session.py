"""Executes a `Plan`: loads each entry point, and then answers the questions about it."""

import linecache
import os
import sys
from collections import deque
from typing import NoReturn

from msgspec import msgpack, structs

from grader.child.figures import recorder
from grader.child.ipython.shell import Shell
from grader.child.loading.loader import Loader
from grader.child.preamble import PreambleState
from grader.child.probes import AnswerOrigin, ProbeServer
from grader.child.remote import Link
from grader.child.reporting import Reporter
from grader.child.shared_files import copy_shared_files_on_write
from grader.child.tests import serve_student_side, serve_tester_side
from grader.evaluation import runtime_patches
from grader.evaluation.clock import CpuClock
from grader.evaluation.evaluator import Evaluator, Namespace
from grader.evaluation.failures import FailureDescriber
from grader.model.answers import Answer, Outcome, Question
from grader.model.limits import MIB
from grader.model.program import Checkpoint, EntryPoint
from grader.model.protocol import Plan, Probe, ProgramLoaded
from grader.serialization import codec
from grader.serialization.frames import Channel

_plan_decoder = msgpack.Decoder(Plan)
_question_decoder = msgpack.Decoder(list[Question])
_probe_decoder = msgpack.Decoder(Probe)
_exit = os._exit


def receive_plan(channel: Channel) -> Plan:
    plan: Plan = channel.receive(_plan_decoder)
    return plan


def serve_plan(
    plan: Plan,
    channel: Channel,
    clock: CpuClock,
    forbids_processes: bool = False,
    has_full_limits: bool = True,
    preamble: PreambleState | None = None,
) -> NoReturn:
    """Run a `Session` for `plan`, and exit the process if it ends.

    `forbids_processes` is whether the sandbox prevents starting a process. `has_full_limits` is
    whether the machine grants the full memory and disk limits. `preamble` has run already.
    """
    try:
        Session(plan, channel, clock, has_full_limits).run(forbids_processes, preamble)
    finally:
        _exit(1)  # without waiting for the student's threads or exit handlers


class Session:
    """The child's side of the protocol, for one submission."""

    def __init__(
        self, plan: Plan, channel: Channel, clock: CpuClock, has_full_limits: bool
    ) -> None:
        self._plan, self._channel = plan, channel
        self._reporter = Reporter(channel)
        self._sources = {
            source_name: text
            for program in plan.programs
            for source_name, text in program.sources.items()
        }
        describer = FailureDescriber(self._sources.get, plan.submission_directory)
        describer.has_full_limits = has_full_limits
        describer.max_file_bytes = plan.limits.written_mib * MIB
        self._output_capture = runtime_patches.OutputCapture(
            plan.limits.output_kib * 1024, describer.sanitize_text
        )
        self._loader = Loader(plan, self._reporter, clock, describer)
        self._link: Link | None = None
        self._evaluator = Evaluator(
            clock, describer, self._output_capture, self._loader.module_failures
        )
        self._probes = ProbeServer(plan, self._loader, self._evaluator)

    def run(self, forbids_processes: bool, preamble: PreambleState | None) -> None:
        """Evaluate each entry point, and then answer probes until the process is killed.

        A plan without entry points makes this process the tester.
        """
        for source_name, text in self._sources.items():  # for `inspect.getsource` and tracebacks
            linecache.cache[source_name] = (
                len(text),
                None,
                text.splitlines(keepends=True),
                source_name,
            )
        runtime_patches.set_home_directory(self._plan.scratch_directory)
        runtime_patches.apply_session_patches(
            self._output_capture, self._loader.report_unknown_result, forbids_processes
        )
        if preamble:
            self._loader.adopt_preamble(preamble)
        else:
            runtime_patches.reset_random_state()
        if forbids_processes:
            vars(os)["system"] = self._skip_shell_command
        if self._plan.shared_directory:
            copy_shared_files_on_write(self._plan.shared_directory)
        if not self._plan.entry_points:
            serve_tester_side(self._channel, self._evaluator, self._plan.submission_directory)
        sys.meta_path.insert(0, self._loader.finder)
        for entry_point in self._plan.entry_points:
            self._evaluate_entry_point(entry_point)
        while True:  # until the runner kills this process
            self._reporter.send(self._probes.handle_probe(self._channel.receive(_probe_decoder)))

    def _skip_shell_command(self, command: str) -> int:
        """Report `command` as skipped, since `os.system` fails silently in the sandbox."""
        Shell(self._loader, {}).system(str(command))
        return 1

    def _evaluate_entry_point(self, entry_point: EntryPoint) -> None:
        """Load `entry_point`, and answer the runner's questions at its checkpoints or its end."""
        program = entry_point.program
        pending = deque(
            point for point in entry_point.checkpoints if point.item in entry_point.names
        )
        recorder.recorded_cells = {cell for point in pending for cell in point.cells}

        def visit_index(index: int, namespace: Namespace) -> None:
            self._probes.namespaces[program.path] = namespace
            while pending and pending[0].index <= index:
                point = pending.popleft()
                own_steps = map(program.format_step_id, range(point.start_index, point.index))
                self._probes.origins[point.item] = AnswerOrigin(
                    point.name, len(self._loader.completed_steps), frozenset(own_steps)
                )
                self._answer_checkpoint(point, namespace)
            if entry_point.checkpoints and index < len(program.statements):
                recorder.enter_cell(program.statements[index].location.unit)

        unneeded = range(pending[-1].index, len(program.statements)) if pending else ()
        skipped = entry_point.skipped_indices.union(unneeded)
        namespace = self._loader.load_entry_point(program, skipped, visit_index)
        if not entry_point.checkpoints:
            self._answer_at_end(entry_point.names, namespace)

    def _answer_at_end(self, names: list[str], namespace: Namespace) -> None:
        loader = self._loader
        questions = self._receive_questions([n for n in names if self._is_defined(n, namespace)])
        callable_items = {question.item for question in questions if question.kind != "value"}
        for name in callable_items & loader.item_functions.keys():
            if not callable(namespace.values.get(name)):  # as after `area = area(3)`
                namespace.values[name] = loader.item_functions[name]
        for question in questions:
            self._reporter.start_step(question.item, question.seconds)
            if question.kind == "tests":
                self._serve_tests(question, namespace)
                continue
            answer = self._evaluator.evaluate_question(question, namespace)
            self._send_answer(answer, [question.item])

    def _answer_checkpoint(self, checkpoint: Checkpoint, namespace: Namespace) -> None:
        """Answer the question on the item of `checkpoint`, in the middle of the notebook."""
        item, name = checkpoint.item, checkpoint.name
        is_defined = not name or self._is_defined(name, namespace)
        for question in self._receive_questions([item] if is_defined else []):
            self._reporter.start_step(item, question.seconds)
            recorder.enter_cell("")
            if question.kind == "tests":
                self._serve_tests(question, namespace)
            elif question.kind == "figures":
                images = recorder.render_figures(checkpoint.cells)
                self._reporter.send(
                    Answer(
                        item,
                        [
                            Outcome(
                                codec.encode([*images, recorder.get_printed_text(checkpoint.cells)])
                            )
                        ],
                    )
                )
            else:
                with runtime_patches.restore_random_state():
                    aliased = namespace.add_alias(item, name)
                    self._send_answer(self._evaluator.evaluate_question(question, aliased), [name])

    def _serve_tests(self, question: Question, namespace: Namespace) -> None:
        """Report how the names that the tests read were defined, and then serve the tests."""
        names = [call.name for call in question.calls]
        failures = (namespace.failures[name] for name in names if name in namespace.failures)
        statements = (namespace.statements[name] for name in names if name in namespace.statements)
        location = next((statement.location for statement in statements), None)
        self._send_answer(Answer(question.item, [], location, next(failures, None)), names)
        self._link = self._link or Link(
            self._channel, self._evaluator, namespace, False, self._loader.pop_unknown_result
        )
        serve_student_side(self._channel, self._link, self._evaluator, namespace, question.seconds)

    def _receive_questions(self, defined_names: list[str]) -> list[Question]:
        self._reporter.send(ProgramLoaded(defined_names))
        questions: list[Question] = self._channel.receive(_question_decoder)
        return questions

    def _send_answer(self, answer: Answer, names: list[str]) -> None:
        """Send `answer`, with any environment failure that reaches the globals `names`."""
        loader = self._loader
        environment_failure = (
            loader.pop_unknown_result()
            or next(filter(None, map(loader.taint.find_item_failure, names)), None)
            or loader.out_of_time_failure
        )
        self._reporter.send(structs.replace(answer, failure=environment_failure or answer.failure))
        for outcome in answer.outcomes:
            if outcome.failure:
                loader.restart_if_degraded(outcome.failure)

    def _is_defined(self, name: str, namespace: Namespace) -> bool:
        """Return whether `name` has a value, or a failed or tainted definition."""
        if namespace.has_value(name) or name in namespace.failures:
            return True
        return name in namespace.statements and bool(self._loader.taint.find_item_failure(name))
