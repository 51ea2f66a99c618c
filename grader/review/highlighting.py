"""Renders code as HTML. Colours come from CSS classes, since the pages allow no inline styles."""

from collections.abc import Collection

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer, TextLexer

from grader.render.phrases import escape_unprintable

MAX_HIGHLIGHTED_LENGTH = 100_000


def highlight_code(
    text: str, first_line: int = 1, shared_lines: Collection[int] = (), is_code: bool = True
) -> Markup:
    """Return `text` as HTML with numbered lines, emphasizing the zero-based `shared_lines`."""
    lexer = PythonLexer if is_code and len(text) <= MAX_HIGHLIGHTED_LENGTH else TextLexer
    text = escape_unprintable(text.replace("\r\n", "\n"))
    lines = highlight(text, lexer(stripnl=False), HtmlFormatter(nowrap=True)).split("\n")[:-1]
    row = Markup('<span class="line{}" data-line="{}">{}\n</span>')
    rows = (
        row.format(" shared" if index in shared_lines else "", first_line + index, Markup(line))
        for index, line in enumerate(lines)
    )
    return Markup('<pre class="code">{}</pre>').format(Markup().join(rows))
