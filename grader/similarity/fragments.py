"""Splits submissions into fragments, and hashes their k-grams so that renaming has no effect."""

import builtins
import keyword
import re
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

CODE_KGRAM_LENGTH = 10  # tokens
PROSE_KGRAM_LENGTH = 5  # words
MAX_TRIVIAL_LINES = 3  # independent solutions this short are often identical
KgramHashes = NDArray[np.uint64]

_STRING = (
    r"""[rbfRBF]{0,2}(?:\"\"\"(?s:.*?)\"\"\"|\'\'\'(?s:.*?)\'\'\'"""
    r"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')"""
)
_CODE_TOKEN = re.compile(rf"{_STRING}|#.*|\.?\w+|\n[ \t]*|\S")
# Only words count, since independent derivations arrive at the same formulas.
_PROSE_TOKEN = re.compile(r"(?<![\\\w])[^\W\d_]{2,}|\n")
_RESERVED_NAMES = {*keyword.kwlist, *dir(builtins)}
_BOILERPLATE = re.compile(r"(?:import|from) |grader\.|[%!@]|.*svm-grader")
_DEFINITION = re.compile(r"(?:async )?(?:def|class) (\w+)")
_ASSIGNMENT = re.compile(r"(\w+) *=[^=]")
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Fragment:
    """A unit of comparison: a function, a class, the remaining code, or a written answer."""

    name: str
    is_code: bool
    text: str


def _split_statements(source: str) -> Iterator[tuple[str, int]]:
    """Yield each top-level statement and its logical line count, even if `source` is invalid."""
    start, depth, line_count, is_line_counted = 0, 0, 0, False
    for match in _CODE_TOKEN.finditer(source):
        token = match[0]
        if token[0] == "\n":
            following = source[match.end() : match.end() + 7]
            if token == "\n" and following.startswith(("def ", "class ")):
                depth = 0
            if depth:
                continue
            is_line_counted = False
            if token == "\n" and re.match(r"(?!else|elif|except|finally)[^\s#]", following):
                yield source[start : match.start()], line_count
                start, line_count = match.end(), 0
        elif token in "([{":
            depth += 1
        elif token in ")]}":
            depth = max(0, depth - 1)
        elif not is_line_counted and token[0] != "#" and token[-1] not in "\"'":
            is_line_counted = True
            line_count += 1
    yield source[start:], line_count


def iter_code_fragments(source: str, item_ids: Collection[str]) -> Iterator[Fragment]:
    """Yield each nontrivial function or class in `source`, and then the remaining code.

    Assignments to `item_ids` are left out, since all right values are equal.
    """
    other_statements, other_line_count = [], 0
    for text, line_count in _split_statements(source):
        if definition := _DEFINITION.match(text):
            if line_count - 1 > MAX_TRIVIAL_LINES:
                yield Fragment(definition[1], True, text.strip())
        elif not (_BOILERPLATE.match(text) or _parse_assigned_name(text) in item_ids):
            other_statements.append(text)
            other_line_count += line_count
    if other_line_count > MAX_TRIVIAL_LINES:
        yield Fragment("other code", True, "\n".join(other_statements).strip())


def _parse_assigned_name(statement: str) -> str:
    match = _ASSIGNMENT.match(statement)
    return match[1] if match else ""


@lru_cache(maxsize=2**16)
def _hash_code_token(token: str) -> int:
    """Return the hash of `token`: 0 for a student's own name, and -1 for a token to ignore.

    Comments, strings, commas and newlines are ignored, since they are easy to change.
    """
    if token[0] in "#\n," or token[-1] in "\"'":
        return -1
    return (
        0
        if token.isidentifier() and token not in _RESERVED_NAMES
        else zlib.crc32(token.encode()) + 99
    )


def _hash_prose_token(token: str) -> int:
    return -1 if token == "\n" else zlib.crc32(token.lower().encode()) + 99


def hash_kgrams(fragment: Fragment) -> tuple[KgramHashes, list[int]]:
    """Return the hash of each k-gram, and the line of each token. K-gram n starts at token n."""
    pattern, hash_token, length = (
        (_CODE_TOKEN, _hash_code_token, CODE_KGRAM_LENGTH)
        if fragment.is_code
        else (_PROSE_TOKEN, _hash_prose_token, PROSE_KGRAM_LENGTH)
    )
    token_hashes: list[int] = []
    distances, lines, line = [], [], 0
    last_seen: dict[str, int] = {}
    for token in pattern.findall(fragment.text):
        if (token_hash := hash_token(token)) < 0:
            line += token.count("\n")
            continue
        # A name is encoded as the distance to its previous use, which renaming does not change.
        distances.append(
            0 if token_hash else len(token_hashes) - last_seen.get(token, len(token_hashes))
        )
        last_seen[token] = len(token_hashes)
        token_hashes.append(token_hash)
        lines.append(line)
    if len(token_hashes) < length:
        return np.zeros(0, np.uint64), lines
    offsets = np.arange(length, dtype=np.uint64)
    windows = np.arange(len(token_hashes) - length + 1)[:, None] + np.arange(length)
    window_distances = np.array(distances, np.uint64)[windows]
    kgrams = np.array(token_hashes, np.uint64)[windows] + np.where(
        window_distances <= offsets, window_distances, np.uint64(0)
    )
    return (kgrams * _HASH_MULTIPLIER ** (offsets + np.uint64(1))).sum(axis=1), lines


def find_shared_lines(fragment: Fragment, other: Fragment) -> set[int]:
    """Return the zero-based lines of `fragment` whose tokens are mostly in k-grams of `other`."""
    kgrams, lines = hash_kgrams(fragment)
    is_shared = np.zeros(len(lines))
    for start in np.flatnonzero(np.isin(kgrams, hash_kgrams(other)[0])):
        is_shared[
            start : start + (CODE_KGRAM_LENGTH if fragment.is_code else PROSE_KGRAM_LENGTH)
        ] = 1
    line_indices = np.array(lines, int)
    return set(
        np.flatnonzero(
            2 * np.bincount(line_indices, is_shared) > np.bincount(line_indices)
        ).tolist()
    )
