"""Values as short text, and calls as code that a student can run."""

import ast
import inspect
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from grader.model.answer_key import Case
from grader.model.signatures import get_signature
from grader.model.values import LabeledTable, SampledFormula
from grader.runtime.lazy import np
from grader.serialization import sources, tensors

MAX_ENTRIES = 40
MAX_LENGTH = 500
_IMPORTS = {
    "np.": "import numpy as np",
    "pd.": "import pandas as pd",
    "scipy.": "import scipy",
    "torch.": "import torch",
}


def format_value(value: Any, depth: int = 0) -> str:
    """Return `value` as short text for feedback. A large array or list is only named."""
    return _format_untruncated(value, depth)[:MAX_LENGTH]


def _format_untruncated(value: Any, depth: int) -> str:
    if isinstance(value, np.ndarray):
        if value.size > MAX_ENTRIES:
            return f"<array of shape {value.shape}>"
        return _format_untruncated(value.tolist(), depth)
    if isinstance(value, float | complex):
        return f"{value + 0.0:.6g}"
    if isinstance(value, int) and value.bit_length() > 1000:
        return f"<integer of about {round(value.bit_length() * math.log10(2))} digits>"
    if isinstance(value, SampledFormula):
        return repr(value.text[:MAX_LENGTH])
    if depth > 4:
        return "..."
    if isinstance(value, LabeledTable):
        if len(value.index) * len(value.columns) > MAX_ENTRIES:
            return f"<table of shape {len(value.index), len(value.columns)}>"
        columns = {
            name: dict(zip(value.index, column, strict=True))
            for name, column in value.columns.items()
        }
        return _format_untruncated(columns[""] if value.is_series else columns, depth)
    if isinstance(value, list | tuple | dict) and len(value) > MAX_ENTRIES:
        return f"<{'dict' if isinstance(value, dict) else 'list'} of length {len(value)}>"
    if isinstance(value, list | tuple):
        return f"[{', '.join(format_value(entry, depth + 1) for entry in value)}]"
    if isinstance(value, dict):
        return format_dict(value, partial(format_value, depth=depth + 1))
    return repr(value[:MAX_LENGTH] if isinstance(value, str | bytes) else value)


def format_dict(entries: dict[Any, Any], format_entry: Callable[[Any], str]) -> str:
    pairs = (f"{format_entry(key)}: {format_entry(value)}" for key, value in entries.items())
    return "{" + ", ".join(pairs) + "}"


def format_as_code(value: Any, is_exact: bool = False) -> str:
    """Return Python source for `value`.

    Unless `is_exact`, floats have six digits, and a large value is only named, between < and >.
    """
    kind = type(value).__name__
    format_entry = partial(format_as_code, is_exact=is_exact)
    if tensors.is_tensor(value):
        return _format_tensor_as_code(value, is_exact)
    if isinstance(value, np.ndarray) or kind in ("DataFrame", "Series") or hasattr(value, "tocsr"):
        return _format_array_as_code(value, is_exact)
    if isinstance(value, list | tuple | dict | set) and len(value) > MAX_ENTRIES and not is_exact:
        return f"<{kind} of length {len(value)}>"
    if isinstance(value, dict):
        return format_dict(value, format_entry)
    if isinstance(value, list):
        return f"[{', '.join(map(format_entry, value))}]"
    if isinstance(value, tuple):
        entries = ", ".join(map(format_entry, value))
        return f"({entries},)" if len(value) == 1 else f"({entries})"
    if isinstance(value, float):
        number = float(value) if is_exact else float(f"{value:.6g}") + 0.0
        return repr(number) if math.isfinite(value) else f"float('{value}')"
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return "np.random.default_rng()" if kind == "Generator" else "np.random.RandomState()"
    if callable(value) and hasattr(value, "__name__"):
        return _format_function_as_code(value)
    if is_exact:
        return f"pd.{value!r}" if kind == "Timestamp" else repr(value)
    return repr(value)[:MAX_LENGTH]


def list_imports(code: str) -> list[str]:
    """Return the import statements that `code` from `format_as_code` needs."""
    return [statement for prefix, statement in _IMPORTS.items() if prefix in code]


def _format_array_as_code(value: Any, is_exact: bool) -> str:
    """Return source for a numpy, scipy.sparse or pandas `value`."""
    kind = type(value).__name__
    format_entry = partial(format_as_code, is_exact=is_exact)
    if math.prod(value.shape) > MAX_ENTRIES and not is_exact:
        return f"<{'array' if kind == 'ndarray' else kind} of shape {value.shape}>"
    if isinstance(value, np.ndarray):
        needs_dtype = is_exact and value.dtype.kind in "biufc" and value.dtype != float
        dtype = f", dtype={value.dtype.name!r}" if needs_dtype else ""
        code = f"np.array({format_entry(value.tolist())}{dtype})"
        return f"{code}.reshape({value.shape})" if is_exact and not value.size else code
    if hasattr(value, "tocsr") and is_exact:
        entries = value.tocoo()
        triplets = format_entry((entries.data, (entries.row, entries.col)))
        return f"scipy.sparse.{kind}({triplets}, {value.shape})"
    if hasattr(value, "tocsr"):
        return f"scipy.sparse.{kind}({format_entry(value.toarray())})"
    content = value.tolist() if kind == "Series" else value.to_dict("list")
    return f"pd.{kind}({format_entry(content)}, index={format_entry(value.index.tolist())})"


