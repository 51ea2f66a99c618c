"""Copies of a student's values for a test, with their exact types. Decoding runs no student code.

Only the types listed here are copied, and never a subclass, which could redefine `==`. Any other
object stays in its process, and travels as a handle.
"""

import datetime
import sys
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from importlib import import_module
from typing import Any

import numpy as np
from msgspec import msgpack

from grader.serialization import codec, exact, pandas_objects, tensors

MAX_ARRAY_BYTES = 64 * 2**20
_REDUCED = 7
_COLLECTIONS = {kind.__name__: kind for kind in (tuple, set, frozenset, bytearray)}
_MAPPINGS = {kind.__name__: kind for kind in (dict, OrderedDict, Counter)}
_AS_TEXT: dict[type, Callable[[str], Any]] = {
    Fraction: Fraction,
    Decimal: Decimal,
    datetime.date: datetime.date.fromisoformat,
    datetime.datetime: datetime.datetime.fromisoformat,
    datetime.time: datetime.time.fromisoformat,
}
_FACTORIES = {kind.__name__: kind for kind in (int, float, list, set, dict, str)}
_SHARED = "array", "objects", "complex", "range", "slice", "random_state", "tensor"
_BIT_GENERATORS = "MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"
_PANDAS_SCALARS = "Timestamp", "Timedelta", "Period", "Interval"


