"""Each model's training time."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from multitwin.experiments.report.figures.canvas import ACCENT, new_figure, plain, room_for
from multitwin.experiments.report.notation import seconds_text


def time_bars(seconds: pd.DataFrame) -> Figure:
    """A panel with its own scale for each column, and a bar for each model, quickest first."""
    seconds = seconds.sort_values(list(seconds.columns))
    n_models, n_panels = seconds.shape
    figure = new_figure(2 + 1.7 * n_panels + room_for(seconds.index), 0.8 + 0.25 * n_models)
    panels = figure.subplots(1, n_panels, sharey=True, squeeze=False)[0]
    for axes, (title, values) in zip(panels, seconds.items(), strict=True):
        bars = axes.barh(range(n_models), np.nan_to_num(values), color=ACCENT)
        axes.bar_label(bars, list(map(seconds_text, values)), padding=3, size=8)
        axes.set(xlabel=title, ylim=(n_models - 0.4, -0.6))
        axes.margins(x=0.25)
        axes.locator_params("x", nbins=4)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(range(n_models), list(map(plain, seconds.index)))
    return figure
