"""Copies a submission's files into the scratch directory of its process."""

import errno
import os
import shutil
from pathlib import Path
from uuid import uuid4

from grader.model.submission import Files, SharedFile
from grader.runner.launcher_protocol import Launcher

# A file whose name is invalid or taken on this system is skipped. Any other error is raised.
_INVALID_NAME_ERRNOS = (errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ, errno.ENOENT)
_NAME_CONFLICT_ERRNOS = (errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.EACCES)


def copy_files(files: Files, scratch_directory: str, shared_directory: str) -> str:
    """Write `files` under `scratch_directory`, with its owner, and return their directory.

    With a `shared_directory`, each `SharedFile` is written there once, and linked to.
    """
    directory = Path(scratch_directory, "submission")
    directory.mkdir()
    for name, file in files.items():
        try:
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            if shared_directory and isinstance(file, SharedFile):
                (directory / name).symlink_to(_write_shared_file(file, shared_directory))
            else:
                (directory / name).write_bytes(file.data)
        except OSError as error:
            if error.errno not in (*_INVALID_NAME_ERRNOS, *_NAME_CONFLICT_ERRNOS):
                raise
    owner_uid = os.stat(scratch_directory).st_uid
    if owner_uid != directory.stat().st_uid:
        for path in Path(scratch_directory).rglob("*"):
            shutil.chown(path, owner_uid, follow_symlinks=False)
    return str(directory)


def choose_shared_directory(files: Files, launcher: Launcher) -> str:
    """Return where to share the large ones of `files`, or "" if nothing can protect them there."""
    has_shared_file = any(isinstance(file, SharedFile) for file in files.values())
    return launcher.shared_directory if has_shared_file and launcher.is_sandboxed else ""


def _write_shared_file(file: SharedFile, shared_directory: str) -> Path:
    path = Path(shared_directory, file.digest)
    if not path.exists():
        # Workers may write it at once, so each renames a complete file of its own.
        partial_path = path.with_suffix(f".{uuid4().hex}")
        partial_path.write_bytes(file.data)
        partial_path.chmod(0o644)
        partial_path.replace(path)
    return path
