"""The expression tree, its evaluation and its canonical text."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np


class Node(NamedTuple):
    operator: str  # a key of `OPERATORS` or `FUNCTIONS`, "=", "list" or "transpose"
    operands: tuple["Tree", ...]


type Tree = Node | float | str  # a string is the name of a variable or a constant


class NotationError(ValueError):
    """The text has no value. The message is for its writer."""


def vectorize(function: Callable[..., Any], dtype: type = float) -> Callable[..., Any]:
    """Apply a scalar `function` to arrays, with NaN outside its domain."""

    def call(*arguments: Any) -> Any:
        try:
            return np.asarray(function(*arguments)).item()
        except (ArithmeticError, ValueError):
            return math.nan

    return np.vectorize(call, [dtype])


def _compute_binomial(n: float, k: float) -> float:
    if n % 1 == k % 1 == 0 and n <= 10_000:
        return float(math.comb(int(n), int(k)))
    return math.gamma(n + 1) / math.gamma(k + 1) / math.gamma(n - k + 1)


def _compute_power(base: Any, exponent: Any) -> Any:
    """Return `base ** exponent`. (-1)^n is complex, since n is not sampled at integers."""
    is_alternating = np.ndim(exponent) and not np.ndim(base) and base.real < 0
    return np.power(base + 0j if is_alternating else base, exponent)


def _compute_root(x: Any, degree: Any) -> Any:
    sign = np.where(degree % 2 == 1, np.sign(x), 1)
    return sign * np.where(degree % 2 == 1, abs(x), x) ** (1 / degree)


def _make_reciprocals(name: str, base: str) -> dict[str, Callable[..., Any]]:
    function, inverse = getattr(np, base), getattr(np, f"arc{base}")
    return {name: lambda x: 1 / function(x), f"arc{name}": lambda x: inverse(1 / x)}


CONSTANTS = {"pi": math.pi, "e": math.e, "i": 1j, "j": 1j}
OPERATORS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "negate": np.negative,
    "^": _compute_power,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("exp", "sqrt", "abs", "sign", "floor", "ceil", "conj")},
    "cbrt": np.cbrt,
    "ln": np.log,
    "log": lambda x, base: np.log(x) / np.log(base),
    "log2": np.log2,
    "log10": np.log10,
    "root": _compute_root,
    "max": lambda *operands: np.max(np.broadcast_arrays(*operands), axis=0),
    "min": lambda *operands: np.min(np.broadcast_arrays(*operands), axis=0),
    "erf": vectorize(math.erf),
    "factorial": vectorize(lambda n: math.gamma(n + 1)),
    "binomial": vectorize(_compute_binomial),
}
for _name, _reciprocal in ("sin", "csc"), ("cos", "sec"), ("tan", "cot"):
    for _suffix in "", "h":
        FUNCTIONS |= {f: getattr(np, f) for f in (_name + _suffix, f"arc{_name}{_suffix}")}
        FUNCTIONS |= _make_reciprocals(_reciprocal + _suffix, _name + _suffix)
_PRECEDENCE = {"=": 0, "+": 1, "-": 1, "*": 2, "/": 2, "negate": 2, "^": 3}


def evaluate_tree(tree: Tree, variables: Mapping[str, Any]) -> Any:
    """Return a number, an array with the variables' shape, or a nested list.

    Arithmetic is in floats, so that 9^9^9 overflows at once. Raises `NotationError`.
    """
    if isinstance(tree, str):
        return variables[tree] if tree in variables else np.asarray(CONSTANTS[tree])
    if isinstance(tree, float):
        return np.float64(tree)
    operands = [evaluate_tree(operand, variables) for operand in tree.operands]
    match tree.operator, [isinstance(operand, list) for operand in operands]:
        case "list", _:
            return operands
        case "transpose", [True]:
            return np.transpose(operands[0]).tolist()
        case ("negate", [True]) | ("*" | "/", [True, False]) | ("*", [False, True]):
            return OPERATORS[tree.operator](*operands).tolist()
        case operator, is_list if operator not in ("=", "transpose") and not any(is_list):
            return (OPERATORS.get(operator) or FUNCTIONS[operator])(*operands)
    raise NotationError(f"It cannot be read: {format_tree(tree)[:60]} has no value.")


def format_tree(tree: Tree, min_precedence: int = 0) -> str:
    """Return text with explicit operators, and with the brackets that make it unambiguous."""
    if not isinstance(tree, Node):
        return tree if isinstance(tree, str) else f"{tree:.15g}"
    operator, operands = tree
    if operator not in _PRECEDENCE:
        entries = ", ".join(map(format_tree, operands))
        return f"[{entries}]" if operator == "list" else f"{operator}({entries})"
    precedence = _PRECEDENCE[operator]
    if operator == "negate":
        text = f"-{format_tree(operands[0], precedence)}"
    else:
        is_quotient = isinstance(operands[0], Node) and operands[0].operator == "/"
        needs_brackets = operator == "^" or (precedence == 2 and is_quotient)
        left = format_tree(operands[0], precedence + needs_brackets)
        separator = f" {operator} " if precedence < 2 else operator
        text = left + separator + format_tree(operands[1], precedence + 1)
    return f"({text})" if precedence < min_precedence else text
