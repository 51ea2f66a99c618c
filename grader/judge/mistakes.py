"""Recognises known mistakes."""

from collections.abc import Iterable

from grader.course.items import Item
from grader.judge.case_results import CaseResult
from grader.model.answer_key import MistakeKey


def match_known_mistake(
    item: Item, case_results: list[CaseResult], known: Iterable[MistakeKey]
) -> MistakeKey | None:
    """Return the mistake in `known` that explains `case_results`, or None.

    Equal outputs are better evidence than a symptom; after that, more credit wins.
    """
    ranked = sorted(
        known, key=lambda mistake: (bool(mistake.symptom), -mistake.credit, not mistake.occasional)
    )
    return next((mistake for mistake in ranked if _is_match(item, case_results, mistake)), None)


def _is_match(item: Item, case_results: list[CaseResult], mistake: MistakeKey) -> bool:
    """Return whether `case_results` show `mistake`, by its symptom, hashes or outputs."""
    if mistake.symptom:
        failed = [case_result for case_result in case_results if not case_result.passed]
        if mistake.only_on and any(
            case_result.case.tag != mistake.only_on for case_result in failed
        ):
            return False
        if mistake.occasional and 2 * len(failed) >= len(case_results):
            return False
        symptom_count = sum(
            case_result.symptom in mistake.symptom.split() for case_result in failed
        )
        return symptom_count == len(failed) if mistake.credit else 2 * symptom_count > len(failed)
    if mistake.answer_hashes:
        value = case_results[0].value
        return value is not None and item.match_hashes(value, mistake.answer_hashes)
    if not mistake.outputs:
        return False
    # A function that never returns anything usable is no evidence of any particular mistake.
    return any(case_result.value is not None for case_result in case_results) and all(
        _has_same_output(item, case_result, output)
        for case_result, output in zip(case_results, mistake.outputs, strict=True)
        if not (mistake.unsettled and case_result.case.tag == mistake.unsettled)
    )


def _has_same_output(item: Item, case_result: CaseResult, output: object) -> bool:
    if case_result.value is None or output is None:
        return case_result.value is output
    return item.compare.is_equivalent(case_result.value, output, case_result.case.scales)
