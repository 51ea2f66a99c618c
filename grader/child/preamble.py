"""Runs a notebook's set-up cells in a fork server, so that each child starts after them."""

import gc
import marshal
import math
import os
import signal
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType, ModuleType

from grader.child.figures import recorder
from grader.child.loading.local_modules import LocalModuleFinder
from grader.evaluation import runtime_patches
from grader.evaluation.version_changes import watch_chained_assignment
from grader.model.code_objects import rename_code
from grader.model.program import Statement
from grader.model.protocol import PreamblePlan


class UnsharableCellError(Exception):
    """A cell did something that a forked child would not inherit, or would have to report."""


@dataclass(frozen=True)
class PreambleState:
    """What the `cells` left behind, beside the state that a fork copies by itself."""

    cells: list[list[Statement]]
    module: ModuleType
    functions: list[FunctionType]  # those that the cells defined
    requested_modules: set[str]
    random_state: bytes  # `random` reseeds itself after a fork
    cpu_seconds: float

    def adopt(self, statements_by_cell: list[list[Statement]]) -> None:
        """Continue in a child, as if it had run the student's `statements_by_cell` itself."""
        names: Mapping[str, str] = {
            original.location.unit: own.location.unit
            for cell, own_cell in zip(self.cells, statements_by_cell, strict=True)
            for original, own in zip(cell, own_cell, strict=True)
        }
        for function in self.functions:
            function.__code__ = rename_code(function.__code__, names[function.__code__.co_filename])
        runtime_patches.set_random_state(self.random_state)


def run_preamble(plan: PreamblePlan, report_cell: Callable[[], object]) -> PreambleState:
    """Run the cells of `plan`, and call `report_cell` after each. Any exception is fatal."""
    if sys.platform != "linux":
        raise NotImplementedError
    signal.alarm(math.ceil(min(plan.limits.statement_seconds, plan.limits.loading_seconds)))
    start_time, directory, problems = time.process_time(), plan.submission_directory, list[object]()
    finder = LocalModuleFinder(directory, {}, lambda *_: None, problems.append)
    module = sys.modules["__main__"] = ModuleType("__main__")
    runtime_patches.set_home_directory(plan.scratch_directory)
    runtime_patches.apply_session_patches(runtime_patches.OutputCapture(0), problems.append, True)
    runtime_patches.reset_random_state()
    vars(os)["system"] = problems.append
    sys.meta_path.insert(0, finder)
    sys.path.append(directory)
    with chdir(directory):
        initial_state = _describe_unshared_state(plan.scratch_directory)
        for index, cell in enumerate(plan.cells):
            recorder.enter_cell(str(index))
            for statement in cell:
                finder.evict_shadowed_modules(statement.imports)
                runtime_patches.disable_interactive_plots()
                exec(marshal.loads(statement.code), vars(module))
                watch_chained_assignment(problems.append)
            if problems or _describe_unshared_state(plan.scratch_directory) != initial_state:
                raise UnsharableCellError
            report_cell()
    recorder.enter_cell("")
    sys.meta_path.remove(finder)
    sys.path.pop()
    signal.alarm(0)
    names = {statement.location.unit for cell in plan.cells for statement in cell}
    functions = [
        value
        for value in gc.get_objects()
        if type(value) is FunctionType and value.__code__.co_filename in names
    ]
    gc.freeze()
    return PreambleState(
        plan.cells,
        module,
        functions,
        finder.requested_modules,
        runtime_patches.encode_random_state(),
        time.process_time() - start_time,
    )


def _describe_unshared_state(scratch_directory: str) -> tuple[object, ...]:
    """Return the files, descriptors, threads and search paths, none of which a cell may change."""
    files = {path: path.lstat().st_mtime_ns for path in Path(scratch_directory).rglob("*")}
    counts = [len(os.listdir(f"/proc/self/{name}")) for name in ("fd", "task")]
    return files, counts, os.getcwd(), list(sys.path), os.times().children_user
