"""Splits code into compiled top-level statements, so that a syntax error affects only one."""

import __future__

import ast
import copy
import inspect
import marshal
import re
import textwrap
import warnings
from collections.abc import Iterator
from types import CodeType

from msgspec.structs import replace

from grader.analysis import bindings
from grader.analysis.usage import analyze_usage
from grader.model import magics
from grader.model.code_objects import rename_code
from grader.model.program import Program, SourceLocation, Statement, Usage
from grader.model.scopes import group_nodes
from grader.model.spans import Span, extract_span
from grader.parsing.ipython import MagicCall, expand_automagic, match_magic_call, parse_cell

# Recovery from syntax errors is quadratic at worst, so it may parse only this many characters.
MAX_RECOVERY_CHARACTERS = 4_000_000
MAX_CACHED_CELLS, MAX_CACHED_CHARACTERS = 500, 20_000
_cell_cache: dict[tuple[str, int], list[Statement]] = {}  # the least recently used first
_PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError)
_STATEMENT_START = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\s#)\]}]")
_INCOMPLETE_INPUT = re.compile("never closed|unterminated triple|unexpected EOF")
_MAIN_GUARD = re.compile(r"""if\s+__name__\s*==\s*["']__main__["']\s*:\s*$""")
_LOOP_REQUIRING_NAMES = {"create_task", "ensure_future", "gather", "get_running_loop"}
_LOOP_STARTING_NAMES = {"run", "run_until_complete", "run_forever"}


def split_program(path: str, sources: dict[str, str]) -> Program:
    """Return the `Program` of the file at `path`, whose code is `sources` by source name."""
    splitter = _Splitter()
    statements: list[Statement] = []
    defined_names: set[str] = set()
    with warnings.catch_warnings(action="ignore"):
        for source_name, text in sources.items():
            code = expand_automagic(text, defined_names)
            cell_statements = splitter.split_cell(source_name, code)
            defined_names.update(
                name for statement in cell_statements for name in statement.defines
            )
            statements += _flag_event_loop_statements(cell_statements)
    return Program(path, statements, sources)


def _flag_event_loop_statements(cell: list[Statement]) -> Iterator[Statement]:
    """Yield the statements of `cell`, with `needs_event_loop` set on those that need one.

    Jupyter runs every cell in an event loop. A statement that starts its own loop runs outside it.
    """
    has_await = any(statement.needs_event_loop for statement in cell)
    for statement in cell:
        used_names = {*statement.usage.reads, *statement.usage.attributes}
        needs_loop = has_await or (
            "asyncio" in used_names and bool(used_names & _LOOP_REQUIRING_NAMES)
        )
        if needs_loop and statement.role == "other" and not used_names & _LOOP_STARTING_NAMES:
            statement = replace(statement, needs_event_loop=True)
        yield statement


