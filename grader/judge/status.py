"""Decides an item's status from the facts that the child, the runner and the checks report."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from grader.course.items import Item
from grader.judge.case_results import CaseResult, select_example_result
from grader.judge.mistakes import match_known_mistake
from grader.judge.scores import compute_score_fraction
from grader.model.answer_key import ItemKey, MistakeKey
from grader.model.answers import SLOW, Answer, Failure, Outcome
from grader.model.report import Reason, Status, classify_score
from grader.model.submission import WrittenAnswer

Rule = Literal[
    "unanswered",
    "unreadable",
    "written",
    "failure",
    "slow",
    "wrong",
    "inconclusive",
    "held-back",
    "manual",
    "ignores-choice",
    "depends-on-choice",
    "correct",
    "mismatch",
]


class ItemContext(NamedTuple):
    """What is known about an item apart from its answer."""

    written_answer: WrittenAnswer = WrittenAnswer()
    read_error: str = ""  # of the file that mentions the item
    mismatch: Failure | None = None  # a difference from the student's machine that may affect it
    is_answered: bool = True  # of a notebook's item: its code differs from the starter's
    code_digest: str = ""  # of the code that the item depends on


@dataclass
class ItemFacts:
    """Everything that an item's status depends on. The costly facts are computed on demand."""

    item: Item
    answer: Answer
    context: ItemContext
    case_results: list[CaseResult]
    get_key: Callable[[], ItemKey]
    find_carried: Callable[[], list[MistakeKey]]  # what follows from the student's earlier values
    # Earlier free choices, whose consequences a student copy cannot compute.
    unverifiable_sources: list[str]

    @property
    def is_wrong(self) -> bool:
        return not all(case_result.passed for case_result in self.case_results)

    @property
    def inconclusive_reason(self) -> str:
        return next(
            (
                case_result.inconclusive_reason
                for case_result in self.case_results
                if case_result.inconclusive_reason
            ),
            "",
        )

    @cached_property
    def mistake(self) -> MistakeKey | None:
        return match_known_mistake(
            self.item, self.case_results, [*self.get_key().mistakes, *self.find_carried()]
        )

    @cached_property
    def score_fraction(self) -> float:
        return compute_score_fraction(self.item, self.get_key(), self.case_results, self.mistake)

    @property
    def example_case_result(self) -> CaseResult:
        return select_example_result(self.case_results, self.mistake, self.score_fraction)


class Decision(NamedTuple):
    rule: Rule  # the one that applied, which selects the message
    status: Status
    reason: Reason | None = None
    failure: Failure | None = None  # the one that the message reports
    overridden: "Decision | None" = None  # the decision without the environment mismatch

    @property
    def loses_points(self) -> bool:
        return self.status not in ("pass", "pending")


def decide_status(facts: ItemFacts) -> Decision:
    """Return the item's status. A loss that may not be the student's doing is pending."""
    decision = _decide_from_answer(facts)
    if decision.status == "missing" and facts.context.read_error:
        return Decision("unreadable", "pending", "environment")
    if decision.status == "fail" and facts.unverifiable_sources and not facts.mistake:
        return Decision("depends-on-choice", "pending", "held-back")
    if decision.loses_points and (mismatch := facts.context.mismatch):
        return _decide_from_failure(mismatch)._replace(rule="mismatch", overridden=decision)
    return decision


def _decide_from_answer(facts: ItemFacts) -> Decision:
    """Return the decision of the first rule that applies, ignoring the environment."""
    case_results, failure = facts.case_results, facts.answer.failure
    if not facts.item.is_automatic and facts.context.written_answer:
        return Decision("written", "pending", "written")
    if facts.answer.location and facts.item.is_automatic and not facts.get_key().cases:
        if facts.get_key().held_back:
            return Decision("held-back", "pending", "held-back")
        return Decision("manual", "pending", "unclear")
    # Despite a failure, an answer counts if it is known to be right.
    if failure and (not case_results or facts.is_wrong or facts.get_key().held_back):
        return _decide_from_failure(failure)
    if all(
        _is_placeholder(case_result.outcome) for case_result in case_results
    ):  # also if there is none
        return Decision("unanswered", "missing")
    for case_result in case_results:
        if case_result.failure and case_result.failure.is_external:
            return _decide_from_failure(case_result.failure)
    if facts.is_wrong:
        return _decide_from_failed_cases(facts)
    if facts.inconclusive_reason:
        return Decision("inconclusive", "pending", "unclear")
    if facts.get_key().held_back:
        return Decision("held-back", "pending", "held-back")
    consequences = [carried for carried in facts.find_carried() if carried.credit == 1]
    if consequences and not match_known_mistake(facts.item, case_results, consequences):
        return Decision("ignores-choice", "pending", "unclear")
    return Decision("correct", "pass")


def _decide_from_failure(failure: Failure) -> Decision:
    if failure.kind == "environment" or failure.kind == "fault":
        return Decision("failure", "pending", failure.kind, failure)
    return Decision("failure", failure.kind, failure=failure)


def _decide_from_failed_cases(facts: ItemFacts) -> Decision:
    """Return the decision for an answer that fails a case: slow, carried, partial or wrong."""
    failures = [case_result.failure for case_result in facts.case_results if not case_result.passed]
    if all(failure and failure.exception == SLOW for failure in failures):
        return Decision("slow", "pending", "unclear")
    if facts.mistake and facts.mistake.credit == 1:  # it follows from the student's right answers
        return Decision("correct", "pass")
    case_result = facts.example_case_result
    status: Status
    if facts.score_fraction or not case_result.failure or case_result.violates_restriction:
        status = classify_score(facts.score_fraction)
    elif case_result.symptom == "timeout":
        status = "timeout"
    else:
        status = "fail" if facts.mistake and facts.mistake.outputs else "error"
    return Decision("wrong", status, failure=case_result.failure)


def _is_placeholder(outcome: Outcome) -> bool:
    """Return whether `outcome` is a NotImplementedError from a `raise` line, or an unknown one.

    One that a library raises is located at the student's call, and is a real error.
    """
    if "NotImplementedError" not in outcome.exception_names:
        return False
    location = outcome.failure.location if outcome.failure else None
    return location is None or "raise" in location.text
