"""What a fitted search chose among, and how its score moves round that choice."""

import json
import math
from numbers import Real
from typing import Any, TypeGuard

import numpy as np

from multitwin import TwinClassifierCV
from multitwin.errors import unknown
from multitwin.experiments.scores import CUSTOM_SCORE_NAME, IN_WORDS, Score


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, Real) and not isinstance(value, bool)


def as_json(value: Any) -> Any:
    """In values that JSON holds, with any other object as its text."""

    def plain(item: object) -> Any:
        return item.item() if isinstance(item, np.generic) else repr(item)

    return json.loads(json.dumps(value, default=plain))


def grid_of(search: Any) -> dict[str, list[Any]]:
    """The values of each parameter. scikit-learn's searches have only those that they tried."""
    if hasattr(search, "best_grid_"):
        return dict(search.best_grid_)
    tried = getattr(search, "cv_results_", {}).get("params", [])
    return {
        name: list({repr(each[name]): each[name] for each in tried if name in each}.values())
        for name in search.best_params_
    }


def described(search: Any) -> str:
    """How it chose, for a caption."""
    kind = getattr(search, "search", f"{type(search).__name__}'s")
    folds = f" on {search.n_splits_} folds" if hasattr(search, "n_splits_") else ""
    by_brier = "mean_test_brier" in getattr(search, "cv_results_", {})
    score = "Brier score" if by_brier else score_name(search)
    return f"{kind} search by {IN_WORDS.get(score, score)}{folds}"


def score_name(search: Any) -> str:
    scoring = getattr(search, "scoring", None) or "accuracy"
    if isinstance(scoring, Score):
        return scoring.name
    return scoring if isinstance(scoring, str) else CUSTOM_SCORE_NAME


def parameter_named(name: str, known: list[str]) -> str:
    """Its full name, from one that may be bare, such as `c`."""
    owners = [name] if name in known else [each for each in known if each.endswith(f"__{name}")]
    if len(owners) > 1:
        raise ValueError(f"{name!r} is ambiguous; write {' or '.join(owners)}.")
    if not owners:
        raise ValueError(unknown("parameter", name, known))
    return owners[0]


def usual_axes(search: Any) -> list[str]:
    """Up to two numeric parameters to map: the penalty and gamma if it has them, as papers do."""
    grid = grid_of(search)
    numeric = [name for name in grid if len(grid[name]) > 1 and all(map(is_number, grid[name]))]
    places = {"c": 0, "gamma": 1}
    return sorted(numeric, key=lambda name: places.get(name.rpartition("__")[2].lower(), 2))[:2]


def full_map(search: Any, names: list[str], X: Any, y: Any, **fit_params: Any) -> dict[str, Any]:
    """`cv_results_` for every pair of values of two parameters, the others being at their best."""
    grid = grid_of(search)
    ties = getattr(search, "tied", None) or {}
    complete = TwinClassifierCV(
        search.best_estimator_,
        param_grid={name: grid[name] for name in names},
        tied={name: leader for name, leader in ties.items() if leader in names},
        search="exhaustive",
        cv=search.cv,
        scoring=_one_scorer(search),
        n_jobs=search.n_jobs,
    )
    return complete.fit(X, y, **fit_params).cv_results_


def _one_scorer(search: Any) -> Any:
    """A search with several scores chooses by the one that `refit` names."""
    return search.scorer_[search.refit] if isinstance(search.scorer_, dict) else search.scoring


def standard_error(results: Any) -> float:
    """Of a search's best score, from its spread over the folds."""
    folds = [name for name in results if name.startswith("split") and name.endswith("_test_score")]
    best = np.nanargmax(results["mean_test_score"])
    deviation = float(np.asarray(results["std_test_score"])[best])
    return deviation / math.sqrt(len(folds) - 1) if len(folds) > 1 else 0.0


def sensitivity_record(search: Any, X: Any, y: Any, **fit_params: Any) -> dict[str, Any]:
    """The full map over its usual axes, as a study's results hold it."""
    names = usual_axes(search)
    if len(names) < 2:
        return {}
    results = full_map(search, names, X, y, **fit_params)
    record = {
        "score": score_name(search),
        "points": {name: results[f"param_{name}"] for name in names},
        "values": [None if np.isnan(v) else round(v, 6) for v in results["mean_test_score"]],
        "error": standard_error(results),
    }
    return dict(as_json(record))
