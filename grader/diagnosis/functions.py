"""What can be said of a wrong function, from its results and from running it again."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from grader.coercion.conditions import NEAR_MISS
from grader.compare.formatting import format_value
from grader.diagnosis.causes import Cause, Evidence
from grader.diagnosis.omissions import (
    find_missing_return,
    find_mutable_default,
    find_unread_argument,
)
from grader.diagnosis.patterns import find_failure_pattern, find_special_case
from grader.diagnosis.relations import find_bias, find_relation
from grader.diagnosis.search import LIKELY_CANDIDATE_COUNT, MAX_CANDIDATE_COUNT, search_for_repair
from grader.diagnosis.traits import find_function_response, find_missing_result_property
from grader.model.answer_key import DiagnosisKey
from grader.model.probing import Prober
from grader.model.protocol import Trace
from grader.serialization import codec


def can_rerun(evidence: Evidence) -> bool:
    """Return False where most edits would be endless, too."""
    return not {result.symptom for result in evidence.failed} & {"timeout", "MemoryError"}


def iter_function_causes(
    evidence: Evidence,
    source: str,
    trace: Trace,
    prober: Prober | None,
    get_key: Callable[[], DiagnosisKey],
) -> Iterator[Cause]:
    """Yield each cause that is observed, in the order of the message. Add a new kind here."""
    if cause := find_missing_return(evidence):
        yield cause
        if len(evidence.failed) == len(evidence.case_results):
            return
    symptoms = {result.symptom for result in evidence.failed}
    if "seed" in symptoms:  # its outputs are not those of another call, so nothing can be tried
        if cause := find_unread_argument(evidence, source, get_key):
            yield cause
        return
    if cause := _find_kept_state(trace, source):
        yield cause
        return
    # One edit can make a noisy result pass by luck.
    can_search = can_rerun(evidence) and not evidence.item.compare.is_random
    cause = find_relation(evidence)
    # With a cause or an exception to show, only the likeliest edits are worth their time.
    is_explained = cause or all(own.failure for own in evidence.failed)
    count = LIKELY_CANDIDATE_COUNT if is_explained else MAX_CANDIDATE_COUNT
    repair = search_for_repair(evidence, prober, count) if prober and can_search else None
    if repair and not repair.edit:  # the function itself is right
        yield repair
        return
    unread = find_unread_argument(evidence, source, get_key)
    if not (cause or repair):  # a line says more than what failing cases share, perhaps by chance
        cause = find_failure_pattern(evidence)
    if not (cause or repair or unread or symptoms == {"shape"}):
        cause = find_missing_result_property(evidence)
        for find in (find_special_case, find_function_response):
            cause = cause or (find(evidence, get_key(), prober) if prober and can_search else None)
        if not cause and symptoms == {NEAR_MISS}:
            cause = Cause(NEAR_MISS, "It is close on each failing case, but not close enough.")
        cause = cause or find_bias(evidence)
    yield from filter(None, [cause, unread, repair])


def _find_kept_state(trace: Trace, source: str) -> Cause | None:
    """Return a cause if the two evaluations of `trace`, from one random state, differ."""
    texts = []
    with suppress(codec.DecodeError):
        texts = [format_value(codec.decode_reply(outcome.value)) for outcome in trace.outcomes]
    if texts[: len(texts) // 2] == texts[len(texts) // 2 :]:
        return None
    sentence = "Called twice with the same arguments, it gives two results"
    if name := find_mutable_default(source):
        return Cause("kept-state", f"{sentence}. The default of `{name}` is shared by all calls.")
    return Cause("kept-state", f"{sentence}, so something is kept from one call to the next.")
