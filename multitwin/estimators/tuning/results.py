"""`cv_results_`."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np

from multitwin.estimators.tuning.portfolio import Portfolio
from multitwin.estimators.tuning.search import Candidate


def tabulate(candidates: Sequence[Candidate], *, by_brier: bool) -> dict[str, Any]:
    params = [candidate.lattice.params(candidate.point) for candidate in candidates]
    scores = np.array([candidate.scores for candidate in candidates])
    results: dict[str, Any] = {"params": params}
    for name in sorted(set().union(*params)):
        results[f"param_{name}"] = [row.get(name) for row in params]
    for fold, column in enumerate(scores.T):
        results[f"split{fold}_test_score"] = column.copy()
    results["mean_test_score"], results["std_test_score"] = scores.mean(axis=1), scores.std(axis=1)
    if by_brier:
        results["mean_test_brier"] = np.array(
            [-c.merit if c.merit > -np.inf else np.nan for c in candidates]
        )
    results["rank_test_score"] = _ranks(candidates)
    if isinstance(candidates[0].lattice, Portfolio):
        results["n_rows"] = np.array([candidate.n_rows for candidate in candidates])
    results["n_folds"] = np.isfinite(scores).sum(axis=1)
    seconds = [np.array(candidate.seconds or [(0.0, 0.0)]) for candidate in candidates]
    for step, name in enumerate(("fit_time", "score_time")):
        results[f"mean_{name}"] = np.array([times[:, step].mean() for times in seconds])
        results[f"std_{name}"] = np.array([times[:, step].std() for times in seconds])
    results["error"] = [str(candidate.error or "") for candidate in candidates]
    return results


def _ranks(candidates: Sequence[Candidate]) -> Any:
    """Of those that were scored on every fold, the ones with more rows come first."""
    keys = [(-c.n_rows if c.merit > -np.inf else 0, -c.merit) for c in candidates]
    in_order = sorted(keys)
    return np.array([1 + bisect_left(in_order, key) for key in keys])
