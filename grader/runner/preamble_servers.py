"""Fork servers that have run a notebook's set-up cells. Linux only."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec import msgpack

from grader.model.limits import Limits
from grader.model.protocol import Preamble, PreamblePlan
from grader.runner.fork_client import ForkServerClient, TreeAddress
from grader.runner.staging import copy_files
from grader.runtime.libraries import Libraries
from grader.sandbox.scratch import remove_tree

MAX_STARTS = 8  # each runs the cells, and keeps their data in memory
_Key = tuple[Libraries, Limits, tuple[tuple[bytes, ...], ...]]


class PreambleServers:
    """Starts a server for each distinct preamble, with as many of its cells as can be shared.

    A server's children all get one path as their scratch directory, which a cell may have stored.
    `connect` starts a server from its libraries and the path of its `PreamblePlan`.
    """

    def __init__(self, connect: Callable[[Libraries, str], ForkServerClient]) -> None:
        self._connect = connect
        self._directories: dict[_Key, str] = {}  # "" where no cell can be shared
        self._files: dict[_Key, object] = {}
        self.by_directory: dict[str, ForkServerClient] = {}

    def create_directory(
        self, libraries: Libraries, preamble: Preamble, limits: Limits, tree: TreeAddress
    ) -> str:
        """Return the new scratch directory of a child that starts after `preamble`, or ""."""
        key = libraries, limits, tuple(tuple(own.code for own in cell) for cell in preamble.cells)
        if key not in self._directories and len(self._directories) < MAX_STARTS:
            self._files[key] = preamble.files
            self._directories[key] = self._start_server(libraries, preamble, limits, tree)
        directory = self._directories.get(key, "")
        if directory in self.by_directory and self._files[key] == preamble.files:
            with suppress(FileExistsError):  # in use, or not fully removed
                os.mkdir(directory, 0o700)
                return directory
        return ""

    def _start_server(
        self, libraries: Libraries, preamble: Preamble, limits: Limits, tree: TreeAddress
    ) -> str:
        cells = preamble.cells
        while cells:
            parent = Path(tempfile.mkdtemp(dir=tree.scratch_directory))
            (directory := parent / "scratch").mkdir()
            submission_directory = copy_files(preamble.files, str(directory), tree.shared_directory)
            plan = PreamblePlan(str(directory), submission_directory, cells, limits)
            (parent / "plan").write_bytes(msgpack.encode(plan))
            server = self._connect(libraries, str(parent / "plan"))
            shared_count = server.count_shared_cells(len(cells))
            remove_tree(str(directory))
            if shared_count == len(cells):
                self.by_directory[str(directory)] = server
                return str(directory)
            server.close()
            cells = cells[:shared_count]
        return ""

    def close(self) -> None:
        self._directories.clear()
        while self.by_directory:
            self.by_directory.popitem()[1].close()
