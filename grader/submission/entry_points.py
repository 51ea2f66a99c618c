"""Chooses the file from which each answer is taken, and reports conflicts between files."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from grader.analysis.codebase import Codebase
from grader.analysis.graph import build_graph
from grader.analysis.queries import compute_code_digests
from grader.course.sheet import Sheet
from grader.files.archives import has_suffix, rank_by_modification_time
from grader.model.program import EntryPoint, Statement


class _Rank(NamedTuple):
    """The sort key of a candidate file. `_RANK_REASONS` explains each field, in the same order."""

    answer_count: int
    is_top_level: bool
    own_answer_count: int
    modification_rank: int
    has_starter_name: bool
    is_notebook: bool
    copy_number: int
    is_imported: bool


_RANK_REASONS = (
    "it answers more items",
    "the other is run by a file of yours",
    "it defines more of its answers itself",
    "it was saved later",
    "it has the starter's name",
    "a notebook is preferred to a script",
    "its name marks it as the later copy",
    "a file of yours imports it",
)


def choose_entry_points(codebase: Codebase, sheet: Sheet) -> tuple[list[EntryPoint], list[str]]:
    """Assign each item to the best file that defines it. Return the entry points and warnings."""
    ranks = _rank_files(codebase, sheet)
    if not ranks:
        return [], []
    best_path = next(iter(ranks))  # it also gets the items that no file visibly defines
    names_by_path: dict[str, list[str]] = {path: [] for path in ranks}
    for name in sheet.items:
        path = next(
            (candidate for candidate in ranks if name in codebase.find_definitions(candidate)),
            best_path,
        )
        names_by_path[path].append(name)
    entry_points = [
        EntryPoint(codebase.load_program(path), names)
        for path, names in names_by_path.items()
        if names
    ]
    return entry_points, [
        warning
        for entry_point in entry_points
        for warning in _iter_conflict_warnings(codebase, ranks, entry_point)
    ]


def _rank_files(codebase: Codebase, sheet: Sheet) -> dict[str, _Rank]:
    """Return the rank of each file that may hold answers, best first."""
    modification_ranks = rank_by_modification_time(codebase.files)
    run_targets: set[str] = set()
    for path in codebase.candidate_paths:
        for statement in codebase.load_program(path).statements:
            run_targets.update(codebase.list_run_targets(statement, path))
    local_modules = codebase.find_local_modules(
        [codebase.load_program(path) for path in codebase.candidate_paths]
    )

    def compute_rank(path: str) -> _Rank:
        answers = [
            definition
            for name, definition in codebase.find_definitions(path).items()
            if name in sheet.items
        ]
        copy_match = re.search(r"(?:[ (-]|Copy)(\d{1,3})\)?\.\w+$", path)
        stem = posixpath.basename(path).rpartition(".")[0]
        return _Rank(
            answer_count=len(answers),
            is_top_level=path not in run_targets,
            own_answer_count=sum(
                definition.location.unit in codebase.documents[path].sources
                for definition in answers
            ),
            modification_rank=modification_ranks[path],
            has_starter_name=stem.casefold() == sheet.name.casefold(),
            is_notebook=has_suffix(path, ".ipynb"),
            copy_number=int(copy_match[1]) if copy_match else 0,
            is_imported=path in local_modules,
        )

    ranks = {path: compute_rank(path) for path in sorted(codebase.candidate_paths)}
    return dict(sorted(ranks.items(), key=lambda pair: pair[1], reverse=True))


def _iter_conflict_warnings(
    codebase: Codebase, ranks: dict[str, _Rank], entry_point: EntryPoint
) -> Iterator[str]:
    """Yield a warning for each lower-ranked file that conflicts with `entry_point`."""
    path = entry_point.program.path
    lower_ranked_paths = list(ranks)[list(ranks).index(path) + 1 :]
    if not lower_ranked_paths:
        return
    local_modules = codebase.find_local_modules([entry_point.program])
    for other_path in lower_ranked_paths:
        conflicting_items = list(
            _iter_conflicting_items(
                codebase, entry_point, other_path, is_local_module=other_path in local_modules
            )
        )
        if conflicting_items:
            comparisons = zip(_RANK_REASONS, ranks[path], ranks[other_path], strict=True)
            deciding_reason = next(
                (reason for reason, value, other_value in comparisons if value != other_value),
                "its name sorts first",
            )
            yield (
                f"{path} and {other_path} hold different answers for "
                f"{', '.join(conflicting_items)}. "
                f"{path} was used, because {deciding_reason}."
            )


def _iter_conflicting_items(
    codebase: Codebase, entry_point: EntryPoint, other_path: str, is_local_module: bool
) -> Iterator[str]:
    """Yield the items of `entry_point` that `other_path` defines with different code."""
    definitions = codebase.find_definitions(entry_point.program.path)
    other_definitions = codebase.find_definitions(other_path)
    digests, other_digests = (
        compute_code_digests(
            build_graph([program], {}), program.steps, other_definitions.keys() & entry_point.names
        )
        for program in (entry_point.program, codebase.load_program(other_path))
    )
    for name in entry_point.names:
        if (
            name not in other_definitions
            or other_definitions[name] is definitions[name]
            or _can_import(definitions[name], other_path)
        ):
            continue
        has_different_source = (
            other_definitions[name].source.split() != definitions[name].source.split()
        )
        has_different_dependencies = other_digests[name] != digests[name]
        if has_different_source or (has_different_dependencies and not is_local_module):
            yield name


def _can_import(statement: Statement, path: str) -> bool:
    """Return whether `statement` imports a module named like `path`. The import may still fail."""
    stem = posixpath.basename(path).removesuffix(".py").casefold()
    return any(stem in module.casefold().split(".") for module in statement.imports)
