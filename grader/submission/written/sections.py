"""Separates a student's text from the starter's, and assigns it to sections of the sheet."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from grader.course.sheet import Sheet
from grader.model.submission import PLACEHOLDER, STARTER_CLOSING_TITLE
from grader.parsing.markdown import LABEL_DEPTH, Paragraph, split_paragraphs
from grader.parsing.text import ProseBlock
from grader.submission.written.labels import LabelMatcher
from grader.submission.written.starter import StarterPosition, StarterProse

MAX_TITLE_WORDS = 8  # a longer heading counts as a sentence
_ANSWER_HEADING = re.compile(r"\W*(?:proof|answer|solution)\W*", re.I)
_PLACEHOLDER = re.compile(rf"[*_]?{re.escape(PLACEHOLDER.strip('*'))}[*_]?")


@dataclass(frozen=True)
class SectionContext:
    """The part of the sheet that some text is in, according to the headings above it."""

    item: str = ""  # the written item whose heading it is under
    depth: int = LABEL_DEPTH  # of that item's heading
    exercises: frozenset[str] = frozenset()
    labeled_exercises: frozenset[str] = frozenset()  # those that the student's own heading names
    hinted_items: frozenset[str] = frozenset()  # other written items that it may belong to


@dataclass(frozen=True, eq=False)
class TextSegment:
    """A paragraph or the images of a student's own, with the section that it is in."""

    text: str
    context: SectionContext
    kind: str  # a `ProseBlock.kind`, "title" or "code"
    images: list[dict[str, Any]] = field(default_factory=list)


