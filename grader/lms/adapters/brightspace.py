"""The Brightspace adapter: reads an assignment's download, and gives feedback the same names."""

import re

from grader.files.archives import FileEntry
from grader.gradebook.records import SubmissionRecord, SubmissionTiming
from grader.lms.dates import DateError, parse_submission_time
from grader.lms.protocol import (
    DownloadedSubmission,
    LmsAdapter,
    UnusedEntries,
    Upload,
    build_time_error,
    match_entries,
    select_latest_attempt,
    sort_uploads,
)

_ENTRY = re.compile(
    r"""(?P<prefix>
        (?P<id> [0-9]+ ) - \d+ [ ]-[ ]
        (?P<name> [^/]+? ) [ ]?-[ ]
        (?P<time> [^/]+? \d{4} ,? [ ] [\d_:]{3,5} (?: \s? [AaPp][Mm] )? )  # Oct 14, 2026 959 PM
    )
    (?: / | [ ]-[ ] ) (?P<file> .+ )""",
    re.DOTALL | re.VERBOSE,
)


def _parse_entry_time(text: str) -> str:
    with_colon = re.sub(r" (\d\d?)[_:]?(\d\d)(?=\s?[APap][Mm]$|$)", r" \1:\2", text)
    try:
        return parse_submission_time(with_colon, "The time")
    except DateError:
        raise build_time_error(text) from None


class BrightspaceAdapter(LmsAdapter):
    name = "brightspace"

    def parse_uploads(self, entries: list[FileEntry]) -> list[Upload]:
        return [
            Upload(
                entry,
                match["id"],
                match["file"],
                match["name"],
                match["prefix"],
                _parse_entry_time(match["time"]),
            )
            for entry, match in match_entries(_ENTRY, entries)
        ]

    def build_submission(
        self, uploads: list[Upload], unused: UnusedEntries
    ) -> DownloadedSubmission:
        last = sort_uploads(uploads)[-1]
        entries, notes = select_latest_attempt(uploads, unused)
        return_as = f"{last.prefix}/feedback.html"
        record = SubmissionRecord(
            last.owner, last.name, self.name, None, SubmissionTiming(last.time), return_as, notes
        )
        return DownloadedSubmission(record, entries)
