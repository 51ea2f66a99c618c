"""Request context that the review pages share: the store, the reviewer and anonymization."""

import random
import re
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from flask import abort, current_app, g, request
from msgspec import json

from grader.gradebook.editing.answers import GradedAnswer
from grader.gradebook.records import SheetItem, SubmissionRecord, generate_id
from grader.gradebook.storage.connection import open_store
from grader.gradebook.storage.store import Store
from grader.render.phrases import escape_unprintable

_PSEUDONYMS = range(1000, 10_000)


@dataclass
class ReviewSession:
    """The results being reviewed, the reviewer's name, and whether student names are shown."""

    results_directory: Path
    name: str
    shows_names: bool = False

    @cached_property
    def _pseudonyms(self) -> list[int]:
        """A permutation of `_PSEUDONYMS` that is the same for a store and its bundles."""
        with open_store(self.results_directory) as store:
            seed = store.load_setup().identity
        return random.Random(seed).sample(_PSEUDONYMS, len(_PSEUDONYMS))

    def get_pseudonym(self, submission_number: int) -> int:
        """Return the number in an anonymous label. Submission numbers follow the roster's order."""
        block, index = divmod(submission_number, len(_PSEUDONYMS))
        return block * _PSEUDONYMS.stop + self._pseudonyms[index]

    def format_label(self, submission_number: int, record: SubmissionRecord) -> str:
        """Return the name and id of `record`, or "Student N" while names are hidden."""
        if self.shows_names:
            return escape_unprintable(f"{record.owner.name} ({record.id})".strip())
        return f"Student {self.get_pseudonym(submission_number)}"

    def build_file_labels(self, store: Store, submission_number: int) -> dict[str, str]:
        """Return an anonymous label for each file path, or {} while names are shown.

        File names often include the student's name.
        """
        if self.shows_names:
            return {}
        files = store.list_file_names(submission_number)
        executed_paths = {
            source_name.partition(", cell ")[0]
            for source_name in store.load_sources(submission_number)
        }
        paths = [*sorted(executed_paths), *sorted(set(files) - executed_paths)]
        return {path: f"file {number}" for number, path in enumerate(paths, 1)}


def anonymize_paths[T](record: T, file_labels: dict[str, str]) -> T:
    """Return `record` with each path of `file_labels` replaced by its label."""
    text = json.encode(record)
    for path in sorted(file_labels, key=len, reverse=True):
        if "." in path:
            encoded_path = json.encode(path)[1:-1]
            text = re.sub(re.escape(encoded_path) + rb"\b", file_labels[path].encode(), text)
    return json.decode(text, type=type(record))


def get_session() -> ReviewSession:
    current: ReviewSession = current_app.config["REVIEWER"]
    return current


def open_session_store() -> AbstractContextManager[Store]:
    return open_store(get_session().results_directory)


def get_item_or_404(store: Store, item_id: str) -> SheetItem:
    return store.load_setup().get_item(item_id) or abort(404)


def get_submission_or_404(store: Store, submission_number: int) -> SubmissionRecord:
    return store.load_submission(submission_number) or abort(404)


def get_tab_id() -> str:
    """Return the id of the requesting browser tab. A newly loaded page gets a new id."""
    tab_id: str = g.setdefault("tab", request.args.get("tab") or generate_id())
    return tab_id


def build_targets(answers: Iterable[tuple[int, GradedAnswer]]) -> list[tuple[int, str, str]]:
    """Return each answer's (submission number, item id, version), as a command's targets."""
    return [
        (number, answer.item.id, answer.compute_version(get_tab_id())) for number, answer in answers
    ]
