"""Finds what a function omits: a return value, or the use of an argument."""

import ast
import textwrap
from collections.abc import Callable

from grader.diagnosis.causes import Cause, Evidence
from grader.model.answer_key import DiagnosisKey


def find_missing_return(evidence: Evidence) -> Cause | None:
    empty = [result for result in evidence.failed if result.raw is None and not result.failure]
    if not empty:
        return None
    if len(empty) < len(evidence.case_results):
        return Cause("no-return", f"On {len(empty)} of the cases it ends without a result.")
    if any(result.outcome.printed_output for result in empty):
        return Cause("prints", "It prints, and returns nothing. Only what is returned is graded.")
    return Cause("no-return", "It returns nothing.")


def find_unread_argument(
    evidence: Evidence, source: str, get_key: Callable[[], DiagnosisKey]
) -> Cause | None:
    """Return a cause if `source` never reads a parameter that varies between cases, and matters."""
    function = _parse_function(source)
    if function is None or not evidence.item.is_called_directly:
        return None
    read = _collect_read_names(function)
    if read & {"locals", "vars", "eval"}:
        return None
    cases = [list(evidence.bind_arguments(result).values()) for result in evidence.case_results]
    unread = [
        f"`{parameter.arg}`"
        for index, parameter in enumerate(
            function.args.args[: min(map(len, [evidence.item.parameters, *cases]))]
        )
        if parameter.arg not in read
        and len({repr(arguments[index]) for arguments in cases}) > 1
        and not get_key().is_independent_of(evidence.item.parameters[index])
    ]
    if not unread:
        return None
    return Cause("unread-argument", f"It never reads {' or '.join(unread)}.")


def ignores_arguments(source: str) -> bool:
    """Return whether `source` defines a function that reads none of its parameters."""
    function = _parse_function(source)
    if function is None:
        return False
    parameters = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    return parameters.isdisjoint(_collect_read_names(function))


def find_mutable_default(source: str) -> str:
    """Return the name of a parameter in `source` whose default is a container, or ""."""
    function = _parse_function(source)
    arguments = function.args if function else ast.arguments()
    pairs = zip(reversed(arguments.args), reversed(arguments.defaults), strict=False)
    mutable_nodes = ast.List, ast.Dict, ast.Set, ast.Call
    return next((name.arg for name, default in pairs if isinstance(default, mutable_nodes)), "")


def _collect_read_names(function: ast.FunctionDef) -> set[str]:
    read = set()
    for statement in function.body:
        for node in ast.walk(statement):
            match node:
                case ast.Name(name, ast.Load() | ast.Del()) | ast.AugAssign(ast.Name(name)):
                    read.add(name)
    return read


def _parse_function(source: str) -> ast.FunctionDef | None:
    try:
        (node,) = ast.parse(textwrap.dedent(source)).body
    except (SyntaxError, ValueError):
        return None
    return node if isinstance(node, ast.FunctionDef) else None
