"""Runs an instructor's notebook in this process, as a course's solution modules are run."""

import io
import linecache
import marshal
import os
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from grader.analysis.statements import split_program
from grader.evaluation.runtime_patches import restore_random_state
from grader.model.program import Statement
from grader.model.source_notebook import SourceNotebook
from grader.parsing.ipython import parse_cell
from grader.serialization.sources import COURSE_PACKAGE

Globals = dict[str, Any]


class _IgnoredShell:
    """What `get_ipython()` returns: magics and shell commands do nothing."""

    def __getattr__(self, name: str) -> Any:
        return lambda *_arguments, **_options: None


class NotebookRun:
    """The globals of the notebook `name`, and a temporary directory that holds its `files`."""

    def __init__(self, name: str, notebook: SourceNotebook, files: Mapping[str, bytes]) -> None:
        self._name, self._notebook = name, notebook
        self._directory = tempfile.TemporaryDirectory(prefix="grader-notebook-")
        for relative_path, data in files.items():
            path = Path(self._directory.name, relative_path)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        module = ModuleType(f"{COURSE_PACKAGE}{Path(self._directory.name).name}")
        sys.modules[module.__name__] = module
        self.values: Globals = vars(module)
        self.values.update(get_ipython=_IgnoredShell, display=lambda *_values, **_options: None)
        self._statements: dict[int, list[Statement]] = {}
        self._snapshots: dict[int, Globals] = {}

    def get_statements(self, index: int) -> list[Statement]:
        """Return the compiled statements of the cell at `index`."""
        if index not in self._statements:
            cell = self._notebook.cells[index]
            source_name, text = f"{self._name}, cell {cell.number}", cell.solution or ""
            self._statements[index] = split_program("", {source_name: text}).statements
            with suppress(SyntaxError):  # a function that a case holds is sent as its source
                lines = parse_cell(text)[1].splitlines(keepends=True)
                linecache.cache[source_name] = len(text), None, lines, source_name
        return self._statements[index]

    def execute_cell(
        self,
        index: int,
        values: Globals | None = None,
        on_success: Callable[[Statement], None] = lambda _: None,
    ) -> str:
        """Run every statement of the cell at `index`. Return the first error's message, or ""."""
        values, errors = self.values if values is None else values, []
        exec(self._notebook.seed_code, values)
        for statement in self.get_statements(index):
            try:
                if statement.syntax_error:
                    raise SyntaxError(statement.syntax_error)
                if statement.main_guard_branch is not False:
                    exec(marshal.loads(statement.code), values)
                    on_success(statement)
            except (Exception, SystemExit) as error:
                errors.append(f"{statement.location}: {type(error).__name__}: {error}")
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            for number in set(pyplot.get_fignums()) - self._outer_figures:
                pyplot.close(number)
        return next(iter(errors), "")

    def save_cell_end(self, index: int) -> None:
        self._snapshots[index] = dict(self.values)

    @contextmanager
    def enter_cell_end(self, index: int) -> Iterator[None]:
        """Bind the globals as they were after the cell at `index`, within the context."""
        outer = dict(self.values)
        self.replace_values(self._snapshots[index])
        try:
            with self.isolate():
                yield
        finally:
            self.replace_values(outer)

    def replace_values(self, values: Globals) -> None:
        self.values.clear()
        self.values.update(values)

    @contextmanager
    def isolate(self) -> Iterator[None]:
        """Keep the notebook's output, files, modules and settings from the rest of the process."""
        import numpy as np

        directory, outer_path, outer_stdin = self._directory.name, list(sys.path), sys.stdin
        outer_modules, pyplot = set(sys.modules), sys.modules.get("matplotlib.pyplot")
        self._outer_figures = set(pyplot.get_fignums() if pyplot else ())
        if not pyplot:
            os.environ["MPLBACKEND"] = "agg"  # or `show` would wait for a window to close
        sys.path.append(directory)
        sys.stdin = io.StringIO()
        try:
            with (
                chdir(directory),
                redirect_stdout(io.StringIO()),
                redirect_stderr(io.StringIO()),
                warnings.catch_warnings(action="ignore"),
                np.printoptions(),
                np.errstate(),
                restore_random_state(),
            ):
                yield
        finally:
            sys.path[:], sys.stdin = outer_path, outer_stdin
            for name in sys.modules.keys() - outer_modules:
                if (getattr(sys.modules[name], "__file__", None) or "").startswith(directory):
                    del sys.modules[name]
