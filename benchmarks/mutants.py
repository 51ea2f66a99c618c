"""Seeded single-edit mutants of a notebook's solutions, independent of `grader.mutation`."""

import ast
import copy
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

_OPERATORS: dict[type[ast.operator], ast.operator] = {
    ast.Add: ast.Sub(),
    ast.Sub: ast.Add(),
    ast.Mult: ast.Div(),
    ast.Div: ast.Mult(),
    ast.FloorDiv: ast.Mod(),
    ast.Mod: ast.FloorDiv(),
    ast.Pow: ast.Mult(),
    ast.MatMult: ast.Mult(),
    ast.BitAnd: ast.BitOr(),
    ast.BitOr: ast.BitAnd(),
}
_COMPARISONS: dict[type[ast.cmpop], ast.cmpop] = {
    ast.Lt: ast.GtE(),
    ast.LtE: ast.Lt(),
    ast.Gt: ast.LtE(),
    ast.GtE: ast.Gt(),
    ast.Eq: ast.NotEq(),
    ast.NotEq: ast.Eq(),
    ast.In: ast.NotIn(),
    ast.NotIn: ast.In(),
}
_ATTRIBUTE_PAIRS = ("min", "max"), ("sum", "mean"), ("sin", "cos"), ("zeros", "ones")
_ATTRIBUTES = dict(_ATTRIBUTE_PAIRS) | {second: first for first, second in _ATTRIBUTE_PAIRS}
_MAGIC = re.compile(r"^([ \t]*)[%!].*", re.MULTILINE)


class SolutionCell(NamedTuple):
    """The answer to the starter's cell at `cell_index`, without solution markers."""

    cell_index: int
    source: str
    solution_lines: frozenset[int]  # 1-based; empty for Markdown
    question: str | None  # None if it is graded manually


class Mutant(NamedTuple):
    cell_index: int
    source: str
    kind: str
    description: str


def _mutate_node(original: ast.expr | ast.AugAssign) -> tuple[str, ast.AST] | None:
    """Return the kind of edit that applies to `original`, and an edited copy."""
    node = copy.deepcopy(original)
    match node:
        case ast.BinOp() | ast.AugAssign() if type(node.op) in _OPERATORS:
            node.op = _OPERATORS[type(node.op)]
            return "operator", node
        case ast.Compare(ops=[first, *_]) if type(first) in _COMPARISONS:
            node.ops[0] = _COMPARISONS[type(first)]
            return "comparison", node
        case ast.UnaryOp(op=ast.USub() | ast.Not() | ast.Invert()):
            return "negation", node.operand
        case ast.Constant(value=bool(flag)):
            return "constant", ast.Constant(not flag)
        case ast.Constant(value=int(number) | float(number)):
            return "constant", ast.Constant(number + 1)
        case ast.Call(args=[left, right, *_]) if ast.dump(left) != ast.dump(right):
            node.args[:2] = right, left
            return "arguments", node
        case ast.Attribute() if node.attr in _ATTRIBUTES:
            node.attr = _ATTRIBUTES[node.attr]
            return "function", node
    return None


def _generate_mutants(cell: SolutionCell) -> Iterator[Mutant]:
    try:
        tree = ast.parse(cell.source)
    except SyntaxError:
        try:
            tree = ast.parse(_MAGIC.sub(r"\1pass", cell.source))
        except SyntaxError:
            return
    lines = cell.source.encode().splitlines(keepends=True)  # ast's columns count bytes
    for node in ast.walk(tree):
        if not isinstance(node, ast.expr | ast.AugAssign) or node.end_lineno is None:
            continue
        if node.lineno not in cell.solution_lines or not (mutation := _mutate_node(node)):
            continue
        kind, replacement = mutation
        text = ast.unparse(replacement)
        if isinstance(replacement, ast.BinOp) or kind == "negation":
            text = f"({text})"  # the precedence may have changed
        before = b"".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
        after = lines[node.end_lineno - 1][node.end_col_offset :]
        after += b"".join(lines[node.end_lineno :])
        description = f"cell {cell.cell_index}: {ast.unparse(node)} -> {text}"
        yield Mutant(cell.cell_index, before.decode() + text + after.decode(), kind, description)


def choose_mutants(cells: list[SolutionCell], count: int, seed: str) -> list[Mutant]:
    """Return up to `count` mutants, spread over the questions and then over the kinds of edit.

    Manually graded cells are edited only when the autograded ones have no edit left.
    """
    generator = random.Random(seed)
    candidates: dict[str | None, list[Mutant]] = defaultdict(list)
    for cell in cells:
        candidates[cell.question] += _generate_mutants(cell)
    questions = list(candidates)
    generator.shuffle(questions)
    chosen: list[Mutant] = []
    while len(chosen) < count and (remaining := [name for name in questions if candidates[name]]):
        question = min(remaining, key=lambda name: name is None)
        questions.remove(question)
        questions.append(question)
        generator.shuffle(candidates[question])
        used_kinds = [mutant.kind for mutant in chosen]
        chosen.append(min(candidates[question], key=lambda mutant: used_kinds.count(mutant.kind)))
        candidates[question].remove(chosen[-1])
    return chosen
