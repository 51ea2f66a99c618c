"""Reads lines, outlines and the borders between shaded regions."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from grader.evaluation.drawing.coordinates import to_data_coordinates

MAX_PATHS = 400
MAX_VERTICES = 400
MAX_REGIONS = 5
MIN_DOTS_PER_LINE = 20


def read_paths(artists: list[Any], axes: Any) -> Iterator[Any]:
    """Yield the vertices of each line and outline among `artists`, in data coordinates."""
    from matplotlib.lines import Line2D
    from matplotlib.patches import Circle, Ellipse, Polygon, Rectangle

    for artist in artists:
        if isinstance(artist, Line2D):
            points = np.asarray(artist.get_xydata())
            if artist.get_linestyle() != "None" or len(points) >= MIN_DOTS_PER_LINE:
                yield to_data_coordinates(axes, artist.get_transform(), points)
        elif has_outlines(artist):
            for path in artist.get_paths():
                starts = np.flatnonzero(path.codes == path.MOVETO)[1:]
                for piece in np.split(np.asarray(path.vertices), starts):
                    yield to_data_coordinates(axes, artist.get_transform(), piece)
        elif isinstance(artist, Polygon):
            yield to_data_coordinates(axes, artist.get_data_transform(), artist.get_xy())
        elif isinstance(artist, Rectangle):
            yield to_data_coordinates(axes, artist.get_transform(), artist.get_path().vertices)
        elif type(artist) in (Circle, Ellipse):
            angles = np.linspace(0, 2 * np.pi, 65)
            yield to_data_coordinates(
                axes, artist.get_transform(), np.c_[np.cos(angles), np.sin(angles)]
            )


def has_outlines(artist: Any) -> bool:
    """Return whether `artist` is a collection whose paths are not templates repeated at offsets."""
    from matplotlib.collections import LineCollection, PolyCollection
    from matplotlib.contour import ContourSet
    from matplotlib.quiver import Barbs, Quiver

    return (
        isinstance(artist, LineCollection | PolyCollection | ContourSet)
        and not isinstance(artist, Barbs | Quiver)
        and not np.any(artist.get_offsets())
    )


def downsample_path(points: Any) -> list[list[float]]:
    """Return at most `MAX_VERTICES` of the finite `points`, at a constant stride."""
    points = points[np.isfinite(points).all(axis=1)]
    rows: list[list[float]] = points[:: 1 + len(points) // MAX_VERTICES].tolist()
    return rows


def is_shading(values: Any) -> bool:
    """Return whether the grid `values` is a gradient or a color image, not flat regions."""
    if values.ndim > 2:  # its entries are colours
        return len(np.unique(values.reshape(-1, values.shape[-1]), axis=0)) > 1
    return len(np.unique(values)) > MAX_REGIONS


def trace_borders(artists: list[Any]) -> Iterator[Any]:
    """Yield the boundaries between the regions of each mesh or image that has only a few values."""
    for x, y, values in read_grids(artists):
        shades = np.unique(values)
        if values.ndim == 2 and min(values.shape) > 1 and 1 < len(shades) <= MAX_REGIONS:
            from contourpy import contour_generator

            contours = contour_generator(x, y, values)
            for level in (shades[1:] + shades[:-1]) / 2:
                yield from contours.lines(level)


def read_grids(artists: list[Any]) -> Iterator[tuple[Any, Any, Any]]:
    """Yield the cell centers (x, y) and the values of each mesh and image in `artists`."""
    from matplotlib.collections import QuadMesh
    from matplotlib.image import AxesImage

    for mesh in artists:
        if isinstance(mesh, QuadMesh) and mesh.get_array() is not None:
            points = np.asarray(mesh.get_coordinates())
            values = np.asarray(mesh.get_array(), float)
            if values.size != points[..., 0].size:  # they are the cells' corners
                points = (points[1:, 1:] + points[:-1, :-1]) / 2
            if values.size == points[..., 0].size:
                yield points[..., 0], points[..., 1], values.reshape(points.shape[:2])
    for image in (artist for artist in artists if type(artist) is AxesImage):
        values = np.asarray(image.get_array(), float)
        if image.origin != "lower":
            values = values[::-1]
        left, right, bottom, top = image.get_extent()
        up, across = ((np.arange(size) + 0.5) / size for size in values.shape[:2])
        yield left + across * (right - left), bottom + up * (top - bottom), values
