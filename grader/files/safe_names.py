"""Derives file names that are valid and distinct on every system."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from grader.model.digests import compute_short_digest

_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.I)  # on Windows
MAX_STEM_BYTES = 200


def sanitize_name(name: str) -> str:
    """Replace path separators, control characters and a leading dot in `name` with hyphens."""
    name = "".join(c if c.isprintable() or unicodedata.category(c) == "Zs" else "-" for c in name)
    return re.sub(r"[/\\]|^\.", "-", name)


def _fold_name(name: str) -> str:
    """Return a key that is equal for names that a case-insensitive file system treats as one."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).upper().casefold())


def _make_safe_stem(identifier: str) -> str:
    stem = re.sub(r'[:*?"<>|]|[^\S ]', "-", sanitize_name(identifier))
    stem = stem.encode()[:MAX_STEM_BYTES].decode(errors="ignore")
    return f"_{stem}" if _RESERVED.match(stem) or not stem else stem


def make_file_stems(ids: Iterable[str]) -> dict[str, str]:
    """Return a distinct file stem for each of `ids`.

    The stem is the id itself if that is safe, and otherwise the sanitized id with a digest.
    """
    stems = {identifier: _make_safe_stem(identifier) for identifier in ids}
    changed = {identifier for identifier, stem in stems.items() if stem != identifier}
    while True:
        stems |= {
            identifier: f"{stems[identifier]}-{compute_short_digest(identifier)[:8]}"
            for identifier in changed
        }
        counts = Counter(map(_fold_name, stems.values()))
        changed = {identifier for identifier, stem in stems.items() if counts[_fold_name(stem)] > 1}
        if not changed:
            return stems
