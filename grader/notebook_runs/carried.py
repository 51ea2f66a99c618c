"""Carries errors forward: runs the solution's cell on the student's own earlier answers."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from msgspec.structs import replace

from grader.answer_key.builder import CARRIED_CREDIT, CARRIED_FORWARD
from grader.answer_key.sheet_key import SheetKey
from grader.compare.components import flatten_numbers
from grader.course.items.tested import TestedItem
from grader.judge.case_results import decode_values
from grader.judge.results import build_passing_result, build_pending_result
from grader.judge.sheet import Judgement
from grader.model.answers import Call, Question
from grader.model.program import Checkpoint
from grader.model.report import Result, classify_score
from grader.model.source_notebook import Task
from grader.model.submission import Submission
from grader.notebook_runs.runs import run_questions
from grader.runner.launchers import Launcher

_RANDOM_MESSAGE = "A person will grade this. It depends on random numbers, and yours may differ."


def carry_errors(
    results: list[Result],
    judgements: Mapping[str, Judgement],
    key: SheetKey,
    find_following: Callable[[list[Task]], set[str]],
    has_edited_given_code: bool = False,
) -> list[Result]:
    """Return `results`, with credit or a note for each that follows from an earlier answer."""
    assert key.sheet.notebook
    tasks = key.sheet.notebook.tasks_by_id
    carrier = _Carrier({result.id: result for result in results}, judgements, key)
    candidates = [
        tasks[r.id] for r in results if carrier.may_follow(tasks[r.id], has_edited_given_code)
    ]
    following = find_following(candidates) if candidates else set()
    return [carrier.update_result(tasks[result.id], result.id in following) for result in results]


class _Carrier:
    """Updates the `results` in the sheet's order, so that each sees its sources' final ones."""

    def __init__(
        self, results: dict[str, Result], judgements: Mapping[str, Judgement], key: SheetKey
    ) -> None:
        self._results, self._judgements, self._key = results, judgements, key

    def _list_sources(self, task: Task) -> list[Result]:
        return [self._results[name] for name in task.sources if name in self._results]

    def may_follow(self, task: Task, has_edited_given_code: bool) -> bool:
        """Return whether the solution could give the student's wrong answer to `task`."""
        result, sources = self._results[task.id], self._list_sources(task)
        if not task.solution or result.status not in ("fail", "partial") or result.mistake:
            return False
        if task.kind == "tests":
            return any(source.lost_points for source in sources)
        return (
            has_edited_given_code
            or self._key.sheet.items[task.id].may_depend_on_draws
            or any(source.status != "pass" or self._is_own_choice(source) for source in sources)
        )

    def _is_own_choice(self, source: Result) -> bool:
        """Return whether the right answer `source` may differ from the solution's."""
        item = self._key.sheet.items[source.id]
        if isinstance(item, TestedItem) or not item.compare.has_unique_answer:
            return True
        if item.takes_cases or self._key.course.is_student_copy:
            return False
        own = flatten_numbers(self._decode_value(source))
        expected = flatten_numbers(self._key.compute_reference(item))
        return own.shape != expected.shape or not np.allclose(own, expected, 1e-12, 0, True)

    def _decode_value(self, source: Result) -> Any:
        outcomes = self._judgements[source.id].answer.outcomes[:1]
        return decode_values(self._key.sheet.items[source.id], outcomes)

    def update_result(self, task: Task, follows: bool) -> Result:
        result = self._results[task.id]
        if result.lost_points and result.status != "missing" and not result.mistake:
            self._results[task.id] = self._apply_sources(task, result, follows)
        return self._results[task.id]

    def _apply_sources(self, task: Task, result: Result, follows: bool) -> Result:
        item, sources = self._key.sheet.items[task.id], self._list_sources(task)
        wrong = [source for source in sources if source.lost_points]
        source_ids = [source.id for source in wrong]
        names = " and ".join(source_ids)
        is_compared = task.kind != "tests" and result.status in ("fail", "partial")
        if follows and wrong and not any(map(self._is_trivial, wrong)):
            earns_credit = is_compared or self._key.sheet.carries_under_tests
            fraction = max(CARRIED_CREDIT * earns_credit, (result.score or 0) / (item.points or 1))
            hint = f"This follows from your {names}, which is wrong: fix that first."
            return replace(
                result,
                status=classify_score(fraction),
                score=round(item.points * fraction, 4),
                message=hint if is_compared else f"{hint} {result.message}",
                mistake=CARRIED_FORWARD,
                diagnosis="known-mistake",
                source_ids=source_ids,
            )
        is_undecided = any(source.status == "pending" for source in sources)
        if is_compared and not wrong and self._key.course.is_student_copy:
            if is_undecided or any(map(self._is_own_choice, sources)):
                message = "It depends on your earlier answers, so it is checked after you submit."
                return build_pending_result(item, "held-back", message)
        elif is_compared and follows and not wrong:
            if not is_undecided and any(map(self._is_own_choice, sources)):
                return build_passing_result(item)
            message = "A person will grade this. It is right for your own earlier values."
            return build_pending_result(item, "unclear", message)
        if (
            is_compared
            and item.is_random
            and result.diagnosis not in ("form", "shape", "transposed")
        ):
            return build_pending_result(item, "unclear", _RANDOM_MESSAGE)
        if not wrong or result.diagnosis in ("wrong-source", "line"):
            return result
        note = f"It may follow from your {names}, which is not right yet."
        message = f"{result.message} {note}"
        diagnosis = result.diagnosis or "wrong-source"
        return replace(result, message=message, diagnosis=diagnosis, source_ids=source_ids)

    def _is_trivial(self, source: Result) -> bool:
        """Return whether `source` is missing, or a value from which anything follows."""
        is_value = source.kind == "value"
        return source.status == "missing" or (is_value and _is_constant(self._decode_value(source)))


