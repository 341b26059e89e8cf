"""A line for each model: its score against noise, or its time against rows."""

import math
from collections.abc import Sequence
from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from multitwin.experiments.report.figures.canvas import INK, figure_of, new_axes, plain, room_for

# Okabe and Ito's colours, which colour-blind readers can tell apart. Seven of them beside eight
# markers and three dashes keep many lines distinct, in grey print too.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#888888")
_MARKERS = "sv^DPX<>"
_DASHES = ("--", "-.", ":")
_LEGEND_ROWS = 16


def noise_curve(scores: pd.DataFrame, control: str | None, kind: str, score: str) -> Figure:
    """`scores` has a row for each level, a number or a text, and a column for each model."""
    is_numeric = pd.api.types.is_numeric_dtype(scores.index)
    places = list(scores.index) if is_numeric else list(range(len(scores)))
    axes = _lines(scores, places, control)
    labels = [f"{level:g}" if is_numeric else plain(level) for level in scores.index]
    axes.set_xticks(places, [label.replace(", ", "\n") for label in labels])
    axes.set(xlabel=kind, ylabel=plain(score))
    return figure_of(axes)


def growth_curve(seconds: pd.DataFrame, control: str | None) -> Figure:
    """`seconds` has a row for each number of training rows, and a column for each model."""
    axes = _lines(seconds, list(seconds.index), control)
    axes.set(xscale="log", yscale="log", xlabel="Training rows", ylabel="Time to fit (s)")
    axes.set_xticks(list(seconds.index), [f"{rows:,.0f}" for rows in seconds.index])
    axes.set_xticks([], minor=True)
    return figure_of(axes)


def _lines(table: pd.DataFrame, places: Sequence[float], control: str | None) -> Axes:
    legend_columns = math.ceil(len(table.columns) / _LEGEND_ROWS)
    axes = new_axes(4.3 + legend_columns * (0.7 + room_for(table.columns)), 3.2)
    styles = zip(cycle(_COLOURS), cycle(_MARKERS), cycle(_DASHES))
    lines = []
    for model, values in table.items():
        if model == control:
            lines += axes.plot(places, values, "o-", color=INK, lw=2, markersize=5, zorder=3)
        else:
            colour, marker, dash = next(styles)
            lines += axes.plot(places, values, color=colour, marker=marker, ls=dash, lw=1.2, ms=4.5)
    names = list(map(plain, table.columns))
    figure_of(axes).legend(
        lines, names, loc="outside right upper", ncols=legend_columns, frameon=False
    )
    axes.grid(color="#e5e5e5", lw=0.6)
    axes.spines[["top", "right"]].set_visible(False)
    return axes
