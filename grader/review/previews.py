"""The plain text by which the list of written answers shows and finds each one."""

import re

MAX_PREVIEW_LENGTH = 100
_EMBEDDED_IMAGE = re.compile(r"!\[[^\]\n]{0,200}\]\((?:attachment:[^)\n]{0,200}|data:[^)\n]*)\)")
_CODE_FENCE = re.compile(r"^ {0,3}(?:`{3,}|~{3,})[\w+-]* *$", re.MULTILINE)
# Markdown headings, comment lines, and lines that only name an exercise.
_LEADING_HEADINGS = re.compile(
    r"(?:\s*+(?:#.*+|[*_]*+(?:exercise|problem|question) \d++[a-z]?[*_.:) ]*+$))*+",
    re.IGNORECASE | re.MULTILINE,
)


def remove_embedded_images(text: str) -> str:
    return _EMBEDDED_IMAGE.sub("", text)


def build_search_text(text: str) -> str:
    """Return all of `text` on one line, without its embedded images."""
    return " ".join(remove_embedded_images(text).split())


def build_preview(text: str) -> str:
    """Return the start of `text`, without code fences, and after its headings if more follows."""
    text = _CODE_FENCE.sub("", remove_embedded_images(text))
    body = _LEADING_HEADINGS.sub("", text, count=1)
    return " ".join(body.split() or text.split())[:MAX_PREVIEW_LENGTH]
