"""Detects calls of forbidden functions in a student's own code, under any alias.

`sys.monitoring` reports each call with its callee. The call's syntax tree adds the functions that
it passes on, as in `sorted(x, key=np.sin)`, and the builtins that the compiler inlines. This runs
in the same process as the student's code, so it cannot detect a deliberately hidden call.
"""

import ast
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from types import CodeType, FrameType, FunctionType, ModuleType

from grader.evaluation.denylist import Denylist
from grader.evaluation.monitoring import monitor_events
from grader.model.answers import Procedure
from grader.model.program import SourceLocation
from grader.model.spans import Span, list_spans, parse_span


@dataclass
class _MonitoredCode:
    code: CodeType
    lines: list[str]
    spans: list[Span | None]
    checked_offsets: set[int] = field(default_factory=set)  # in the current case


class CallMonitor:
    """Records the name and location of a case's first forbidden call in `violation`."""

    def __init__(
        self,
        procedure: Procedure,
        get_source: Callable[[str], str | None],
        locate: Callable[[str, int], SourceLocation | None],
    ) -> None:
        """`get_source` and `locate` return None for a file that is not the student's."""
        self._denylist = Denylist(procedure.forbidden_names)
        self._provided_names = procedure.provided_names
        self._get_source, self._locate = get_source, locate
        self._codes: dict[int, _MonitoredCode] = {}
        self._arguments: list[object] = []
        self.violation: tuple[str, SourceLocation | None] | None = None

    def monitor_calls(self) -> AbstractContextManager[None]:
        return monitor_events({sys.monitoring.events.CALL: self._handle_call_event})

    def start_case(self, answer: object, arguments: Iterable[object]) -> None:
        """Reset `violation`. The functions among the case's `arguments` may be called."""
        self._arguments = [argument for argument in arguments if callable(argument)]
        for monitored in self._codes.values():
            monitored.checked_offsets.clear()
        name = self._denylist.find_forbidden_name(answer)  # as in `eliminate = np.linalg.solve`
        self.violation = (name, None) if name else None

    def _handle_call_event(
        self, code: CodeType, offset: int, callee: object, first_argument: object
    ) -> object:
        """Check `callee`, and any function that is passed to it, against the denylist."""
        monitored = self._codes.get(id(code)) or self._register_code(code)
        if monitored is None:
            return sys.monitoring.DISABLE
        frame = sys._getframe(1)
        self._check_callee(callee, frame, first_argument)
        if callee is map or callee is partial:
            self._check_callee(first_argument, frame)
        if offset not in monitored.checked_offsets:
            monitored.checked_offsets.add(offset)
            for function in self._iter_indirect_callees(monitored, offset, callee, frame):
                self._check_callee(function, frame)
        return None

    def _register_code(self, code: CodeType) -> _MonitoredCode | None:
        """Start monitoring `code`, or return None if it is not the student's own."""
        source = self._get_source(code.co_filename)
        if source is None or code.co_qualname.partition(".")[0] in self._provided_names:
            return None
        self._codes[id(code)] = _MonitoredCode(code, source.split("\n"), list_spans(code))
        return self._codes[id(code)]

    def _check_callee(
        self, function: object, frame: FrameType, first_argument: object = None
    ) -> None:
        """Record `function` as the `violation` if it is the first forbidden one."""
        name = self._denylist.find_forbidden_name(function, first_argument)
        if (
            name
            and not self.violation
            and all(function is not argument for argument in self._arguments)
        ):
            self.violation = name, self._locate(frame.f_code.co_filename, frame.f_lineno)

    def _iter_indirect_callees(
        self, monitored: _MonitoredCode, offset: int, callee: object, frame: FrameType
    ) -> Iterator[object]:
        """Yield the functions that the call at `offset` uses without an event of their own."""
        span = monitored.spans[offset // 2]
        node = parse_span(monitored.lines, span) if span else None
        if span and isinstance(node, ast.GeneratorExp):  # `any(x for ...)` has no other call
            enclosing = _find_enclosing_span(monitored.spans, span)
            call = parse_span(monitored.lines, enclosing) if enclosing else None
            if isinstance(call, ast.Call):
                yield _evaluate_path(call.func, frame)
        # A student's function or class is monitored itself, so its arguments need no check.
        is_student_code = getattr(callee, "__module__", "") == frame.f_globals.get("__name__")
        if isinstance(callee, FunctionType):
            is_student_code = self._get_source(callee.__code__.co_filename) is not None
        if isinstance(node, ast.Call) and not is_student_code:
            arguments = [(None, value) for value in node.args]
            for name, argument in arguments + [(item.arg, item.value) for item in node.keywords]:
                for member in getattr(argument, "elts", getattr(argument, "values", [argument])):
                    value = _evaluate_path(member, frame)
                    # Other classes are passed as types, as to `isinstance` or as a `dtype`.
                    if callable(value) and (name == "key" or not inspect.isclass(value)):
                        yield value


def _find_enclosing_span(spans: list[Span | None], inner: Span) -> Span | None:
    """Return the smallest of `spans` that starts before `inner` and contains it."""
    enclosing = [
        span for span in spans if span and span.start < inner.start and span.end >= inner.end
    ]
    return max(
        sorted(enclosing, key=lambda span: span.end), key=lambda span: span.start, default=None
    )


def _evaluate_path(node: ast.expr, frame: FrameType) -> object:
    """Return the value of a name or a dotted path in `frame`, without running any code."""
    match node:
        case ast.Name(name):
            scopes = frame.f_locals, frame.f_globals, frame.f_builtins
            return next((scope[name] for scope in scopes if name in scope), None)
        case ast.Attribute(owner, name):
            value = _evaluate_path(owner, frame)
            if isinstance(value, ModuleType):
                return vars(value).get(name)
            return inspect.getattr_static(value, name, None)
    return None
