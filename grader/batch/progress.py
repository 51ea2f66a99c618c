"""Records a batch's progress in the store, so that an interrupted batch is never exported."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from grader.batch.regrades import capture_scores
from grader.gradebook.records import BatchProgress, SubmissionRecord
from grader.gradebook.storage.store import Store
from grader.render.phrases import escape_unprintable


def start_batch(store: Store, source: Path, records: Mapping[int, SubmissionRecord]) -> None:
    """Snapshot the scores, and record the stored submissions that `source` may update as unread."""
    progress = store.load_batch_progress()
    if not progress.source:  # otherwise the stopped batch's snapshot still applies
        progress = replace(
            progress, scores=capture_scores(store), last_change=store.find_last_change()
        )
    label = escape_unprintable(str(source))
    resubmitted = {
        number: label for number in store.load_submissions() if records[number].is_in_download
    }
    store.save_batch_progress(replace(progress, source=label, unread=progress.unread | resubmitted))
    store.commit()


def finish_ingestion(store: Store, records: Mapping[int, SubmissionRecord]) -> None:
    """Record this download's submissions as read. Others that a stopped batch left stay unread."""
    progress = store.load_batch_progress()
    unread = {
        number: source
        for number, source in progress.unread.items()
        if not records[number].is_in_download
    }
    store.save_batch_progress(replace(progress, unread=unread))
    store.commit()


def finish_batch(store: Store) -> BatchProgress:
    """Clear the running batch's record, and return the progress that remains."""
    progress = BatchProgress(unread=store.load_batch_progress().unread)
    store.save_batch_progress(progress)
    return progress
