"""Finds written answers: under an item's name, in a string, in a file, or in unlabeled text."""

import posixpath
import re
from collections.abc import Collection
from itertools import groupby
from typing import Any
from weakref import WeakKeyDictionary

from grader.analysis.codebase import Codebase
from grader.course.loader import Course
from grader.course.sheet import Sheet
from grader.files.archives import has_suffix
from grader.model.submission import PLACEHOLDER, WrittenAnswer
from grader.parsing.text import ProseBlock, decode_text
from grader.parsing.web_pages import extract_html_text
from grader.submission.written.attachments import (
    DOCUMENT_SUFFIXES,
    PICTURE_SUFFIXES,
    decode_figures,
    iter_attachments,
)
from grader.submission.written.sections import Outline, TextSegment

MIN_UNLABELED_LENGTH = 100  # characters; shorter text with no mathematics is a caption
MAX_TEXT_LENGTH = 2**20  # characters, without pasted images
_TEXT_SUFFIXES = (".md", ".txt", ".markdown", ".rst", ".rmd", ".qmd")
_TEXT_BOX_FILE = re.compile(r"(?:^|[/_])(?:online)?text\.html$", re.I)  # Moodle's, and Canvas's
_PROJECT_METADATA_FILE = re.compile(
    r"(?:^|/)(?:readme|licen[cs]e|requirements|changelog)[^/]*$", re.I
)
_LATEX = re.compile(r"\$[^$]+\$|\\[(\[]|\\begin")
_EQUATION = re.compile(r"[\w)]\s?[=≤≥⊥]\s?[\w(-]")
_LINE_OF_CODE = re.compile(r"^\s*[\w.\[\], ]+ = .*\w\w\(.*", re.M)
_SENTENCE = re.compile(r"(?:\b[^\W\d_]{2,},? ){3}|[^\x00-\u052f]{8}")  # also without spaces
_LONG_SENTENCE = re.compile(r"(?:\b[^\W\d_]+[,:;]? ){9}\w")
_NON_ANSWER = re.compile(r"\W*(?:to ?do|tbd|n/a|skipped|(?:your )?answer(?: here)?)\W*", re.I)
_INLINE_IMAGE = re.compile(r"!\[[^\]\n]{0,200}\]\(data:(image/[\w+]+);base64,([^)]*)\)")
_STRING_ASSIGNMENT = re.compile(r'\w+\s*(?::\s*str\s*)?=\s*[rRuU]?("""|\'\'\')(.*)\1\s*', re.S)
_ESCAPE_LETTERS = {"\a": "a", "\b": "b", "\f": "f", "\r": "r", "\t": "t", "\v": "v"}
_outline_cache: WeakKeyDictionary[Course, dict[str, Outline]] = WeakKeyDictionary()


