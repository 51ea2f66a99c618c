"""Renders a sheet as a notebook or a script for students to fill in."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from grader.analysis.installer import INSTALLER_IMPORTS
from grader.course.items import Item
from grader.course.provided import NUMPY_IMPORT
from grader.course.sheet import FIGURE, Exercise, Sheet
from grader.model.errors import GraderError
from grader.model.submission import STARTER_CLOSING, STARTER_CLOSING_TITLE, STARTER_INSTRUCTIONS
from grader.model.variants import format_variant_code, format_variant_sentence
from grader.render.figures import read_data_url
from grader.render.notebook_starters import build_cell, encode_notebook, render_notebook_starter
from grader.render.phrases import format_count

PROSE, CODE = "markdown", "code"
Cell = tuple[str, str]
# `analysis/installer.py` recognizes this by the start of each statement.
_INSTALL = """{imports}

# Installs the checker, unless this Python has a copy that knows this sheet and is no older.
versions = [dist.version for dist in importlib.metadata.distributions(name="svm-grader")]
label = versions[0].partition("+")[2].split(".") if versions else ["student"]
is_current = "{sheet}" in label and label[-1].isdigit() and int(label[-1]) >= {stamp}
if label[0] == "student" and not is_current:
    # Installed packages keep their versions, since upgrading one could break another.
    names = {{dist.name for dist in importlib.metadata.distributions()}} - {{None, "svm-grader"}}
    with tempfile.NamedTemporaryFile("w", suffix=".txt", delete_on_close=False) as pins:
        pins.writelines(f"{{name}}=={{importlib.metadata.version(name)}}\\n" for name in names)
        pins.close()
        command = [sys.executable, "-m", "pip", "install", "--quiet", "-c", pins.name, {wheel!r}]
        pip = subprocess.run(command, capture_output=True, text=True)
    if pip.returncode:
        raise SystemExit(
            f"{{pip.stdout}}{{pip.stderr}}The checker is not installed, and your packages are "
            "unchanged. If one above is too old, upgrade it, or use a new virtual environment."
        )
    importlib.invalidate_caches()
    print("The checker is installed. If you have run a check before, restart the kernel.")

"""


def format_version_label(sheet: Sheet) -> str:
    """Return the name of `sheet` as it appears in a student copy's local version."""
    return re.sub(r"^[\W_0]+|[\W_]", "", sheet.name.lower(), flags=re.ASCII) or "0"


