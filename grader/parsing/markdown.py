"""Splits Markdown into headings and paragraphs, and preserves the source text of each."""

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

LABEL_DEPTH = 7  # of a bold or bare label, which ranks below every heading
# Headings that CommonMark does not recognize: "#" without a space, and HTML tags.
_INFORMAL_HEADING = re.compile(r"\s*(?:(#{1,6})(?=[^\s#])|<h([1-6])[^>]*>)(.*?)(?:</h\d>|$)", re.I)
_LABEL = re.compile(
    r"""\s*(?:[-*][ ]+)?(?:                                       # perhaps after a bullet:
        (?:\*\*|<b>|<strong>)(.+?)(?:\*\*|</b>|</strong>)[:.]?    # words in bold
      | `?((?:\w|\\_)+)`?(?::|\s*$)                               # a name, alone or before a colon
    )""",
    re.X,
)


class Paragraph(NamedTuple):
    """A heading, a label with the text that follows it, a code fence or an ordinary paragraph."""

    text: str  # with the blank lines that follow it
    depth: int = 0  # of a heading or a label; otherwise 0
    title: str = ""
    body: str = ""  # what follows the title
    is_code: bool = False


@cache
def _get_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable(["inline", "text_join"], ignoreInvalid=True)


def split_paragraphs(text: str) -> tuple[Paragraph, ...]:
    """Split `text` at each top-level block, heading and label."""
    lines = text.split("\n")
    headings: dict[int, tuple[int, str]] = {}
    starts = {0}
    fenced_lines: set[int] = set()
    tokens = _get_parser().parse(text) if text.strip() else []
    for index, token in enumerate(tokens):
        if not token.map:
            continue
        start, end = token.map
        if token.type == "heading_open" and (token.level == 0 or token.markup.startswith("#")):
            # An underline makes a heading of all the lines above it, which is seldom intended.
            if end - start <= 2:
                headings[start] = int(token.tag[1]), tokens[index + 1].content
        elif token.type == "fence":
            fenced_lines.update(range(start, end))
        if token.level == 0 or start in headings:
            starts.add(start)
    for line_index, line in enumerate(lines):
        if line_index not in fenced_lines and (
            _INFORMAL_HEADING.match(line[:1000]) or _LABEL.match(line[:1000])
        ):
            starts.add(line_index)
    boundaries = sorted(starts)
    paragraphs = []
    for start, end in zip(boundaries, [*boundaries[1:], len(lines)], strict=True):
        source = "\n".join(lines[start:end]) + "\n"
        if start in headings:
            paragraphs.append(Paragraph(source, *headings[start]))
        elif source.strip():
            paragraphs.append(
                Paragraph(source, is_code=True)
                if start in fenced_lines
                else _parse_paragraph(source)
            )
    return tuple(paragraphs)


def _parse_paragraph(source: str) -> Paragraph:
    """Return `source` as a `Paragraph`, titled if it starts with an informal heading or a label."""
    line = source.partition("\n")[0][:1000]
    if match := _INFORMAL_HEADING.match(line):
        depth = len(match[1]) if match[1] else int(match[2])
        return Paragraph(source, depth, re.sub("<[^>]*>", "", match[3]), source[match.end() :])
    if match := _LABEL.match(line):
        return Paragraph(source, LABEL_DEPTH, match[1] or match[2], source[match.end() :])
    return Paragraph(source)
