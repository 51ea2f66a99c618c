"""Starts a fresh interpreter for student code, with a controlled environment and `sys.path`."""

import json
import os
import subprocess
import sys
import tempfile
import zlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from grader.runtime.threads import SINGLE_THREAD_ENVIRONMENT
from grader.sandbox.paths import ENGINE_DIRECTORY, list_library_paths

_INHERITED_VARIABLES = (
    "SYSTEMROOT",
    "WINDIR",
    "LD_LIBRARY_PATH",
    "OPENBLAS_CORETYPE",
    "OPENBLAS_L2_SIZE",
)
_FIXED_VARIABLES = {
    "PATH": os.defpath,
    "USER": "student",
    "JOBLIB_MULTIPROCESSING": "0",
    "MALLOC_ARENA_MAX": "1",  # each further arena reserves 64 MiB of the address space
    "PYTHONBREAKPOINT": "0",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "MPLBACKEND": "module://grader.child.matplotlib_backend",
}
# The engine's parent directory may be a checkout, so it is on the path only during the import.
_BOOTSTRAP_SOURCE = """import json, sys
parent, *libraries = json.loads(sys.argv.pop(1))
sys.path[:] = [parent, *libraries]
import grader
sys.path[:] = libraries
from grader.child.main import main
main()"""


@cache
def ensure_font_cache() -> str:
    """Return a matplotlib config directory with a font list, which sandboxed code cannot build."""
    spec = find_spec("matplotlib")
    origin = Path(spec.origin) if spec and spec.origin else Path(sys.executable)
    checksum = zlib.crc32(f"{origin}{origin.stat().st_mtime}".encode())
    directory = user_cache_path("svm-grader") / f"matplotlib-{checksum:x}"
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError:  # no writable cache directory
        directory = Path(tempfile.mkdtemp(prefix="grader-fonts-"))
    if not any(directory.glob("fontlist*.json")):
        command = [sys.executable, "-P", "-c", "import matplotlib.font_manager"]
        variables = {**os.environ, "MPLCONFIGDIR": str(directory)}
        subprocess.run(command, env=variables, capture_output=True, check=False)
    return str(directory)


def start_interpreter(
    settings: dict[str, Any], home_directory: str, **popen_options: Any
) -> "subprocess.Popen[bytes]":
    """Start `child/main.py` in `home_directory`, and pass it `settings` as JSON."""
    variables = {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ}
    variables |= (
        _FIXED_VARIABLES | SINGLE_THREAD_ENVIRONMENT | {"MPLCONFIGDIR": ensure_font_cache()}
    )
    variables |= {"HOME": home_directory, "USERPROFILE": home_directory}
    path = json.dumps([str(ENGINE_DIRECTORY.parent), *list_library_paths()])
    command = [sys.executable, "-P", "-c", _BOOTSTRAP_SOURCE, path, json.dumps(settings)]
    return subprocess.Popen(command, env=variables, cwd=home_directory, **popen_options)
