"""MLTSVM: for each label, one plane that owns the rows that have it, against those that lack it."""

from functools import partial
from typing import NamedTuple

import attrs
import numpy as np

from multitwin.algebra.kernel_gram import Known
from multitwin.algebra.rows import TrainingRows
from multitwin.contracts import Learner, Plan, Split, Strategy, TrainingData
from multitwin.model.fitted import Evaluation, Fitted, compute_affinity, without_nan
from multitwin.model.labels import LabelFit, best_threshold, stacked
from multitwin.model.metric import Metric
from multitwin.runtime.arrays import Flags, Floats, Ints, Matrix
from multitwin.runtime.threads import parallel_map, spans
from multitwin.training.calibration import FoldResult, Folds
from multitwin.training.options import FitOptions
from multitwin.training.problem.workspace import Workspace
from multitwin.training.trainer import Trainer

_SIDES = np.array(["without", "with"])
_MATRICES_A_LABEL = 2
"""Over the rows. Labels train side by side if `cache_size` has room for so many each."""
_NARROWNESS_SAMPLE_SIZE, _MAX_NARROW_NEIGHBORS = 16, 10
"""With more neighbors, the kernel sum offsets any change in b. A small sample shows which it is."""


@attrs.frozen
class _OnePlane(Strategy):
    def plan(self, data: TrainingData) -> Plan:
        return Plan([Split([1], [0])])


class LabelledRows(NamedTuple):
    X: Matrix
    """The user's."""
    labels: Flags
    """(rows, labels), in the order of the training rows."""
    counts: Floats
    """How often each training row occurs."""


def fit(
    data: Workspace, labelled: LabelledRows, learner: Learner, options: FitOptions, balanced: bool
) -> LabelFit:
    """The rows of `data` are of one class."""
    labels = labelled.labels
    constant = labels.all(axis=0).astype(np.int64) - ~labels.any(axis=0)
    varying = np.flatnonzero(constant == 0).tolist()
    if not varying:
        raise ValueError("No label tells the rows apart: each is on all of them, or on none.")
    trainer = _LabelTrainer(data, labelled, learner, options, balanced)
    results = [trainer.fit_label(varying[0], keep_kernel=True)]
    together = int(options.budget // (8 * _MATRICES_A_LABEL * len(data.rows) ** 2))
    for part in spans(len(varying) - 1, together):
        results += parallel_map(trainer.fit_label, varying[1:][part])
    fits, thresholds = zip(*results, strict=True)
    reports = [
        attrs.evolve(fitted.reports(_SIDES)[0], own=(k,), other=())
        for k, fitted in zip(varying, fits, strict=True)
    ]
    planes, norms = stacked([f.planes for f in fits]), np.concatenate([f.norms for f in fits])
    return LabelFit(learner, options.rule, constant, planes, norms, np.array(thresholds), reports)


class _LabelTrainer:
    """Each label has the rows in an order of its own. All read the kernel that one stored."""

    def __init__(
        self,
        data: Workspace,
        labelled: LabelledRows,
        learner: Learner,
        options: FitOptions,
        balanced: bool,
    ) -> None:
        self._rows, self._settings, self._labelled = data.rows, data.settings, labelled
        self._learner, self._options, self._balanced = learner, options, balanced
        self._has_narrow_kernel = options.rule == "margin" and _has_narrow_kernel(data)
        self._stored: tuple[Floats, Ints] | None = None

    def fit_label(self, k: int, *, keep_kernel: bool = False) -> tuple[Fitted, float]:
        """The plane of label k, and its threshold under the margin rule."""
        order = self._labelled.labels[:, k].argsort(kind="stable")
        workspace = self._make_workspace(k, order)
        try:
            fitted, threshold = self._train(workspace, None, self._options), 0.0
            if self._options.rule == "margin":
                threshold = self._fit_threshold(fitted, workspace, self._labelled.counts[order])
        except ValueError as error:
            error.add_note(f"This is the plane of label {k}.")
            raise
        if keep_kernel and (stored := workspace.lent_kernel()) is not None:
            self._stored, budget = (stored, order.argsort()), self._settings.budget
            self._settings = attrs.evolve(self._settings, budget=budget - stored.nbytes)
        return fitted, threshold

    def _fit_threshold(self, whole: Fitted, workspace: Workspace, counts: Floats) -> float:
        rows, folds = workspace.rows, Folds(workspace.rows, workspace, self._options)
        results = list(folds.cross_validate(self._train, self._labelled.X, counts))
        # A label's only row is in no test fold, and counts with its training affinity.
        is_tested = np.zeros(2, bool)
        for result in results:
            is_tested[rows.y[result.test_indices]] = True
        if len(untested := np.flatnonzero(~is_tested[rows.y])):
            results.append(FoldResult(whole, untested, rows.weights[untested]))
        affinities = [
            folds.evaluate(fitted, test, partial(self._compute_affinities, fitted, whole))
            for fitted, test, _ in results
        ]
        _, indices, weights = zip(*results, strict=True)
        has_label = rows.y[np.concatenate(indices)] == 1
        return best_threshold(np.concatenate(affinities), has_label, np.concatenate(weights))

    def _compute_affinities(self, fold: Fitted, whole: Fitted, evaluation: Evaluation) -> Floats:
        f, norms = evaluation.values()[0], fold.norms
        if self._has_narrow_kernel:
            # A new row's f is then mostly b, which depends on the number of training rows.
            f, norms = f + (whole.planes.intercept - fold.planes.intercept), whole.norms
        return without_nan(compute_affinity(self._learner, f, norms, "margin"))

    def _make_workspace(self, k: int, order: Ints) -> Workspace:
        rows, stored, sides = self._rows, self._stored, self._labelled.labels[:, k].astype(int)
        weights = rows.weights
        if self._balanced:
            weights = weights * (weights.sum() / 2 / np.bincount(sides, weights))[sides]
        bounds = np.array([0, len(rows) - sides.sum(), len(rows)])
        sorted_rows = TrainingRows(rows.given, rows.source[order], weights[order], bounds, 2)
        known = Known(within=(stored[0], stored[1][order]) if stored else None)
        return Workspace(sorted_rows, attrs.evolve(self._settings, known=known))

    def _train(self, workspace: Workspace, metric: Metric | None, options: FitOptions) -> Fitted:
        trainer = Trainer(workspace, _OnePlane(), self._learner, options)
        return trainer.train(_SIDES, np.ones(2, bool), None)[0]


def _has_narrow_kernel(data: Workspace) -> bool:
    """Whether a typical row's kernel values add up to those of only a few rows like itself."""
    kernel = data.settings.kernel
    if kernel.is_linear or kernel.has_features:
        return False
    sample = data.rows.evenly_spread(_NARROWNESS_SAMPLE_SIZE)
    values = np.abs(data.kernel(sample, np.arange(len(data.rows))))
    own_values = values[np.arange(len(sample)), sample]
    return bool((values.sum(axis=1) < _MAX_NARROW_NEIGHBORS * own_values).mean() > 0.5)
