"""The scikit-learn classifier."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from operator import attrgetter
from typing import Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from multitwin.algebra.columns import on_all_columns
from multitwin.contracts import Learner, Solver, Strategy
from multitwin.estimators.base import Composed, restored_on_failure
from multitwin.estimators.composition import Composition
from multitwin.estimators.inputs import (
    query_input,
    row_weights,
    training_input,
    warn_of_absent_marker,
)
from multitwin.estimators.outliers import fit_despite_outliers
from multitwin.labels import has_label
from multitwin.model.blindness import warn_of_blind_planes
from multitwin.model.fitted import PlaneReport, plane_title
from multitwin.model.masking import warn_of_class_masking
from multitwin.model.metric import mapped
from multitwin.model.planes import KernelPlanes, LinearPlanes
from multitwin.model.probability import compute_log
from multitwin.observers import Notify, announced
from multitwin.progress import FitBar
from multitwin.runtime.arrays import Floats, Ints, Matrix
from multitwin.training import Start, TrainingSet


class TwinClassifier(Composed):
    """A multiclass twin SVM, composed of a strategy, a learner and a solver.

    Parameters
    ----------
    strategy, learner, solver : a name or an instance
        See `multitwin.available()`. Set a part's own parameters as `learner__c`. The strategy
        "auto" is "ovovr", or "ovo" with the linear kernel or a learner that has no rest term.
    kernel : a name, an instance or a callable
        Such as "linear", "rbf", "poly", "laplacian", "exponential" or "precomputed".
    gamma, degree, coef0
        As in scikit-learn's `SVC`, for any kernel that has them.
    kernel_form : "rkhs" or "surface"
        The kernel trick, or a linear model on the features `K(x, X_train)`.
    landmarks : a count, a fraction or None
        Restricts the kernel to that many training rows.
    rule : "margin" or "published"
        How plane values become a class.
    metric : None, "diagonal" or "full"
        Learns weights for the columns, or any linear map of them, before the planes.
    probability : bool
        Learns `predict_proba` from five folds of the training rows.
    unlabelled : a label or None
        Marks the rows that have no class. Only a semi-supervised learner trains on them.
    class_weight : None, "balanced" or a dict
    tol : float
        The largest violation of the optimality conditions, in units of f.
    max_iter : int
        The most solver iterations for one plane.
    cache_size : float
        Megabytes for kernel storage.
    n_jobs : int or None
        Threads. None takes as many as BLAS may use.
    random_state : int, RandomState or None
        Seeds the landmarks and any plugin's choices.
    verbose : bool
        Shows a progress bar.
    """

    def __init__(
        self,
        strategy: str | Strategy = "auto",
        learner: str | Learner = "mnp",
        solver: str | Solver = "auto",
        *,
        kernel: Any = "rbf",
        gamma: str | float = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        kernel_form: str = "rkhs",
        landmarks: int | float | None = None,
        rule: str = "margin",
        metric: str | None = None,
        probability: bool = False,
        unlabelled: Any = None,
        class_weight: Any = None,
        tol: float = 1e-3,
        max_iter: int = 100_000_000,
        cache_size: float = 2000,
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.strategy = strategy
        self.learner = learner
        self.solver = solver
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_form = kernel_form
        self.landmarks = landmarks
        self.rule = rule
        self.metric = metric
        self.probability = probability
        self.unlabelled = unlabelled
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def composition(self) -> Composition:
        """The four parts, once they and every other parameter have been checked."""
        return Composition.of(self)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train every plane. A fit that fails or is interrupted leaves the estimator as it was."""
        parts = self.composition()
        with self._fitting() as notify:
            data = training_input(self, X, y, sample_weight)
            start = self._train(parts, data, None, notify)
            if self.unlabelled is not None and data.unlabelled is None:
                warn_of_absent_marker(self.unlabelled, data.classes)
            warn_of_blind_planes(self.fitted_, start.rows)
            warn_of_class_masking(self.fitted_, start.rows)
        return self

    def fit_validated(
        self, parts: Composition, data: TrainingSet, feature_names: Any, start: Start | None
    ) -> Start:
        """`fit`, given its `composition()` and rows that fits share. Returns the next start."""
        with self._fitting() as notify:
            self.n_features_in_ = data.X.shape[1]
            if feature_names is not None:
                self.feature_names_in_ = feature_names
            return self._train(parts, data, start, notify)

    def decision_function(self, X: Any) -> Floats:
        """Class scores, (rows, classes). For two classes, the second's lead over the first."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: Any) -> Any:
        X, fitted = self._validated(X), self.fitted_
        return self.classes_[
            fitted.by_block(X, self.n_jobs, lambda rows: fitted.scores(rows).argmax(1))
        ]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the labelled rows."""
        if self.unlabelled is None:
            return float(super().score(X, y, sample_weight))
        y = column_or_1d(y)
        weights, known = row_weights(sample_weight, len(y)), has_label(y, self.unlabelled)
        if not known.any():
            raise ValueError("A score needs at least one labelled row.")
        check_consistent_length(X, y)
        return float(np.average(self.predict(X)[known] == y[known], weights=weights[known]))

    @available_if(attrgetter("probability"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes). Each row's largest is at the class that `predict` gives."""
        return self.calibrated(X)

    @available_if(attrgetter("probability"))  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        return compute_log(self.predict_proba(X))

    def calibrated(self, X: Any) -> Floats:
        """`predict_proba`, whether the fit fitted the calibrator or a search did."""
        X = self._validated(X)
        if self.fitted_.calibrator is None:
            raise NotFittedError("predict_proba needs a fit with probability=True.")
        shares: Floats = self.fitted_.by_block(X, self.n_jobs, self.fitted_.probabilities)
        return shares

    def evidence_and_winners(self, X: Any) -> tuple[Floats, Ints]:
        """What probabilities are made from, among the classes that had any weight."""
        return self.fitted_.evidence_and_winners(self._validated(X), self.n_jobs)

    def plane_values(self, X: Any) -> Floats:
        """Each plane's f, (rows, planes), in the order of `planes_`."""
        X = self._validated(X)
        values: Floats = self.fitted_.by_block(X, self.n_jobs, lambda rows: rows.values().T)
        return values

    def pair_outputs(self, X: Any) -> Ints:
        """Under a ternary strategy, −1, 0 or +1 for each pair i < j; +1 stands for class i."""
        X = self._validated(X)
        outputs: Ints = self.fitted_.by_block(X, self.n_jobs, self.fitted_.strategy.pair_outputs)
        return outputs

    @property
    def planes_(self) -> list[PlaneReport]:
        return self.fitted_.reports(self.classes_)

    @property
    def n_iter_(self) -> Ints:
        return np.maximum(self.fitted_.iterations, 1)

    @property
    def coef_(self) -> Floats:
        planes, metric = self.fitted_.planes, self.fitted_.metric
        if not isinstance(planes, LinearPlanes):
            raise AttributeError("coef_ exists only with the linear kernel.")
        if not metric:
            return planes.coef_on_all(self.n_features_in_)
        coef = mapped(planes.coef_on_all(len(metric.columns)), metric.factor.T)
        return on_all_columns(coef, metric.columns, self.n_features_in_)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the learned metric. They sum to 1."""
        check_is_fitted(self)
        if not (metric := self.fitted_.metric):
            raise AttributeError("feature_importances_ needs metric='diagonal' or 'full'.")
        return on_all_columns(metric.importances, metric.columns, self.n_features_in_)

    @property
    def intercept_(self) -> Floats:
        return self.fitted_.planes.intercept

    @property
    def support_(self) -> Ints:
        """The training rows that prediction uses. Of duplicate rows, one stands for all."""
        if not isinstance(self.fitted_.planes, KernelPlanes):
            raise AttributeError("A model on the columns, or on features, has no support_.")
        return np.sort(self.fitted_.planes.support)

    def __sklearn_is_fitted__(self) -> bool:
        return "fitted_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = getattr(self._part("learner"), "poor_score", False)
        return tags

    @contextmanager
    def _fitting(self) -> Iterator[Notify | None]:
        bar = FitBar() if self.verbose else None
        with announced("fit", {"estimator": self}, bar) as notify, restored_on_failure(self):
            yield notify

    def _train(
        self, parts: Composition, data: TrainingSet, start: Start | None, notify: Notify | None
    ) -> Start:
        parts.check_size(len(data.classes))
        extras = {"metric": self.metric, "probability": bool(self.probability)}
        options = parts.options(self, data, notify, **extras)
        if options.metric and options.kernel.is_precomputed:
            raise ValueError("A metric needs rows of numbers, not items or a precomputed kernel.")
        fit = partial(
            TrainingSet.fit,
            strategy=parts.strategy,
            learner=parts.learner,
            options=options,
            start=start,
        )
        fitted, start = fit_despite_outliers(fit, data, options.kernel)
        if (fitted.residuals > self.tol).any():
            worst = int(fitted.residuals.argmax())
            title = plane_title(worst, fitted.roles, data.classes[fitted.present])
            self._warn_unfinished(title, fitted.residuals[worst], fitted.iterations[worst], depth=2)
        self.classes_, self.fitted_ = data.classes, fitted
        return start

    def _validated(self, X: Any) -> Matrix:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return query_input(self, X)

    def _scores(self, X: Any) -> Floats:
        X = self._validated(X)
        scores: Floats = self.fitted_.by_block(X, self.n_jobs, self.fitted_.scores)
        return scores
