"""Reads a script, and extracts the prose in the comments and strings of any code."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator
from importlib.util import decode_source

from grader.model.errors import SubmissionError
from grader.parsing.text import Document, ProseBlock, decode_text, join_lines

MAX_COMMENTED_CODE_LENGTH = 20_000
_PROSE = re.compile(
    r"""^(?P<comments>(?:\#[^\n]*\n)+)

    # Two names in a row are not Python: this was typed into a code cell, up to an empty line.
    | ^(?P<typed>
        [A-Z][a-z]*,?[ ]
        (?!(?:and|or|if|in|is|not|for)[ ])[^\W\d]\w*[ ,.]
        (?:[^\n]+\n)+
    )

    # A string in triple quotes; or a long one that starts a line, is assigned, or is passed.
    | (?P<before>^(?:\w+[ ]*=[ ]*|(?:[\w.]+\()+)?[rf]?)?
      (?P<quote>"{3}|'{3}|(?(before)(?P<short>["'])|(?!)))
      (?P<string>(?(short)[^\n]{40,}?|.*?))
      (?P=quote)
    """,
    re.M | re.S | re.X,
)
_CELL_SEPARATOR = re.compile(r"^# ?(?:%%|In ?\[[\d ]*\]:).*\n", re.M)
_BOILERPLATE = re.compile(
    r"""^(?:
        !/.*                    # the interpreter's line
      | .*coding[:=][ ]?utf.*
      | .*\.ipynb\n+Automatically[ ]generated[ ]by[ ]Colab.*
      | Original[ ]file[ ]is[ ]located[ ]at\n.*
      | Commented[ ]out[ ]IPython[ ]magic.*
      | %%?[a-z]+\b.*           # that magic
    )\n?""",
    re.M | re.X,
)
_MARIMO = re.compile(r"^\w+ = marimo\.App\(", re.M)
# Colab's export comments out the whole of a cell that starts with a magic.
_COLAB_CELL = re.compile(
    r"^(# Commented out IPython magic.*\n# %%(?:time|capture)\b.*\n)((?:#.*\n)+)", re.M
)


def read_script(name: str, data: bytes) -> Document:
    """Parse the script `name`. Raise `SubmissionError` if it is UTF-16 or a marimo notebook."""
    if b"\x00" in data:
        raise SubmissionError(f"{name} is not UTF-8 text (perhaps UTF-16): save it as UTF-8.")
    try:
        text = join_lines(decode_source(data))  # by its encoding declaration, as Python does
    except (SyntaxError, ValueError, LookupError):
        text = decode_text(data)
    if _MARIMO.search(text):
        raise SubmissionError(
            f"{name} is a marimo notebook, whose cells are hidden inside functions: submit "
            "what `marimo export ipynb` or `marimo export script` makes of it."
        )
    text = _COLAB_CELL.sub(lambda cell: cell[1] + _strip_comment_prefixes(cell[2]), text)
    return Document({name: text}, list(extract_prose(text)), is_script=True)


def extract_prose(code: str) -> Iterator[ProseBlock]:
    """Yield the comments and strings of `code` that hold prose.

    An exported notebook keeps its Markdown in comments or in bare strings.
    """
    code += "\n"
    for match in _PROSE.finditer(code):
        comments = _strip_comment_prefixes(_CELL_SEPARATOR.sub("\n", match["comments"] or ""))
        text = match["string"] or match["typed"] or comments
        text = _BOILERPLATE.sub("", text)
        if not text.strip() or _is_commented_out_code(text):
            continue
        if match["comments"]:
            is_above_code = code[match.end() : match.end() + 1].strip()
            yield ProseBlock(text, kind="remark" if is_above_code else "prose")
        elif match["typed"] or match["before"] in ("", "r", "f"):
            yield ProseBlock(text)
        elif match["before"]:
            name = re.sub(r"\W.*", "", match["before"])
            yield ProseBlock(text, kind="remark", name=name)


def _is_commented_out_code(text: str) -> bool:
    """Return whether the comment `text` parses as Python, and has a call or an import."""
    if (
        not re.search(r"\w\(|^(?:import|from) ", text, re.M)
        or len(text) > MAX_COMMENTED_CODE_LENGTH
    ):
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(textwrap.dedent(text)).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return bool(body)  # Markdown headings alone parse as comments


def is_only_prose(code: str) -> bool:
    """Return whether `code` holds nothing but comments, bare strings and typed sentences."""
    rest = _PROSE.sub(lambda match: (match["before"] or "").strip("rf"), f"{code.strip()}\n")
    return not rest.strip()


def _strip_comment_prefixes(lines: str) -> str:
    return re.sub(r"(?m)^# ?", "", lines)
