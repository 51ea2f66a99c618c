"""The YAML configuration of an Otter Assign master: of the assignment, a question or a test."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from grader.course.formats.cells import FileReader
from grader.model.source_notebook import CellError

Points = Annotated[float, Meta(ge=0)]
# They change grades in ways that are not reproduced here.
_UNSUPPORTED = "plugins", "score_threshold"


class _Seed(Struct):
    variable: str | None = None
    autograder_value: int | None = None
    student_value: int | None = None


class _TestFormat(Struct):
    ok_format: bool = True


class AssignmentConfig(Struct):
    seed: _Seed | None = None
    generate: dict[str, Any] | bool | None = None
    tests: _TestFormat | None = None
    files: list[str] | None = None
    autograder_files: list[str] | None = None

    @property
    def has_function_tests(self) -> bool:
        return self.tests is not None and not self.tests.ok_format

    def list_notices(self) -> list[str]:
        total = self.generate.get("points_possible") if isinstance(self.generate, dict) else None
        advice = "Scores here are in the questions' own points: scale the total in your gradebook."
        return [f"Otter's `points_possible` scales the total to {total}. {advice}"] if total else []

    def build_seed_code(self) -> str:
        """Return the code that the autograder runs before each cell."""
        if self.seed and self.seed.variable:
            return f"{self.seed.variable} = {self.seed.autograder_value}"
        options = self.generate if isinstance(self.generate, dict) else {}
        if (seed := options.get("seed")) is None:
            return ""
        if variable := options.get("seed_variable"):
            return f"{variable} = {seed}"
        return f"__import__('numpy').random.seed({seed})\n__import__('random').seed({seed})"


class QuestionConfig(Struct):
    name: str | int
    manual: bool = False
    points: Points | list[Points | None] | dict[str, Points] | None = None
    all_or_nothing: bool = False
    check_cell: bool = True


class TestConfig(Struct):
    hidden: bool = False
    points: Points | None = None
    failure_message: str | None = None


def parse_config[C: Struct](
    text: str, record: type[C], cell_number: int, read_file: FileReader | None = None
) -> C:
    """Return the YAML `text` as a `record`. Raises `CellError` if it is invalid or unsupported.

    `read_file` reads the `config_file` that holds the defaults for `text`.
    """
    import yaml  # a student copy lacks it

    try:
        table = yaml.safe_load(text) or {}
        if read_file and "config_file" in table:
            table = (yaml.safe_load(read_file(table["config_file"])) or {}) | table
        config = msgspec.convert(table, record, strict=False)
    except (yaml.YAMLError, msgspec.ValidationError, OSError, TypeError) as error:
        raise CellError(cell_number, f"its configuration is invalid: {error}") from None
    generate = table.get("generate")
    for name in _UNSUPPORTED:
        if table.get(name) or (isinstance(generate, dict) and generate.get(name)):
            raise CellError(cell_number, f"Otter's `{name}` is not supported: remove it.")
    return config


def distribute_points(
    question: QuestionConfig, stated: list[float | None], cell_number: int
) -> list[float]:
    """Return the points of each test, given those `stated` in the tests' own configuration."""
    total = question.points
    if isinstance(total, dict):
        total = total.get("each", 1) * len(stated)
    elif isinstance(total, list):
        if len(total) != len(stated):
            raise CellError(cell_number, f"it lists {len(total)} points for {len(stated)} tests.")
        stated, total = total, None
    stated_sum = sum(filter(None, stated))
    if total is None:
        total = stated_sum or 1
    if stated_sum > total + 1e-9:
        raise CellError(cell_number, f"its tests have {stated_sum:g} points, of {total:g} in all.")
    remainder = max(total - stated_sum, 0) / (stated.count(None) or 1)
    return [remainder if points is None else points for points in stated]
