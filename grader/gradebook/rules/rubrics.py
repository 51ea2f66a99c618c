"""Assigns stable ids to rubric criteria, which a course identifies only by their text."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from grader.gradebook.records import Criterion
from grader.model.digests import compute_short_digest


def hash_criterion(text: str) -> str:
    """Return a digest of `text` that ignores its first capital, spacing and a final full stop."""
    text = " ".join(text.split()).removesuffix(".")
    return compute_short_digest(text[:1].lower() + text[1:])[:8]


def assign_criterion_ids(
    criteria: Mapping[str, float], previous: Sequence[Criterion] = ()
) -> list[Criterion]:
    """Return `criteria`, given as points by text, with the ids of their `previous` versions.

    A reworded criterion keeps its id, and so stays selected. That match can be wrong, so new
    wording also flags the manual grades that predate it.
    """
    digests = {hash_criterion(text) for text in criteria}
    ids_by_digest = {hash_criterion(criterion.text): criterion.id for criterion in previous}
    removed_ids_by_text = {
        criterion.text: criterion.id
        for criterion in previous
        if hash_criterion(criterion.text) not in digests
    }
    used_ids = {criterion.id for criterion in previous}
    identified = []
    for text, points in criteria.items():
        if hash_criterion(text) in ids_by_digest:
            criterion_id = ids_by_digest.pop(hash_criterion(text))
        elif similar := get_close_matches(text, removed_ids_by_text, 1):
            criterion_id = removed_ids_by_text.pop(similar[0])
        else:
            # Derived from the text, so that a store and its format 1 bundles get the same ids.
            criterion_id = hash_criterion(text)
            while criterion_id in used_ids:
                criterion_id = hash_criterion(criterion_id)
        used_ids.add(criterion_id)
        identified.append(Criterion(criterion_id, text, points))
    return identified
