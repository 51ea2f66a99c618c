"""Finds what a top-level statement defines and imports, from its syntax tree."""

import ast
import re
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import suppress

from grader.model.program import Role
from grader.model.scopes import Nodes

_IMPURE_NODES = (ast.comprehension, ast.Starred, ast.NamedExpr, ast.Await, ast.In, ast.NotIn)
_DEFINITION_NODES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_CONSTANT_NODES = (
    ast.Constant,
    ast.UnaryOp,
    ast.BinOp,
    ast.Tuple,
    ast.unaryop,
    ast.operator,
    ast.Load,
)
_DEFINITION_LINE = re.compile(
    r"""^(?:
        \s*def\s+(\w+)                       # a function
      | ([\w, ]+?)\s*(?::[^=\n]*)?=(?!=)     # names that are assigned, perhaps with a type
    )""",
    re.M | re.X,
)


def iter_defined_names(node: ast.AST) -> Iterator[str]:
    """Yield the names that `node` binds, without entering expressions or nested scopes."""
    if isinstance(node, _DEFINITION_NODES):
        yield node.name
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif isinstance(node, ast.AnnAssign) and node.value is None:
        return
    elif not isinstance(node, ast.expr) or isinstance(getattr(node, "ctx", None), ast.Store):
        for child in ast.iter_child_nodes(node):
            yield from iter_defined_names(child)


def has_attribute_assignment(nodes: Nodes) -> bool:
    """Return whether `nodes` set or delete an attribute of anything but a method's own instance."""
    instance_names = {"self"}
    for definition in nodes[ast.ClassDef]:
        for member in definition.body:
            match member:
                case ast.FunctionDef(
                    args=ast.arguments(args=[first_parameter, *_]), decorator_list=[]
                ):
                    instance_names.add(first_parameter.arg)
    owners = [
        attribute.value
        for attribute in nodes[ast.Attribute]
        if not isinstance(attribute.ctx, ast.Load)
    ]
    return any(getattr(owner, "id", "") not in instance_names for owner in owners)


def is_pure(node: ast.stmt, nodes: Nodes) -> bool:
    """Return whether `node` has no side effect, other than binding a name or making calls.

    That holds for a definition that runs nothing yet, an assignment of a constant, and an
    expression that consumes no iterator.
    """
    match node:
        case ast.FunctionDef(args=arguments, decorator_list=[]):
            defaults = arguments.defaults + arguments.kw_defaults
            return all(_is_constant(default) for default in defaults if default)
        case ast.ClassDef(body=members, decorator_list=[], keywords=[]):
            return all(map(_is_pure_member, members))
        case ast.Assign([ast.Name()], value) | ast.AnnAssign(ast.Name(), _, ast.expr() as value):
            return _is_constant(value)
        case ast.Expr():
            return not any(nodes[node_type] for node_type in _IMPURE_NODES)
    return False


def _is_pure_member(member: ast.stmt) -> bool:
    if isinstance(member, ast.Expr):
        return _is_constant(member.value)
    return isinstance(member, ast.FunctionDef) and is_pure(member, {})


def _is_constant(node: ast.expr) -> bool:
    return all(isinstance(child, _CONSTANT_NODES) for child in ast.walk(node))


def guess_defined_names(source: str) -> tuple[str, ...]:
    """Return the names that `source`, which has a syntax error, appears to define."""
    truncated_source = "\n".join(line[:200] for line in source.splitlines() if line.strip())
    names: list[str] = []
    for function, assigned in _DEFINITION_LINE.findall(truncated_source):
        names += re.findall(r"\w+", function or assigned)
    return tuple(names)


def iter_imported_modules(nodes: Nodes) -> Iterator[str]:
    """Yield each imported module. For `from a import b`, yield both `a` and `a.b`."""
    for statement in nodes[ast.Import]:
        yield from (alias.name for alias in statement.names)
    for statement in nodes[ast.ImportFrom]:
        module = statement.module or ""
        yield module
        yield from (f"{module}.{alias.name}".lstrip(".") for alias in statement.names)


def classify_statement(node: ast.stmt) -> Role:
    """Return the `Role` of `node`. A stub or an assignment of None or `...` is a placeholder."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        return "import"
    if isinstance(node, ast.FunctionDef) and _is_stub_function(node):
        return "placeholder"
    if isinstance(node, ast.ClassDef) and _is_stub_class(node):
        return "placeholder"
    if isinstance(node, ast.Assign | ast.AnnAssign) and _is_blank(node.value):
        return "placeholder"
    return "definition" if isinstance(node, _DEFINITION_NODES) else "other"


def is_same_code(source: str, candidates: Iterable[str]) -> bool:
    """Return whether `source` equals one of `candidates`, apart from comments and layout."""
    with suppress(SyntaxError, RecursionError):
        return any(
            ast.dump(ast.parse(textwrap.dedent(source))) == ast.dump(ast.parse(candidate))
            for candidate in candidates
        )
    return False


def _is_stub_function(node: ast.FunctionDef) -> bool:
    return all(map(_is_stub_statement, node.body))


def _is_stub_class(node: ast.ClassDef) -> bool:
    """Return whether `node` has only stubs. One with a base may be complete without a body."""
    return not node.bases and all(
        _is_stub_function(member)
        if isinstance(member, ast.FunctionDef)
        else _is_stub_statement(member)
        for member in node.body
    )


def _is_blank(node: ast.expr | None) -> bool:
    if isinstance(node, ast.Tuple | ast.List):
        return bool(node.elts) and all(map(_is_blank, node.elts))
    return node is None or (isinstance(node, ast.Constant) and node.value in (None, ...))


def _is_stub_statement(node: ast.stmt) -> bool:
    """Return whether `node` is filler, such as `pass` or `raise NotImplementedError`."""
    if isinstance(node, ast.Raise):
        return "NotImplemented" in ast.unparse(node)
    if isinstance(node, ast.Return | ast.Assign):
        return _is_blank(node.value)
    return is_no_op(node)


def is_no_op(statement: ast.stmt) -> bool:
    """Return whether `statement` is `pass`, or a constant such as `...` or a docstring."""
    is_constant = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_constant or isinstance(statement, ast.Pass)


def match_main_guard(node: ast.stmt) -> ast.If | None:
    """Return `node` if it is `if __name__ == "__main__":`, or else None."""
    if isinstance(node, ast.If) and isinstance(node.test, ast.Compare):
        guard_conditions = ("__name__ == '__main__'", "'__main__' == __name__")
        return node if ast.unparse(node.test) in guard_conditions else None
    return None