def find_written_answers(
    codebase: Codebase, preferred_paths: list[str], sheet: Sheet, course: Course
) -> dict[str, WrittenAnswer]:
    """Return the answer to each written item of `sheet`.

    If files hold different answers, they are concatenated, with those of `preferred_paths` first.
    """
    written_items = [name for name, item in sheet.items.items() if not item.is_automatic]
    if not written_items:
        return {}
    course_files = {*course.figures, *sheet.data_files.values()}
    labeled_answers: dict[str, list[WrittenAnswer]] = {name: [] for name in written_items}
    candidate_answers: dict[str, list[WrittenAnswer]] = {name: [] for name in written_items}
    text_file_answers: dict[str, list[WrittenAnswer]] = {name: [] for name in written_items}
    for path in dict.fromkeys([*preferred_paths, *codebase.documents, *codebase.files]):
        if codebase.files[path].data in course_files or _is_for_another_sheet(
            codebase, path, sheet, course
        ):
            continue
        blocks = _read_prose_blocks(codebase, path, sheet)
        segments = _get_outline(course, sheet).split_segments(blocks, path) if blocks else []
        unassigned_segments = (
            set()
            if _PROJECT_METADATA_FILE.search(path)
            else _find_unassigned_segments(segments, sheet, written_items)
        )
        if _TEXT_BOX_FILE.search(path):  # typed for the reviewer, so even one word may be an answer
            unassigned_segments.update(
                segment for segment in segments if not _is_assigned(segment, sheet, written_items)
            )
        for name in written_items:
            exercise = sheet.items[name].exercise
            labeled_segments = [
                segment for segment in segments if _is_labeled_as(segment, name, exercise)
            ]
            is_named = any(segment.context.item == name for segment in labeled_segments)
            labeled_answers[name].append(_extract_string_answer(codebase, path, name))
            if is_named:
                labeled_answers[name].append(_build_answer(labeled_segments))
            nearby_segments = [
                segment
                for segment in segments
                if segment in unassigned_segments or _can_belong_to(segment, name, sheet)
            ]
            nearby_segments = [
                segment for segment in nearby_segments if not _NON_ANSWER.fullmatch(segment.text)
            ]
            candidate_answers[name].append(_build_answer(nearby_segments))
            if path not in codebase.documents:
                text_file_answers[name].append(
                    _build_answer(
                        [
                            segment
                            for segment in nearby_segments
                            if not (is_named and segment in labeled_segments)
                        ]
                    )
                )
    attachments = list(iter_attachments(codebase, course_files))
    answers = {}
    for name in written_items:
        labeled_answer = _merge_answers(labeled_answers[name], course_files)
        # The named answer may only refer to a separate file, as in "see the text box".
        answer = _merge_answers(
            labeled_answers[name] + text_file_answers[name]
            if labeled_answer
            else candidate_answers[name],
            course_files,
        )
        item_attachments = [
            attachment
            for attachment, is_output in attachments
            if _is_attachment_for(attachment.name, name, written_items)
            and (not is_output or posixpath.basename(attachment.name) in answer.text)
        ]
        is_named = bool(labeled_answer or item_attachments) or not answer
        answers[name] = WrittenAnswer(
            answer.text, (*answer.attachments, *item_attachments), is_named
        )
    return answers


def is_written_file(path: str, item_names: Collection[str] = ()) -> bool:
    """Return whether `path` is a kind of file in which written answers are looked for."""
    return has_suffix(path, *DOCUMENT_SUFFIXES, *PICTURE_SUFFIXES) or _is_text_file(
        path, item_names
    )


def _is_text_file(path: str, item_names: Collection[str]) -> bool:
    is_named_page = has_suffix(path, ".html") and any(name in path.lower() for name in item_names)
    return has_suffix(path, *_TEXT_SUFFIXES) or is_named_page or bool(_TEXT_BOX_FILE.search(path))


def extract_file_text(path: str, data: bytes) -> str:
    return extract_html_text(decode_text(data)) if has_suffix(path, ".html") else decode_text(data)


def _get_outline(course: Course, sheet: Sheet) -> Outline:
    outlines = _outline_cache.setdefault(course, {})
    if sheet.name not in outlines:
        outlines[sheet.name] = Outline(sheet)
    return outlines[sheet.name]


def _is_for_another_sheet(codebase: Codebase, path: str, sheet: Sheet, course: Course) -> bool:
    """Return whether `path` belongs to another sheet, as when a student submits every starter."""
    mentioned = codebase.find_mentioned_items(path) if path in codebase.documents else set()
    own_items, other_items = mentioned & sheet.items.keys(), mentioned - sheet.items.keys()
    # One sheet's prompts may use a word that is another sheet's item, so a mention is not enough.
    if own_items and (
        len(own_items) >= len(other_items) or own_items & codebase.find_definitions(path).keys()
    ):
        return False
    stem = posixpath.basename(path).rpartition(".")[0]
    return stem != sheet.name and (len(other_items) > 1 or stem in course.sheets)


