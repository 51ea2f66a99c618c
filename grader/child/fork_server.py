"""A tree of processes with preloaded libraries, from which children are forked. Linux only.

Each branch has imported one more library, and a request is routed down the branches that it names.
There it gets its own fork server, which forks a sandboxed child for each submission.
"""

import json
import os
import signal
import socket
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from msgspec import msgpack

from grader.child.preamble import PreambleState, run_preamble
from grader.child.preload import preload_library
from grader.child.session import receive_plan, serve_plan
from grader.evaluation import runtime_patches
from grader.evaluation.clock import CpuClock
from grader.model.limits import MIB
from grader.model.protocol import PreamblePlan
from grader.serialization.frames import Channel

assert sys.platform == "linux"

from grader.sandbox.confinement import Sandbox  # noqa: E402  # which mypy sees only on Linux

MAX_REQUEST_BYTES = 65536


def route_requests(requests: socket.socket) -> None:
    """Forward each request to the branch for its next library, or start its fork server here.

    Return once `requests` is closed and all descendants have exited.
    """
    branches: dict[str, socket.socket] = {}
    while True:
        message, descriptors, _, _ = socket.recv_fds(requests, MAX_REQUEST_BYTES, 1)
        if not message:
            break
        request = json.loads(message)
        with socket.socket(fileno=descriptors[0]) as control:
            inherited_sockets = [requests, *branches.values()]
            if not request["libraries"]:
                _start_fork_server(control, request, inherited_sockets)
                continue
            library = request["libraries"].pop(0)
            if library not in branches:
                branches[library] = _start_branch(
                    library, request["reused"], [*inherited_sockets, control]
                )
            try:
                socket.send_fds(branches[library], [json.dumps(request).encode()], descriptors)
            except ConnectionError:  # it was killed; the runner's retry starts a new one
                branches.pop(library).close()
    for branch in branches.values():
        branch.close()
    with suppress(ChildProcessError):
        while True:
            os.wait()


def _start_branch(
    library: str, is_reused: bool, inherited_sockets: list[socket.socket]
) -> socket.socket:
    """Fork a process that preloads `library` and routes requests. Return the socket to it."""
    parent_socket, child_socket = socket.socketpair(type=socket.SOCK_SEQPACKET)
    if os.fork():
        child_socket.close()
        return parent_socket
    try:
        for inherited_socket in (parent_socket, *inherited_sockets):
            inherited_socket.close()
        preload_library(library, is_reused)
        route_requests(child_socket)
    finally:
        os._exit(0)


def _start_fork_server(
    control: socket.socket, request: dict[str, Any], inherited_sockets: list[socket.socket]
) -> None:
    """Fork a server that answers fork requests on `control`. Only the parent returns."""
    if os.fork():
        return
    try:
        for inherited_socket in inherited_sockets:
            inherited_socket.close()
        _serve_fork_requests(control, Sandbox(**request["sandbox"]), request["preamble"])
    finally:
        os._exit(0)


def _serve_fork_requests(control: socket.socket, sandbox: Sandbox, preamble_path: str) -> None:
    """Fork a child for each message on `control`. Reply with its pid, and later its exit status.

    All possible set-up precedes the fork, since a child copies each page that it writes to.
    """
    runtime_patches.apply_shared_patches(forbids_processes=sandbox.forbids_processes)
    sandbox.limit_server()
    control.send(json.dumps(sandbox.is_complete).encode())
    clock = CpuClock()
    clock.install_signal_handler()
    os.dup2(1, 2)
    preamble = None
    if preamble_path:
        plan = msgpack.decode(Path(preamble_path).read_bytes(), type=PreamblePlan)
        with sandbox.confine_server(os.path.dirname(preamble_path), plan.limits.memory_mib * MIB):
            preamble = run_preamble(plan, partial(control.send, b"1"))
    while True:
        message, descriptors, _, _ = socket.recv_fds(control, MAX_REQUEST_BYTES, 2)
        if not message:
            return
        child_pid = os.fork()
        if not child_pid:
            control.close()
            with open(descriptors[0], "rb") as incoming, open(descriptors[1], "wb") as outgoing:
                _serve_in_sandbox(Channel(incoming, outgoing), sandbox, clock, preamble)
        try:
            for descriptor in descriptors:
                os.close(descriptor)
            control.send(b"%d" % child_pid)
            control.recv(1)  # blocks until the runner releases the child, or exits
        finally:
            status = _kill_and_reap(child_pid)
        control.send(b"%d" % status)
        sandbox.refresh_ruleset()


def _serve_in_sandbox(
    channel: Channel, sandbox: Sandbox, clock: CpuClock, preamble: PreambleState | None
) -> NoReturn:
    plan = receive_plan(channel)
    limits = plan.limits
    has_full_limits = sandbox.enter(
        plan.scratch_directory, limits.memory_mib * MIB, limits.written_mib * MIB
    )
    clock.start_timer()
    serve_plan(plan, channel, clock, sandbox.forbids_processes, has_full_limits, preamble)


def _kill_and_reap(child_pid: int) -> int:
    """Kill the process `child_pid` and its process group, and return its exit code."""
    os.kill(child_pid, signal.SIGKILL)
    with suppress(ProcessLookupError):
        os.killpg(child_pid, signal.SIGKILL)  # its descendants, if no sandbox forbade them
    return os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1])
