"""An instructor's notebook as a `Sheet`, with its files and its solutions."""

import re
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from grader.analysis.usage import list_constants
from grader.course.formats.notebooks import read_source_notebook
from grader.course.items import Item
from grader.course.notebooks.data_files import DataFiles, iter_file_notices, read_data_files
from grader.course.notebooks.dependencies import resolve_dependencies
from grader.course.notebooks.items import build_item
from grader.course.notebooks.parameters import apply_parameters
from grader.course.notebooks.public import (
    PUBLIC_NOTEBOOK_NAME,
    apply_public_settings,
    remove_hidden_tests,
)
from grader.course.notebooks.staff import convert_named_tasks
from grader.course.packages import list_imported_modules, select_optional_packages
from grader.course.parameters import Values, draw_values
from grader.course.sheet import Exercise
from grader.course.solutions import Solution, get_solution
from grader.model.errors import CourseError
from grader.model.source_notebook import CellError, SourceNotebook, Task
from grader.parsing.text import decode_text

if TYPE_CHECKING:
    from grader.course.notebooks.solved import SolvedNotebook

# nbgrader allows each cell 30 s, and Otter sets no limit.
NOTEBOOK_LIMITS = {"item_seconds": 30, "statement_seconds": 30}
_HEADING = re.compile(r"^#{1,6} +(.+)", re.M)
_DEFAULT_CRITERION = "The answer is right and complete"


