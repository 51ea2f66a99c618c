"""A course's functions and classes as source, which any Python can run without the course."""

import ast
import copy
import inspect
import linecache
import sys
from functools import cache
from types import CodeType
from typing import Any, NamedTuple

from grader.model.scopes import find_global_names, group_nodes

Definition = ast.FunctionDef | ast.Lambda | ast.ClassDef
SOURCE_FILENAME = "<course>"  # the file name of code that was sent as source
COURSE_PACKAGE = "_course_"  # the start of the private name under which a course is imported


class Source(NamedTuple):
    text: str  # a definition, or a lambda
    name: str  # what it defines
    names: dict[str, Any]  # what it reads from outside itself
    defaults: tuple[Any, ...] | None = None
    keyword_defaults: dict[str, Any] | None = None

    def build(self) -> Any:
        """Execute the source, and return the function or class that it defines."""
        namespace = {**self.names, "__name__": SOURCE_FILENAME}
        text = self.text if self.name else f"_ = {self.text}"
        exec(compile(text, SOURCE_FILENAME, "exec"), namespace)
        built = namespace[self.name or "_"]
        if inspect.isfunction(built):
            built.__defaults__, built.__kwdefaults__ = self.defaults, self.keyword_defaults
        built.__source__ = self
        return built


def find_import_location(value: Any) -> tuple[str, str] | None:
    """Return the module and name under which a library exports `value`, or None."""
    name = getattr(value, "__name__", "")
    for module in (getattr(value, "__module__", None) or "", "numpy", "scipy.special"):
        is_library = module in sys.modules and not module.startswith(COURSE_PACKAGE)
        if is_library and name and getattr(sys.modules[module], name, None) is value:
            return module, name
    return None


def extract_source(value: Any) -> Source:
    """Return the source of the function or class `value`, with the values that it reads."""
    if "__source__" in vars(value):
        source: Source = value.__source__
        return source
    node = strip_annotations(find_definition(value))
    is_class = isinstance(node, ast.ClassDef)
    if not isinstance(node, ast.ClassDef):  # the defaults were evaluated once, and travel as data
        node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    if isinstance(node, ast.FunctionDef):
        node.decorator_list = []
    text = ast.unparse(node)
    names = resolve_free_names(text, value)
    if is_class:
        return Source(text, value.__name__, names)
    return Source(text, getattr(node, "name", ""), names, value.__defaults__, value.__kwdefaults__)


def resolve_free_names(text: str, value: Any) -> dict[str, Any]:
    """Return the global and enclosing names that `text`, the source of `value`, reads."""
    if inspect.isclass(value):
        scope = vars(sys.modules[value.__module__])
    else:
        cells = zip(value.__code__.co_freevars, value.__closure__ or (), strict=True)
        scope = value.__globals__ | {name: cell.cell_contents for name, cell in cells}
    read = find_global_names(text, group_nodes(ast.parse(text))).reads
    names = (name for name in read if name in scope and not name.startswith("__"))
    return {name: scope[name] for name in names if scope[name] is not value}


def read_source_file(value: Any) -> str:
    """Return the text of the file that defines the function or class `value`."""
    name = inspect.getfile(value)
    linecache.checkcache(name)
    return "".join(linecache.getlines(name))


@cache
def _parse_definitions(text: str) -> list[Definition]:
    return [node for node in ast.walk(ast.parse(text)) if isinstance(node, Definition)]


def get_first_line(node: ast.stmt | ast.expr) -> int:
    """Return the line on which `node` starts, counting its decorators."""
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])


def find_definition(value: Any) -> Definition:
    """Return the syntax tree of the function, lambda or class `value`."""
    nodes = _parse_definitions(read_source_file(value))
    candidates: list[Definition]
    if inspect.isclass(value):
        candidates = [n for n in nodes if isinstance(n, ast.ClassDef) and n.name == value.__name__]
    else:
        code = value.__code__
        candidates = [
            node
            for node in nodes
            if get_first_line(node) == code.co_firstlineno
            and getattr(node, "name", "<lambda>") == code.co_name
        ]
    if not candidates:
        raise TypeError(f"the source of {value.__name__} cannot be found; define it in a file")
    if len(candidates) == 1 or inspect.isclass(value):
        return candidates[-1]
    # Of the lambdas on one line, the innermost whose body holds most of this one's instructions.
    return max(
        reversed(candidates), key=lambda node: _count_instructions_in_body(node, value.__code__)
    )


def _count_instructions_in_body(node: Any, code: CodeType) -> int:
    start = node.body.lineno, node.body.col_offset
    end = node.body.end_lineno, node.body.end_col_offset
    spans = (span for span in code.co_positions() if None not in span)
    return sum(
        start <= (top, left) and (bottom, right) <= end for top, bottom, left, right in spans
    )


def strip_annotations(definition: Definition) -> Definition:
    """Return a copy of `definition` without its annotations and its `@given` decorator."""
    stripped = copy.deepcopy(definition)
    for node in ast.walk(stripped):
        if isinstance(node, ast.arg):
            node.annotation = None
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            kept = (d for d in node.decorator_list if ast.unparse(d).split(".")[-1] != "given")
            node.decorator_list = list(kept)
    return stripped
