"""The data files and code that an exercise provides to students."""

import ast
import inspect
import math
import sys
import textwrap
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from types import FrameType, ModuleType
from typing import Any

from grader.compare.formatting import format_as_code, list_imports
from grader.model.errors import CourseError
from grader.model.scopes import find_global_names, group_nodes
from grader.runtime import lazy
from grader.serialization import sources

DATA_SUFFIXES = {
    ".csv",
    ".tsv",
    ".txt",
    ".dat",
    ".json",
    ".npy",
    ".npz",
    ".mat",
    ".parquet",
    ".xlsx",
}
MAX_LITERAL_ENTRIES = 10_000  # of one array or table in a starter
NUMPY_IMPORT = "import numpy as np"


def get_declaring_frame() -> FrameType:
    """Return the frame of the module whose top level is running."""
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return frame


def get_declaring_module() -> dict[str, Any]:
    return get_declaring_frame().f_globals


def data(name: str) -> str:
    """Declare a file in the sheet's directory, to go beside the starter and every submission."""
    module = get_declaring_module()
    path = PurePosixPath(name)
    is_outside = path.is_absolute() or ".." in path.parts
    if is_outside or not (Path(module["__file__"]).parent / name).is_file():
        raise CourseError(f"there is no data file {name} in the sheet's directory")
    module.setdefault("__data__", []).append(path.as_posix())
    return name


def read_data_files(directory: Path, modules: Iterable[ModuleType]) -> dict[str, bytes]:
    """Return the data files that `modules` declare, and those in `directory` with a data suffix."""
    paths = (path.relative_to(directory) for path in directory.rglob("*") if path.is_file())
    names = {
        path.as_posix()
        for path in paths
        if path.suffix.lower() in DATA_SUFFIXES and not any(p[0] in "._" for p in path.parts)
    }
    names.update(name for module in modules for name in getattr(module, "__data__", ()))
    return {name: (directory / name).read_bytes() for name in sorted(names)}


def given[T](definition: T) -> T:
    """Declare a function, class or value that is in the starter, and is defined during grading."""
    if _is_defined_by_course(definition):
        definition.__given__ = True  # type: ignore[attr-defined]
    else:
        frame = get_declaring_frame()
        frame.f_globals.setdefault("__given_names__", []).extend(_find_given_names(frame))
    return definition


def _find_given_names(frame: FrameType) -> list[str]:
    """Return the names in the statement that `frame` runs: `X = given(...)`, or `given(X)`."""
    match [
        statement
        for statement in ast.walk(ast.parse(inspect.getsource(frame)))
        if isinstance(statement, ast.Assign | ast.AnnAssign | ast.Expr)
        and statement.lineno <= frame.f_lineno <= (statement.end_lineno or 0)
    ]:
        case [ast.Expr(ast.Call(args=[ast.Name(name)]))]:
            return [name]
        case [ast.Assign() | ast.AnnAssign() as assignment]:
            return list(find_global_names(ast.unparse(assignment), group_nodes(assignment)).binds)
    raise CourseError("a given value has no name: write it like `X = given(np.arange(3))`")


def list_provided_code(module: ModuleType) -> list[str]:
    """Return the statements that define what `module` declares with `given`, imported ones too."""
    names = vars(module).get("__given_names__", [])
    return [
        statement
        for name, value in vars(module).items()
        if name in names or (_is_defined_by_course(value) and "__given__" in vars(value))
        for statement in _build_code(name, value, [])
    ]


def list_mentioned_code(module: ModuleType, names: Collection[str]) -> tuple[list[str], list[str]]:
    """Return statements that define the data and own functions of `module` among `names`.

    The second list has an error message for each of them that cannot be written as code.
    """
    statements, errors = [], []
    for name, value in vars(module).items():
        if name in names and (
            _is_defined_by_course(value)
            or not (value is lazy.np or isinstance(value, ModuleType) or callable(value))
        ):
            try:
                statements += _build_code(name, value, [])
            except CourseError as error:
                errors.append(f"a prompt names `{name}`, but {error}")
    return statements, errors


def list_dependency_code(
    text: str, definition_object: Any, ancestors: Iterable[Any] = ()
) -> list[str]:
    """Return statements that define the names read by `text`, the source of `definition_object`."""
    return [
        statement
        for name, value in sources.resolve_free_names(text, definition_object).items()
        for statement in _build_code(name, value, [*ancestors, definition_object])
    ]


def _build_code(name: str, value: Any, ancestors: list[Any]) -> list[str]:
    """Return statements that bind `name` to `value`, unless it is one of `ancestors`."""
    if not _is_defined_by_course(value):
        return _build_binding_code(name, value)
    if value in ancestors:
        return []
    alias = [] if value.__name__ == name else [f"{name} = {value.__name__}"]
    return [*_build_definition_code(value, ancestors), *alias]


def _is_defined_by_course(value: Any) -> bool:
    is_definition = inspect.isfunction(value) or inspect.isclass(value)
    return is_definition and value.__module__.startswith(sources.COURSE_PACKAGE)


def _build_definition_code(definition_object: Any, ancestors: list[Any]) -> list[str]:
    """Return the source of `definition_object`, preceded by what it reads."""
    definition = sources.find_definition(definition_object)
    stripped = sources.strip_annotations(definition)
    text = ast.unparse(stripped)
    if isinstance(stripped, ast.Lambda):
        raise CourseError("the starter needs a lambda: define it with `def`")
    # The author's own layout and comments are kept, unless an annotation has to go.
    lines = sources.read_source_file(definition_object).split("\n")[
        definition.lineno - 1 : definition.end_lineno
    ]
    as_written = textwrap.dedent("\n".join(lines))
    if ast.unparse(ast.parse(as_written)) == text:
        text = as_written
    return [*list_dependency_code(text, definition_object, ancestors), text]


def _build_binding_code(name: str, value: Any) -> list[str]:
    """Return statements that bind `name` to `value`: an import or a literal."""
    if value is lazy.np or isinstance(value, ModuleType):
        module = "numpy" if value is lazy.np else value.__name__
        if module.startswith(sources.COURSE_PACKAGE):
            raise CourseError(f"the starter needs the module {name}: import its functions by name")
        return [f"import {module}" if module == name else f"import {module} as {name}"]
    if hasattr(value, "prompt"):  # an item, which the student defines
        return []
    if location := sources.find_import_location(value):
        statement = "from {} import {}".format(*location)
        return [statement if location[1] == name else f"{statement} as {name}"]
    return _build_literal_code(name, value)


def _build_literal_code(name: str, value: Any) -> list[str]:
    """Return the imports and the assignment that rebuild exactly the data `value`."""
    from grader.serialization import exact

    is_small = not hasattr(value, "shape") or math.prod(value.shape) <= MAX_LITERAL_ENTRIES
    code = format_as_code(value, is_exact=True) if is_small else ""
    statements = [*list_imports(code), f"{name} = {code}"]
    scope: dict[str, Any] = {}
    with suppress(NameError, SyntaxError, TypeError, ValueError):
        exec("\n".join(statements), scope)
        rebuilt = scope[name]
        is_pandas = hasattr(value, "equals")  # it rebuilds a range index as an equal list
        if value.equals(rebuilt) if is_pandas else exact.encode(value) == exact.encode(rebuilt):
            return statements
    raise CourseError(
        f"the starter needs {name}, which is too large or cannot be written as code: "
        "put it in a data file, and read that in a `@given` function"
    )
