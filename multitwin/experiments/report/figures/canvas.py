"""What all the figures share."""

from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from multitwin.experiments.report.tables import one_line

INK, ACCENT = "#222222", "#2a6f97"
_INCHES_PER_LETTER = 0.075


def plain(text: object) -> str:
    """A name as matplotlib must get it, or it would read `$...$` as mathematics."""
    return one_line(text).replace("$", r"\$")


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def new_axes(width: float, height: float) -> Axes:
    return new_figure(width, height).add_subplot()


def figure_of(axes: Axes) -> Figure:
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure


def room_for(names: Iterable[object]) -> float:
    """The inches that the longest takes."""
    return _INCHES_PER_LETTER * max(len(one_line(name)) for name in names)
