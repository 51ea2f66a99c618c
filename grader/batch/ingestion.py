"""Saves a download's submissions to the store, and matches them to the roster."""

import posixpath
import time
from collections.abc import Callable
from dataclasses import replace as with_fields
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from grader.batch.uncertain_zeros import can_hold_code
from grader.files.archives import compute_files_digest, has_suffix, read_entries
from grader.gradebook.records import Student, SubmissionRecord
from grader.gradebook.roster.id_matching import match_ids
from grader.gradebook.storage.store import Store
from grader.lms.download import Download
from grader.lms.enrolment import join_roster
from grader.lms.protocol import CODE_OR_ZIP_SUFFIXES, DownloadedSubmission
from grader.lms.registry import ADAPTERS
from grader.model.digests import compute_short_digest
from grader.model.errors import GraderError, SubmissionError
from grader.model.limits import Limits
from grader.model.submission import Files, UnreadableUpload
from grader.submission.written.answers import is_written_file

COMMIT_INTERVAL_SECONDS = 1.0


class DownloadReader:
    """Reads a download's files, and distinguishes a student's bad file from a changed download."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._initial_signature = self._read_signature()

    def _read_signature(self) -> tuple[int, int] | None:
        """Return the download's size and modification time, or None if it is not a file."""
        status = self.path.stat() if self.path.is_file() else None
        return status and (status.st_size, status.st_mtime_ns)

    def _read_entry(self, read: Callable[[], bytes]) -> bytes:
        """Return `read()`. Raises `GraderError` if it fails because the download itself changed."""
        try:
            return read()
        except (OSError, SubmissionError) as error:
            is_entry_error = isinstance(error, PermissionError | SubmissionError)
            if is_entry_error and self._initial_signature == self._read_signature():
                raise
            raise GraderError(
                f"{self.path} was moved or changed while it was being read, so the batch has "
                "stopped. Earlier results are kept: run it again."
            ) from error

    def read_files(
        self, submission: DownloadedSubmission, limits: Limits
    ) -> Files | UnreadableUpload:
        """Return the files of `submission`, or why they cannot be read within `limits`."""
        entries = [
            with_fields(entry, read=partial(self._read_entry, entry.read))
            for entry in submission.entries
        ]
        try:
            return read_entries(entries, limits)
        except SubmissionError as error:
            return UnreadableUpload(str(error))


def merge_download(
    store: Store, download: Download, roster: list[Student] | None
) -> tuple[dict[int, SubmissionRecord], list[tuple[Student, str]]]:
    """Return the stored and downloaded records by number, and the absent students with hints.

    No stored submission is dropped. If `roster` is None, the stored roster applies.
    """
    records = {
        number: replace(record, is_in_download=False)
        for number, record in store.load_submissions().items()
    }
    numbers = {record.id: number for number, record in records.items()}
    downloaded = [
        replace(submission.record, attempt=submission.record.timing.submitted)
        for submission in download.submissions
    ]
    platforms = {record.platform for record in (*records.values(), *downloaded)} - {"plain"}
    if len(platforms) > 1:
        raise GraderError(
            f"These results are of a download from {min(platforms - {download.platform}).title()}, "
            "and "
            f"this one is from {download.platform.title()}, with other ids: choose another --out."
        )
    students = store.load_roster() if roster is None else roster
    adapter = ADAPTERS[download.platform]
    former_ids = adapter.find_former_ids(records.values(), downloaded, students)
    _reject_respelled_ids(downloaded, list(numbers), students)
    last_number = max(records, default=0)
    for record in downloaded:
        if number := numbers.get(record.id) or numbers.get(former_ids.get(record.id, "")):
            stored = records[number]
            if record.platform == stored.platform and adapter.is_earlier_attempt(record, stored):
                download.unused[record.owner.label] = "a later attempt is stored"
            else:
                records[number] = _merge_resubmission(stored, record)
        else:
            last_number += 1
            records[last_number] = record
    if not students:
        return records, []
    joined, absent = join_roster(list(records.values()), students)
    if roster is not None and not any(record.is_on_roster for record in joined):
        hints = "".join(f"\n  {student.label}: {hint}" for student, hint in absent[:10] if hint)
        raise GraderError(
            f"No id in the roster belongs to a submission; theirs look like {downloaded[0].id}. "
            f"Add a column named id that holds those.{hints}"
        )
    return dict(zip(records, joined, strict=True)), absent


def _reject_respelled_ids(
    downloaded: list[SubmissionRecord], stored_ids: list[str], roster: list[Student]
) -> None:
    """Raise `GraderError` if a new id nearly equals a stored one, unless `roster` lists both.

    Only a person knows whether a late JDoe is the earlier jdoe.
    """
    ids = {record.id for record in downloaded}
    new_ids, missing_ids = sorted(ids.difference(stored_ids)), sorted(set(stored_ids) - ids)
    roster_ids = {student_id for student in roster for student_id in student.ids.values()}
    for new_index, missing_index in match_ids(new_ids, missing_ids).pairs.items():
        if not {new_ids[new_index], missing_ids[missing_index]} <= roster_ids:
            raise GraderError(
                f"This download has {new_ids[new_index]}, "
                f"and the results have {missing_ids[missing_index]}. If that is "
                f"one student, rename it to {missing_ids[missing_index]}; "
                "if two, list both in a --roster."
            )


def _merge_resubmission(stored: SubmissionRecord, downloaded: SubmissionRecord) -> SubmissionRecord:
    """Return the record for a submission that is both `stored` and `downloaded`."""
    if downloaded.platform == "plain":
        return replace(stored, is_in_download=True)
    return replace(
        downloaded,
        timing=downloaded.timing if downloaded.timing.submitted else stored.timing,
        former_ids=[
            submission_id
            for submission_id in (*stored.former_ids, stored.id)
            if submission_id != downloaded.id
        ],
        listed=stored.listed if stored.id == downloaded.id else [],
        known_as=stored.known_as,
        concerns=stored.concerns,
        chosen_attempt=stored.chosen_attempt,
    )


