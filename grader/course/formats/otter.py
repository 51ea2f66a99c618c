"""Reads the master notebook of Otter Assign, whose raw cells delimit blocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from msgspec import structs

from grader.course.formats.cells import FileReader, RawCell, format_model_answer
from grader.course.formats.otter_config import (
    AssignmentConfig,
    QuestionConfig,
    TestConfig,
    distribute_points,
    parse_config,
)
from grader.course.formats.otter_solutions import remove_ignored_lines, replace_solutions
from grader.model.answers import Test
from grader.model.source_notebook import CellError, SourceCell, SourceNotebook, Task

TEXT_STUB = "_Type your answer here, replacing this text._"
_BOUNDARY = re.compile(r"\s*#\s*(begin|end)\s+(question|prompt|solution|tests)\b", re.I)
_ASSIGNMENT_CONFIG = re.compile(r"\s*#\s*assignment\s+config", re.I)
_FENCE = re.compile(r"^ *```otter *\n(.*?)^ *``` *$", re.M | re.S)
_IGNORED_CELL = re.compile(r"##? *ignore\b", re.I)
_OLD_FORMAT = re.compile(r"^ *``` *\n *BEGIN (QUESTION|ASSIGNMENT)", re.M)
_TEST_CONFIG = re.compile(
    r".*# *BEGIN TEST CONFIG.*\n((?s:.*?))^.*# *END TEST CONFIG.*", re.I | re.M
)
_HIDDEN_HEADER = re.compile(r"[ \t]*#.*\bhidden\b.*", re.I)


@dataclass
class _Question:
    """The question block that is being read."""

    config: QuestionConfig
    number: int
    first_cell: int
    block: str = ""  # the open block within it
    has_prompt: bool = False
    tests: list[RawCell] = field(default_factory=list)


def is_otter_master(cells: list[RawCell]) -> bool:
    for cell in cells:
        if cell.kind == "markdown" and _OLD_FORMAT.search(cell.text):
            message = (
                "it is in Otter Assign's format v0: convert it with `otter.assign.v0.convert`."
            )
            raise CellError(cell.number, message)
    return any(cell.kind == "raw" and _BOUNDARY.match(cell.text) for cell in _split_fences(cells))


def read_otter_master(raw_cells: list[RawCell], read_file: FileReader) -> SourceNotebook:
    reader = _Reader(read_file)
    for raw in _split_fences(raw_cells):
        reader.read_cell(raw)
    return reader.finish()


def _split_fences(cells: list[RawCell]) -> Iterator[RawCell]:
    """Yield `cells`, with a raw cell for each fenced `otter` block in Markdown."""
    for cell in cells:
        parts = _FENCE.split(cell.text) if cell.kind == "markdown" else []
        if len(parts) < 2:
            yield cell
            continue
        for index, text in enumerate(parts):
            if text.strip():
                yield replace(
                    cell, kind="raw" if index % 2 else cell.kind, text=text.strip(), id=""
                )


class _Reader:
    """Collects the cells and tasks of a master, one cell at a time."""

    def __init__(self, read_file: FileReader) -> None:
        self._read_file = read_file
        self._config = AssignmentConfig()
        self._question: _Question | None = None
        self._cells: list[SourceCell] = []
        self._tasks: list[Task] = []
        self._notices: list[str] = []

    def read_cell(self, raw: RawCell) -> None:
        if raw.is_for_staff:
            self._cells.append(raw.to_source_cell("staff", None))
        elif _IGNORED_CELL.match(raw.text):
            return
        elif raw.kind == "raw" and _ASSIGNMENT_CONFIG.match(raw.text):
            self._config = parse_config(raw.text, AssignmentConfig, raw.number, self._read_file)
        elif raw.kind == "raw" and (boundary := _BOUNDARY.match(raw.text)):
            self._read_boundary(raw, boundary[1].lower() == "begin", boundary[2].lower())
        elif raw.kind == "code" and "# BEGIN PLUGIN" in raw.text:
            raise CellError(raw.number, "Otter's plugins are not supported: remove the block.")
        elif self._question and self._question.block == "tests":
            self._question.tests += [raw] if raw.kind == "code" and raw.text.strip() else []
        else:
            self._read_content(replace(raw, text=remove_ignored_lines(raw)))

    def finish(self) -> SourceNotebook:
        if self._question:
            raise CellError(self._question.number, "the question has no END QUESTION.")
        return SourceNotebook(
            self._cells,
            self._tasks,
            self._config.build_seed_code(),
            listed_files=self._config.files or [],
            listed_secret_files=self._config.autograder_files or [],
            notices=[*self._config.list_notices(), *self._notices],
        )

    def _read_boundary(self, raw: RawCell, begins: bool, block: str) -> None:
        question = self._question
        if block == "question" and begins and not question:
            config = parse_config(raw.text, QuestionConfig, raw.number)
            self._question = _Question(config, raw.number, len(self._cells))
        elif block == "question" and question and not (begins or question.block):
            self._finish_question(question)
        elif block != "question" and question and question.block == ("" if begins else block):
            question.block = block if begins else ""
            question.has_prompt |= block == "prompt"
        else:
            label = f"{'BEGIN' if begins else 'END'} {block.upper()}"
            raise CellError(raw.number, f"{label} does not match the blocks that are open here.")

    def _read_content(self, raw: RawCell) -> None:
        question = self._question
        is_answer = bool(question and question.block)
        starter: str | None = raw.text
        if raw.kind == "code":
            starter = replace_solutions(raw)
            is_answer |= starter != raw.text and "SOLUTION" in raw.text
            starter = self._set_student_seed(starter)
        elif question and question.block == "solution":
            needs_stub = question.config.manual and not question.has_prompt
            question.has_prompt |= needs_stub
            if "otter_include" not in raw.metadata.get("tags", ()):
                starter = TEXT_STUB if needs_stub else None
        cell = raw.to_source_cell("answer" if is_answer else "given", starter)
        if question and question.block == "prompt" and raw.kind != "code":
            cell = structs.replace(cell, solution=None)
        self._cells.append(cell)

    def _set_student_seed(self, code: str) -> str:
        seed = self._config.seed
        if not (seed and seed.variable):
            return code
        assignment = rf"^([ \t]*{re.escape(seed.variable)}) *=(?!=).*"
        return re.sub(assignment, rf"\1 = {seed.student_value}", code, flags=re.M)

    def _finish_question(self, question: _Question) -> None:
        config, cells = question.config, self._cells
        name, self._question = str(config.name), None
        own_cells = range(question.first_cell, len(cells))
        answer_cells = [index for index in own_cells if cells[index].role == "answer"]
        tests = self._read_tests(question)
        test_points = round(sum(test.points for test in tests), 5)
        if config.manual or (config.points and not tests):
            stated = config.points if isinstance(config.points, float) else None
            task = Task(
                f"{name}_manual" if tests else name,
                "written",
                max((1 if stated is None else stated) - test_points, 0),
                max(len(cells) - 1, 0),
                [index for index in answer_cells if cells[index].starter is not None],
                model_answer=format_model_answer([cells[index] for index in answer_cells]),
            )
            self._tasks.append(task)
        elif not tests:
            self._notices.append(
                f"Cell {question.number}: {name} has no tests and no points, so it is no item."
            )
        if tests:
            check = f'grader.check("{name}")' if config.check_cell else None
            cells.append(SourceCell(question.tests[0].number, "code", "test", None, check))
            task = Task(name, "tests", test_points, len(cells) - 1, tests=tests)
            self._tasks.append(structs.replace(task, is_all_or_nothing=config.all_or_nothing))

    def _read_tests(self, question: _Question) -> list[Test]:
        parsed = list(map(_split_test_config, question.tests))
        if not parsed:
            return []
        stated = [config.points for config, _ in parsed]
        points = distribute_points(question.config, stated, question.number)
        return [
            Test(
                source,
                "function" if self._config.has_function_tests else "output",
                raw.number,
                test_points,
                frozenset(range(1, source.count("\n") + 2) if config.hidden else ()),
                raw.output,
                config.failure_message or "",
            )
            for raw, (config, source), test_points in zip(
                question.tests, parsed, points, strict=True
            )
        ]


def _split_test_config(raw: RawCell) -> tuple[TestConfig, str]:
    """Return the configuration of the test cell `raw`, and the code that follows it."""
    if match := _TEST_CONFIG.match(raw.text):
        return parse_config(match[1], TestConfig, raw.number), raw.text[match.end() :].strip("\n")
    return TestConfig(hidden=bool(_HIDDEN_HEADER.match(raw.text))), raw.text
