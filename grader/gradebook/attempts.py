"""Chooses the attempt of a submission that counts. Without a choice, it is the latest."""

from msgspec.structs import replace

from grader.gradebook.records import AttemptChoice, LatePolicy, SubmissionRecord
from grader.gradebook.rules.late_penalty import Lateness, compute_lateness
from grader.gradebook.storage.connection import lock_results
from grader.gradebook.storage.store import Store
from grader.model.errors import GraderError

_UNKNOWN_TIME_PROBLEM = (
    "the time of the chosen attempt is not known; give its deadline in --extensions"
)


def choose_attempt(store: Store, submission_number: int, digest: str | None, author: str) -> None:
    """Make the attempt with the files `digest` count, or with None whichever is the latest.

    Raises `GraderError` if there is no such attempt, or a batch or an export is running.
    """
    store.require_writable()
    with lock_results(store.path.parent), store.open_transaction():
        record = store.load_submission(submission_number)
        attempts = {attempt.digest: attempt for attempt in store.list_attempts(submission_number)}
        latest_digest = store.get_latest_digest(submission_number)
        if record is None or (digest or latest_digest) not in attempts:
            raise GraderError("That attempt is not in these results: reload the page.")
        choice = None
        if digest:
            choice = AttemptChoice(digest, author, latest_digest, attempts[digest].timing)
        store.save_submission(submission_number, replace(record, chosen_attempt=choice))
        store.switch_files(submission_number, digest or latest_digest)


def compute_counted_lateness(policy: LatePolicy, record: SubmissionRecord) -> Lateness:
    """Return the late penalty of the attempt of `record` that counts."""
    lateness = compute_lateness(policy, record)
    choice = record.earlier_choice
    if not choice or not (lateness.penalty or lateness.problem):
        return lateness  # an attempt before one that is on time is on time too
    if not choice.timing.submitted and choice.timing.late is not False:
        return Lateness(problem=_UNKNOWN_TIME_PROBLEM)
    timing = replace(record.timing, submitted=choice.timing.submitted, days_late=None, problem="")
    return compute_lateness(policy, replace(record, timing=timing, late=choice.timing.late))