class _Splitter:
    """Splits the sources of one program, and carries `__future__` flags from one to the next."""

    def __init__(self) -> None:
        self._future_flags = 0
        self._remaining_characters = MAX_RECOVERY_CHARACTERS

    def split_cell(self, source_name: str, text: str) -> list[Statement]:
        """Return the statements of `text`. A cell that a whole class shares is compiled once."""
        key = text, self._future_flags
        if (cached := _cell_cache.pop(key, None)) is None:
            statements = list(self.split_source(source_name, text))
            is_valid = not any(statement.syntax_error for statement in statements)
            if not (
                is_valid and len(text) <= MAX_CACHED_CHARACTERS and key[1] == self._future_flags
            ):
                return statements
        else:
            statements = [_move_statement(statement, source_name) for statement in cached]
        _cell_cache[key] = statements
        if len(_cell_cache) > MAX_CACHED_CELLS:
            _cell_cache.pop(next(iter(_cell_cache)), None)
        return statements

    def split_source(
        self,
        source_name: str,
        text: str,
        line_offset: int = 0,
        main_guard_branch: bool | None = None,
    ) -> Iterator[Statement]:
        """Yield the statements of `text`, which follows `line_offset` lines of its source."""
        try:
            parsed = parse_cell(text)
        except _PARSE_ERRORS:
            return self._recover_statements(source_name, text, line_offset, main_guard_branch)
        return self._iter_statements(source_name, *parsed, line_offset, main_guard_branch)

    def _recover_statements(
        self, source_name: str, text: str, line_offset: int, main_guard_branch: bool | None
    ) -> Iterator[Statement]:
        """Split `text` at unindented lines, and yield each shortest chunk that parses.

        Any other chunk becomes a statement with a syntax error.
        """
        lines = text.split("\n")
        boundaries = [
            line_index
            for line_index, line in enumerate(lines)
            if line_index == 0 or _STATEMENT_START.match(line)
        ]
        boundaries.append(len(lines))
        index = 0
        while index < len(boundaries) - 1:
            start = boundaries[index]
            index, parsed = self._parse_shortest_chunk(lines, boundaries, index)
            chunk = lines[start : boundaries[index]]
            if not isinstance(parsed, BaseException):
                yield from self._iter_statements(
                    source_name, *parsed, line_offset + start, main_guard_branch
                )
            elif _MAIN_GUARD.match(chunk[0]) and main_guard_branch is None:
                body = textwrap.dedent("\n".join(chunk[1:]))
                yield from self.split_source(
                    source_name, body, line_offset + start + 1, main_guard_branch=True
                )
            else:
                line = min(getattr(parsed, "lineno", None) or 1, len(chunk))
                location = SourceLocation(
                    source_name, line_offset + start + line, chunk[line - 1].strip()[:200]
                )
                yield _build_invalid_statement(
                    location, "\n".join(chunk), parsed, main_guard_branch
                )

    def _parse_shortest_chunk(
        self, lines: list[str], boundaries: list[int], start_index: int
    ) -> tuple[int, tuple[list[ast.stmt], str] | BaseException]:
        """Parse the shortest chunk from `start_index`.

        Return its end index, and its parse or error.

        Both indices are into `boundaries`.
        """
        min_end_index = start_index + 1
        while min_end_index < len(boundaries) - 1 and lines[
            boundaries[min_end_index - 1]
        ].startswith("@"):
            min_end_index += 1  # a decorator belongs to what follows it
        errors: list[BaseException] = []
        for end_index in range(min_end_index, len(boundaries)):
            text = "\n".join(lines[boundaries[start_index] : boundaries[end_index]])
            self._remaining_characters -= len(text)
            try:
                return end_index, parse_cell(text)
            except _PARSE_ERRORS as error:
                errors.append(error)
                if self._remaining_characters < 0 or not _INCOMPLETE_INPUT.search(str(error)):
                    break
        # A terminated string is one statement, even if it holds an invalid escape.
        if "triple" in str(errors[0]) and "unicode error" in str(errors[-1]):
            return min_end_index + len(errors) - 1, errors[-1]
        return min_end_index, errors[0]

    def _iter_statements(
        self,
        source_name: str,
        nodes: list[ast.stmt],
        text: str,
        line_offset: int,
        main_guard_branch: bool | None,
    ) -> Iterator[Statement]:
        """Compile `nodes`, flattening main guards, wrapper magics and multiple imports."""
        lines = text.split("\n")
        stack = [(node, main_guard_branch) for node in reversed(nodes)]
        while stack:
            node, branch = stack.pop()
            if guard := bindings.match_main_guard(node):
                stack += [(child, False) for child in reversed(guard.orelse)]
                stack += [(child, True) for child in reversed(guard.body)]
            elif isinstance(node, ast.Import | ast.ImportFrom) and len(node.names) > 1:
                for alias in reversed(node.names):
                    single_import = copy.deepcopy(node) if line_offset else copy.copy(node)
                    single_import.names = [alias]
                    stack.append((single_import, branch))
            elif (magic := match_magic_call(node)) and magic.name in magics.WRAPPER_MAGICS:
                yield from self._split_wrapper_magic(
                    source_name, magic, line_offset + node.lineno - 1, branch
                )
            elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
                location = SourceLocation(
                    source_name, line_offset + node.lineno, lines[node.lineno - 1].strip()[:200]
                )
                yield self._compile_statement(
                    node, location, _extract_source(node, lines), line_offset, branch
                )

    def _split_wrapper_magic(
        self, source_name: str, magic: MagicCall, line_offset: int, main_guard_branch: bool | None
    ) -> Iterator[Statement]:
        """Yield the statements inside a wrapper `magic`, such as `%%time`."""
        yield from self.split_source(
            source_name,
            magics.strip_magic_options(magic.name, magic.line),
            line_offset,
            main_guard_branch,
        )
        yield from self.split_source(source_name, magic.cell, line_offset + 1, main_guard_branch)
        if magic.name == "capture":
            for name in filter(str.isidentifier, magic.line.split()):
                stub_assignment = f"{name} = get_ipython().run_line_magic('capture')"
                yield from self.split_source(
                    source_name, stub_assignment, line_offset, main_guard_branch
                )

    def _compile_statement(
        self,
        node: ast.stmt,
        location: SourceLocation,
        source: str,
        line_offset: int,
        main_guard_branch: bool | None,
    ) -> Statement:
        """Return the `Statement` for `node`, with a syntax error if it does not compile."""
        try:
            if line_offset:
                ast.increment_lineno(node, line_offset)
            module = ast.Module([node], [])
            flags = self._future_flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            code = compile(module, location.unit, "exec", flags, dont_inherit=True)
            self._future_flags |= code.co_flags & __future__.annotations.compiler_flag
            return _build_statement(node, code, location, source, main_guard_branch)
        except _PARSE_ERRORS as error:
            return _build_invalid_statement(location, source, error, main_guard_branch)


