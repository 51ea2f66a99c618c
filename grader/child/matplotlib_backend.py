"""A matplotlib backend that saves figures as Agg does, and closes them instead of showing them."""

from typing import Any

from matplotlib.backend_bases import FigureManagerBase
from matplotlib.backends.backend_agg import FigureCanvasAgg

from grader.child.figures import recorder


class FigureManager(FigureManagerBase):
    def __init__(self, canvas: Any, num: Any) -> None:
        super().__init__(canvas, num)
        recorder.record_figure(canvas.figure)

    def show(self) -> None:
        """Do nothing, since there is no display."""

    @classmethod
    def pyplot_show(cls, *, block: bool | None = None) -> None:
        from matplotlib import pyplot

        pyplot.close("all")


class FigureCanvas(FigureCanvasAgg):
    manager_class: Any = FigureManager

    def draw_idle(self, *arguments: Any, **options: Any) -> None:
        """Skip the redraw, since there is no display."""

    def start_event_loop(self, timeout: float = 0) -> None:
        """Return at once, so that `pyplot.pause` does not block."""
