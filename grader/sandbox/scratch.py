"""Measures and removes the scratch directory, which student code may leave in any state."""

import os
import shutil
import stat
import subprocess
from contextlib import suppress
from pathlib import Path

ENTRY_SIZE = 4096  # so that a million empty files count too
MIN_FREE_BYTES = 2**16


def is_disk_full(directory: str) -> bool:
    try:
        return shutil.disk_usage(directory).free < MIN_FREE_BYTES
    except OSError:  # unconfined code may have removed it
        return False


def measure_tree_size(root: str, max_bytes: int) -> int:
    """Return the bytes under `root`. Counting stops once it exceeds `max_bytes`."""
    size, queue = 0, [root]
    while queue and size <= max_bytes:
        with suppress(OSError), os.scandir(queue.pop()) as entries:
            for entry in entries:
                size += ENTRY_SIZE + entry.stat(follow_symlinks=False).st_size
                if entry.is_dir(follow_symlinks=False):
                    queue.append(entry.path)
    return size


def remove_tree(root: str) -> bool:
    """Delete `root` whatever its permissions and depth, and return whether it is gone."""
    with suppress(RecursionError):
        shutil.rmtree(root, ignore_errors=True)
    if os.path.exists(root) and os.name == "posix":
        # Directories without permissions, or nested deeper than Python recurses.
        for command in (["chmod", "-R", "u+rwX", root], ["rm", "-rf", root]):
            with suppress(OSError):
                subprocess.run(command, capture_output=True, check=False)
    elif os.path.exists(root):  # Windows does not delete a read-only file
        with suppress(OSError, RecursionError):
            for path in Path(root).rglob("*"):
                path.chmod(stat.S_IWRITE | stat.S_IREAD)
            shutil.rmtree(root, ignore_errors=True)
    return not os.path.exists(root)
