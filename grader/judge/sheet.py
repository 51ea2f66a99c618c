"""Judges a sheet's answers in order, so that an error can be carried forward."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from msgspec import msgpack

from grader.coercion.conditions import is_recording_tolerance_ratios
from grader.compare.components import flatten_numbers
from grader.course.items import Item
from grader.course.items.tested import TestedItem
from grader.course.loader import Course
from grader.course.sheet import Sheet
from grader.judge import results
from grader.judge.case_results import CaseResult, check_cases
from grader.judge.status import Decision, ItemContext, ItemFacts, decide_status
from grader.judge.tests import judge_tests
from grader.model.answer_key import EarlierValue, ItemKey, MistakeKey
from grader.model.answers import Answer, Failure, Outcome
from grader.model.errors import GraderError
from grader.model.report import Result

MAX_CACHED_ANSWERS, MAX_CACHED_BYTES = 200, 2**15


class KeyLookup(Protocol):
    """What the judge asks of a key, which may be built from solutions or read from a file."""

    course: Course
    sheet: Sheet
    items: list[Item]
    case_result_cache: dict[bytes, list[CaseResult]]  # by an item's id and outcomes

    def get_item_key(self, item: Item) -> ItemKey: ...

    def compute_carried_answers(
        self, item: Item, earlier: Mapping[str, EarlierValue]
    ) -> list[MistakeKey]: ...


class Judgement(NamedTuple):
    """An item's result, and what it was decided from."""

    result: Result
    answer: Answer
    case_results: list[CaseResult]  # empty if the item passed, to release its decoded outputs
    failure: Failure | None = None  # the one that the message reports
    carried_value: EarlierValue | None = None  # if later items may follow from it


def judge_sheet(
    key: KeyLookup, answers: Mapping[str, Answer], contexts: Mapping[str, ItemContext]
) -> dict[str, Judgement]:
    """Return a judgement for each of the key's selected items, by item id."""
    judgements: dict[str, Judgement] = {}
    earlier_values: dict[str, EarlierValue] = {}
    for name, item in key.sheet.items.items():
        answer = answers[name] if item.is_automatic and name in answers else Answer(name, [])
        judgements[name] = judge_item(key, item, answer, earlier_values, contexts.get(name))
        if carried_value := judgements[name].carried_value:
            earlier_values[name] = carried_value
    return {item.id: judgements[item.id] for item in key.items}


def judge_item(
    key: KeyLookup,
    item: Item,
    answer: Answer,
    earlier_values: Mapping[str, EarlierValue],
    context: ItemContext | None = None,
) -> Judgement:
    """Judge `answer`. `earlier_values` holds the carried values of the items before `item`."""
    if isinstance(item, TestedItem):
        return Judgement(judge_tests(item, answer, context or ItemContext()), answer, [])
    sources = key.get_item_key(item).sources if answer.outcomes else ()
    earlier = {name: earlier_values[name] for name in sources if name in earlier_values}
    free_choices = [name for name, source in earlier.items() if source.is_right]
    try:
        with key.course.importer.locate_errors():
            facts = ItemFacts(
                item,
                answer,
                context or ItemContext(),
                _check_outcomes(key, item, answer.outcomes) if answer.outcomes else [],
                get_key=lambda: key.get_item_key(item),
                find_carried=lambda: key.compute_carried_answers(item, earlier) if earlier else [],
                unverifiable_sources=free_choices if key.course.is_student_copy else [],
            )
            decision = decide_status(facts)
            result = results.build_result(facts, decision)
            carried_value = _find_carried_value(facts, decision.overridden or decision)
    except GraderError as error:
        message = f"Not graded, by a fault in the grader: {error}"
        return Judgement(results.build_pending_result(item, "fault", message), answer, [])
    case_results = [] if result.status == "pass" else facts.case_results
    return Judgement(result, answer, case_results, decision.failure, carried_value)


def _check_outcomes(key: KeyLookup, item: Item, outcomes: list[Outcome]) -> list[CaseResult]:
    """Return the results of `outcomes`. Many students' outputs agree to the last bit."""
    encoded, cache = msgpack.encode((item.id, outcomes)), key.case_result_cache
    if len(encoded) > MAX_CACHED_BYTES or is_recording_tolerance_ratios():
        return check_cases(item, key.get_item_key(item), outcomes)
    cache[encoded] = cache.pop(encoded, []) or check_cases(item, key.get_item_key(item), outcomes)
    if len(cache) > MAX_CACHED_ANSWERS:
        del cache[next(iter(cache))]  # the least recently used
    return cache[encoded]


def _find_carried_value(facts: ItemFacts, decision: Decision) -> EarlierValue | None:
    """Return the answer's value if it is wrong or a free choice, so that later items may follow."""
    value = facts.case_results[0].value if facts.case_results else None
    if value is None or not facts.item.carries_forward:
        return None
    if decision.rule == "correct":
        is_carried = facts.is_wrong or not facts.item.compare.has_unique_answer
    else:
        is_carried = decision.rule in ("wrong", "depends-on-choice") and bool(
            flatten_numbers(value).any()
        )
    return EarlierValue(value, not decision.loses_points) if is_carried else None
