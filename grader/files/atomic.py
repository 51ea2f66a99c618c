"""Writes a file so that readers see either its old or its new content."""

import os
from pathlib import Path


def write_atomically(path: Path, data: bytes) -> None:
    """Replace the file at `path` with `data`, so that it is never seen partly written."""
    temporary_path = path.with_name(f".{path.name}.part")
    try:
        temporary_path.write_bytes(data)
        os.replace(temporary_path, path)
    finally:
        temporary_path.unlink(missing_ok=True)
