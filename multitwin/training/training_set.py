"""The one way into training."""

from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import attrs
import numpy as np

from multitwin.algebra.definiteness import definite
from multitwin.algebra.distances import squared_distances_among, typical_distance
from multitwin.algebra.kernel_gram import Known
from multitwin.algebra.matrices import dense
from multitwin.algebra.rows import TrainingRows
from multitwin.algebra.variance import compute_robust_variance
from multitwin.contracts import Distance, Kernel, Learner, Strategy
from multitwin.contracts.roles import UNLABELLED
from multitwin.model.blindness import without_blind_planes
from multitwin.model.fitted import Fitted, JointFit
from multitwin.model.labels import LabelFit
from multitwin.model.metric import Metric
from multitwin.model.probability import Calibrator
from multitwin.runtime.arrays import Flags, Floats, Ints, Matrix
from multitwin.runtime.sharing import Shared
from multitwin.runtime.threads import run_interruptibly, team
from multitwin.training import joint, multi_label, policy
from multitwin.training.calibration import Folds
from multitwin.training.metric_learning import (
    at_the_same_scale,
    learn_metric,
    some_of,
    under_metric,
)
from multitwin.training.options import FitOptions
from multitwin.training.problem.spaces import SpaceSettings
from multitwin.training.problem.workspace import Workspace
from multitwin.training.trainer import Start, Trainer


