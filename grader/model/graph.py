"""A submission's dependency graph. `analysis/graph.py` builds it."""

from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum, auto

from msgspec import Struct


class Edge(IntEnum):
    """Why an edge's source depends on its target.

    A node is a statement's step, a global name, or a set of statements such as "uses of x".
    """

    READ = auto()  # a statement reads a name, perhaps only when its functions are called
    BINDING = auto()  # a name is assigned by a statement
    MUTATION = auto()  # the text shows that a name's object is changed in place
    POSSIBLE_MUTATION = auto()  # a name's object is mutable, so any use may change it
    USE = auto()  # a statement uses a name, directly or through a function that it calls
    ALIAS = auto()  # a statement binds a name to an object that may be shared
    STATE = auto()  # a statement sees the random state, files, figures or imports of another


Adjacency = dict[str, list[str]]


class DependencyGraph(Struct, frozen=True):
    """The edges of each kind, from a node to the nodes that it depends on."""

    edges: dict[Edge, Adjacency]
    skippable: frozenset[str] = frozenset()  # the steps to skip if no answer depends on them

    def find_dependencies(
        self,
        nodes: Iterable[str],
        kinds: Iterable[Edge],
        should_expand: Callable[[str], bool] = bool,
    ) -> Iterator[str]:
        """Yield `nodes` and all that they reach along `kinds`; see `find_reachable`."""
        return find_reachable(nodes, [self.edges[kind] for kind in kinds], should_expand)

    def reverse_edges(self, kinds: Iterable[Edge]) -> Adjacency:
        """Return the edges of `kinds`, from each node to those that depend on it."""
        dependents: Adjacency = {}
        for kind in kinds:
            for source, targets in self.edges[kind].items():
                for target in targets:
                    dependents.setdefault(target, []).append(source)
        return dependents


def find_reachable(
    nodes: Iterable[str], adjacencies: list[Adjacency], should_expand: Callable[[str], bool] = bool
) -> Iterator[str]:
    """Yield `nodes` and all that they reach, breadth-first.

    A node's successors are visited only if `should_expand` is true of it, which is asked after the
    node has been yielded.
    """
    queue = list(dict.fromkeys(nodes))
    visited = set(queue)
    for node in queue:
        yield node
        if not should_expand(node):
            continue
        for adjacency in adjacencies:
            for successor in adjacency.get(node, ()):
                if successor not in visited:
                    visited.add(successor)
                    queue.append(successor)
