"""A picture of a model fitted on two features."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, check_X_y

from multitwin.experiments.report.figures.canvas import figure_of, new_axes, plain

_RESOLUTION = 200
_MOST_PLANES = 100
_SHARED_COLOUR = "#555555"


def plot_planes(
    model: Any, X: Any, y: Any, *, planes: Any = None, ax: Axes | None = None
) -> Figure:
    """Draw the rows, each class's region, the planes (f = 0, solid) and their margins (dashed).

    `model` is a fitted twin classifier, or a pipeline that ends in one. `planes` picks positions
    in its `planes_`. A plane has the colour of the class that it stands for.
    """
    check_is_fitted(model)
    twin = model[-1] if isinstance(model, Pipeline) else model
    points, labels = check_X_y(X, y)
    if points.shape[1] != 2:
        raise ValueError(f"A plot needs exactly two features, and X has {points.shape[1]}.")
    shown = np.atleast_1d(np.arange(len(twin.planes_))[slice(None) if planes is None else planes])
    if len(shown) > _MOST_PLANES:
        raise ValueError(f"{len(shown)} planes are too many; pick up to {_MOST_PLANES} by planes=.")

    axes = ax or new_axes(7.5, 5)
    colours = _class_colours(twin.classes_)
    mesh = np.meshgrid(*map(_span, points.T))
    regions, values = _evaluate(model, X, np.column_stack([m.ravel() for m in mesh]), shown)
    _draw_regions(axes, mesh, regions, colours)
    for position, f in zip(shown, values.T, strict=True):
        _draw_plane(axes, mesh, f.reshape(mesh[0].shape), twin.planes_[position], colours)
    dots = [
        axes.plot(*points[labels == label].T, "o", color=colour, ms=4.5, mec="white", mew=0.4)[0]
        for label, colour in colours.items()
    ]
    lines = [Line2D([], [], color=_SHARED_COLOUR, ls=style) for style in ("-", "--")]
    names = [*map(plain, colours), "plane", "margin"]
    axes.legend([*dots, *lines], names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    x_name, y_name = getattr(X, "columns", ["feature 1", "feature 2"])
    axes.set(xlabel=plain(x_name), ylabel=plain(y_name))
    return figure_of(axes)


def _span(column: NDArray[Any]) -> NDArray[Any]:
    border = 0.1 * np.ptp(column) or 1.0
    return np.linspace(column.min() - border, column.max() + border, _RESOLUTION)


def _class_colours(classes: NDArray[Any]) -> dict[Any, Any]:
    few = len(classes) <= 10
    shades = np.arange(len(classes)) if few else np.linspace(0, 1, len(classes))
    return dict(
        zip(classes, map(tuple, colormaps["tab10" if few else "turbo"](shades)), strict=True)
    )


def _evaluate(
    model: Any, X: Any, grid: NDArray[Any], shown: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The position of each grid point's class, and its f on the planes shown."""
    regions, values = [], []
    for strip in np.array_split(grid, 20):  # All planes at all points could fill the memory.
        rows = type(X)(strip, columns=X.columns) if hasattr(X, "iloc") else strip
        regions.append(np.searchsorted(model.classes_, model.predict(rows)))
        twin = model
        if isinstance(model, Pipeline):
            twin, rows = model[-1], model[:-1].transform(rows) if len(model) > 1 else rows
        values.append(twin.plane_values(rows)[:, shown])
    return np.concatenate(regions), np.concatenate(values)


def _draw_regions(axes: Axes, mesh: Any, regions: NDArray[Any], colours: dict[Any, Any]) -> None:
    axes.pcolormesh(
        *mesh,
        regions.reshape(mesh[0].shape),
        cmap=ListedColormap([0.82 + 0.18 * np.array(colour) for colour in colours.values()]),
        vmin=-0.5,
        vmax=len(colours) - 0.5,
        rasterized=True,
    )


def _draw_plane(
    axes: Axes, mesh: Any, f: NDArray[Any], plane: Any, colours: dict[Any, Any]
) -> None:
    lone = [side[0] for side in (plane.own, plane.other) if len(side) == 1]
    colour = colours[lone[0]] if lone else _SHARED_COLOUR
    for level in sorted({0, *plane.levels}):
        if f.min() < level < f.max():
            style, width = ("dashed", 0.8) if level else ("solid", 1.8)
            axes.contour(*mesh, f, [level], colors=[colour], linestyles=style, linewidths=width)
