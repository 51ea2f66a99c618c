"""Repair operators: edits that undo common bugs in numerical code."""

import ast
import math
from collections.abc import Iterator
from functools import partial
from typing import TypeGuard

from grader.mutation.edits import Function, Rule, iter_basic_mutations, replace_fields
from grader.mutation.loop_repairs import insert_missing_step, replace_statement, reset_in_loop

_OPERATORS: dict[type, tuple[type, ...]] = {
    ast.Add: (ast.Mult,),
    ast.Mult: (ast.MatMult, ast.Pow, ast.Add),
    ast.MatMult: (ast.Mult,),
    ast.FloorDiv: (ast.Div,),
    ast.Div: (ast.FloorDiv, ast.Sub),
    ast.Sub: (ast.Div,),
    ast.BitXor: (ast.Pow,),
    ast.BitAnd: (ast.BitOr,),
    ast.BitOr: (ast.BitAnd,),
    ast.Mod: (ast.FloorDiv,),
}
_COMPARISONS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)
_REDUCTIONS = {"sum", "mean", "max", "min", "norm", "argmax", "argmin", "std", "var", "any", "all"}
_CONFUSABLE_NAMES = (
    {"max", "maximum", "min", "minimum"},
    {"max", "min", "argmax", "argmin"},
    {"sum", "mean", "prod", "max"},
    {"any", "all"},
    {"ones", "zeros", "eye"},
    {"ones_like", "zeros_like"},
    {"dot", "outer", "multiply", "inner"},
    {"sum", "count", "size", "nunique"},
    {"std", "var"},
    {"mean", "median"},
    {"sqrt", "square", "abs", "sign"},
    {"exp", "log"},
    {"log", "log2", "log10"},
    {"sin", "cos"},
    {"floor", "ceil", "round"},
    {"sort", "argsort"},
    {"hstack", "vstack"},
    {"triu", "tril"},
    {"inv", "pinv"},
    {"eig", "eigh"},
    {"append", "extend"},
    {"array_equal", "allclose"},
    {"int", "float", "round"},
    {"max", "min", "idxmax", "idxmin"},
    {"loc", "iloc"},
    {"columns", "index"},
    {"year", "month", "day", "hour"},
)
_BUILT_IN = {"max", "min", "sum", "any", "all", "abs", "int", "float", "round"}
_MODULES = {"np", "numpy", "math"}
_FORGOTTEN_KEYWORDS: dict[str, dict[str, int]] = {
    "std": {"ddof": 1},
    "var": {"ddof": 1},
    "norm": {"ord": 2},
    "cov": {"rowvar": False},
    "sorted": {"reverse": True},
    "sort_values": {"ascending": False},
    "linspace": {"endpoint": False},
}
LABELS_ATTRIBUTE = "labels"  # of a function's tree: the column names that its code could use


def list_repair_rules(function: Function) -> list[Rule]:
    """Return the repair operators for `function`, likeliest first."""
    values = _ValueRules(function)
    return [
        iter_basic_mutations,
        _replace_operator,
        _replace_constant,
        _replace_name,
        _edit_call,
        values.replace_label,
        _move_brackets,
        replace_statement,
        partial(reset_in_loop, function),
        insert_missing_step,
        _adjust_index,
        values.apply_missing_operation,
        values.replace_variable,
        values.insert_parameter,
        values.insert_local,
        values.apply_missing_step,
    ]