def _move_statement(statement: Statement, source_name: str) -> Statement:
    if statement.location.unit == source_name:
        return statement
    code = marshal.dumps(rename_code(marshal.loads(statement.code), source_name))
    return replace(statement, location=replace(statement.location, unit=source_name), code=code)


def _build_statement(
    node: ast.stmt,
    code: CodeType,
    location: SourceLocation,
    source: str,
    main_guard_branch: bool | None,
) -> Statement:
    """Return the `Statement` for the compiled `node`, with the names that it defines and uses."""
    nodes = group_nodes(node)
    defines = tuple(bindings.iter_defined_names(node))
    is_indented = source[:1].isspace()
    usage = analyze_usage(node, nodes, f"if True:\n{source}" if is_indented else source, defines)
    run_arguments = ""
    if "get_ipython" in usage.reads:  # a magic's code is inside a string
        usage = replace(usage, reads=tuple(dict.fromkeys(re.findall(r"\w+", source))))
        magic_calls = filter(None, map(match_magic_call, nodes[ast.Expr]))
        run_arguments = " ".join(magic.line for magic in magic_calls if magic.name == "run")
    return Statement(
        location,
        source,
        marshal.dumps(code),
        defines,
        bindings.classify_statement(node),
        tuple(bindings.iter_imported_modules(nodes)),
        main_guard_branch,
        usage=usage,
        run_arguments=run_arguments,
        needs_event_loop=bool(code.co_flags & inspect.CO_COROUTINE),
    )


def _extract_source(node: ast.stmt, lines: list[str]) -> str:
    """Return the text of `node`, with its decorators and its indentation."""
    first_line = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    is_first_on_line = lines[first_line - 1][: node.col_offset].isspace()
    start_column = 0 if is_first_on_line else node.col_offset
    assert node.end_lineno and node.end_col_offset is not None
    return extract_span(lines, Span(first_line, node.end_lineno, start_column, node.end_col_offset))


def _build_invalid_statement(
    location: SourceLocation, source: str, error: BaseException, main_guard_branch: bool | None
) -> Statement:
    """Return a `Statement` that holds the syntax `error`, and a guess at what `source` defines."""
    message = getattr(error, "msg", None) or "this statement is too long or too deeply nested"
    # Line numbers in the message are relative to the chunk, and not to the cell.
    message = re.sub(r" \(detected at line \d+\)| on line \d+", "", message)
    name = type(error).__name__ if isinstance(error, SyntaxError) else "SyntaxError"
    defines = bindings.guess_defined_names(source)
    syntax_error = f"{name}: {message}"[:300]
    usage = Usage(binds=defines)
    return Statement(
        location,
        source,
        b"",
        defines,
        main_guard_branch=main_guard_branch,
        syntax_error=syntax_error,
        usage=usage,
    )