@attrs.define(eq=False)
class TrainingSet:
    """Validated rows, and what fits on them can share. Several threads may fit at once."""

    X: Matrix
    classes: Any
    y: Ints
    """Each row's position in `classes`."""
    weights: Floats
    spare_bytes: float = 0
    most_kernels: int = 0
    """Between fits it keeps the work on up to so many kernels, within `spare_bytes`."""
    unlabelled: Floats | None = None
    """The weights of the rows with no label, whose `weights` are zero. It is zero elsewhere."""
    _shared: Shared = attrs.field(init=False, factory=Shared)
    _recent: dict[Any, Workspace] = attrs.field(init=False, factory=dict)

    def fit(
        self, strategy: Strategy, learner: Learner, options: FitOptions, start: Start | None = None
    ) -> tuple[Fitted, Start]:
        """Also returns a start for a similar fit. One that does not suit the planes is ignored."""
        merge, semi_supervised = learner.merges_duplicates, learner.semi_supervised
        present, rows = self._arranged(options, merge=merge, with_unlabelled=semi_supervised)
        if rows.n_classes == 1:
            width = self.X.shape[1]
            fitted = Fitted.without_planes(strategy, learner, options.rule, present, width)
            calibrator = Calibrator() if options.probability else None
            return attrs.evolve(fitted, calibrator=calibrator), Start(rows)

        def train(
            workspace: Workspace,
            metric: Metric | None,
            options: FitOptions,
            start: Start | None = None,
        ) -> tuple[Fitted, Start]:
            trainer = Trainer(workspace, strategy, learner, options)
            fitted, start = trainer.train(self.classes, present, start)
            fitted = without_blind_planes(fitted, start.rows)
            return attrs.evolve(fitted, metric=metric) if metric else fitted, start

        def fit_and_calibrate() -> tuple[Fitted, Start]:
            metric = self._metric(rows, options)
            workspace = self._workspace(rows, metric, options)
            fitted, next_start = train(workspace, metric, options, start)
            if not options.probability:
                return fitted, next_start
            folds = Folds(rows, workspace, options)
            del workspace  # The folds need its memory.
            counts = self._count_occurrences(options, merge=merge)
            calibrator = folds.calibrate(fitted, lambda *fold: train(*fold)[0], self.X, counts)
            return attrs.evolve(fitted, calibrator=calibrator), next_start

        is_plain = options.form == "rkhs" and options.landmarks is None and not learner.is_direct
        with self._team(options, is_plain=is_plain and not semi_supervised):
            return run_interruptibly(fit_and_calibrate)

    def fit_jointly(self, c: float, options: FitOptions) -> JointFit:
        """Multi-SVM: one problem for the planes of all the classes."""
        present, rows = self._arranged(options, merge=True)
        if rows.n_classes == 1:
            raise ValueError("At least two classes must have some weight; got 1 class.")
        with self._team(options, is_plain=False):
            return joint.solve(self._workspace(rows, None, options), c, options, present)

    def fit_labels(
        self, labels: Flags, learner: Learner, options: FitOptions, *, balanced: bool
    ) -> LabelFit:
        """A plane for each column of `labels`. The rows' own classes must all be the same."""
        _, rows = self._arranged(options, merge=False)
        with team(options.n_jobs, worthwhile=policy.takes_threads(len(rows), labels.shape[1])):
            data = self._workspace(rows, None, options)
            counts = self._count_occurrences(options, merge=False)
            labelled = multi_label.LabelledRows(self.X, labels[rows.source], counts)
            return run_interruptibly(
                lambda: multi_label.fit(data, labelled, learner, options, balanced)
            )

    def gamma_scale(self, kernel: Kernel) -> float:
        """The value of `gamma="scale"`, with no class weights."""
        return self._distinct_rows().gamma_scale(kernel)

    def find_outliers(self) -> Ints:
        """The rows that `gamma="scale"` leaves out."""
        rows = np.flatnonzero(self.weights)
        robust = compute_robust_variance(self.X[rows], self.y[rows], self.weights[rows])
        return np.delete(rows, robust.inliers)

    def typical_distance(self, kind: Distance) -> float:
        """Among the rows, or 1 if they are all the same."""
        return typical_distance(some_of(self._distinct_rows()), kind) or 1.0

    def _distinct_rows(self) -> TrainingRows:
        arrange = partial(self._arrange, self.X, self.weights, canonical=True, merge=True)
        _, rows = self._shared.once("distinct", arrange)
        return rows

    def _team(self, options: FitOptions, *, is_plain: bool) -> AbstractContextManager[None]:
        worthwhile = policy.takes_threads(len(self.y), len(self.classes))
        brief = policy.is_brief(len(self.y), is_plain=is_plain)
        return team(options.n_jobs, worthwhile=worthwhile, brief=brief)

    def _arranged(
        self, options: FitOptions, *, merge: bool, with_unlabelled: bool = False
    ) -> tuple[Flags, TrainingRows]:
        unlabelled = self.unlabelled if with_unlabelled else None
        X, kernel = self.X, options.kernel
        if kernel.is_precomputed:
            source = f"The {options.kernel_name} kernel"
            X = self._shared.once("definite", lambda: definite(dense(self.X), source))
        canonical = policy.sorts_rows(kernel, X.size)

        def arrange() -> tuple[Flags, TrainingRows]:
            weights = self.weights * np.take(options.class_weights, self.y)
            return self._arrange(X, weights, canonical, merge, unlabelled)

        key = options.class_weights, kernel.is_precomputed, canonical, merge, unlabelled is None
        return self._shared.once(key, arrange)

    def _count_occurrences(self, options: FitOptions, *, merge: bool) -> Floats:
        """For each labelled row of `_arranged`. Integer sample weights count as repetitions."""
        weights = self.weights * (np.take(options.class_weights, self.y) > 0)
        counts = weights if (weights == weights.round()).all() else np.sign(weights)
        canonical = policy.sorts_rows(options.kernel, self.X.size)
        return self._arrange(self.X, counts, canonical, merge)[1].weights

    def _arrange(
        self,
        X: Matrix,
        weights: Floats,
        canonical: bool,
        merge: bool,
        unlabelled: Floats | None = None,
    ) -> tuple[Flags, TrainingRows]:
        """Which classes have any weight, and their rows."""
        present = np.bincount(self.y, weights) > 0
        y = (present.cumsum() - 1)[self.y]
        if unlabelled is not None:
            y, weights = np.where(unlabelled > 0, present.sum(), y), weights + unlabelled
        rows = TrainingRows.arrange(X, y, weights, canonical=canonical, merge=merge)
        if rows.n_classes > present.sum():
            rows = attrs.evolve(rows, n_classes=rows.n_classes - 1, later=(UNLABELLED,))
        return present, rows

    def _metric(self, rows: TrainingRows, options: FitOptions) -> Metric | None:
        if not (kind := options.metric):
            return None
        learned = self._shared.once((rows, kind), lambda: learn_metric(rows.labelled(), kind))
        key = learned, options.kernel.distance
        return self._shared.once(key, lambda: at_the_same_scale(learned, rows, options.kernel))

    def _workspace(
        self, rows: TrainingRows, metric: Metric | None, options: FitOptions
    ) -> Workspace:
        kernel = self._settled(options.kernel, rows)
        rest = options.form, options.landmarks, options.budget, options.seed
        key = (rows, metric), _identity(kernel), repr(rest)
        # A kept kernel may hold two matrices over the rows: its own, and the distances.
        room = int(self.spare_bytes // (2 * 8 * len(self.y) ** 2))
        workspace = self._recent.get(key)
        if workspace is None:
            mapped, known = self._in_common(rows, metric)
            workspace = Workspace(mapped, SpaceSettings(kernel, *rest, known if room else Known()))
        # Another thread may be reading the dictionary, so it is replaced and never changed.
        others = [item for item in self._recent.items() if item[0] != key]
        self._recent = dict([(key, workspace), *others][: min(room, self.most_kernels)])
        return workspace

    def _in_common(self, rows: TrainingRows, metric: Metric | None) -> tuple[TrainingRows, Known]:
        """The mapped rows and their distances, which kernels share for as long as one is kept."""
        for (source, *_), workspace in self._recent.items():
            if source == (rows, metric):
                return workspace.rows, workspace.settings.known
        mapped = under_metric(rows, metric)
        distances = partial(Shared().once, "distances", lambda: squared_distances_among(mapped.X()))
        return mapped, Known(distances)

    def _settled(self, kernel: Kernel, rows: TrainingRows) -> Kernel:
        gamma = getattr(kernel, "gamma", None)
        if isinstance(gamma, str):
            value = rows.gamma_scale(kernel) if gamma == "scale" else 1 / self.X.shape[1]
            kernel = attrs.evolve(kernel, gamma=value)  # type: ignore[call-arg]
            kernel.check()
        return kernel


def _identity(kernel: Kernel) -> tuple[Any, ...]:
    """A parameter such as an array or a function has no hash, and counts as the object it is."""
    values = kernel.parameters().values()
    return type(kernel), *(v if isinstance(v, int | float | str) else (id(v),) for v in values)
