"""Encrypts a value's labels for a student copy, with a key derived from the value's entries.

A labelled answer must be reordered before it is hashed, but the labels and their order are secret.
So the key depends only on the sorted entries, which a right answer has in any row order. A second
`AnswerHash` in label order would not do: matching its offsets to the first's reveals the order.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import sha256, shake_256
from typing import Any

from grader.coercion.arrays import NDArray
from grader.coercion.conditions import Wrong
from grader.compare.answer_hashes import iter_candidate_tolerances, split_leaves
from grader.compare.comparisons import Comparison
from grader.model.answer_key import EncryptedLabels
from grader.runtime.lazy import np

CELL_WIDTH = 8  # in tolerances, so that a one-bit shift keeps an entry two from a cell's boundary
BLOCK_BYTES = 256  # padding hides the labels' lengths


def _iter_sorted_positions(answer: Any, comparison: Comparison) -> Iterator[tuple[bytes, NDArray]]:
    """Yield, for each candidate grid, what must match exactly and the sorted entries in cells."""
    for candidate in comparison.iter_unordered_candidates(answer):
        _, texts, arrays = split_leaves(candidate, comparison)
        entries = np.sort(abs(np.concatenate([np.empty(0), *arrays])))
        grids = iter_candidate_tolerances(arrays, comparison)
        for tolerance in dict.fromkeys(max(grid, default=0) for grid in grids):
            exact = f"{sorted(texts)!r} {tolerance:.6g}".encode(errors="replace")
            if tolerance:
                yield exact, entries / (CELL_WIDTH * tolerance)
            else:
                yield exact + entries.astype("<f8").tobytes(), np.empty(0)


def _derive_key(salt: bytes, exact: bytes, positions: NDArray, shifts: bytes) -> bytes:
    cells = np.round(positions - np.frombuffer(shifts, np.uint8) / 2) + 0.0
    return sha256(salt + b"labels" + exact + cells.astype("<f8").tobytes()).digest()


def _apply_keystream(key: bytes, data: bytes) -> bytes:
    return bytes(a ^ b for a, b in zip(data, shake_256(key).digest(len(data)), strict=True))


def encrypt_labels(
    labels: Any, answer: Any, comparison: Comparison, salt: bytes
) -> EncryptedLabels:
    """Return `labels`, encrypted so that `answer` in any order decrypts them."""
    exact, positions = next(_iter_sorted_positions(answer, comparison))
    shifts = (np.round(2 * positions) % 2).astype(np.uint8).tobytes()
    key = _derive_key(salt, exact, positions, shifts)
    plaintext = json.dumps(labels).encode()
    plaintext += b" " * (-len(plaintext) % BLOCK_BYTES)
    return EncryptedLabels(salt, shifts, sha256(key).digest(), _apply_keystream(key, plaintext))


def decrypt_labels(
    answer: Any, comparison: Comparison, encrypted: Sequence[EncryptedLabels]
) -> Any:
    """Return the labels from the first of `encrypted` that `answer` decrypts, or None."""
    with suppress(Wrong):
        for exact, positions in _iter_sorted_positions(answer, comparison):
            for entry in (entry for entry in encrypted if len(entry.shifts) == len(positions)):
                key = _derive_key(entry.salt, exact, positions, entry.shifts)
                if sha256(key).digest() == entry.key_digest:
                    return json.loads(_apply_keystream(key, entry.ciphertext))
    return None
