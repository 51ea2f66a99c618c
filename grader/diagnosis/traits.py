"""Finds a property of the right result, or a response to its input, that a wrong one lacks."""

from typing import Any

from msgspec.structs import replace

from grader.compare.traits import classify_response, list_properties
from grader.diagnosis.causes import Cause, Evidence
from grader.diagnosis.search import CASE_SECONDS
from grader.evaluation.input_changes import change_input
from grader.judge.case_results import CaseResult, decode_values
from grader.model.answer_key import DiagnosisKey, InputChange, InputResponse, Property, Response
from grader.model.probing import Prober

# What a result without the property is told.
_PROPERTIES: dict[Property, str] = {
    "non-zero": "is zero throughout, and should not be",
    "unit-sum": "does not sum to 1, as it should",
    "unit-length": "does not have length 1, as it should",
    "unit-row-sums": "has rows that do not sum to 1, as they should",
    "unit-column-sums": "has columns that do not sum to 1, as they should",
    "symmetric": "is not symmetric, as it should be",
    "non-negative": "holds a negative number, and should not",
    "whole": "holds fractions, where only whole numbers are right",
    "fractional": "holds only whole numbers, and should not",
}
_CHANGES: dict[InputChange, str] = {
    "reordered": "is put in another order",
    "doubled": "is doubled",
    "increased": "is increased by 1",
}
_RESPONSES: dict[Response, str] = {
    "same": "has the same numbers as before",
    "doubled": "doubles",
    "quadrupled": "is multiplied by 4",
    "halved": "is halved",
    "increased": "increases by 1",
    "other": "has other numbers than before",
}
MIN_PROPERTY_CASES = 6  # fewer could share a property by chance


def find_missing_property(properties: list[Property], value: Any) -> Cause | None:
    """Return a cause that names the first of the answer's `properties` that `value` lacks."""
    own = list_properties(value)
    missing = (name for name in properties if name not in own)
    return next((Cause("property", f"It {_PROPERTIES[name]}.") for name in missing), None)


def find_missing_result_property(evidence: Evidence) -> Cause | None:
    """Return a cause that names a property of each right result, which most failing ones lack."""
    cases = [own.case for own in evidence.case_results if own.case.expected is not None]
    if len(cases) < MIN_PROPERTY_CASES or not evidence.item.compare.has_unique_answer:
        return None
    first, *others = (list_properties(case.expected) for case in cases)
    actual = [list_properties(own.value) for own in evidence.failed if own.value is not None]
    for name in (name for name in first if all(name in other for other in others)):
        if 2 * (count := sum(name not in own for own in actual)) > len(evidence.failed):
            scope = "each" if count == len(evidence.failed) else "most"
            return Cause(
                "property", f"On {scope} of the failing cases, your result {_PROPERTIES[name]}."
            )
    return None


def find_value_response(evidence: Evidence, key: DiagnosisKey, prober: Prober) -> Cause | None:
    """Return a cause that names a change of an input to which a computed value responds wrongly."""
    item, (case_result,) = evidence.item, evidence.case_results
    question = item.build_question([case_result.case], CASE_SECONDS)
    for expected in key.responses:
        outcomes = prober.try_input_change(question, expected.name, expected.change)
        for value in decode_values(item, outcomes):
            if _is_contrary(classify_response(case_result.value, value), expected):
                return _describe_response("If", expected)
    return None


def find_function_response(evidence: Evidence, key: DiagnosisKey, prober: Prober) -> Cause | None:
    """Return a cause that names a change of an argument to which two cases respond wrongly."""
    item = evidence.item
    failed = {item.compute_case_name(own.case): own for own in evidence.failed}
    originals = [failed[name] for name in key.original_names if name in failed]
    if len(originals) < len(key.original_names) or any(own.value is None for own in originals):
        return None

    def observe_response(original: CaseResult, expected: InputResponse) -> Response | None:
        arguments, index = list(original.case.arguments), item.parameters.index(expected.name)
        arguments[index] = change_input(arguments[index], expected.change)
        case = replace(original.case, arguments=arguments)
        outcomes = prober.trace_question(item.build_question([case], CASE_SECONDS), []).outcomes
        values = decode_values(item, outcomes[-1:])
        return classify_response(original.value, values[0]) if values else None

    for expected in key.responses:
        if all(_is_contrary(observe_response(own, expected), expected) for own in originals):
            return _describe_response("On two failing cases, if", expected)
    return None


def _is_contrary(actual: Response | None, expected: InputResponse) -> bool:
    if expected.response == "other":
        return actual == "same"
    return actual not in (None, expected.response)


def _describe_response(opening: str, expected: InputResponse) -> Cause:
    sentence = (
        f"{opening} `{expected.name}` {_CHANGES[expected.change]}, "
        f"the right result {_RESPONSES[expected.response]}, unlike yours."
    )
    return Cause("response", sentence)
