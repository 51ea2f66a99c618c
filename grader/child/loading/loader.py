"""Runs a student's files one statement at a time, so that a failure does not stop the rest."""

import marshal
import os
import re
import runpy
import sys
import threading
import time
from collections.abc import Callable, Collection
from types import ModuleType

from msgspec.structs import replace

from grader.analysis.usage import get_root_name
from grader.child.ipython.shell import Shell
from grader.child.loading.execution import execute_code
from grader.child.loading.local_modules import LocalModuleFinder
from grader.child.loading.taint import TaintTracker
from grader.child.loading.value_history import ValueHistory
from grader.child.preamble import PreambleState
from grader.child.reporting import Reporter
from grader.evaluation import runtime_patches
from grader.evaluation.clock import CpuClock
from grader.evaluation.evaluator import Namespace
from grader.evaluation.failures import (
    FailureDescriber,
    is_resource_exhaustion,
    to_environment_failure,
)
from grader.evaluation.version_changes import find_syntax_version, watch_chained_assignment
from grader.model.answers import Failure
from grader.model.program import Program, SourceLocation, Statement, index_steps
from grader.model.protocol import EnvironmentMismatch, Plan, StatementFailed

_OUT_OF_TIME_MESSAGE = (
    "was not run, nor were some later statements, because too many others ran long or crashed"
)
_NAME_EXISTENCE_TEST = re.compile(
    r"NameError|except(?: Exception)?:|\b(?:dir|globals|locals|vars)\(\)"
)
_DYNAMIC_IMPORT = re.compile(r"""(?:import_module|__import__)\(\s*["'](\w+)""")
IndexHook = Callable[[int, Namespace], None]