class _ValueRules:
    """The rules that apply to any value in a function, and so produce most of the edits."""

    def __init__(self, function: Function) -> None:
        nodes = list(ast.walk(function))
        self._variables = _list_variables(nodes)
        self._parameters = [parameter.arg for parameter in function.args.args]
        self._called = {node.func for node in nodes if isinstance(node, ast.Call)}
        self._labels = [n for n in getattr(function, LABELS_ATTRIBUTE, ()) if isinstance(n, str)]

    def replace_label(self, node: ast.AST) -> Iterator[ast.AST]:
        """Yield `node` with the name of another column."""
        match node:
            case ast.Constant(str() as label) if label in self._labels:
                yield from (ast.Constant(other) for other in self._labels if other != label)
            case ast.Attribute(attr=label) if label in self._labels:
                yield from (replace_fields(node, attr=n) for n in self._labels if n != label)

    def apply_missing_operation(self, node: ast.AST) -> Iterator[ast.AST]:
        """Yield `node` negated, transposed, squared, halved and so on."""
        if not self._is_value(node):
            return
        yield ast.UnaryOp(ast.USub(), node)
        yield ast.Attribute(node, "T", ast.Load())
        yield ast.Call(ast.Name("abs", ast.Load()), [node], [])
        yield _build_numpy_call(
            "sqrt", _build_numpy_call("abs", node)
        )  # round-off may have made it negative
        for operator in (ast.Pow, ast.Mult, ast.Div):
            yield ast.BinOp(node, operator(), ast.Constant(2))
        if isinstance(node, ast.Name):  # an alias where a copy was meant, or a row for a column
            yield _build_numpy_call("array", node)
            yield _to_column(node)
        yield ast.BinOp(node, ast.Div(), _build_numpy_call("linalg.norm", node))

    def apply_missing_step(self, node: ast.AST) -> Iterator[ast.AST]:
        """Yield `node` off by one, or as a complement, a percentage, a label of ±1 and so on."""
        if isinstance(node, ast.List) or self._is_value(node):
            one = ast.Constant(1)
            yield from (ast.BinOp(node, sign(), one) for sign in (ast.Add, ast.Sub))
            yield ast.BinOp(one, ast.Sub(), node)
            yield from (_build_numpy_call("multiply", node, ast.Constant(n)) for n in (100, 0.01))
            yield ast.BinOp(ast.BinOp(ast.Constant(2), ast.Mult(), node), ast.Sub(), one)
            yield from (_build_numpy_call(name, node) for name in ("log", "sum", "mean", "sort"))

    def replace_variable(self, node: ast.AST) -> Iterator[ast.AST]:
        """Yield each other variable in place of the name, or constant index, in `node`."""
        names = self._variables
        match node:
            case ast.Name(current, ast.Load()) if (
                node not in self._called and current not in _MODULES
            ):
                yield from (ast.Name(name, ast.Load()) for name in names if name != current)
            case ast.Subscript(slice=ast.Constant()):
                yield from (
                    replace_fields(node, slice=ast.Name(name, ast.Load())) for name in names
                )

    def insert_parameter(self, node: ast.AST) -> Iterator[ast.AST]:
        return self._insert_variable(node, self._parameters)

    def insert_local(self, node: ast.AST) -> Iterator[ast.AST]:
        names = [name for name in self._variables if name not in self._parameters]
        return self._insert_variable(node, names)

    def _insert_variable(self, node: ast.AST, names: list[str]) -> Iterator[ast.AST]:
        """Yield `node` with one of `names` as a further factor or term.

        A bare name gets only factors, since a term can be added to its parent.
        """
        if not self._is_value(node):
            return
        for name in names:
            other = ast.Name(name, ast.Load())
            yield ast.BinOp(node, ast.Mult(), other)
            if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Name):
                yield ast.BinOp(node, ast.Mult(), ast.Subscript(other, node.slice, ast.Load()))
            if isinstance(node, ast.Call | ast.Name):
                yield ast.BinOp(node, ast.Mult(), _to_column(other))
            if isinstance(node, ast.Call | ast.BinOp):
                yield from (ast.BinOp(node, op(), other) for op in (ast.Add, ast.Sub, ast.Div))
                yield ast.BinOp(other, ast.Sub(), node)

    def _is_value(self, node: ast.AST) -> TypeGuard[ast.expr]:
        """Return whether `node` is an editable value, which a module or a callee is not."""
        if node in self._called:
            return False
        match node:
            case ast.Name(name, ast.Load()):
                return name in self._variables
            case ast.BinOp() | ast.Call() | ast.Subscript(ctx=ast.Load()):
                return True
        return False


def _list_variables(nodes: list[ast.AST]) -> list[str]:
    parameters = [node.arg for node in nodes if isinstance(node, ast.arg)]
    names = [node for node in nodes if isinstance(node, ast.Name)]
    assigned = [name.id for name in names if isinstance(name.ctx, ast.Store)]
    return list(dict.fromkeys([*parameters, *assigned]))


def _build_numpy_call(name: str, *arguments: ast.expr) -> ast.Call:
    """Return a call of numpy's `name` that works however, or whether, numpy was imported."""
    called: ast.expr = ast.Call(ast.Name("__import__", ast.Load()), [ast.Constant("numpy")], [])
    for part in name.split("."):
        called = ast.Attribute(called, part, ast.Load())
    return ast.Call(called, list(arguments), [])


