"""Searches for one edit of the student's own code with which it passes every case."""

from collections.abc import Callable

from msgspec.structs import replace

from grader.course.items import Item
from grader.diagnosis.causes import Cause, Evidence
from grader.judge.case_results import check_cases
from grader.model.answer_key import Case
from grader.model.probing import Prober
from grader.model.protocol import CandidateEdit, CandidateResults

FIRST_BATCH_SIZE, MAX_BATCH_SIZE = 8, 64  # most repairs are among the first few candidates
MAX_BATCH_BYTES = 2**21  # of outputs like the unedited ones
LIKELY_CANDIDATE_COUNT = 48
MAX_CANDIDATE_COUNT = 1000  # the student's process has a budget of its own, but is not trusted
MAX_FULL_CHECKS = 10
CASE_SECONDS = 0.25
FULL_SECONDS = 5


def search_for_repair(
    evidence: Evidence,
    prober: Prober,
    candidate_count: int = MAX_CANDIDATE_COUNT,
    is_accepted: Callable[[CandidateEdit], bool] = bool,
) -> Cause | None:
    """Return a cause that names such an edit, or None.

    Candidates are filtered on single cases, and only the remainder is tried on all cases.
    """
    filter_case = select_filter_case(evidence)
    candidate = _Search(evidence, prober, filter_case).run(candidate_count) if filter_case else None
    if not (candidate and candidate.location and is_accepted(candidate)):
        return None
    return _build_cause(candidate, evidence.item)


def select_filter_case(evidence: Evidence) -> Case | None:
    """Return the smallest failing case on which an edit can be tried."""
    return next((own.case for own in evidence.failed if _can_filter_with(own.case)), None)


def _can_filter_with(case: Case) -> bool:
    return not (case.needs_memory_limit or case.raises)


class _Search:
    def __init__(self, evidence: Evidence, prober: Prober, filter_case: Case) -> None:
        self._evidence = evidence
        self._prober = prober
        self._cases = [
            result.case for result in evidence.case_results if not result.case.needs_memory_limit
        ]
        # It grows by a case for each candidate that fails its full check.
        self._filter_cases = [filter_case]
        self._full_checks = 0

    def run(self, candidate_count: int) -> CandidateEdit | None:
        """Return the first candidate that passes every case, or None within the budget."""
        sizes = (len(own.outcome.value) for own in self._evidence.case_results)
        max_size = min(MAX_BATCH_SIZE, max(1, MAX_BATCH_BYTES // max(1, *sizes)))
        end = 0
        while end < candidate_count:
            start, end = end, end + min(max_size, max(FIRST_BATCH_SIZE, end // 2))
            batch = self._run_candidates([self._filter_cases[0]], list(range(start, end)))
            numbers = self._list_passing(self._filter_cases[0], batch)
            for filter_case in self._filter_cases[1:]:
                numbers = self._filter_candidates(filter_case, numbers)
            if repair := self._find_first_repair(numbers):
                return repair
            if not batch.has_more or self._full_checks >= MAX_FULL_CHECKS:
                break
        return None

    def _find_first_repair(self, numbers: list[int]) -> CandidateEdit | None:
        """Return the first of the candidates `numbers` that passes all cases, or None."""
        while numbers and self._full_checks < MAX_FULL_CHECKS:
            self._full_checks += 1
            for candidate in self._run_candidates(
                self._cases, [numbers.pop(0)], FULL_SECONDS
            ).candidates:
                failing = self._list_failing_cases(self._cases, candidate)
                if not failing:
                    return candidate
                if filter_case := next(filter(_can_filter_with, failing), None):
                    self._filter_cases.append(filter_case)
                    numbers = self._filter_candidates(filter_case, numbers)
        return None

    def _filter_candidates(self, filter_case: Case, numbers: list[int]) -> list[int]:
        """Run the candidates `numbers` on `filter_case`, and return those that pass."""
        return (
            self._list_passing(filter_case, self._run_candidates([filter_case], numbers))
            if numbers
            else []
        )

    def _list_passing(self, filter_case: Case, batch: CandidateResults) -> list[int]:
        """Return the indices of the candidates in `batch` that pass `filter_case`."""
        verdicts: dict[tuple[bytes, ...], bool] = {}  # many edits give the same output
        passing = []
        for candidate in batch.candidates:
            outputs = tuple(outcome.value for outcome in candidate.outcomes)
            if outputs not in verdicts:
                verdicts[outputs] = not self._list_failing_cases([filter_case], candidate)
            if verdicts[outputs]:
                passing.append(candidate.index)
        return passing

    def _run_candidates(
        self, cases: list[Case], numbers: list[int], seconds: float = CASE_SECONDS
    ) -> CandidateResults:
        return self._prober.try_candidate_edits(
            self._evidence.item.build_question(cases, seconds), numbers
        )

    def _list_failing_cases(self, cases: list[Case], candidate: CandidateEdit) -> list[Case]:
        key = replace(self._evidence.key, cases=cases)
        case_results = check_cases(self._evidence.item, key, candidate.outcomes)
        return [
            result.case
            for result in case_results
            if not result.passed or result.inconclusive_reason
        ]


def _build_cause(candidate: CandidateEdit, item: Item) -> Cause:
    """Return the feedback for the repair `candidate` of `item`. Only staff see an edit's text."""
    location = candidate.location
    if candidate.kind == "edit":
        outcome = "pass every case" if item.takes_cases else "right"
        sentence = f"Look at {location}: one small change there makes it {outcome}."
        return Cause("line", sentence, location, f"{location}: {candidate.description}")
    if candidate.kind == "setting":
        sentence = f"It passes every case, but {location} turns a warning into an error."
        return Cause("changed-setting", sentence, location)
    if item.kind == "value":
        return Cause("changed-later", f"It was right until {location} changed it.", location)
    if candidate.description in (item.id, *item.answer_names):
        return Cause("redefined", f"It passed until it was defined again, at {location}.", location)
    sentence = (
        f"It reads the global `{candidate.description}`, which is assigned again at {location}. "
        "With the earlier value, it passes."
    )
    return Cause("changed-global", sentence, location)
