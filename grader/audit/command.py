"""Runs `grade audit`, and prints its findings."""

import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from rich.progress import track

from grader.audit.fairness import audit_seed
from grader.audit.findings import AuditFailure, Findings, find_seed_dependent_scores
from grader.audit.mutants import Mutant, mutate_item
from grader.audit.notebooks import mutate_task
from grader.audit.starter import require_valid_starter
from grader.audit.workers import load_course
from grader.course.loader import Course
from grader.model.errors import CourseError
from grader.model.grouping import group_pairs
from grader.render import terminal
from grader.render.phrases import escape_unprintable, format_count
from grader.runner.worker_pool import map_in_processes

EQUIVALENTS = "solutions/equivalents.toml"


def run_audit(
    course: Course,
    sheet: str | None,
    only: tuple[str, ...],
    seeds: int,
    jobs: int | None,
    mutate: bool,
) -> bool:
    """Audit `course` on `seeds` seeds, print the findings, and return whether it passes."""
    course.require_solutions("An audit")
    sheets = [course.get_sheet(sheet)] if sheet else list(course.sheets.values())
    sheets = [selected for selected in sheets if all(map(selected.find_items, only))] or sheets
    for selected in sheets:
        require_valid_starter(course, selected)
    items = [
        (selected.name, item.id) for selected in sheets for item in selected.select_items(only)
    ]
    checks = [
        (course.root, selected.name, only, seed) for seed in range(seeds) for selected in sheets
    ]
    findings = _run_in_parallel("Seeds", audit_seed, checks, jobs)
    failures = [failure for seed_findings in findings for failure in seed_findings.failures]
    failures += find_seed_dependent_scores(findings)
    lines = [*_format_failures(failures), *_format_notes(findings)]
    unexplained = 0
    if mutate:
        mutations = [(course.root, *item) for item in items]
        by_item = _run_in_parallel("Mutants", _mutate_item, mutations, jobs)
        mutant_lines, unexplained = _format_surviving_mutants(course, by_item)
        lines += mutant_lines
    verdict = _format_verdict(len(failures), unexplained)
    lines.append(f"The audit of {len(items)} items on {format_count(seeds, 'seed')} {verdict}.")
    print(escape_unprintable("\n".join(lines)))
    return not failures


def _mutate_item(root: Path, sheet: str, name: str) -> dict[Mutant, bool]:
    mutate = mutate_task if sheet in load_course(root).notebooks else mutate_item
    return mutate(root, sheet, name)


def _run_in_parallel[T](
    title: str, work: Callable[..., T], tasks: Sequence[tuple[Any, ...]], jobs: int | None
) -> list[T]:
    """Return `work(*task)` for each of `tasks`, in order, showing progress under `title`."""
    running = map_in_processes(work, list(enumerate(tasks)), jobs)
    console = terminal.create_console(stderr=True)
    done = dict(track(running, title, len(tasks), console=console, transient=True))
    return [done[index] for index in range(len(tasks))]


def _format_verdict(failure_count: int, unexplained: int) -> str:
    if failure_count:
        return f"fails, with {format_count(failure_count, 'fault')}"
    if unexplained:
        survivors = "1 mutant survives" if unexplained == 1 else f"{unexplained} mutants survive"
        return f"is not finished: it finds no fault, but {survivors} unexplained"
    return "passes"


def _format_failures(failures: list[AuditFailure]) -> list[str]:
    """Return the lines for `failures`, with one that recurs on other seeds described once."""
    groups = group_pairs(
        ((failure.item, failure.code, failure.parameters), failure) for failure in failures
    )
    lines = []
    for first, *others in groups.values():
        lines.append(f"FAIL {first.item}, seed {first.seed}: {first.message}")
        if others:
            lines.append(f"    Also on seeds {', '.join(str(other.seed) for other in others)}.")
    return lines


def _format_notes(findings: list[Findings]) -> list[str]:
    """Return lines on skipped examples, parsed references and the tightest tolerance."""
    skipped = {description for seed_findings in findings for description in seed_findings.skipped}
    lines = [f"Skipped: {description}" for description in sorted(skipped)]
    lines += sorted({note for seed_findings in findings for note in seed_findings.notes})
    readings = {
        item: text
        for seed_findings in findings[::-1]
        for item, text in seed_findings.readings.items()
    }
    lines += [f"The reference of {item} is read as {readings[item]}" for item in sorted(readings)]
    ratio, label = max(seed_findings.max_tolerance_ratio for seed_findings in findings)
    if label:
        lines.append(
            f"The largest error of a right answer is {ratio:.0%} of its tolerance: {label}."
        )
    return lines


def _format_surviving_mutants(
    course: Course, by_item: list[dict[Mutant, bool]]
) -> tuple[list[str], int]:
    """Return lines on the mutants that pass, and how many of those have no listed reason."""
    path = course.directory / EQUIVALENTS
    try:
        reasons = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
    except tomllib.TOMLDecodeError as error:
        raise CourseError(f"{EQUIVALENTS} is not valid TOML: {error}.") from error
    mutants = {mutant for outcomes in by_item for mutant in outcomes}
    # Items share functions, and a change is caught if any item that runs it loses points.
    caught = {mutant for outcomes in by_item for mutant, passes in outcomes.items() if not passes}
    lines = []
    unexplained = 0
    for mutant in sorted(mutants - caught):
        if reason := reasons.get(mutant.function, {}).get(mutant.change):
            verdict = f"equivalent: {reason}"
        else:
            verdict = f"UNEXPLAINED: add a case or a test, or a reason in {EQUIVALENTS}"
            unexplained += 1
        lines.append(f"Mutant of {mutant.function} passes: {mutant.change}\n    {verdict}")
    share = len(caught) / (len(mutants) or 1)
    lines.append(f"{len(caught)} of {len(mutants)} mutants are caught ({share:.1%}).")
    return lines, unexplained
