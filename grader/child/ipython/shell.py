"""The stub that `get_ipython()` returns. It emulates, ignores or reports each magic."""

import ast
import os
import re
import shlex
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from types import FrameType
from typing import Any, Protocol

from grader.child.ipython.shell_commands import can_write_files
from grader.model import magics
from grader.model.answers import UNRUN_SOURCE


class ShellHost(Protocol):
    """The loader in which magics take effect. A `requirement` is what the student's code needs."""

    def run_file(
        self, path: str, arguments: list[str], shares_namespace: bool, module_name: str
    ) -> None:
        """Run the file at `path` as `%run` does, with `arguments` in `sys.argv`."""

    def report_missed_write(self, requirement: str) -> None:
        """Report a skipped operation that may have written files."""

    def report_unknown_result(self, requirement: str) -> None:
        """Report a skipped operation whose result the running code may use."""

    def report_undeleted_names(self, requirement: str) -> None:
        """Report a skipped magic that would have deleted names."""

    def report_mismatch(self, requirement: str, exception: str = "") -> None:
        """Report a skipped operation that may affect any answer."""


class Shell:
    """Emulates IPython's shell. Student code sees its class name and public attributes."""

    def __init__(self, host: ShellHost, global_names: dict[str, Any]) -> None:
        self._host = host
        self.user_ns = self.user_global_ns = global_names
        self._directory_stack: list[str] = []
        self._previous_directory = os.curdir
        self._is_autoreload_enabled = False
        self._line_magics: dict[str, Callable[[str], Any]] = {
            "aimport": self._handle_aimport,
            "autoreload": self._handle_autoreload,
            "cd": self._handle_cd,
            "env": self._handle_env,
            "load_ext": self._handle_load_ext,
            "popd": self._handle_popd,
            "pushd": self._handle_pushd,
            "pwd": lambda _line: os.getcwd(),
            "pylab": self._handle_pylab,
            "reload_ext": self._handle_load_ext,
            "run": self._handle_run,
            "set_env": self._handle_env,
        }

    def run_line_magic(self, name: str, line: str = "", *_: Any) -> Any:
        return self._dispatch_line_magic(f"{name} {line}", sys._getframe(1))

    def magic(self, text: str) -> Any:
        """Run the line magic in `text`. Scripts exported from older notebooks call this."""
        return self._dispatch_line_magic(text, sys._getframe(1))

    def _dispatch_line_magic(self, text: str, caller_frame: FrameType) -> Any:
        """Run the line magic in `text`, ignore it, or report that grading cannot run it."""
        # Also `% time`, and a cell magic below a comment, which IPython takes for a line magic.
        name, _, line = text.lstrip("% ").partition(" ")
        line = line.strip()
        if name == "capture":
            self._host.report_unknown_result(
                "the output that %%capture keeps, which grading does not"
            )
            return None
        if name in magics.WRAPPER_MAGICS:
            return _evaluate_source(
                magics.strip_magic_options(name, line),
                caller_frame.f_globals,
                caller_frame.f_locals,
            )
        if name == "timeit":
            return self._handle_timeit(line, "", caller_frame)
        if name in self._line_magics:
            return self._line_magics[name](_expand_variables(line, caller_frame))
        if name in magics.SHELL_ALIASES:
            return self.system(f"{name} {line}")
        if name in ("sx", "system"):
            return self.getoutput(line)
        if name in magics.FILE_OUTPUT_MAGICS or (name == "store" and "-r" not in line.split()):
            self._host.report_missed_write(_describe_skipped(f"%{name}"))
        elif name in magics.NAME_DELETING_MAGICS:
            self._host.report_undeleted_names(_describe_skipped(f"%{name}"))
        elif name == "who_ls":
            self._host.report_unknown_result(_describe_skipped(f"%{name}"))
            return []
        elif name in ("load", "loadpy"):  # IPython only pastes the code into the cell
            self._host.report_mismatch(_describe_skipped(f"%{name}"), UNRUN_SOURCE)
        elif name not in magics.IGNORED_MAGICS:
            self._host.report_mismatch(_describe_skipped(f"%{name}"))
        return None

    def run_cell_magic(self, name: str, line: str, cell: str) -> None:
        """Run the cell magic `name`, ignore it, or report that grading cannot run it."""
        caller_frame = sys._getframe(1)
        words = line.split()
        if name == "script" and words:
            name = words[0]
        if name in magics.WRAPPER_MAGICS:
            _evaluate_source(cell, caller_frame.f_globals, caller_frame.f_locals)
        elif name == "timeit":
            self._handle_timeit(line, cell, caller_frame)
        elif name in ("writefile", "file"):
            self._handle_writefile(_expand_variables(line, caller_frame), cell)
        elif name in magics.SHELL_MAGICS and not {"--out", "--err", "--proc"} & set(words):
            self.system(cell)
        elif name not in (*magics.IGNORED_MAGICS, "false", "true", "echo"):  # these disable a cell
            self._host.report_mismatch(_describe_skipped(f"%%{name}"))

    def system(self, command: str) -> None:
        """Skip the shell `command`, and report it if it may write files."""
        if can_write_files(command):
            self._host.report_missed_write(_describe_skipped("a shell command"))

    def getoutput(self, command: str, *_: Any) -> list[str]:
        """Skip the shell `command`, report its output as unknown, and return no lines."""
        self.system(command)
        self._host.report_unknown_result(
            "the output of a shell command, which grading does not run"
        )
        return []

    def show_usage(self) -> None:
        """Ignore a cell that holds only `?`."""

    def __getattr__(self, name: str) -> Callable[..., None]:
        if name in ("set_next_input", "enable_matplotlib", "register_magics"):
            return lambda *_arguments, **_options: None
        # Code only tests whether these exist.
        if not name.startswith("_") and name not in ("kernel", "config"):
            self._host.report_mismatch(_describe_skipped(f"get_ipython().{name}"))
        raise AttributeError(f"IPython's {name} is not available during grading")

    def _handle_timeit(self, line: str, cell: str, caller_frame: FrameType) -> None:
        """Run the code once, for its side effects. Its assignments stay local, as in IPython."""
        code = magics.strip_magic_options("timeit", line)
        if re.search(r"(?:^|\s)-[a-z]*[ov]", line.removesuffix(code)):
            self._host.report_unknown_result(_describe_skipped("the timings of %timeit"))
        scope = {**caller_frame.f_globals, **caller_frame.f_locals}
        _evaluate_source(f"{code}\n{cell}", scope, scope)

    def _handle_run(self, line: str) -> None:
        """Emulate `%run`: find the file that `line` names, and have the host run it."""
        words, options = _split_arguments(line), set()
        while words and words[0].startswith("-"):
            options.add(words.pop(0))
        if not words:
            return
        target = words[0].replace(".", "/") if "-m" in options else words[0]
        candidates = (target + suffix for suffix in ("", ".py", ".ipy", ".ipynb"))
        path = next((candidate for candidate in candidates if os.path.isfile(candidate)), None)
        if path is None:
            self._host.report_mismatch(
                f"{target[:100]}, which %run names and which was not submitted"
            )
            return
        shares_namespace = "-i" in options or path.lower().endswith((".ipy", ".ipynb"))
        module_name = Path(path).stem if "-n" in options else "__main__"
        self._host.run_file(os.path.abspath(path), words[1:], shares_namespace, module_name)

    def _handle_cd(self, line: str) -> None:
        """Emulate `%cd`. An unreachable directory is reported as an environment failure."""
        target = line.removeprefix("-q").strip().strip("\"'").replace("\\ ", " ")
        directory = self._previous_directory if target == "-" else os.path.expanduser(target or "~")
        current_directory = os.getcwd()
        try:
            os.chdir(directory.replace("\\", "/"))
            os.listdir()  # sandboxed code can enter a directory that it cannot read
            self._previous_directory = current_directory
        except OSError:  # IPython also continues
            os.chdir(current_directory)
            self._host.report_missed_write(
                f"the directory {target[:100]}, which %cd cannot reach here"
            )

    def _handle_pushd(self, line: str) -> None:
        self._directory_stack.append(os.getcwd())
        self._handle_cd(line or os.curdir)

    def _handle_popd(self, _line: str) -> None:
        if self._directory_stack:
            os.chdir(self._directory_stack.pop())

    def _handle_env(self, line: str) -> Any:
        if not line:
            return dict(os.environ)
        name, separator, value = line.partition("=" if "=" in line else " ")
        if not separator:
            return os.environ[name]
        os.environ[name.strip()] = value.strip()
        return None

    def _handle_pylab(self, line: str) -> None:
        if "--no-import-all" not in line:
            exec("from pylab import *\nfrom numpy import *", self.user_ns)
        exec(_PYLAB_IMPORTS, self.user_ns)

    def _handle_load_ext(self, line: str) -> None:
        """Report a submitted extension.

        An installed one only adds magics, which are reported on use.
        """
        if os.path.exists(f"{line}.py"):
            self._host.report_mismatch(_describe_skipped(f"%load_ext {line[:100]}"))

    def _handle_autoreload(self, line: str) -> None:
        self._is_autoreload_enabled = line not in ("0", "off")

    def _handle_aimport(self, line: str) -> None:
        for module in line.replace(",", " ").split():
            if not module.startswith("-"):
                exec(f"import {module}", self.user_ns)

    def _handle_writefile(self, line: str, cell: str) -> None:
        words = _split_arguments(line)
        path = Path(words[-1]).expanduser()
        with path.open("a" if {"-a", "--append"} & set(words) else "w", encoding="utf-8") as file:
            file.write(cell)
        PathFinder.invalidate_caches()
        if self._is_autoreload_enabled and path.stem in sys.modules:
            self._host.report_mismatch(_describe_skipped(f"%autoreload of {path.name}"))


