"""Evaluates formulas at an item's points: text, SymPy objects and functions."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from grader.evaluation.equations import Function, NDArray, find_solutions
from grader.model.answers import Sampling
from grader.model.values import SampledFormula

if TYPE_CHECKING:
    from grader.parsing.notation.tree import Tree

MIN_SOLUTIONS = 6
_INTEGRATION_CONSTANT = re.compile(r"[A-Zck]\d*|[Cc]onst(?:ant)?")
_CONSTANT_VALUE = 1.2345  # not 0 or 1, so that "+ C x" and "C e^x" are wrong


def sample_formulas(value: Any, sampling: Sampling) -> Any:
    """Return `value` with each formula in it replaced by a `SampledFormula`."""
    is_sympy = type(value).__module__.startswith("sympy.")
    if isinstance(value, dict):
        return {key: sample_formulas(entry, sampling) for key, entry in value.items()}
    if is_sympy and hasattr(value, "tolist"):
        value = list(value) if 1 in value.shape else value.tolist()
    if isinstance(value, list | tuple):
        entries = [sample_formulas(entry, sampling) for entry in value]
        return tuple(entries) if isinstance(value, tuple) else entries
    if isinstance(value, str):
        return _sample_text(value, sampling)
    if is_sympy:
        return _sample_sympy(value, sampling) if getattr(value, "free_symbols", None) else value
    if callable(value):
        from grader.parsing.notation.tree import vectorize

        return _fill_samples(SampledFormula("a function"), vectorize(value, complex), sampling)
    return value


def _choose_names(
    used_names: set[str], sampling: Sampling
) -> tuple[list[str], dict[str, float], str]:
    """Return the naming that covers most of `used_names`, the integration constants, and an error.

    The error is a message for the student, or "" if every name is known.
    """
    from grader.parsing.notation.tokens import normalize_name

    namings = [list(map(normalize_name, naming)) for naming in sampling.namings]
    names = max(namings, key=lambda naming: len(used_names.intersection(naming)))
    constants = {
        name: _CONSTANT_VALUE
        for name in used_names.difference(names)
        if sampling.kind == "antiderivative" and _INTEGRATION_CONSTANT.fullmatch(name)
    }
    if unknown := used_names.difference(names, constants):
        problem = f"It uses {min(unknown)[:20]}, and should be written in {', '.join(names)} alone."
        return names, constants, problem
    return names, constants, ""


def _sample_text(text: str, sampling: Sampling) -> SampledFormula | str:
    """Parse `text` and sample each of its readings.

    Text without a variable is returned unchanged, for the judge to read as a number or a list.
    """
    from grader.parsing.notation.grammar import parse_readings
    from grader.parsing.notation.tokens import normalize_name, tokenize
    from grader.parsing.notation.tree import NotationError

    display_text = text[:500].encode(errors="replace").decode()
    problems = []
    for naming in sampling.namings:
        try:
            tokens = tokenize(text, list(map(normalize_name, naming)))
            if not any(token.kind == "variable" for token in tokens):
                continue
            used_names = {token.text for token in tokens if token.kind in ("variable", "unknown")}
            names, constants, problem = _choose_names(used_names, sampling)
            if problem:
                raise NotationError(problem)
            first, *others = (
                _sample_tree(display_text, tree, names, constants, sampling)
                for tree in parse_readings(text, [*names, *constants])
            )
            first.alternatives = others
            return first
        except NotationError as error:
            problems.append(str(error))
    return SampledFormula(display_text, problem=problems[0]) if problems else text


def _sample_tree(
    text: str, tree: "Tree", names: list[str], constants: dict[str, float], sampling: Sampling
) -> SampledFormula:
    """Sample the expression `tree`. An equation is sampled as the difference of its sides."""
    from grader.parsing.notation.tree import Node, NotationError, evaluate_tree, format_tree

    sampled = SampledFormula(text, reading=format_tree(tree))
    if isinstance(tree, Node) and tree.operator == "=":
        sampled.is_equation, sides = True, tree.operands
        if sampling.kind == "hyperplane":  # so that (y - 1)/(x - 2) = 3 is linear
            (a, b), (c, d) = (
                side.operands if isinstance(side, Node) and side.operator == "/" else (side, 1.0)
                for side in sides
            )
            sides = Node("*", (a, d)), Node("*", (c, b))
        tree = Node("-", sides)

    def compute_value(*coordinates: NDArray) -> Any:
        variables = constants | dict(zip(names, coordinates, strict=True))
        try:
            return evaluate_tree(tree, variables) + 0.0
        except (TypeError, ValueError) as error:  # a list, or the floor of a complex number
            raise NotationError("It cannot be read as a formula.") from error

    return _fill_samples(sampled, compute_value, sampling)


def _sample_sympy(formula: Any, sampling: Sampling) -> SampledFormula:
    """Sample a SymPy `formula`. Its symbols may carry assumptions, so they are matched by name."""
    import sympy

    from grader.parsing.notation.tokens import normalize_name
    from grader.parsing.notation.tree import vectorize

    sampled = SampledFormula(str(formula)[:500].encode(errors="replace").decode())
    names_by_symbol = {symbol: normalize_name(str(symbol)[:50]) for symbol in formula.free_symbols}
    names, constants, sampled.problem = _choose_names(set(names_by_symbol.values()), sampling)
    if sampled.problem:
        return sampled
    sampled.is_equation = bool(getattr(formula, "is_Equality", False))
    symbols = {name: sympy.Dummy(real=True) for name in names}
    try:
        formula = (formula.lhs - formula.rhs if sampled.is_equation else formula.as_expr()).doit()
        if sampled.is_equation and sampling.kind == "hyperplane":
            formula = sympy.numer(sympy.together(formula))
        values = symbols | {name: sympy.Float(value) for name, value in constants.items()}
        formula = formula.xreplace(
            {symbol: values[name] for symbol, name in names_by_symbol.items()}
        )
        formula = formula.replace(sympy.factorial, lambda n: sympy.gamma(n + 1))
        with suppress(Exception):
            sampled = _fill_samples(sampled, sympy.lambdify([*symbols.values()], formula), sampling)
        if np.isfinite(sampled.values).any():
            return sampled

        # For what numpy cannot evaluate, such as a Sum.
        def compute_value(*point: float) -> complex:
            return complex(formula.evalf(subs=dict(zip(symbols.values(), point, strict=True))))

        return _fill_samples(sampled, vectorize(compute_value, complex), sampling)
    except Exception:  # SymPy's errors have no common base
        return SampledFormula(sampled.text, problem="It cannot be read as a formula.")


def _fill_samples(
    sampled: SampledFormula, formula: Callable[..., Any], sampling: Sampling
) -> SampledFormula:
    """Set the values of `sampled`, and return it. `formula` takes an array for each variable."""

    def compute_values(points: NDArray) -> NDArray:
        values = np.broadcast_to(formula(*np.moveaxis(points, -1, 0)), points.shape[:-1])
        return np.where(abs(values) < 1e100, values, np.nan)

    points = np.array(sampling.points)
    with np.errstate(all="ignore"):
        values = compute_values(points)
        if not sampling.is_range_stated:
            sampled.depends_on_sign = _has_kink_at_zero(compute_values, points[0]) or (
                sampling.kind != "equation" and _has_sign_dependent_domain(compute_values, points)
            )
        if sampling.kind == "antiderivative":  # short steps, which stay within one interval
            steps = 1e-4 * np.ptp(points, axis=0) * np.sqrt(np.arange(1, points.shape[1] + 1))
            values = compute_values(points + steps) - values
        elif sampling.kind == "equation":
            solutions = find_solutions(compute_values, points)
            if np.isfinite(solutions).sum() >= MIN_SOLUTIONS:
                values = np.nan_to_num(np.arcsinh(solutions), nan=-1)
            else:  # too few roots, so compare up to a constant factor
                values = np.arcsinh(values / values[np.isfinite(values).argmax()])
    sampled.values = values.astype(complex).ravel().tolist()
    return sampled


def _has_kink_at_zero(formula: Function, point: NDArray) -> bool:
    """Return whether a term such as |x| or x|x| dominates `formula` where a variable crosses 0.

    In a Laurent series the even part has only even powers, and the odd part only odd ones.
    """
    for axis in np.eye(len(point), dtype=bool):
        steps = np.array([[1e-4], [2e-4], [4e-4]])
        right, left = (formula(np.where(axis, sign * steps, point)) for sign in (1, -1))
        for part, parity in (np.diff(right + left), 0), ((right - left)[:2], 1):
            order = np.log2(abs(part[1] / part[0]))
            is_significant = abs(part[0]) > 1e-10 * (abs(right[0]) + 1e-3 * abs(formula(point)))
            if is_significant and abs((order - parity) % 2 - 1) < 0.02:
                return True
    return False


def _has_sign_dependent_domain(formula: Function, points: NDArray) -> bool:
    """Return whether signs alone decide where `formula` is defined, and some may be negative.

    Usual rearrangements then differ at those points, as s sqrt(n) and sqrt(s^2 n) do.
    """
    is_defined, is_positive = np.isfinite(formula(points)), (points > 0).all(axis=1)
    is_by_sign = (is_defined == np.isfinite(formula(points / 1000))).all()
    is_partial = is_defined[~is_positive].any() and not is_defined.all()
    return bool(is_by_sign and is_partial and is_defined[is_positive].all())