def find_following(
    submission: Submission, key: SheetKey, launcher: Launcher, tasks: list[Task]
) -> set[str]:
    """Return the ids of those `tasks` whose answer is the solution's on the student's state."""
    (entry_point,) = submission.entry_points
    by_item = {checkpoint.item: checkpoint for checkpoint in entry_point.checkpoints}
    checkpoints, questions = [], {}
    tasks = [task for task in tasks if task.names and task.id in by_item]
    for task in tasks:
        assert task.solution
        question, own_id = _build_question(task, key), f"{task.id} as answered"
        questions[task.id] = Question(
            task.id, "tests", [], question.seconds, tests=[task.solution], follow_up=question
        )
        questions[own_id] = question.rename_item(own_id)
        end = by_item[task.id].index
        start = end if task.follows_within_cell else by_item[task.id].start_index
        checkpoints += [Checkpoint(start, task.id), Checkpoint(end, own_id, question.item)]
    checkpoints.sort(key=lambda checkpoint: checkpoint.index)
    entry_point = replace(
        entry_point, names=list(questions), skipped_indices=frozenset(), checkpoints=checkpoints
    )
    run = run_questions(
        replace(submission, entry_points=[entry_point]), key.course, key.sheet, questions, launcher
    )
    following = set()
    for task in tasks:
        answers = [run.answers.get(name) for name in (f"{task.id} as answered", task.id)]
        item = key.sheet.items[task.id]
        own, expected = (decode_values(item, a.outcomes if a else []) for a in answers)
        is_comparable = own and len(own) == len(expected) and not _is_constant(expected)
        if is_comparable and all(map(item.compare.is_equivalent, own, expected)):
            following.add(task.id)
    return following


def _build_question(task: Task, key: SheetKey) -> Question:
    """Return the question on the globals that answer `task`, under the name of the first."""
    question, name = key.get_question(task.id), task.names[0]
    if task.kind == "tests":
        return Question(name, "value", [Call(n, b"") for n in task.names], question.seconds)
    return question.rename_item(name)


def _is_constant(answers: list[Any]) -> bool:
    """Return whether `answers` are empty, zero, not finite, or one number repeated."""
    numbers = flatten_numbers(answers)
    if not numbers.size:
        return not any(isinstance(answer, str) and answer for answer in answers)
    is_repeated = numbers.size > 1 and bool((numbers == numbers[0]).all())
    return is_repeated or not numbers.any() or not np.isfinite(numbers).any()
