"""Draws the sheet's figures from the exercises' own data: `python -m solutions.ps4._figures`."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.svm import SVC

from grader import Matrix, Vector
from solutions.ps4 import ex04_intervals, ex05_ring, ex06_quadrants
from solutions.ps4.ex16_matching import PANELS

DIRECTORY = Path(__file__).parents[2] / "exercises" / "ps4" / "figures"
HARD = 1e7
MACHINES: dict[str, dict[str, Any]] = {
    "a": {"kernel": "linear", "C": 0.02},
    "b": {"kernel": "linear", "C": 20},
    "c": {"kernel": lambda U, V: U @ V.T + (U @ V.T) ** 2, "C": HARD},
    "d": {"gamma": 5, "C": HARD},
    "e": {"gamma": 1 / 5, "C": HARD},
}


def generate_panel_data() -> tuple[Matrix, Vector]:
    """Eighteen points on each side of a hyperbola."""
    X = np.random.default_rng(11).uniform(-3, 3, (200, 2))
    height = X[:, 1] + 0.3 * X[:, 0] * X[:, 1] + 0.9 * X[:, 0] + 0.4
    rows = np.r_[np.flatnonzero(height > 0.7)[:18], np.flatnonzero(height < -0.7)[:18]]
    return X[rows], np.sign(height[rows])


def _plot_classes(ax: Any, X: Matrix, t: Vector) -> None:
    ax.scatter(*X[t > 0].T, s=18, c="#b2182b", marker="o", label="+1")
    ax.scatter(*X[t < 0].T, s=18, c="#2166ac", marker="s", label="−1")


def _save(figure: Figure, name: str) -> None:
    figure.savefig(DIRECTORY / name, dpi=80, bbox_inches="tight", metadata={"Software": None})


def _sample(name: str, X: Matrix, t: Vector, height: float) -> None:
    figure = Figure((4.5, height))
    ax = figure.subplots()
    _plot_classes(ax, X, t)
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    ax.set_aspect("equal") if X[:, 1].any() else ax.set_yticks([])
    _save(figure, name)


def _draw_panels() -> None:
    X, t = generate_panel_data()
    grid = np.meshgrid(*[np.linspace(-4.5, 4.5, 300)] * 2)
    figure = Figure((10, 7))
    for number, option in enumerate(PANELS, 1):
        machine = SVC(**MACHINES[option]).fit(X, t)
        heights = machine.decision_function(np.column_stack([axis.ravel() for axis in grid]))
        ax = figure.add_subplot(2, 3, number, title=f"Panel {number}", xticks=[], yticks=[])
        ax.contour(*grid, heights.reshape(grid[0].shape), [0], colors="black")
        across, up = X[machine.support_].T
        ax.scatter(across, up, s=90, facecolors="none", edgecolors="black")
        _plot_classes(ax, X, t)
    _save(figure, "panels.png")


if __name__ == "__main__":
    DIRECTORY.mkdir(exist_ok=True)
    rng = np.random.default_rng(0)
    x, t = ex04_intervals.sample(rng, 6)
    _sample("intervals.png", np.column_stack([x, 0 * x]), t, 0.8)
    _sample("ring.png", *ex05_ring.sample(rng, 50), 3.5)
    _sample("quadrants.png", *ex06_quadrants.sample(rng, 25), 3.5)
    _draw_panels()
