"""Builds an item's `Result`, with its score and message, from the decision on its status."""

from typing import Any

from msgspec.structs import replace

from grader.course.items import Item
from grader.judge import messages
from grader.judge.fingerprints import compute_fingerprint
from grader.judge.status import Decision, ItemFacts
from grader.model.digests import compute_short_digest
from grader.model.report import Reason, Result


def build_passing_result(item: Item) -> Result:
    passed = Result(item.id, item.exercise, item.kind, "pass", item.points, item.points)
    return replace(passed, extra_credit=item.extra_credit)


def build_pending_result(item: Item, reason: Reason, message: str, cause: str = "") -> Result:
    """Return the result of an item that could not be judged at all."""
    result = Result(item.id, item.exercise, item.kind, "pending", None, item.points, message)
    return replace(result, reason=reason, cause=cause, extra_credit=item.extra_credit)


def build_result(facts: ItemFacts, decision: Decision) -> Result:
    """Return the `Result` for `decision`, with its score and feedback from `facts`."""
    item, status, reason = facts.item, decision.status, decision.reason
    if decision.overridden:  # the failing case stays, for the person who grades it
        return replace(
            build_result(facts, decision.overridden),
            status=status,
            score=None,
            reason=reason,
            message=f"Not graded: {decision.failure}",
            cause=str(decision.failure),
            message_key=_compute_message_key(decision),
            mistake=None,
            diagnosis=None,
        )
    fraction = facts.score_fraction if decision.rule == "wrong" else int(status == "pass")
    score = None if status == "pending" else round(item.points * fraction, 4)
    feedback = _build_feedback(facts, decision)
    feedback |= {"message_key": _compute_message_key(decision), "extra_credit": item.extra_credit}
    return Result(
        item.id, item.exercise, item.kind, status, score, item.points, reason=reason, **feedback
    )


def _compute_message_key(decision: Decision) -> str:
    """Return a digest of the failure that `decision` reports, without its location, or ""."""
    return compute_short_digest(decision.failure.message) if decision.failure else ""


def _build_feedback(facts: ItemFacts, decision: Decision) -> dict[str, Any]:
    """Return the fields of `Result` that depend on `decision.rule`."""
    item, case_results, failure = facts.item, facts.case_results, decision.failure
    if decision.rule == "wrong":
        case_result, mistake = facts.example_case_result, facts.mistake
        example = messages.build_example(item, case_result, mistake)
        return {
            "message": messages.build_message(
                item, facts.get_key(), case_results, case_result, mistake, example
            ),
            "mistake": mistake.name if mistake else None,
            "hint": mistake.hint if mistake else "",
            "source_ids": mistake.source_ids if mistake else [],
            "failure_summary": messages.summarize_failure(failure) if failure else "",
            "place": (failure and failure.location) or facts.answer.location,
            "example": example,
            "diagnosis": messages.classify_result(item, case_result, mistake),
            "picture": messages.build_picture(case_result),
            "answer_fingerprint": compute_fingerprint(item, case_results),
        }
    if failure:
        return {
            "message": f"Not graded: {failure}" if decision.reason else str(failure),
            "cause": str(failure) if decision.reason else "",
            "place": failure.location,
            "package": failure.package if decision.reason else "",
            "diagnosis": None if decision.reason else messages.classify_failure(failure),
            "failure_summary": messages.summarize_failure(failure),
            "answer_fingerprint": compute_short_digest(failure.kind, failure.message),
        }
    feedback: dict[str, Any] = {"message": messages.describe_rule(decision.rule, facts)}
    if decision.rule == "written":
        written_answer = facts.context.written_answer
        digests = (attachment.digest for attachment in written_answer.attachments)
        feedback["answer_fingerprint"] = compute_short_digest(
            " ".join(written_answer.text.split()), *digests
        )
        feedback["is_unlabelled"] = not written_answer.is_named
    elif decision.rule == "unreadable":
        feedback["cause"] = facts.context.read_error
    elif decision.rule in ("slow", "inconclusive"):
        feedback |= {
            "place": facts.answer.location,
            "answer_fingerprint": compute_fingerprint(item, case_results),
        }
    elif decision.rule in ("correct", "held-back", "ignores-choice"):
        feedback |= {"place": facts.answer.location, "answer_fingerprint": "pass"}
    return feedback
