"""Answer types: how the reply for an item is coerced, as its return annotation declares."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, TypeAliasType, Union, get_args, get_origin

from grader.coercion import arrays, tables
from grader.coercion.arrays import create_type_error
from grader.coercion.conditions import Wrong, require
from grader.coercion.expressions import evaluate_text
from grader.model.answers import Sampling
from grader.model.errors import CourseError
from grader.model.values import LabeledTable, Rows, SampledFormula
from grader.runtime.lazy import np


@dataclass(frozen=True)
class AnswerType:
    """The coercion of a reply to an answer, and what the engine must know of such answers."""

    coerce: Callable[[Any], Any]  # from serializable data to an answer; raises `Wrong`
    sampling: Sampling | None = None  # for the formulas in it
    may_be_empty: bool = False
    is_inferred: bool = False  # only the expected answer defines its components
    has_labels: bool = False
    is_custom: bool = False
    comparison: Any = None  # the default for this type, if not `close_to()`; opaque to coercion
    has_tables: bool = False  # it declares a `Table` or a `Series`


def coerce_text(raw: Any) -> str:
    raw = raw.text if isinstance(raw, SampledFormula) else raw
    if not isinstance(raw, str):
        raise create_type_error(raw, "text is")
    return raw.strip()


def coerce_untyped(raw: Any) -> Any:
    """Coerce `raw` recursively: a tuple to components, a list of floats to an array."""
    if isinstance(raw, dict):
        return {key: coerce_untyped(entry) for key, entry in raw.items()}
    if isinstance(raw, list | tuple):
        entries = [coerce_untyped(entry) for entry in raw]
        if isinstance(raw, tuple):
            return entries
        return arrays.coerce_array(entries) if _is_float_list(entries) else Rows(entries)
    if isinstance(raw, np.ndarray):
        return arrays.coerce_array(raw)
    if isinstance(raw, int | float | str | LabeledTable | None):
        return raw
    raise create_type_error(raw, "numbers, text, lists or dicts are")


def _is_float_list(entries: list[Any]) -> bool:
    kinds = {type(entry) for entry in entries}
    return float in kinds and kinds <= {int, float}


def coerce_component(name: str, coerce: Callable[[Any], Any], raw: Any) -> Any:
    """Return `coerce(raw)`, with the component's `name` as the subject of any error message."""
    try:
        return coerce(raw)
    except Wrong as wrong:
        message = wrong.message.replace("Its ", f"{name}'s ", 1).replace("It ", f"{name} ", 1)
        raise Wrong(message, wrong.symptom) from None


def _build_container_type(
    answer_types: Sequence[AnswerType], coerce: Callable[[Any], Any], may_be_empty: bool = False
) -> AnswerType:
    """Return the type of a container of `answer_types`, which inherits their properties."""
    samplings = {answer_type.sampling for answer_type in answer_types if answer_type.sampling}
    if len(samplings) > 1:
        raise CourseError("the formulas of one item should have the same variables and range")
    return AnswerType(
        coerce,
        next(iter(samplings), None),
        may_be_empty or any(answer_type.may_be_empty for answer_type in answer_types),
        any(answer_type.is_inferred for answer_type in answer_types),
        any(answer_type.has_labels for answer_type in answer_types),
        any(answer_type.is_custom for answer_type in answer_types),
        next(
            (
                inner.comparison
                for inner in answer_types
                if inner.sampling and inner.sampling.kind != "hyperplane"
            ),
            None,
        ),
        any(answer_type.has_tables for answer_type in answer_types),
    )


