"""Builds a submission's dependency graph, in time linear in the size of its code.

All files share one set of names, and the order of bindings is ignored. Both err towards more edges.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from grader.analysis.display import DisplayResolver
from grader.analysis.effects import (
    SHARED_STATE,
    Effect,
    EffectAnalyzer,
    find_module_effects,
    has_dynamic_access,
    is_ignored_magic,
)
from grader.analysis.usage import get_root_name
from grader.model.graph import Adjacency, DependencyGraph, Edge, find_reachable
from grader.model.program import Argument, Program, Statement, index_steps

ALWAYS_RUN = "statements with unknown effects"
_SEEDS_NODE = "seeds of the random state"
_SOLVES_NODE = "solves of cvxpy problems"
_IN_PLACE_FUNCTION = re.compile(
    r"at|copyto|fill_diagonal|heap\w+|insort\w*|next|place|put\w*|shuffle"
)
# Any method whose result is discarded also counts as changing its object.
_IN_PLACE_METHOD = re.compile(r"(partial_)?fit\w*|pop\w*|set\w*|solve|step|update")
_EFFECT_EDGES = Edge.READ, Edge.BINDING, Edge.POSSIBLE_MUTATION, Edge.USE


def build_graph(
    entry_points: list[Program],
    local_modules: Mapping[str, Program],
    provided_code: Program | None = None,
    local_module_names: Collection[str] = (),
) -> DependencyGraph:
    """Return the graph of `entry_points`, the `local_modules` that they use, and `provided_code`.

    `local_module_names` has every name by which a submitted file could be imported.
    """
    return _GraphBuilder(entry_points, local_modules, provided_code, local_module_names).build()


class _GraphBuilder:
    """Indexes the statements of a submission, and adds each kind of `Edge` between them."""

    def __init__(
        self,
        entry_points: list[Program],
        local_modules: Mapping[str, Program],
        provided_code: Program | None,
        local_module_names: Collection[str],
    ) -> None:
        self._entry_points = entry_points
        self._entry_point_steps = index_steps(
            [provided_code, *entry_points] if provided_code else entry_points
        )
        runs_scripts = any(
            statement.run_arguments for statement in self._entry_point_steps.values()
        )
        self._module_steps = {
            step: statement
            for step, statement in index_steps(local_modules.values()).items()
            if runs_scripts or not statement.main_guard_branch
        }
        self._steps = self._module_steps | self._entry_point_steps
        statements = list(self._steps.values())
        self._module_effects = find_module_effects(local_module_names, local_modules, statements)
        self._display = DisplayResolver(statements, self._module_effects)
        self._module_globals = {
            name for statement in self._module_steps.values() for name in statement.usage.binds
        }
        self._bound_names = {name for statement in statements for name in statement.usage.binds}
        self._mutating_methods = {
            name for statement in statements for name in statement.usage.mutating_methods
        }
        self._functions = {name for statement in statements for name in statement.usage.functions}
        self._imports = {
            statement.defines[0]: _get_bound_path(statement)
            for statement in statements
            if statement.role == "import"
        }
        self._stateful_names = {
            name
            for statement in statements
            for name in statement.usage.binds
            if not (statement.is_stateless and name in statement.defines)
        }
        self._argument_mutators = self._find_argument_mutators()
        self._graph = DependencyGraph({kind: {} for kind in Edge})
        self._direct_effects: dict[str, Effect] = {}
        self._has_dynamic_names = any(map(has_dynamic_access, statements))
        for steps in (
            *(program.steps for program in local_modules.values()),
            self._entry_point_steps,
        ):
            analyzer = EffectAnalyzer(list(steps.values()), self._module_effects)
            self._direct_effects |= {step: analyzer.compute_effect(steps[step]) for step in steps}
            self._has_dynamic_names |= any(map(analyzer.has_hidden_bindings, steps.values()))

    def build(self) -> DependencyGraph:
        """Add the edges of every statement, and return the graph."""
        for step, statement in self._steps.items():
            self._add_name_edges(step, statement)
            self._add_mutation_edges(step, statement)
            self._add_unnamed_mutation_edges(step, statement)
            self._add_import_edges(step, statement)
        for name in sorted(self._stateful_names):
            self._add_edges(Edge.POSSIBLE_MUTATION, name, [f"uses of {name}"])
        # Nothing is skippable with several entry points, since one may leave files or settings for
        # the next.
        if self._has_dynamic_names or len(self._entry_points) != 1:
            return self._graph
        effects = self._propagate_effects()
        self._add_state_edges(effects)
        # Code that uses no library always runs, since it is fast and its errors are worth
        # reporting.
        skippable = (
            step for step in self._entry_points[0].steps if Effect.LIBRARY in effects[step]
        )
        return DependencyGraph(self._graph.edges, frozenset(skippable))

    def _add_edges(self, kind: Edge, source: str, targets: Iterable[str]) -> None:
        for target in targets:
            self._graph.edges[kind].setdefault(source, []).append(target)

    def _find_imported_names(self, statement: Statement) -> list[str]:
        """Return the names that `statement` imports from the student's own modules."""
        members = (module.rpartition(".") for module in statement.imports)
        return [
            name
            for module, _, name in members
            if name in self._module_globals and get_root_name(module) in self._module_effects
        ]

    def _add_name_edges(self, step: str, statement: Statement) -> None:
        """Add the READ, BINDING, ALIAS and USE edges of `statement`."""
        usage = statement.usage
        reads = [*usage.reads, *self._find_imported_names(statement)]
        reads += (name for name in usage.attributes if name in self._module_globals)
        self._add_edges(Edge.READ, step, reads)
        self._add_edges(
            Edge.ALIAS, step, (name for name in usage.binds if name in self._stateful_names)
        )
        for name in usage.binds:
            self._add_edges(Edge.BINDING, name, [step])
        functions = statement.defines if statement.role == "import" else usage.functions
        users = [f"uses of {function}" for function in functions]
        if not (statement.is_stateless or self._display.is_display_only(statement)):
            users.append(step)
        methods = (name for name in usage.attributes if name in self._functions)
        assigned_by_calls = (name for name in usage.binds if name not in statement.defines)
        self._connect_all(
            Edge.USE,
            [f"uses of {name}" for name in (*reads, *methods, *assigned_by_calls)],
            step,
            users,
        )

    def _connect_all(self, kind: Edge, sources: list[str], step: str, targets: list[str]) -> None:
        """Connect each of `sources` to each of `targets`, with a linear number of edges."""
        if len(sources) > 1 and len(targets) > 1:
            junction = f"{kind.name} junction of {step}"
            self._add_edges(kind, junction, targets)
            targets = [junction]
        for source in sources:
            self._add_edges(kind, source, targets)

    def _add_mutation_edges(self, step: str, statement: Statement) -> None:
        """Make the names that `statement` mutates, also through aliases, depend on `step`."""
        usage = statement.usage
        mutated = [argument.name for argument in usage.arguments if self._is_mutated(argument)]
        mutated += map(get_root_name, usage.mutates)
        mutated += (
            get_root_name(callee) for callee in usage.callees if self._is_receiver_mutated(callee)
        )
        mutated += (name for name in usage.binds if name not in statement.defines)
        members = (name for path in usage.mutates for name in path.split(".")[1:])
        mutated = sorted(
            self._stateful_names.intersection(mutated) | self._module_globals.intersection(members)
        )
        mutators = [step, *(f"uses of {function}" for function in usage.functions)]
        self._connect_all(Edge.MUTATION, [f"changes of {name}" for name in mutated], step, mutators)
        for name in mutated:
            self._add_edges(Edge.MUTATION, name, [f"changes of {name}"])
        imported = dict.fromkeys(statement.defines, self._find_imported_names(statement))
        for alias, originals in (imported | usage.aliases).items():
            for name in self._stateful_names.intersection(originals):
                self._add_edges(Edge.MUTATION, name, [f"changes of {name}"])
                self._add_edges(Edge.MUTATION, f"changes of {name}", [f"changes of {alias}"])

    def _add_unnamed_mutation_edges(self, step: str, statement: Statement) -> None:
        """Make `step` depend on star imports, cvxpy solves and seeds, which share no name."""
        usage = statement.usage
        if not self._bound_names.issuperset(usage.reads):
            self._add_edges(Edge.MUTATION, step, ["*"])
        if "value" in usage.attributes:
            self._add_edges(Edge.MUTATION, step, [_SOLVES_NODE])
        if any(
            callee.endswith(".solve") and get_root_name(callee) in self._stateful_names
            for callee in usage.callees
        ):
            self._add_edges(Edge.MUTATION, _SOLVES_NODE, [step])
        paths = [self._resolve_import(callee).split(".") for callee in usage.callees]
        if functions := {path[-1] for path in paths if "random" in path[:-1]} - {"default_rng"}:
            self._add_edges(Edge.MUTATION, step, [_SEEDS_NODE])
            self._add_edges(Edge.MUTATION, _SEEDS_NODE, [step] if "seed" in functions else [])

    def _resolve_import(self, path: str) -> str:
        """Return the dotted `path` with its import alias expanded, as `numpy.sin` for `np.sin`."""
        root, dot, rest = path.partition(".")
        return f"{self._imports.get(root, root)}{dot}{rest}"

    def _is_receiver_mutated(self, callee: str) -> bool:
        receiver, _, method = callee.rpartition(".")
        return bool(
            receiver and (method in self._mutating_methods or _IN_PLACE_METHOD.fullmatch(method))
        )

    def _is_mutated(self, argument: Argument) -> bool:
        function = argument.callee.rpartition(".")[2]
        return function in self._argument_mutators or _is_mutated_by_library(argument)

    def _find_argument_mutators(self) -> set[str]:
        """Return the names of the student's functions that change an argument in place."""
        mutators: list[str] = []
        callers: Adjacency = {}
        for step, statement in self._steps.items():
            usage = statement.usage
            if usage.mutates_parameter or any(
                map(_is_mutated_by_library, usage.forwarded_parameters)
            ):
                mutators.append(step)
            callers[step] = list(usage.functions)
            for argument in usage.forwarded_parameters:
                callers.setdefault(argument.callee.rpartition(".")[2], []).append(step)
            for name in self._find_imported_names(statement):
                callers.setdefault(name, []).extend(statement.defines)
        return set(find_reachable(mutators, [callers]))

    def _add_import_edges(self, step: str, statement: Statement) -> None:
        """Make an import of `a` depend on each import of `a.b`, which sets `b` on it."""
        for module in statement.imports:
            for package in _iter_parent_packages(module):
                self._add_edges(Edge.STATE, f"imports from {package}", [step])
        paths = (
            [_get_bound_path(statement)]
            if statement.role == "import"
            else map(get_root_name, statement.imports)
        )
        self._add_edges(Edge.STATE, step, (f"imports from {path}" for path in paths))

    def _propagate_effects(self) -> dict[str, Effect]:
        """Return each step's effects, including those of the steps whose objects it reads."""
        dependents = self._graph.reverse_edges(_EFFECT_EDGES)
        effects = dict.fromkeys(self._steps, Effect.NONE)
        for effect in Effect:
            sources = (step for step in self._steps if effect in self._direct_effects[step])
            for node in find_reachable(sources, [dependents]):
                if node in effects:
                    effects[node] |= effect
        return effects

    def _add_state_edges(self, effects: Mapping[str, Effect]) -> None:
        """Link each step to the previous one that uses the random state, figures or files."""
        self._add_edges(Edge.STATE, ALWAYS_RUN, ["*"])
        latest_steps: dict[Effect, str] = {}
        for step, statement in self._entry_point_steps.items():
            effect = effects[step]
            is_known_import = statement.role == "import" and Effect.UNKNOWN not in effect
            if is_known_import or statement.is_pure_definition or is_ignored_magic(statement):
                continue
            if Effect.UNKNOWN in effect:
                self._add_edges(Edge.STATE, ALWAYS_RUN, [step])
                effect = SHARED_STATE
            for state in effect & SHARED_STATE:
                self._add_edges(
                    Edge.STATE, step, [latest_steps[state]] if state in latest_steps else []
                )
                latest_steps[state] = step
        for step, statement in self._steps.items():
            states = _find_state_read_by_questions(statement, effects[step])
            self._add_edges(
                Edge.STATE, step, (latest_steps[state] for state in states if state in latest_steps)
            )


def _is_mutated_by_library(argument: Argument) -> bool:
    function = argument.callee.rpartition(".")[2]
    return argument.is_first and bool(_IN_PLACE_FUNCTION.fullmatch(function))


def _get_bound_path(statement: Statement) -> str:
    """Return the dotted path of the object that an import statement binds."""
    path = statement.imports[-1]
    is_top_level = len(statement.imports) == 1 and statement.defines == (get_root_name(path),)
    return get_root_name(path) if is_top_level else path


def _iter_parent_packages(module: str) -> Iterator[str]:
    while module := module.rpartition(".")[0]:
        yield module


def _find_state_read_by_questions(statement: Statement, effect: Effect) -> Effect:
    """Return the shared state that the code of `statement` may read when a question calls it.

    Each question gets a new seed and a new figure, but an old figure can be selected again.
    """
    usage = statement.usage
    if statement.role == "import":
        return Effect.NONE
    if Effect.UNKNOWN in effect and usage.functions:
        return Effect.FILES | Effect.FIGURE
    if {"figure", "get_fignums"}.intersection((*usage.attributes, *usage.reads)):
        return effect & (Effect.FILES | Effect.FIGURE)
    return effect & Effect.FILES
