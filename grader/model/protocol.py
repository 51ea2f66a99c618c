"""The messages between the runner and a student's process.

The runner sends a `Plan`. For each of its programs, the child reports each statement as it starts,
sends `ProgramLoaded`, receives a list of `Question`, and sends an `Answer` to each. After the last
answer, when no score can change, the runner may send a `Probe` for the feedback.
"""

from typing import Literal

from msgspec import Struct

from grader.model.answer_key import InputChange
from grader.model.answers import Answer, Failure, Outcome, Question, Text
from grader.model.graph import DependencyGraph
from grader.model.limits import Limits
from grader.model.program import EntryPoint, Program, SourceLocation, Statement
from grader.model.submission import Files

DISK_FULL = Failure("fault", "the grading machine's disk is full")
# A name's earlier value, warnings that are no errors, or one small edit of the code.
CandidateKind = Literal["earlier", "setting", "edit"]


class Plan(Struct, frozen=True):
    """Everything that a student's process needs to load a submission."""

    scratch_directory: str  # the only writable directory
    submission_directory: str  # a subdirectory of it, with the student's files
    entry_points: list[EntryPoint]
    local_modules: dict[str, Program]
    provided_code: Program | None  # the course's code, which runs before each entry point
    limits: Limits
    excluded_steps: dict[str, Failure]  # steps that ended an earlier process
    graph: DependencyGraph
    priority_steps: frozenset[str]  # steps that share a name with an answer
    loading_budget_seconds: float  # after this, inessential statements are skipped
    shared_directory: str = ""  # read-only; set if any of the student's files links into it
    preamble_indices: list[list[int]] = []  # of the statements of each cell of its `Preamble`

    @property
    def programs(self) -> list[Program]:
        student_programs = [
            *(entry_point.program for entry_point in self.entry_points),
            *self.local_modules.values(),
        ]
        return [self.provided_code, *student_programs] if self.provided_code else student_programs


class Preamble(Struct, frozen=True):
    """The course's `cells` with which a notebook starts, and the course's `files` beside it."""

    cells: list[list[Statement]]
    files: Files = {}


class PreamblePlan(Struct, frozen=True):
    """What a fork server runs before its first fork. The directories are as in each `Plan`."""

    scratch_directory: str
    submission_directory: str
    cells: list[list[Statement]]
    limits: Limits


class StepStarted(Struct, frozen=True, tag=True):
    """The child starts `step`, which may use `seconds` of CPU time."""

    step: str  # a statement's step id, or an item id
    seconds: float


class StatementFailed(Struct, frozen=True, tag=True):
    """The statement at `step` failed, or was not run."""

    step: str
    failure: Failure
    is_repeatable: bool  # whether a later process should run it again
    cause: Failure | None = None  # an earlier failure that explains this one


class EnvironmentMismatch(Struct, frozen=True, tag=True):
    """Grading differed from the student's machine in a way that may affect any answer."""

    failure: Failure


class ProgramLoaded(Struct, frozen=True, tag=True):
    """An entry point has run, and the child waits for questions about `defined_names`."""

    defined_names: list[str]


class RestartRequested(Struct, frozen=True, tag=True):
    """The last step exhausted memory or disk, or left threads running, so the child exits."""


Event = (
    StepStarted | StatementFailed | EnvironmentMismatch | ProgramLoaded | RestartRequested | Answer
)


class TraceQuestion(Struct, frozen=True, tag=True):
    """A request to evaluate `question` again, and to find which of the globals `names` it uses."""

    path: str  # of the entry point
    question: Question
    names: list[str]


class Trace(Struct, frozen=True, tag=True):
    """The reply to `TraceQuestion`. A function is evaluated twice, and a value once."""

    outcomes: list[Outcome] = []
    used_names: list[str] = []
    read_names: list[str] = []  # of a computed value: its globals, and its constants' `repr`


class TryCandidateEdits(Struct, frozen=True, tag=True):
    """A request to evaluate `question` under the candidate edits at the 0-based `indices`."""

    path: str  # of the entry point
    question: Question
    indices: list[int]


class TryInputChange(Struct, frozen=True, tag=True):
    """A request for a `Trace` of a traced value's cell, run with the global `name` changed."""

    path: str  # of the entry point
    question: Question
    name: str
    change: InputChange


class TakeSnapshot(Struct, frozen=True, tag=True):
    """A request to render the plot of `question` as a PNG."""

    path: str  # of the entry point
    question: Question


class CandidateEdit(Struct, frozen=True, array_like=True):
    """The outcomes after one change. It is described only if it was the only one asked for."""

    index: int
    kind: CandidateKind
    location: SourceLocation | None  # of the statement that is undone, or of the edit
    description: Text  # the name, or the edit's text, which only the TA sees
    outcomes: list[Outcome]


class CandidateResults(Struct, frozen=True, tag=True):
    """The reply to `TryCandidateEdits`. `has_more` is whether higher indices exist."""

    candidates: list[CandidateEdit]  # without those that failed on every call
    has_more: bool


class Snapshot(Struct, frozen=True, tag=True):
    """The reply to `TakeSnapshot`. `png` is empty if rendering failed."""

    png: bytes


Probe = TraceQuestion | TryCandidateEdits | TryInputChange | TakeSnapshot
ProbeReply = Trace | CandidateResults | Snapshot
