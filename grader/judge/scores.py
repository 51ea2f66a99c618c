"""Computes the partial credit of a wrong answer."""

from grader.course.items import Item
from grader.judge.case_results import CaseResult
from grader.model.answer_key import ItemKey, MistakeKey


def compute_score_fraction(
    item: Item, key: ItemKey, case_results: list[CaseResult], mistake: MistakeKey | None
) -> float:
    """Return the most credit among passed groups of cases, right slots and the `mistake`."""
    if key.held_back:
        return 0
    by_groups = len(list_passed_groups(case_results)) / len(
        {case_result.case.group for case_result in case_results}
    )
    by_slots = (
        0
        if case_results[0].value is None
        else item.compute_partial_credit(case_results[0].value, key)
    )
    return max(by_groups, by_slots, mistake.credit if mistake else 0)


def list_passed_groups(case_results: list[CaseResult]) -> list[str]:
    lost = {case_result.case.group for case_result in case_results if not case_result.passed}
    earned = (
        result.case.group for result in case_results if not result.case.printed_data
    )  # which earns nothing alone
    return [group for group in dict.fromkeys(earned) if group not in lost]
