"""Parses Python with IPython's extensions: magics, shell commands and help requests."""

import ast
import re
import sys
from collections.abc import Collection
from functools import cache
from typing import Any, NamedTuple

from grader.model.magics import AUTOMAGICS

_IPYTHON_SYNTAX = re.compile(
    r"""^\s*(?:[%!?] | >>>[ ] | In[ ]\[)  # a magic, a command, a call for help, or a pasted prompt
      | =\s*[%!]                          # the result of a magic or a command
      | \?\s*$                            # help on a name
      | \A\s*[ \t]\S                      # a cell that is indented as a whole
    """,
    re.M | re.X,
)
_LAZY_IMPORT = re.compile(r"^([ \t]*)lazy[ \t]+(?=(?:import|from)\b)", re.M)
_BARE_MAGIC = re.compile(
    r"""(\s*)(\w+)
    (?:[ ]+(?![=,:(\[ ]|\W{1,2}=)[^\n]*)?  # its line, unless the word is called or assigned to
    \s*""",
    re.X,
)


class MagicCall(NamedTuple):
    """The name of a magic, the rest of its line, and the body of a cell magic."""

    name: str
    line: str = ""
    cell: str = ""


def expand_automagic(cell: str, defined_names: Collection[str]) -> str:
    """Add the % that a one-line `cell` may omit, unless the magic's name is in `defined_names`."""
    match = _BARE_MAGIC.fullmatch(cell) if len(cell) < 1000 else None
    if match and match[2] in AUTOMAGICS and match[2] not in defined_names:
        return f"{match[1]}%{cell.lstrip()}"
    return cell


@cache
def _get_transformer() -> Any:
    from IPython.core.inputtransformer2 import TransformerManager

    return TransformerManager()


def parse_cell(text: str) -> tuple[list[ast.stmt], str]:
    """Return the statements of `text`, and the standard Python that it was transformed to."""
    try:
        return ast.parse(text).body, text
    except SyntaxError as error:
        if sys.version_info < (3, 15) and _LAZY_IMPORT.search(text):
            return parse_cell(_LAZY_IMPORT.sub(r"\1", text))
        if not _IPYTHON_SYNTAX.search(text):
            raise
        # IPython would drop these lines and shift line numbers.
        code = re.sub(r"\A\s*\n", "", text)
        dropped_lines = text.count("\n") - code.count("\n")
        try:
            python_source = "\n" * dropped_lines + _get_transformer().transform_cell(code)
        except Exception:  # its tokenizer raises many kinds of exception
            raise error from None
    return ast.parse(python_source).body, python_source


def match_magic_call(node: ast.AST) -> MagicCall | None:
    """Return the magic that the transformed statement `node` calls, or None."""
    match node:
        case ast.Expr(ast.Call(ast.Attribute(_, "run_cell_magic" | "run_line_magic"), arguments)):
            texts = [argument.value for argument in arguments if isinstance(argument, ast.Constant)]
            if 1 < len(arguments) == len(texts) <= 3:
                return MagicCall(*map(str, texts))
    return None
