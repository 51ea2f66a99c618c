"""Copies a shared data file, which is a link to a read-only one, when code opens it to write."""

import os
import shutil
import sys
from typing import Any


def copy_shared_files_on_write(shared_directory: str) -> None:
    """Watch this process's calls of `open` for links into `shared_directory`."""

    def replace_link(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not (arguments[2] or 0) & (os.O_WRONLY | os.O_RDWR):
            return
        path, _, flags = arguments
        if isinstance(path, int) or not os.path.islink(path):
            return
        target = os.fsdecode(os.readlink(path))
        if os.path.dirname(target) == shared_directory:
            os.remove(path)
            if not flags & os.O_TRUNC:
                shutil.copyfile(target, path)

    sys.addaudithook(replace_link)
