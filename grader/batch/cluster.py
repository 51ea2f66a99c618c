"""Runs `grade_files` on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from grader.batch.scheduler import require_private_scheduler
from grader.batch.worker import GradedSubmission, grade_files, list_environment_versions
from grader.course.packages import DEFAULT_PACKAGES, get_distribution_name
from grader.model.errors import GraderError
from grader.runner.worker_pool import Tasks


def _list_version_mismatches(
    local_versions: Iterable[str], worker_versions: Iterable[str], packages: Iterable[str]
) -> list[str]:
    """Return the `local_versions` that affect grades and are not among `worker_versions`.

    Other packages are ignored, since they vary with each machine's system and other uses.
    """
    relevant_names = {"python", "grader", "msgspec", "clarabel"}
    relevant_names |= {
        get_distribution_name(package).lower().replace("-", "_")
        for package in (*DEFAULT_PACKAGES, *packages)
    }
    return sorted(
        version
        for version in {*local_versions} - {*worker_versions}
        if version.rpartition("-")[0] in relevant_names
    )


def _grade_if_compatible(
    local_versions: tuple[str, ...], packages: list[str], *arguments: Any
) -> GradedSubmission | None:
    """Call `grade_files`, or return None if this worker's packages differ from `local_versions`.

    A worker may join at any time, so each task checks the one that it runs on.
    """
    return (
        None
        if _list_version_mismatches(local_versions, list_environment_versions(), packages)
        else grade_files(*arguments)
    )


def _find_compatible_workers(
    client: Any, packages: list[str], rejected: set[str], log: Callable[[str], None]
) -> list[str]:
    """Return the addresses of workers with this machine's packages, and add others to `rejected`.

    Each rejection is logged once. Raises `GraderError` if no worker is compatible.
    """

    # Pickled by value, so it runs even where the grader is not installed.
    def list_worker_versions() -> tuple[str, ...]:
        from grader.batch.worker import list_environment_versions

        return list_environment_versions()

    compatible = []
    for address, worker_versions in client.run(list_worker_versions, on_error="return").items():
        if isinstance(worker_versions, Exception):
            reason = "svm-grader does not run there"
        elif differences := _list_version_mismatches(
            list_environment_versions(), worker_versions, packages
        ):
            reason = f"it lacks {', '.join(differences[:6])}"
        else:
            compatible.append(address)
            continue
        if address not in rejected:
            rejected.add(address)
            log(f"Worker {address} is refused: {reason}.")
    if not compatible:
        raise GraderError("The cluster has no worker with this machine's packages: start one.")
    return compatible


def grade_on_cluster[Tag](
    address: str,
    packages: list[str],
    tasks: Tasks[Tag],
    log: Callable[[str], None],
    on_worker_killed: Callable[..., GradedSubmission],
    allow_insecure: bool,
) -> Iterator[tuple[Tag, GradedSubmission]]:
    """Run `tasks` on the scheduler at `address`, and yield each tag and result when it is ready.

    `on_worker_killed` supplies the result of a task that keeps killing its worker.
    """
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError as error:
        raise GraderError("--scheduler needs Dask: pip install 'svm-grader[cluster]'.") from error
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise GraderError(f"No Dask scheduler answers at {address}.") from error
    except TypeError as error:  # what Dask raises for a tls:// address without certificates
        raise GraderError(
            f"{address} needs certificates: set distributed.comm.tls in Dask's configuration."
        ) from error
    with client:
        if not allow_insecure:  # a scheduler that answers on loopback may listen on the network too
            require_private_scheduler(client.scheduler_info()["address"])
        rejected: set[str] = set()
        workers = _find_compatible_workers(client, packages, rejected, log)
        max_running_tasks = 2 * sum(client.nthreads().values())
        tasks = iter(tasks)
        running: dict[Any, tuple[Tag, tuple[Any, ...]]] = {}
        finished = as_completed()

        def submit_task(task: tuple[Tag, tuple[Any, ...]]) -> None:
            # Tasks are pinned only once a worker is rejected, so that a replacement can otherwise
            # take a dead worker's tasks.
            placement = {"workers": workers} if rejected else {}
            future = client.submit(
                _grade_if_compatible,
                list_environment_versions(),
                packages,
                *task[1],
                pure=False,
                **placement,
            )
            running[future] = task
            finished.add(future)

        for task in islice(tasks, max_running_tasks):
            submit_task(task)
        for future in finished:
            task = running.pop(future)
            try:
                graded = future.result()
            except ModuleNotFoundError:
                graded = None
            except KilledWorker:  # Dask has tried it on several workers by now
                graded = on_worker_killed(*task[1])
            if graded is None:
                workers = _find_compatible_workers(client, packages, rejected, log)
                submit_task(task)
                continue
            yield task[0], graded
            for task in islice(tasks, 1):
                submit_task(task)
