"""Imports a course's modules under a private name.

Inside a course, `exercises` and `solutions` mean its own directories. Outside they mean nothing, so
two courses, and a student's own `solutions.py`, can share one interpreter.
"""

import ast
import builtins
import sys
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, resolve_name
from itertools import count
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from grader.course.formats.annotations import defer_annotations
from grader.model.errors import CourseError
from grader.model.graph import find_reachable
from grader.serialization.sources import COURSE_PACKAGE

_package_numbers = count()


class _Loader(SourceFileLoader):
    course_builtins: dict[str, Any]
    compiled: dict[str, CodeType | None]  # by path, since each variant imports a module again

    def get_code(self, fullname: str) -> CodeType | None:
        if self.path not in self.compiled:
            if sys.version_info < (3, 14):  # pip's bytecode has the annotations as written
                tree = defer_annotations(ast.parse(self.get_data(self.path), self.path))
                self.compiled[self.path] = compile(tree, self.path, "exec", dont_inherit=True)
            else:
                self.compiled[self.path] = super().get_code(fullname)
        return self.compiled[self.path]

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self.course_builtins
        super().exec_module(module)


class Importer:
    """Imports the modules under one course's `root`, as a finder on `sys.meta_path`."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._package = f"{COURSE_PACKAGE}{next(_package_numbers)}"
        self._builtins = {**vars(builtins), "__import__": self._import}
        self._compiled: dict[str, CodeType | None] = {}
        self._importers: dict[str, set[str]] = {}  # of each module, by names within the course
        spec = ModuleSpec(self._package, None, is_package=True)
        spec.submodule_search_locations = [str(root)]
        sys.modules[self._package] = module_from_spec(spec)
        sys.meta_path.insert(0, self)

    @property
    def modules(self) -> dict[str, ModuleType]:
        """The modules that have been imported, without packages, by their names in the course."""
        prefix = f"{self._package}."
        return {
            name.removeprefix(prefix): module
            for name, module in list(sys.modules.items())
            if name.startswith(prefix) and not hasattr(module, "__path__")
        }

    def fork(self, changed: Iterable[str], extra_builtins: dict[str, Any]) -> "Importer":
        """Return an importer that imports the `changed` modules and their importers again.

        It shares every other module that this one has imported.
        """
        fork = Importer(self._root)
        fork._builtins.update(extra_builtins)
        fork._compiled = self._compiled
        stale = set(find_reachable(changed, [{n: list(by) for n, by in self._importers.items()}]))
        for name, module in self.modules.items():
            if name not in stale:
                import_module(f"{fork._package}.{name.rpartition('.')[0]}")
                sys.modules[f"{fork._package}.{name}"] = module
        return fork

    def has_imported(self, module: ModuleType) -> bool:
        """Return whether `module` is this importer's own, and not shared with it."""
        return module.__name__.partition(".")[0] == self._package

    def close(self) -> None:
        """Unload this importer's modules, so that their memory is freed."""
        sys.meta_path.remove(self)
        for name in [name for name in sys.modules if name.partition(".")[0] == self._package]:
            module = sys.modules.pop(name)
            if module.__name__ == name:
                vars(module).clear()

    def load(self, path: Path) -> ModuleType:
        """Import and return the course's module at `path`."""
        parts = *path.parts[len(self._root.parts) : -1], path.stem
        with self.locate_errors():
            return import_module(".".join([self._package, *parts]))

    @contextmanager
    def locate_errors(self, default_location: str = "") -> Iterator[None]:
        """Turn an exception into a `CourseError` that names the course's file and line.

        `default_location` is used if no frame of the traceback is in the course.
        """
        try:
            yield
        except Exception as error:
            frames = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
            if isinstance(error, SyntaxError):
                frames.append((error.filename or "", error.lineno))
            course_locations = [
                self.format_location(*frame)
                for frame in frames
                if self._root in Path(frame[0]).parents
            ]
            description = str(error)
            if not isinstance(error, CourseError):
                description = f"{type(error).__name__}: {description}"
            location = course_locations[-1] if course_locations else default_location
            message = f"{location}: {description}" if location else description
            raise CourseError(message.replace(f"{self._package}.", "")) from error

    def format_location(self, filename: str, line: int | None) -> str:
        path = Path(filename)  # or the source name of a notebook's cell
        name = path.relative_to(self._root).as_posix() if self._root in path.parents else path.name
        return f"{name}, line {line}"

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith(f"{self._package}."):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin:
            spec.loader = loader = _Loader(name, spec.origin)
            loader.course_builtins, loader.compiled = self._builtins, self._compiled
        return spec

    def _import(
        self, name: str, scope: Any = None, local: Any = None, names: Any = (), level: int = 0
    ) -> ModuleType:
        """Import as `__import__` does, with `exercises` and `solutions` meaning this course's."""
        top = name.partition(".")[0]
        if not level and top not in ("exercises", "solutions"):
            return builtins.__import__(name, scope, local, names, level)
        full_name = (
            resolve_name("." * level + name, scope["__package__"])
            if level
            else f"{self._package}.{name}"
        )
        module = builtins.__import__(full_name, scope, local, names)
        importer = scope["__name__"].partition(".")[2]
        for imported in (full_name, *(f"{full_name}.{member}" for member in names or ())):
            self._importers.setdefault(imported.partition(".")[2], set()).add(importer)
        return module if names else sys.modules[f"{self._package}.{top}"]
