"""Closes figures between a notebook's cells, as Jupyter does, and keeps graded cells' outputs."""

import io
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

MAX_FIGURES = 6
MAX_PRINTED_LENGTH = 3000
MAX_SIDE_PIXELS = 900


class _BoundedText(io.StringIO):
    def write(self, text: str) -> int:
        super().write(text[: max(MAX_PRINTED_LENGTH - self.tell(), 0)])
        return len(text)


class CellRecorder:
    """Keeps the figures and the printed text of the cells named in `recorded_cells`."""

    def __init__(self) -> None:
        self.recorded_cells: Collection[str] = ()
        self._cell = ""
        self._figures: dict[str, list[Any]] = {}
        self._printed: dict[str, _BoundedText] = {}
        self._usual_stdout: Any = None  # while a recorded cell runs

    def enter_cell(self, source_name: str) -> None:
        if source_name == self._cell:
            return
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")
        self._cell = source_name
        sys.stdout, self._usual_stdout = self._usual_stdout or sys.stdout, None
        if source_name in self.recorded_cells:
            self._usual_stdout = sys.stdout
            sys.stdout = self._printed.setdefault(source_name, _BoundedText())

    def get_printed_text(self, source_names: Iterable[str]) -> str:
        text = "".join(self._printed[n].getvalue() for n in source_names if n in self._printed)
        return text.encode(errors="replace").decode()

    def record_figure(self, figure: Any) -> None:
        if self._cell in self.recorded_cells:
            figures = self._figures.setdefault(self._cell, [])
            figures += [figure][: MAX_FIGURES - len(figures)]

    def render_figures(self, source_names: Iterable[str]) -> list[bytes]:
        """Return a PNG of each figure of the cells in `source_names` that can be rendered."""
        images = []
        for figure in (f for name in source_names for f in self._figures.get(name, ()) if f.axes):
            with suppress(Exception):
                data = io.BytesIO()
                dpi = min(100, MAX_SIDE_PIXELS / max(figure.get_size_inches()))
                figure.savefig(data, format="png", dpi=dpi, bbox_inches="tight")
                images.append(data.getvalue())
        return images[:MAX_FIGURES]


recorder = CellRecorder()  # matplotlib creates the backend's objects, which report to this
