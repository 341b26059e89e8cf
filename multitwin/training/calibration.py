"""The folds of a fit that validates itself: for `probability=True`, or multi-label thresholds."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import attrs
import numpy as np

from multitwin.algebra.kernel_gram import Known
from multitwin.algebra.matrices import taken
from multitwin.algebra.rows import TrainingRows
from multitwin.model.calibration import OutOfFoldScores, fit_calibrator, subsample_test_rows
from multitwin.model.fitted import Evaluation, Fitted
from multitwin.model.metric import Metric
from multitwin.model.planes import KernelPlanes
from multitwin.model.probability import Calibrator
from multitwin.model_selection.splits import split_weights
from multitwin.runtime.arrays import Floats, Ints, Matrix
from multitwin.training.metric_learning import at_the_same_scale, learn_metric, under_metric
from multitwin.training.options import FitOptions
from multitwin.training.problem.workspace import Workspace

_FOLD_COUNT = 5

type Train = Callable[[Workspace, Metric | None, FitOptions], Fitted]


class FoldResult(NamedTuple):
    fitted: Fitted
    test_indices: Ints
    test_weights: Floats


class Folds:
    """Each is trained as the whole was, with its `gamma`, and with a metric of its own."""

    def __init__(self, rows: TrainingRows, whole: Workspace, options: FitOptions) -> None:
        """`rows` are those of the `whole` fit, before any metric."""
        self._rows, self._stored = rows, None if options.metric else whole.lent_kernel()
        budget = whole.settings.budget - (0 if self._stored is None else self._stored.nbytes)
        self._settings = attrs.evolve(whole.settings, budget=budget, known=Known())
        self._options = attrs.evolve(options, budget=budget, notify=None)

    def calibrate(self, whole: Fitted, train: Train, X: Matrix, counts: Floats) -> Calibrator:
        """The arguments after `whole` are those of `cross_validate`."""
        rows, classes, scores = self._rows, np.arange(self._rows.n_classes), []
        for fitted, test, weights in self.cross_validate(train, X, counts):
            evidence = self.evaluate(fitted, test, fitted.evidence)
            scores.append(OutOfFoldScores.from_labels(evidence, classes, rows.y[test], weights))
        return fit_calibrator(scores, classes, rows.class_weights[classes], whole.planes)

    def cross_validate(self, train: Train, X: Matrix, counts: Floats) -> Iterator[FoldResult]:
        """X is the user's, and `counts` says how often each of the sorted rows occurs in it."""
        rows, labelled = self._rows, self._rows.labelled()
        labelled_count, features = len(labelled), taken(X, labelled.source)
        for train_fractions, test_fractions in split_weights(
            features, labelled.y, counts[:labelled_count], _FOLD_COUNT, self._options.seed
        ):
            train_weights = rows.weights.copy()
            train_weights[:labelled_count] *= train_fractions
            fitted, test = self._train(train, train_weights), np.flatnonzero(test_fractions)
            test = test[subsample_test_rows(len(test), len(fitted.norms))]
            yield FoldResult(fitted, test, rows.weights[test] * test_fractions[test])

    def evaluate(
        self, fitted: Fitted, indices: Ints, compute: Callable[[Evaluation], Floats]
    ) -> Floats:
        """`compute` for a fold's model on some of the rows, which are its result's last axis."""
        rows, planes = self._rows, fitted.planes
        X = taken(rows.given, rows.source[indices])
        if self._stored is None or not isinstance(planes, KernelPlanes) or planes.extra_points:
            by_row: Floats = fitted.by_block(X, self._options.n_jobs, lambda b: compute(b).T)
            return by_row.T
        positions = np.zeros(rows.given.shape[0], np.int64)
        positions[rows.source] = np.arange(len(rows))
        values = planes.from_kernel(self._stored[np.ix_(positions[planes.support], indices)])
        return compute(Evaluation(fitted, X, values))

    def _train(self, train: Train, weights: Floats) -> Fitted:
        rows, settings, metric = self._rows.reweight(weights), self._settings, None
        if kind := self._options.metric:
            metric = at_the_same_scale(learn_metric(rows.labelled(), kind), rows, settings.kernel)
        if self._stored is not None:
            known = Known(within=(self._stored, np.flatnonzero(weights)))
            settings = attrs.evolve(settings, known=known)
        return train(Workspace(under_metric(rows, metric), settings), metric, self._options)
