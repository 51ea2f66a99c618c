"""Reads labels, texts and arrows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from grader.evaluation.drawing.coordinates import to_data_coordinates
from grader.evaluation.drawing.markers import MAX_MARKERS, Marker
from grader.evaluation.drawing.paths import MAX_PATHS

MAX_TEXT_LENGTH = 100


def _sanitize_text(text: str) -> str:
    return text[:MAX_TEXT_LENGTH].encode(errors="replace").decode()


def read_labels(axes: Any) -> dict[str, Any]:
    """Return the title, the axis labels and the legend's entries of `axes`."""
    from matplotlib.legend import Legend

    figure = axes.get_figure()
    titles = [axes.get_title(location) for location in ("left", "center", "right")]
    legends = [child for child in axes.get_children() if isinstance(child, Legend)]
    entries = [
        text.get_text()
        for legend in legends + figure.legends
        if legend.get_visible()
        for text in legend.get_texts()
    ]
    return {
        "title": _sanitize_text(" ".join(filter(None, titles)) or figure.get_suptitle()),
        "x_label": _sanitize_text(axes.get_xlabel() or figure.get_supxlabel()),
        "y_label": _sanitize_text(axes.get_ylabel() or figure.get_supylabel()),
        "legend": [_sanitize_text(entry) for entry in entries[:MAX_PATHS]],
    }


def _resolve_point(axes: Any, system: Any, point: Any) -> Any:
    """Convert `point` to data coordinates. Return None if its `system` needs a renderer."""
    from matplotlib.transforms import Transform

    if isinstance(system, str):
        system = {"data": axes.transData, "axes fraction": axes.transAxes}.get(system)
    if not isinstance(system, Transform):
        return None
    x, y = np.ravel(axes.convert_xunits(point[0])), np.ravel(axes.convert_yunits(point[1]))
    return to_data_coordinates(axes, system, [x[0], y[0]])[0]


def locate_text(text: Any, axes: Any) -> Any:
    """Return the point that an annotation refers to, or the position of any other text."""
    if hasattr(text, "xycoords"):
        return _resolve_point(axes, text.xycoords, text.xy)
    return _resolve_point(axes, text.get_transform(), text.get_position())


def read_texts(artists: list[Any], axes: Any) -> Iterator[Marker]:
    """Yield (x, y, text and style) for each text among `artists` whose position is known."""
    from matplotlib.text import Text

    for text in artists:
        has_text = isinstance(text, Text) and text.get_text()
        if has_text and (position := locate_text(text, axes)) is not None:
            style = text.get_color(), text.get_fontweight(), text.get_fontsize()
            x, y = position.tolist()
            yield x, y, f"{_sanitize_text(text.get_text())} {style}"


def get_arrow_patch_ends(artist: Any) -> Any:
    """Return the two ends of a `FancyArrowPatch`, or None if it was not given as two points."""
    from matplotlib.patches import FancyArrowPatch

    # matplotlib has no public accessor for an arrow patch's ends.
    return getattr(artist, "_posA_posB", None) if type(artist) is FancyArrowPatch else None


def read_arrows(artists: list[Any], axes: Any) -> Iterator[list[float]]:
    """Yield (x, y, dx, dy): each arrow's tail, and its components."""
    from matplotlib.patches import FancyArrow
    from matplotlib.quiver import Quiver

    for artist in artists:
        if isinstance(artist, Quiver):
            yield from _read_quiver(artist, axes)[: MAX_MARKERS + 1].tolist()
            continue
        if isinstance(artist, FancyArrow):
            x, y, dx, dy = (getattr(artist, name) for name in ("_x", "_y", "_dx", "_dy"))
            tail, head = to_data_coordinates(
                axes, artist.get_data_transform(), [x, y, x + dx, y + dy]
            )
        elif (ends := get_arrow_patch_ends(artist)) is not None:
            tail, head = _orient_arrow(
                artist, *to_data_coordinates(axes, artist.get_data_transform(), ends)
            )
        elif getattr(artist, "arrow_patch", None) and (ends := locate_annotation(artist, axes)):
            tail, head = _orient_arrow(artist.arrow_patch, *ends)
        else:
            continue
        yield [*tail.tolist(), *(head - tail).tolist()]


def _orient_arrow(patch: Any, start: Any, end: Any) -> tuple[Any, Any]:
    """Return (tail, head). A style such as "<-" has its only head at `start`."""
    style = getattr(patch.get_arrowstyle(), "arrow", "")
    return (end, start) if style.startswith("<") and not style.endswith(">") else (start, end)


def locate_annotation(annotation: Any, axes: Any) -> tuple[Any, Any] | None:
    """Return the position of an annotation's text, and the point that it refers to."""
    from matplotlib.transforms import Affine2D

    end, system = locate_text(annotation, axes), annotation.anncoords
    if end is None:
        return None
    if system in ("offset points", "offset pixels"):
        scale = axes.get_figure().dpi / 72 if system == "offset points" else 1
        system = Affine2D().scale(scale).translate(*axes.transData.transform(end))
    start = _resolve_point(axes, system, annotation.xyann)
    return None if start is None else (start, end)


def _read_quiver(quiver: Any, axes: Any) -> Any:
    """Return a row (x, y, dx, dy) for each arrow. Only a scale in data units is applied."""
    tails = to_data_coordinates(axes, quiver.get_offset_transform(), quiver.get_offsets())
    vectors = np.where(quiver.Umask, np.nan, quiver.U + 1j * quiver.V)
    if not isinstance(quiver.angles, str):
        vectors = abs(vectors) * np.exp(1j * np.deg2rad(np.ravel(quiver.angles)))
    components = np.broadcast_to(np.c_[vectors.real, vectors.imag], tails.shape)
    if quiver.scale_units == "xy" and quiver.scale:
        components = components / quiver.scale
        tails = tails - components * {"middle": 0.5, "tip": 1}.get(quiver.pivot, 0)
    return np.c_[tails, components]
