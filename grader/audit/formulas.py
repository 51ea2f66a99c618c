"""The audit's checks of a reference that is typed mathematics."""

from grader.audit.findings import Findings
from grader.compare.pointwise import split_formulas
from grader.course.items import Item
from grader.judge.case_results import check_cases
from grader.judge.readings import describe_reading, has_typed_notation
from grader.model.answer_key import ItemKey
from grader.model.answers import Answer
from grader.model.values import SignDependentValues


def audit_formulas(item: Item, key: ItemKey, reference: Answer, findings: Findings) -> None:
    """Record how `reference` was parsed, and a failure if it depends on its variables' signs."""
    if not (reference.outcomes and has_typed_notation(item)):
        return
    for case_result in check_cases(item, key, reference.outcomes):
        reading = describe_reading(case_result.raw, case_result.value)
        if reading:
            findings.readings.setdefault(item.id, reading)
        _, formulas = split_formulas(case_result.value)
        if any(isinstance(values, SignDependentValues) for values in formulas):
            findings.record_failure(
                item.id,
                "sign-dependent",
                f"the signs of the variables matter in the reference {reading}".rstrip()
                + ". Write between=(0.1, 10) if they are positive, or between=(-10, 10) if not.",
            )
            return
