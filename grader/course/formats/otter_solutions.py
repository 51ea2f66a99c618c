"""Removes the solutions from a code cell of an Otter Assign master, line by line."""

import re

from grader.course.formats.cells import RawCell, split_regions
from grader.model.source_notebook import CellError

_DROPPED_LINE = re.compile(r"# ?(SOLUTION NO PROMPT|BEGIN PROMPT|END PROMPT|SEED)\s*$")
_BLOCK_START = re.compile(r"(\s*)#+ ?BEGIN SOLUTION( NO PROMPT)?")
_BLOCK_END = re.compile(r"# ?END SOLUTION\s*$")
_SOLUTION_LINE = re.compile(r"# ?SOLUTION")
_TARGETS = re.compile(r"\s*(?:[\w.]++(?:\[.*\])?,?\s*+)+=(?!=)")
_OTTER_CALL = re.compile(
    r"^(?:import otter\b.*|grader *= *otter\.Notebook\(.*\)|grader\.(?:check\w*|export)\(.*\)) *$",
    re.M,
)


def remove_ignored_lines(cell: RawCell) -> str:
    """Return the text of `cell` without its ignored lines, and without calls of Otter itself."""
    lines = split_regions(cell, "IGNORE").public_text.split("\n")
    text = "\n".join(line for line in lines if not line.rstrip().endswith("# IGNORE"))
    return _OTTER_CALL.sub("", text) if cell.kind == "code" else text


def replace_solutions(cell: RawCell) -> str:
    """Return the text of `cell` with `...` for each solution, and with its prompts uncovered."""
    lines = []
    is_inside = False
    for number, line in enumerate(cell.text.split("\n"), 1):
        start, end = _BLOCK_START.match(line), _BLOCK_END.search(line)
        if (start and is_inside) or (end and not is_inside):
            raise CellError(cell.number, f"line {number} has no matching BEGIN or END SOLUTION.")
        if start and not start[2]:
            lines.append(f"{start[1]}...")
        elif not (start or is_inside or _DROPPED_LINE.search(line)):
            lines.append(_replace_solution_line(line))
        is_inside = bool(start or is_inside) and not end
    if is_inside:
        raise CellError(cell.number, "BEGIN SOLUTION has no END SOLUTION.")
    return "\n".join(lines)


def _replace_solution_line(line: str) -> str:
    if not _SOLUTION_LINE.search(line):
        return line
    targets = _TARGETS.match(line)
    return f"{targets[0]} ..." if targets else f"{line[: len(line) - len(line.lstrip())]}..."
