"""Values exactly as an author wrote them: a case's arguments, and the key.

Decoding imports libraries and defines functions, so it is only for what the grader itself wrote.
It is not a pickle because a student copy is read by other versions of Python and its libraries.
"""

import datetime
import inspect
import sys
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import partial, reduce
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
from msgspec import Struct, msgpack, structs

from grader.model.values import LabeledTable, PointValues, Rows, SignDependentValues
from grader.runtime import lazy
from grader.serialization import codec, pandas_objects, tensors
from grader.serialization.sources import (
    COURSE_PACKAGE,
    Source,
    extract_source,
    find_import_location,
)

REDUCED = 7  # a constructor's name, and its arguments
_COLLECTIONS: dict[type, str] = {tuple: "tuple", set: "set", frozenset: "frozenset", Rows: "rows"}
_COLLECTIONS |= {PointValues: "point_values", SignDependentValues: "sign_dependent_values"}
_AS_TEXT: dict[type, str] = {Fraction: "fraction", Decimal: "decimal"}
_AS_TEXT |= {datetime.date: "date", datetime.datetime: "datetime"}


def _to_encodable(value: Any) -> Any:
    """Return `value` in types that MessagePack round-trips unchanged."""
    kind = type(value)
    if value is None or kind in (float, str, bool, bytes):
        return value
    if kind is int:
        return codec.encode_integer(value)
    if isinstance(value, list) and kind not in _COLLECTIONS:
        return [_to_encodable(entry) for entry in value]
    if kind is dict and all(type(key) is str for key in value):
        return {key: _to_encodable(entry) for key, entry in value.items()}
    if isinstance(value, Struct):
        fields = {name: _to_encodable(getattr(value, name)) for name in value.__struct_fields__}
        return structs.replace(value, **fields)
    if isinstance(value, np.number | np.bool_ | np.str_):
        return _to_encodable(value.item())
    if isinstance(value, LabeledTable):
        return codec.to_extension(value)
    return msgpack.Ext(REDUCED, encode(reduce_value(value)))


def reduce_value(value: Any) -> list[Any]:
    """Return the name of one of `CONSTRUCTORS`, followed by the arguments that rebuild `value`."""
    kind = type(value)
    if kind is np.ndarray:
        if value.dtype.hasobject:
            return ["objects", list(value.shape), value.ravel().tolist()]
        dtype = value.dtype.descr if value.dtype.names else value.dtype.str
        return ["array", dtype, list(value.shape), value.tobytes()]
    if kind in _COLLECTIONS:
        return [_COLLECTIONS[kind], list(value)]
    if kind in _AS_TEXT:
        return [_AS_TEXT[kind], str(value)]
    if isinstance(value, dict):
        return ["dict", list(map(list, value.items()))]
    if kind is complex:
        return ["complex", value.real, value.imag]
    if kind in (range, slice):
        return [kind.__name__, value.start, value.stop, value.step]
    if kind is np.random.Generator:
        return ["generator", value.bit_generator.state]
    if kind is np.random.RandomState:
        return ["random_state", value.get_state()]
    if codec.is_sparse(value):
        rows = value.tocsr()
        return ["sparse", kind.__name__, rows.data, rows.indices, rows.indptr, rows.shape]
    if tensors.is_tensor(value):
        return ["tensor", *tensors.reduce_tensor(value)]
    library = kind.__module__.partition(".")[0]
    if library == "torch" and kind.__name__ == "dtype":
        return ["named", "torch", tensors.get_dtype_name(value)]
    if library == "pandas":
        return pandas_objects.reduce_value(value)
    if library == "sympy" and not inspect.isclass(value):
        return ["sympy", sys.modules["sympy"].srepr(value)]
    return _reduce_code(value)


