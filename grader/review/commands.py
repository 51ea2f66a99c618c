"""The one endpoint through which every review page changes manual grades."""

from pathlib import Path
from typing import Any

import msgspec
from flask import Blueprint, abort, request

from grader.gradebook.editing.commands import Command, execute_command
from grader.gradebook.editing.undo import Reversal
from grader.gradebook.publishing import publish_results
from grader.gradebook.storage.store import Store
from grader.render.phrases import format_count
from grader.review.context import get_session, get_submission_or_404, open_session_store

blueprint = Blueprint("commands", __name__)


@blueprint.post("/do")
def handle_command() -> dict[str, Any]:
    """Execute the posted command, and return a message and the answers that it changed."""
    try:
        command = msgspec.json.decode(request.data, type=Command)
    except msgspec.MsgspecError:
        abort(400)
    with open_session_store() as store:
        reversal = execute_command(store, get_session().name, command)
        message = _describe_reversal(store, command.verb, reversal) if reversal else ""
        try:
            publish_results(store, repair=False)
        except OSError as error:
            message += (
                f" It is saved, but {Path(error.filename or 'a file').name} cannot be updated "
                f"({error.strerror}). Is it open in a spreadsheet?"
            )
        return {
            "message": message.strip(),
            "changed": store.list_changed_answers(command.action_id),
        }


def _describe_reversal(store: Store, verb: str, reversal: Reversal) -> str:
    subject = _describe_reversed_changes(store, reversal)
    outcome = "Undone" if verb == "undo" else "Redone"
    message = f"{outcome}: {subject}." if subject else f"Nothing to {verb}."
    if reversal.skipped_count:
        message += (
            " Left alone, as someone has made a change since: "
            f"{format_count(reversal.skipped_count, 'grade')}."
        )
    return message


def _describe_reversed_changes(store: Store, reversal: Reversal) -> str:
    if reversal.is_comment_edit:
        return "the edit of a reused comment"
    if not reversal.restored_answers:
        return ""
    number, item = reversal.restored_answers[0]
    if len(reversal.restored_answers) == 1:
        return (
            f"the change to {item} of "
            f"{get_session().format_label(number, get_submission_or_404(store, number))}"
        )
    items = {item for _, item in reversal.restored_answers}
    scope = f"of {item}" if len(items) == 1 else f"in {len(items)} items"
    return f"the change to {len(reversal.restored_answers)} grades {scope}"
