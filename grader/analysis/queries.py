"""Queries on a submission's dependency graph."""

from collections.abc import Collection, Iterable, Mapping
from hashlib import sha256

from msgspec.structs import replace

from grader.analysis.effects import has_dynamic_access
from grader.analysis.graph import ALWAYS_RUN
from grader.model.graph import DependencyGraph, Edge
from grader.model.program import SourceLocation, Statement
from grader.model.submission import Submission

DEFINITION_EDGES = Edge.READ, Edge.BINDING
MUTATION_EDGES = Edge.MUTATION, Edge.USE
_NAME_EDGES = tuple(kind for kind in Edge if kind is not Edge.STATE)


def skip_unneeded_statements(submission: Submission, items: Collection[str]) -> Submission:
    """Return `submission`, set to skip the statements on which none of `items` can depend."""
    graph = submission.graph
    skipped_steps = graph.skippable.difference(graph.find_dependencies([*items, ALWAYS_RUN], Edge))
    entry_points = []
    for entry_point in submission.entry_points:
        indices = (
            index for index, step in enumerate(entry_point.program.steps) if step in skipped_steps
        )
        entry_points.append(replace(entry_point, skipped_indices=frozenset(indices)))
    return replace(submission, entry_points=entry_points)


def is_self_contained(submission: Submission, names: Collection[str]) -> bool:
    """Return whether each of `names` depends only on imports and pure definitions."""
    steps = submission.steps
    nodes = submission.graph.find_dependencies(names, DEFINITION_EDGES)
    return all(
        steps[node].is_pure_definition or steps[node].role == "import"
        for node in nodes
        if node in steps
    )


def is_literal_after(
    submission: Submission, item: str, locations: Collection[SourceLocation | None]
) -> bool:
    """Return whether `item` is a literal defined below all `locations`, in the same file."""
    steps = submission.steps
    nodes = submission.graph.find_dependencies([item], [*DEFINITION_EDGES, *MUTATION_EDGES])
    statements = [steps[node] for node in nodes if node in steps]
    if not statements or any(
        statement.usage.reads or statement.usage.functions or statement.imports
        for statement in statements
    ):
        return False
    for entry_point in submission.entry_points:
        ordered_locations = [statement.location for statement in entry_point.program.statements]
        if item in entry_point.names and (definition := submission.definitions.get(item)):
            return definition.location in ordered_locations and set(locations) <= {
                *ordered_locations[: ordered_locations.index(definition.location)]
            }
    return False


def find_priority_steps(submission: Submission) -> frozenset[str]:
    """Return the steps that share a name with an answer, or may access one dynamically."""
    defined = (name for statement in submission.definitions.values() for name in statement.defines)
    nodes = set(
        submission.graph.find_dependencies([*submission.answered_items, *defined], _NAME_EDGES)
    )
    steps = submission.steps.items()
    return frozenset(
        step for step, statement in steps if step in nodes or has_dynamic_access(statement)
    )


def compute_code_digests(
    graph: DependencyGraph,
    steps: Mapping[str, Statement],
    items: Iterable[str],
    names: Mapping[str, Iterable[str]] | None = None,
) -> dict[str, str]:
    """Return, for each of `items`, a digest of the `steps` that define or visibly change it.

    `names` has the globals that answer each item, where those are not its id.
    """
    positions = {step: position for position, step in enumerate(steps)}
    digests = {}
    for item in items:
        roots = names[item] if names else [item]
        nodes = graph.find_dependencies(roots, [*DEFINITION_EDGES, *MUTATION_EDGES])
        statements = [
            steps[step] for step in sorted(positions.keys() & nodes, key=positions.__getitem__)
        ]
        # Neither repeating an import nor adding another to its line changes the item.
        imports = sorted(
            {
                (statement.defines, statement.imports)
                for statement in statements
                if statement.role == "import"
            }
        )
        sources = [statement.source for statement in statements if statement.role != "import"]
        digests[item] = sha256(repr((imports, sources)).encode()).hexdigest()[:16]
    return digests
