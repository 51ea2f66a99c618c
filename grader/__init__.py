"""An autograder for numerical coursework: the names in `interactive.py` and `api.py`.

They load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from grader.api import *  # noqa: F403
    from grader.interactive import (
        arguments as arguments,
        check as check,
        check_saved as check_saved,
        copy_data as copy_data,
    )

_FOR_STUDENTS = ["arguments", "check", "check_saved", "copy_data"]


def __getattr__(name: str) -> object:
    if name == "__all__":
        return __dir__()
    if name in _FOR_STUDENTS:
        return getattr(import_module("grader.interactive"), name)
    if not name.startswith("_") and name in __dir__():
        return getattr(import_module("grader.api"), name)
    raise AttributeError(f"module 'grader' has no attribute {name!r}")


def __dir__() -> list[str]:
    names = [name for name in vars(import_module("grader.api")) if name[0].isalpha()]
    return sorted([*names, *_FOR_STUDENTS])