def ingest_download(
    store: Store,
    records: dict[int, SubmissionRecord],
    download: Download,
    download_path: Path,
    read_files: Callable[[DownloadedSubmission], Files | UnreadableUpload],
) -> None:
    """Save `records`, and the files of those in `download`.

    A record and its files commit together.
    """
    submissions_by_id = {submission.record.id: submission for submission in download.submissions}
    stored_records = store.load_submissions()
    # A download of only the late work says nothing about who is missing from the LMS.
    is_partial = 2 * sum(records[n].is_in_download for n in stored_records) < len(stored_records)
    source = compute_short_digest(str(download_path.resolve()))
    last_commit_time = time.monotonic()
    for number, record in records.items():
        if record.is_in_download and (submission := submissions_by_id.get(record.id)):
            stored = stored_records.get(number)
            record = _record_source(record, stored, download, source, is_partial)
            _save_submission(store, number, record, submission, read_files(submission))
            _save_earlier_attempts(store, number, submission, read_files)
        elif is_partial and (stored := stored_records.get(number)):
            store.save_submission(number, replace(record, is_in_download=stored.is_in_download))
        else:
            store.save_submission(number, record)
        if time.monotonic() - last_commit_time > COMMIT_INTERVAL_SECONDS:
            store.commit()
            last_commit_time = time.monotonic()
    store.commit()


def _record_source(
    record: SubmissionRecord,
    stored: SubmissionRecord | None,
    download: Download,
    source: str,
    is_partial: bool,
) -> SubmissionRecord:
    """Return `record` as replaced if `download` is a directory of repairs, or with `source`."""
    if download.platform != "plain":
        return record
    if stored and (stored.platform != "plain" or (is_partial and stored.source != source)):
        return replace(record, is_replaced=True)
    return replace(record, is_replaced=False, source=source)


def _find_omitted_written_files(store: Store, submission_number: int, files: Files) -> Files:
    """Return the earlier documents, pictures and text files that `files` does not replace."""
    names = {posixpath.basename(path).casefold() for path in files}
    earlier = store.find_earlier_files(
        submission_number,
        lambda path: is_written_file(path) and posixpath.basename(path).casefold() not in names,
    )
    omitted: Files = {}
    for path, file in earlier.items():
        if all(file.data != other.data for other in (files | omitted).values()):
            omitted[path] = file
    return omitted


def _save_submission(
    store: Store,
    submission_number: int,
    record: SubmissionRecord,
    submission: DownloadedSubmission,
    files: Files | UnreadableUpload,
) -> None:
    """Save `record` and `files`, keeping earlier code and written files that the upload omits."""
    staff_warnings = []
    uploaded = files
    stored_digest = store.get_latest_digest(submission_number)
    if isinstance(files, dict):
        stored_files = (
            {}
            if any(map(can_hold_code, files))
            else store.load_files(submission_number, stored_digest)
        )
        if any(has_suffix(name, *CODE_OR_ZIP_SUFFIXES) for name in stored_files):
            files = stored_files | files
            staff_warnings.append("the latest submission has no code, so the earlier code is kept")
        if omitted := _find_omitted_written_files(store, submission_number, files):
            files = dict(sorted((files | omitted).items()))
            staff_warnings.append(f"kept from an earlier submission: {', '.join(omitted)}")
    digest = compute_files_digest(files)
    if digest == stored_digest:
        store.save_submission(submission_number, record)
        return
    choice, stored_record = record.chosen_attempt, store.load_submission(submission_number)
    if store.has_version(submission_number, digest) or store.has_version(
        submission_number, compute_files_digest(uploaded)
    ):
        replaced_source = stored_record and stored_record.is_replaced and stored_record.source
        if replaced_source == record.source and not record.is_replaced:
            # The class's download still holds the upload that staff replaced.
            store.save_submission(submission_number, replace(record, is_replaced=True))
            return
        staff_warnings.append("its files are back to an earlier version: is this an old download?")
    if stored_digest and not record.is_replaced:
        # The earlier upload's time no longer applies.
        record = replace(record, timing=submission.record.timing)
    if stored_digest and stored_record:
        store.save_attempt_timing(submission_number, stored_digest, stored_record.latest_timing)
        if choice and choice.digest == stored_digest:
            choice = replace(choice, timing=stored_record.latest_timing)
    if choice:
        choice = replace(choice, latest_digest=digest, has_later_upload=True)
    record = replace(record, concerns=staff_warnings, chosen_attempt=choice)
    store.save_submission(submission_number, record)
    if choice:
        store.save_version(submission_number, digest, files)
    else:
        store.save_files(submission_number, digest, files)


def _save_earlier_attempts(
    store: Store,
    submission_number: int,
    submission: DownloadedSubmission,
    read_files: Callable[[DownloadedSubmission], Files | UnreadableUpload],
) -> None:
    """Save the download's earlier attempts that no batch has stored, without grading them."""
    if not submission.earlier_attempts:
        return
    stored_times = {attempt.timing.submitted for attempt in store.list_attempts(submission_number)}
    for attempt in reversed(submission.earlier_attempts):
        if attempt.record.timing.submitted in stored_times:
            continue
        files = read_files(attempt)
        if not store.has_version(submission_number, digest := compute_files_digest(files)):
            store.save_earlier_version(submission_number, digest, files)
            store.save_attempt_timing(submission_number, digest, attempt.record.latest_timing)
