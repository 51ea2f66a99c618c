"""Resolves the names in Python source to the global scope or a local one."""

import ast
import symtable
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

Nodes = dict[type, list[Any]]  # all the nodes of a syntax tree, by class
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_NESTED_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef, ast.TypeAlias)


class GlobalNames(NamedTuple):
    """The globals that some code uses, also in nested functions, in order of appearance."""

    reads: tuple[str, ...]
    binds: tuple[str, ...]  # assigned or deleted, except by `def`, `class` or `import`


def group_nodes(tree: ast.AST) -> Nodes:
    nodes: Nodes = defaultdict(list)
    for node in ast.walk(tree):
        nodes[type(node)].append(node)
    return nodes


def find_global_names(source: str, nodes: Nodes) -> GlobalNames:
    """Return the globals that `source` uses. `nodes` are those of its syntax tree."""
    comprehension_names = set(_iter_comprehension_names(nodes))
    names = [node for node in nodes[ast.Name] if node not in comprehension_names]
    augmented_targets = {node.target for node in nodes[ast.AugAssign]}
    reads = [
        node.id
        for node in names
        if not isinstance(node.ctx, ast.Store) or node in augmented_targets
    ]
    captures = nodes[ast.ExceptHandler] + nodes[ast.MatchAs] + nodes[ast.MatchStar]
    binds = [node.id for node in names if not isinstance(node.ctx, ast.Load)]
    binds += [node.name for node in captures if node.name]
    binds += [node.rest for node in nodes[ast.MatchMapping] if node.rest]
    if any(nodes[node_type] for node_type in _NESTED_SCOPES) and (
        module := _build_symbol_table(source)
    ):
        readable = set(_iter_global_symbols(module))
        # symtable merges a comprehension's variables into the enclosing function's locals.
        local_names = {*binds, *(parameter.arg for parameter in nodes[ast.arg])}
        readable |= {node.id for node in comprehension_names} - local_names
        writable = {symbol.get_name() for symbol in module.get_symbols() if symbol.is_assigned()}
        declared = [name for declaration in nodes[ast.Global] for name in declaration.names]
        reads = [name for name in reads if name in readable]
        binds = [*(name for name in binds if name in writable), *declared]
    return GlobalNames(tuple(dict.fromkeys(reads)), tuple(dict.fromkeys(binds)))


def _build_symbol_table(source: str) -> symtable.SymbolTable | None:
    try:
        return symtable.symtable(source, "<source>", "exec")
    except SyntaxError:  # top-level `await`; every name then counts as global
        return None


def _iter_global_symbols(table: symtable.SymbolTable) -> Iterator[str]:
    """Yield the names in `table` and its nested scopes that may resolve to a global."""
    # A class body reads a global until it has assigned that name.
    is_class = isinstance(table, symtable.Class)
    for symbol in table.get_symbols():
        if symbol.is_global() or (is_class and not symbol.is_free()):
            yield symbol.get_name()
    for child in table.get_children():
        yield from _iter_global_symbols(child)


def _iter_comprehension_names(nodes: Nodes) -> Iterator[ast.Name]:
    """Yield each occurrence of a variable that is local to a comprehension."""
    for comprehension in (node for node_type in _COMPREHENSIONS for node in nodes[node_type]):
        targets = _collect_name_nodes(loop.target for loop in comprehension.generators)
        variables = {node.id for node in targets if isinstance(node.ctx, ast.Store)}
        outer_names = _collect_name_nodes([comprehension.generators[0].iter])
        yield from (
            node
            for node in _collect_name_nodes([comprehension]) - outer_names
            if node.id in variables
        )


def _collect_name_nodes(trees: Iterable[ast.AST]) -> set[ast.Name]:
    return {node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)}