def _read_prose_blocks(codebase: Codebase, path: str, sheet: Sheet) -> list[ProseBlock]:
    """Return the prose of the file at `path`, or [] if it is a data file or has no text."""
    if path in codebase.documents:
        document = codebase.documents[path]
        blocks = [block for block in document.blocks if not _is_provided_comment(block, sheet)]
        if document.is_script and blocks and blocks[0].kind == "prose":
            blocks[0] = ProseBlock(blocks[0].text, kind="opening")
        return blocks
    if not _is_text_file(path, sheet.items):
        return []
    text = extract_file_text(path, codebase.files[path].data)
    if len(_INLINE_IMAGE.sub("", text)) > MAX_TEXT_LENGTH:
        text = text[:MAX_TEXT_LENGTH]
    if _TEXT_BOX_FILE.search(path):
        return [ProseBlock(text)]
    sources = (
        source for document in codebase.documents.values() for source in document.sources.values()
    )
    is_read_by_code = any(
        re.search(rf"{re.escape(posixpath.basename(path))}[\"']", source) for source in sources
    )
    is_numeric_data = len(re.findall(r"[^\W\d]{2,}", text[:5000])) < len(text[:5000]) / 100
    return [] if is_read_by_code or is_numeric_data else [ProseBlock(text)]


def _is_provided_comment(block: ProseBlock, sheet: Sheet) -> bool:
    return (
        bool(sheet.provided_code) and block.kind == "remark" and block.text in sheet.provided_code
    )


def _is_labeled_as(segment: TextSegment, name: str, exercise: str) -> bool:
    """Return whether `segment` is under the item `name`, or under only the number of `exercise`."""
    context = segment.context
    if segment.kind == "remark":
        return context.item == name and _is_substantial(segment.text)
    return context.item == name or (not context.item and exercise in context.labeled_exercises)


def _can_belong_to(segment: TextSegment, name: str, sheet: Sheet) -> bool:
    """Return whether the context of `segment` suggests that it answers the item `name`."""
    context, exercise = segment.context, sheet.items[name].exercise
    is_referenced = name in context.hinted_items or exercise in context.labeled_exercises
    if segment.kind == "remark":
        is_stray_proof = not context.labeled_exercises and _has_proof_opening(segment.text)
        return (is_referenced or is_stray_proof) and _is_substantial(segment.text)
    if segment.kind == "output":  # a cell's plots belong to that cell's item
        return name in context.hinted_items
    return is_referenced or (exercise in context.exercises and not context.labeled_exercises)


def _is_assigned(segment: TextSegment, sheet: Sheet, written_items: list[str]) -> bool:
    """Return whether `segment` is labeled as, or may belong to, any of `written_items`."""
    return any(
        segment.context.item == name or _can_belong_to(segment, name, sheet)
        for name in written_items
    )


def _is_substantial(text: str) -> bool:
    """Return whether the comment `text` is long or mathematical enough to be an answer."""
    return len(text) >= MIN_UNLABELED_LENGTH or _contains_mathematics(text)


def _contains_mathematics(text: str) -> bool:
    text = _LINE_OF_CODE.sub("", text)
    return bool(_LATEX.search(text) or (_EQUATION.search(text) and _SENTENCE.search(text)))


def _has_proof_opening(text: str) -> bool:
    return bool(re.match(r"\W*(?:proof|claim|lemma|beweis)\b", text, re.I))


