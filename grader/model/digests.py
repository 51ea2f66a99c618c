"""Digests that identify stored values."""

from hashlib import sha256


def compute_short_digest(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:16]
