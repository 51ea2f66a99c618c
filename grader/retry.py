"""Carries an error between functions: tries a caller again, with the reference as its callee.

The reference runs in the tester, so that the student's process never holds it. That process gets
its results, and is therefore new, and discarded. Only the verdict is kept.
"""

from collections.abc import Mapping
from functools import partial
from typing import Literal

from msgspec.structs import replace

from grader.analysis.queries import DEFINITION_EDGES
from grader.answer_key.builder import CARRIED_CREDIT, CARRIED_FORWARD
from grader.answer_key.sheet_key import SheetKey
from grader.compare.components import flatten_numbers
from grader.course.items import Item
from grader.course.items.functions import FunctionItem
from grader.course.references import load_reference
from grader.diagnosis.omissions import ignores_arguments
from grader.judge.case_results import check_cases
from grader.judge.sheet import Judgement
from grader.model.answers import SLOW, Answer, Failure, Question, Reference, Test
from grader.model.report import Result
from grader.model.submission import File, Submission
from grader.notebook_runs.runs import run_questions
from grader.runner.launchers import Launcher
from grader.serialization import exact

Verdict = Literal["pass", "fail", "unclear"]
_STILL_WRONG = "It fails even when those calls give right results."


def retry_callers(
    submission: Submission,
    key: SheetKey,
    results: list[Result],
    judgements: Mapping[str, Judgement],
    launcher: Launcher,
) -> dict[str, Result]:
    """Return the new result of each failing function that calls wrong ones, by item id."""
    items = key.sheet.items
    wrong = [result for result in results if _is_wrong_function(items[result.id], result)]
    retried = {}
    for result in wrong:
        item, case_results = items[result.id], judgements[result.id].case_results
        reached = set(submission.graph.find_dependencies([item.global_name], DEFINITION_EDGES))
        callees = [
            other
            for other in (items[own.id] for own in wrong if own is not result)
            if other.global_name in reached - {item.global_name}
            and _is_attempted(submission, other, judgements[other.id])
        ]
        may_gain = (result.score or 0) < CARRIED_CREDIT * result.max_score
        breaks_rule = any(own.violates_restriction for own in case_results)
        fails_retried_case = any(not (own.passed or own.case.printed_data) for own in case_results)
        if callees and may_gain and fails_retried_case and not breaks_rule:
            verdict = _retry_item(submission, key, launcher, item, callees)
            retried[item.id] = _apply_verdict(result, [callee.id for callee in callees], verdict)
    return retried


def _apply_verdict(result: Result, callees: list[str], verdict: Verdict) -> Result:
    """Return `result` after its retry with the references of `callees`."""
    names = " and ".join(f"`{name}`" for name in callees)
    if verdict == "unclear":
        message = (
            f"A person will grade this. It calls your {names}, and could not be tried without."
        )
        return replace(result, status="pending", score=None, reason="unclear", message=message)
    if verdict == "fail":
        is_named = set(callees) == set(result.source_ids)
        return replace(result, message=f"{result.message} {_STILL_WRONG}") if is_named else result
    return replace(
        result,
        status="partial",
        score=round(result.max_score * CARRIED_CREDIT, 4),
        message=f"It is right, but it calls your {names}, which is wrong: fix that first.",
        message_key="",
        mistake=CARRIED_FORWARD,
        diagnosis="known-mistake",
        source_ids=callees,
    )


def _is_wrong_function(item: Item, result: Result) -> bool:
    is_public = isinstance(item, FunctionItem) and not (item.secret or item.held_back)
    return is_public and result.lost_points and result.status != "missing"


def _is_attempted(submission: Submission, item: Item, judgement: Judgement) -> bool:
    """Return False for a stub, which would get its author the reference for nothing."""
    definition = submission.definitions.get(item.id)
    if not (item.is_called_directly and definition) or ignores_arguments(definition.source):
        return False
    if any(own.failure for own in judgement.case_results):
        return True
    numbers = flatten_numbers([own.value for own in judgement.case_results])
    return bool(numbers.size and (numbers != numbers[0]).any())


def _build_test(key: SheetKey, callees: list[Item], inputs: set[str]) -> Test:
    """Return a test that fetches the student's `inputs`, and has references answer `callees`."""
    sheet, references, setup = key.sheet, {}, list[str]()
    for callee in callees:
        if sheet.notebook and (solution := sheet.notebook.tasks_by_id[callee.id].solution):
            references[callee.global_name] = Reference(source=solution.source)
            setup, inputs = [*setup, *solution.setup], {*inputs, *solution.inputs}
        else:
            loader = partial(load_reference, sheet.name, callee.id, sheet.variant, key.parameters)
            references[callee.id] = Reference(exact.encode(loader))
    return Test("", "solution", 0, setup=setup, inputs=sorted(inputs), references=references)


def _retry_item(
    submission: Submission, key: SheetKey, launcher: Launcher, item: Item, callees: list[Item]
) -> Verdict:
    """Return whether `item` passes all its cases but those on the sheet's own data."""
    name, sheet = item.id, key.sheet
    item_key = key.get_item_key(item).drop_cases(lambda case: case.printed_data)
    seconds = key.get_question(name).seconds
    follow_up = item.build_question(item_key.cases, seconds).rename_item(item.global_name)
    test = _build_test(key, callees, {call.name for call in follow_up.calls})
    question = Question(name, "tests", [], seconds, tests=[test], follow_up=follow_up)
    entry_points = [replace(e, names=[name]) for e in submission.entry_points if name in e.names]
    files = {} if sheet.notebook else {p: File(data) for p, data in key.course.sources.items()}
    run = run_questions(
        replace(submission, entry_points=entry_points),
        key.course,
        sheet,
        {name: question},
        launcher,
        tester_files=files,
    )
    answer = run.answers.get(name) or Answer(name, [])
    if len(answer.outcomes) != len(follow_up.calls):
        is_own_failure = answer.failure and not answer.failure.is_external
        return "fail" if is_own_failure else "unclear"
    case_results = check_cases(item, item_key, answer.outcomes)
    failures = [own.failure for own in case_results if not own.passed]
    if any(not (failure and _is_due_to_retry(failure)) for failure in failures):
        return "fail"
    is_unclear = failures or any(own.inconclusive_reason for own in case_results)
    return "unclear" if is_unclear else "pass"


def _is_due_to_retry(failure: Failure) -> bool:
    """Return whether the calls between processes, and not the code, may have used up the time."""
    return failure.is_external or failure.exception == SLOW
