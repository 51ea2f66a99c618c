"""What the two plots share."""

from typing import Any

import numpy as np

from grader import Matrix, Vector


def draw_points(ax: Any, X: Matrix, t: Vector) -> None:
    ax.scatter(*X.T, c=t)


def draw_line(ax: Any, w: Vector, b: float) -> None:
    across = np.array([0.0, 7.0])
    ax.plot(across, -(w[0] * across + b) / w[1])