_PYLAB_IMPORTS = """import numpy, matplotlib
from matplotlib import mlab, pylab, pyplot
from IPython.core.pylabtools import figsize, getfigs
np, plt = numpy, pyplot"""


def _describe_skipped(operation: str) -> str:
    return f"{operation}, which grading does not run"


def _split_arguments(line: str) -> list[str]:
    # A backslash is Windows's separator far more often than an escape.
    return shlex.split(re.sub(r"\\(?! )", "/", line), comments=True)


def _expand_variables(line: str, caller_frame: FrameType) -> str:
    """Return `line` with `$name` and `{expression}` expanded, or unchanged if any of them fails."""
    if "$" in line or "{" in line:
        from IPython.utils.text import DollarFormatter

        with suppress(Exception):
            names = {**caller_frame.f_globals, **caller_frame.f_locals}
            return str(DollarFormatter().vformat(line, [], names))
    return line


def _evaluate_source(source: str, global_names: dict[str, Any], local_names: dict[str, Any]) -> Any:
    """Run `source`, and return the value of its last statement if that is an expression."""
    try:
        module = ast.parse(source.strip())
    except SyntaxError:  # it may hold further magics
        from IPython.core.inputtransformer2 import TransformerManager

        module = ast.parse(TransformerManager().transform_cell(source))
    last_statement = (
        module.body.pop() if module.body and isinstance(module.body[-1], ast.Expr) else None
    )
    exec(compile(module, "<magic>", "exec"), global_names, local_names)
    if isinstance(last_statement, ast.Expr):
        return eval(
            compile(ast.Expression(last_statement.value), "<magic>", "eval"),
            global_names,
            local_names,
        )
    return None
