"""Encodes numbers, text, lists, dicts, arrays and tables as MessagePack. Decoding runs no code."""

import sys
from typing import Any

import numpy as np
from msgspec import MsgspecError, msgpack

from grader.model.values import MAX_READINGS, LabeledTable, SampledFormula

ARRAY, OPAQUE, INTEGER, LABELED_TABLE, SAMPLED_FORMULA = 1, 2, 4, 5, 6
_DTYPES = {"b": "?", "i": "<i8", "u": "<u8", "f": "<f8", "c": "<c16"}
_Cell = bool | int | float | str | None
_array_decoder = msgpack.Decoder(tuple[str, list[int], memoryview])
_table_decoder = msgpack.Decoder(tuple[list[str], dict[str, list[_Cell]], bool])
_formula_decoder = msgpack.Decoder(
    list[tuple[str, list[tuple[float, float]], bool, str, tuple[str, bool]]]
)


class DecodeError(Exception):
    """The bytes are not what the codec writes."""


class Opaque:
    """A placeholder for an object that is not serializable."""

    def __init__(self, description: str) -> None:
        self.description = description

    def __repr__(self) -> str:
        return f"<{self.description}>"


def encode_integer(value: int) -> Any:
    """Return `value`, as an extension if it does not fit in 64 bits."""
    if abs(value) < 2**63:
        return value
    return msgpack.Ext(INTEGER, value.to_bytes(value.bit_length() // 8 + 1, signed=True))


def to_extension(value: Any) -> Any:
    """Return an array, table, formula or `Opaque` as a MessagePack extension."""
    if isinstance(value, np.ndarray) and value.dtype.kind in _DTYPES:
        kind = value.dtype.kind
        data = value.astype(_DTYPES[kind], copy=False).tobytes()
        return msgpack.Ext(ARRAY, msgpack.encode((kind, value.shape, data)))
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Opaque):
        return msgpack.Ext(OPAQUE, value.description.encode(errors="replace"))
    if isinstance(value, LabeledTable):
        table = value.index, value.columns, value.has_named_index
        return msgpack.Ext(LABELED_TABLE, msgpack.encode(table))
    if isinstance(value, SampledFormula):
        readings = []
        for sampled in (value, *value.alternatives):
            pairs = [(number.real, number.imag) for number in sampled.values]
            details = sampled.reading, sampled.depends_on_sign
            readings.append((sampled.text, pairs, sampled.is_equation, sampled.problem, details))
        return msgpack.Ext(SAMPLED_FORMULA, msgpack.encode(readings))
    raise TypeError(f"a {type(value).__name__} is not plain data; use numbers, arrays or text")


def from_extension(code: int, data: memoryview) -> Any:
    """Rebuild the value that `to_extension` encoded. Raises ValueError if it is malformed."""
    if code == ARRAY:
        kind, shape, content = _array_decoder.decode(data)
        return np.frombuffer(content, _DTYPES[kind]).reshape(shape).copy()
    if code == OPAQUE:
        return Opaque(bytes(data[:200]).decode(errors="replace"))
    if code == INTEGER:
        return int.from_bytes(data, signed=True)
    if code == LABELED_TABLE:
        index, columns, has_named_index = _table_decoder.decode(data)
        if any(len(column) != len(index) for column in columns.values()):
            raise ValueError("ragged table")
        return LabeledTable(index, columns, has_named_index)
    if code == SAMPLED_FORMULA:
        first, *alternatives = (
            SampledFormula(
                text, [complex(*pair) for pair in pairs], is_equation, problem[:200], *details
            )
            for text, pairs, is_equation, problem, details in _formula_decoder.decode(data)[
                :MAX_READINGS
            ]
        )
        first.alternatives = alternatives
        return first
    raise ValueError("unknown extension")


_encoder = msgpack.Encoder(enc_hook=to_extension)
_decoder = msgpack.Decoder(ext_hook=from_extension)


def is_sparse(value: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return hasattr(value, "tocsr") and sparse is not None and bool(sparse.issparse(value))


def encode(value: Any) -> bytes:
    try:
        return _encoder.encode(value)
    except OverflowError:
        return _encoder.encode(_encode_long_integers(value))


def _encode_long_integers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _encode_long_integers(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_encode_long_integers(entry) for entry in value]
    return encode_integer(value) if isinstance(value, int) else value


def decode_reply(data: bytes) -> Any:
    """Decode `data` from a student's process. Raises `DecodeError` if it is malformed."""
    try:
        return _decoder.decode(data)
    except (MsgspecError, ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise DecodeError from error