def build_tuple_type(answer_types: list[AnswerType], names: Sequence[str]) -> AnswerType:
    """Return the type of a tuple whose components have these `answer_types` and `names`."""
    is_plane = answer_types == [VECTOR, SCALAR]
    coercions = [answer_type.coerce for answer_type in answer_types]
    message = f"It should have {len(answer_types)} parts: ({', '.join(names)})."

    def coerce(raw: Any) -> list[Any]:
        if isinstance(raw, str):
            raw = evaluate_text(raw)
        if isinstance(raw, LabeledTable) and raw.is_series:
            by_label = dict(zip(raw.index, raw.columns[""], strict=True))
            raw = by_label if set(by_label) == set(names) else raw.columns[""]
        if isinstance(raw, dict) and set(raw) == set(names):
            raw = [raw[name] for name in names]
        if isinstance(raw, np.ndarray):
            raw = list(np.atleast_1d(raw.squeeze()))
        require(raw is not None, "It is None. Is a `return` missing?")
        require(isinstance(raw, list | tuple), message, "shape")
        if is_plane and len(raw) > 2:  # one flat vector
            raw = [raw[:-1], raw[-1]]
        require(len(raw) == len(answer_types), message, "shape")
        return list(map(coerce_component, names, coercions, raw))

    return _build_container_type(answer_types, coerce)


def build_list_type(answer_type: AnswerType, is_set: bool = False) -> AnswerType:
    """Return the type of a list of `answer_type`. With `is_set`, it is sorted and deduplicated."""

    def coerce(raw: Any) -> Rows:
        if isinstance(raw, str) and answer_type.coerce in (
            arrays.coerce_scalar,
            arrays.coerce_integer,
        ):
            raw = np.ravel(evaluate_text(raw))
        if isinstance(raw, LabeledTable):
            records = [dict(zip(raw.columns, row, strict=True)) for row in raw.list_rows()]
            raw = raw.columns[""] if raw.is_series else records
        if isinstance(raw, np.ndarray) and raw.ndim:
            raw = raw.tolist()
        if not isinstance(raw, list | tuple):
            raise create_type_error(raw, "a list is")
        entries = [
            coerce_component(f"Entry {index}", answer_type.coerce, entry)
            for index, entry in enumerate(raw)
        ]
        if is_set:
            entries = sorted({repr(entry): entry for entry in entries}.values(), key=repr)
        return Rows(entries)

    return _build_container_type([answer_type], coerce, may_be_empty=True)


def _build_dict_type(answer_type: AnswerType) -> AnswerType:
    """Return the type of a dict or a Series whose values are of `answer_type`."""

    def coerce(raw: Any) -> dict[str, Any]:
        if isinstance(raw, LabeledTable) and raw.is_series:
            raw = dict(zip(raw.index, raw.columns[""], strict=True))
        if not isinstance(raw, dict):
            raise create_type_error(raw, "a dict is")
        return {
            str(key): coerce_component(f"[{key!r:.40}]", answer_type.coerce, entry)
            for key, entry in raw.items()
        }

    return _build_container_type([answer_type], coerce, may_be_empty=True)


def _build_union_type(answer_types: list[AnswerType], may_be_none: bool) -> AnswerType:
    """Return a type that coerces by the first of `answer_types` that accepts the reply."""

    def coerce(raw: Any) -> Any:
        if raw is None and may_be_none:
            return "None"  # None itself stands for no usable answer
        for answer_type in answer_types[:-1]:
            try:
                return answer_type.coerce(raw)
            except Wrong:
                continue
        return answer_types[-1].coerce(raw)

    return _build_container_type(answer_types, coerce)


def _build_custom_type(reader: Callable[[Any], Any]) -> AnswerType:
    """Return a type that calls the course's own `reader`, and reports its errors as `Wrong`."""

    def coerce(raw: Any) -> Any:
        try:
            return reader(_to_lists_and_arrays(raw))
        except (ValueError, TypeError, AttributeError, LookupError, ArithmeticError) as error:
            raise Wrong("It does not have the form that the prompt asks for.", "shape") from error

    return AnswerType(coerce, is_custom=True)


def _to_lists_and_arrays(raw: Any) -> Any:
    if isinstance(raw, list | tuple):
        return [_to_lists_and_arrays(entry) for entry in raw]
    if isinstance(raw, LabeledTable):
        entries = raw.columns[""] if raw.is_series else raw.list_rows()
        return np.array(entries) if np.array(entries).dtype.kind in "biuf" else entries
    return raw


