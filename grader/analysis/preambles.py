"""Finds the course's set-up cells with which a submission still starts."""

from itertools import groupby

from grader.analysis.effects import is_ignored_magic
from grader.model.magics import IGNORED_MAGICS
from grader.model.program import Statement
from grader.model.protocol import Preamble
from grader.model.submission import Submission

# These change no value, so the child can run them after the preamble.
_INERT_MAGICS = IGNORED_MAGICS | {"autoreload", "load_ext", "reload_ext"}


def find_preamble(submission: Submission) -> tuple[Preamble, list[list[int]]]:
    """Return the cells that can run before the fork, and their indices in the student's program.

    The preamble holds the course's own statements, and nothing of the student's.
    """
    if not submission.setup_statements:
        return Preamble([]), []
    (entry_point,) = submission.entry_points
    originals = {_identify_statement(own): own for own in submission.setup_statements}
    end = min((point.index for point in entry_point.checkpoints), default=0)
    recorded_cells = {cell for point in entry_point.checkpoints for cell in point.cells}
    statements = entry_point.program.statements
    cells, indices_by_cell = [], []
    for unit, group in groupby(range(len(statements)), lambda i: statements[i].location.unit):
        all_indices = list(group)
        indices = [
            index
            for index in all_indices
            if index not in entry_point.skipped_indices
            and not is_ignored_magic(statements[index], _INERT_MAGICS)
        ]
        cell = [originals.get(_identify_statement(statements[index])) for index in indices]
        plain = [own for own in cell if own and _can_run_without_loader(own)]
        if len(plain) < len(cell) or all_indices[-1] >= end or unit in recorded_cells:
            break
        if plain:
            cells.append(plain)
            indices_by_cell.append(indices)
    files = dict(submission.files)
    del files[entry_point.program.path]
    return Preamble(cells, files), indices_by_cell


def _identify_statement(statement: Statement) -> tuple[object, ...]:
    line = statement.location.line if statement.role != "import" else 0  # a function keeps its own
    return statement.source, statement.imports, line, statement.main_guard_branch


def _can_run_without_loader(statement: Statement) -> bool:
    return not (
        statement.role == "placeholder"
        or statement.syntax_error
        or statement.needs_event_loop
        or statement.main_guard_branch is False
        or "get_ipython" in statement.source
    )
