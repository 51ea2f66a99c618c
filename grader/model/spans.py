"""Extracts the source text at a position that the parser or a code object reports."""

import ast
from collections.abc import Sequence
from types import CodeType
from typing import NamedTuple


class Span(NamedTuple):
    """A range of source text, as in `co_positions`.

    Lines count from 1, and columns are UTF-8 offsets.
    """

    first_line: int
    last_line: int
    start_column: int
    end_column: int

    @property
    def start(self) -> tuple[int, int]:
        return self.first_line, self.start_column

    @property
    def end(self) -> tuple[int, int]:
        return self.last_line, self.end_column


def extract_span(lines: Sequence[str], span: Span) -> str:
    """Return the text of `span` in `lines`, which have no line endings."""
    selected = [line.encode() for line in lines[span.first_line - 1 : span.last_line]] or [b""]
    selected[-1] = selected[-1][: span.end_column]
    selected[0] = selected[0][span.start_column :]
    return b"\n".join(selected).decode(errors="replace")


def list_spans(code: CodeType) -> list[Span | None]:
    """Return the span of each instruction of `code`, indexed by half of its byte offset."""
    return [None if None in span else Span(*span) for span in code.co_positions()]  # type: ignore[arg-type]


def parse_span(lines: Sequence[str], span: Span) -> ast.expr | None:
    """Return the expression at `span`, or None if the text there is not one."""
    try:
        return ast.parse(f"({extract_span(lines, span)})", mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        return None
