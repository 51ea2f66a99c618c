"""What a solutions module declares: solvers, cases, mistakes and rubrics."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from grader.course.items import Item
from grader.course.items.base import Solver
from grader.course.parameters import fill_module_template
from grader.course.provided import get_declaring_module
from grader.model.answer_key import Case, DiagnosisKey, MistakeKey, OtherCall
from grader.model.errors import CourseError
from grader.runtime.lazy import np

type Cases = Iterator[Case]
type Random = np.random.Generator


@dataclass(frozen=True)
class Mistake:
    solver: Solver
    key: MistakeKey
    alongside: dict[str, Solver]


@dataclass
class Solution:
    solver: Solver | None = None
    cases: Callable[[Random], Iterable[Case]] | None = None
    mistakes: list[Mistake] = field(default_factory=list)
    rules: list[Solver] = field(default_factory=list)
    observe_value: Callable[[], DiagnosisKey] | None = None  # if a notebook computes it
    defect: str = ""  # for its author
    model_answer: str = ""
    criteria: dict[str, float] = field(default_factory=dict)


_solutions: WeakKeyDictionary[Item, Solution] = WeakKeyDictionary()


def get_solution(item: Item) -> Solution:
    if not isinstance(item, Item):
        raise CourseError("this is not an item: pass one that is imported from `exercises`")
    return _solutions.setdefault(item, Solution())


def _flag_as_solver[F: Solver](solver: F) -> F:
    """Flag `solver`, so that it is never sent to a student's process as a case's argument."""
    if inspect.isfunction(solver) or inspect.isclass(solver):
        solver.__solver__ = True  # type: ignore[union-attr]
    return solver


def case(
    *arguments: Any,
    group: str = "",
    tag: str = "",
    sheet: str = "",
    needs_memory_limit: bool = False,
    also: Mapping[str, tuple[Item, tuple[Any, ...]]] | None = None,
    raises: type[Exception] | None = None,
    keywords: Mapping[str, Any] | None = None,
    **facts: Any,
) -> Case:
    """One call. Any other keyword is passed on if it names a parameter, and is else a fact."""
    if raises is not None and not inspect.isclass(raises):
        raise CourseError("`raises` should be a class of error, like `raises=ValueError`")
    return Case(
        arguments=list(arguments),
        keywords=dict(keywords or {}),
        group=group,
        tag=tag,
        printed_data=sheet,
        needs_memory_limit=needs_memory_limit,
        facts=facts,
        other_calls={
            name: OtherCall(item.id, list(call_arguments))
            for name, (item, call_arguments) in (also or {}).items()
        },
        raises=raises.__name__ if raises else "",
    )


def solves[F: Solver](
    item: Item, *, cases: Callable[[Random], Iterable[Case]] | None = None
) -> Callable[[F], F]:
    """Declare the reference solver. `cases(rng)` yields a function's cases, smallest first."""
    solution = get_solution(item)
    if item.takes_cases != (cases is not None):
        raise CourseError("`cases=` is needed for a function or a class, and only for those")

    def declare(solver: F) -> F:
        solution.solver, solution.cases = _flag_as_solver(solver), cases
        return solver

    return declare


def mistake[F: Solver](
    item: Item,
    *,
    credit: float = 0.0,
    name: str = "",
    symptom: str = "",
    only_on: str = "",
    unsettled: str = "",
    occasional: bool = False,
    alongside: Mapping[Item, Solver] | None = None,
) -> Callable[[F], F]:
    """Declare a wrong solver, whose docstring is the hint. Variants share a `name`."""
    known = get_solution(item).mistakes
    if not 0 <= credit < 1:
        raise CourseError("`credit` is a share of the points: give at least 0, and less than 1")

    def declare(solver: F) -> F:
        label = name or solver.__name__.strip("_").replace("_", "-")
        first = next(
            (known_mistake.key for known_mistake in known if known_mistake.key.name == label), None
        )
        hint = " ".join((solver.__doc__ or (first.hint if first else "")).split())
        hint = fill_module_template(hint, getattr(solver, "__globals__", {}))
        if not hint:
            raise CourseError(f"the mistake `{label}` has no hint: give it a docstring")
        shared_credit = first.credit if first else credit
        key = MistakeKey(
            label, hint, shared_credit, [], [], symptom, only_on, unsettled, occasional
        )
        companions = {other.id: companion for other, companion in (alongside or {}).items()}
        known.append(Mistake(_flag_as_solver(solver), key, companions))
        return solver

    return declare


def follows[F: Solver](item: Item) -> Callable[[F], F]:
    """Declare how an answer follows from earlier values, which the rule's parameters name."""

    def declare(rule: F) -> F:
        get_solution(item).rules.append(rule)
        return rule

    return declare


def rubric(item: Item, model_answer: str, criteria: Mapping[str, float]) -> None:
    """Give a written item its model answer, and the points for each criterion."""
    solution = get_solution(item)
    if not criteria or min(criteria.values()) <= 0:
        raise CourseError("the rubric needs criteria, each with points above zero")
    solution.model_answer = fill_module_template(
        inspect.cleandoc(model_answer), get_declaring_module()
    )
    # A course's settings may change the item's points; the criteria keep their proportions.
    scale = item.points / sum(criteria.values())
    solution.criteria = {text: points * scale for text, points in criteria.items()}