class Loader:
    """Executes programs, and records each name's definition or failure.

    It also implements `ShellHost` for the shell of each namespace.
    """

    def __init__(
        self, plan: Plan, reporter: Reporter, clock: CpuClock, describer: FailureDescriber
    ) -> None:
        self._plan, self._reporter = plan, reporter
        self._clock, self._describer = clock, describer
        # With checkpoints, a later cell may reuse a name, so no binding protects an earlier one.
        self._item_names = {
            name
            for entry_point in plan.entry_points
            for name in entry_point.names
            if not entry_point.checkpoints
        }
        self._start_time = time.process_time()
        # Of the first statement skipped for lack of time.
        self.out_of_time_failure: Failure | None = None
        self.finder = LocalModuleFinder(
            plan.submission_directory,
            plan.local_modules,
            self._load_local_module,
            self.report_mismatch,
        )
        self.taint = TaintTracker(
            plan.graph, index_steps(plan.programs), self.finder.requested_modules
        )
        self.value_history = ValueHistory()
        self.completed_steps: list[tuple[str, Namespace]] = []
        self.module_failures: dict[str, Failure] = {}
        self.item_functions: dict[str, object] = {}  # the last callable bound to each item
        self._program_stack: list[tuple[Program, Namespace]] = []
        self._initial_thread_count = threading.active_count()
        self._current_location: SourceLocation | None = None
        self._unknown_result: Failure | None = None
        self._preamble_module: ModuleType | None = None
        self._preamble_steps: set[str] = set()

    def adopt_preamble(self, preamble: PreambleState) -> None:
        """Load the entry point into the module of `preamble`, without running its cells again."""
        program = self._plan.entry_points[0].program
        cells = self._plan.preamble_indices[: len(preamble.cells)]
        preamble.adopt([[program.statements[index] for index in cell] for cell in cells])
        self._preamble_module = preamble.module
        self._preamble_steps = {program.format_step_id(index) for cell in cells for index in cell}
        self._start_time -= preamble.cpu_seconds
        self.finder.requested_modules.update(preamble.requested_modules)

    def load_entry_point(
        self, program: Program, skipped_indices: Collection[int], on_index: IndexHook
    ) -> Namespace:
        """Run the provided code and then `program` as `__main__`, and return their namespace.

        `on_index` is called before each statement of `program`, and after the last.
        """
        path = os.path.normpath(f"{self._plan.submission_directory}/{program.path}")
        self.finder.entry_point_directory = os.path.dirname(path)
        os.chdir(self.finder.entry_point_directory)
        sys.path.append(self.finder.entry_point_directory)
        sys.argv = [os.path.basename(path)]
        module = sys.modules["__main__"] = self._preamble_module or ModuleType("__main__")
        module.__file__ = path
        namespace = self._create_namespace(module)
        if self._plan.provided_code:
            self._load_program(self._plan.provided_code, namespace)
        self._load_program(program, namespace, skipped_indices, on_index)
        self._current_location = None
        on_index(len(program.statements), namespace)
        return namespace

    def pop_unknown_result(self) -> Failure | None:
        """Return and clear the failure that is recorded when code receives a stubbed result."""
        failure, self._unknown_result = self._unknown_result, None
        return failure

    def restart_if_degraded(self, failure: Failure) -> None:
        """Request a fresh process if `failure` exhausted a resource, or left threads running.

        Threads that outlive a timeout would consume the CPU time of later steps.
        """
        has_leftover_threads = (
            failure.kind == "timeout" and threading.active_count() > self._initial_thread_count
        )
        if has_leftover_threads or is_resource_exhaustion(failure):
            self._reporter.request_restart()

    def run_file(
        self, path: str, arguments: list[str], shares_namespace: bool, module_name: str
    ) -> None:
        program = self.finder.find_program(path)
        caller_namespace = (
            self._program_stack[-1][1] if self._program_stack else self.taint.namespaces[0]
        )
        if any(program is running for running, _ in self._program_stack):
            return  # a file that runs itself would never end
        original_argv, sys.argv = sys.argv, [path, *arguments]
        sys.path.append(os.path.dirname(path))
        try:
            if program and shares_namespace:
                self._load_nested(program, caller_namespace)
            elif program:
                module = ModuleType(module_name)
                module.__file__ = path
                script_namespace = self._create_namespace(module)
                self._load_nested(program, script_namespace)
                self._merge_namespace(script_namespace, caller_namespace)
            elif path.endswith(".py"):  # written since the submission was split into statements
                script_globals = runpy.run_path(
                    path, caller_namespace.values if shares_namespace else None, module_name
                )
                self._merge_namespace(Namespace(script_globals), caller_namespace)
            else:
                self.report_mismatch(
                    f"{os.path.basename(path)[:100]}, which %run names and cannot read"
                )
        finally:
            sys.argv = original_argv

    def report_missed_write(self, requirement: str) -> None:
        self._describer.missed_write = self.taint.stale_files_failure = (
            self._build_environment_failure(requirement)
        )

    def report_unknown_result(self, requirement: str) -> None:
        self._unknown_result = self._build_environment_failure(requirement)

    def report_undeleted_names(self, requirement: str) -> None:
        """Report a mismatch if a running program tests whether a name exists."""
        statements = (
            statement for program, _ in self._program_stack for statement in program.statements
        )
        if any(_NAME_EXISTENCE_TEST.search(statement.source) for statement in statements):
            self.report_mismatch(requirement)

    def report_mismatch(self, requirement: str, exception: str = "") -> None:
        self._reporter.send_once(
            EnvironmentMismatch(
                replace(self._build_environment_failure(requirement), exception=exception)
            )
        )

    def _build_environment_failure(self, requirement: str) -> Failure:
        return Failure(
            "environment",
            self._describer.sanitize_text(f"needs {requirement}"),
            self._current_location,
        )

    def _create_namespace(self, module: ModuleType) -> Namespace:
        namespace = Namespace(vars(module))
        self.taint.namespaces.append(namespace)
        # Not a builtin, since libraries would then assume a complete IPython.
        shell = Shell(self, namespace.values)
        namespace.values["get_ipython"] = lambda: shell
        return namespace

    def _merge_namespace(self, source: Namespace, target: Namespace) -> None:
        """Copy the names of a script's namespace `source` into `target`, as `%run` does.

        A blank in `source` does not replace an answer in `target`.
        """
        for name in {*source.values, *source.failures} - {"get_ipython"}:
            would_erase_answer = (
                name in self._item_names and target.has_value(name) and not source.has_value(name)
            )
            if name.startswith("__") or (would_erase_answer and name not in source.failures):
                continue
            target.copy_binding(name, source)

    def _load_local_module(self, program: Program, module: ModuleType) -> None:
        namespace = self._create_namespace(module)
        self._load_nested(program, namespace)
        self.module_failures.update(namespace.failures)

    def _load_nested(self, program: Program, namespace: Namespace) -> None:
        """Run `program` from within a statement, and then restore the current step and location."""
        with self._reporter.suspend_step():
            location = self._current_location
            self._load_program(program, namespace)
            self._current_location = location

    def _load_program(
        self,
        program: Program,
        namespace: Namespace,
        skipped_indices: Collection[int] = (),
        on_index: IndexHook | None = None,
    ) -> None:
        """Run the statements of `program` in `namespace`, except those at `skipped_indices`."""
        is_main = namespace.values.get("__name__") == "__main__"
        get_ipython = namespace.values.get("get_ipython")
        self._program_stack.append((program, namespace))
        exited_source_name, protected_names = "", set[str]()
        try:
            for index, statement in enumerate(program.statements):
                if on_index:
                    on_index(index, namespace)
                if index in skipped_indices or statement.main_guard_branch not in (None, is_main):
                    continue
                if statement.role == "placeholder" and self._is_answered(statement, namespace):
                    continue
                changed_names = {
                    *statement.usage.binds,
                    *map(get_root_name, statement.usage.mutates),
                }
                if (
                    statement.location.unit == exited_source_name
                    and changed_names & protected_names
                ):
                    continue  # code after exit() may add an answer, but not replace one
                step = program.format_step_id(index)
                if program is not self._plan.provided_code and not self._has_time_for(
                    step, statement
                ):
                    self._record_out_of_time(step, statement)
                    continue
                self.value_history.record_values(statement, namespace)
                self._describer.completed_in_notebook = (
                    statement.location.unit in program.completed_in_order
                )
                failure = self._plan.excluded_steps.get(step) or self._execute_statement(
                    step, statement, namespace
                )
                self._describer.completed_in_notebook = False
                self._describer.has_star_import |= statement.defines == ("*",)
                watch_chained_assignment(self.report_unknown_result)
                if failure and statement.location.unit in program.completed_cells:
                    failure = to_environment_failure(failure) or failure
                if failure and failure.exception == "SystemExit":
                    exited_source_name, protected_names = (
                        statement.location.unit,
                        self._collect_answer_names(namespace),
                    )
                self._record_definitions(step, statement, failure, namespace)
                if statement.role == "import" and {"get_ipython", "*"} & {*statement.defines}:
                    namespace.values["get_ipython"] = get_ipython
        finally:
            self._program_stack.pop()

    def _collect_answer_names(self, namespace: Namespace) -> set[str]:
        """Return the items that are answered so far, and the names that their functions read."""
        items = filter(namespace.has_value, self._item_names)
        definitions = (
            definition for item in items for definition in self.taint.find_definitions(item)
        )
        return {name for name, statement, _ in definitions if statement.role != "import"}

    def _is_answered(self, statement: Statement, namespace: Namespace) -> bool:
        """Return whether an item that `statement` defines already has a value or a failure."""
        names = self._item_names.intersection(statement.defines)
        return any(namespace.has_value(name) or name in namespace.failures for name in names)

    def _record_definitions(
        self, step: str, statement: Statement, failure: Failure | None, namespace: Namespace
    ) -> None:
        """Record `statement`, and its `failure` if any, for each name that it defines."""
        if not failure:
            self.completed_steps.append((step, namespace))
        elif failure.is_external:
            self.taint.record_failure(step, failure, namespace)
        for name in statement.defines:
            namespace.statements[name] = statement
            if failure:
                namespace.failures[name] = failure
                continue
            if name != "*":  # one star import does not supply the names of another that failed
                namespace.failures.pop(name, None)
            value = namespace.values.get(name)
            if statement.role == "placeholder":
                namespace.placeholders[name] = value
            elif name in self._item_names and callable(value):
                self.item_functions[name] = value

    def _has_time_for(self, step: str, statement: Statement) -> bool:
        """Return whether `statement` is essential, or loading time is left for `step`."""
        if (
            statement.role != "other"
            or statement.run_arguments
            or self._item_names & {*statement.defines}
        ):
            return True
        if step in self._plan.excluded_steps:  # it is not run, and is already reported
            return True
        budget_seconds = self._plan.loading_budget_seconds
        if step in self._plan.priority_steps:
            budget_seconds += self._plan.limits.loading_seconds
        return time.process_time() - self._start_time < budget_seconds

    def _record_out_of_time(self, step: str, statement: Statement) -> None:
        """Report that `statement` is skipped for lack of time, if it is the first such."""
        if not self.out_of_time_failure:
            self.out_of_time_failure = Failure(
                "environment", _OUT_OF_TIME_MESSAGE, statement.location
            )
            self._reporter.send(StatementFailed(step, self.out_of_time_failure, is_repeatable=True))

    def _execute_statement(
        self, step: str, statement: Statement, namespace: Namespace
    ) -> Failure | None:
        """Run `statement`, and return the failure that invalidates its names, or None."""
        if statement.syntax_error:
            failure = Failure("error", statement.syntax_error, statement.location, "SyntaxError")
            if version := find_syntax_version(statement.syntax_error):
                failure = Failure(
                    "environment", f"needs {version} ({failure.message})", failure.location
                )
            self._reporter.send(StatementFailed(step, failure, is_repeatable=True))
            return failure
        seconds = self._plan.limits.statement_seconds
        self._current_location = statement.location
        input_failure = self.taint.find_statement_failure(step)
        if step in self._preamble_steps:
            return input_failure
        self._reporter.start_step(step, seconds)
        self.finder.evict_shadowed_modules(statement.imports)
        dynamic_imports = _DYNAMIC_IMPORT.findall(statement.source)
        for name in self.finder.list_hidden_modules([*statement.imports, *dynamic_imports]):
            self.report_mismatch(
                f"your own module {name}, which another of that name hides here: rename it"
            )
        runtime_patches.disable_interactive_plots()
        try:
            with self._clock.limit_time(seconds):
                code = marshal.loads(statement.code)
                self._clock.call(execute_code, code, namespace.values, statement.needs_event_loop)
        except BaseException as error:
            input_failure = self.pop_unknown_result() or input_failure
            return self._handle_error(step, statement, namespace, error, seconds, input_failure)
        if statement.defines == ("*",):
            module_failures = self.module_failures.items()
            namespace.failures.update(
                (name, cause) for name, cause in module_failures if not namespace.has_value(name)
            )
        return self.pop_unknown_result() or input_failure

    def _handle_error(
        self,
        step: str,
        statement: Statement,
        namespace: Namespace,
        error: BaseException,
        seconds: float,
        input_failure: Failure | None,
    ) -> Failure:
        """Report `error`, and return the failure to record for the names of `statement`.

        `input_failure` is an environment failure that reached its inputs, and takes precedence.
        """
        if isinstance(error, ImportError) and statement.imports:
            # A local module may lack the name because its definition there failed.
            name = statement.imports[-1].rpartition(".")[2]
            if name in self.module_failures:
                return self.module_failures[name]
        failed_names = {**self.module_failures, **namespace.failures}
        failure = self._describer.describe_error(error, statement.location, failed_names, seconds)
        is_repeatable = not is_resource_exhaustion(failure) and failure.kind != "timeout"
        self._reporter.send(
            StatementFailed(step, failure, is_repeatable, self._describer.get_root_cause(failure))
        )
        if failure.kind == "fault":
            self._reporter.send_once(EnvironmentMismatch(failure))
        elif failure.kind == "environment" and statement.role == "other":
            self._describer.missed_write = self._describer.missed_write or failure
        self.restart_if_degraded(failure)
        return input_failure or failure
