"""Propagates environment failures, such as a missing package, to the answers that they affect."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from types import ModuleType

from grader.analysis.queries import DEFINITION_EDGES, MUTATION_EDGES
from grader.evaluation.evaluator import Namespace
from grader.evaluation.failures import (
    COLAB_FILE_REQUIREMENT,
    COLAB_PATH,
    build_missing_package_failure,
)
from grader.model.answers import Failure
from grader.model.graph import Adjacency, DependencyGraph, find_reachable
from grader.model.program import Statement

_FILE_ACCESS_NAME = re.compile(
    r"""open | load(?!_) | ^read | imread | from_?file | fromtxt | _file$ | ZipFile
      | glob$ | listdir | scandir | iterdir | walk | exists | is_?file | is_?dir""",
    re.X,
)


class TaintTracker:
    """Finds the environment failure, if any, on which a statement or an item depends."""

    def __init__(
        self, graph: DependencyGraph, steps: Mapping[str, Statement], requested_modules: set[str]
    ) -> None:
        self._graph, self._steps = graph, steps
        self._requested_modules = requested_modules
        self.namespaces: list[Namespace] = []
        self.stale_files_failure: Failure | None = None  # why files may differ from the student's
        self._has_failure = False

    @cached_property
    def _mutated_by(self) -> Adjacency:
        return self._graph.reverse_edges(MUTATION_EDGES)

    def record_failure(self, step: str, failure: Failure, namespace: Namespace) -> None:
        """Record `failure` for the objects that the statement at `step` may have partly mutated."""
        self._has_failure = True
        statement = self._steps[step]
        if statement.role != "other":
            return
        mutated_names = set(find_reachable([step], [self._mutated_by]))
        definitions = self.find_definitions(step)
        if any(definition.role == "definition" for _, definition, _ in definitions):
            mutated_names.update(
                name for name in statement.usage.reads if _is_mutable(name, namespace)
            )
        for name in filter(str.isidentifier, mutated_names):
            if not isinstance(namespace.values.get(name), ModuleType):
                namespace.failures[name] = failure

    def find_statement_failure(self, step: str) -> Failure | None:
        """Return the failure because of which `step` may read an outdated value or file."""
        statement = self._steps[step]
        if statement.role != "other":
            return None
        return self._find_stale_file_failure(statement) or self._find_dependency_failure(step)

    def find_item_failure(self, item: str) -> Failure | None:
        """Return the environment failure that `item` depends on, or None."""
        return self._find_dependency_failure(item) or self._find_caught_import(item)

    def find_definitions(
        self, node: str, should_follow: Callable[[str, Namespace], bool] | None = None
    ) -> Iterator[tuple[str, Statement, Namespace]]:
        """Yield each name that `node` reads, nearest first, with its definition and namespace.

        The names that a definition reads are included if `should_follow`; by default, if it is
        callable, since a value has read its own already.
        """
        followed_locations = {self._steps[node].location} if node in self._steps else set()

        def should_expand(successor: str) -> bool:
            statement = self._steps.get(successor)
            return (
                statement.location in followed_locations if statement else successor.isidentifier()
            )

        for name in self._graph.find_dependencies([node], DEFINITION_EDGES, should_expand):
            for namespace in self.namespaces:
                if statement := namespace.statements.get(name):
                    if (should_follow or _is_callable)(name, namespace):
                        followed_locations.add(statement.location)
                    yield name, statement, namespace

    def _find_dependency_failure(self, node: str) -> Failure | None:
        """Return the first external failure among the definitions that `node` reads."""
        if not (self._has_failure or self.stale_files_failure):
            return None
        for name, statement, namespace in self.find_definitions(node):
            failure = namespace.failures.get(name)
            if failure and failure.is_external:
                return failure
            if _is_callable(name, namespace) and (
                stale_failure := self._find_stale_file_failure(statement)
            ):
                return stale_failure
        return None

    def _find_stale_file_failure(self, statement: Statement) -> Failure | None:
        """Return a failure if `statement` accesses files that may differ from the student's."""
        stale_failure = self.stale_files_failure
        if COLAB_PATH.search(statement.source):  # a glob there is empty, and raises no error
            stale_failure = Failure(
                "environment", f"needs {COLAB_FILE_REQUIREMENT}", statement.location
            )
        names = (*statement.usage.reads, *statement.usage.attributes)
        return (
            stale_failure if stale_failure and any(map(_FILE_ACCESS_NAME.search, names)) else None
        )

    def _find_caught_import(self, item: str) -> Failure | None:
        """Return a missing package that `item` depends on, whose ImportError the student caught."""
        # A guarded import of google.colab detects the platform, and both branches are meant to
        # work.
        missing_modules = {name for name in self._requested_modules if name not in sys.modules} - {
            "google"
        }
        if not missing_modules:
            return None
        for name, statement, namespace in self.find_definitions(item, lambda *_: True):
            missing = sorted(
                missing_modules & {module.partition(".")[0] for module in statement.imports}
            )
            if missing and _has_no_fallback(name, statement, namespace):
                return build_missing_package_failure(missing[0], statement.location)
        return None


def _is_callable(name: str, namespace: Namespace) -> bool:
    """Return whether `name` holds a callable, or an instance of one of the student's classes."""
    value = namespace.values.get(name)
    return callable(value) or type(value).__module__ == namespace.values.get("__name__")


def _is_mutable(name: str, namespace: Namespace) -> bool:
    value = namespace.values.get(name)
    return namespace.has_value(name) and not (
        callable(value) or isinstance(value, int | float | str)
    )


def _has_no_fallback(name: str, statement: Statement, namespace: Namespace) -> bool:
    """Return whether the caught import failure in `statement` left `name` without a fallback."""
    is_unset = not namespace.has_value(name) or namespace.values[name] is False
    return name not in namespace.failures and (is_unset or statement.role == "definition")
