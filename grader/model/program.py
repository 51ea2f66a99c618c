"""A student's code, split into top-level statements."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec import Struct

Role = Literal["import", "definition", "placeholder", "other"]


class SourceLocation(Struct, frozen=True):
    """A line of a script or of a notebook cell, and its `text`."""

    unit: str  # the source name: "hw.py" or "hw.ipynb, cell 4"
    line: int
    text: str = ""

    def __str__(self) -> str:
        return f"{self.unit}, line {self.line}"


class Argument(NamedTuple):
    """A name whose object is passed to a call."""

    name: str
    callee: str  # a dotted path
    is_first: bool


class Usage(Struct, frozen=True, array_like=True):
    """How a statement uses names, including in the functions that it defines."""

    reads: tuple[str, ...] = ()  # globals
    binds: tuple[str, ...] = ()  # globals that it assigns or deletes
    attributes: tuple[str, ...] = ()
    # Names and methods through which its code can be called later.
    functions: tuple[str, ...] = ()
    callees: tuple[str, ...] = ()  # dotted paths
    origin: str = ""  # the root of the assigned value, as `a` in `x = a.b()`
    aliases: dict[str, list[str]] = {}  # by bound name, the names whose objects it shares
    mutates: tuple[str, ...] = ()  # dotted paths, from a global, of what it changes in place
    mutating_methods: tuple[str, ...] = ()  # methods that may mutate their instance
    mutates_parameter: bool = False
    arguments: tuple[Argument, ...] = ()  # globals that it passes to calls
    forwarded_parameters: tuple[Argument, ...] = ()  # parameters that it passes to calls
    sets_attribute: bool = False  # on any object but a method's own instance
    has_implicit_methods: bool = False  # special methods, properties or a `defaultdict`
    # True for a definition that runs nothing yet, a constant, or an expression that consumes no
    # iterator.
    is_pure: bool = False


class Statement(Struct, frozen=True, array_like=True):
    """One compiled top-level statement, and the results of its static analysis."""

    location: SourceLocation
    source: str
    code: bytes  # marshalled; only ever sent to the student's process, never from it
    defines: tuple[str, ...] = ()
    role: Role = "other"
    imports: tuple[str, ...] = ()
    # True under `if __name__ == "__main__"`, False under its `else`.
    main_guard_branch: bool | None = None
    syntax_error: str = ""
    usage: Usage = Usage()
    run_arguments: str = ""  # the text after each `%run` in it
    needs_event_loop: bool = False

    @property
    def is_pure_definition(self) -> bool:
        """Whether it is a definition that runs nothing until it is called."""
        return self.usage.is_pure and self.role in ("definition", "placeholder")

    @property
    def is_stateless(self) -> bool:
        """Whether it only binds names to a module, a constant or a pure definition."""
        return self.role == "import" or (self.usage.is_pure and bool(self.defines))


class Program(Struct, frozen=True):
    """The statements of one script or notebook, in order."""

    path: str
    statements: list[Statement]
    sources: dict[str, str]  # by source name
    # The cells that ran to their end on the student's machine.
    completed_cells: frozenset[str] = frozenset()
    completed_in_order: frozenset[str] = frozenset()  # those that last ran after all cells above

    def format_step_id(self, index: int) -> str:
        """Return the id of the statement at `index`, which the runner and the child share."""
        return f"{self.path}#{index}"

    @property
    def steps(self) -> dict[str, Statement]:
        """The statements by step id."""
        return {
            self.format_step_id(index): statement for index, statement in enumerate(self.statements)
        }


def index_steps(programs: Iterable[Program]) -> dict[str, Statement]:
    """Return the statements of `programs` by step id."""
    return {step: statement for program in programs for step, statement in program.steps.items()}


class Checkpoint(Struct, frozen=True):
    """Where a notebook's answer to `item` is read: before the statement at `index`."""

    index: int
    item: str
    name: str = ""  # the global that holds it
    cells: tuple[str, ...] = ()  # the source names of the cells whose figures belong to it
    start_index: int = 0  # of the answer's first statement
    # If it loses points here: other indices to read it at, and whether a pass there is certain.
    fallbacks: tuple[tuple[int, bool], ...] = ()


class EntryPoint(Struct, frozen=True):
    """A program that runs as `__main__`, and the `names` of the items that are read from it."""

    program: Program
    names: list[str]
    skipped_indices: frozenset[int] = frozenset()  # of statements that no item depends on
    checkpoints: list[Checkpoint] = []  # in order; without any, all items are read at the end

    @property
    def skips_before_answers(self) -> bool:
        """Whether a statement is skipped that would run before the last answer is read."""
        end = self.checkpoints[-1].index if self.checkpoints else len(self.program.statements)
        return any(index < end for index in self.skipped_indices)

    def list_stages(self) -> list[list[str]]:
        """Return the groups of `names` that are asked for together, in order."""
        if not self.checkpoints:
            return [self.names]
        return [[point.item] for point in self.checkpoints if point.item in self.names]
