"""Runs tasks in local worker processes, with a bounded number in flight.

`ProcessPoolExecutor` is unsuitable: its workers share one pipe, so a worker that is killed while it
sends hangs the pool, and one that dies fails the other workers' tasks. Futures are too: Ctrl-C
in `concurrent.futures.wait` can leave their locks held, which a `SimpleQueue` cannot.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from itertools import chain, islice
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from grader.model.errors import GraderError

type Tasks[Tag] = Iterable[tuple[Tag, tuple[Any, ...]]]
MAX_ATTEMPTS = 2


def count_usable_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _raise_workers_killed(*_arguments: Any) -> Any:
    raise GraderError("Workers keep being killed: free some memory, and run the command again.")


def map_in_processes[Out, Tag](
    function: Callable[..., Out],
    tasks: Tasks[Tag],
    jobs: int | None,
    create_initializer: Callable[[], Callable[[], None]] | None = None,
    fallback: Callable[..., Out] = _raise_workers_killed,
) -> Generator[tuple[Tag, Out]]:
    """Call `function` with each task's arguments, and yield its tag and result as it finishes.

    `tasks` is consumed lazily. If there are several workers, `create_initializer` is called once,
    and each worker first calls its result. `fallback` replaces `function` for a task whose worker
    is killed `MAX_ATTEMPTS` times.
    """
    tasks = iter(tasks)
    first_tasks = list(islice(tasks, jobs or count_usable_cpus()))
    tasks = chain(first_tasks, tasks)
    if len(first_tasks) < 2:
        yield from ((tag, function(*arguments)) for tag, arguments in tasks)
        return
    initializer = create_initializer() if create_initializer else None
    workers = [_Worker(function, initializer) for _ in first_tasks]
    requests: SimpleQueue[Any] = SimpleQueue()
    replies: SimpleQueue[Any] = SimpleQueue()
    threads = [
        threading.Thread(target=worker.serve, args=(requests, replies), daemon=True)
        for worker in workers
    ]
    in_flight_count = 0
    try:
        for thread in threads:
            thread.start()
        while True:
            for task in islice(tasks, 3 * len(workers) - in_flight_count):
                in_flight_count += 1
                requests.put(task)
            if not in_flight_count:
                break
            (tag, arguments), result, error = replies.get()
            in_flight_count -= 1
            if isinstance(error, _WorkerKilled):
                result = fallback(*arguments)
            elif error:
                raise error
            yield tag, result
    finally:
        for worker in workers:
            if in_flight_count:
                worker.kill()
            requests.put(None)
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()
        for worker in workers:
            worker.close()


class _WorkerKilled(Exception):
    """A task's worker died on every attempt, or was killed by the pool."""


class _Worker:
    """A process with its own pipe, which is restarted if it dies."""

    def __init__(
        self, function: Callable[..., Any], initializer: Callable[[], None] | None
    ) -> None:
        self._function, self._initializer = function, initializer
        self._lock = threading.Lock()
        self._should_restart = True
        self._start()

    def _start(self) -> None:
        # Spawned, because a forked worker would share the parent's lock and its open store.
        context = multiprocessing.get_context("spawn")
        self._pipe, worker_pipe = context.Pipe()
        self._process = context.Process(
            target=_run_worker, args=(worker_pipe, self._function, self._initializer)
        )
        with worker_pipe:
            self._process.start()

    def serve(self, requests: SimpleQueue[Any], replies: SimpleQueue[Any]) -> None:
        """Put `(task, result, exception)` in `replies` for each task in `requests`, until None."""
        while task := requests.get():
            try:
                replies.put((task, self._call(task[1]), None))
            except BaseException as error:  # or the main thread would wait for ever
                replies.put((task, None, error))

    def _call(self, arguments: tuple[Any, ...]) -> Any:
        """Return the result of the function on `arguments`, and retry if the process dies."""
        for _attempt in range(MAX_ATTEMPTS):
            try:
                self._pipe.send(arguments)
                result, error = self._pipe.recv()
            except (EOFError, OSError):
                with self._lock:
                    if not self._should_restart:
                        break
                    self.close()
                    self._start()
                continue
            if error:
                raise error
            return result
        raise _WorkerKilled

    def kill(self) -> None:
        with self._lock:
            self._should_restart = False
            self._process.kill()

    def close(self) -> None:
        self._pipe.close()
        self._process.join()


def _run_worker(
    pipe: Connection, function: Callable[..., Any], initializer: Callable[[], None] | None
) -> None:
    """Call `function` with each tuple from `pipe`, and send back (result, exception)."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if initializer:
        initializer()
    with suppress(EOFError, ConnectionError):
        while True:
            arguments = pipe.recv()
            reply: tuple[Any, Exception | None]
            try:
                reply = function(*arguments), None
            except Exception as error:
                reply = None, error
            pipe.send(reply)


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
