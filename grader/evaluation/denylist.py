"""Decides whether a callable is forbidden by an item's `without` list."""

import builtins
import inspect
import sys
from collections.abc import Iterator
from functools import partial
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

MAX_CACHE_ENTRIES = 10_000
MAX_WRAPPER_DEPTH = 20


def qualify_name(name: str) -> str:
    """Return the dotted `name`, prefixed with "builtins." if it starts with a builtin."""
    return f"builtins.{name}" if name.partition(".")[0] in vars(builtins) else name


class _Match(NamedTuple):
    name: str
    receiver: object = None  # the one object on which a method is forbidden


class Denylist:
    """Matches callables against the dotted `names` of functions, classes and packages.

    It imports nothing, so a forbidden package is loaded only if the student loads it.
    """

    def __init__(self, names: tuple[str, ...]) -> None:
        self._names = names
        self._cache: dict[int, tuple[object, list[_Match]]] = {}  # the object keeps its id in use

    def find_forbidden_name(self, function: Any, first_argument: object = None) -> str:
        """Return the forbidden name of `function` or of what it wraps, or "" if it is allowed."""
        receiver = first_argument  # a method call is reported as a call of its function
        while isinstance(function, partial):
            function = function.func
        if _is_bound(function):
            function, receiver = _unwrap_method(function), function.__self__
        for match in self._find_matches(function):
            if match.receiver is None or match.receiver is receiver:
                return match.name
        # As in `np.add.reduce`, `scipy.stats.norm.pdf`, or `fit` of an instance of `SVC`.
        if callable(receiver) or isinstance(function, FunctionType):
            matches = self._find_matches(receiver if callable(receiver) else type(receiver))
            name = getattr(function, "__name__", "")
            if matches and inspect.getattr_static(type(receiver), name, None) is function:
                return matches[0].name
        return ""

    def _find_matches(self, function: Any) -> list[_Match]:
        """Return the forbidden names that `function`, or a callable that it wraps, matches."""
        # A loop may create a lambda or a generator at each step, and those share their code.
        is_local = type(function) is FunctionType and "<" in function.__qualname__
        key = function.__code__ if is_local and not function.__dict__ else function
        if id(key) not in self._cache:
            if len(self._cache) > MAX_CACHE_ENTRIES:
                self._cache.clear()
            matches = (
                _match_name(name, inner)
                for inner in _iter_wrapped_callables(function)
                for name in self._names
            )
            self._cache[id(key)] = key, [match for match in matches if match.name]
        return self._cache[id(key)][1]


def _iter_wrapped_callables(function: Any) -> Iterator[Any]:
    """Yield `function`, and the callables that a call of it runs on its behalf."""
    for _ in range(MAX_WRAPPER_DEPTH):
        if not callable(function):
            return
        yield function
        if isinstance(function, np.vectorize):
            function = function.pyfunc
        elif isinstance(function, type):
            function = inspect.getattr_static(function, "__init__", None)
        else:
            function = inspect.getattr_static(function, "__wrapped__", None)


def _match_name(name: str, function: Any) -> _Match:
    """Return a match whose name is empty unless `name` forbids `function`."""
    target = _find_loaded_object(qualify_name(name))
    if isinstance(target, ModuleType):
        return _Match(_match_package(name, target, function))
    if isinstance(target, type) and isinstance(function, FunctionType):
        is_method = any(_unwrap_method(member) is function for member in vars(target).values())
        return _Match(name if is_method else "")
    if _unwrap_method(target) is not function:
        return _Match("")
    return _Match(name, target.__self__ if _is_bound(target) else None)


def _is_bound(function: Any) -> bool:
    if type(function) is BuiltinMethodType:
        return not isinstance(function.__self__, ModuleType | type | None)
    return type(function) is MethodType


def _unwrap_method(method: Any) -> Any:
    """Return the function that underlies `method`, or `method` itself if it is not a method."""
    if isinstance(method, MethodType | classmethod | staticmethod):
        return method.__func__
    return getattr(type(method.__self__), method.__name__, method) if _is_bound(method) else method


def _match_package(name: str, package: ModuleType, function: Any) -> str:
    """Return the dotted name of `function` within the forbidden `package`, or "" if outside it."""
    if isinstance(function, type) and issubclass(function, BaseException):
        return ""
    function_name = getattr(function, "__name__", type(function).__name__)
    exported = vars(package).get("__all__", ())
    if member := next(
        (key for key in exported if _unwrap_method(vars(package).get(key)) is function), None
    ):
        return f"{name}.{member}"
    prefix = f"{package.__name__}."
    is_numpy_ufunc = isinstance(function, np.ufunc) and vars(np).get(function_name) is function
    defining_module = "numpy" if is_numpy_ufunc else getattr(function, "__module__", None)
    if defining_module and not f"{defining_module}.".startswith(
        prefix
    ):  # the package only imports it
        return ""
    # A compiled function may have no `__module__`, and others name a private module.
    exporting_modules = [
        key
        for key, module in list(sys.modules.items())
        if f"{key}.".startswith(prefix) and _has_function(module, function_name, function)
    ]
    if exporting_modules:
        module = min(exporting_modules, key=lambda key: ("._" in key, len(key)))
        return f"{name}{module.removeprefix(package.__name__)}.{function_name.split()[-1]}"
    return f"{name}.{getattr(function, '__qualname__', function_name)}" if defining_module else ""


def _has_function(module: object, name: str, function: object) -> bool:
    # f2py names its routines like "function dgesv".
    return isinstance(module, ModuleType) and vars(module).get(name.split()[-1]) is function


def _find_loaded_object(name: str) -> Any:
    """Return the object with the dotted `name`, or None if its module is not imported."""
    if name in sys.modules:
        return sys.modules[name]
    owner_name, _, member = name.rpartition(".")
    owner = _find_loaded_object(owner_name) if owner_name else None
    if isinstance(owner, ModuleType):
        return vars(owner).get(member)
    return getattr(owner, member, None)
