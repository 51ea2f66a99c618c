"""The parsed form of a notebook or a script, and the decoding of its text."""

import re
from typing import Any, Literal

from msgspec import Struct

IMAGE_SUFFIXES = {"image/png": ".png", "image/jpeg": ".jpg", "image/svg+xml": ".svg"}
_SURROGATE = re.compile("[\ud800-\udfff]")


class ProseBlock(Struct, frozen=True):
    """A block of prose and its `images`, as MIME bundles that are decoded only on demand."""

    text: str
    images: list[dict[str, Any]] = []
    # A "remark" is a comment or a string among code, an "output" is what a cell displayed, and the
    # "opening" is a script's header comment or docstring.
    kind: Literal["prose", "remark", "output", "opening"] = "prose"
    name: str = ""  # of the variable that it is assigned to


class DocumentCell(Struct, frozen=True):
    """A notebook's cell, with what identifies it."""

    number: int  # from 1; 0 for a whole script
    kind: str
    text: str
    source_name: str
    id: str = ""
    grade_id: str = ""  # nbgrader's


class Document(Struct, frozen=True):
    """The code and the prose of one notebook or script."""

    sources: dict[str, str]  # code, by source name
    blocks: list[ProseBlock]
    is_script: bool
    completed_cells: frozenset[str] = frozenset()  # executed without an error when saved
    completed_in_order: frozenset[str] = frozenset()  # those that last ran after all cells above
    cells: list[DocumentCell] = []  # of a notebook

    @property
    def parse_cost(self) -> int:
        """An estimate of the cost of parsing the code, in characters. Each line adds 40."""
        return sum(len(text) + 40 * text.count("\n") for text in self.sources.values())


def decode_text(data: bytes) -> str:
    """Decode `data` as UTF-8, replacing invalid bytes and normalizing line endings."""
    return _normalize_text(data.decode("utf-8-sig", "replace"))


def join_lines(lines: Any) -> str:
    """Return the normalized text of `lines`, which is a string, a list of them or None."""
    return _normalize_text(
        "".join(map(str, lines)) if isinstance(lines, list) else str(lines or "")
    )


def _normalize_text(text: str) -> str:
    """Return `text` with Unix line endings, and its lone surrogates replaced."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
