"""The schema and queries of a store. Submissions are keyed by number, also in a bundle."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from compression import zstd
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from msgspec import json, msgpack
from msgspec.structs import astuple, replace

from grader.gradebook.records import (
    Action,
    Attempt,
    AttemptTiming,
    BatchProgress,
    CommentRevision,
    ExportedGrade,
    FinalGrade,
    FragmentMatch,
    GradeChange,
    LatePolicy,
    ManualGrade,
    Setup,
    SimilarPair,
    StoredReport,
    Student,
    SubmissionRecord,
)
from grader.gradebook.rules.history import CommentHistory, GradeHistory
from grader.gradebook.rules.late_penalty import compute_lateness
from grader.gradebook.storage import earlier_attempts
from grader.model.errors import GraderError
from grader.model.grouping import group_pairs
from grader.model.report import Result
from grader.model.submission import Attachment, File, Files, UnreadableUpload, WrittenAnswer

SCHEMA = f"""
CREATE TABLE records (name TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE handins (
    number INTEGER PRIMARY KEY, id TEXT UNIQUE NOT NULL, record TEXT NOT NULL,
    files TEXT NOT NULL DEFAULT '', conditions TEXT NOT NULL DEFAULT '',
    unpublished INTEGER NOT NULL DEFAULT 1);
CREATE TABLE versions (
    handin INTEGER, digest TEXT, received TEXT NOT NULL, listing BLOB NOT NULL,
    PRIMARY KEY (handin, digest));
CREATE TABLE contents (number INTEGER PRIMARY KEY, digest TEXT UNIQUE NOT NULL, data BLOB NOT NULL);
CREATE TABLE stored_reports (
    handin INTEGER PRIMARY KEY, record BLOB NOT NULL, sources BLOB NOT NULL);
CREATE TABLE open_answers (
    handin INTEGER, item TEXT, behaviour TEXT NOT NULL, writing BLOB, PRIMARY KEY (handin, item));
CREATE INDEX open_answers_by_item ON open_answers (item);
CREATE TABLE actions (
    id TEXT PRIMARY KEY, author TEXT NOT NULL, time TEXT, pack TEXT NOT NULL,
    reverses TEXT NOT NULL);
CREATE TABLE changes (
    number INTEGER PRIMARY KEY, id TEXT UNIQUE NOT NULL, action TEXT NOT NULL,
    handin INTEGER NOT NULL, item TEXT NOT NULL, parents TEXT NOT NULL, mark TEXT NOT NULL,
    given_by TEXT NOT NULL);
CREATE INDEX changes_by_action ON changes (action);
CREATE INDEX changes_by_handin ON changes (handin);
CREATE TABLE revisions (
    number INTEGER PRIMARY KEY, id TEXT UNIQUE NOT NULL, item TEXT NOT NULL, record TEXT NOT NULL);
CREATE TABLE alike (rank INTEGER PRIMARY KEY, pair TEXT NOT NULL, matches BLOB NOT NULL);
CREATE TABLE bookmarks (
    handin INTEGER, item TEXT, page INTEGER NOT NULL, PRIMARY KEY (handin, item));
CREATE TABLE grades (handin INTEGER PRIMARY KEY, record TEXT NOT NULL);
{earlier_attempts.SCHEMA}"""
_FileEntry = tuple[str, int, float]  # its name, blob number and modification time

_decode_manual_grade = json.Decoder(ManualGrade | None).decode


class _StoredWrittenAnswer(NamedTuple):
    text: str
    attachments: list[tuple[str, int, bool]]  # (suffix, blob number, is_figure)


def _encode_json(record: object) -> str:
    return json.encode(record).decode()


def compress_blob(data: bytes) -> bytes:
    # Without the checksum, a damaged blob could decompress to other bytes.
    return zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1})


def _compress_record(record: object) -> bytes:
    return compress_blob(json.encode(record))


def _decompress_record[T](blob: bytes, record_type: type[T]) -> T:
    return json.decode(zstd.decompress(blob), type=record_type)


class Store:
    """A class's submissions, automatic reports and manual grades, in one SQLite database."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._connection = connection
        self.path = path
        self.commit = connection.commit
        self._latest_revision_id: str | None = None  # when `_comments` was decoded
        self._comments: dict[str, dict[str, CommentHistory]] = defaultdict(dict)

    def create_tables(self) -> None:
        for statement in SCHEMA.split(";"):  # executescript would commit
            self._execute(statement)

    @contextmanager
    def open_transaction(self) -> Iterator[None]:
        """Run a transaction that excludes other writers, so its reads stay valid."""
        self.commit()
        self._execute("BEGIN IMMEDIATE")
        with self._connection:
            yield

    def _execute(self, query: str, *values: object) -> list[Any]:
        """Execute `query` with the parameters `values`, and return all rows."""
        return self._connection.execute(query, values).fetchall()

    def _fetch_value(self, query: str, *values: object) -> Any:
        """Return the first column of the first row of `query`, or None if it has no rows."""
        rows = self._execute(query, *values)
        return rows[0][0] if rows else None

    def _load_record[T](self, name: str, record_type: type[T]) -> T | None:
        record = self._fetch_value("SELECT record FROM records WHERE name = ?", name)
        return json.decode(record, type=record_type) if record else None

    def _save_record(self, name: str, record: object) -> None:
        self._execute("REPLACE INTO records VALUES (?, ?)", name, _encode_json(record))

    def get_read_only_source(self) -> str:
        """Return the read-only results that this store is a temporary copy of, or ""."""
        return self._load_record("read-only source", str) or ""

    def save_read_only_source(self, location: str) -> None:
        self._save_record("read-only source", location)

    def require_writable(self) -> None:
        """Raise `GraderError` if a change would be lost, as this store is a temporary copy."""
        if source := self.get_read_only_source():
            raise GraderError(f"{source} is read-only: make it writable, or review a copy of it.")

    # Setup, roster and submission records

    def find_setup(self) -> Setup | None:
        """Return the setup, or None if no batch has saved one."""
        return self._load_record("setup", Setup)

    def load_setup(self) -> Setup:
        """Return the setup. Raises `GraderError` if no batch has saved one."""
        setup = self.find_setup()
        if setup is None:
            raise GraderError(f"{self.path} holds no results yet: run `grade batch` again.")
        return setup

    def save_setup(self, setup: Setup) -> None:
        """Save `setup`, and mark every submission as unpublished if it changed."""
        if setup != self.find_setup():
            self._save_record("setup", setup)
            self._execute("UPDATE handins SET unpublished = unpublished + 1")

    def load_batch_progress(self) -> BatchProgress:
        return self._load_record("batch", BatchProgress) or BatchProgress()

    def save_batch_progress(self, progress: BatchProgress) -> None:
        self._save_record("batch", progress)

    def load_roster(self) -> list[Student]:
        return self._load_record("roster", list[Student]) or []

    def load_absent_students(self) -> list[Student]:
        """Return the students on the roster who have no submission."""
        return self._load_record("absent", list[Student]) or []

    def save_roster(self, roster: list[Student], absent: list[Student]) -> None:
        self._save_record("roster", roster)
        self._save_record("absent", absent)

    def load_submissions(self) -> dict[int, SubmissionRecord]:
        """Return every submission's record by its number, ordered by id."""
        rows = self._execute("SELECT number, record FROM handins ORDER BY id")
        return {number: json.decode(record, type=SubmissionRecord) for number, record in rows}

    def load_submission(self, submission_number: int) -> SubmissionRecord | None:
        record = self._fetch_value("SELECT record FROM handins WHERE number = ?", submission_number)
        return json.decode(record, type=SubmissionRecord) if record else None

    def save_submission(self, submission_number: int, record: SubmissionRecord) -> None:
        self._execute(
            "INSERT INTO handins (number, id, record) VALUES (?, ?, ?) ON CONFLICT (number) "
            "DO UPDATE SET id = excluded.id, record = excluded.record, "
            "unpublished = unpublished + 1 WHERE record != excluded.record",
            submission_number,
            record.id,
            _encode_json(record),
        )

    def save_late_policy(self, policy: LatePolicy, records: Mapping[int, SubmissionRecord]) -> None:
        """Save `policy`, and `records` with their new times or ids.

        Only submissions whose penalty or draft status changes are marked as unpublished.
        """
        setup, stored_records = self.load_setup(), self.load_submissions()
        self._save_record("setup", replace(setup, late_policy=policy))
        for number, record in records.items():
            stored_record = stored_records[number]
            if record != stored_record:
                self._execute(
                    "UPDATE handins SET record = ? WHERE number = ?", _encode_json(record), number
                )
            if (
                compute_lateness(policy, record)
                != compute_lateness(setup.late_policy, stored_record)
                or record.timing.is_draft != stored_record.timing.is_draft
                or record.earlier_choice
            ):
                self.flag_unpublished([number])

    # Submitted files

    def _save_blob(self, data: bytes) -> int:
        """Store `data` once, and return its blob number, which is shorter than its digest."""
        digest = sha256(data).hexdigest()
        if number := self._fetch_value("SELECT number FROM contents WHERE digest = ?", digest):
            return int(number)
        self._execute("INSERT INTO contents VALUES (NULL, ?, ?)", digest, compress_blob(data))
        return int(self._fetch_value("SELECT last_insert_rowid()"))

    def _load_blob(self, blob_number: int) -> bytes:
        return zstd.decompress(
            self._fetch_value("SELECT data FROM contents WHERE number = ?", blob_number)
        )

    def load_blob_by_digest(self, digest: str) -> bytes:
        """Return the blob with the SHA-256 `digest`, or empty bytes if there is none."""
        number = self._fetch_value("SELECT number FROM contents WHERE digest = ?", digest)
        return self._load_blob(number) if number else b""

    def get_files_digest(self, submission_number: int) -> str:
        """Return the digest of the current files, or "" for format 1 or a bundle."""
        return (
            self._fetch_value("SELECT files FROM handins WHERE number = ?", submission_number) or ""
        )

    def has_version(self, submission_number: int, digest: str) -> bool:
        """Return whether any stored version of the submission has the files digest `digest`."""
        query = "SELECT 1 FROM versions WHERE handin = ? AND digest = ?"
        return bool(self._fetch_value(query, submission_number, digest))

    def save_files(
        self, submission_number: int, digest: str, files: Files | UnreadableUpload
    ) -> None:
        """Store `files` as the submission's current version, and keep earlier versions."""
        self.save_version(submission_number, digest, files)
        self._set_current_files(submission_number, digest)

    def save_version(
        self, submission_number: int, digest: str, files: Files | UnreadableUpload
    ) -> None:
        """Store `files` as the submission's newest version, without making it the current one."""
        query = "REPLACE INTO versions VALUES (?, ?, datetime('now'), ?)"
        self._execute(query, submission_number, digest, self._save_listing(files))

    def save_earlier_version(
        self, submission_number: int, digest: str, files: Files | UnreadableUpload
    ) -> None:
        """Store `files` before the submission's other versions, of which there must be one."""
        self._execute(
            "INSERT INTO versions (rowid, handin, digest, received, listing) "
            "VALUES ((SELECT min(rowid) - 1 FROM versions), ?, ?, datetime('now'), ?)",
            submission_number,
            digest,
            self._save_listing(files),
        )

    def _save_listing(self, files: Files | UnreadableUpload) -> bytes:
        """Store the content of `files`, and return their compressed listing."""
        return _compress_record(
            [(name, self._save_blob(file.data), file.modified_at) for name, file in files.items()]
            if isinstance(files, dict)
            else files
        )

    def _set_current_files(self, submission_number: int, digest: str) -> None:
        self._archive_results(submission_number)
        self._execute(
            "UPDATE handins SET files = ?, conditions = '' WHERE number = ?",
            digest,
            submission_number,
        )
        self.flag_unpublished([submission_number])

    def _load_listing(
        self, submission_number: int, version: str = ""
    ) -> list[_FileEntry] | UnreadableUpload:
        query = "SELECT listing FROM versions WHERE handin = ? AND instr(digest, ?) = 1"
        digest = version or self.get_files_digest(submission_number)
        record = self._fetch_value(query, submission_number, digest) if digest else None
        listing_type: Any = list[_FileEntry] | UnreadableUpload
        return _decompress_record(record, listing_type) if record else []

    def _list_entries(self, submission_number: int, version: str = "") -> list[_FileEntry]:
        listing = self._load_listing(submission_number, version)
        return listing if isinstance(listing, list) else []

    def list_file_names(self, submission_number: int) -> list[str]:
        return [name for name, _, _ in self._list_entries(submission_number)]

    def load_files(self, submission_number: int, version: str = "") -> Files:
        """Return the current files, or those whose digest starts with `version`.

        An unreadable upload has none.
        """
        entries = self._list_entries(submission_number, version)
        return {
            name: File(self._load_blob(blob_number), saved) for name, blob_number, saved in entries
        }

    def load_upload(self, submission_number: int) -> Files | UnreadableUpload:
        """Return the current files, or the reason why the upload could not be read."""
        listing = self._load_listing(submission_number)
        return (
            listing if isinstance(listing, UnreadableUpload) else self.load_files(submission_number)
        )

    def find_earlier_files(
        self, submission_number: int, is_selected: Callable[[str], bool]
    ) -> Files:
        """Return the latest stored version of each file whose name `is_selected` accepts."""
        query = "SELECT digest FROM versions WHERE handin = ? ORDER BY rowid"
        latest = {
            name: (number, saved)
            for (digest,) in self._execute(query, submission_number)
            for name, number, saved in self._list_entries(submission_number, digest)
            if is_selected(name)
        }
        return {name: File(self._load_blob(n), saved) for name, (n, saved) in latest.items()}

    # Attempts

    def get_latest_digest(self, submission_number: int) -> str:
        """Return the digest of the latest attempt, which need not be the current files."""
        record = self.load_submission(submission_number)
        choice = record.chosen_attempt if record else None
        return choice.latest_digest if choice else self.get_files_digest(submission_number)

    def list_attempts(self, submission_number: int) -> list[Attempt]:
        """Return the submission's attempts, oldest first."""
        rows = self._execute(
            "SELECT digest, received, timing FROM versions LEFT JOIN earlier_attempts "
            "USING (handin, digest) WHERE handin = ? ORDER BY versions.rowid",
            submission_number,
        )
        record, latest_digest = (
            self.load_submission(submission_number),
            self.get_latest_digest(submission_number),
        )
        attempts = [
            Attempt(
                digest,
                received,
                record.latest_timing
                if record and digest == latest_digest
                else json.decode(timing or "{}", type=AttemptTiming),
            )
            for digest, received, timing in rows
        ]
        if all(attempt.timing.submitted for attempt in attempts):
            attempts.sort(key=lambda attempt: attempt.timing.submitted)
        return attempts

    def save_attempt_timing(
        self, submission_number: int, digest: str, timing: AttemptTiming
    ) -> None:
        self._execute(
            "INSERT INTO earlier_attempts VALUES (?, ?, ?, NULL) "
            "ON CONFLICT (handin, digest) DO UPDATE SET timing = excluded.timing",
            submission_number,
            digest,
            _encode_json(timing),
        )

    def switch_files(self, submission_number: int, digest: str) -> None:
        """Make the stored version `digest` the current one, with its results if it has any."""
        if digest == self.get_files_digest(submission_number):
            return
        self._set_current_files(submission_number, digest)
        query = "SELECT results FROM earlier_attempts WHERE handin = ? AND digest = ?"
        if not (data := self._fetch_value(query, submission_number, digest)):
            return
        results = msgpack.decode(data, type=earlier_attempts.ArchivedResults)
        archived, current = (
            _decompress_record(results.report, StoredReport),
            self.load_report(submission_number),
        )
        if current and current.assigned_variant != archived.assigned_variant:
            return
        query = "REPLACE INTO stored_reports VALUES (?, ?, ?)"
        self._execute(query, submission_number, results.report, results.sources)
        self._execute("DELETE FROM open_answers WHERE handin = ?", submission_number)
        for row in results.answers:
            self._execute("INSERT INTO open_answers VALUES (?, ?, ?, ?)", submission_number, *row)

    def _archive_results(self, submission_number: int) -> None:
        """Keep the stored report and its answers under the digest of their files."""
        stored = self.load_report(submission_number)
        if not (stored and stored.files):
            return
        query = "SELECT record, sources FROM stored_reports WHERE handin = ?"
        ((report, sources),) = self._execute(query, submission_number)
        query = "SELECT item, behaviour, writing FROM open_answers WHERE handin = ?"
        results = earlier_attempts.ArchivedResults(
            report, sources, self._execute(query, submission_number)
        )
        self._execute(
            "INSERT INTO earlier_attempts VALUES (?, ?, NULL, ?) "
            "ON CONFLICT (handin, digest) DO UPDATE SET results = excluded.results",
            submission_number,
            stored.files,
            msgpack.encode(results),
        )

    # Automatic results

    def list_ungraded(self, conditions: str) -> list[int]:
        """Return the numbers of submissions that have files, and no report under `conditions`."""
        query = "SELECT number FROM handins WHERE files != '' AND conditions != ? ORDER BY number"
        return [number for (number,) in self._execute(query, conditions)]

    def save_report(
        self,
        submission_number: int,
        stored: StoredReport,
        written_answers: Mapping[str, WrittenAnswer],
        sources: Mapping[str, str],
        conditions: str = "",
    ) -> None:
        """Save a submission's report, sources and written answers, and mark it as unpublished.

        `conditions` is the digest of the grading settings, or "" to have it graded again.
        """
        stored = self._move_images_to_blob_table(stored)
        query = "REPLACE INTO stored_reports VALUES (?, ?, ?)"
        self._execute(query, submission_number, _compress_record(stored), _compress_record(sources))
        self._execute("DELETE FROM open_answers WHERE handin = ?", submission_number)
        save_blob = cache(self._save_blob)  # one PDF may be attached to every answer

        def encode_written_answer(written_answer: WrittenAnswer) -> bytes:
            attachments = [
                (
                    PurePosixPath(attachment.name).suffix.lower(),
                    save_blob(attachment.data),
                    attachment.is_figure,
                )
                for attachment in written_answer.attachments
            ]
            return _compress_record(_StoredWrittenAnswer(written_answer.text, attachments))

        rows = [
            (
                submission_number,
                result.id,
                result.answer_fingerprint,
                encode_written_answer(written_answer)
                if (written_answer := written_answers.get(result.id))
                else None,
            )
            for result in stored.report.items
            if result.status not in ("pass", "missing")
        ]
        self._connection.executemany("INSERT INTO open_answers VALUES (?, ?, ?, ?)", rows)
        self._execute(
            "UPDATE handins SET conditions = ? WHERE number = ?", conditions, submission_number
        )
        self.flag_unpublished([submission_number])

    def _move_images_to_blob_table(self, stored: StoredReport) -> StoredReport:
        """Return `stored` with each image and case script replaced by a blob number."""
        blob_numbers = {
            result.id: (self._save_blob(result.image), self._save_blob(result.case_script))
            for result in stored.report.items
            if result.image or result.case_script
        }
        results = [replace(result, image=b"", case_script=b"") for result in stored.report.items]
        return replace(stored, report=replace(stored.report, items=results), shown=blob_numbers)

    def attach_blobs(self, result: Result, stored: StoredReport) -> Result:
        """Return `result` with its image and case script, which `stored` references by number."""
        if result.id not in stored.shown:
            return result
        image, script = map(self._load_blob, stored.shown[result.id])
        return replace(result, image=image, case_script=script)

    def load_report(self, submission_number: int) -> StoredReport | None:
        record = self._fetch_value(
            "SELECT record FROM stored_reports WHERE handin = ?", submission_number
        )
        return _decompress_record(record, StoredReport) if record else None

    def load_sources(self, submission_number: int) -> dict[str, str]:
        """Return the submission's code, by source name."""
        record = self._fetch_value(
            "SELECT sources FROM stored_reports WHERE handin = ?", submission_number
        )
        return _decompress_record(record, dict[str, str]) if record else {}

    def load_written_answer(self, submission_number: int, item_id: str) -> WrittenAnswer:
        """Return a written answer without attachment names, which may identify the student."""
        query = "SELECT writing FROM open_answers WHERE handin = ? AND item = ?"
        if not (record := self._fetch_value(query, submission_number, item_id)):
            return WrittenAnswer()
        text, attached = _decompress_record(record, _StoredWrittenAnswer)
        attachments = (
            Attachment(f"file{suffix}", self._load_blob(number), is_figure)
            for suffix, number, is_figure in attached
        )
        return WrittenAnswer(text, tuple(attachments))

    def load_answer_texts(self, item_id: str) -> dict[int, str]:
        """Return the text of each written answer to `item_id`, by submission number."""
        query = "SELECT handin, writing FROM open_answers WHERE item = ? AND writing NOT NULL"
        rows = self._execute(query, item_id)
        return {
            submission_number: _decompress_record(record, _StoredWrittenAnswer).text
            for submission_number, record in rows
        }

    def load_reviewable_answers(self, item_id: str) -> dict[int, str]:
        """Return each answer's fingerprint by submission, unless it is right or missing."""
        # The order must not reveal the students' names.
        query = "SELECT handin, behaviour FROM open_answers WHERE item = ?"
        return dict(self._execute(f"{query} ORDER BY behaviour, handin", item_id))

    # Manual grades

    def _query_histories(
        self, key_column: str, filter_column: str, value: object
    ) -> dict[Any, GradeHistory]:
        """Return the histories in which `filter_column` equals `value`, keyed by `key_column`."""
        rows = self._execute(
            f"SELECT {key_column}, changes.id, parents, mark, given_by, actions.* FROM changes "
            f"JOIN actions ON action = actions.id WHERE {filter_column} = ? ORDER BY number",
            value,
        )
        changes = group_pairs(
            (
                key,
                GradeChange(
                    change_id,
                    Action(*action),
                    json.decode(parents),
                    _decode_manual_grade(manual_grade),
                    author,
                ),
            )
            for key, change_id, parents, manual_grade, author, *action in rows
        )
        return {key: GradeHistory(history) for key, history in changes.items()}

    def load_submission_histories(self, submission_number: int) -> dict[str, GradeHistory]:
        """Return a submission's manual grade histories, by item id."""
        return self._query_histories("item", "handin", submission_number)

    def load_item_histories(self, item_id: str) -> dict[int, GradeHistory]:
        """Return the manual grade histories of `item_id`, by submission number."""
        return self._query_histories("handin", "item", item_id)

    def load_manually_graded(self) -> dict[str, list[int]]:
        """Return the numbers of the submissions that were ever graded manually, by item id."""
        return group_pairs(self._execute("SELECT DISTINCT item, handin FROM changes"))

    def find_last_change(self) -> int:
        """Return the number of the latest manual change, or 0."""
        return self._fetch_value("SELECT max(number) FROM changes") or 0

    def find_answers_changed_after(self, change_number: int) -> set[tuple[int, str]]:
        """Return the submission and the item of each later manual change."""
        return set(
            self._execute("SELECT handin, item FROM changes WHERE number > ?", change_number)
        )

    def save_action(self, action: Action) -> None:
        self.require_writable()
        self._execute("INSERT OR IGNORE INTO actions VALUES (?, ?, ?, ?, ?)", *astuple(action))

    def has_action(self, action_id: str) -> bool:
        return bool(self._fetch_value("SELECT 1 FROM actions WHERE id = ?", action_id))

    def list_actions(self, author: str, bundle_id: str) -> list[Action]:
        """Return the actions of `author` in order, except format 1's, which cannot be undone."""
        query = "SELECT * FROM actions WHERE author = ? AND pack = ? AND time NOT NULL"
        return [Action(*row) for row in self._execute(f"{query} ORDER BY rowid", author, bundle_id)]

    def list_changed_answers(self, action_id: str) -> list[tuple[int, str]]:
        """Return the submission number and item id of each answer that `action_id` changed."""
        query = "SELECT handin, item FROM changes WHERE action = ? ORDER BY number"
        return list(dict.fromkeys(self._execute(query, action_id)))

    def append_change(self, submission_number: int, item_id: str, change: GradeChange) -> None:
        self.save_action(change.action)
        key_values = change.id, change.action.id, submission_number, item_id
        change_values = _encode_json(change.parents), _encode_json(change.mark), change.given_by
        self._execute(
            "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", *key_values, *change_values
        )
        self.flag_unpublished([submission_number])

    def load_comment_histories(self) -> Mapping[str, Mapping[str, CommentHistory]]:
        """Return the reused comments' histories by item id and then comment id, oldest first."""
        latest_id = self._fetch_value("SELECT id FROM revisions ORDER BY number DESC LIMIT 1")
        if latest_id != self._latest_revision_id:  # revisions are only ever appended
            rows = self._execute("SELECT record FROM revisions ORDER BY number")
            revisions = (json.decode(record, type=CommentRevision) for (record,) in rows)
            by_comment = group_pairs(
                ((revision.comment.item, revision.comment.id), revision) for revision in revisions
            )
            self._latest_revision_id, self._comments = latest_id, defaultdict(dict)
            for (item_id, comment_id), history in by_comment.items():
                self._comments[item_id][comment_id] = CommentHistory(history)
        return self._comments

    def append_revision(self, revision: CommentRevision) -> None:
        """Save `revision`, and mark each submission that uses its comment as unpublished."""
        self.save_action(revision.action)
        comment = revision.comment
        query = "INSERT INTO revisions VALUES (NULL, ?, ?, ?)"
        self._execute(query, revision.id, comment.item, _encode_json(revision))
        referencing_rows = self._execute(
            "SELECT DISTINCT handin FROM changes WHERE instr(mark, ?)", comment.id
        )
        self.flag_unpublished(submission_number for (submission_number,) in referencing_rows)

    def load_bookmarks(self, submission_number: int) -> dict[str, int]:
        """Return the PDF page on which each answer is, by item id."""
        return dict(
            self._execute("SELECT item, page FROM bookmarks WHERE handin = ?", submission_number)
        )

    def save_bookmark(self, submission_number: int, item_id: str, page: int) -> None:
        self._execute("REPLACE INTO bookmarks VALUES (?, ?, ?)", submission_number, item_id, page)

    # Similar submissions

    def get_similarity_digest(self) -> str:
        """Return the digest of the inputs from which the stored pairs were computed."""
        return self._load_record("alike", str) or ""

    def save_similar_pairs(
        self, inputs_digest: str, pairs: Iterable[tuple[SimilarPair, list[FragmentMatch]]]
    ) -> None:
        self._save_record("alike", inputs_digest)
        self._execute("DELETE FROM alike")
        for rank, (pair, matches) in enumerate(pairs, 1):
            self._execute(
                "INSERT INTO alike VALUES (?, ?, ?)",
                rank,
                _encode_json(pair),
                _compress_record(matches),
            )

    def load_similar_pairs(self) -> dict[int, SimilarPair]:
        """Return the pairs by rank. Rank 1 is the most similar."""
        rows = self._execute("SELECT rank, pair FROM alike ORDER BY rank")
        return {rank: json.decode(pair, type=SimilarPair) for rank, pair in rows}

    def load_fragment_matches(self, rank: int) -> list[FragmentMatch]:
        """Return the matching fragments of the pair with `rank`."""
        record = self._fetch_value("SELECT matches FROM alike WHERE rank = ?", rank)
        return _decompress_record(record, list[FragmentMatch])

    # Publication state

    def flag_unpublished(self, submission_numbers: Iterable[int]) -> None:
        """Record that the published grades and feedback of `submission_numbers` are out of date."""
        query = "UPDATE handins SET unpublished = unpublished + 1 WHERE number = ?"
        self._connection.executemany(query, ((number,) for number in submission_numbers))

    def load_unpublished_counts(self) -> dict[int, int]:
        """Return how often each submission has changed since it was published, by number."""
        return dict(self._execute("SELECT number, unpublished FROM handins WHERE unpublished > 0"))

    def save_grade(
        self, submission_number: int, grade: FinalGrade, published_change_count: int
    ) -> None:
        """Save `grade`, which reflects `published_change_count` changes.

        Any later ones stay unpublished.
        """
        self._execute("REPLACE INTO grades VALUES (?, ?)", submission_number, _encode_json(grade))
        query = "UPDATE handins SET unpublished = unpublished - ? WHERE number = ?"
        self._execute(query, published_change_count, submission_number)

    def load_grades(self) -> dict[int, FinalGrade]:
        """Return the last published grades, by submission number."""
        return {
            n: json.decode(row, type=FinalGrade) for n, row in self._execute("SELECT * FROM grades")
        }

    def load_exported_grades(self, destination: str) -> dict[str, ExportedGrade]:
        return self._load_record(f"export to {destination}", dict[str, ExportedGrade]) or {}

    def save_exported_grades(self, destination: str, grades: dict[str, ExportedGrade]) -> None:
        self._save_record(f"export to {destination}", grades)

    def load_page_names(self) -> list[str]:
        """Return the file stems of the feedback pages that were last published."""
        return self._load_record("pages", list[str]) or []

    def save_page_names(self, names: list[str]) -> None:
        self._save_record("pages", names)
