"""Repair operators: edits that undo common bugs in loops."""

import ast
from collections.abc import Iterator
from itertools import pairwise, permutations

from grader.mutation.edits import OPPOSITES, Function, replace_fields

_Loop = ast.For | ast.While
_Block = ast.For | ast.While | ast.If


def replace_statement(node: ast.AST) -> Iterator[ast.AST]:
    """Yield replacements for the statement `node`: a similar one, none, or one indented less."""
    yield from _iter_similar_statements(node)
    if isinstance(node, ast.Assign | ast.AugAssign | ast.If | ast.Break | ast.Continue | ast.Expr):
        yield ast.Pass()
    if isinstance(node, _Block):
        yield from _move_out_of_block(node)
    if isinstance(node, ast.If) and node.orelse:
        yield replace_fields(node, orelse=[])


def _iter_similar_statements(node: ast.AST) -> Iterator[ast.AST]:
    """Yield statements that `node` is commonly confused with, such as `+=` for `=`."""
    match node:
        case ast.AugAssign(target, op, value):
            if isinstance(op, ast.Add | ast.Sub | ast.Mult | ast.Div):
                yield replace_fields(node, op=OPPOSITES[type(op)]())
            is_additive = isinstance(op, ast.Add | ast.Sub)
            yield replace_fields(node, op=ast.Mult() if is_additive else ast.Add())
            yield ast.Assign([target], value)
        case ast.Assign([ast.Name() | ast.Subscript() as target], value):
            yield ast.AugAssign(target, ast.Add(), value)
            if isinstance(target, ast.Name):  # it discards earlier iterations' result
                so_far = ast.Name(target.id, ast.Load())
                for joining in (ast.And, ast.Or):
                    yield replace_fields(node, value=ast.BoolOp(joining(), [so_far, value]))
                for name in ("min", "max"):
                    extreme = ast.Call(ast.Name(name, ast.Load()), [so_far, value], [])
                    yield replace_fields(node, value=extreme)
        case ast.Break():
            yield ast.Continue()
        case ast.Continue():
            yield ast.Break()
        case ast.Expr(ast.Call(ast.Name("print"), [*_, value])) | ast.Expr(ast.BinOp() as value):
            yield ast.Return(value)
        case ast.If(test):
            yield replace_fields(node, test=ast.UnaryOp(ast.Not(), test))


def _move_out_of_block(block: _Block) -> Iterator[ast.AST]:
    *others, last = block.body
    if others:
        yield _group_statements([replace_fields(block, body=others), last])
        yield _group_statements([block.body[0], replace_fields(block, body=block.body[1:])])
    # An `else: return` that was meant for after the loop.
    if isinstance(block, _Loop) and isinstance(last, ast.If) and last.orelse:
        loop = replace_fields(block, body=[*others, replace_fields(last, orelse=[])])
        yield _group_statements([loop, *last.orelse])


def reset_in_loop(function: Function, node: ast.AST) -> Iterator[ast.AST]:
    """Yield the loop `node` with an earlier variable reset, or incremented, in each iteration."""
    if not isinstance(node, _Loop):
        return
    used = {child.id for child in ast.walk(node) if isinstance(child, ast.Name)}
    for other in ast.walk(function):
        match other:
            case ast.Assign([ast.Name(name)]) if name in used and other.lineno < node.lineno:
                yield replace_fields(node, body=[other, *node.body])
                step = ast.AugAssign(ast.Name(name, ast.Store()), ast.Add(), ast.Constant(1))
                yield replace_fields(node, body=[*node.body, step])


def insert_missing_step(node: ast.AST) -> Iterator[ast.AST]:
    """Yield `node` with a `break`, an update or an accumulation added, or statements reordered."""
    match node:
        case ast.If(test, body):
            yield replace_fields(node, body=[*body, ast.Break()])
            if isinstance(test, ast.Compare):  # the best so far
                for best, value in permutations((test.left, test.comparators[0])):
                    if isinstance(best, ast.Name):
                        update = ast.Assign([ast.Name(best.id, ast.Store())], value)
                        yield replace_fields(node, body=[*body, update])
    if isinstance(node, _Block):
        yield from _reorder_neighbours(node)
        yield from _repair_accumulation(node)


def _reorder_neighbours(block: _Block) -> Iterator[ast.AST]:
    for index, (first, second) in enumerate(pairwise(block.body)):
        before, after = block.body[:index], block.body[index + 2 :]
        if isinstance(first, _Block):  # not indented far enough
            yield replace_fields(
                block, body=[*before, replace_fields(first, body=[*first.body, second]), *after]
            )
        yield replace_fields(block, body=[*before, second, first, *after])


def _repair_accumulation(block: _Block) -> Iterator[ast.AST]:
    """Yield `block` with an assignment made a sum, or a term added once after the loop."""
    for statement in block.body:
        match statement:
            case ast.Assign([ast.Name() as total], term):  # a sum that was never begun
                start = ast.copy_location(ast.Assign([total], ast.Constant(0)), statement)
                grown = ast.BinOp(ast.Name(total.id, ast.Load()), ast.Add(), term)
                yield _group_statements(
                    [start, _replace_in_block(block, statement, ast.Assign([total], grown))]
                )
            # A term that belongs in the total once.
            case ast.AugAssign(
                target, ast.Add(), ast.BinOp(left, ast.Add() | ast.Sub() as op, term)
            ):
                once = ast.copy_location(ast.AugAssign(target, op, term), statement)
                yield _group_statements(
                    [
                        _replace_in_block(block, statement, replace_fields(statement, value=left)),
                        once,
                    ]
                )


def _replace_in_block(block: _Block, old: ast.stmt, new: ast.stmt) -> ast.stmt:
    edited: ast.stmt = replace_fields(
        block, body=[new if statement is old else statement for statement in block.body]
    )
    return edited


def _group_statements(statements: list[ast.stmt]) -> ast.stmt:
    """Return one statement that runs all of `statements`."""
    return ast.If(ast.Constant(True), statements, [])
