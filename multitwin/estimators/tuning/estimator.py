"""`TwinClassifierCV`."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache
from time import perf_counter
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.utils import _safe_indexing, check_array, check_consistent_length, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from multitwin import registry
from multitwin.contracts import Kernel
from multitwin.errors import unknown
from multitwin.estimators.base import CarriesRegistered, Composed, restored_on_failure
from multitwin.estimators.classifier import TwinClassifier
from multitwin.estimators.inputs import (
    AS_FLOATS,
    check_labels_present,
    classes_of,
    row_weights,
    training_set,
)
from multitwin.estimators.items import are_items
from multitwin.estimators.kernel_choice import declared_kernel, is_precomputed
from multitwin.estimators.parameters import check_parameters, check_range, seed_of
from multitwin.estimators.pipelines import (
    final_input,
    final_step,
    transformed,
    unlabelled_in,
)
from multitwin.estimators.probabilities import calibrate, can_calibrate
from multitwin.estimators.strategy_choice import is_auto
from multitwin.estimators.tuning import metadata, results
from multitwin.estimators.tuning.folds import Task
from multitwin.estimators.tuning.grid import Lattice, configured, lattices
from multitwin.estimators.tuning.job import SearchJob
from multitwin.estimators.tuning.portfolio import Portfolio
from multitwin.estimators.tuning.search import Candidate, Deadline
from multitwin.estimators.tuning.splits import DEFAULT_FOLD_COUNT, make_splits
from multitwin.labels import has_label
from multitwin.model.calibration import OutOfFoldScores
from multitwin.model.probability import compute_log
from multitwin.observers import announced
from multitwin.progress import SearchBar
from multitwin.runtime.arrays import Floats
from multitwin.runtime.stopwatch import Stopwatch
from multitwin.runtime.threads import team
from multitwin.training import TrainingSet

_SEARCHES = ("adaptive", "exhaustive")
_THREADED_ROWS = 500
"""Smaller fits spend their time in Python, where threads only wait for each other."""


def _has_probabilities(search: TwinClassifierCV) -> bool:
    """Any classifier that it cannot calibrate keeps to its own methods."""
    _, classifier = final_step(getattr(search, "best_estimator_", search.estimator))
    if not can_calibrate(classifier):
        return classifier is None or hasattr(classifier, "predict_proba")
    return not hasattr(search, "best_estimator_") or classifier.fitted_.calibrator is not None


class TwinClassifierCV(CarriesRegistered, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A twin SVM that chooses its parts and parameters by cross-validation.

    Given no estimator, part, grid or ties, it searches a portfolio of strategies, learners,
    kernels and metrics.

    Parameters
    ----------
    estimator : a `TwinClassifier`, a `MultiSVM`, a `Pipeline` that ends in one, or None
        The model to start from, such as a preset. Parameters set on it are not searched,
        unless `param_grid` names them.
    strategy, learner, kernel : one choice, a list of them, or None
        None keeps the estimator's, by default "auto", "mnp" and "rbf".
    param_grid : a dict of lists, a list of such dicts, or None
        None searches the values that the learner and the kernel declare.
    tied : dict or None
        `{"learner__c_rest": "learner__c"}` makes the first follow the second.
    search : "adaptive" or "exhaustive"
        Climb the grid and drop hopeless candidates early, or score every point on every fold.
    cv : a number of stratified folds, or any scikit-learn splitter
        Those folds keep each of the `groups` together, or else the copies of a row.
    scoring : any scikit-learn scorer, or None
        None is accuracy, except that the portfolio's candidates are chosen by Brier score.
    time_limit : seconds or None
        After it, the best candidate so far is fitted on every row. Compilation does not count.
    n_jobs, random_state, verbose
        As in `TwinClassifier`. The seed picks the sample with which a large grid's search begins.
    """

    # Under scikit-learn's metadata routing, it takes these unless told not to.
    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True}
    __metadata_request__score: ClassVar = {"sample_weight": True}

    def __init__(
        self,
        estimator: Any = None,
        *,
        strategy: Any = None,
        learner: Any = None,
        kernel: Any = None,
        param_grid: Any = None,
        tied: dict[str, str] | None = None,
        search: str = "adaptive",
        cv: Any = DEFAULT_FOLD_COUNT,
        scoring: Any = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.strategy = strategy
        self.learner = learner
        self.kernel = kernel
        self.param_grid = param_grid
        self.tied = tied
        self.search = search
        self.cv = cv
        self.scoring = scoring
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **params: Any
    ) -> Self:
        """Search, then refit the best candidate on every row. Weights count in the scores too."""
        if self.search not in _SEARCHES:
            raise ValueError(unknown("search", self.search, _SEARCHES))
        check_range("time_limit", self.time_limit)
        deadline, base = Deadline(self.time_limit, Stopwatch()), self._base()
        _, classifier = final_step(base)
        with restored_on_failure(self), deadline.stopwatch.running():
            task = self._task(
                base, X, y, params | {"sample_weight": sample_weight, "groups": groups}
            )
            grids, splits = self._lattices(base, task), make_splits(self.cv, task, base)
            exhaustive = self.search == "exhaustive"
            fits = len(splits) * sum(grid.size for grid in grids) if exhaustive else None
            n_jobs = self.n_jobs or getattr(classifier, "n_jobs", None)
            bar = SearchBar() if self.verbose else None
            with announced("search", {"search": self}, bar, fits=fits) as notify:
                seed = seed_of(self.random_state)
                budget = float(getattr(classifier, "cache_size", 0)) * 2**20
                job = SearchJob(task, splits, exhaustive, budget, seed, deadline, notify)
                with team(n_jobs, worthwhile=len(task.labels) > _THREADED_ROWS):
                    candidates = job.candidates(grids)
                    self._record(candidates, base, task)
                    scores = job.collect_scores(candidates[self.best_index_])
                self._refit(X, y, task, scores)
        if deadline.has_skipped_work:
            warnings.warn(
                f"time_limit={self.time_limit:g} ended the search early, with "
                f"{sum(c.merit > -np.inf for c in candidates)} candidate(s) scored on every fold. "
                "Raise it for a full search.",
                stacklevel=2,
            )
        return self

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """Calibrated on the best candidate's out-of-fold scores."""
        best = self._best()
        _, classifier = final_step(best)
        if can_calibrate(classifier):
            return classifier.calibrated(transformed(best, X))
        return best.predict_proba(X)

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        return compute_log(self.predict_proba(X))

    def decision_function(self, X: Any) -> Floats:
        scores: Floats = self._best().decision_function(X)
        return scores

    def predict(self, X: Any) -> Any:
        return self._best().predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> float:
        """The best model's score, by `scoring`, on the labelled rows."""
        best, scorer = self._best(), self.scorer_
        routed = metadata.for_score(self, scorer, params | {"sample_weight": sample_weight})
        if (unlabelled := unlabelled_in(best)) is not None:
            known = has_label(column_or_1d(y), unlabelled)
            rows = np.flatnonzero(known)
            X, y = (_safe_indexing(each, rows) for each in indexable(X, y))
            routed = metadata.cut_params(routed, rows, len(known))
        return float(scorer(best, X, y, **routed))

    @property
    def scorer_(self) -> Any:
        return self._scorer(self._best())

    def get_metadata_routing(self) -> Any:
        base = self._base()
        return metadata.router(self, base, self._scorer(base))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.pairwise = True, self._is_pairwise()
        return tags

    def _base(self) -> Any:
        base = TwinClassifier() if self.estimator is None else clone(self.estimator)
        _, classifier = final_step(base)
        if isinstance(classifier, Composed) and self.n_jobs is not None:
            classifier.set_params(n_jobs=self.n_jobs)
        return base

    def _takes_portfolio(self) -> bool:
        choices = self.estimator, self.strategy, self.learner, self.kernel, self.param_grid
        return all(choice is None for choice in choices) and not self.tied

    def _best(self) -> Any:
        check_is_fitted(self, "best_estimator_")
        return self.best_estimator_

    def _scorer(self, model: Any) -> Any:
        if isinstance(self.scoring, list | tuple | set | dict):
            raise ValueError(f"scoring must be one scorer, to choose by; got {self.scoring!r}.")
        return check_scoring(model, self.scoring)

    def _is_pairwise(self) -> bool:
        if self.kernel is None and isinstance(self.estimator, BaseEstimator):
            return bool(get_tags(self.estimator).input_tags.pairwise)
        kernels = _choices(self.kernel)
        return len(kernels) == 1 and is_precomputed(kernels[0])

    def _task(self, base: Any, X: Any, y: Any, params: dict[str, Any]) -> Task:
        """Validate what is wrong for every candidate alike, so that it is one plain error."""
        _, classifier = final_step(base)
        is_ours = isinstance(classifier, Composed)
        if is_ours:
            check_parameters(classifier)
            declared_kernel(classifier.kernel)
        check_labels_present(y)
        rows = None
        if is_ours and classifier is base and not self._takes_items(base, X):
            rows, labels = validate_data(self, X, y, **AS_FLOATS)
        else:
            labels = validate_data(self, y=y)
            validate_data(self, X, skip_check_array=True)
            check_consistent_length(X, labels)
        unlabelled = unlabelled_in(base)
        classes_of(labels[has_label(labels, unlabelled)])
        pairwise = self._is_pairwise()
        if pairwise and rows is not None and rows.shape[0] != rows.shape[1]:
            raise ValueError(f"The precomputed kernel must be square; got the shape {rows.shape}.")
        if params["sample_weight"] is not None:
            params["sample_weight"] = row_weights(params["sample_weight"], len(labels))
        scorer = self._scorer(base)
        # A fold has only some columns of a precomputed kernel, so their names cannot serve.
        is_named = hasattr(X, "columns") and not pairwise
        return Task(
            X=indexable(X)[0] if is_named or rows is None else rows,
            y=y if hasattr(y, "iloc") and y.ndim == 1 else labels,
            rows=rows,
            labels=labels,
            unlabelled=unlabelled,
            routed=metadata.for_fit(self, base, scorer, params),
            scorer=scorer,
            is_accuracy=self.scoring is None,
            by_brier=self.scoring is None and self._takes_portfolio(),
            pairwise=pairwise,
            feature_names=getattr(self, "feature_names_in_", None) if is_named else None,
        )

    def _takes_items(self, base: Any, X: Any) -> bool:
        grids = self.param_grid if isinstance(self.param_grid, list | tuple) else [self.param_grid]
        kernels = [base.kernel, *_choices(self.kernel)]
        for grid in filter(None, grids):
            kernels += _choices(grid.get("kernel"))
        return any(map(callable, kernels)) and are_items(X)

    def _lattices(self, base: Any, task: Task) -> list[Lattice]:
        if self._takes_portfolio():
            weights = task.routed.fit.get("sample_weight")
            return [Portfolio.of(base, training_set(task.rows, task.labels, weights))]
        axes = {"strategy": self.strategy, "learner": self.learner, "kernel": self.kernel}
        parts = {name: _choices(axis) for name, axis in axes.items() if axis is not None}
        for kind in "strategy", "learner":
            for part in parts.get(kind, ()):
                if not (kind == "strategy" and is_auto(part)):
                    registry.resolve(kind, part)
        scale = _cache_gamma_scale(base, task)
        return lattices(base, parts, self.param_grid, self.tied or {}, scale)

    def _record(self, candidates: list[Candidate], base: Any, task: Task) -> None:
        errors = [c.error for c in candidates if c.error and not c.is_invalid]
        if all(candidate.merit == -np.inf for candidate in candidates):
            raise next(iter(errors), candidates[0].error or ValueError("Every score is NaN."))
        if errors:
            message = (
                f"{len(errors)} of {len(candidates)} candidates failed. The first: {errors[0]}"
            )
            warnings.warn(message, FitFailedWarning, stacklevel=3)
        self.cv_results_ = results.tabulate(candidates, by_brier=task.by_brier)
        self.n_splits_ = len(candidates[0].scores)
        self.best_index_ = int(self.cv_results_["rank_test_score"].argmin())
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        best = candidates[self.best_index_]
        self.best_score_ = float(best.scores.mean())
        self.best_grid_ = best.lattice.lines_through(best.point)
        self.best_estimator_ = clone(configured(base, self.best_params_))

    def _refit(self, X: Any, y: Any, task: Task, scores: list[OutOfFoldScores]) -> None:
        _, classifier = final_step(self.best_estimator_)
        if task.needs_probabilities.is_set() and isinstance(classifier, TwinClassifier):
            classifier.set_params(probability=True)
        began = perf_counter()
        self.classes_ = self.best_estimator_.fit(X, y, **task.routed.fit).classes_
        self.refit_time_ = perf_counter() - began
        if can_calibrate(classifier) and classifier.fitted_.calibrator is None:
            calibrate(classifier, scores, task.labels, task.routed.score.get("sample_weight"))
        if self._takes_portfolio():
            classifier.set_params(probability=True)


def _choices(value: Any) -> Sequence[Any]:
    if value is None:
        return []
    return value if isinstance(value, list | tuple) else [value]


def _cache_gamma_scale(base: Any, task: Task) -> Callable[[Kernel], float]:
    """A kernel's gamma="scale" on every row, on which its grid is centered."""

    @cache
    def make_training_set() -> TrainingSet:
        X = final_input(base, task.X, task.y) if task.rows is None else task.rows
        rows, weights = check_array(X, **AS_FLOATS), task.routed.fit.get("sample_weight")
        return training_set(rows, task.labels, weights, task.unlabelled)

    return lambda kernel: make_training_set().gamma_scale(kernel)
