"""Converts the HTML of an LMS's online text box to Markdown-like text."""

from html.parser import HTMLParser

_BLOCK_TAGS = "p", "div", "li", "tr", "pre", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6"
_HIDDEN_TAGS = frozenset({"script", "style", "title"})
_OPENING_TEXT = {"br": "\n", "sup": "^(", "sub": "_(", "td": " ", "th": " "}
_CLOSING_TEXT = {"sup": ")", "sub": ")"} | dict.fromkeys(_BLOCK_TAGS, "\n\n")


class _TextExtractor(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._is_hidden = False
        self._link_target = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        self._is_hidden = tag in _HIDDEN_TAGS
        self.parts.append(_OPENING_TEXT.get(tag, ""))
        if tag == "a":
            self._link_target = attributes.get("href", "")
        elif tag == "img" and attributes.get("src", "").startswith("data:image/"):
            self.parts.append(f"![]({attributes['src']})")
        elif tag == "img":  # an equation editor's image has its LaTeX as the alternative text
            self.parts.append(f"[image: {attributes.get('alt') or attributes.get('src', '')}]")

    def handle_endtag(self, tag: str) -> None:
        self._is_hidden = False
        self.parts.append(_CLOSING_TEXT.get(tag, ""))
        if tag == "a" and self._link_target:
            self.parts.append(f" ({self._link_target})")

    def handle_data(self, data: str) -> None:
        if not self._is_hidden:
            self.parts.append(data)


def extract_html_text(page: str) -> str:
    """Return the text of `page`, with its exponents, link targets and pasted images."""
    extractor = _TextExtractor()
    extractor.feed(page)
    extractor.close()
    return "".join(extractor.parts)
