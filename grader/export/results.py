"""Opens a class's results for an export, and locates the course that they were graded on."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from grader.course.roots import get_default_root
from grader.gradebook.publishing import PUBLISHED_FILE_NAMES
from grader.gradebook.records import Setup
from grader.gradebook.storage.connection import lock_results, open_store, resolve_store_path
from grader.gradebook.storage.read_only import copy_if_read_only
from grader.gradebook.storage.store import Store
from grader.model.errors import GraderError


@contextmanager
def open_finished_results(results_directory: Path, output_path: Path) -> Iterator[Store]:
    """Open and lock the store in `results_directory`.

    Raises `GraderError` for a bundle, an unfinished batch, or an `output_path` among the results.
    """
    store_path = resolve_store_path(results_directory)
    reserved_names = store_path.name, *PUBLISHED_FILE_NAMES
    if output_path.resolve() in (store_path.with_name(name).resolve() for name in reserved_names):
        raise GraderError(f"{output_path} is part of the results: choose another --out.")
    with copy_if_read_only(results_directory) as location, open_store(location) as store:
        if store.load_setup().pack:
            raise GraderError(
                f"{results_directory} is a pack: merge it into the results, and export those."
            )
        with lock_results(store.path.parent):
            if source := store.load_batch_progress().unfinished_source:
                raise GraderError(
                    f"The batch of {source} did not finish, so these grades may be out of date: "
                    "run `grade batch` on it again."
                )
            yield store


def find_course_root(setup: Setup) -> Path:
    """Return the directory or notebook of the course of `setup`, or raise `GraderError`."""
    advice = "give it with --course PATH"
    if setup.course_uri is None:
        raise GraderError(f"The results of {setup.sheet} do not record their course: {advice}.")
    root = Path.from_uri(setup.course_uri) if setup.course_uri else get_default_root()
    if not root.exists():
        raise GraderError(
            f"{setup.sheet} was graded on the course in {root}, which is gone: {advice}."
        )
    return root.resolve()
