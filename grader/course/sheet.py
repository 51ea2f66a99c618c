"""A sheet: exercises and their items."""

import ast
import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from grader.course.items import Item
from grader.course.items.tested import TestedItem
from grader.course.starter_code import Demonstration
from grader.model.answers import Test
from grader.model.errors import GraderError
from grader.model.limits import MIB, Limits
from grader.model.report import ExerciseText
from grader.model.source_notebook import SourceNotebook
from grader.model.submission import File, Files, SharedFile

MAX_COPIED_BYTES = 2 * MIB
FIGURE = re.compile(r"!\[([^\]]*)\]\(([^)]+)\)")


def format_suggestion(name: str, known: Iterable[str]) -> str:
    """Return a "Did you mean" sentence for the closest of `known` to `name`, or ""."""
    close = difflib.get_close_matches(name, list(known), 1)
    return f" Did you mean {close[0]}?" if close else ""


@dataclass(frozen=True)
class Exercise:
    number: str
    title: str
    introduction: str
    items: list[Item]
    path: Path
    provided_code: list[str] = field(default_factory=list)  # statements, without earlier exercises'
    demonstrations: list[Demonstration] = field(default_factory=list)
    starter_errors: list[str] = field(default_factory=list)  # they stop a release, not grading

    def list_contents(self) -> list[Item | Demonstration]:
        """Return the items and the demonstrations, in the order of their module."""
        contents: list[Item | Demonstration] = []
        queue = list(self.demonstrations)
        for item in self.items:
            while queue and item.id not in queue[0].earlier_names:
                contents.append(queue.pop(0))
            contents.append(item)
        return contents + [*queue]

    @property
    def figures(self) -> list[Path]:
        return [self.path.parent / name for _, name in FIGURE.findall(self.introduction)]


@dataclass(frozen=True, eq=False)
class Sheet:
    name: str
    title: str
    exercises: list[Exercise]
    limits: Limits
    data_files: dict[str, bytes] = field(default_factory=dict)  # put beside every submission
    provided_code: str = ""  # runs before the student's own
    notebook: SourceNotebook | None = None  # if the sheet is one
    variant: str = ""  # its name, unless the sheet has the printed numbers
    secret_files: dict[str, bytes] = field(default_factory=dict)  # for its solution and tests
    carries_under_tests: bool = False  # a carried error earns credit although it fails tests

    @cached_property
    def items(self) -> dict[str, Item]:
        return {item.id: item for exercise in self.exercises for item in exercise.items}

    @cached_property
    def staged_files(self) -> Files:
        """The data files, as they are put beside a submission."""
        return {
            name: SharedFile(data, digest=sha256(data).hexdigest())
            if name in self.large_file_names
            else File(data)
            for name, data in self.data_files.items()
        }

    @cached_property
    def large_file_names(self) -> set[str]:
        """The data files that are never duplicated: in a hand-out, or for each submission."""
        return {name for name, data in self.data_files.items() if len(data) > MAX_COPIED_BYTES}

    @cached_property
    def answer_names(self) -> set[str]:
        """The globals that hold answers. In a notebook they need not be the items' ids."""
        if not self.notebook:
            return set(self.items)
        return {name for item in self.items.values() for name in item.answer_names}

    @cached_property
    def provided_names(self) -> tuple[str, ...]:
        statements = ast.parse(self.provided_code).body
        return tuple(s.name for s in statements if isinstance(s, ast.FunctionDef | ast.ClassDef))

    @property
    def exercise_texts(self) -> list[ExerciseText]:
        return [
            ExerciseText(exercise.number, exercise.title, exercise.introduction)
            for exercise in self.exercises
        ]

    def list_tests(self, ids: Iterable[str]) -> list[Test]:
        items = (self.items[name] for name in ids)
        return [test for item in items if isinstance(item, TestedItem) for test in item.tests]

    def list_read_names(self, item_id: str) -> list[str]:
        """Return the globals that grading the item `item_id` reads."""
        if not self.notebook:
            return [item_id]
        read = (n for t in self.list_tests([item_id]) for n in (*t.inputs, *t.optional_inputs))
        return [*self.items[item_id].answer_names, *read]

    def find_items(self, name: str | int) -> list[Item]:
        """Return the item whose id is `name`, or that exercise's items. 2 includes 2a and 2b."""
        text = str(name).strip()
        number = re.escape(text.lower().lstrip("0"))
        return [
            item
            for item in self.items.values()
            if item.id == text or re.fullmatch(f"{number}[a-z]?", item.exercise)
        ]

    def select_items(self, only: Iterable[str | int]) -> list[Item]:
        """Return the items that `only` names, or all if it is empty. Raises on an unknown name."""
        chosen: set[Item] = set()
        for name in only:
            if not self.find_items(name):
                hint = format_suggestion(str(name), self.items) or " `grade list` shows them."
                raise GraderError(f"Sheet {self.name} has no item or exercise {name}.{hint}")
            chosen.update(self.find_items(name))
        return [item for item in self.items.values() if not chosen or item in chosen]
