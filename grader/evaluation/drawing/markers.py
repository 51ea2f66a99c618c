"""Reads the position and style of each marker in a plot."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from grader.evaluation.drawing.coordinates import to_data_coordinates

MAX_MARKERS = 5000
Marker = tuple[float, float, str]


def read_markers(artists: list[Any], axes: Any) -> Iterator[Marker]:
    """Yield (x, y, style) for each plotted marker, ellipse and rectangle in `artists`."""
    from matplotlib.collections import PathCollection
    from matplotlib.lines import Line2D
    from matplotlib.patches import Ellipse, Rectangle

    for artist in artists:
        if isinstance(artist, Line2D):
            if str(artist.get_marker()).strip().lower() not in ("", "none"):
                yield from _read_line_markers(artist, axes)
        elif isinstance(artist, PathCollection):
            yield from _read_scatter_markers(artist, axes)
        elif isinstance(artist, Ellipse | Rectangle):
            x, y = to_data_coordinates(axes, artist.get_data_transform(), artist.get_center())[
                0
            ].tolist()
            style = _format_style(
                marker=type(artist).__name__,
                size=np.ravel([artist.get_width(), artist.get_height()]).round(9).tolist(),
                face=artist.get_facecolor(),
                edge=artist.get_edgecolor(),
                width=artist.get_linewidth(),
            )
            yield x, y, style


def _read_line_markers(line: Any, axes: Any) -> Iterator[Marker]:
    style = _format_style(
        marker=line.get_marker(),
        size=line.get_markersize(),
        face=line.get_mfc(),
        edge=line.get_mec(),
        width=line.get_mew(),
        alpha=line.get_alpha(),
        fill=line.get_fillstyle(),
    )
    rows = line.get_xydata()
    if isinstance(line.get_markevery(), list | np.ndarray):
        rows = rows[line.get_markevery()]
    for x, y in to_data_coordinates(axes, line.get_transform(), rows)[: MAX_MARKERS + 1].tolist():
        yield x, y, style


def _read_scatter_markers(scatter: Any, axes: Any) -> Iterator[Marker]:
    scatter.update_scalarmappable()
    attributes = {
        "marker": [hash(np.asarray(path.vertices).tobytes()) for path in scatter.get_paths()],
        "size": scatter.get_sizes(),
        "face": scatter.get_facecolor(),
        "edge": scatter.get_edgecolor(),
        "width": scatter.get_linewidth(),
    }
    cycles = {name: np.asarray(cycle).tolist() or ["none"] for name, cycle in attributes.items()}
    points = to_data_coordinates(axes, scatter.get_offset_transform(), scatter.get_offsets())
    for index, (x, y) in enumerate(points[: MAX_MARKERS + 1].tolist()):
        values = {name: cycle[index % len(cycle)] for name, cycle in cycles.items()}
        if any(values[name] != "none" and values[name][-1] for name in ("face", "edge")):
            yield x, y, _format_style(**values)


def _format_style(**attributes: object) -> str:
    return ";".join(f"{name}={value}" for name, value in attributes.items())
