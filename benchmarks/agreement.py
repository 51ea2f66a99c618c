"""Agreement with nbgrader and Otter-Grader on the points for instructors' own notebooks.

Environment variables:
    CORPUS  A directory with one subdirectory per source notebook, which also holds its data.
    PEERS   The virtual environment of the peers, with the libraries that the notebooks import.
    CACHE   Keeps the starters, submissions and peers' points, so that a rerun only runs `grade`.
            Delete a notebook's subdirectory to regenerate it.
    ONLY    A glob pattern for the subdirectories of CORPUS to compare. The default is `*`.
"""

import json
import math
import os
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

import nbformat

from benchmarks.measure import GRADE, print_result
from benchmarks.mutants import SolutionCell, choose_mutants
from benchmarks.peer_assignments import CommandError, Points, create_assignment, run_command

_MUTANT_COUNT = 5
_SPARE_MUTANT_COUNT = 2  # in place of those that never end, which Otter cannot grade
_TIMEOUT_SECONDS = 300
_TOLERANCE = 1e-4  # Otter rounds to five decimals
_TOTALS = (
    "notebooks",
    "notebooks that the peer refuses",
    "notebooks that we refuse",
    "notebooks without a difference",
    "submissions compared",
    "submissions that the peer fails to grade",
    "submissions that we fail to grade",
    "autograded questions compared",
    "manual questions compared",
    "differences",
)


def _write_submissions(
    starter: Path, cells: list[SolutionCell], seed: str, output_directory: Path
) -> dict[str, str]:
    """Write each submission to a copy of the starter's directory, and return their descriptions."""
    solution = {cell.cell_index: cell.source for cell in cells}
    variants = {"solution": ("the solution", solution), "blank": ("the starter", {})}
    for number, mutant in enumerate(
        choose_mutants(cells, _MUTANT_COUNT + _SPARE_MUTANT_COUNT, seed), 1
    ):
        sources = solution | {mutant.cell_index: mutant.source}
        variants[f"mutant{number}"] = mutant.description, sources
    for name, (_, sources) in variants.items():
        notebook = nbformat.read(starter, 4)
        for index, source in sources.items():
            notebook.cells[index].source = source
        shutil.copytree(starter.parent, output_directory / name)
        nbformat.write(notebook, output_directory / name / starter.name)
    return {name: description for name, (description, _) in variants.items()}


def load_peer_results(source: Path, cache_directory: Path) -> dict[str, Any]:
    """Return each submission's `description`, and its `points` or `error`, from the peer.

    Runs the peer unless the results are cached. Raises CommandError if it refuses `source`.
    """
    cache_file = cache_directory / "peer.json"
    if not cache_file.exists():
        for name in "peer", "submissions":  # from an interrupted run
            shutil.rmtree(cache_directory / name, ignore_errors=True)
        assignment = create_assignment(source, cache_directory / "peer")
        starter = assignment.generate_starter()
        submissions = cache_directory / "submissions"
        cells = assignment.find_solution_cells(starter)
        descriptions = _write_submissions(starter, cells, cache_directory.name, submissions)
        results: dict[str, Any] = {}
        for name, description in descriptions.items():
            if (
                sum("points" in results[n] for n in results if n.startswith("mutant"))
                == _MUTANT_COUNT
            ):
                break
            result = results[name] = {"description": description}
            try:
                result["points"] = assignment.grade_submission(submissions / name / source.name)
            except CommandError as error:
                if name == "solution":
                    raise
                result["error"] = str(error)
        cache_file.write_text(json.dumps(results, indent=1))
    return dict(json.loads(cache_file.read_text()))