class Outline:
    """One sheet's labels and starter text, against which documents are segmented."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.labels = LabelMatcher(sheet)
        self.starter = StarterProse(sheet)

    def split_segments(self, blocks: list[ProseBlock], path: str) -> list[TextSegment]:
        """Return the student's own text in `blocks`, with the section of each segment.

        The file's `path` sets the initial section if it names one, as `ex10_proof.md` and `q10.txt`
        do.
        """
        reader = _SectionReader(self)
        stem = path.rpartition("/")[2].rpartition(".")[0]
        if items := self.labels.find_written_items(stem):
            reader.enter_item(items[0], LABEL_DEPTH)
        elif exercises := frozenset(self.labels.find_exercises(stem, at_start=True)):
            reader.context = SectionContext(labeled_exercises=exercises)
        return [segment for block in blocks for segment in reader.read_block(block)]


class _SectionReader:
    """Tracks the current section while it reads the blocks of one document in order."""

    def __init__(self, outline: Outline) -> None:
        self._sheet, self._labels, self._starter = outline.sheet, outline.labels, outline.starter
        self.context = SectionContext()
        self._has_placeholder = False
        self._seen_starter_paragraphs: set[str] = set()  # a second occurrence is a quotation

    def enter_item(self, name: str, depth: int) -> None:
        """Start the section of the item `name`, whose heading has `depth`."""
        written_item = name if name in self._labels.written_items else ""
        exercises = frozenset([self._sheet.items[name].exercise])
        self.context = SectionContext(written_item, depth, exercises)
        self._has_placeholder = False

    def read_block(self, block: ProseBlock) -> Iterator[TextSegment]:
        """Yield the student's own segments of `block`, and update the context."""
        if block.name in self._sheet.items:  # it is read as that item's definition
            return
        previous_context = self.context
        if block.name and (exercises := self._labels.find_exercises(block.name)):
            self.context = SectionContext(labeled_exercises=frozenset(exercises))
        for paragraph in split_paragraphs(block.text.strip("\n") + "\n"):
            text = self._consume_paragraph(paragraph, block)
            self._has_placeholder |= bool(_PLACEHOLDER.search(text))
            text = _PLACEHOLDER.sub("", text)
            if text.strip():
                hinted_items = self.context.hinted_items.union(
                    self._labels.find_written_items(text[:200])
                )
                self.context = replace(self.context, hinted_items=hinted_items)
                kind = (
                    self._classify_paragraph(paragraph, block)
                    if text == paragraph.text
                    else block.kind
                )
                yield TextSegment(text, self.context, kind)
        if any(block.images):
            yield TextSegment("", self.context, block.kind, block.images)
        if block.name:
            self.context = previous_context

    def _classify_paragraph(self, paragraph: Paragraph, block: ProseBlock) -> str:
        """Return the `TextSegment.kind` of `paragraph`."""
        if paragraph.is_code:
            return "code"
        if not paragraph.depth or paragraph.body.strip() or _is_sentence(paragraph.title):
            return block.kind
        # Where an answer is expected, a single word such as "Convex" is the answer, even in bold.
        context = self.context
        is_in_answer_position = context.item and paragraph.depth >= context.depth
        is_in_answer_position = is_in_answer_position or (
            paragraph.depth == LABEL_DEPTH and not context.item
        )
        is_lead_in = _ANSWER_HEADING.fullmatch(paragraph.title) or paragraph.text.strip().endswith(
            ":"
        )
        if is_in_answer_position and not (
            is_lead_in or self._labels.find_exercises(paragraph.title)
        ):
            return (
                "title" if self._has_placeholder and paragraph.depth < LABEL_DEPTH else block.kind
            )
        return "title"

    def _consume_paragraph(self, paragraph: Paragraph, block: ProseBlock) -> str:
        """Update the context from `paragraph`, and return the part of it that the student wrote."""
        position, student_text = self._starter.split_starter_prefix(paragraph.text)
        is_quotation = (
            position
            and position.exercise
            and paragraph.text.strip() in self._seen_starter_paragraphs
        )
        if position and not is_quotation:
            self._seen_starter_paragraphs.add(paragraph.text.strip())
            self._move_to_position(position, is_heading=0 < paragraph.depth < LABEL_DEPTH)
            return student_text
        if paragraph.title == STARTER_CLOSING_TITLE:
            self.context = SectionContext()
            return paragraph.body
        # Among code, a bare name is a comment on that code.
        is_label = paragraph.depth == LABEL_DEPTH
        if paragraph.depth and not (is_label and block.kind == "remark"):
            name = self._find_heading_item(paragraph)
            if name:
                previous_item, had_placeholder = self.context.item, self._has_placeholder
                self.enter_item(name, paragraph.depth)
                # A code item's name without its points may be a subheading of the previous answer.
                if previous_item and not (
                    had_placeholder or self.context.item or "(" in paragraph.title
                ):
                    self.context = replace(self.context, hinted_items=frozenset([previous_item]))
                return paragraph.body or _extract_inline_answer(paragraph.title, name)
        self._apply_exercise_numbers(paragraph)
        return paragraph.text

    def _move_to_position(self, position: StarterPosition, is_heading: bool) -> None:
        """Update the context from starter text at `position`, in case headings were edited."""
        if not position.exercise or position.item == self.context.item != "":
            return
        if position.item:
            self.enter_item(position.item, 3)
        elif is_heading or position.exercise not in self.context.exercises:
            self.context = SectionContext(exercises=frozenset([position.exercise]))

    def _find_heading_item(self, heading: Paragraph) -> str:
        """Return the item whose section `heading` starts, or ""."""
        exact_match = self._labels.match_item_title(heading.title)
        mentioned_items = self._labels.find_written_items(heading.title)
        if exact_match in mentioned_items or (mentioned_items and len(heading.title.split()) <= 3):
            return mentioned_items[0]
        is_subheading = heading.depth == LABEL_DEPTH or heading.depth > self.context.depth
        if self.context.item and is_subheading:
            return ""
        return exact_match or next(iter(mentioned_items), "")

    def _apply_exercise_numbers(self, paragraph: Paragraph) -> None:
        """Update the context if `paragraph` is labeled with exercise numbers."""
        context = self.context
        is_heading = 0 < paragraph.depth < LABEL_DEPTH
        is_higher_level = is_heading and paragraph.depth < context.depth
        # Within an answer, "2." is the second step.
        allow_bare_number = is_heading and (is_higher_level or not context.item)
        text = paragraph.title if is_heading else paragraph.text
        exercises = frozenset(
            self._labels.find_exercises(
                text, at_start=not is_heading, allow_bare_number=allow_bare_number
            )
        )
        if not exercises:
            return
        is_subheading = not is_heading or paragraph.depth > context.depth
        if context.item and (is_subheading or exercises >= context.exercises):
            self.context = replace(context, labeled_exercises=exercises)
        elif context.item and not (is_higher_level or self._has_placeholder):
            self.context = SectionContext(
                labeled_exercises=exercises, hinted_items=frozenset([context.item])
            )
        else:
            self.context = SectionContext(labeled_exercises=exercises)


def _is_sentence(title: str) -> bool:
    """Return whether `title` is too long or too mathematical to be only a heading."""
    return len(title.split()) > MAX_TITLE_WORDS or bool(re.search(r"[=$]", title))


def _extract_inline_answer(title: str, name: str) -> str:
    """Return the sentence that follows `name` in the heading `title`, or ""."""
    rest = title.partition(name)[2].lstrip("`:. ")
    return f"{rest}\n" if _is_sentence(rest) else ""