def _replace_operator(node: ast.AST) -> Iterator[ast.AST]:
    """Yield `node` with another operator, operand order or grouping."""
    match node:
        case ast.BinOp(left, op, right):
            yield from (replace_fields(node, op=other()) for other in _OPERATORS.get(type(op), ()))
            if isinstance(op, ast.Sub | ast.Div | ast.MatMult):
                yield replace_fields(node, left=right, right=left)
            if isinstance(right, ast.BinOp):  # brackets omitted or misplaced
                yield ast.BinOp(ast.BinOp(left, op, right.left), right.op, right.right)
            if isinstance(left, ast.BinOp):
                yield ast.BinOp(left.left, left.op, ast.BinOp(left.right, op, right))
            if isinstance(op, ast.BitXor):  # each `^` was meant as `**`, which binds more tightly
                yield ast.parse(ast.unparse(node).replace("^", "**"), mode="eval").body
        case ast.Compare(left, [op], [right]):
            others = (order for order in _COMPARISONS if not isinstance(op, order))
            yield from (replace_fields(node, ops=[order()]) for order in others)
            if isinstance(right, ast.Constant) and right.value == 0:  # no allowance for round-off
                for order, bound in ((ast.Gt, 1e-8), (ast.GtE, -1e-8), (ast.Lt, -1e-8)):
                    yield ast.Compare(left, [order()], [ast.Constant(bound)])
            if isinstance(op, ast.Eq):
                yield _build_numpy_call("isclose", left, right)
        case ast.UnaryOp(ast.Not(), operand) | ast.Attribute(operand, "T"):
            yield operand
        case ast.BoolOp(_, values):
            yield from values
        case ast.Tuple([first, second, *rest]) | ast.List([first, second, *rest]):
            yield replace_fields(node, elts=[second, first, *rest])
            if rest:
                yield replace_fields(node, elts=[first, rest[0], second, *rest[1:]])


def _move_brackets(node: ast.AST) -> Iterator[ast.AST]:
    """Yield `node` with an operation moved across a bracket, or an inverse for `1 / matrix`."""
    yield from _move_closing_bracket(node)
    yield from _move_opening_bracket(node)
    yield from _use_matrix_operation(node)
    yield from _extend_bracket(node)


def _move_closing_bracket(node: ast.AST) -> Iterator[ast.AST]:
    """Yield `node` with an operation moved into, or out of, the bracket before it."""
    match node:
        case ast.BinOp(ast.Call(_, [inner, *rest]) as call, op, right):
            yield replace_fields(call, args=[ast.BinOp(inner, op, right), *rest])
        case ast.BinOp(ast.BinOp(ast.BinOp(factor, ast.Mult(), first), inner, second), op, term):
            reached = ast.BinOp(ast.BinOp(first, inner, second), op, term)
            yield ast.BinOp(factor, ast.Mult(), reached)
        case ast.Call(_, [ast.BinOp(left, op, right), *rest]):
            yield ast.BinOp(replace_fields(node, args=[left, *rest]), op, right)
            yield ast.BinOp(left, op, replace_fields(node, args=[right, *rest]))


