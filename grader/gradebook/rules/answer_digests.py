"""Digests of answers, which detect a change to the code or text that was graded manually."""

import re
from collections.abc import Mapping

from grader.gradebook.records import AnswerDigests
from grader.model.digests import compute_short_digest
from grader.model.report import Report
from grader.model.submission import WrittenAnswer

NO_ANSWER = "nothing"
# A short heading, or a line that only names an exercise. Neither has mathematics in it.
_HEADING = re.compile(
    r"""^ [ ]{0,3} (
        \#{1,6} [ ] [^=$\n]{0,80}
        | \W* (exercise|problem|question) [ ] \d+ [a-z]? \W*?
    ) $""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


def hash_sources(sources: Mapping[str, str]) -> str:
    """Return a digest of all the code in `sources`, regardless of its names and order."""
    return compute_short_digest(sorted(filter(None, map(str.strip, sources.values()))))


def compute_answer_digests(
    report: Report,
    written_answers: Mapping[str, WrittenAnswer],
    sources: Mapping[str, str],
    code_digests: Mapping[str, str] | None,
    files_digest: str,
) -> dict[str, AnswerDigests]:
    """Return the digests of each item's answer in `report`.

    `code_digests` is keyed by item. For a format 1 store it is None, and `files_digest` is empty.
    """
    sources_digest = hash_sources(sources)
    digests = {}
    for result in report.items:
        if written_answer := written_answers.get(result.id):
            answer = _hash_written_answer(written_answer, written_answer.text)
            # Releases differ in which headings they include in an answer.
            coarse = _hash_written_answer(written_answer, _HEADING.sub("", written_answer.text))
        elif report.unreadable:
            answer, coarse = "", ""
        elif result.is_written:
            answer, coarse = NO_ANSWER, NO_ANSWER
        elif code_digests is None or (result.is_blocked and result.id not in code_digests):
            answer, coarse = "", sources_digest
        else:
            answer, coarse = code_digests.get(result.id, NO_ANSWER), sources_digest
        digests[result.id] = AnswerDigests(answer, files_digest[:16], coarse)
    return digests


def _hash_written_answer(written_answer: WrittenAnswer, text: str) -> str:
    """Digest `text` and the attachments as format 1 did, so that its grades need no conversion."""
    parts = [
        " ".join(text.split()),
        *(attachment.digest for attachment in written_answer.attachments),
    ]
    return compute_short_digest(*parts) if any(parts) else NO_ANSWER


def is_same_answer(graded: AnswerDigests, current: AnswerDigests) -> bool:
    """Return whether `graded` and `current` are digests of the same answer.

    Identical files count as the same answer, whatever another release extracts from them.
    """
    if graded.answer and graded.answer == current.answer:
        return True
    return (
        graded.files == current.files
        if graded.files and current.files
        else graded.coarse == current.coarse
    )
