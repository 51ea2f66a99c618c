"""Evaluates a `Question` in a namespace: that of a student's process, or of a live notebook."""

import time
import types
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from grader.evaluation.calls import (
    CallBudgetExceeded,
    convert_result,
    decode_arguments,
    perform_call,
)
from grader.evaluation.clock import CpuClock, TimeLimitExceeded
from grader.evaluation.drawing.capture import capture_drawing, render_png
from grader.evaluation.failures import FailureDescriber
from grader.evaluation.forbidden import CallMonitor
from grader.evaluation.runtime_patches import OutputCapture, reset_random_state
from grader.model.answers import (
    FORBIDDEN,
    OVER_BUDGET,
    SLOW,
    Answer,
    Call,
    Failure,
    Outcome,
    Procedure,
    Question,
)
from grader.model.program import SourceLocation, Statement
from grader.serialization import codec

_LAZY_IMPORT: Any = getattr(types, "LazyImportType", ())  # since Python 3.15


def is_blank(value: Any) -> bool:
    """Return whether `value` is None, `...`, blank text, or a sequence of None and `...`."""
    if type(value) in (tuple, list):
        return bool(value) and all(element is None or element is ... for element in value)
    if isinstance(value, str):
        return not value.strip()
    return value is None or value is ...


@dataclass
class Namespace:
    """A module's globals, with the statement that defined each name and whether it failed."""

    values: dict[str, Any]
    statements: dict[str, Statement] = field(default_factory=dict)  # each name's last definition
    # Of names whose last definition failed.
    failures: dict[str, Failure] = field(default_factory=dict)
    placeholders: dict[str, object] = field(default_factory=dict)

    def has_value(self, name: str) -> bool:
        """Return whether `name` is bound to something other than a blank or a starter's stub."""
        value = self.values.get(name)
        return not is_blank(value) and value is not self.placeholders.get(name)

    def add_alias(self, alias: str, name: str) -> "Namespace":
        """Return a namespace in which `alias` is bound as `name` is, without changing this one."""
        if alias == name:
            return self
        tables: list[dict[str, Any]] = [
            self.values,
            self.statements,
            self.failures,
            self.placeholders,
        ]
        copies = [{key: entry for key, entry in table.items() if key != alias} for table in tables]
        for copy, table in zip(copies, tables, strict=True):
            if name in table:
                copy[alias] = table[name]
        return Namespace(*copies)

    def copy_binding(self, name: str, source: "Namespace") -> None:
        """Copy the value, definition, failure and placeholder of `name` from `source`."""
        self.failures.pop(name, None)
        if name in source.values:
            self.values[name] = source.values[name]
        if name in source.statements:
            self.statements[name] = source.statements[name]
        if name in source.failures:
            self.failures[name] = source.failures[name]
        if name in source.placeholders:
            self.placeholders[name] = source.placeholders[name]


