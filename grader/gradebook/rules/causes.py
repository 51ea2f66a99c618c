"""Decides which wrong answers share a cause, and which results follow from another item's."""

from collections.abc import Iterable

from grader.model.answers import FAILED_TEST
from grader.model.digests import compute_short_digest
from grader.model.report import Result

_FAILURE_DIAGNOSES = {"exception", "syntax", FAILED_TEST}
# Unrelated errors share these: any two may each be repaired on one line.
_GENERIC_DIAGNOSES = {
    *_FAILURE_DIAGNOSES,
    "biased",
    "condition",
    "failing-cases",
    "line",
    "part",
    "special-case",
    "property",
    "response",
}


def get_cause_name(result: Result) -> str:
    """Return the known mistake of `result`, or its diagnosis if that names one cause, or ""."""
    diagnosis = None if result.diagnosis in _GENERIC_DIAGNOSES else result.diagnosis
    return result.mistake or diagnosis or ""


def compute_cause_key(result: Result) -> str:
    """Return a digest that is equal for answers with one named cause, or else one behaviour."""
    if name := get_cause_name(result):
        return compute_short_digest(result.mistake, name)
    # A fingerprint has only the class of an exception.
    has_failure = result.status == "error" or result.diagnosis in _FAILURE_DIAGNOSES
    failure_key = (result.message_key or result.message) if has_failure else ""
    return compute_short_digest(result.answer_fingerprint, failure_key)


def list_dependent_results(results: Iterable[Result], source_id: str) -> list[Result]:
    """Return the `results` that lost points and use `source_id`, directly or indirectly."""
    remaining = [result for result in results if result.lost_points and result.id != source_id]
    dependents: list[Result] = []
    source_ids = {source_id}
    while found := [result for result in remaining if source_ids.intersection(result.source_ids)]:
        dependents += found
        source_ids = {result.id for result in found}
        remaining = [result for result in remaining if result.id not in source_ids]
    return dependents
