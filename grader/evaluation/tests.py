"""Runs one test from an instructor's notebook in a namespace."""

import ast
import inspect
import io
import numbers
import re
import textwrap
import traceback
import warnings
from contextlib import redirect_stderr, redirect_stdout, suppress
from typing import Any

from msgspec.structs import replace

from grader.evaluation.evaluator import Evaluator, Namespace
from grader.model.answers import FAILED_TEST, UNTRUSTED_PASS, Failure, Outcome, Test
from grader.parsing.ipython import parse_cell
from grader.serialization import codec

NAN_MESSAGE = "It passes, but numpy warns of an invalid value, and NaN can pass a test."
TEST_FILENAME = "<test>"
_RECORD, _DESCRIBE = "__record_operand__", "__describe_operand__"
REMOTE_FAILURE = "remote_failure"  # the attribute of an exception that another process raised
# numpy 2 prints `np.True_` and `np.float64(0.5)`, where an equal answer prints `True` and `0.5`.
_NUMPY_SCALAR = re.compile(r"np\.(True|False)_|np\.(?:u?int|float|str_)\d*\(([^()]*)\)")


class _WrongOutput(AssertionError):
    """A test printed something other than what the instructor's notebook has saved."""


def run_setup(test: Test, values: dict[str, Any]) -> None:
    """Run the instructor's imports and definitions that `test` uses, in the globals `values`."""
    for source in test.setup:
        with suppress(Exception):  # the test then fails where it uses the name
            exec(compile(textwrap.dedent(source), "<setup>", "exec"), values)


def run_test_in_process(
    test: Test, namespace: Namespace, evaluator: Evaluator, seconds: float
) -> Outcome:
    """Run `test` on the student's own objects. The setup fills in only names that are missing."""
    defaults = dict(namespace.values)
    run_setup(test, defaults)
    for name in defaults.keys() - namespace.values.keys():
        namespace.values[name] = defaults[name]
    return run_test(test, namespace, evaluator, seconds)


def run_test(test: Test, namespace: Namespace, evaluator: Evaluator, seconds: float) -> Outcome:
    """Return an outcome whose value is the points that a script gives, or the failing line."""
    shares_globals = test.style in ("script", "solution")
    values = namespace.values if shares_globals else dict(namespace.values)
    clock, describer = evaluator.clock, evaluator.describer
    try:
        with clock.limit_time(seconds), warnings.catch_warnings(record=True) as caught:
            points = clock.call(_execute_test, test, values)
        # Many assertions hold for NaN. nbgrader fails any test that warns; a person decides here.
        rejects_nan = test.style == "script" and not test.may_compute_nan
        if rejects_nan and any("invalid value" in str(warning.message) for warning in caught):
            return Outcome(b"", Failure("environment", NAN_MESSAGE, None, UNTRUSTED_PASS))
        return Outcome(codec.encode(points))
    except BaseException as error:
        if clock.was_interrupted:
            raise
        failure: Failure = getattr(error, REMOTE_FAILURE, None) or describer.describe_error(
            error, None, {**evaluator.module_failures, **namespace.failures}, seconds
        )
        if isinstance(error, _WrongOutput):
            failure = Failure("error", describer.sanitize_text(str(error)))
        if failure.kind == "error" and not failure.location:
            failure = replace(failure, exception=FAILED_TEST)
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == TEST_FILENAME]
        return Outcome(codec.encode(max(lines, default=0)), failure)


def _execute_test(test: Test, values: dict[str, Any]) -> float | None:
    """Run `test` as a notebook cell. Return the points that a script gives itself, if any."""
    statements, source = parse_cell(test.source)
    _add_assertion_messages(statements, source, values)
    last = statements[-1] if statements and not test.source.rstrip().endswith(";") else None
    body = statements[:-1] if isinstance(last, ast.Expr) else statements
    result, printed, errors = None, io.StringIO(), io.StringIO()
    with redirect_stdout(printed), redirect_stderr(errors):
        exec(compile(ast.Module(body, []), TEST_FILENAME, "exec"), values)
        if isinstance(last, ast.Expr):
            result = eval(compile(ast.Expression(last.value), TEST_FILENAME, "eval"), values)
        if test.style == "function" and isinstance(last, ast.FunctionDef):
            names = inspect.signature(values[last.name]).parameters
            values[last.name](**{n: values if n == "env" else values.get(n) for n in names})
    if test.style == "output":
        _check_output(printed.getvalue(), "" if result is None else repr(result), test)
    if test.style != "script":
        return None
    if "stderr" in test.source and errors.getvalue():
        raise AssertionError(errors.getvalue())
    is_points = isinstance(result, numbers.Real) and not isinstance(result, bool)
    return float(result) if is_points else None  # type: ignore[arg-type]


def _add_assertion_messages(
    statements: list[ast.stmt], source: str, values: dict[str, Any]
) -> None:
    """Make each bare `assert a == b` and `assert f(a, b)` say what its first operand was."""
    recorded: dict[str, Any] = {}

    def record_operand(code: str, value: Any) -> Any:
        recorded[code] = value
        return value

    values[_RECORD] = record_operand
    values[_DESCRIBE] = lambda code: f"`{code}` is {' '.join(repr(recorded[code]).split())[:150]}"
    for node in (node for statement in statements for node in ast.walk(statement)):
        match node:
            case ast.Assert(ast.Compare(operand) | ast.Call(args=[operand, _, *_]) as check, None):
                if isinstance(operand, ast.Constant | ast.Starred):
                    continue
                code = ast.Constant(
                    " ".join((ast.get_source_segment(source, operand) or "").split())
                )
                wrapped = ast.Call(ast.Name(_RECORD, ast.Load()), [code, operand], [])
                if isinstance(check, ast.Compare):
                    check.left = wrapped
                else:
                    check.args[0] = wrapped
                node.msg = ast.Call(ast.Name(_DESCRIBE, ast.Load()), [code], [])
                for added in (wrapped, wrapped.func, code, node.msg, node.msg.func):
                    ast.copy_location(added, operand)


def _check_output(printed: str, displayed: str, test: Test) -> None:
    """Raise `_WrongOutput` unless the output is as saved. A student's stray print is ignored."""
    expected = _normalize_output(test.expected_output)
    has_own_print = "print" in test.source or not displayed and bool(expected)
    candidates = [printed + displayed] if has_own_print else [printed + displayed, displayed]
    if expected not in map(_normalize_output, candidates):
        actual = _normalize_output(printed + displayed)
        raise _WrongOutput(
            f"It gives {actual[:150] or 'nothing'}, not {expected[:150] or 'nothing'}"
        )


def _normalize_output(text: str) -> str:
    return " ".join(_NUMPY_SCALAR.sub(lambda match: match[1] or match[2], text).split())
