"""Code that a module puts in its starter as the author wrote it: bodies and demonstrations."""

import ast
import dis
import inspect
import textwrap
from collections.abc import Callable
from typing import Any, NamedTuple

from grader.course.provided import get_declaring_module, list_dependency_code
from grader.model.errors import CourseError
from grader.serialization.sources import find_definition, get_first_line, strip_annotations


class Demonstration(NamedTuple):
    """A starter's code cell, which is never graded, and the text above it."""

    function: Callable[[], object]
    earlier_names: frozenset[str]  # of its module; it follows the last item among them

    @property
    def text(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def code(self) -> str:
        return read_body(self.function)

    def list_provided_code(self) -> list[str]:
        """Return the statements that define what the cell reads from its module."""
        text = f"def _():\n{textwrap.indent(self.code or 'pass', '    ')}"
        return list_dependency_code(text, self.function)


def demonstration(function: Callable[[], object]) -> None:
    """Put the body of `function` in the starter as a cell, below its docstring as text."""
    if not inspect.isfunction(function) or inspect.signature(function).parameters:
        raise CourseError("`@demonstration` takes a function with no parameters, and no brackets")
    try:
        compile(read_body(function), "<demonstration>", "exec")
    except SyntaxError as error:
        raise CourseError(f"a demonstration must be able to run as a cell: {error.msg}") from None
    module = get_declaring_module()
    module.setdefault("__demonstrations__", []).append(Demonstration(function, frozenset(module)))


def is_empty_function(function: Any) -> bool:
    """Return whether the bytecode of `function` only returns None, which spares parsing it."""
    return inspect.isfunction(function) and all(
        instruction.opname in ("RESUME", "NOP", "RETURN_VALUE")
        or (instruction.opcode in dis.hasconst and instruction.argval is None)
        for instruction in dis.get_instructions(function)
    )


def read_body(function: Any) -> str:
    """Return the source of `function` below its docstring, dedented and without annotations."""
    original = find_definition(function)
    definition = strip_annotations(original)
    if not isinstance(definition, ast.FunctionDef):
        return ""
    first, has_docstring = definition.body[0], ast.get_docstring(definition) is not None
    text = "\n".join(map(ast.unparse, definition.body[has_docstring:]))
    if first.lineno == definition.lineno:
        return text
    lines, offset = inspect.getsourcelines(function)[0], get_first_line(original)
    if has_docstring:
        start = (first.end_lineno or first.lineno) + 1 - offset
    else:
        start = get_first_line(first) - offset
        while lines[start - 1].lstrip()[:1] in ("", "#"):  # comments above the first statement
            start -= 1
    # The author's own layout and comments are kept, unless they would change the code.
    as_written = textwrap.dedent("".join(lines[start:])).strip("\n")
    return as_written if not text or _normalize(as_written) == _normalize(text) else text


def _normalize(body: str) -> str:
    """Return a form of `body`, as a function's body, that ignores comments and layout."""
    try:
        return ast.dump(ast.parse(f"if True:\n{textwrap.indent(body, '    ')}"))
    except SyntaxError:  # a line that the dedenting left behind
        return ""
