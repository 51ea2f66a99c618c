"""The same five functions and cases, set up for nbgrader and for Otter-Grader."""

import os
import pprint
import sys
from functools import cache
from pathlib import Path
from typing import Any

import nbformat
import numpy as np
from nbformat import v4

from benchmarks.classes import CORE, KERNEL
from benchmarks.measure import Cost, measure_command
from grader.answer_key.sheet_key import SheetKey
from grader.compare.components import flatten_numbers
from grader.course.loader import Course

PEERS = Path(os.environ.get("PEERS", Path(__file__).parents[1] / ".peers"))
_TEST = """import numpy as np
for arguments, expected in {cases}:
    got = {name}(*[np.array(a) if isinstance(a, list) else a for a in arguments])
    got = np.hstack(got) if isinstance(got, tuple) and np.ndim(got[0]) < 2 else got
    got = np.hstack([np.ravel(part) for part in got]) if isinstance(got, tuple) else np.ravel(got)
    assert np.allclose(got, expected, rtol=0.02, atol=0.02)"""


@cache
def find_peer_executable(name: str) -> Path:
    """Return the path of the command `name`, installing the peers on first use.

    rfc3987-syntax is removed, because it slows their imports.
    """
    if not PEERS.exists():
        measure_command(sys.executable, "-m", "venv", PEERS)
        packages = "nbgrader", "otter-grader", "numpy", "scipy", "matplotlib", "scikit-learn"
        measure_command(PEERS / "bin/pip", "install", *packages)
        measure_command(PEERS / "bin/pip", "uninstall", "--yes", "rfc3987-syntax")
    return PEERS / "bin" / name


def run_peer(name: str, *arguments: object, cwd: Path) -> Cost:
    path = f"{find_peer_executable(name).parent}:{os.environ['PATH']}"
    return measure_command(
        find_peer_executable(name), *arguments, cwd=cwd, env={**os.environ, "PATH": path}
    )


@cache
def _build_test_source(name: str) -> str:
    course = Course()
    sheet = course.get_sheet("ps4")
    cases = [
        (
            [np.asarray(argument).tolist() for argument in case.arguments],
            flatten_numbers(case.expected).tolist(),
        )
        for case in SheetKey(course, sheet, 0, False).get_item_key(sheet.items[name]).cases[:20]
    ]
    return _TEST.format(name=name, cases=cases)


def _append_test_cells(notebook: Any) -> Any:
    cells = list(notebook.cells)
    for name in CORE:
        settings = {"grade": True, "grade_id": name, "points": 3, "locked": True, "solution": False}
        metadata = {"nbgrader": {**settings, "schema_version": 3, "task": False}}
        cells.append(v4.new_code_cell(_build_test_source(name), metadata=metadata))
    return v4.new_notebook(cells=cells, metadata=KERNEL)


def run_nbgrader(directory: Path, notebooks: list[Path]) -> Cost:
    """Return the cost of `nbgrader autograde` on `notebooks`, without its feedback pages."""
    (directory / "source/ps4").mkdir(parents=True)
    nbformat.write(
        _append_test_cells(nbformat.read(notebooks[0], 4)), directory / "source/ps4/hw.ipynb"
    )
    run_peer("nbgrader", "generate_assignment", "ps4", cwd=directory)
    tests = nbformat.read(directory / "release/ps4/hw.ipynb", 4).cells[-len(CORE) :]
    for path in notebooks:
        work = nbformat.read(path, 4)
        work.cells += tests
        (directory / "submitted" / path.stem / "ps4").mkdir(parents=True)
        nbformat.write(work, directory / "submitted" / path.stem / "ps4/hw.ipynb")
    cost = run_peer("nbgrader", "autograde", "ps4", cwd=directory)
    run_peer("nbgrader", "export", cwd=directory)
    return cost


def write_otter_tests(directory: Path) -> None:
    (directory / "tests").mkdir(parents=True)
    for name in CORE:
        first, loop, *body = _build_test_source(name).splitlines()
        doctest = "\n".join([f">>> {first}", f">>> {loop}", *(f"... {line}" for line in body)])
        suite = {"cases": [{"code": doctest, "hidden": False}], "type": "doctest"}
        test = pprint.pformat({"name": name, "points": 3, "suites": [suite]})
        (directory / f"tests/{name}.py").write_text(f"OK_FORMAT = True\ntest = {test}\n")