@dataclass(frozen=True)
class Starter:
    """The starter files of `sheet`. `kind` is "ipynb" or "py" in each method."""

    sheet: Sheet
    wheel: str = ""  # where the student copy is installed from
    stamp: int = 0  # of that copy's release
    course: str = ""

    def write(self, directory: Path, kind: str) -> Path:
        """Write the starter to `directory`, and return its path. It overwrites nothing."""
        path = directory / f"{self.sheet.name}.{kind}"
        files = self.build_files(kind)
        directory.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("xb") as file:
                file.write(files.pop(path.name))
        except FileExistsError:
            raise GraderError(
                f"{path} exists, and is left as it is: choose another directory."
            ) from None
        for name, data in files.items():
            if not (directory / name).exists():
                (directory / name).parent.mkdir(parents=True, exist_ok=True)
                (directory / name).write_bytes(data)
        return path

    def build_files(self, kind: str) -> dict[str, bytes]:
        """Return the starter, its figures and the data files, by relative path."""
        name = f"{self.sheet.name}.{kind}"
        if self.sheet.notebook:
            if kind != "ipynb":
                raise GraderError(f"{self.sheet.name} is a notebook, so its starter is one too.")
            options = f"{self.install_code}{self._import_code}", self._check_arguments
            starter = render_notebook_starter(self.sheet.notebook, name, *options)
            return {name: starter, **self._data_files}
        if kind == "ipynb":
            notebook = _render_notebook(list(self._iter_cells(name, is_notebook=True)))
            return {name: notebook, **self._data_files}
        figures = {
            path.relative_to(exercise.path.parent).as_posix(): path.read_bytes()
            for exercise in self.sheet.exercises
            for path in exercise.figures
        }
        script = _render_script(list(self._iter_cells(name, is_notebook=False)))
        return {name: script, **figures, **self._data_files}

    @property
    def _check_arguments(self) -> str:
        return f'sheet="{self.sheet.name}"' + (f", course={self.course!r}" if self.course else "")

    @property
    def _data_files(self) -> dict[str, bytes]:
        """The data files beside the starter. With a wheel, the large ones are only in that."""
        omitted = self.sheet.large_file_names if self.wheel else ()
        return {name: data for name, data in self.sheet.data_files.items() if name not in omitted}

    @property
    def _import_code(self) -> str:
        lines = ["import grader"]
        if self.sheet.variant:
            lines.append(format_variant_code(self.sheet.variant))
        if self.wheel and self.sheet.large_file_names:
            lines.append(f"grader.copy_data({self._check_arguments})")
        return "\n\n".join(lines)

    @property
    def install_code(self) -> str:
        sheet = format_version_label(self.sheet)
        fields = {"wheel": self.wheel, "stamp": self.stamp, "sheet": sheet}
        return _INSTALL.format(imports=INSTALLER_IMPORTS, **fields) if self.wheel else ""

    def _iter_cells(self, name: str, is_notebook: bool) -> Iterator[Cell]:
        check_arguments = self._check_arguments
        yield PROSE, f"# {self.sheet.name}: {self.sheet.title}\n\n{STARTER_INSTRUCTIONS}"
        if self.sheet.variant:
            yield PROSE, format_variant_sentence(self.sheet.variant)
        yield CODE, f"{self.install_code}{NUMPY_IMPORT}\n\n{self._import_code}"
        for exercise in self.sheet.exercises:
            introduction = _embed_figures(exercise) if is_notebook else exercise.introduction
            heading = f"## Exercise {exercise.number}: {exercise.title}"
            yield PROSE, f"{heading}\n\n{introduction}".strip()
            if provided_code := [text for text in exercise.provided_code if text != NUMPY_IMPORT]:
                yield CODE, "\n\n\n".join(provided_code)
            for content in exercise.list_contents():
                if isinstance(content, Item):
                    yield from _iter_item_cells(content, is_notebook)
                else:
                    cells = (PROSE, content.text), (CODE, content.code)
                    yield from (cell for cell in cells if cell[1])
            if any(item.is_automatic for item in exercise.items):
                yield CODE, f'grader.check("{exercise.number}", {check_arguments})'
        yield PROSE, f"## {STARTER_CLOSING_TITLE}\n\n{STARTER_CLOSING}"
        yield CODE, f'grader.check_saved("{name}", {check_arguments})'


def _iter_item_cells(item: Item, is_notebook: bool) -> Iterator[Cell]:
    points = format_count(item.points, "point") + (", extra credit" if item.extra_credit else "")
    yield PROSE, f"### `{item.id}` ({points})\n\n{item.prompt}"
    starter = item.build_starter(is_notebook)
    yield CODE if starter.is_code else PROSE, starter.text


def _embed_figures(exercise: Exercise) -> str:
    def embed_figure(match: re.Match[str]) -> str:  # Colab does not show attachments
        return f"![{match[1]}]({read_data_url(exercise.path.parent / match[2])})"

    return FIGURE.sub(embed_figure, exercise.introduction)


def _render_notebook(cells: list[Cell]) -> bytes:
    return encode_notebook([build_cell(*cell, f"cell-{n}") for n, cell in enumerate(cells)])


def _render_script(cells: list[Cell]) -> bytes:
    def format_comment(text: str) -> str:
        return textwrap.indent(text, "# ", lambda _: True).replace("# \n", "#\n")

    parts = [format_comment(text) if kind == PROSE else f"{text}\n" for kind, text in cells]
    return "\n\n".join(parts).encode()
