"""The data types of a parsed submission and its files."""

from collections.abc import Iterator
from hashlib import sha256

from msgspec import Struct
from msgspec.structs import replace

from grader.model.graph import DependencyGraph
from grader.model.program import EntryPoint, Program, Statement, index_steps
from grader.model.report import Result

PLACEHOLDER = "*Write your answer here.*"
# The fixed text of every starter, in its current and earlier wording. It is never an answer.
_INSTRUCTIONS_START = (
    "Fill in each function, value and written answer, and keep the names as they are. Add any "
    "cells, imports and helpers that you like. A value may be a number, correct to two decimals"
)
_INSTRUCTIONS_END = 'or text such as `"sqrt(3)/5"`.'
STARTER_INSTRUCTIONS = (
    f"{_INSTRUCTIONS_START} (two significant figures below 0.1, "
    f"six above 10¹²), {_INSTRUCTIONS_END}"
)
LEGACY_STARTER_INSTRUCTIONS = f"{_INSTRUCTIONS_START}, {_INSTRUCTIONS_END}"
STARTER_CLOSING_TITLE = "Before you hand in"
STARTER_CLOSING = (
    "Save, then run this. It checks the saved file afresh, as marking will, so that an old "
    "variable cannot hide a fault."
)


class UnreadableUpload(Struct, frozen=True):
    """An upload whose files could not be extracted, such as a damaged archive."""

    cause: str


class File(Struct, frozen=True):
    """The content of a submitted file, and its modification time as a Unix timestamp."""

    data: bytes
    modified_at: float = 0.0


class SharedFile(File, frozen=True):
    """A course's large data file, of which sandboxed processes share one copy, named `digest`."""

    digest: str = ""


Files = dict[str, File]  # by relative path, with forward slashes


def list_module_names(files: Files) -> set[str]:
    """Return every name by which one of `files`, or one of their directories, could be imported."""
    return {part.removesuffix(".py") for path in files for part in path.split("/")}


class Attachment(Struct, frozen=True):
    """A document or an image that belongs to a written answer."""

    name: str
    data: bytes
    is_figure: bool = False  # embedded in the text, as opposed to a separate file

    @property
    def digest(self) -> str:
        return sha256(self.data).hexdigest()


class WrittenAnswer(Struct, frozen=True):
    """The text and attachments that answer a manually graded item. It is false if empty."""

    text: str = ""
    attachments: tuple[Attachment, ...] = ()
    is_named: bool = True  # False for unlabeled text that may be the answer

    def __bool__(self) -> bool:
        return bool(self.text or self.attachments)


class NearMiss(Struct, frozen=True):
    """Code that was probably meant to answer an item, and a `hint` that says why it does not."""

    kind: str
    hint: str

    def annotate_result(self, result: Result) -> Result:
        """Return the `result` of a missing item, with this hint appended to its message."""
        message = f"{result.message} {self.hint}"
        return replace(result, message=message, diagnosis=self.kind, has_suggestion=True)


class Submission(Struct, frozen=True):
    """A student's files, parsed and analyzed for one sheet."""

    files: Files
    entry_points: list[EntryPoint]
    local_modules: dict[str, Program]  # by path
    provided_code: Program | None
    definitions: dict[str, Statement]  # each item's last definition, if it has one
    code_digests: dict[str, str]  # by item, of the code that it depends on
    graph: DependencyGraph
    written_answers: dict[str, WrittenAnswer]
    near_misses: dict[str, NearMiss]
    unreadable_items: dict[str, str]  # by item, the error of the file that mentions it
    staff_warnings: list[str]  # about unreadable or conflicting files
    ambiguous_items: list[str] = []  # of a notebook: found only by a name that others share
    has_edited_given_code: bool = False  # of a notebook
    is_from_starter: bool = True  # likewise
    setup_statements: list[Statement] = []  # the course's, unless the student added a file

    @property
    def answered_items(self) -> frozenset[str]:
        """The ids of the items that have a definition in the code."""
        return frozenset(self.definitions)

    @property
    def local_module_names(self) -> set[str]:
        return list_module_names(self.files)

    @property
    def imported_packages(self) -> set[str]:
        """The top-level packages that are imported, without the student's own modules."""
        modules = (name for statement in self.statements for name in statement.imports)
        return {name.partition(".")[0] for name in modules}.difference(self.local_module_names)

    @property
    def statements(self) -> list[Statement]:
        return [statement for program in self.programs for statement in program.statements]

    @property
    def steps(self) -> dict[str, Statement]:
        return index_steps(self.programs)

    @property
    def statements_to_run(self) -> Iterator[Statement]:
        skipped = {
            entry_point.program.path: entry_point.skipped_indices
            for entry_point in self.entry_points
        }
        for program in self.programs:
            for index, statement in enumerate(program.statements):
                if index not in skipped.get(program.path, ()):
                    yield statement

    @property
    def skipped_count(self) -> int:
        """The number of statements that are set to be skipped."""
        return sum(len(entry_point.skipped_indices) for entry_point in self.entry_points)

    @property
    def programs(self) -> list[Program]:
        student_programs = [
            *(entry_point.program for entry_point in self.entry_points),
            *self.local_modules.values(),
        ]
        return [*student_programs, self.provided_code] if self.provided_code else student_programs
