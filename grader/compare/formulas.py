"""The answer types of formulas, equations and hyperplanes, which arrive as sampled values."""

import random
from typing import Annotated, Any

from grader.coercion.answer_types import SCALAR, VECTOR, AnswerType, build_tuple_type
from grader.coercion.arrays import NDArray, coerce_scalar, create_type_error
from grader.coercion.conditions import require
from grader.compare.equivalences.scale import Unsigned, up_to_scale
from grader.compare.pointwise import MIN_POINTS, TOO_FEW_POINTS, Pointwise
from grader.model.answers import FormulaKind, Sampling
from grader.model.errors import CourseError
from grader.model.values import PointValues, SampledFormula, SignDependentValues
from grader.runtime.lazy import np

POINT_COUNT = 48
SOLUTION_TOLERANCE = 6e-4  # of asinh(root): four significant figures, or decimals below 1
type Range = tuple[float, float] | None


def _create_sampling(namings: tuple[str, ...], between: Range, kind: FormulaKind) -> Sampling:
    """Return the points at which a formula in the variables of `namings` is evaluated."""
    names = tuple(tuple(naming.replace(",", " ").split()) for naming in namings)
    if len({len(naming) for naming in names}) != 1 or not names[0]:
        raise CourseError('name the variables, like "x y", and as many in each other naming')
    if between is not None and not (len(between) == 2 and between[0] < between[1]):
        raise CourseError(f"`between` is {between!r}: give (low, high), with low < high")
    capitals = (tuple(name.upper() for name in naming) for naming in names)
    names += tuple(
        naming for naming in capitals if len(set(naming)) == len(naming) and naming not in names
    )
    columns = [_draw_coordinates(index, len(names[0]), between) for index in range(len(names[0]))]
    return Sampling(names, tuple(zip(*columns, strict=True)), kind, between is not None)


def _draw_coordinates(variable_index: int, variable_count: int, between: Range) -> list[float]:
    """Return one variable's coordinate at each sample point.

    Without `between`, magnitudes are from 0.1 to 10, and the first half of the points is positive.
    """
    rng = random.Random(variable_index)

    def draw_stratified(count: int) -> list[float]:
        return [
            (index + rng.uniform(0.1, 0.9)) / count for index in rng.sample(range(count), count)
        ]

    if between:
        return [between[0] + (between[1] - between[0]) * u for u in draw_stratified(POINT_COUNT)]
    half = POINT_COUNT // 2
    # An odd stride visits every pattern of signs, or a spread of them; 0 is all positive.
    patterns = [0] * half + [1 + 11 * index % (2**variable_count - 1) for index in range(half)]
    sizes = [10 ** (2 * u - 1) for u in draw_stratified(half) + draw_stratified(half)]
    return [
        -x if bits >> variable_index & 1 else x for x, bits in zip(sizes, patterns, strict=True)
    ]


def _coerce_values(raw: Any, sampling: Sampling) -> NDArray:
    """Return a row for each point, with NaN where the formula is undefined."""
    if not isinstance(raw, SampledFormula):  # a constant
        if not isinstance(raw, int | float | str):
            raise create_type_error(raw, "a formula is")
        constant = coerce_scalar(raw)
        require(sampling.kind != "equation", "It does not depend on its variables.")
        return np.full((POINT_COUNT, 1), 0.0 if sampling.kind == "antiderivative" else constant)
    require(not raw.problem, raw.problem)
    require(raw.values and len(raw.values) % POINT_COUNT == 0, "It cannot be read as a formula.")
    values = np.reshape(raw.values, (POINT_COUNT, -1))
    values = np.where(abs(values) < 1e100, values, np.nan)
    require(np.isfinite(values[:, 0]).sum() >= MIN_POINTS, TOO_FEW_POINTS, "not-finite")
    return values


def _to_point_values(raw: Any, values: NDArray) -> PointValues:
    kind = SignDependentValues if getattr(raw, "depends_on_sign", False) else PointValues
    is_complex = (abs(values.imag) > 1e-6 * abs(values.real)).any()
    return kind((values if is_complex else values.real).squeeze())


def formula(*variables: str, between: Range = None, up_to_constant: bool = False) -> Any:
    """A formula in these variables, compared by its values. Further strings are other namings."""
    sampling = _create_sampling(
        variables, between, "antiderivative" if up_to_constant else "formula"
    )

    def coerce(raw: Any) -> PointValues:
        is_equation = isinstance(raw, SampledFormula) and raw.is_equation
        require(not is_equation, "It is an equation, where a formula is needed.")
        values = _coerce_values(raw, sampling)[:, 0]
        # Differences over short steps, scaled to about the size of the derivative.
        return _to_point_values(raw, values * 1e3 if up_to_constant else values)

    return Annotated[Any, AnswerType(coerce, sampling, comparison=Pointwise())]


def equation(*variables: str, between: Range = None) -> Any:
    """An equation in these variables, compared by its solutions."""
    sampling = _create_sampling(variables, between, "equation")

    def coerce(raw: Any) -> PointValues:
        return _to_point_values(raw, _coerce_values(raw, sampling))

    return Annotated[
        Any, AnswerType(coerce, sampling, comparison=Pointwise(absolute=SOLUTION_TOLERANCE))
    ]


def hyperplane(*variables: str) -> Any:
    """`(w, b)` of w·x + b = 0, as numbers or as a linear equation in these variables."""
    sampling = _create_sampling(variables, (-2, 2), "hyperplane")
    numeric_type = build_tuple_type([VECTOR, SCALAR], ["w", "b"])

    def coerce(raw: Any) -> Any:
        if not isinstance(raw, SampledFormula):
            return numeric_type.coerce(raw)
        values = _coerce_values(raw, sampling)[:, 0]
        require(np.isfinite(values).all(), "It is not linear.")
        design = np.insert(sampling.points, 0, 1, axis=1)
        fitted = np.linalg.lstsq(design, values.real)[0]
        size = abs(values).max()
        require(abs(design @ fitted - values).max() <= 1e-9 * size, "It is not linear.")
        # Rounded, so that 0.33 is still seen to have two decimals.
        b, *w = (
            float(f"{coefficient:.10g}") if abs(coefficient) > 1e-10 * size else 0.0
            for coefficient in fitted
        )
        return Unsigned([np.array(w), b]) if raw.is_equation else [np.array(w), b]

    return Annotated[Any, AnswerType(coerce, sampling, comparison=up_to_scale())]