class NotebookSheet:
    """The notebook at `path`: an instructor's, or the public form of it in a student copy."""

    def __init__(
        self, path: Path, name: str, public_tests: bool, parameters: dict[str, Values] | None = None
    ) -> None:
        self.path, self.name, self._public_tests = path, name, public_tests
        self._config_files: dict[str, bytes] = {}
        self._is_public = path.name == PUBLIC_NOTEBOOK_NAME
        values = {n: value for drawn in (parameters or {}).values() for n, value in drawn.items()}
        if self._is_public:
            data = values.get(PUBLIC_NOTEBOOK_NAME) or path.read_bytes()
            self.notebook = msgspec.msgpack.decode(data, type=SourceNotebook)
            names = self.notebook.listed_files
            self.files = DataFiles({n: (path.parent / n).read_bytes() for n in names}, {})
        else:
            notebook = self._read_notebook(values)
            self.files = read_data_files(path.parent, notebook)
            notices = [*notebook.notices, *iter_file_notices(path.parent, notebook, self.files)]
            self.notebook = replace(
                notebook, packages=self._list_packages(notebook), notices=notices
            )
        omits_hidden_tests = self._is_public or public_tests
        self.items = {task.id: build_item(task, omits_hidden_tests) for task in self.notebook.tasks}
        self._tasks = self.notebook.tasks_by_id
        for task in self.notebook.tasks if self._is_public else ():
            apply_public_settings(self.items[task.id], task)

    def draw_parameters(self, variant: str) -> dict[str, Values]:
        """Return the values that each generator in the staff cells draws for `variant`."""
        if not self.notebook.parameter_names:
            return {}
        with self._solved.run.isolate():
            return {
                ",".join(names): draw_values(generator, set(names), f"{variant}/{names}")
                for names, generator in self._solved.generators.items()
            }

    def create_variant(self, parameters: dict[str, Values]) -> "NotebookSheet":
        """In a student copy, the one parameter is the variant's whole public notebook."""
        return NotebookSheet(self.path, self.name, self._public_tests, parameters)

    def _read_notebook(self, values: Values) -> SourceNotebook:
        notebook = read_source_notebook(self.path.name, self.path.read_bytes(), self._read_config)
        try:
            notebook = apply_parameters(notebook, values)
            if any(cell.role == "staff" for cell in notebook.cells):
                notebook = convert_named_tasks(resolve_dependencies(notebook))
            notebook = resolve_dependencies(
                remove_hidden_tests(notebook) if self._public_tests else notebook
            )
        except CellError as error:
            raise CourseError(f"{self.path.name}, {error}") from None
        tasks = [replace(task, prompt=_find_prompt(task, notebook)) for task in notebook.tasks]
        return replace(notebook, tasks=list(map(_add_given_constants, tasks)))

    def _list_packages(self, notebook: SourceNotebook) -> list[str]:
        """Return what the notebook and its modules import, apart from its own modules."""
        files = self.files.public | self.files.secret
        texts = [cell.solution or "" for cell in notebook.cells if cell.kind == "code"]
        texts += [test.source for task in notebook.tasks for test in task.tests]
        texts += [decode_text(data) for name, data in files.items() if name.endswith(".py")]
        own = {part.removesuffix(".py") for name in files for part in name.split("/")}
        modules = list_imported_modules("\n".join(texts))
        return select_optional_packages({module.partition(".")[0] for module in modules} - own)

    def _read_config(self, relative_path: str) -> bytes:
        """Read a file of settings that the notebook names. A packaged course has it beside."""
        packaged_name = f"{self.path.stem}.packaged-settings"
        path = self.path.with_name(packaged_name)
        data = (path if path.exists() else self.path.parent / relative_path).read_bytes()
        self._config_files[packaged_name] = data
        return data

    def read_files(self) -> dict[str, bytes]:
        """Return every file that the sheet needs, by its path in a course."""
        directory = "exercises" if self._is_public else "solutions"
        files = {self.path.name: self.path.read_bytes(), **self._config_files}
        files |= self.files.public | self.files.secret
        return {f"{directory}/{self.name}/{name}": data for name, data in files.items()}

    @property
    def title(self) -> str:
        return self._find_headings(len(self.notebook.cells))[0]

    def _find_headings(self, end: int) -> list[str]:
        """Return the headings of the cells before `end`, or the sheet's name if there is none."""
        cells = (cell for cell in self.notebook.cells[:end] if cell.kind == "markdown")
        prose = re.sub(r"(?s)```.*?```", "", "\n".join(cell.starter or "" for cell in cells))
        headings = (
            re.sub(r"<[^>]*>|[*`]|^\d+[.)] ", "", text).strip() for text in _HEADING.findall(prose)
        )
        return list(filter(None, headings)) or [self.name]

    def list_exercises(self) -> list[Exercise]:
        """Return an exercise for each heading that has items."""
        groups = groupby(self.notebook.tasks, lambda task: self._find_headings(task.last_cell + 1))
        return [
            Exercise(str(number), headings[-1], "", [self.items[t.id] for t in tasks], self.path)
            for number, (headings, tasks) in enumerate(groups, 1)
        ]

    def load_solution(self, item: Item) -> Solution:
        """Return the solution of `item`. The notebook runs in this process if that needs it."""
        solution, task = get_solution(item), self._tasks[item.id]
        has_staff_cell = any(cell.role == "staff" for cell in self.notebook.cells)
        if task.kind in ("value", "function") or (has_staff_cell and task.kind == "written"):
            self._solved.complete_solution(item, task)
        if task.kind == "written":
            solution.model_answer = solution.model_answer or task.model_answer
            solution.criteria = solution.criteria or {_DEFAULT_CRITERION: item.points}
        return solution

    def enter_context(self, item: Item) -> AbstractContextManager[None]:
        """Return a context in which the solution of `item` sees its files and globals."""
        if self._is_public or self._tasks[item.id].kind not in ("value", "function"):
            return nullcontext()
        return self._solved.run.enter_cell_end(self._tasks[item.id].last_cell)

    @cached_property
    def _solved(self) -> "SolvedNotebook":
        from grader.course.notebooks.solved import SolvedNotebook  # it imports numpy

        files = self.files.public | self.files.secret
        return SolvedNotebook(self.path.name, self.notebook, files, self.items)


def _add_given_constants(task: Task) -> Task:
    """Add to the inputs of a computed value the constants of its solution that its prompt has."""
    if task.kind != "value" or not task.solution:
        return task
    source = task.solution.source
    if not (task.inputs or re.search(r"[\d)] *[*/+]", source)):
        return task  # a typed constant may be one of the prompt's options
    words = set(re.findall(r"\d+\.\d+|\w+", task.prompt))
    given = (text for text in list_constants(source) if text.strip("'") in words)
    return replace(task, inputs=list(dict.fromkeys([*task.inputs, *given])))


def _find_prompt(task: Task, notebook: SourceNotebook) -> str:
    """Return the prose that precedes the first cell of `task`, back to the nearest heading."""
    texts: list[str] = []
    for cell in reversed(notebook.cells[: min(task.answer_cells, default=task.last_cell + 1)]):
        if cell.kind == "markdown" and cell.role != "answer" and cell.starter:
            texts.insert(0, cell.starter)
        if texts and (cell.kind == "code" or cell.role == "answer" or _HEADING.search(texts[0])):
            break
    return "\n\n".join(texts)
