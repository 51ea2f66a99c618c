"""The sheet's two tables, and how rows of them are named in an answer."""

from collections.abc import Iterable
from typing import Any

from exercises.ps4._formatting import format_fraction, format_row
from grader import Matrix, Vector, np, numbers, parameters, require

TABLE_1 = parameters(
    points=((1, 2), (2, 2), (3, 1), (3, 3), (2, 9), (4, 6), (6, 4), (6, 5)),
    labels=(-1, -1, -1, -1, 1, 1, 1, 1),
    multipliers=(0, 0, 0, 1 / 4, 0, 1 / 8, 1 / 8, 0),
    new_point=(0, 7),
)
TABLE_2 = parameters(
    points=((3, 4), (2, 2), (4, 4), (1, 4), (2, 1), (4, 3), (4, 1)),
    labels=(1, 1, 1, 1, -1, -1, -1),
    moved_row=7,
    moved_point=(4, 2),
)


def _format_table(points: Any, *last_rows: tuple[str, Iterable[str]]) -> str:
    rows = [
        format_row("Row", map(str, range(1, len(points) + 1))),
        "|---" * (len(points) + 1) + "|",
        *(format_row(f"$x_{n + 1}$", (f"{point[n]:g}" for point in points)) for n in range(2)),
        *(format_row(*row) for row in last_rows),
    ]
    return "\n".join(rows)


def format_table_1() -> str:
    labels = (f"{label:+d}" for label in TABLE_1.labels)
    multipliers = map(format_fraction, TABLE_1.multipliers)
    return _format_table(TABLE_1.points, ("$t$", labels), ("$a$", multipliers))


def format_table_2() -> str:
    colours = ("red" if label > 0 else "blue" for label in TABLE_2.labels)
    return _format_table(TABLE_2.points, ("Colour", colours))


def load_table_1() -> tuple[Matrix, Vector]:
    return np.array(TABLE_1.points, dtype=float), np.array(TABLE_1.labels, dtype=float)


def load_table_2() -> tuple[Matrix, Vector]:
    return np.array(TABLE_2.points, dtype=float), np.array(TABLE_2.labels, dtype=float)


def _coerce_rows(raw: Any, X: Matrix) -> Vector:
    """Row numbers, coordinates or a mask, as an indicator over the numbers 0 to n."""
    given = numbers(raw)
    if given.ndim == 2 and given.shape[1] == 2:
        is_row = abs(given[:, None] - X).max(axis=2) < 0.006
        require(is_row.any(axis=1).all(), "One of its points is not in the table.")
        given = is_row.argmax(axis=1) + 1
    elif given.size == len(X) and set(given.ravel()) <= {0, 1}:
        given = np.flatnonzero(given) + 1
    require(set(given.ravel()) <= set(range(len(X) + 1)), f"Rows are numbered from 1 to {len(X)}.")
    return np.isin(np.arange(len(X) + 1), given).astype(float)


def coerce_table_1_rows(raw: Any) -> Vector:
    return _coerce_rows(raw, load_table_1()[0])


def coerce_table_2_rows(raw: Any) -> Vector:
    return _coerce_rows(raw, load_table_2()[0])