def _move_opening_bracket(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.BinOp(left, op, ast.Call(_, [inner, *rest]) as call):
            yield replace_fields(call, args=[ast.BinOp(left, op, inner), *rest])


def _use_matrix_operation(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.BinOp(ast.Constant(1), ast.Div(), matrix):
            yield _build_numpy_call("linalg.inv", matrix)
        case ast.BinOp(ast.List(), ast.Mult()):  # rows that are all one list
            yield _build_numpy_call("array", node, ast.Constant("float"))
        case ast.BinOp(matrix, ast.Pow(), ast.UnaryOp(ast.USub(), ast.Constant(1))):
            yield _build_numpy_call("linalg.inv", matrix)


def _extend_bracket(node: ast.AST) -> Iterator[ast.AST]:
    """Yield `node` with a method call or a factor applied to the following term too."""
    match node:
        case ast.BinOp(ast.Call(ast.Attribute(inner) as method) as call, op, right):
            yield replace_fields(
                call, func=replace_fields(method, value=ast.BinOp(inner, op, right))
            )
        case ast.BinOp(ast.BinOp(first, sign, ast.BinOp(factor, ast.Mult(), inner)), op, term):
            for operator in (op, ast.Add(), ast.Sub()):
                inside = ast.BinOp(inner, operator, term)
                yield ast.BinOp(first, sign, ast.BinOp(factor, ast.Mult(), inside))


def _replace_constant(node: ast.AST) -> Iterator[ast.AST]:
    """Yield likely alternatives to the number or bool `node`."""
    if isinstance(node, ast.Constant) and isinstance(node.value, bool):
        yield ast.Constant(not node.value)
    elif isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        value = node.value
        others: list[float] = [value - 1, -value, 0, 1, 2, 0.5, 2 * value, value / 2]
        if value in (2, 3):
            others.append(math.sqrt(value))
        if isinstance(value, float):
            others += [1e-8, 1e8]
        elif value in (0, -1):
            others += [math.inf, -math.inf]
        yield from (ast.Constant(other) for other in dict.fromkeys(others) if other != value)


def _edit_call(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the call `node` with another keyword or argument order, or removed."""
    if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name | ast.Attribute):
        return
    name = node.func.id if isinstance(node.func, ast.Name) else node.func.attr
    yield from _edit_keywords(node, name)
    arguments = node.args
    if len(arguments) >= 2:
        yield replace_fields(node, args=[arguments[1], arguments[0], *arguments[2:]])
    yield from arguments[:2]  # the call itself is the bug
    if arguments and isinstance(arguments[0], ast.Call):
        yield from arguments[0].args[:1]
    if isinstance(node.func, ast.Attribute) and not arguments:
        yield node.func.value


def _replace_name(node: ast.AST) -> Iterator[ast.AST]:
    """Yield each function or attribute that is often confused with `node`."""
    match node:
        case ast.Attribute(attr=name):
            yield from (replace_fields(node, attr=other) for other in _list_similar_names(name))
        case ast.Call(ast.Name(name)):
            for other in _list_similar_names(name):
                called = ast.Name(other) if other in _BUILT_IN else _build_numpy_call(other).func
                yield replace_fields(node, func=called)


def _list_similar_names(name: str) -> list[str]:
    return sorted({n for group in _CONFUSABLE_NAMES if name in group for n in group} - {name})


def _edit_keywords(call: ast.Call, name: str) -> Iterator[ast.AST]:
    """Yield `call` without one keyword, or with one such as `axis` added."""
    for keyword in call.keywords:
        yield replace_fields(
            call, keywords=[other for other in call.keywords if other is not keyword]
        )
    added = list(_FORGOTTEN_KEYWORDS.get(name, {}).items())
    if name in _REDUCTIONS:
        has_axis = any(other.arg == "axis" for other in call.keywords)
        added += [("keepdims", True)] if has_axis else [("axis", 0), ("axis", 1)]
    for key, value in added:
        yield replace_fields(call, keywords=[*call.keywords, ast.keyword(key, ast.Constant(value))])
    if name.endswith("_like"):  # it inherits an integer dtype
        yield replace_fields(call, keywords=[ast.keyword("dtype", ast.Constant("float"))])


def _adjust_index(node: ast.AST) -> Iterator[ast.AST]:
    """Yield `node` with a range, index or slice bound shifted by one, dropped or transposed."""
    match node:
        case ast.Call(ast.Name("range") | ast.Attribute(_, "arange"), arguments):
            for position, argument in enumerate(arguments):
                for shifted in _iter_shifted(argument):
                    edited = [*arguments[:position], shifted, *arguments[position + 1 :]]
                    yield replace_fields(node, args=edited)
            if len(arguments) == 1:
                yield replace_fields(node, args=[ast.Constant(1), *arguments])
        case ast.Subscript(value, index):
            if isinstance(index, ast.Name | ast.BinOp | ast.Call):
                yield from (
                    replace_fields(node, slice=shifted_index)
                    for shifted_index in _iter_shifted(index)
                )
            if isinstance(node.ctx, ast.Load):
                yield value
            if isinstance(value, ast.Subscript):
                yield replace_fields(
                    node, value=replace_fields(value, slice=index), slice=value.slice
                )
            if not isinstance(index, ast.Tuple):  # a column, not a row
                yield replace_fields(node, slice=ast.Tuple([ast.Slice(), index], ast.Load()))
        case ast.Slice(lower, upper):
            for field, bound in (("lower", lower), ("upper", upper)):
                if bound:
                    yield from (
                        replace_fields(node, **{field: other}) for other in _iter_shifted(bound)
                    )
                    yield replace_fields(node, **{field: None})


def _iter_shifted(index: ast.expr) -> Iterator[ast.expr]:
    if not isinstance(index, ast.Constant):  # which has edits of its own
        yield from (ast.BinOp(index, sign(), ast.Constant(1)) for sign in (ast.Add, ast.Sub))


def _to_column(node: ast.expr) -> ast.Subscript:
    return ast.Subscript(node, ast.Tuple([ast.Slice(), ast.Constant(None)], ast.Load()), ast.Load())
