"""Launches sandboxed processes by forking ones with preloaded libraries. Linux only."""

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from grader.model.limits import Limits
from grader.model.protocol import Preamble
from grader.runner.fork_client import ForkServerClient, TreeAddress
from grader.runner.interpreter import ensure_font_cache, start_interpreter
from grader.runner.launcher_protocol import ChildProcess, create_scratch_directory
from grader.runner.preamble_servers import PreambleServers
from grader.runtime.libraries import MODULES, Libraries
from grader.sandbox.paths import list_library_paths
from grader.sandbox.scratch import remove_tree

# Each request detects at most one killed process on its path, and all of them may be killed.
MAX_REQUEST_ATTEMPTS = len(MODULES) + 3


class ForkServerTree:
    """Owns the tree's root process, which removes the scratch directory if this one is killed."""

    def __init__(self) -> None:
        requests, child_socket = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.address = TreeAddress(requests, create_scratch_directory())
        os.chmod(self.address.scratch_directory, 0o711)  # a child may run as another user
        os.mkdir(self.address.shared_directory)
        os.chmod(self.address.shared_directory, 0o711)
        with child_socket:
            self._process = start_interpreter(
                {"requests": child_socket.fileno()},
                self.address.scratch_directory,
                pass_fds=[child_socket.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )

    def close(self) -> None:
        self.address.requests.close()
        self._process.wait()
        remove_tree(self.address.scratch_directory)


class ForkingLauncher:
    """The `Launcher` that keeps a fork server for each combination of libraries."""

    limits_memory = True

    def __init__(
        self,
        secrets: Iterable[Path],
        is_reused: bool,
        sandbox: bool,
        user: str,
        shared_tree: TreeAddress | None,
    ) -> None:
        self._owned_trees: list[ForkServerTree] = []
        self._tree = shared_tree or self._start_tree()
        self._servers: dict[Libraries, ForkServerClient] = {}
        self._other_servers: dict[Libraries, ForkServerClient] = {}  # for a second child at once
        self._preamble_servers = PreambleServers(self._connect_server)
        self.is_reused, self._user = is_reused, user
        self._has_leftovers = False
        self._readable_paths = [*list_library_paths(), ensure_font_cache()]
        self._sandbox_options = {
            "secrets": [str(path.resolve()) for path in secrets],
            "user": user,
            "enabled": sandbox,
        }

    def _start_tree(self) -> TreeAddress:
        self._owned_trees.append(ForkServerTree())
        return self._owned_trees[-1].address

    @property
    def shared_directory(self) -> str:
        return self._tree.shared_directory

    @cached_property
    def is_sandboxed(self) -> bool:
        return self._wait_for_server(next(iter(self._servers), ())).is_sandboxed

    def prepare(self, libraries: Libraries) -> None:
        if libraries in self._servers:
            return
        try:
            self._servers[libraries] = self._connect_server(libraries)
        except ConnectionError:  # the root was killed
            self._close_servers()
            self._tree = self._start_tree()
            self._servers[libraries] = self._connect_server(libraries)

    def _connect_server(self, libraries: Libraries, preamble_path: str = "") -> ForkServerClient:
        readable = [*self._readable_paths, self.shared_directory]
        sandbox = self._sandbox_options | {"readable": readable}
        request = {"libraries": libraries, "reused": self.is_reused, "sandbox": sandbox}
        return ForkServerClient(self._tree, request | {"preamble": preamble_path})

    def _wait_for_server(self, libraries: Libraries) -> ForkServerClient:
        """Wait for the fork server for `libraries`, and replace it if it was killed."""
        for _attempt in range(MAX_REQUEST_ATTEMPTS):
            self.prepare(libraries)
            try:
                _ = self._servers[libraries].is_sandboxed
                return self._servers[libraries]
            except ConnectionError:
                self._servers.pop(libraries).close()
        raise ConnectionError(f"the fork server exited on each of {MAX_REQUEST_ATTEMPTS} attempts")

    def create_directory(self) -> str:
        directory = tempfile.mkdtemp(dir=self._tree.scratch_directory)
        if self._user:
            shutil.chown(directory, self._user)
        return directory

    def create_warm_directory(
        self, libraries: Libraries, preamble: Preamble, limits: Limits
    ) -> str:
        if preamble.cells and self.is_reused and self.is_sandboxed and not self._user:
            with suppress(OSError):  # only speed depends on it
                servers = self._preamble_servers
                return servers.create_directory(libraries, preamble, limits, self._tree)
        return ""

    def remove_directory(self, directory: str) -> None:
        self._has_leftovers |= not remove_tree(directory)
        servers = [*self._servers.values(), *self._other_servers.values()]
        servers += self._preamble_servers.by_directory.values()
        if self._has_leftovers and not any(server.has_child for server in servers):
            self._close_servers()  # their sandboxes still allow access to what is left

    def launch(self, libraries: Libraries, directory: str = "") -> ChildProcess:
        if warm_server := self._preamble_servers.by_directory.get(directory):
            with suppress(ConnectionError):  # it was killed, so the child runs every cell
                return warm_server.fork_child()
        if libraries in self._servers and self._servers[libraries].has_child:
            busy_server = self._servers.pop(libraries)
            if libraries in self._other_servers:
                self._servers[libraries] = self._other_servers[libraries]
            self._other_servers[libraries] = busy_server
        try:
            return self._wait_for_server(libraries).fork_child()
        except ConnectionError:  # the server was killed while idle
            if dead_server := self._servers.pop(libraries, None):
                dead_server.close()
            return self._wait_for_server(libraries).fork_child()

    def _close_servers(self) -> None:
        self._has_leftovers = False
        self._preamble_servers.close()
        for servers in (self._servers, self._other_servers):
            while servers:
                servers.popitem()[1].close()

    def close(self) -> None:
        self._close_servers()
        while self._owned_trees:
            self._owned_trees.pop().close()
