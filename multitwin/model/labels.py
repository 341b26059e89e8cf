"""A fitted multi-label model: a plane for each label, and the way from its values to labels."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from multitwin.contracts import Learner
from multitwin.model.fitted import PlaneReport, compute_affinity, on_blocks, without_nan
from multitwin.model.planes import (
    FeaturePlanes,
    KernelPlanes,
    LinearPlanes,
    Planes,
    is_array,
    require,
)
from multitwin.runtime.arrays import Floats, Ints, Matrix


@attrs.frozen(eq=False)
class LabelFit:
    learner: Learner
    rule: str
    constant: Ints
    """For each label, 1 if every training row has it, −1 if none has, and 0 if it has a plane."""
    planes: Planes
    norms: Floats
    thresholds: Floats
    """Under the margin rule, the affinity above which each plane gives its label."""
    reports: list[PlaneReport]

    def check_arrays(self, n_features: int, n_labels: int) -> None:
        """Raise `ValueError` unless the arrays fit together, as those from a file might not."""
        require(self.rule in ("margin", "published"), "rule")
        self.planes.check_arrays(n_features)
        count = len(self.planes.intercept)
        require(is_array(self.constant, np.int64, n_labels), "labels")
        require(0 < count == (self.constant == 0).sum() == len(self.reports), "labels")
        for column in self.norms, self.thresholds:
            require(is_array(column, np.float64, count) and np.isfinite(column).all(), "labels")

    def values(self, X: Matrix, n_jobs: int | None) -> Floats:
        """Each plane's f: (planes, rows)."""
        return np.hstack(on_blocks(self.planes, X, n_jobs, self.planes.values))

    def affinities(self, values: Floats) -> Floats:
        return without_nan(compute_affinity(self.learner, values, self.norms[:, None], "margin"))

    def scores(self, X: Matrix, n_jobs: int | None) -> Floats:
        """(rows, labels). A row has the labels whose scores are positive."""
        values = self.values(X, n_jobs)
        scores = np.tile(self.constant.astype(float), (X.shape[0], 1))
        if self.rule == "margin":
            scores[:, self.constant == 0] = self.affinities(values).T - self.thresholds
        else:
            scores[:, self.constant == 0] = self._published_scores(values.T)
        return scores

    def _published_scores(self, values: Floats) -> Floats:
        """`min_j 1/‖w_j‖ − |f|/‖w‖`, and just above zero for the nearest plane at least."""
        norms = np.where(self.norms > 0, self.norms, 1.0)
        scores: Floats = 1 / norms.max() - np.abs(values) / norms
        nearest = np.arange(len(scores)), scores.argmax(axis=1)
        scores[nearest] = np.maximum(scores[nearest], np.finfo(float).tiny)
        return scores


def best_threshold(affinities: Floats, has_label: Any, weights: Floats) -> float:
    """That with the least weighted error: the middle of the widest of the best gaps."""
    levels, at = np.unique(affinities, return_inverse=True)
    errors = np.append(0, np.bincount(at, np.where(has_label, weights, -weights)).cumsum())
    # Past either end, a threshold is as far off as the levels are apart on average.
    reach = np.ptp(levels) / len(levels) or 1.0
    edges = np.concatenate([[levels[0] - reach], levels, [levels[-1] + reach]])
    is_best = errors <= errors.min() + 1e-9 * weights.sum()
    gap = int((np.diff(edges) * is_best).argmax())
    return float(edges[gap : gap + 2].mean())


def stacked(each: Sequence[Any]) -> Planes:
    """Lone planes from the same rows and kernel, as one function that shares its kernel values."""
    first, intercept = each[0], np.concatenate([planes.intercept for planes in each])
    if isinstance(first, FeaturePlanes):
        return FeaturePlanes(first.kernel, _stacked_linear([p.linear for p in each], intercept))
    return (_stacked_sums if isinstance(first, KernelPlanes) else _stacked_linear)(each, intercept)


def _stacked_linear(each: Sequence[LinearPlanes], intercept: Floats) -> LinearPlanes:
    """A learner's own sparse rows may use other columns for each plane."""
    if all(planes.columns is None for planes in each):
        return LinearPlanes(np.vstack([planes.coef for planes in each]), intercept)
    used = [np.arange(p.coef.shape[1]) if p.columns is None else p.columns for p in each]
    columns = np.unique(np.concatenate(used))
    coef = np.zeros((len(each), len(columns)))
    for row, planes, own in zip(coef, each, used, strict=True):
        row[columns.searchsorted(own)] = planes.coef[0]
    return LinearPlanes(coef, intercept, columns)


def _stacked_sums(each: Sequence[KernelPlanes], intercept: Floats) -> KernelPlanes:
    """A training row is one point for all the planes. A learner's own points follow them."""
    support = np.unique(np.concatenate([planes.support for planes in each]))
    count, places = len(support), []
    for planes in each:
        made = planes.extra_points
        places.append(np.append(support.searchsorted(planes.support), count + np.arange(made)))
        count += made
    everyone = np.concatenate(places)
    stack = sparse.vstack if sparse.issparse(each[0].points) else np.vstack
    points = stack([planes.points for planes in each])[np.unique(everyone, return_index=True)[1]]
    owners = np.arange(len(each)).repeat([len(own) for own in places])
    coefficients = np.concatenate([planes.by_point()[0] for planes in each])
    matrix = sparse.csr_array((coefficients, (owners, everyone)), (len(each), count))
    return KernelPlanes(
        kernel=each[0].kernel,
        points=points,
        support=support,
        indptr=matrix.indptr.astype(np.int64),
        indices=matrix.indices.astype(np.int64),
        coefficients=matrix.data,
        mixing=np.zeros((len(each), 0)),
        intercept=intercept,
        single=all(planes.single for planes in each),
    )
