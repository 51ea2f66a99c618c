"""Scores an item from the outcomes of its notebook's tests, and words the feedback."""

import ast

from msgspec.structs import replace

from grader.course.items.tested import TestedItem
from grader.judge import messages
from grader.judge.results import build_pending_result
from grader.judge.status import ItemContext
from grader.model.answers import FAILED_TEST, UNTRUSTED_PASS, Answer, Failure, Outcome, Test
from grader.model.digests import compute_short_digest
from grader.model.report import Reason, Result, Status, classify_score
from grader.parsing.ipython import parse_cell
from grader.serialization import codec

HIDDEN_TESTS_REMAIN = "It passes the public tests. The hidden ones run after you submit."
NO_PUBLIC_TEST = "It has only hidden tests, which run after you submit."


def judge_tests(item: TestedItem, answer: Answer, context: ItemContext) -> Result:
    """Return the result of `item`. A loss that may not be the student's doing is pending."""
    if len(answer.outcomes) != len(item.tests):  # the process ended, or there was no code to run
        return _judge_without_outcomes(item, answer, context)
    pairs = list(zip(item.tests, answer.outcomes, strict=True))
    is_answered = context.is_answered or not item.has_answer_cells
    failed = [(test, outcome) for test, outcome in pairs if outcome.failure]
    fraction = _compute_score_fraction(item, pairs)
    if not failed and (fraction >= 1 or item.omits_hidden_tests):
        if not item.omits_hidden_tests:
            return _build_result(item, "pass", 1, answer, answer_fingerprint="pass")
        if is_answered:
            message = HIDDEN_TESTS_REMAIN if item.tests else NO_PUBLIC_TEST
            return build_pending_result(item, "held-back", message)
        fraction = 0
    if not (is_answered or fraction):
        return _judge_without_outcomes(item, Answer(item.id, []), context)
    if pending := _find_pending_result(item, failed, answer, context):
        return pending
    if not failed:
        message = f"Its tests give it {fraction:.0%} of the points."
        return _build_result(item, classify_score(fraction), fraction, answer, message=message)
    test, outcome = min(failed, key=lambda pair: _is_hidden_failure(*pair))
    assert outcome.failure
    failure = outcome.failure if outcome.failure.location else answer.failure or outcome.failure
    status = classify_score(fraction)
    if not fraction and (failure.location or failure.kind == "timeout"):
        status = "timeout" if failure.kind == "timeout" else "error"
    summary = f"It fails {len(failed)} of {len(pairs)} tests." if len(pairs) > 1 else ""
    explanation = _describe_failure(test, outcome, answer.failure)
    return _build_result(
        item,
        status,
        fraction,
        replace(answer, location=failure.location or answer.location),
        message=" ".join(filter(None, [summary, explanation])),
        diagnosis=messages.classify_failure(failure) if failure.location else FAILED_TEST,
        failure_summary=messages.summarize_failure(failure),
        message_key=compute_short_digest(test.cell_number, outcome.value, failure.exception),
        # A failed assertion does not show how the answer behaves, so only equal code is grouped.
        answer_fingerprint=compute_short_digest(context.code_digest, summary),
    )


def _build_result(
    item: TestedItem, status: Status, fraction: float, answer: Answer, **feedback: str
) -> Result:
    score = round(item.points * fraction, 4)
    result = Result(item.id, item.exercise, item.kind, status, score, item.points)
    result = replace(result, extra_credit=item.extra_credit)
    return replace(result, place=answer.location, **feedback)


def _judge_without_outcomes(item: TestedItem, answer: Answer, context: ItemContext) -> Result:
    failure = answer.failure
    if context.read_error and not context.is_answered:
        return _build_blocked_result(item, "environment", context.read_error)
    if external := (failure if failure and failure.is_external else context.mismatch):
        return _build_external_result(item, external)
    if failure is None:
        return _build_result(item, "missing", 0, answer, message="Not answered.")
    status: Status = "timeout" if failure.kind == "timeout" else "error"
    return _build_result(
        item,
        status,
        0,
        answer,
        message=str(failure),
        diagnosis=messages.classify_failure(failure),
        failure_summary=messages.summarize_failure(failure),
        answer_fingerprint=compute_short_digest(failure.kind, failure.message),
    )


