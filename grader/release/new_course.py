"""Writes the example course or notebook of `grade new`."""

import shutil
from pathlib import Path

from grader.model.errors import GraderError

SCAFFOLD = Path(__file__).with_name("scaffold")
SCAFFOLD_NOTEBOOK = Path(__file__).with_name("templates") / "notebook.ipynb"


def write_course(directory: Path) -> None:
    for entry in SCAFFOLD.iterdir():
        if (directory / entry.name).exists():
            raise GraderError(
                f"{directory / entry.name} exists, and is left as it is: choose another directory."
            )
    shutil.copytree(
        SCAFFOLD, directory, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True
    )


def write_notebook(path: Path) -> None:
    """Write the example notebook to `path`. Raises `GraderError` if `path` exists."""
    content = SCAFFOLD_NOTEBOOK.read_bytes()
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        raise GraderError(f"{path} exists, and is left as it is: choose another name.") from None
