"""Pictures as data: what feedback shows, and what a student's plot drew."""

from math import inf
from typing import Any, Literal

from msgspec import Struct, structs

from grader.runtime.lazy import np

Kind = Literal["dots", "squares", "rings", "crosses", "bars", "path", "line", "dashed"]
Point = tuple[float, float]
MAX_POINTS = 400


class Layer(Struct, frozen=True):
    """Rows are points (x, y); for `line` and `dashed` they are (a, b, c) of ax + by + c = 0."""

    kind: Kind
    rows: list[list[float]]
    label: str = ""


class Picture(Struct, frozen=True):
    caption: str
    layers: list[Layer]
    across: str = ""  # the axes' labels
    up: str = ""


def layer(kind: Kind, rows: Any, label: str = "") -> Layer:
    """Make one layer of a picture from `rows`. Non-finite rows are dropped, and many thinned."""
    table = np.asarray(rows, dtype=float).reshape(-1, 3 if kind in ("line", "dashed") else 2)
    table = table[np.isfinite(table).all(axis=1)]
    return Layer(kind, table[:: 1 + len(table) // MAX_POINTS].tolist(), label)


class Drawing(Struct, frozen=True):
    """What was drawn on a matplotlib axes, in data coordinates."""

    marks: list[tuple[float, float, str]]  # x, y, and the style: attributes joined by ";"
    paths: list[list[Point]]
    texts: list[tuple[float, float, str]] = []  # x, y, and each label's wording and look
    has_unread_parts: bool = False  # an artist that is not read, which may show anything
    arrows: list[tuple[float, float, float, float]] = []  # the tail's x and y, then dx and dy
    title: str = ""
    x_label: str = ""
    y_label: str = ""
    legend: list[str] = []
    x_limits: tuple[float, float] = (-inf, inf)  # ascending, also on an inverted axis
    y_limits: tuple[float, float] = (-inf, inf)

    def crop_to_limits(self) -> "Drawing":
        """Return a copy without the elements that lie entirely outside the axis limits."""
        return structs.replace(
            self,
            marks=[mark for mark in self.marks if self._is_in_view([mark[:2]])],
            paths=[path for path in self.paths if self._is_in_view(path)],
            texts=[text for text in self.texts if self._is_in_view([text[:2]])],
            arrows=[
                (x, y, dx, dy)
                for x, y, dx, dy in self.arrows
                if self._is_in_view([(x, y), (x + dx, y + dy)])
            ],
        )

    def _is_in_view(self, path: list[Point]) -> bool:
        """Whether any segment of `path`, or its only point, intersects the axis limits."""
        points = np.reshape(path * 2 if len(path) == 1 else path, (-1, 2))
        lower, upper = np.transpose([self.x_limits, self.y_limits])
        with np.errstate(all="ignore"):
            padding = 1e-9 * (upper - lower)  # a point on the frame is visible
            starts, steps = points[:-1], np.diff(points, axis=0)
            # Liang-Barsky clipping: where along each segment it crosses each limit.
            crossings = (lower - padding - starts) / steps, (upper + padding - starts) / steps
        entries = np.minimum(*crossings).max(axis=1, initial=0)
        exits = np.maximum(*crossings).min(axis=1, initial=1)
        return bool((entries <= exits).any())
