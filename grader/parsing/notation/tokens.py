"""Splits plain text, Unicode and LaTeX into one set of tokens."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from itertools import groupby
from typing import NamedTuple

from grader.parsing.notation.tree import CONSTANTS, FUNCTIONS, NotationError

MAX_LENGTH = 500
# Outside a raw string, Python reads the first letter of these commands as a control character.
_ESCAPES = {"\a": r"\a", "\b": r"\b", "\f": r"\f", "\v": r"\v", "\t": r"\t", "\r": r"\r"}
_ESCAPED_COMMAND = r"[\a\b\f\v]|\t(?=frac|op|imes|heta|an|ext|au)|\r(?=[a-z])"
_SPELLINGS = {
    "": r"\\(?:left|right|[bB]igg?[lr]?|displaystyle)(?![a-z|])|\$|\b(?:np|numpy|math|sympy|sp)\.",
    " ": r"(?<!\\)\\(?:[ ,;:!()\[\]]|q?quad)|~",
    "-": "[−–]",
    "*": r"[×·⋅∗]|\\(?:cdot|times|ast)(?![a-z])",
    "/": r"[÷⁄∕]|\\div(?![a-z])",
    "^": r"\*\*",
    "=": r"≈|==|\\approx",
    "'": r"′|\^\{?\\prime\}?",
    " abs(": r"\\left ?\||\\lvert",
    " floor(": r"⌊|\\lfloor",
    " ceil(": r"⌈|\\lceil",
    ")": r"\\right ?\||[⌋⌉]|\\r(?:vert|floor|ceil)",
    "{": r"\\\{|\\boxed\{",
    "}": r"\\\}",
    "sqrt ": "√",
    "%": r"\\%",
    "°": r"\^\{\\circ\}|\^\\circ|\\degree",
    ", ": r",?\s+and\b",
}
_FONT = r"\\(?:math(?:rm|it|bf)|text(?:rm|bf)?|operatorname|boldsymbol)\s*\{([^{}]*)\}"
_ALIASES = {name.replace("arc", prefix): name for name in FUNCTIONS for prefix in ("a", "ar")}
_ALIASES |= {"cosec": "csc", "sgn": "sign"}
_MACROS = {prefix + name: name for name in ("frac", "binom") for prefix in ("", "d", "t", "c")}
_DIGITS = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# Digits may be in groups of three, on either side of the point.
_NUMBER = re.compile(
    rf"(?:[1-9]\d{{0,2}}(?: \d{{3}})+(?![\d/])|\d+(?=\.\d{{3}} \d))"
    rf"(?:\.(?:(?:\d{{3}} )+\d{{1,3}}(?![\d./])|\d*))?(?:[eE][-+]?\d+)?|{_DIGITS}",
    re.ASCII,
)
_PRINTED_ARRAY = re.compile(rf"\[\s*[-+]?(?>{_DIGITS})(?:\s+[-+]?(?>{_DIGITS}))+\s*\]")
_MATRIX = r"(\[ *)?\\begin\{(?:[pb]?matrix|array\}\{[lcr]*)\}(.*?)\\end\{\w+\}(?(1) *\])"
_TRANSPOSE = re.compile(r"\^(?:[Tt⊤]|\\top|[{(] *(?:[Tt⊤]|\\top) *[})])|\.T|'")
_D = r"(?:d|\\partial)"
_LABEL = re.compile(
    rf"(?:(?:d/d|\\[dt]?frac\{{ *{_D} *\}} *\{{ *{_D})[^=+-]*"  # d/dx f
    rf"|d[\w^]+/d[\w^]+|\\[dt]?frac\{{ *{_D}[\w^ {{}}]+\}} *\{{ *{_D}[\w^ {{}}]+\}}"  # dy/dx
    r"|\(\w+(?:, *\w+)+\)|\w+(?:, *\w+)+"  # (w, b)
    r"|(?P<accent>\\(?:hat|bar|vec)[ {])?(?P<name>\\?[A-Za-z]\w*+)\}?"
    r" *(?P<suffix>'+|\^\{?(?:\*|-1)\}?)?)"
    r" *(?:[(\[](?P<arguments>[\w\\, ]*)[)\]])? *="
)


class Token(NamedTuple):
    kind: str  # number, variable, constant, function, unknown, a macro, or the symbol itself
    text: str
    follows_space: bool = False


def normalize_name(name: str) -> str:
    r"""Return one spelling for `θ₁`, `\theta_{1}` and `theta1`."""
    return re.sub(r"[\\_{} ]", "", _normalize_text(name))


def _normalize_text(text: str) -> str:
    """Return `text` with Unicode and LaTeX spellings reduced to one ASCII spelling each."""
    if len(text) > MAX_LENGTH:
        raise NotationError(f"It cannot be read: it is longer than {MAX_LENGTH} characters.")
    text = re.sub(_ESCAPED_COMMAND, lambda match: _ESCAPES[match[0]], text)
    text = "".join(
        _normalize_run(tag, "".join(run)) for tag, run in groupby(text, _get_decomposition_tag)
    )
    text = re.sub(r"([Α-ω])(?=([\d_])?)", _replace_greek_letter, text)
    text = re.sub(r" +(?=[_^])|(?<=[_^]) +", "", text)
    text = re.sub(r"\\var(?=[a-z])", r"\\", re.sub(_FONT, _remove_font, text))
    text = re.sub(r"\s", " ", text)
    text = re.sub(r"(?<=\d)(?:,\\!|_)(?=\d{3}(?!\d))", "", text)  # 1,\!000 and 1_000
    text = re.sub(r"\\(left|right) +", r"\\\1", text)
    for symbol, pattern in _SPELLINGS.items():
        text = re.sub(pattern, symbol, text)
    text = re.sub(r"(?<!log)_\{ *\\?(\w+) *\}", r"_\1 ", text.replace("lamda", "lambda"))
    text = re.sub(r"(?<=[A-Za-z])(?<!sqrt)\[(\d+)\]", r"_\1 ", text)  # x[1] is x_1
    return text.strip().removeprefix("=").removesuffix(".")


def _get_decomposition_tag(character: str) -> str:
    return unicodedata.decomposition(character).partition(" ")[0]


def _normalize_run(tag: str, run: str) -> str:
    """Normalize characters with one decomposition `tag`. NFKC alone would turn 2² into 22."""
    text = unicodedata.normalize("NFKC", run)
    if tag == "<fraction>":
        return r"\frac{" + text.replace("⁄", "}{") + "}"
    return {"<super>": f"^{{{text}}}", "<sub>": f"_{{{text}}}"}.get(tag, text)


def _replace_greek_letter(match: re.Match[str]) -> str:
    name = unicodedata.name(match[1], "?").split()[-1]
    return "\\" + (name.lower() if match[1].islower() else name.title()) + ("" if match[2] else " ")


def _remove_font(match: re.Match[str]) -> str:
    """Replace a font command by its content: a name, or an unknown token if it is a unit."""
    if re.fullmatch(r"\w?| *and *|\\\w+", match[1]):
        return f" {match[1]} "
    return f" \\{match[1]} " if match[1][0].isalpha() else f" \\text_{match[1].strip(' ~')} "


def _expand_matrix(match: re.Match[str]) -> str:
    rows = (row.replace("&", ", ") for row in match[2].split("\\\\") if row.strip())
    return "[" + ", ".join(f"[{row}]" for row in rows) + "]"


def tokenize(text: str, variables: Collection[str], splits_arc: bool = False) -> list[Token]:
    """Split `text` at the known names, longest first, so that "2xexp(x)" has three factors.

    `variables` are normalized names. With `splits_arc`, "acos" is the variable a and a cosine.
    """
    text = re.sub(_MATRIX, _expand_matrix, _normalize_text(text))
    text = _PRINTED_ARRAY.sub(lambda match: f"[{', '.join(match[0][1:-1].split())}]", text)
    text = re.sub(r"(?<!\d)(0|\d+(?=\{,\}(?!\d{3}(?!\d))))\{,\}", r"\1.", text)  # 0{,}5
    if re.search(r"\d\.\(\d+\)", text):
        raise NotationError("It cannot be read: write a repeating decimal as a fraction.")
    if "x" not in variables:
        text = re.sub(r"(?<=\d) ?x ?(?=10\^)", "*", text)
    if not re.search(r"\d,\d", text):
        text = text.replace(";", ",")
    names = {name: Token("function", _ALIASES.get(name, name)) for name in [*FUNCTIONS, *_ALIASES]}
    names = {k: v for k, v in names.items() if not (splits_arc and k[1:] in FUNCTIONS)}
    names |= {name: Token("constant", name) for name in CONSTANTS}
    names |= {name: Token(kind, name) for name, kind in _MACROS.items()}
    names |= {case: v for k, v in names.items() if k[1:] for case in (k.title(), k.upper())}
    names |= {name: Token("variable", name) for name in variables}
    return list(_scan_tokens(text, names, bool(variables)))


def _scan_tokens(text: str, names: dict[str, Token], has_variables: bool) -> Iterator[Token]:
    """Yield the tokens of the normalized `text`, without labels such as "f(x) ="."""
    before_previous = previous = Token(",", "")
    while text.strip():
        follows_space, text = text[0] == " ", text.lstrip()
        label = _LABEL.match(text) if previous.kind in ",=([" else None
        if label and (replacement := _resolve_label(label, names)) is not None:
            text = replacement + text[label.end() :]
            continue
        if number := re.match(_DIGITS if previous.kind in "^_" else _NUMBER, text):
            token, length = Token("number", number[0].replace(" ", "")), number.end()
            is_index = previous.kind in ("variable", "constant") and not follows_space
            if is_index and previous.text != "pi" and before_previous.kind != "frac":
                token = Token("unknown", previous.text + token.text)
        elif not has_variables and previous.kind in ")]" and (mark := _TRANSPOSE.match(text)):
            token, length = Token("transpose", mark[0]), mark.end()
        elif re.match(r"\\?[A-Za-z]", text):
            token, length = _match_name(text, names)
        else:
            token, length = Token(text[0], text[0]), 1
        before_previous, previous = previous, token._replace(follows_space=follows_space)
        yield previous
        text = text[length:]


def _match_name(text: str, names: dict[str, Token]) -> tuple[Token, int]:
    """Return the longest known name that starts `text`, and its length there."""
    word = re.split(r"(?<=.)\W", text, maxsplit=1)[0]
    # A LaTeX command is never split, and the digits of "log2x" are part of the argument.
    shortest = len(re.split(r"[\d_]", word)[0]) if word[0] == "\\" else 1
    for length in range(len(word), shortest - 1, -1):
        token = names.get(re.sub(r"[\\_]", "", word[:length]))
        if token is None or word[length - 1] == "_":
            continue
        is_log_base = token.kind == "function" and token.text[-1].isdigit()
        if not is_log_base or re.match(r"(?i)log\d+(?: *\(| +[\w\\])", text):
            return token, length
    if word in ("E", "I", "J"):
        return names[word.lower()], 1
    return Token("unknown", word.replace("_", "")), len(word)


def _resolve_label(label: re.Match[str], names: dict[str, Token]) -> str | None:
    """Return what replaces a label such as "f'(x) =", or None if it is a side of an equation."""
    if label["accent"] or not label["name"]:
        return None if re.match(r"\(?\d", label[0]) else ""
    kinds = [token.kind for token in _scan_tokens(label["name"], names, True)]
    if kinds == ["variable"] and label["arguments"] and not label["suffix"]:  # y(x) is y
        arguments = {token.kind for token in _scan_tokens(label["arguments"], names, True)}
        return f"{label['name']} =" if arguments <= {"variable", ","} else None
    is_expression = "variable" in kinds or ("function" in kinds and label["arguments"])
    return None if is_expression and "unknown" not in kinds else ""
