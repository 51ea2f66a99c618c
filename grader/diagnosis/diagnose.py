"""Adds to a result whatever can be observed of its cause."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from msgspec.structs import replace

from grader.answer_key.sheet_key import SheetKey
from grader.course.items import Item
from grader.course.items.values import NOT_THE_ANSWER, ValueItem
from grader.diagnosis.causes import WRONG_SOURCE, Cause, Evidence
from grader.diagnosis.functions import can_rerun, iter_function_causes
from grader.diagnosis.search import CASE_SECONDS, search_for_repair, select_filter_case
from grader.diagnosis.traits import find_missing_property, find_value_response
from grader.diagnosis.values import (
    find_broken_condition,
    find_outline_difference,
    find_unread_inputs,
    iter_code_causes,
)
from grader.judge.case_results import decode_values
from grader.judge.sheet import Judgement
from grader.model.digests import compute_short_digest
from grader.model.probing import Prober
from grader.model.protocol import Trace
from grader.model.report import Result

logger = logging.getLogger(__name__)
TRACE_SECONDS = 2


@dataclass(frozen=True)
class Diagnoser:
    """Diagnoses one submission. `definitions` holds the source text of each answer."""

    key: SheetKey
    get_judgement: Callable[[str], Judgement | None]  # by item id
    definitions: Mapping[str, str]
    prober: Prober | None

    def diagnose_item(self, judgement: Judgement) -> tuple[Result, str]:
        """Return the result with its causes, and any edit that repairs it, for the TA alone.

        The status and the score never change.
        """
        result, answer = judgement.result, judgement.answer
        item = self.key.sheet.items[result.id]
        if answer.failure or not answer.outcomes:  # any outcomes are of an earlier definition
            return result, ""
        if not (result.lost_points or result.reason == "unclear"):
            return result, ""
        question = self.key.get_question(item.id)
        if question.kind == "plot" and self.prober and result.status not in ("error", "timeout"):
            result = replace(result, image=self.prober.render_snapshot(question))
        case_results = [own for own in judgement.case_results if not own.case.printed_data]
        evidence = Evidence(item, self.key.get_item_key(item), case_results)
        if result.status in ("pending", "missing") or not evidence.failed:
            return result, ""
        causes: list[Cause] = []
        try:
            for cause in self._iter_causes(evidence, result):
                causes.append(cause)
        except Exception:  # the score is final, so a bug here must not cost the report
            logger.exception("The diagnosis of item %s failed; its score is unaffected.", item.id)
        return (_add_causes(result, causes), causes[-1].edit) if causes else (result, "")

    def _iter_causes(self, evidence: Evidence, result: Result) -> Iterator[Cause]:
        item = evidence.item
        if isinstance(item, ValueItem):
            yield from self._iter_value_causes(item, evidence, result)
        elif item.kind == "plot":
            if self.prober and (cause := search_for_repair(evidence, self.prober)):
                yield cause
        elif not _is_secret(item):  # a relation to the right answer would reveal it
            trace = self._trace_failure(evidence)
            if cause := self._find_wrong_source(item, trace, "It calls"):
                yield cause
            elif not result.mistake:
                source = self.definitions.get(item.id, "")
                get_key = partial(self.key.get_diagnosis_key, item)
                yield from iter_function_causes(evidence, source, trace, self.prober, get_key)

    def _iter_value_causes(
        self, item: ValueItem, evidence: Evidence, result: Result
    ) -> Iterator[Cause]:
        value = evidence.case_results[0].value
        with self.key.course.enter_data_directory(item):
            broken = None if value is None else find_broken_condition(item, value, self._get_value)
        agreeing = None if broken or value is None else self._find_agreeing_source(item)
        if result.mistake or _is_secret(item):
            # A mistake that earns nothing may match by chance what follows from a wrong answer.
            yield from filter(None, [broken, None if result.score else agreeing])
            return
        causes = [*filter(None, [broken or find_outline_difference(evidence)])]
        trace = self._trace_failure(evidence)
        if cause := self._find_wrong_source(item, trace, "It is computed from"):
            causes.insert(0, cause)
        elif agreeing and not causes:
            causes.append(agreeing)
        elif self.prober:
            for cause in iter_code_causes(evidence, trace, self.prober):
                causes = [*causes, cause] if cause.edit else [cause]
        yield from causes or filter(None, [self._compare_with_solution(evidence, trace)])

    def _compare_with_solution(self, evidence: Evidence, trace: Trace) -> Cause | None:
        """Return how a notebook's value uses its inputs otherwise than the solution does."""
        item, (case_result,) = evidence.item, evidence.case_results
        if not self.key.sheet.notebook:
            return None
        cause = find_unread_inputs(self.key.sheet.notebook.tasks_by_id[item.id].inputs, trace)
        if cause or case_result.value is None or case_result.symptom:
            return cause
        key = self.key.get_diagnosis_key(item)
        cause = find_missing_property(key.properties, case_result.value)
        if not cause and self.prober and trace.outcomes == [case_result.outcome]:
            return find_value_response(evidence, key, self.prober)
        return cause

    def _get_value(self, item_id: str) -> Any:
        """Return the student's answer to the value `item_id`, or None."""
        judgement = self.get_judgement(item_id)
        outcomes = judgement.answer.outcomes if judgement else []
        return next(iter(decode_values(self.key.sheet.items[item_id], outcomes)), None)

    def _trace_failure(self, evidence: Evidence) -> Trace:
        """Run the smallest failing case again."""
        case = select_filter_case(evidence)
        if not (self.prober and case):
            return Trace()
        seconds = TRACE_SECONDS if can_rerun(evidence) else CASE_SECONDS
        question = evidence.item.build_question([case], seconds)
        return self.prober.trace_question(question, list(self._map_sources(evidence.item)))

    def _map_sources(self, item: Item) -> dict[str, Item]:
        """Return the other items that `item` may use, by the global that answers each."""
        items = list(self.key.sheet.items.values())
        if self.key.sheet.notebook:  # where a name may be asked for again, further down
            return {n: other for other in items[: items.index(item)] for n in other.answer_names}
        return {other.id: other for other in items if other is not item}

    def _find_wrong_source(self, item: Item, trace: Trace, verb: str) -> Cause | None:
        sources = self._map_sources(item)
        used_ids = (sources[name].id for name in trace.used_names)
        return self._build_source_cause(
            used_ids, f"{verb} your {{}}, which must be put right first."
        )

    def _find_agreeing_source(self, item: Item) -> Cause | None:
        """Name the wrong answers with which the value meets all of its conditions."""
        sources = (name for name in item.condition_sources if self._get_value(name) is not None)
        return self._build_source_cause(
            sources, "It agrees with your {}, which must be put right too."
        )

    def _build_source_cause(self, item_ids: Iterable[str], template: str) -> Cause | None:
        """Return a cause that names the wrong ones among `item_ids`, but none that is held back."""
        public = (n for n in dict.fromkeys(item_ids) if not self.key.sheet.items[n].held_back)
        judgements = filter(None, map(self.get_judgement, public))
        source_ids = tuple(own.result.id for own in judgements if own.result.lost_points)
        sentence = template.format(" and ".join(f"`{name}`" for name in source_ids))
        return Cause(WRONG_SOURCE, sentence, source_ids=source_ids) if source_ids else None


