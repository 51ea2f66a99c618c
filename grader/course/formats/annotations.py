"""Defers a course's annotations on Python 3.13, which would evaluate them at once."""

import ast
import inspect
import sys
from typing import Any


def defer_annotations(tree: ast.Module) -> ast.Module:
    """Turn the return annotations in `tree` into lambdas, and all others into strings.

    Only return annotations are ever evaluated, and they may read an enclosing function's names.
    """
    for node in ast.walk(tree):
        if isinstance(node, ast.arg | ast.AnnAssign) and node.annotation:
            node.annotation = ast.Constant(ast.unparse(node.annotation))
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.returns:
            node.returns = ast.Lambda(ast.arguments(), node.returns)
    return ast.fix_missing_locations(tree)


def evaluate_return_annotation(function: Any) -> Any:
    """Return the value of `function`'s return annotation, or None. No other is evaluated."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format, ForwardRef, get_annotations

        annotation = get_annotations(function, format=Format.FORWARDREF).get("return")
        if isinstance(annotation, ForwardRef):
            annotation = annotation.evaluate()  # raises the NameError
    else:
        annotation = inspect.get_annotations(function).get("return")
        if inspect.isfunction(annotation):
            annotation = annotation()
    return eval(annotation, function.__globals__) if isinstance(annotation, str) else annotation