def _find_unassigned_segments(
    segments: list[TextSegment], sheet: Sheet, written_items: list[str]
) -> set[TextSegment]:
    """Return the `segments` that could answer any item: unlabeled prose, and misplaced proofs."""
    written_exercises = {sheet.items[name].exercise for name in written_items}
    unassigned: set[TextSegment] = set()
    for context, group in groupby(segments, lambda segment: segment.context):
        prose_segments = [
            segment for segment in group if segment.kind in ("prose", "title", "opening")
        ]
        exercises = context.labeled_exercises or context.exercises
        if context.item or context.hinted_items or exercises & written_exercises:
            continue
        body = [segment for segment in prose_segments if segment.kind != "title"]
        text = "".join(segment.text for segment in body if segment.kind == "prose")
        if exercises:
            is_candidate = any(_has_proof_opening(segment.text) for segment in prose_segments)
        else:
            has_pictures = any(segment.images or "![" in segment.text for segment in body)
            has_mathematics = any(_contains_mathematics(segment.text) for segment in body)
            is_long = len(text) >= MIN_UNLABELED_LENGTH and _SENTENCE.search(text)
            is_long = is_long or _LONG_SENTENCE.search(text)
            is_candidate = bool(has_pictures or has_mathematics or is_long)
        unassigned.update(prose_segments if is_candidate else ())
    return unassigned


def _extract_string_answer(codebase: Codebase, path: str, name: str) -> WrittenAnswer:
    r"""Return the answer in the string literal that `path` assigns to `name`, or an empty one.

    It is taken from the source, because Python reads the `\f` of `\frac` as a form feed.
    """
    statement = (
        codebase.find_definitions(path).get(name) if path in codebase.candidate_paths else None
    )
    if statement is None:
        return WrittenAnswer()
    literal = _STRING_ASSIGNMENT.fullmatch(statement.source.strip())
    if not (literal or statement.syntax_error):
        return WrittenAnswer()
    text = literal[2] if literal else statement.source
    return WrittenAnswer(text.replace(PLACEHOLDER, "").strip())


def _build_answer(segments: list[TextSegment]) -> WrittenAnswer:
    """Join `segments` into one answer, with their images as attachments."""
    segments = list(segments)
    while segments and segments[-1].kind == "title":  # a trailing heading is no answer
        segments.pop()
    text, inline_bundles = split_inline_images("".join(segment.text for segment in segments))
    bundles = [bundle for segment in segments for bundle in segment.images]
    return WrittenAnswer(text.strip(), tuple(decode_figures(bundles + inline_bundles)))


def split_inline_images(text: str) -> tuple[str, list[dict[str, Any]]]:
    """Return `text` without its base64 images, and those as MIME bundles."""
    bundles = [{mime_type: data} for mime_type, data in _INLINE_IMAGE.findall(text)]
    return re.sub(r"\n{3,}", "\n\n", _INLINE_IMAGE.sub("", text)), bundles


def _merge_answers(answers: list[WrittenAnswer], course_files: Collection[bytes]) -> WrittenAnswer:
    """Concatenate the distinct texts and figures of `answers`, except `course_files`."""
    texts: dict[str, str] = {}
    for answer in answers:
        if answer.text:
            texts.setdefault("".join(answer.text.split()), answer.text)
    figures = {
        attachment.data: attachment
        for answer in answers
        for attachment in answer.attachments
        if attachment.data not in course_files
    }
    return WrittenAnswer("\n\n---\n\n".join(texts.values()), tuple(figures.values()))


def clean_computed_answer(value: Any) -> str:
    """Return the string `value` with the LaTeX commands that escapes corrupted restored, or ""."""
    if not isinstance(value, str):
        return ""
    text = re.sub(r"[\a\b\f\r\t\v](?=[a-z])", lambda match: "\\" + _ESCAPE_LETTERS[match[0]], value)
    return text.replace(PLACEHOLDER, "").strip()


def prepend_text(text: str, answer: WrittenAnswer) -> WrittenAnswer:
    """Return `answer` with the computed `text` before its own, to which that may refer."""
    return WrittenAnswer(_merge_answers([WrittenAnswer(text), answer], ()).text, answer.attachments)


def _is_attachment_for(filename: str, name: str, written_items: Collection[str]) -> bool:
    """Return whether `filename` mentions the item `name`, or else none of `written_items`."""
    mentioned_items = [
        item_name for item_name in written_items if item_name.lower() in filename.lower()
    ]
    return not mentioned_items or name in mentioned_items