SCALAR, VECTOR, MATRIX = (
    AnswerType(arrays.coerce_scalar),
    AnswerType(arrays.coerce_vector),
    AnswerType(arrays.coerce_matrix),
)
ARRAY = AnswerType(arrays.coerce_array, may_be_empty=True)
SERIES = AnswerType(tables.coerce_series, may_be_empty=True, has_labels=True, has_tables=True)
TABLE = AnswerType(tables.coerce_table, may_be_empty=True, has_labels=True, has_tables=True)
UNTYPED = AnswerType(coerce_untyped, may_be_empty=True, is_inferred=True, has_labels=True)
_BY_TYPE = {
    float: SCALAR,
    int: AnswerType(arrays.coerce_integer),
    bool: AnswerType(arrays.coerce_bool),
    Any: UNTYPED,
}
_BY_TYPE |= {
    complex: AnswerType(arrays.coerce_complex),
    str: AnswerType(coerce_text),
    tuple: UNTYPED,
}
# By name, so that their libraries are not imported.
_BY_NAME = {"ndarray": ARRAY, "Tensor": ARRAY, "Series": SERIES, "DataFrame": TABLE}


def resolve_answer_type(annotation: Any, names: Sequence[str] = ()) -> AnswerType:
    """Return the `AnswerType` of a return `annotation`. `names` name a tuple's components."""
    kind, inner = get_origin(annotation) or annotation, get_args(annotation)
    if isinstance(kind, TypeAliasType):  # a `type` statement, as numpy's NDArray is
        is_generic = inner and getattr(kind.__value__, "__parameters__", ())
        return resolve_answer_type(kind.__value__[inner] if is_generic else kind.__value__, names)
    if kind is Annotated:
        return inner[1] if isinstance(inner[1], AnswerType) else _build_custom_type(inner[1])
    if kind is tuple and inner and ... not in inner:
        if names and len(names) != len(inner):
            raise CourseError(f"`parts` has {len(names)} names: give one for each of {len(inner)}")
        numbered = [f"part {n + 1}" for n in range(len(inner))]
        return build_tuple_type(
            [resolve_answer_type(argument) for argument in inner], names or numbered
        )
    if kind in (Any, tuple) and names and not inner:
        return build_tuple_type([UNTYPED] * len(names), names)
    if (
        kind in (list, tuple, Sequence)
        and inner
        and resolve_answer_type(inner[0]) in _ARRAY_TYPE_BY_ENTRY_TYPE
    ):
        return _ARRAY_TYPE_BY_ENTRY_TYPE[resolve_answer_type(inner[0])]
    if kind is list and not inner:
        return UNTYPED
    if kind in (list, set, frozenset, Sequence) or (kind is tuple and inner):
        return build_list_type(
            resolve_answer_type(inner[0]) if inner else UNTYPED, kind in (set, frozenset)
        )
    if kind is dict:
        return _build_dict_type(resolve_answer_type(inner[1]) if inner else UNTYPED)
    if kind in (UnionType, Union):
        return _build_union_type(
            [resolve_answer_type(argument) for argument in inner if argument is not NoneType],
            NoneType in inner,
        )
    if kind in _BY_TYPE:
        return _BY_TYPE[kind]
    if inspect.isclass(kind) and kind.__name__ in _BY_NAME:
        return _BY_NAME[kind.__name__]
    raise CourseError(
        "the answer's form is not stated: annotate it as Scalar, Vector, Matrix, Array, int, bool, "
        "complex, str, Series or Table, or a tuple, list or dict of those"
    )


_ARRAY_TYPE_BY_ENTRY_TYPE = {
    SCALAR: AnswerType(arrays.coerce_vector, may_be_empty=True),
    _BY_TYPE[complex]: AnswerType(
        lambda raw: arrays.coerce_array(raw).ravel() + 0j, may_be_empty=True
    ),
}

if TYPE_CHECKING:
    type Scalar = float
    type Vector = np.ndarray[Any, Any]
    type Matrix = np.ndarray[Any, Any]
    type Array = np.ndarray[Any, Any]
    type Series = Any
    type Table = Any
else:
    Scalar = Annotated[float, SCALAR]
    Vector = Annotated[Any, VECTOR]
    Matrix = Annotated[Any, MATRIX]
    Array = Annotated[Any, ARRAY]
    Series = Annotated[Any, SERIES]
    Table = Annotated[Any, TABLE]
type Function = Callable[..., Any]