def _is_secret(item: Item) -> bool:
    return item.held_back or item.must_be_held_back


def _add_causes(result: Result, causes: list[Cause]) -> Result:
    """Return `result` with the sentences, kind, location and picture of `causes`."""
    picture = result.picture or next((cause.picture for cause in causes if cause.picture), None)
    is_value = result.kind in ("value", "choice")
    if result.mistake and is_value and causes[0].kind != WRONG_SOURCE:  # its hint says more
        return replace(result, picture=picture)
    sentences = [cause.sentence for cause in causes]
    # An error says more than anything else; a count of failing cases says least.
    if result.status in ("error", "timeout"):
        sentences.insert(0, result.message)
    elif result.mistake:  # the cause lies elsewhere, so its hint would mislead
        result = replace(result, mistake=result.mistake if result.score else None)
    else:
        sentences.append(result.message.replace(NOT_THE_ANSWER, ""))
    if result.status not in ("error", "timeout") or causes[0].kind == WRONG_SOURCE:
        result = replace(result, diagnosis=causes[0].kind)
    if example := result.example:
        problem = example.problem.removeprefix(NOT_THE_ANSWER).strip()
        result = replace(result, example=replace(example, problem=problem))
    observed = (cause.kind if cause.location else cause.sentence for cause in causes)
    return replace(
        result,
        message_key=compute_short_digest(result.message_key or result.message, *observed),
        message=" ".join(_ensure_full_stop(text.strip()) for text in sentences if text.strip()),
        place=next((cause.location for cause in reversed(causes) if cause.location), result.place),
        picture=picture,
        source_ids=list(causes[0].source_ids) or result.source_ids,
    )


def _ensure_full_stop(sentence: str) -> str:
    return sentence if sentence.endswith((".", "?", "!")) else f"{sentence}."
