"""Replaces modules that cannot work during grading with stubs that give the same results."""

from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any


def find_stub_spec(name: str) -> ModuleSpec | None:
    """Return the spec of the stub for the module `name`, or None if it needs none."""
    if name == "tqdm.notebook" and not find_spec("ipywidgets"):
        return ModuleSpec(name, _TextProgressBarLoader())
    if name == "concurrent.futures.interpreter":  # the sandbox cannot start an interpreter
        return ModuleSpec(name, _ThreadPoolLoader())
    return None


class _ThreadPoolLoader(Loader):
    """Provides `InterpreterPoolExecutor` as a thread pool."""

    def exec_module(self, module: ModuleType) -> None:
        threads = import_module("concurrent.futures.thread")
        vars(module).update(
            InterpreterPoolExecutor=threads.ThreadPoolExecutor,
            BrokenInterpreterPool=threads.BrokenThreadPool,
        )


class _TextProgressBarLoader(Loader):
    """Provides `tqdm.notebook` as text progress bars."""

    def exec_module(self, module: ModuleType) -> None:
        tqdm_std: Any = import_module("tqdm.std")
        vars(module).update(
            tqdm=tqdm_std.tqdm,
            tqdm_notebook=tqdm_std.tqdm,
            trange=tqdm_std.trange,
            tnrange=tqdm_std.trange,
        )
