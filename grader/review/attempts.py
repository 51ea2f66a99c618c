"""The attempts on a student's page, and the request that chooses the one that counts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from flask import Blueprint, abort, request

from grader.gradebook.attempts import choose_attempt
from grader.gradebook.publishing import publish_results
from grader.gradebook.records import Attempt
from grader.gradebook.storage.store import Store
from grader.model.submission import Files
from grader.review.context import get_session, open_session_store
from grader.review.file_changes import FileChange, list_file_changes

blueprint = Blueprint("attempts", __name__)


@dataclass(frozen=True)
class AttemptRow:
    attempt: Attempt
    is_counted: bool
    changes: list[FileChange]  # since the attempt before it


class _ChoiceRequest(msgspec.Struct):
    digest: str | None  # None removes the choice


def build_attempt_rows(store: Store, submission_number: int) -> list[AttemptRow]:
    """Return a row for each attempt, oldest first, or [] if there is only one."""
    attempts = store.list_attempts(submission_number)
    counted_digest = store.get_files_digest(submission_number)
    rows: list[AttemptRow] = []
    previous_files: Files = {}
    for attempt in attempts if len(attempts) > 1 else ():
        files = store.load_files(submission_number, attempt.digest)
        changes = list_file_changes(previous_files, files) if rows else []
        rows.append(AttemptRow(attempt, attempt.digest == counted_digest, changes))
        previous_files = files
    return rows


@blueprint.post("/<int:number>/attempt")
def handle_attempt_choice(number: int) -> dict[str, Any]:
    try:
        choice = msgspec.json.decode(request.data, type=_ChoiceRequest)
    except msgspec.MsgspecError:
        abort(400)
    with open_session_store() as store:
        choose_attempt(store, number, choice.digest, get_session().name)
        try:
            publish_results(store, repair=False)
        except OSError as error:
            name = Path(error.filename or "a file").name
            return {"message": f"It is saved, but {name} cannot be updated ({error.strerror})."}
    return {"message": "The choice is saved." if choice.digest else "The latest attempt counts."}
