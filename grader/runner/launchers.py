"""Chooses how processes for student code are started on this system."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from grader.runner.fork_client import TreeAddress
from grader.runner.forking import ForkingLauncher
from grader.runner.launcher_protocol import Launcher as Launcher


def can_fork() -> bool:
    return sys.platform == "linux" and hasattr(os, "fork") and not os.environ.get("GRADER_PORTABLE")


def start_launcher(
    secrets: Iterable[Path],
    *,
    warm: bool = False,
    sandbox: bool = True,
    user: str = "",
    shared_tree: TreeAddress | None = None,
) -> Launcher:
    """Return this system's launcher, without waiting for its processes to be ready.

    `secrets` are paths that student code must not read. `warm` is whether the launcher will serve
    many submissions, and `shared_tree` is another process's tree to fork from.
    """
    if can_fork():
        return ForkingLauncher(secrets, warm, sandbox, user, shared_tree)
    from grader.runner.spawning import SpawningLauncher

    return SpawningLauncher(warm)
