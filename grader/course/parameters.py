"""An exercise's numbers, which a variant draws afresh, and the prompts that show them."""

import re
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from hashlib import sha256
from types import SimpleNamespace
from typing import Any

from grader.course.provided import get_declaring_module
from grader.model.errors import CourseError
from grader.runtime.lazy import np

Values = dict[str, Any]  # by parameter name
Generator = Callable[[Any], Mapping[str, Any]]  # of a `numpy.random.Generator`
PARAMETERS = "__parameters__"  # in a module: its `Parameters`, by key
VARIANT_VALUES = "__variant__"  # in a course's builtins: the `Values` of each key
notebook_generators: ContextVar[dict[tuple[str, ...], Generator]] = ContextVar("generators")
_PLACEHOLDER = re.compile(r"\{\{ (.+?) \}\}")


class Parameters(SimpleNamespace):
    """The values of one call of `parameters`, as attributes."""

    __slots__ = ("_generator",)
    _generator: Generator | None


def parameters(**defaults: Any) -> Any:
    """An exercise's numbers, as attributes: the printed sheet's, or else those of a variant."""
    module = get_declaring_module()
    declared = module.setdefault(PARAMETERS, {})
    key = f"{module['__name__'].partition('.')[2]}#{len(declared)}"
    values = dict(module["__builtins__"]).get(VARIANT_VALUES, {}).get(key, defaults)
    declared[key] = Parameters(**values)
    declared[key]._generator = None
    return declared[key]


def varies[F: Generator](*subject: Any) -> Callable[[F], F]:
    """Declare the generator of what `parameters` returned, or of a notebook's given names.

    It takes a random generator, and returns a dict with a value for each name.
    """

    def declare(generator: F) -> F:
        if len(subject) == 1 and isinstance(subject[0], Parameters):
            subject[0]._generator = generator
        elif (generators := notebook_generators.get(None)) is not None:
            generators[subject] = generator
        else:
            raise CourseError("`varies` takes what `parameters` returned, or names in a staff cell")
        return generator

    return declare


def draw_values(generator: Generator, names: set[str], seed_text: str) -> Values:
    """Return what `generator` draws for `seed_text`, exactly as a student copy would store it."""
    from grader.serialization import exact

    values = generator(np.random.default_rng(int.from_bytes(sha256(seed_text.encode()).digest())))
    if not isinstance(values, Mapping) or set(values) != names:
        expected = ", ".join(sorted(names))
        raise CourseError(f"{generator.__name__} should return a dict with the keys {expected}")
    drawn: Values = exact.decode(exact.encode(dict(values)))
    return drawn


def fill_template(text: str, scope: dict[str, Any]) -> str:
    """Return `text` with each `{{ expression }}` evaluated in `scope`."""
    return _PLACEHOLDER.sub(lambda match: str(eval(match[1], scope)), text)


def fill_module_template(text: str, scope: dict[str, Any]) -> str:
    """Fill in `text` only if its module has parameters: elsewhere the braces may be LaTeX."""
    has_parameters = "{{ " in text and any(isinstance(v, Parameters) for v in scope.values())
    return fill_template(text, scope) if has_parameters else text
