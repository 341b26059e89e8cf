"""The critical-difference diagram of Demšar (2006)."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from multitwin.experiments.comparison import Comparison
from multitwin.experiments.report.figures.canvas import (
    ACCENT,
    INK,
    figure_of,
    new_axes,
    plain,
    room_for,
)


def critical_difference_diagram(comparison: Comparison) -> Figure:
    """Average ranks on a line, with a bar across models that Nemenyi's test cannot tell apart."""
    ranks = comparison.average_ranks.sort_values(kind="stable")
    groups, n_models = comparison.groups(), len(ranks)
    n_left = math.ceil(n_models / 2)
    first_label = 0.9 + 0.45 * len(groups)
    depth = first_label + n_left
    left, right = 1, max(n_models, 1 + comparison.critical_difference)
    overhang = 0.04 * (right - left)

    axes = new_axes(4.5 + 2 * room_for(ranks.index), 0.24 * (depth + 3))
    axes.set(xlim=(left - overhang, right + overhang), ylim=(depth, -2.8))
    axes.set_axis_off()
    _draw_rank_scale(axes, n_models, comparison.critical_difference)
    for place, (model, rank) in enumerate(ranks.items()):
        on_left = place < n_left
        level = first_label + (place if on_left else n_models - 1 - place)
        edge = left - overhang if on_left else right + overhang
        axes.plot([rank, rank, edge], [0, level, level], color="#777777", lw=0.8)
        label = f"{plain(model)} ({rank:.2f}) " if on_left else f" ({rank:.2f}) {plain(model)}"
        axes.text(edge, level, label, ha="right" if on_left else "left", va="center", size=9)
    for number, group in enumerate(groups):
        span = [ranks.loc[group[0]], ranks.loc[group[-1]]]
        axes.plot(span, [0.5 + 0.45 * number] * 2, color=ACCENT, lw=3.5, solid_capstyle="round")
    return figure_of(axes)


def _draw_rank_scale(axes: Axes, n_models: int, critical_difference: float) -> None:
    axes.plot([1, n_models], [0, 0], color=INK, lw=1)
    round_ranks = np.asarray(MaxNLocator(12, integer=True).tick_values(1, n_models))
    for rank in {1, *round_ranks[(round_ranks >= 1) & (round_ranks <= n_models)]}:
        axes.plot([rank, rank], [0, -0.25], color=INK, lw=1)
        axes.text(rank, -0.35, f"{rank:g}", ha="center", va="bottom", size=9)
    axes.plot([1, 1 + critical_difference], [-1.7, -1.7], color=INK, lw=1, marker="|")
    axes.text(1, -1.95, f"critical difference {critical_difference:.2f}", va="bottom", size=9)
