"""`sensitivity_map`."""

import math
import warnings
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from multitwin.estimators.pipelines import final_step, transformed
from multitwin.experiments import searches
from multitwin.experiments.columns import PARAM_PREFIX
from multitwin.experiments.report.figures.heat_maps import ScoreGrid, heat_map, mean_grid
from multitwin.experiments.report.notation import score_title

_SEARCH_SCORE = "mean_test_score"


def sensitivity_map(
    table: Any, x: str, y: str, value: str = _SEARCH_SCORE, *, data: Any = None, **fit_params: Any
) -> Figure:
    """How a score moves with two parameters, which may be named bare, as `c`.

    Given a fitted search, or a pipeline that ends in one, and the `data=(X, y)` and `fit_params`
    that it was fitted on, it scores every pair of their values on the search's folds. The other
    parameters stay at their best.

    Given a search's `cv_results_`, or the results of `ablate` with a `value` such as "accuracy",
    it shows what that table has, averaged over whatever else varies.
    """
    title = score_title(value)
    if hasattr(table, "fit"):
        _, search = final_step(table)
        title = f"{score_title(searches.score_name(search))}, cross-validated"
        table = _every_point(table, [x, y], data, fit_params)
    table = pd.DataFrame(table)
    if value not in table:
        raise ValueError(f"The table has no column {value!r}; it has {list(table.columns)}.")
    x, y = (_column(name, table) for name in (x, y))
    if "n_folds" in table and _has_gaps(table, x, y):
        table = _through_the_best(table, x, y)
        warnings.warn(
            "The search scored only some of these points. For the full map, pass the search "
            "itself, with data=(X, y).",
            stacklevel=2,
        )
    grid = ScoreGrid(mean_grid(table, x, y, value), _error(table, x, y, value))
    return heat_map(grid, "Cross-validated score" if title == _SEARCH_SCORE else title)


def _every_point(model: Any, names: list[str], data: Any, fit_params: Any) -> dict[str, Any]:
    _, search = final_step(model)
    if not hasattr(search, "best_estimator_"):
        raise ValueError("A sensitivity map needs a fitted search, such as a TwinClassifierCV.")
    if data is None:
        raise ValueError("To score every point, pass the search's training rows as data=(X, y).")
    known = list(searches.grid_of(search))
    names = [searches.parameter_named(name.removeprefix(PARAM_PREFIX), known) for name in names]
    X, y = data
    return searches.full_map(search, names, transformed(model, X), y, **fit_params)


def _parameters(table: pd.DataFrame) -> list[str]:
    return [name for name in table if str(name).startswith(PARAM_PREFIX)]


def _column(name: str, table: pd.DataFrame) -> str:
    if name in table and PARAM_PREFIX + name not in table:
        return name
    known = [column.removeprefix(PARAM_PREFIX) for column in _parameters(table)]
    return PARAM_PREFIX + searches.parameter_named(name, known)


def _has_gaps(table: pd.DataFrame, x: str, y: str) -> bool:
    """Whether an adaptive search skipped or dropped points, so that means would be unlike."""
    dropped = table[_SEARCH_SCORE].isna() & (table["error"] == "")
    sizes = pd.crosstab(table[x].map(str), table[y].map(str))
    return bool(dropped.any() or sizes.stack().nunique() > 1)


def _through_the_best(table: pd.DataFrame, x: str, y: str) -> pd.DataFrame:
    others = table[[name for name in _parameters(table) if name not in (x, y)]].map(str)
    best = table["rank_test_score"].idxmin()
    alike = table[(others == others.loc[best]).all(axis=1)]
    return alike.loc[alike.sort_values("rank_test_score")[[x, y]].map(str).drop_duplicates().index]


def _error(table: pd.DataFrame, x: str, y: str, value: str) -> float:
    if value == _SEARCH_SCORE and "std_test_score" in table:
        return searches.standard_error(table)
    if not {"dataset", "model", "split"} <= set(table):
        return 0.0
    by_split = table.groupby([table[x].map(str), table[y].map(str), "split"])[value].mean()
    error = float(by_split.groupby(level=[0, 1]).sem().median())
    return 0.0 if math.isnan(error) else error
