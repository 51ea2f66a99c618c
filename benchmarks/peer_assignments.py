"""An instructor's notebook, released and graded by nbgrader or by Otter-Grader."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
import psutil

from benchmarks.mutants import SolutionCell
from benchmarks.peers import find_peer_executable

_OTTER_TIMEOUT_SECONDS = 60  # Otter has no timeout of its own, and a mutant may not terminate
_NBGRADER_TIMEOUT_SECONDS = 900
_HIDDEN_TESTS = re.compile(r"^[^\n]*BEGIN HIDDEN TESTS.*?END HIDDEN TESTS[^\n]*", re.M | re.S)
_QUOTED_PROMPT = re.compile(r"""^[ \t]*["']{3} *# BEGIN PROMPT.*?# END PROMPT[^\n]*""", re.M | re.S)
_OTTER_DROPPED_LINE = re.compile(r"^.*# (SEED|BEGIN PROMPT|END PROMPT)[ \t]*$", re.M)
_SOLUTION_SUFFIX = re.compile(r" *# ?SOLUTION.*")
_OTTER_CHECK = re.compile(r'grader\.check\("(.+)"\)')
_AUTO_SCORES = """
    SELECT base_cell.name, grade.auto_score FROM grade
    JOIN base_cell ON base_cell.id = grade.cell_id
    JOIN submitted_notebook ON submitted_notebook.id = grade.notebook_id
    JOIN submitted_assignment ON submitted_assignment.id = submitted_notebook.assignment_id
    WHERE submitted_assignment.student_id = ?
"""


class CommandError(Exception):
    """A grader timed out, or produced no result."""


class Points(NamedTuple):
    score: float | None  # None if it is graded manually
    max_score: float
    message: str = ""


def run_command(
    executable: Path, *arguments: object, cwd: Path, timeout_seconds: float
) -> subprocess.CompletedProcess[str]:
    """Run `executable` with its directory first on PATH, which selects the Jupyter kernel."""
    command = [str(executable), *map(str, arguments)]
    environment = {**os.environ, "PATH": f"{executable.parent}{os.pathsep}{os.environ['PATH']}"}
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        process = subprocess.Popen(
            command,
            cwd=cwd,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
        )
        try:
            status = process.wait(timeout_seconds)
        except subprocess.TimeoutExpired:
            # A kernel has its own process group, so killing the command's would miss it.
            for descendant in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    descendant.kill()
            process.kill()
            process.wait()
            raise CommandError(f"{executable.name} timed out after {timeout_seconds} s") from None
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(command, status, stdout.read(), stderr.read())


def _run_peer(name: str, *arguments: object, cwd: Path, timeout_seconds: float) -> None:
    executable = find_peer_executable(name).absolute()
    result = run_command(executable, *arguments, cwd=cwd, timeout_seconds=timeout_seconds)
    if result.returncode:
        raise CommandError(f"{name} {arguments[0]} failed: {result.stderr.strip()[-600:]}")


def _strip_markers(source: str) -> tuple[str, frozenset[int]]:
    """Return `source` without solution markers, and the numbers of the lines that they marked."""
    lines: list[str] = []
    solution_lines = set()
    in_solution = False
    for line in source.split("\n"):
        if "BEGIN SOLUTION" in line or "END SOLUTION" in line:
            in_solution = "BEGIN SOLUTION" in line
            continue
        lines.append(_SOLUTION_SUFFIX.sub("", line))
        if in_solution or lines[-1] != line:
            solution_lines.add(len(lines))
    return "\n".join(lines), frozenset(solution_lines)


