"""Finds the modules that a verifier imports only once it is called."""

import dis
from collections.abc import Iterator
from types import FunctionType

from grader.compare.comparisons import Comparison


def iter_lazy_imports(comparison: Comparison) -> Iterator[str]:
    """Yield what the functions of `comparison` import, and those of their module that they call."""
    functions = [value for value in vars(comparison).values() if isinstance(value, FunctionType)]
    for function in functions:
        code, scope = function.__code__, function.__globals__
        yield from (i.argval for i in dis.get_instructions(code) if i.opname == "IMPORT_NAME")
        for called in map(scope.get, code.co_names):
            if isinstance(called, FunctionType) and called.__globals__ is scope:
                functions += [] if called in functions else [called]
