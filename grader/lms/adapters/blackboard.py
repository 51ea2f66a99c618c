"""The Blackboard adapter: reads an assignment's file download, and names feedback by username."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from grader.files.archives import FileEntry
from grader.gradebook.records import SubmissionRecord, SubmissionTiming
from grader.lms.protocol import (
    DownloadedSubmission,
    LmsAdapter,
    UnusedEntries,
    Upload,
    build_time_error,
    match_entries,
    select_latest_attempt,
)
from grader.model.errors import GraderError

_ENTRY = re.compile(
    r"""(?P<head> [^/]+? )  # the assignment's title, and the username
    _attempt_ (?P<time> \d{4} (?:-\d\d){5} )
    (?: _ (?P<file> .+ ) | \.txt )  # a file, or the receipt
    """,
    re.DOTALL | re.VERBOSE,
)
_RECEIPT = re.compile(r"Name: *(.*?) *\((\S+)\)\s*$", re.M)


def _parse_entry_time(text: str) -> str:
    try:
        return datetime.strptime(text, "%Y-%m-%d-%H-%M-%S").isoformat()
    except ValueError:
        raise build_time_error(text) from None


class BlackboardAdapter(LmsAdapter):
    name = "blackboard"

    def parse_uploads(self, entries: list[FileEntry]) -> list[Upload]:
        matches = match_entries(_ENTRY, entries)
        title = (
            os.path.commonprefix([match["head"] for _, match in matches]).rpartition("_")[0] + "_"
        )
        uploads = []
        for entry, match in matches:
            username = match["head"].removeprefix(title)
            time = _parse_entry_time(match["time"])
            uploads.append(
                Upload(entry, username, match["file"] or "", prefix=match["head"], time=time)
            )
        return [upload for upload in uploads if upload.owner]

    def resolve_owners(self, uploads: list[Upload], known_ids: Collection[str]) -> list[Upload]:
        """Split each title from its username by `known_ids`, since both may contain `_`.

        With few entries, their common prefix may not show where the title ends.
        """
        prefixes = {upload.prefix for upload in uploads}
        with_receipt = {upload.prefix for upload in uploads if not upload.file_name}
        usernames = {}
        for prefix in prefixes - with_receipt:
            candidates = [
                prefix[underscore.end() :] for underscore in re.finditer("_(?=.)", prefix)
            ]
            if known_candidates := [
                candidate for candidate in candidates if candidate in known_ids
            ]:
                usernames[prefix] = known_candidates[0]
            elif len(prefixes) == 1 and len(candidates) > 1:
                raise GraderError(
                    f"The username in {prefix} could be {' or '.join(candidates)}: "
                    "keep the receipt "
                    "(the .txt file) in the download, or give a --roster."
                )
        return [
            replace(upload, owner=usernames.get(upload.prefix, upload.owner)) for upload in uploads
        ]

    def build_submission(
        self, uploads: list[Upload], unused: UnusedEntries
    ) -> DownloadedSubmission:
        username, name = uploads[0].owner, ""
        for receipt in (upload.entry for upload in uploads if not upload.file_name):
            unused[receipt.name] = "a receipt"
            with suppress(GraderError):
                text = receipt.read().decode(errors="replace") if receipt.size < 2**20 else ""
                if match := _RECEIPT.search(text):
                    name, username = match.groups()
        entries, notes = select_latest_attempt(
            [upload for upload in uploads if upload.file_name], unused
        )
        timing = SubmissionTiming(max(upload.time for upload in uploads))
        return_as = f"{username}_feedback.html"
        return DownloadedSubmission(
            SubmissionRecord(username, name, self.name, None, timing, return_as, notes), entries
        )