@dataclass(frozen=True)
class Evaluator:
    """Evaluates questions under their time limits, and captures their output and failures."""

    clock: CpuClock
    describer: FailureDescriber
    output_capture: OutputCapture
    module_failures: Mapping[str, Failure] = field(default_factory=dict)

    def evaluate_question(self, question: Question, namespace: Namespace) -> Answer:
        """Return the outcome of each call of `question`, or none if its item is undefined."""
        name = question.item
        if not namespace.has_value(name):
            return Answer(name, [], None, namespace.failures.get(name))
        location = self._locate_definition(name, namespace)
        procedure = question.procedure
        monitor = None
        if procedure.forbidden_names:
            monitor = CallMonitor(procedure, self.describer.get_source, self.describer.locate_line)
        reset_random_state()
        self.output_capture.discard_output()
        outcomes: list[Outcome] = []
        remaining_bytes = question.max_bytes
        start_time, is_slow = time.process_time(), False
        monitoring = monitor.monitor_calls() if monitor else nullcontext()
        with monitoring, self.clock.limit_time(question.seconds):
            for call in question.calls:
                if not self.clock.is_expired:
                    is_slow = time.process_time() - start_time > question.seconds / 2
                if monitor:
                    outcome = self._run_monitored_call(question, call, namespace, location, monitor)
                else:
                    outcome = self._run_call(question, call, namespace, location)
                if is_slow and outcome.failure and outcome.failure.kind == "timeout":
                    outcome = replace(outcome, failure=replace(outcome.failure, exception=SLOW))
                if len(outcome.value) > remaining_bytes:
                    outcome = Outcome(codec.encode(codec.Opaque("far too large")))
                outcomes.append(outcome)
                remaining_bytes -= len(outcome.value)
        return Answer(name, outcomes, location, namespace.failures.get(name))

    def render_snapshot(self, question: Question, namespace: Namespace) -> bytes:
        """Return the plot of `question` as a PNG, or empty bytes if rendering fails."""
        reset_random_state()
        with suppress(Exception, TimeLimitExceeded), self.clock.limit_time(question.seconds):
            return bytes(self.clock.call(render_png, namespace.values[question.item]))
        return b""

    def _locate_definition(self, name: str, namespace: Namespace) -> SourceLocation | None:
        code = getattr(namespace.values[name], "__code__", None)
        if code and (
            function_location := self.describer.locate_line(code.co_filename, code.co_firstlineno)
        ):
            return function_location
        return namespace.statements[name].location if name in namespace.statements else None

    def _run_monitored_call(
        self,
        question: Question,
        call: Call,
        namespace: Namespace,
        location: SourceLocation | None,
        monitor: CallMonitor,
    ) -> Outcome:
        """Run `call`, and replace its outcome with a failure if it calls a forbidden function."""
        arguments, keywords = decode_arguments(call)
        monitor.start_case(namespace.values.get(call.name), [*arguments, *keywords.values()])
        outcome = self._run_call(question, call, namespace, location)
        if not monitor.violation:
            return outcome
        name, call_location = monitor.violation
        message = f"calls {name[:200]}, which this item does not allow"
        return Outcome(b"", Failure("error", message, call_location or location, FORBIDDEN))

    def _run_call(
        self, question: Question, call: Call, namespace: Namespace, location: SourceLocation | None
    ) -> Outcome:
        """Return the encoded result of `call`, or the failure that describes its exception."""
        try:
            if self.clock.is_expired:
                raise TimeLimitExceeded
            value = codec.encode(self.clock.call(_compute_result, question, call, namespace))
        except BaseException as error:
            if self.clock.was_interrupted:
                raise
            failed_names = {**self.module_failures, **namespace.failures}
            failure = self.describer.describe_error(error, location, failed_names, question.seconds)
            if isinstance(error, CallBudgetExceeded):
                failure = Failure("error", str(error), failure.location, OVER_BUDGET)
            exception_names = tuple(base.__name__[:80] for base in type(error).__mro__[:20])
            return Outcome(b"", failure, self.output_capture.drain_output(), exception_names)
        return Outcome(value, None, self.output_capture.drain_output())


def _compute_result(question: Question, call: Call, namespace: Namespace) -> object:
    """Return the serializable result of `call`: a value, a return value or a drawing."""
    if not namespace.has_value(call.name):
        raise NameError(
            f"{question.item} is checked with {call.name}, which is not defined", name=call.name
        )
    value: Callable[..., object] = namespace.values[call.name]
    if isinstance(value, _LAZY_IMPORT):
        value = namespace.values[call.name] = value.resolve()
    if question.kind == "value":
        return convert_result(value, question.procedure)
    if not callable(value):
        raise TypeError(f"{call.name} should be a function, and is a {type(value).__name__}")
    if question.kind == "plot":
        return capture_drawing(value)
    return perform_call(
        value, call, question.procedure if call.name == question.item else Procedure()
    )
