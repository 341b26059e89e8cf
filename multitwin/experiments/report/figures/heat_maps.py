"""A score over two things that vary."""

import math
from typing import Any

import attrs
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure

from multitwin.experiments.report.figures.canvas import (
    INK,
    figure_of,
    new_axes,
    new_figure,
    plain,
    room_for,
)
from multitwin.experiments.report.notation import short_names, value_texts
from multitwin.experiments.searches import is_number

_LEAST_ERRORS = 10
"""A colour scale spans so many standard errors or more, so chance gives only a faint difference."""
_LEAST_SHARE = 0.05
"""And this share of the best score, since few splits can hide their error."""
_PANELS_ACROSS = 3
_MOST_PANEL_TICKS = 6


@attrs.frozen(eq=False)
class ScoreGrid:
    """Scores, with texts for rows and columns. Missing ones stay blank."""

    table: pd.DataFrame
    error: float
    """The standard error of a score, or 0 if it is not known."""

    @property
    def limits(self) -> tuple[float, float]:
        values = self.table.stack().dropna()
        low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
        span = max(high - low, _LEAST_ERRORS * self.error, _LEAST_SHARE * abs(high)) or 1.0
        # No scale of scores that cannot be negative reaches below zero.
        return max(high - span, 0.0 if low >= 0 < high else -math.inf), high


def mean_grid(table: pd.DataFrame, x: str, y: str, value: str) -> pd.DataFrame:
    """The mean `value` at each (y, x), or NaN where one is missing. Numbers are put in order."""
    cells = table.dropna(subset=[x, y])
    (row_keys, rows), (column_keys, columns) = _ticks(cells[y]), _ticks(cells[x])
    groups = cells[value].astype(float).groupby([row_keys, column_keys])
    grid = groups.mean(skipna=False).unstack().reindex(index=rows, columns=columns)
    names = short_names([y, x])
    return grid.rename_axis(index=names[y], columns=names[x])


def _ticks(values: pd.Series) -> tuple[pd.Series, list[str]]:
    """Each value's text, and all the texts in order."""
    ordered = sorted(values.tolist(), key=lambda value: value if is_number(value) else math.inf)
    distinct = {str(value): value for value in ordered}
    texts = dict(zip(distinct, value_texts(list(distinct.values())), strict=True))
    keys = pd.Series([texts[str(value)] for value in values.tolist()], values.index)
    return keys, list(texts.values())


def heat_map(grid: ScoreGrid, score: str) -> Figure:
    """Shaded, labelled squares, with a scale for `score`."""
    table = grid.table
    n_rows, n_columns = table.shape
    column_width = max(0.55, room_for(table.columns) + 0.1)
    width = 1.5 + room_for(table.index) + column_width * n_columns
    axes = new_axes(width, max(1.0 + 0.36 * n_rows, room_for([score]) + 0.7))
    mesh = _shade(axes, grid, tick_step=(1, 1))
    low, high = grid.limits
    for (row, column), value in np.ndenumerate(table.to_numpy(float)):
        text = f"{value:#.4g}" if math.isfinite(value) else "–"
        colour = "white" if value > low + 0.6 * (high - low) else INK
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, size=8)
    axes.invert_yaxis()
    inch = 1 / (column_width * n_columns)
    scale = axes.inset_axes((1 + 0.12 * inch, 0, 0.12 * inch, 1))
    figure_of(axes).colorbar(mesh, cax=scale, label=plain(score))
    return figure_of(axes)


def heat_panels(grids: dict[str, tuple[ScoreGrid, list[str]]], score: str) -> Figure:
    """A small map for each title, with a star at the given (row, column)."""
    across = min(_PANELS_ACROSS, len(grids))
    down = math.ceil(len(grids) / across)
    figure = new_figure(2.25 * across + 0.25, 1.85 * down)
    for place, (title, (grid, (row, column))) in enumerate(grids.items(), start=1):
        axes, table = figure.add_subplot(down, across, place), grid.table
        steps = tuple(math.ceil(length / _MOST_PANEL_TICKS) for length in table.shape)
        bar = figure.colorbar(_shade(axes, grid, steps), ax=axes, aspect=14, pad=0.03)
        bar.ax.tick_params(labelsize=7)
        if place % across == 0 or place == len(grids):
            bar.set_label(plain(score), size=8)
        star = table.columns.get_loc(column) + 0.5, table.index.get_loc(row) + 0.5
        axes.plot(*star, marker="*", color="white", markeredgecolor=INK, markersize=10, mew=0.6)
        axes.set_title(plain(title), size=9)
        axes.tick_params(labelsize=8)
    return figure


def _shade(axes: Axes, grid: ScoreGrid, tick_step: tuple[int, ...]) -> QuadMesh:
    table, (low, high) = grid.table, grid.limits
    mesh = axes.pcolormesh(table.to_numpy(float), cmap="Blues", vmin=low, vmax=high)
    mesh.set(edgecolor="white", linewidth=0.5)
    sides: Any = zip((axes.yaxis, axes.xaxis), table.axes, tick_step, strict=True)
    for axis, labels, step in sides:
        axis.set_ticks(np.arange(0, len(labels), step) + 0.5, list(map(plain, labels[::step])))
        axis.set_label_text(plain(labels.name))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return mesh