class CopyCodec:
    """Encodes values, with `export` for an object that cannot be copied and `resolve` to undo it.

    `export` returns a list of plain values, which are the arguments of the peer's `resolve`.
    """

    def __init__(self, export: Callable[[Any], list[Any]], resolve: Callable[..., Any]) -> None:
        self._export = export
        self._constructors = {**_CONSTRUCTORS, "handle": resolve}
        self._decoder = msgpack.Decoder(ext_hook=self._decode_extension)

    def encode(self, value: Any) -> bytes:
        return msgpack.encode(self._to_encodable(value))

    def decode(self, data: bytes) -> Any:
        return self._decoder.decode(data)

    def _to_encodable(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (float, str, bool, bytes):
            return value
        if kind is int:
            return codec.encode_integer(value)
        if kind is list:
            return list(map(self._to_encodable, value))
        try:
            return msgpack.Ext(_REDUCED, self.encode(_reduce_value(value)))
        except (TypeError, RecursionError):
            return msgpack.Ext(_REDUCED, self.encode(["handle", *self._export(value)]))

    def _decode_extension(self, code: int, data: memoryview) -> Any:
        if code == codec.INTEGER:
            return codec.from_extension(code, data)
        constructor, *arguments = self._decoder.decode(data)
        return self._constructors[constructor](*arguments)


def _reduce_value(value: Any) -> list[Any]:
    """Return a constructor's name and its arguments. Raises TypeError if there is none."""
    kind, library = type(value), type(value).__module__.partition(".")[0]
    if value is ...:
        return ["ellipsis"]
    if kind in _COLLECTIONS.values():
        return [kind.__name__, list(value)]
    if kind in _MAPPINGS.values():
        return ["mapping", kind.__name__, list(value), list(value.values())]
    if kind is defaultdict and value.default_factory in _FACTORIES.values():
        return ["defaultdict", value.default_factory.__name__, dict(value)]
    if kind is deque:
        return ["deque", list(value), value.maxlen]
    if kind in _AS_TEXT:
        return ["text", list(_AS_TEXT).index(kind), str(value)]
    if kind is datetime.timedelta:
        return ["timedelta", value.days, value.seconds, value.microseconds]
    if kind in (complex, range, slice, np.random.Generator, np.random.RandomState):
        return exact.reduce_value(value)
    if isinstance(value, tuple) and hasattr(kind, "_fields"):
        return ["namedtuple", kind.__name__, list(value._fields), list(value)]  # type: ignore[attr-defined]
    if library == "numpy":
        return _reduce_numpy_value(value)
    if library == "pandas" or (library == "torch" and tensors.is_tensor(value)):
        reduced = exact.reduce_value(value)
        return ["missing", reduced[2]] if reduced[0] == "named" else reduced
    if library == "scipy" and codec.is_sparse(value):
        return exact.reduce_value(value)
    if library == "sympy":
        return _reduce_sympy_value(value)
    raise TypeError


def _reduce_numpy_value(value: Any) -> list[Any]:
    if isinstance(value, np.generic):
        return ["scalar", np.asarray(value)]
    if type(value) is np.matrix:
        return ["matrix", np.asarray(value)]
    if type(value) is np.ndarray and value.nbytes <= MAX_ARRAY_BYTES and value.dtype.kind != "T":
        return exact.reduce_value(value)
    if type(value) is np.ma.MaskedArray:  # last, since this imports `numpy.ma`
        return ["masked", value.data, np.ma.getmaskarray(value)]
    raise TypeError


def _reduce_sympy_value(value: Any) -> list[Any]:
    """Reduce by structure, since `sympify` would evaluate a student's text."""
    sympy, name = sys.modules["sympy"], type(value).__name__
    if isinstance(value, sympy.MatrixBase):
        return ["sympy_matrix", isinstance(value, sympy.Basic), *value.shape, list(value)]
    if not isinstance(value, sympy.Basic):
        raise TypeError
    if type(value) is sympy.Symbol:
        return ["sympy_atom", "Symbol", value.name, value.assumptions0]
    if value.is_Rational:
        return ["sympy_atom", "Rational", int(value.p), int(value.q)]
    if value.is_Float:
        return ["sympy_atom", "Float", tuple(map(int, value._mpf_)), value._prec]
    if value is getattr(sympy.S, name, None):
        return ["sympy_atom", "S", name, None]
    if value.args and type(value) is getattr(sympy, name, None):
        return ["sympy_node", name, list(value.args)]
    raise TypeError


def _build_sympy_atom(kind: str, first: Any, second: Any) -> Any:
    sympy = import_module("sympy")
    if kind == "Symbol" and "(" not in first:  # `lambdify` executes a symbol's name
        return sympy.Symbol(first, **{name: bool(holds) for name, holds in second.items()})
    if kind == "Rational":
        return sympy.Rational(int(first), int(second))
    if kind == "Float":
        return sympy.Float._new(tuple(map(int, first)), int(second), zero=False)
    return _require_sympy_values([getattr(sympy.S, first)])[0]


def _build_sympy_node(name: str, arguments: list[Any]) -> Any:
    sympy = import_module("sympy")
    if not issubclass(getattr(sympy, name), sympy.Basic):
        raise TypeError(f"{name} is not a SymPy class")
    return getattr(sympy, name)(*_require_sympy_values(arguments))


def _build_sympy_matrix(is_immutable: bool, rows: int, columns: int, entries: list[Any]) -> Any:
    sympy = import_module("sympy")
    kind = sympy.ImmutableMatrix if is_immutable else sympy.Matrix
    return kind(int(rows), int(columns), _require_sympy_values(entries))


def _require_sympy_values(values: list[Any]) -> list[Any]:
    if not all(isinstance(value, sys.modules["sympy"].Basic) for value in values):
        raise TypeError("an argument is not a SymPy expression")
    return values


def _build_named_tuple(name: str, fields: list[str], values: list[Any]) -> Any:
    if any(map(callable, values)):  # it could imitate a method, such as a table's `equals`
        raise TypeError("a named tuple of functions is not copied")
    return namedtuple(name, fields)(*values)


def _build_if(is_allowed: Callable[..., bool], constructor: str) -> Callable[..., Any]:
    """Return a constructor of `exact`, which looks a class up by name, behind a check of that."""

    def build(first: Any, *others: Any) -> Any:
        if not is_allowed(first):
            raise TypeError(f"{constructor} does not take {first!r:.50}")
        return exact.CONSTRUCTORS[constructor](first, *others)

    return build


_CONSTRUCTORS: dict[str, Callable[..., Any]] = {
    **{name: exact.CONSTRUCTORS[name] for name in (*_SHARED, *pandas_objects.CONSTRUCTORS)},
    **_COLLECTIONS,
    "pandas_scalar": _build_if(_PANDAS_SCALARS.__contains__, "pandas_scalar"),
    "sparse": _build_if(lambda kind: kind[3:] in ("_matrix", "_array"), "sparse"),
    "generator": _build_if(lambda state: state["bit_generator"] in _BIT_GENERATORS, "generator"),
    "missing": lambda name: (
        import_module("pandas").NaT if name == "NaT" else import_module("pandas").NA
    ),
    "ellipsis": lambda: ...,
    "mapping": lambda kind, keys, values: _MAPPINGS[kind](dict(zip(keys, values, strict=True))),
    "defaultdict": lambda factory, entries: defaultdict(_FACTORIES[factory], entries),
    "deque": deque,
    "text": lambda index, text: list(_AS_TEXT.values())[index](text),
    "timedelta": datetime.timedelta,
    "namedtuple": _build_named_tuple,
    "scalar": lambda array: array[()],
    "matrix": lambda array: array.view(np.matrix),
    "masked": lambda data, mask: np.ma.MaskedArray(data, mask),
    "sympy_atom": _build_sympy_atom,
    "sympy_node": _build_sympy_node,
    "sympy_matrix": _build_sympy_matrix,
}