@dataclass
class NbgraderAssignment:
    source: Path
    directory: Path

    def generate_starter(self) -> Path:
        shutil.copytree(self.source.parent, self.directory / "source/hw")
        self._run_nbgrader("generate_assignment")
        return self.directory / "release/hw" / self.source.name

    def find_solution_cells(self, starter: Path) -> list[SolutionCell]:
        indices = {
            cell.metadata.get("nbgrader", {}).get("grade_id"): index
            for index, cell in enumerate(nbformat.read(starter, 4).cells)
        }
        cells = []
        next_test: str | None = None
        for cell in reversed(nbformat.read(self.source, 4).cells):
            settings = cell.metadata.get("nbgrader", {})
            if settings.get("solution"):
                source, lines = _strip_markers(_HIDDEN_TESTS.sub("", cell.source))
                if cell.cell_type != "code":
                    lines = frozenset()
                elif "BEGIN SOLUTION" not in cell.source:
                    lines = frozenset(range(1, source.count("\n") + 2))
                question = None if settings.get("grade") else next_test
                cells.append(SolutionCell(indices[settings["grade_id"]], source, lines, question))
            elif settings.get("grade"):
                next_test = settings["grade_id"]
        return cells[::-1]

    def grade_submission(self, submission: Path) -> dict[str, Points]:
        student = submission.parent.name
        shutil.copytree(submission.parent, self.directory / "submitted" / student / "hw")
        self._run_nbgrader("autograde", f"--student={student}", "--Execute.kernel_name=python3")
        with closing(sqlite3.connect(self.directory / "gradebook.db")) as database:
            scores = dict(database.execute(_AUTO_SCORES, [student]))
        points = {}
        graded = self.directory / "autograded" / student / "hw" / submission.name
        for cell in nbformat.read(graded, 4).cells:
            settings = cell.metadata.get("nbgrader", {})
            if settings.get("task") or (settings.get("grade") and settings.get("solution")):
                points[settings["grade_id"]] = Points(None, settings["points"])
            elif settings.get("grade"):
                name = settings["grade_id"]
                points[name] = Points(scores[name], settings["points"], _describe_errors(cell))
        return points

    def _run_nbgrader(self, command: str, *options: str) -> None:
        _run_peer(
            "nbgrader",
            *(command, "hw", *options),
            cwd=self.directory,
            timeout_seconds=_NBGRADER_TIMEOUT_SECONDS,
        )


def _describe_errors(cell: Any) -> str:
    return " ".join(
        f"{output.ename}: {output.evalue}" if "ename" in output else f"stderr: {output.text}"
        for output in cell.get("outputs", [])
        if "ename" in output or output.get("name") == "stderr"
    )


@dataclass
class OtterAssignment:
    source: Path
    directory: Path

    def generate_starter(self) -> Path:
        self.directory.mkdir(parents=True)
        self._run_otter("assign", "--no-pdfs", "--no-run-tests", self.source, self.directory)
        return self.directory / "student" / self.source.name

    def find_solution_cells(self, starter: Path) -> list[SolutionCell]:
        solved = nbformat.read(self.directory / "autograder" / self.source.name, 4).cells
        blank = nbformat.read(starter, 4).cells
        cells = [
            SolutionCell(index, "A written answer.", frozenset(), None)
            for index, cell in enumerate(blank)
            if cell.cell_type == "markdown" and "Type your answer here" in cell.source
        ]
        # Only Markdown cells are deleted from the starter, so the code cells correspond.
        code_indices = [index for index, cell in enumerate(blank) if cell.cell_type == "code"]
        question = None
        for cell in reversed(solved):
            if "<!-- END QUESTION -->" in cell.source:
                question = None
            if tests := cell.metadata.get("otter", {}).get("tests"):
                question = tests[0]
            if cell.cell_type != "code":
                continue
            index = code_indices.pop()
            if check := _OTTER_CHECK.fullmatch(cell.source):
                question = check[1]
            elif "SOLUTION" in cell.source and cell.source != blank[index].source:
                answer = _OTTER_DROPPED_LINE.sub("", _QUOTED_PROMPT.sub("", cell.source))
                cells.append(SolutionCell(index, *_strip_markers(answer), question))
        return sorted(cells, key=lambda cell: cell.cell_index)

    def grade_submission(self, submission: Path) -> dict[str, Points]:
        autograder = next(self.directory.glob("autograder/*autograder*.zip"), None)
        if autograder is None:
            raise CommandError("otter assign wrote no autograder zip file")
        output_directory = self.directory / "results" / submission.parent.name
        output_directory.mkdir(parents=True)
        self._run_otter("run", "-a", autograder, "-o", output_directory, submission)
        tests = json.loads((output_directory / "results.json").read_text())["tests"]
        points = {
            test["name"]: Points(test["score"], test["max_score"], test["output"])
            for test in tests
            if "max_score" in test
        }
        if not points:
            raise CommandError(f"otter run scored no question: {str(tests)[-600:]}")
        return points

    def _run_otter(self, *arguments: object) -> None:
        _run_peer("otter", *arguments, cwd=self.directory, timeout_seconds=_OTTER_TIMEOUT_SECONDS)


def create_assignment(source: Path, directory: Path) -> NbgraderAssignment | OtterAssignment:
    """Return the assignment for the format of `source`. The peer's files go in `directory`."""
    is_otter = any("# BEGIN QUESTION" in cell.source for cell in nbformat.read(source, 4).cells)
    return (OtterAssignment if is_otter else NbgraderAssignment)(source, directory)
