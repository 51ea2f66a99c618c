"""Compares a resubmitted written answer with the version that was graded.

A store keeps earlier files, but not the answers in them, and extracting one needs the course. So
the answer is located in the current files, and those lines are aligned with the earlier files.
"""

import re
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Literal

from grader.files.archives import has_suffix
from grader.gradebook.editing.answers import GradedAnswer
from grader.gradebook.rules.answer_digests import is_same_answer
from grader.gradebook.storage.store import Store
from grader.model.errors import SubmissionError
from grader.model.submission import Files
from grader.parsing.notebooks import decode_notebook
from grader.parsing.text import decode_text
from grader.review.previews import remove_embedded_images
from grader.submission.written.answers import extract_file_text, is_written_file
from grader.submission.written.attachments import DOCUMENT_SUFFIXES, PICTURE_SUFFIXES

MAX_DIFF_LENGTH = 5000  # lines or tokens; `SequenceMatcher` takes quadratic time
DiffSegment = tuple[Literal["", "del", "ins"], str]  # an HTML tag, and its text


def build_answer_diff(
    store: Store, submission_number: int, answer: GradedAnswer, text: str
) -> list[DiffSegment]:
    """Return a word diff from the graded version of `answer` to its current `text`.

    Return [] if the text is unchanged, or either version cannot be located in the stored files.
    """
    manual_grade = answer.history.manual_grade
    if not manual_grade or not manual_grade.work.files:
        return []
    if is_same_answer(manual_grade.work, answer.digests):
        return []
    old_lines = _extract_lines(store.load_files(submission_number, manual_grade.work.files))
    new_lines = _extract_lines(store.load_files(submission_number))
    span = _locate_answer(new_lines, _split_lines(text))
    if not old_lines or span is None or max(len(old_lines), len(new_lines)) > MAX_DIFF_LENGTH:
        return []
    old_span, new_span = _align_span(old_lines, new_lines, span)
    return _diff_words("\n".join(old_lines[old_span]), "\n".join(new_lines[new_span]))


def _split_lines(text: str) -> list[str]:
    return [line.rstrip() for line in remove_embedded_images(text).splitlines() if line.strip()]


def _extract_lines(files: Files) -> list[str]:
    """Return the non-blank lines of the notebooks and text files in `files`, ordered by path."""
    texts = []
    for path, file in sorted(files.items()):
        if has_suffix(path, ".ipynb"):
            with suppress(SubmissionError):
                texts += [cell.decode_source() for cell in decode_notebook(path, file.data).cells]
        elif not has_suffix(path, *DOCUMENT_SUFFIXES, *PICTURE_SUFFIXES) and is_written_file(path):
            texts.append(extract_file_text(path, file.data))
        elif has_suffix(path, ".py", ".tex", ".typ"):
            texts.append(decode_text(file.data))
    return _split_lines("\n".join(texts))


def _locate_answer(lines: list[str], answer_lines: list[str]) -> slice | None:
    """Return the range of `lines` that has `answer_lines`, or None if that is ambiguous.

    Lines match by containment, since an answer may be in a string literal or a comment.
    """
    matches = [
        [index for index, line in enumerate(lines) if answer_line.strip() in line]
        for answer_line in answer_lines
    ]
    unique_indices = [indices[0] for indices in matches if len(indices) == 1]
    if not unique_indices:
        return None
    start, last = min(unique_indices), max(unique_indices)
    # Repeated lines, such as "$$", belong to the answer only where they adjoin it.
    repeated_indices = {index for indices in matches for index in indices}
    while start - 1 in repeated_indices:
        start -= 1
    while last + 1 in repeated_indices:
        last += 1
    return slice(start, last + 1)


def _align_span(old_lines: list[str], new_lines: list[str], span: slice) -> tuple[slice, slice]:
    """Return the ranges of `old_lines` and `new_lines` that correspond, and cover `span`."""
    old_bounds, new_bounds = [], []
    matcher = SequenceMatcher(None, old_lines, new_lines, autojunk=False)
    for tag, old_start, old_stop, new_start, new_stop in matcher.get_opcodes():
        start, stop = max(new_start, span.start), min(new_stop, span.stop)
        if start > stop or (start == stop and tag != "delete"):
            continue
        if tag == "equal":
            old_start, old_stop = (index + old_start - new_start for index in (start, stop))
        elif tag == "replace":
            start, stop = new_start, new_stop
        old_bounds += [old_start, old_stop]
        new_bounds += [start, stop]
    return slice(min(old_bounds), max(old_bounds)), slice(min(new_bounds), max(new_bounds))


def _diff_words(old_text: str, new_text: str) -> list[DiffSegment]:
    if old_text == new_text:
        return []
    old_tokens, new_tokens = (re.findall(r"\w+ ?|\W", text) for text in (old_text, new_text))
    if max(len(old_tokens), len(new_tokens)) > MAX_DIFF_LENGTH:
        old_tokens, new_tokens = old_text.splitlines(True), new_text.splitlines(True)
    matcher = SequenceMatcher(
        None, [*map(str.strip, old_tokens)], [*map(str.strip, new_tokens)], autojunk=False
    )
    segments: list[DiffSegment] = []
    for tag, old_start, old_stop, new_start, new_stop in matcher.get_opcodes():
        removed, added = (
            "".join(old_tokens[old_start:old_stop]),
            "".join(new_tokens[new_start:new_stop]),
        )
        segments += [("", added)] if tag == "equal" else [("del", removed), ("ins", added)]
    return [segment for segment in segments if segment[1]]