def _grade_submission(submission: Path, source: Path) -> dict[str, Points]:
    result = run_command(
        GRADE,
        *(submission, "--course", source, "--json"),
        cwd=submission.parent,
        timeout_seconds=_TIMEOUT_SECONDS,
    )
    try:
        items = json.loads(result.stdout)["items"]
    except json.JSONDecodeError, KeyError:
        output = (result.stderr or result.stdout).strip()[-300:]
        raise CommandError(f"exit status {result.returncode}: {output}") from None
    return {
        item["id"]: Points(item["score"], item["max_score"], f"{item['status']}: {item['message']}")
        for item in items
    }


def _is_equivalent(expected: Points | None, actual: Points | None) -> bool:
    """Return whether our points, `actual`, match the peer's. None is an unreported question."""
    if expected is None:  # Otter reports no manual question
        return actual is None or not actual.score
    if actual is None:
        return expected.max_score == 0
    if not math.isclose(expected.max_score, actual.max_score, abs_tol=_TOLERANCE):
        return False
    if expected.score is None:  # pending, or zero if unanswered
        return not actual.score
    return actual.score is not None and abs(expected.score - actual.score) <= _TOLERANCE


def _format_points(points: Points | None) -> str:
    if points is None:
        return "absent"
    return (
        f"{'pending' if points.score is None else format(points.score, 'g')}/{points.max_score:g}"
    )


def _print_line(text: str) -> None:
    print(" ".join(text.split())[:400], flush=True)


def _compare_points(
    label: str, expected: dict[str, Points], actual: dict[str, Points]
) -> Counter[str]:
    counts = Counter(["submissions compared"])
    for question in expected | actual:
        peer, ours = expected.get(question), actual.get(question)
        is_manual = peer is None or peer.score is None
        counts[f"{'manual' if is_manual else 'autograded'} questions compared"] += 1
        if not _is_equivalent(peer, ours):
            counts["differences"] += 1
            _print_line(
                f"{label} {question}: peer {_format_points(peer)}, ours {_format_points(ours)}"
                + (f" ({ours.message})" if ours else "")
            )
    return counts


def _compare_notebook(source: Path, cache_directory: Path) -> Counter[str]:
    counts = Counter(["notebooks"])
    try:
        results = load_peer_results(source, cache_directory)
    except CommandError as error:
        _print_line(f"{cache_directory.name}: the peer refuses it: {error}")
        return counts + Counter(["notebooks that the peer refuses"])
    for name, result in results.items():
        label = f"{cache_directory.name} {name}"
        if "error" in result:
            _print_line(f"{label}: the peer fails to grade it: {result['error']}")
            counts["submissions that the peer fails to grade"] += 1
            continue
        try:
            actual = _grade_submission(cache_directory / "submissions" / name / source.name, source)
        except CommandError as error:
            if name == "solution":
                _print_line(f"{cache_directory.name}: we refuse it: {error}")
                return counts + Counter(["notebooks that we refuse"])
            _print_line(f"{label}: we fail to grade it: {error}")
            counts["submissions that we fail to grade"] += 1
            continue
        expected = {question: Points(*fields) for question, fields in result["points"].items()}
        submission_counts = _compare_points(label, expected, actual)
        if submission_counts["differences"] and name.startswith("mutant"):
            _print_line(f"{label} edits {result['description']}")
        counts += submission_counts
    if not counts["differences"] and not counts["submissions that we fail to grade"]:
        counts["notebooks without a difference"] += 1
    return counts


def measure_agreement(directory: Path) -> None:
    """Print every question on which we and the peer award different points, and the totals."""
    if "CORPUS" not in os.environ:
        print_result("Agreement with the peers", "skipped: CORPUS is not set")
        return
    cache_directory = Path(os.environ.get("CACHE", directory)).resolve()
    totals: Counter[str] = Counter()
    for source in sorted(Path(os.environ["CORPUS"]).glob(f"{os.environ.get('ONLY', '*')}/*.ipynb")):
        totals += _compare_notebook(source.resolve(), cache_directory / source.parent.name)
    for name in _TOTALS:
        print_result(f"Agreement: {name}", str(totals[name]))
