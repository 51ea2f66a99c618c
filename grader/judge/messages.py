"""The messages and examples in results."""

import builtins

from msgspec.structs import replace

from grader.course.items import Item
from grader.course.items.values import NOT_THE_ANSWER
from grader.judge.case_results import CaseResult
from grader.judge.readings import describe_reading, has_typed_notation
from grader.judge.scores import list_passed_groups
from grader.judge.status import ItemFacts, Rule
from grader.model.answer_key import ItemKey, MistakeKey
from grader.model.answers import FORBIDDEN, OVER_BUDGET, Failure
from grader.model.picture import Picture
from grader.model.report import Example

UNLABELLED_MESSAGE = (
    "Nothing is labelled as this answer, but some of your text may be it. A person will look."
)
_SYMPTOM_MESSAGES = {
    "shape": "A result has the wrong shape.",
    "not-finite": "A result is not finite.",
    "not-raised": "It returns where it should raise an error.",
    "seed": "The seed does not decide its result.",
}


def describe_rule(rule: Rule, facts: ItemFacts) -> str:
    """Return the message for a `rule` that reports neither a failure nor a failing case."""
    manual = "A person will grade this."
    passed_count = sum(case_result.passed for case_result in facts.case_results)
    messages: dict[Rule, str] = {
        "correct": "",
        "unanswered": "Not answered.",
        "unreadable": f"Not graded: {facts.context.read_error}",
        "written": "Found. A person will grade it."
        if facts.context.written_answer.is_named
        else UNLABELLED_MESSAGE,
        "slow": f"{manual} It is right on {passed_count} of {len(facts.case_results)} cases, "
        "which used up the time limit.",
        "inconclusive": f"{manual} {facts.inconclusive_reason}",
        "manual": f"{manual} It cannot be compared with the solution automatically.",
        "held-back": "Its type is fine. Whether it is right is checked after you submit.",
        "ignores-choice": f"{manual} It is the course's own answer, "
        "but does not follow from your earlier choice.",
        "depends-on-choice": f"It depends on your own {' and '.join(facts.unverifiable_sources)}, "
        "so it is checked after you submit.",
    }
    return messages[rule]


def build_example(item: Item, case_result: CaseResult, mistake: MistakeKey | None) -> Example:
    """Return what feedback shows of `case_result`. Nothing is shown of the sheet's own data."""
    case = case_result.case
    if case.printed_data:
        return Example(
            problem="" if case_result.failure else f"It is wrong on {case.printed_data}."
        )
    example = item.build_example(case, case_result.raw, case_result.value, case_result.wrong)
    problem = "" if mistake and example.problem == NOT_THE_ANSWER else example.problem
    if has_typed_notation(item) and (
        reading := describe_reading(case_result.raw, case_result.value)
    ):
        problem = _join_sentences(problem, f"It was read as {reading}.")
    return replace(
        example,
        got="" if case_result.failure else example.got,
        expected=f"a {case.raises}" if case.raises else example.expected,
        problem=problem,
        printed=case_result.outcome.printed_output,
        case=item.compute_case_name(case),
    )


def classify_failure(failure: Failure) -> str:
    """Return the JSON `diagnosis` of `failure`."""
    if failure.kind == "timeout":
        return "timeout"
    named = {FORBIDDEN: "forbidden-call", OVER_BUDGET: "over-budget", "SyntaxError": "syntax"}
    return named.get(failure.exception, "exception")


def summarize_failure(failure: Failure) -> str:
    """Return the time limit of `failure`, or its exception's name unless a student chose it."""
    if failure.kind == "timeout":
        return failure.message
    return failure.exception if failure.exception in vars(builtins) else ""


def classify_result(item: Item, shown: CaseResult, mistake: MistakeKey | None) -> str | None:
    """Return the JSON `diagnosis` of the case `shown`, or None if it is only known to be wrong."""
    if mistake:
        return "known-mistake"
    if shown.case.printed_data:
        return None
    if shown.failure:
        return classify_failure(shown.failure)
    if shown.symptom in _SYMPTOM_MESSAGES:
        return shown.symptom
    if shown.value is None:
        return "form"
    is_verified_value = not item.takes_cases and item.compare.has_custom_messages
    return (shown.symptom or "condition") if is_verified_value else None


def build_picture(case_result: CaseResult) -> Picture | None:
    if case_result.case.printed_data or not (case_result.wrong and case_result.wrong.picture):
        return None
    return case_result.wrong.picture()


def build_message(
    item: Item,
    key: ItemKey,
    case_results: list[CaseResult],
    shown: CaseResult,
    mistake: MistakeKey | None,
    example: Example,
) -> str:
    """Return the feedback on a wrong answer, whose failing case `shown` is the `example`."""
    failure = str(shown.failure or "")
    if mistake:
        symptoms = {result.symptom for result in case_results if not result.passed}
        is_partial = mistake.symptom and not symptoms <= {*mistake.symptom.split()}
        return _join_sentences(
            "On most of the failing cases:" if is_partial else "", mistake.hint, failure
        )
    summary = _summarize_cases(case_results) if item.takes_cases and not key.held_back else ""
    if failure and summary and not failure.endswith("."):
        failure += "."
    if example.call:  # its problem is shown beside it
        return _join_sentences(failure, _SYMPTOM_MESSAGES.get(shown.symptom, ""), summary)
    return _join_sentences(failure, summary, example.problem)


def _join_sentences(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def _summarize_cases(case_results: list[CaseResult]) -> str:
    passed = [case_result for case_result in case_results if case_result.passed]
    if passed and all(case_result.case.printed_data for case_result in passed):
        name = passed[0].case.printed_data
        return f"It passes on {name}, and fails on all other data."
    if not passed and any(case_result.failure for case_result in case_results):
        return ""
    groups = "".join(f' The group "{group}" passes.' for group in list_passed_groups(case_results))
    return f"It fails {len(case_results) - len(passed)} of {len(case_results)} cases.{groups}"
