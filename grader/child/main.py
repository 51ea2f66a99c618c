"""The entry point of the interpreter that the runner starts, which holds nothing secret.

Without fork, it runs one submission itself. On Linux, it is the root of the tree of fork servers.
"""

import gc
import json
import os
import signal
import socket
import sys
import threading
import time
from typing import Any, NoReturn

from grader.child.preload import preload_library
from grader.child.session import receive_plan, serve_plan
from grader.evaluation import runtime_patches
from grader.evaluation.clock import CpuClock
from grader.sandbox.scratch import remove_tree
from grader.serialization.frames import Channel


def main() -> None:
    """Serve one submission or route fork requests, as the JSON in `sys.argv[1]` says."""
    settings = json.loads(sys.argv[1])
    gc.set_threshold(10_000)  # imports are about 10% faster
    if "runner" in settings:
        _serve_one_submission(settings)
    if sys.platform == "linux":
        from grader.child.fork_server import route_requests

        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the runner decides what Ctrl-C ends
        gc.freeze()
        try:
            route_requests(socket.socket(fileno=settings["requests"]))
        finally:
            remove_tree(os.getcwd())
    os._exit(0)


def _serve_one_submission(settings: dict[str, Any]) -> NoReturn:
    """Use stdin and stdout as the channel to the runner, and run one plan without a sandbox."""
    channel = Channel(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    null_descriptor = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(null_descriptor, descriptor)
    threading.Thread(target=_exit_with_runner, args=(settings["runner"],), daemon=True).start()
    for library in settings["libraries"]:
        preload_library(library, is_reused=False)
    runtime_patches.apply_shared_patches(forbids_processes=False)
    with CpuClock().run_polling_thread() as clock:
        serve_plan(receive_plan(channel), channel, clock)


def _exit_with_runner(runner_pid: int) -> None:
    """Exit this process once the process `runner_pid` has ended."""
    import psutil

    while psutil.pid_exists(runner_pid):
        time.sleep(1)
    os._exit(1)