def _compute_score_fraction(item: TestedItem, pairs: list[tuple[Test, Outcome]]) -> float:
    """Return the fraction of their points that the tests give. Without points, all must pass."""
    total = item.test_points
    fractions = [_compute_test_fraction(test, outcome) for test, outcome in pairs]
    if item.is_all_or_nothing or not total:
        return min(fractions, default=1)
    earned = sum(test.points * part for (test, _), part in zip(pairs, fractions, strict=True))
    return min(round(earned / total, 5), 1)


def _compute_test_fraction(test: Test, outcome: Outcome) -> float:
    """Return 1 or 0, or the fraction of its points that a script ends with, as nbgrader's may."""
    points = _decode_number(outcome)
    if outcome.failure:
        return 0
    return points / test.points if points is not None and 0 <= points < test.points else 1


def _decode_number(outcome: Outcome) -> float | None:
    try:
        number = codec.decode_reply(outcome.value)
    except codec.DecodeError:
        return None
    return number if isinstance(number, int | float) else None


def _find_pending_result(
    item: TestedItem, failed: list[tuple[Test, Outcome]], answer: Answer, context: ItemContext
) -> Result | None:
    """Return a pending result if the environment or a faulty test may explain the lost points."""
    for test, outcome in failed:
        failure = outcome.failure
        if failure and failure.is_external and failure.exception != UNTRUSTED_PASS:
            is_secret = _is_hidden_failure(test, outcome) and not failure.package
            cause = "a hidden test needs something that grading lacks"
            return _build_external_result(
                item, replace(failure, message=cause) if is_secret else failure
            )
    if external := (answer.failure if answer.failure and answer.failure.is_external else None):
        return _build_external_result(item, external)
    if context.mismatch:
        return _build_external_result(item, context.mismatch)
    if any(test.defect for test, _ in failed):
        message = "A person will grade this. The course's own solution fails one of its tests."
        return build_pending_result(item, "unclear", message)
    untrusted = [
        o.failure for _, o in failed if o.failure and o.failure.exception == UNTRUSTED_PASS
    ]
    if untrusted and not (item.is_all_or_nothing and len(untrusted) < len(failed)):
        return build_pending_result(
            item, "unclear", f"A person will grade this. {untrusted[0].message}"
        )
    return None


def _build_external_result(item: TestedItem, failure: Failure) -> Result:
    reason: Reason = "fault" if failure.kind == "fault" else "environment"
    result = _build_blocked_result(item, reason, str(failure))
    key = compute_short_digest(failure.message)
    return replace(result, package=failure.package, place=failure.location, message_key=key)


def _build_blocked_result(item: TestedItem, reason: Reason, cause: str) -> Result:
    return build_pending_result(item, reason, f"Not graded: {cause}", cause)


def _is_hidden_failure(test: Test, outcome: Outcome) -> bool:
    """Return whether a hidden line of `test` may have run before it failed."""
    line = _decode_number(outcome)
    return bool(test.hidden_lines) and not (line and 0 < line < min(test.hidden_lines))


def _describe_failure(test: Test, outcome: Outcome, definition_failure: Failure | None) -> str:
    """Return why `test` fails. A hidden one shows no message, which could hold its values."""
    failure = outcome.failure
    assert failure
    cause = f" This failed before it: {definition_failure}" if definition_failure else ""
    if _is_hidden_failure(test, outcome):
        if failure.kind == "timeout":
            return f"A hidden test runs out of time.{cause}"
        return f"A hidden test fails.{cause}"
    code = _quote_statement(test, int(_decode_number(outcome) or 0))
    detail = str(failure).removeprefix("AssertionError").lstrip(": ")
    sentences = [f"The test `{code[:200]}` fails.", test.failure_message, detail]
    text = " ".join(s if s.endswith((".", "!", "?")) else f"{s}." for s in sentences if s)
    return text if failure.cause_exception else text + cause


def _quote_statement(test: Test, line: int) -> str:
    """Return the innermost statement of `test` at `line`, or its last one, on one line."""
    statements, text = parse_cell(test.source)
    nodes = (node for statement in statements for node in ast.walk(statement))
    spanning = [
        n for n in nodes if isinstance(n, ast.stmt) and n.lineno <= line <= (n.end_lineno or 0)
    ]
    return " ".join((ast.get_source_segment(text, [*statements, *spanning][-1]) or "").split())