def _format_tensor_as_code(tensor: Any, is_exact: bool) -> str:
    """Return source for a leaf tensor with the dtype, shape and `requires_grad` of `tensor`."""
    shape = tuple(tensor.shape)
    if tensor.numel() > MAX_ENTRIES and not is_exact:
        return f"<tensor of shape {shape}>"
    options = f"dtype={tensor.dtype}{', requires_grad=True' if tensor.requires_grad else ''}"
    if not tensor.numel():
        return f"torch.empty({shape}, {options})"
    return f"torch.tensor({format_as_code(tensor.tolist(), is_exact)}, {options})"


def _format_function_as_code(function: Any) -> str:
    if location := sources.find_import_location(function):
        return ".".join(location).replace("numpy.", "np.").removeprefix("builtins.")
    source = sources.extract_source(function)
    return source.name or _substitute_values(source)


def _substitute_values(source: sources.Source) -> str:
    """Return the text of `source`, with each number or array that it reads written in place."""
    tree = ast.parse(source.text)
    node = tree.body[0].value if isinstance(tree.body[0], ast.Expr) else tree.body[0]
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        node.args.defaults = [ast.Name(format_as_code(entry)) for entry in source.defaults or ()]
    for name in (entry for entry in ast.walk(tree) if isinstance(entry, ast.Name)):
        value = source.names.get(name.id)
        is_data = isinstance(value, int | float | complex | str | list | tuple | dict | np.ndarray)
        if is_data or tensors.is_tensor(value):
            code = format_as_code(value)
            name.id = f"({code})" if code.startswith("-") else code
    return ast.unparse(tree)


def iter_definitions(values: Any) -> Iterator[str]:
    """Yield the source of each of the course's functions among `values`, dependencies first."""
    for value in values:
        is_definition = inspect.isfunction(value) or inspect.isclass(value)
        if is_definition and not sources.find_import_location(value):
            source = sources.extract_source(value)
            yield from iter_definitions(source.names.values())
            if source.name:
                yield _substitute_values(source)


def _format_arguments(signature: inspect.Signature, case: Case) -> str:
    """Return the arguments of `case` as code, by keyword where `signature` allows it."""
    kinds = {parameter.kind for parameter in signature.parameters.values()}
    if kinds & {inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.VAR_POSITIONAL}:
        texts = list(map(format_as_code, case.arguments))
        named = case.keywords
    else:
        texts = []
        named = dict(zip(signature.parameters, case.arguments, strict=False)) | case.keywords
    texts += [f"{name}={format_as_code(value)}" for name, value in named.items()]
    return ", ".join(texts)


def format_call(name: str, signature: inspect.Signature, case: Case) -> str:
    """Return runnable code that calls the function `name` on `case`."""
    definitions = dict.fromkeys(iter_definitions([*case.arguments, *case.keywords.values()]))
    return "\n".join([*definitions, f"{name}({_format_arguments(signature, case)})"])


def format_use(name: str, use: Any, signature: inspect.Signature, case: Case) -> str:
    """Return runnable code that applies `use` to the object `name` and `case`."""
    source = sources.extract_source(use)
    lines = [
        f"from grader import {entry.__name__}"
        for entry in source.names.values()
        if getattr(entry, "__module__", "").startswith("grader.evaluation")
    ]
    lines += dict.fromkeys(iter_definitions([*case.arguments, *case.keywords.values(), use]))
    if source.name:
        subject = next(iter(get_signature(use).parameters))
        arguments = ", ".join(
            filter(None, [f"{subject}={name}", _format_arguments(signature, case)])
        )
        return "\n".join([*lines, f"{source.name}({arguments})"])
    bound = signature.bind(*case.arguments, **case.keywords)
    bound.apply_defaults()
    lines += [
        f"{parameter} = {format_as_code(entry)}" for parameter, entry in bound.arguments.items()
    ]
    tree = ast.parse(source.text, mode="eval").body
    assert isinstance(tree, ast.Lambda)
    for node in ast.walk(tree.body):
        if isinstance(node, ast.Name) and node.id == tree.args.args[0].arg:
            node.id = name
    body = source._replace(text=ast.unparse(tree.body), defaults=None)
    return "\n".join([*lines, _substitute_values(body)])
