"""Converts an artist's points to data coordinates."""

from typing import Any

import numpy as np


def to_data_coordinates(axes: Any, transform: Any, points: Any) -> Any:
    """Convert `points` from the input space of `transform` to rows of data coordinates."""
    points = np.ma.filled(np.ma.asarray(points, dtype=float), np.nan).reshape(-1, 2)
    if transform is axes.transData or not len(points):
        return points
    return axes.transData.inverted().transform(transform.transform(points))
