"""The runner's end of the connection to a fork server. Linux only."""

import json
import os
import signal
import socket
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from grader.runner.launcher_protocol import ChildProcess
from grader.serialization.frames import Channel


@dataclass(frozen=True)
class TreeAddress:
    """The request socket and scratch directory through which other processes share a tree."""

    requests: socket.socket
    scratch_directory: str

    @property
    def shared_directory(self) -> str:
        return os.path.join(self.scratch_directory, "shared")


def _send_message(destination: socket.socket, message: object, descriptors: list[int]) -> None:
    if sys.platform != "linux":
        raise NotImplementedError
    socket.send_fds(destination, [json.dumps(message).encode()], descriptors)


class ForkServerClient:
    """A connection to a fork server, which runs one child at a time.

    Requests raise `ConnectionError` once the server has been killed.
    """

    def __init__(self, tree: TreeAddress, request: dict[str, Any]) -> None:
        self.has_child = False
        self._control, server_socket = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with server_socket:
            try:
                _send_message(tree.requests, request, [server_socket.fileno()])
            except OSError:
                self.close()
                raise

    @cached_property
    def is_sandboxed(self) -> bool:
        """Whether the sandbox is complete. It blocks until the server's first message."""
        return bool(self._receive_integer())

    def count_shared_cells(self, cell_count: int) -> int:
        """Wait for the server to run its preamble, and return how many cells it completed."""
        completed_count = 0
        with suppress(ConnectionError):
            while self.is_sandboxed and completed_count < cell_count:
                completed_count += self._receive_integer()
        return completed_count

    def fork_child(self) -> ChildProcess:
        _ = self.is_sandboxed  # consume the first message
        (child_read, runner_write), (runner_read, child_write) = os.pipe(), os.pipe()
        channel = Channel(os.fdopen(runner_read, "rb"), os.fdopen(runner_write, "wb"))
        try:
            _send_message(self._control, "fork", [child_read, child_write])
            child = ChildProcess(self._receive_integer(), channel, self._terminate_child)
            self.has_child = True
            return child
        except OSError:
            channel.close()
            raise
        finally:
            os.close(child_read)
            os.close(child_write)

    def _terminate_child(self) -> int:
        """Have the server kill its current child, and return the child's exit status."""
        if sys.platform != "linux":
            raise NotImplementedError
        self.has_child = False
        with suppress(ConnectionError):
            self._control.send(b".")
            return self._receive_integer()
        return -signal.SIGKILL  # which a child gets when its server dies

    def _receive_integer(self) -> int:
        reply = self._control.recv(64)
        if not reply:
            raise ConnectionError("the fork server closed its control socket")
        return int(json.loads(reply))

    def close(self) -> None:
        self._control.close()
