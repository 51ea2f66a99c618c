"""Matches people by id between downloads, rosters, gradebooks and lists of extensions."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from grader.gradebook.records import IdsByKind
from grader.model.grouping import group_pairs

LOGIN_KIND_SUFFIX = (
    " before @"  # marks the kind of an id that is the local part of an email address
)


@dataclass
class IdMatches:
    """Maps indices of a left list to a right list: uniquely in `pairs`, or else in `ambiguous`."""

    pairs: dict[int, int] = field(default_factory=dict)
    ambiguous: dict[int, set[int]] = field(default_factory=dict)
    left_kind: str = ""
    right_kind: str = ""

    def __len__(self) -> int:
        return len(self.pairs) + len(self.ambiguous)


@lru_cache(maxsize=2**16)
def _normalize_id(text: str) -> str:
    """Return the id `text` without case, padding, leading zeros or a spreadsheet's formatting."""
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    text = text.strip().lstrip("'")
    number = re.fullmatch(r"([0-9]+)(?:[.,]0+)?", text)
    if number:
        return number[1].lstrip("0") or "0"
    return text


def _group_by_normalized_id(ids: Sequence[str]) -> dict[str, list[int]]:
    """Return the indices of the non-empty `ids`, by normalized id."""
    return group_pairs((_normalize_id(text), index) for index, text in enumerate(ids) if text)


def match_ids(left: Sequence[str], right: Sequence[str]) -> IdMatches:
    """Match ids exactly, then by normalized id where that is one-to-one."""
    matches = IdMatches()
    right_groups = _group_by_normalized_id(right)
    for normalized_id, left_indices in _group_by_normalized_id(left).items():
        right_indices = right_groups.get(normalized_id, [])
        if len(left_indices) == len(right_indices) == 1:
            matches.pairs[left_indices[0]] = right_indices[0]
            continue
        left_ids, right_ids = [left[n] for n in left_indices], [right[n] for n in right_indices]
        for index, text in zip(left_indices, left_ids, strict=True):
            if left_ids.count(text) == right_ids.count(text) == 1:
                matches.pairs[index] = right_indices[right_ids.index(text)]
        if unmatched := set(right_indices) - {matches.pairs.get(index) for index in left_indices}:
            matches.ambiguous |= {
                index: unmatched for index in left_indices if index not in matches.pairs
            }
    # A zip in an unknown code page garbles some letters, so an id that is left over may be the
    # exact spelling of one that was matched in another letter case.
    if any(text and not text.isascii() for n, text in enumerate(left) if n not in matches.pairs):
        for index, other in list(matches.pairs.items()):
            if _list_accented_letters(left[index]) != _list_accented_letters(right[other]):
                matches.ambiguous[index] = {matches.pairs.pop(index)}
    return matches


def _list_accented_letters(text: str) -> list[str]:
    return [letter for letter in unicodedata.normalize("NFKC", text) if not letter.isascii()]


def _list_id_kinds(people: Iterable[IdsByKind]) -> list[str]:
    return list(dict.fromkeys(kind for ids in people for kind in ids))


def _match_by_kind(left: Sequence[IdsByKind], right: Sequence[IdsByKind]) -> list[IdMatches]:
    """Return the matches for each combination of a kind of id in `left` and one in `right`."""
    all_matches = []
    for left_kind in _list_id_kinds(left):
        left_ids = [ids.get(left_kind, "") for ids in left]
        for right_kind in _list_id_kinds(right):
            if not (
                left_kind.endswith(LOGIN_KIND_SUFFIX) and right_kind.endswith(LOGIN_KIND_SUFFIX)
            ):
                matches = match_ids(left_ids, [ids.get(right_kind, "") for ids in right])
                matches.left_kind, matches.right_kind = left_kind, right_kind
                all_matches.append(matches)
    return all_matches


def match_people(left: Sequence[IdsByKind], right: Sequence[IdsByKind]) -> IdMatches:
    """Match by the one kind of id that matches most, since ids of different kinds may be equal.

    A pair that another kind contradicts is ambiguous, unless that is clearly a coincidence.
    """

    def is_numeric_id(matches: IdMatches, index: int) -> bool:
        return _normalize_id(left[index][matches.left_kind]).isdigit()

    def rank_matches(matches: IdMatches) -> tuple[int, int, int]:
        non_numeric_count = sum(not is_numeric_id(matches, index) for index in matches.pairs)
        return len(matches), len(matches.pairs), non_numeric_count

    by_kind = _match_by_kind(left, right)
    if not by_kind:
        return IdMatches()
    best, *others = sorted(by_kind, key=rank_matches, reverse=True)
    left_by_right = {right_index: left_index for left_index, right_index in best.pairs.items()}
    for other in others:
        is_outnumbered = len(other) < len(best.pairs) == len(left)
        for left_index, right_index in other.pairs.items():
            for index in {
                left_index,
                left_by_right.get(right_index, left_index),
            } & best.pairs.keys():
                if index == left_index and best.pairs[index] == right_index:
                    continue
                is_coincidence = is_numeric_id(other, left_index) and (
                    is_outnumbered or not is_numeric_id(best, index)
                )
                if not is_coincidence:
                    best.ambiguous.setdefault(index, {best.pairs[index]}).add(right_index)
    best.pairs = {
        index: right_index
        for index, right_index in best.pairs.items()
        if index not in best.ambiguous
    }
    return best


def find_candidates(left: Sequence[IdsByKind], right: Sequence[IdsByKind]) -> list[set[int]]:
    """Return the indices in `right` that each of `left` could be, for a list that mixes id kinds.

    A spreadsheet may have dropped an id's zeros, so a normalized match counts beside an exact one,
    unless the whole column matches another kind.
    """
    by_kind = _match_by_kind(left, right)
    fully_matched_kinds = {
        kind_matches.left_kind for kind_matches in by_kind if len(kind_matches.pairs) == len(left)
    }
    candidates: list[set[int]] = [set() for _ in left]
    for matches in by_kind:
        is_unlikely = matches.left_kind in fully_matched_kinds and len(matches) < len(left)
        possible = {index: {other} for index, other in matches.pairs.items()} | matches.ambiguous
        for index, others in possible.items():
            typed_id = left[index][matches.left_kind]
            exact = {other for other in others if right[other][matches.right_kind] == typed_id}
            candidates[index] |= exact if is_unlikely else others
    return candidates
