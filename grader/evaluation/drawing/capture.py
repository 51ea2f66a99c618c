"""Calls a plotting function, and collects what it drew."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np

from grader.evaluation.drawing.annotations import (
    get_arrow_patch_ends,
    locate_annotation,
    locate_text,
    read_arrows,
    read_labels,
    read_texts,
)
from grader.evaluation.drawing.markers import MAX_MARKERS, read_markers
from grader.evaluation.drawing.paths import (
    MAX_PATHS,
    downsample_path,
    has_outlines,
    is_shading,
    read_grids,
    read_paths,
    trace_borders,
)

MAX_SIDE_PIXELS = 700


def capture_drawing(function: Callable[[Any], object]) -> dict[str, Any]:
    """Call `function` with an axes, and return the fields of a `Drawing`."""
    with _capture_axes(function) as (axes, figures):
        # Reading the limits applies autoscaling, on which the transforms depend.
        limits = [sorted(map(float, bounds)) for bounds in (axes.get_xlim(), axes.get_ylim())]
        artists = _list_artists(axes)
        outlines = chain(read_paths(artists, axes), trace_borders(artists))
        paths = [path for path in map(downsample_path, outlines) if len(path) > 1]
        texts = [text for text in read_texts(artists, axes) if np.isfinite(text[:2]).all()]
        markers = [
            marker for marker in read_markers(artists, axes) if np.isfinite(marker[:2]).all()
        ]
        markers += [(x, y, "labelled") for x, y, _ in texts]
        arrows = [row for row in read_arrows(artists, axes) if np.isfinite(row).all()]
        is_truncated = len(paths) > MAX_PATHS or max(len(markers), len(arrows)) > MAX_MARKERS
        return {
            "marks": markers[:MAX_MARKERS],
            "paths": paths[:MAX_PATHS],
            "texts": texts[:MAX_MARKERS],
            "arrows": arrows[:MAX_MARKERS],
            "x_limits": limits[0],
            "y_limits": limits[1],
            **read_labels(axes),
            "has_unread_parts": is_truncated
            or not all(map(_is_readable, artists))
            or any(is_shading(values) for _, _, values in read_grids(artists))
            or _has_content_outside(axes, figures),
        }


def render_png(function: Callable[[Any], object]) -> bytes:
    """Call `function` with an axes, and return the figure that it drew as a PNG."""
    with _capture_axes(function) as (axes, _):
        figure = axes.get_figure()
        data = io.BytesIO()
        figure.savefig(data, format="png", dpi=MAX_SIDE_PIXELS / max(figure.get_size_inches()))
        return data.getvalue()


@contextmanager
def _capture_axes(function: Callable[[Any], object]) -> Iterator[tuple[Any, list[Any]]]:
    """Yield the first axes that `function` drew on, and every figure that it used."""
    from matplotlib import pyplot

    existing_figure_numbers = pyplot.get_fignums()
    figure, provided_axes = pyplot.subplots()
    figures = [figure]
    make_figure = pyplot.figure

    def record_figure(*arguments: Any, **options: Any) -> Any:
        figures.append(make_figure(*arguments, **options))
        return figures[-1]

    # The code may create its own figure, which `show` closes before it can be looked up.
    pyplot.figure = record_figure
    try:
        function(provided_axes)
        candidates = [provided_axes, *(axes for figure in figures for axes in figure.axes)]
        yield next((axes for axes in candidates if axes.has_data()), provided_axes), figures
    finally:
        pyplot.figure = make_figure
        for number in set(pyplot.get_fignums()) - set(existing_figure_numbers):
            pyplot.close(number)


def _list_artists(axes: Any) -> list[Any]:
    """Return the visible artists of `axes`, without its frame, ticks, labels and legends."""
    from matplotlib.legend import Legend

    groups = axes.lines, axes.collections, axes.patches, axes.images, axes.tables, axes.artists
    return [
        artist
        for artist in chain(*groups, axes.child_axes, axes.texts)
        if axes.get_visible() and artist.get_visible() and not isinstance(artist, Legend)
        if artist.get_alpha() is None or np.any(artist.get_alpha())
    ]


def _is_readable(artist: Any) -> bool:
    """Return whether this package can extract what `artist` draws.

    Types are matched exactly where a subclass, such as `Arc` or `Barbs`, draws something else.
    """
    from matplotlib.collections import PathCollection, QuadMesh
    from matplotlib.image import AxesImage
    from matplotlib.lines import Line2D
    from matplotlib.patches import Circle, Ellipse, Polygon, Rectangle
    from matplotlib.quiver import Quiver
    from matplotlib.text import Annotation, Text

    if isinstance(artist, Annotation):
        locate = locate_annotation if artist.arrow_patch else locate_text
        return locate(artist, artist.axes) is not None
    return (
        isinstance(artist, Line2D | Polygon | Text)
        or type(artist) in (PathCollection, QuadMesh, AxesImage, Circle, Ellipse, Rectangle, Quiver)
        or has_outlines(artist)
        or get_arrow_patch_ends(artist) is not None
    )


def _has_content_outside(axes: Any, figures: list[Any]) -> bool:
    """Return whether anything is drawn on another axes, directly on a figure, or in 3D."""
    other_axes = (other for figure in figures for other in figure.axes if other is not axes)
    return (
        axes.name == "3d"
        or any(_list_artists(other) for other in other_axes if not hasattr(other, "_colorbar"))
        or any(fig.artists or fig.lines or fig.patches or fig.images for fig in figures)
    )
