"""Imports a student's own modules, so that they too run one statement at a time."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from itertools import takewhile
from pathlib import Path, PureWindowsPath
from types import ModuleType

from grader.child.loading.module_stubs import find_stub_spec
from grader.model.program import Program

LoadFunction = Callable[[Program, ModuleType], None]
_ENGINE_PACKAGES = {"grader", "msgspec", "numpy"}  # a student's module never shadows these


class LocalModuleFinder:
    """A `sys.meta_path` finder that prefers submitted modules to installed ones."""

    def __init__(
        self,
        submission_directory: str,
        local_modules: Mapping[str, Program],
        load: LoadFunction,
        report_mismatch: Callable[[str], None],
    ) -> None:
        self.entry_point_directory = submission_directory
        self.requested_modules: set[str] = set()  # every name passed to `find_spec`
        self._submission_directory, self._load, self._report_mismatch = (
            submission_directory,
            load,
            report_mismatch,
        )
        self._library_paths = sys.path.copy()
        self._programs = {
            os.path.normpath(f"{submission_directory}/{path}"): program
            for path, program in local_modules.items()
        }
        self._submitted_contents = {path: _read_file(path) for path in self._programs}

    def find_program(self, path: str) -> Program | None:
        """Return the parsed program at `path`, or None if there is none or its file has changed."""
        if path in self._programs and _read_file(path) == self._submitted_contents[path]:
            return self._programs[path]
        return None

    def evict_shadowed_modules(self, imports: Iterable[str]) -> None:
        """Unload each package in `imports` that has the name of a submitted module."""
        for name in {imported.partition(".")[0] for imported in imports} - _ENGINE_PACKAGES:
            loaded_path = getattr(sys.modules.get(name), "__file__", None)
            if (
                loaded_path
                and not loaded_path.startswith(self._submission_directory)
                and self._find_local_spec(name, None)
            ):
                for module in [key for key in sys.modules if key.partition(".")[0] == name]:
                    del sys.modules[module]

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        self.requested_modules.add(name)
        spec = self._find_local_spec(name, path)
        if spec and spec.origin and (program := self.find_program(spec.origin)):
            spec.loader = _ProgramLoader(name, spec.origin, program, self._load)
        return spec or find_stub_spec(name)

    def list_hidden_modules(self, imports: Iterable[str]) -> list[str]:
        """Return the submitted modules in `imports` that Python's or the engine's hide."""
        names = {module.partition(".")[0] for module in imports}
        reserved_names = (
            name for name in names if name in sys.stdlib_module_names or name in _ENGINE_PACKAGES
        )
        return sorted(name for name in reserved_names if self._find_submitted_spec(name, None))

    def _find_local_spec(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        """Return the spec of the submitted module `name`, unless it is a standard module."""
        return None if name in sys.stdlib_module_names else self._find_submitted_spec(name, path)

    def _find_submitted_spec(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        """Return the spec of the module `name` among the submitted files on `path`, or None."""
        if not path:
            roots = self._list_search_roots()
            path = [*roots, *self._guess_module_directory(name, roots)]
        submitted_directories = [
            directory for directory in path if directory.startswith(self._submission_directory)
        ]
        directories = [
            directory
            for directory in submitted_directories
            if _can_contain_module(directory, name.rpartition(".")[2])
        ]
        spec = PathFinder.find_spec(name, directories) if directories else None
        return spec if spec and spec.origin else None

    def _list_search_roots(self) -> list[str]:
        """Return the directories in which to look for a top-level module, in order.

        They are those prepended to `sys.path`, the working directory (since a notebook's imports
        follow `%cd`), and that of the entry point.
        """
        with suppress(OSError):
            prepended_entries = takewhile(lambda entry: entry != self._library_paths[0], sys.path)
            directories = [
                os.path.abspath(entry) for entry in prepended_entries if isinstance(entry, str)
            ]
            return [*dict.fromkeys([*directories, os.getcwd(), self.entry_point_directory])]
        return [self.entry_point_directory]

    def _guess_module_directory(self, module: str, roots: list[str]) -> list[str]:
        """Return the submitted directory that a nonexistent `sys.path` entry refers to, in a list.

        It must have the entry's base name, and hold the only copy of `module`, since another copy
        might be a backup. Any match by name is reported as an environment mismatch.
        """
        added_paths = [
            entry
            for entry in sys.path
            if isinstance(entry, str) and entry not in self._library_paths
        ]
        missing_names = {
            PureWindowsPath(entry).name for entry in added_paths if not os.path.exists(entry)
        }
        if not missing_names:
            return []
        file_names = {module, f"{module}.py"}
        walk = os.walk(self._submission_directory)
        containing_directories = [
            directory
            for directory, subdirectories, files in walk
            if file_names & {*subdirectories, *files}
        ]
        searched_directories = {*roots, *map(os.path.abspath, added_paths)}
        matches = [
            directory
            for directory in containing_directories
            if os.path.basename(directory) in missing_names
            and directory not in searched_directories
        ]
        if matches:
            relative_path = os.path.relpath(matches[0], self._submission_directory)
            self._report_mismatch(
                f"a directory of your own machine for {module}, which may be {relative_path}"
            )
        return matches if len(containing_directories) == 1 else []


def _can_contain_module(directory: str, module: str) -> bool:
    """Return False if `directory` cannot contain `module`. It is far faster than `PathFinder`."""
    try:
        return any(entry.startswith(module) for entry in os.listdir(directory))
    except OSError:  # such as a path inside a zip archive
        return True


def _read_file(path: str) -> bytes | None:
    try:
        return Path(path).read_bytes()
    except OSError:
        return None


class _ProgramLoader(SourceFileLoader):
    """Executes a module by passing its parsed `program` to `load`."""

    def __init__(self, name: str, path: str, program: Program, load: LoadFunction) -> None:
        super().__init__(name, path)
        self._program, self._load = program, load

    def exec_module(self, module: ModuleType) -> None:
        self._load(self._program, module)
