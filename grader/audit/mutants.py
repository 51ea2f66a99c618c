"""Small mutations of a reference solver, and of the functions in `solutions/` that it calls."""

import ast
import inspect
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FunctionType

from grader.answer_key.sheet_key import SheetKey
from grader.audit.harness import open_harness
from grader.audit.workers import create_key
from grader.course.items.base import Solver
from grader.mutation.edits import iter_basic_mutations, iter_edits, swap_code
from grader.serialization.sources import find_definition

SEED_COUNT = 3
TIMEOUT_MULTIPLE = 10  # of the solver's own time; a slower mutant counts as endless


@dataclass(frozen=True, order=True)
class Mutant:
    function: str  # such as "ps4/ex08_distances.compute_distance"
    position: int
    change: str


def _iter_reachable_functions(
    solver: Solver, directory: Path
) -> Iterator[tuple[FunctionType, ast.FunctionDef]]:
    """Yield `solver` or its methods, and the functions under `directory` that they call."""
    methods = inspect.getmembers(solver, inspect.isfunction) if inspect.isclass(solver) else []
    reached: list[Solver] = [method for _, method in methods] or [solver]
    for function in reached:
        if not inspect.isfunction(function) or not _can_be_mutated(function, directory):
            continue
        node = find_definition(function)
        assert isinstance(node, ast.FunctionDef)
        yield function, node
        descendants = (child for statement in node.body for child in ast.walk(statement))
        for name in (child.id for child in descendants if isinstance(child, ast.Name)):
            used = function.__globals__.get(name)
            if inspect.isfunction(used) and used not in reached:
                reached.append(used)


def _can_be_mutated(function: FunctionType, directory: Path) -> bool:
    is_top_level = not function.__closure__ and "<" not in function.__qualname__
    return is_top_level and directory in Path(inspect.getfile(function)).parents


def _iter_mutations(definition: ast.FunctionDef) -> Iterator[tuple[str, CodeType]]:
    """Yield a description and the compiled code of each single edit of `definition`."""
    for edit in iter_edits(definition, iter_basic_mutations):
        context = f" in {ast.unparse(edit.parent)}" if isinstance(edit.old, ast.Constant) else ""
        yield f"{edit}{context}", edit.compile_function("<>")


def mutate_item(root: Path, sheet: str, name: str) -> dict[Mutant, bool]:
    """Return, for each mutant of item `name`, whether it earns full points on every seed."""
    keys = [create_key(root, sheet, (name,), seed) for seed in range(SEED_COUNT)]
    item = keys[0].items[0]
    solver = keys[0].course.load_solution(item).solver
    if solver is None or keys[0].get_item_key(item).defects:
        return {}
    for key in keys:
        key.get_question(name)  # the keys come from the solver as it is

    def is_passing(key: SheetKey, seconds: float = 0) -> bool:
        with open_harness(key) as harness:
            return (
                harness.judge(item, harness.run_solver(item, solver, seconds=seconds)).status
                == "pass"
            )

    started = time.process_time()
    if not is_passing(keys[0]):  # reported as a fault; its mutants would show nothing
        return {}
    seconds = 0.2 + TIMEOUT_MULTIPLE * (time.process_time() - started)
    outcomes = {}
    for function, definition in list(_iter_reachable_functions(solver, root / "solutions")):
        module = Path(inspect.getfile(function)).relative_to(root / "solutions").with_suffix("")
        for position, (change, code) in enumerate(_iter_mutations(definition)):
            mutant = Mutant(f"{module.as_posix()}.{function.__qualname__}", position, change)
            with swap_code(function, code):
                outcomes[mutant] = all(is_passing(key, seconds) for key in keys)
    return outcomes
