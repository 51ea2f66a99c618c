"""Markdown with mathematics, as HTML that can neither run nor load anything."""

import re
from functools import cache, lru_cache
from html import escape
from typing import Any

import nh3
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markupsafe import Markup
from mdit_py_plugins.dollarmath import dollarmath_plugin

MAX_LENGTH = 100_000
_TAGS = """p br hr em strong s code pre blockquote ul ol li h1 h2 h3 h4 h5 h6 table thead tbody tr
    th td div span math mi mn mo ms mtext mspace mrow mfrac msqrt mroot mstyle msub msup msubsup
    munder mover munderover mtable mtr mtd mpadded mphantom menclose"""
_ATTRIBUTES = """display displaystyle mathvariant stretchy fence form accent linethickness
    columnalign minsize maxsize start width"""

_EQUATION = re.compile(r"\\(?:begin|end)\{equation\*?\}")
_STACKED = re.compile(r"(\\(?:begin|end))\{(?:aligned|align|eqnarray|gather|gathered|split)\*?\}")
_TYPED = re.compile(
    r"""(?P<kept> `[^`]{1,2000}` | \$\$[^$]{1,5000}\$\$ | \$[^$]{1,2000}\$ )
    | \\\( (?P<inline> .{1,2000}? ) \\\)
    | \\\[ (?P<bracketed> .{1,5000}? ) \\\]
    | (?P<environment> \\begin\{(?P<name>[a-z]{1,12}\*?)\} .{0,5000}? \\end\{(?P=name)\} )
    | (?P<times> (?<=[\w)\]]) \* (?=[\w(\[]) )
    | <br\ ?/?>""",
    re.DOTALL | re.VERBOSE,
)


def _convert_to_mathml(latex: str, options: dict[str, Any]) -> str:
    simplified = _EQUATION.sub("", _STACKED.sub(r"\1{align*}", latex[:5000]))
    try:
        return convert(simplified, display="block" if options["display_mode"] else "inline")
    except Exception:  # the converter has an exception class for each kind of bad LaTeX
        return f"<code>{escape(latex)}</code>"


def _normalize_math(match: re.Match[str]) -> str:
    """Rewrite a `match` of `_TYPED` with dollar delimiters, or escape it as plain text."""
    if match["inline"]:
        return f"${match['inline']}$"
    kept = match["kept"] or ""
    display = kept[2:-2] if kept.startswith("$$") else match["bracketed"] or match["environment"]
    if display:  # on one line, so that there is none that Markdown could take for a list
        return "$$" + re.sub(r"\s+", " ", display) + "$$"
    if match["times"]:
        return r"\*"
    return kept or "\n"


@cache
def _create_parser(keeps_lines: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "breaks": keeps_lines})
    parser.enable(["table", "strikethrough"]).disable(["link", "image", "autolink", "reference"])
    return parser.use(
        dollarmath_plugin, double_inline=True, allow_labels=False, renderer=_convert_to_mathml
    )


def _filter_attribute(_tag: str, attribute: str, value: str) -> str | None:
    """Return `value`, unless it is a width that could push text out of sight."""
    return value if attribute != "width" or re.fullmatch(r"\d(\.\d+)?em", value) else None


@lru_cache(maxsize=512)
def render_markdown(text: str, by_student: bool = False) -> Markup:
    """Return `text` as sanitized HTML. `by_student` keeps line breaks and accepts looser LaTeX."""
    source, rest = text[:MAX_LENGTH], text[MAX_LENGTH:]
    if by_student:
        source = _TYPED.sub(_normalize_math, source)
    html = _create_parser(by_student).render(source)
    # The converter passes `\text{<script>}` and `\href` through, so its output is filtered too.
    attributes = {"*": {*_ATTRIBUTES.split()}}
    safe = Markup(
        nh3.clean(html, {*_TAGS.split()}, attributes=attributes, attribute_filter=_filter_attribute)
    )
    return safe + Markup("<pre>{}</pre>").format(rest) if rest else safe