def _reduce_code(value: Any) -> list[Any]:
    """Reduce a module, function or class: by name if a library's, and else to its source."""
    if value is lazy.np or isinstance(value, ModuleType):
        name = "numpy" if value is lazy.np else value.__name__
        if name.startswith(COURSE_PACKAGE):
            raise TypeError("a module of the course cannot be sent: import its functions by name")
        return ["named", name, ""]
    if isinstance(value, partial):
        return ["partial", value.func, value.args, value.keywords]
    if location := find_import_location(value):
        return ["named", *location]
    if not (inspect.isfunction(value) or inspect.isclass(value)):
        raise TypeError(
            f"a {type(value).__name__} cannot be sent to a student's code: give plain data or a "
            "function, and build the object in a `use`"
        )
    if "__solver__" in vars(value):
        raise TypeError(f"{value.__name__} is a solver, so it is never sent to a student's code")
    return ["source", *extract_source(value)]


def _build_object_array(shape: list[int], entries: list[Any]) -> Any:
    return np.fromiter(entries, object, len(entries)).reshape(shape)


def _build_generator(state: dict[str, Any]) -> np.random.Generator:
    bits = getattr(np.random, state["bit_generator"])(0)
    bits.state = state
    return np.random.Generator(bits)


def _build_random_state(state: Any) -> np.random.RandomState:
    generator = np.random.RandomState(0)
    generator.set_state(state)
    return generator


def _build_sparse_matrix(kind: str, data: Any, indices: Any, starts: Any, shape: Any) -> Any:
    sparse = import_module("scipy.sparse")
    return getattr(sparse, kind)(sparse.csr_matrix((data, indices, starts), shape=shape))


CONSTRUCTORS: dict[str, Callable[..., Any]] = {
    "array": lambda dtype, shape, data: np.frombuffer(data, dtype).reshape(shape).copy(),
    "objects": _build_object_array,
    **{name: kind for kind, name in _COLLECTIONS.items()},
    "dict": dict,
    "complex": complex,
    "range": range,
    "slice": slice,
    "fraction": Fraction,
    "decimal": Decimal,
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
    "generator": _build_generator,
    "random_state": _build_random_state,
    "sparse": _build_sparse_matrix,
    "tensor": tensors.build_tensor,
    "sympy": lambda text: import_module("sympy").sympify(text),
    "named": lambda module, name: reduce(getattr, name.split(), import_module(module)),
    "partial": lambda function, arguments, keywords: partial(function, *arguments, **keywords),
    "source": lambda *fields: Source(*fields).build(),
    **pandas_objects.CONSTRUCTORS,
}
_PACKAGES = {"sparse": "scipy", "sympy": "sympy", "tensor": "torch"}  # by constructor


def _decode_extension(code: int, data: memoryview) -> Any:
    if code != REDUCED:
        return codec.from_extension(code, data)
    constructor, *arguments = _decoder.decode(data)
    return CONSTRUCTORS[constructor](*arguments)


_decoder = msgpack.Decoder(ext_hook=_decode_extension)


def encode(value: Any) -> bytes:
    return msgpack.encode(_to_encodable(value))


def decode(data: bytes) -> Any:
    return _decoder.decode(data)


def decode_as[T](data: bytes, record: type[T]) -> T:
    return msgpack.decode(data, type=record, ext_hook=_decode_extension)


def _list_reductions(data: bytes) -> list[list[Any]]:
    """Return each constructor name in `data` with its arguments, without calling any."""
    reductions = []

    def collect(code: int, content: memoryview) -> None:
        if code == REDUCED:
            reductions.append(msgpack.decode(content, ext_hook=collect))

    msgpack.decode(data, ext_hook=collect)
    return reductions


def find_required_packages(data: bytes) -> set[str]:
    """Return the packages, other than numpy, that decoding `data` would import."""
    packages = set()
    for constructor, *arguments in _list_reductions(data):
        if constructor in pandas_objects.CONSTRUCTORS:
            packages.add("pandas")
        elif constructor == "named":
            packages.add(arguments[0].partition(".")[0])
        elif constructor in _PACKAGES:
            packages.add(_PACKAGES[constructor])
    return packages


def list_sources(data: bytes) -> set[str]:
    """Return the Python that decoding `data` would run: definitions, and the imports of names."""
    sources = set()
    for constructor, *arguments in _list_reductions(data):
        if constructor == "source":
            sources.add(arguments[0])
        elif constructor == "named":
            module, name = arguments
            sources.add(f"from {module} import {name}" if name else f"import {module}")
    return sources
