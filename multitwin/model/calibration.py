"""Fits a `Calibrator` to out-of-fold evidence, for `probability=True` and for searches."""

from collections.abc import Sequence
from typing import Any, Self

import attrs
import numpy as np
from scipy.optimize import minimize, minimize_scalar

from multitwin.model.density import fit_density
from multitwin.model.planes import Planes
from multitwin.model.probability import (
    MAX_EVIDENCE,
    MAX_EXPONENT,
    Calibrator,
    clip_evidence,
    compute_odds,
)
from multitwin.runtime.arrays import Flags, Floats, Ints

_MAX_FOLD_ENTRIES = 1 << 22
"""Of one fold's evidence. Past that, a sample of its rows serves."""
_LOG_RANGE, _LOG_STEP = (-6.0, 4.0), 0.05
"""Of T over the typical lead. An error of one step costs the log loss under a thousandth."""
_LOG_SLOPE_RANGE = -5.0, 6.0
"""Wide enough to undo a T at the top of its range, where a missing offset can put it."""
_OFFSET_PRECISION = 1.0
"""Of the offsets' Gaussian prior, which holds those of classes with few rows near zero."""


@attrs.frozen(eq=False)
class OutOfFoldScores:
    """A model's evidence on rows that it was not trained on."""

    evidence: Floats
    classes: Any
    """The labels of the evidence's classes, in order."""
    truth: Ints
    """Each row's index in `classes`."""
    weights: Floats

    @classmethod
    def from_labels(cls, evidence: Floats, classes: Any, y: Any, weights: Floats) -> Self:
        """Leaves out the rows with no weight, and those whose label is not in `classes`."""
        is_class = y[:, None] == classes
        is_kept = is_class.any(axis=1) & (weights > 0)
        single = clip_evidence(evidence).astype(np.float32).compress(is_kept, axis=-1)
        return cls(single, classes, is_class[is_kept].argmax(axis=1), weights[is_kept])

    def scale_weights(self, classes: Any, factors: Floats) -> Self:
        """With each row's weight multiplied by the factor of its label in the sorted `classes`."""
        own_factors = factors[classes.searchsorted(self.classes)]
        return attrs.evolve(self, weights=self.weights * own_factors[self.truth])

    @property
    def nbytes(self) -> int:
        return self.evidence.nbytes + self.truth.nbytes + self.weights.nbytes


def subsample_test_rows(row_count: int, entries_per_row: int) -> slice:
    """As many of a fold's rows as an `OutOfFoldScores` may have."""
    return slice(None, None, 1 + row_count * entries_per_row // _MAX_FOLD_ENTRIES)


def fit_calibrator(
    folds: Sequence[OutOfFoldScores], classes: Any, class_totals: Floats, planes: Planes
) -> Calibrator:
    """The parameters of least log loss, for the `planes` trained on all the rows.

    `classes` are the labels that had any weight, and `class_totals` their total weights.
    """
    folds = [fold for fold in _select_informative(folds) if np.isin(fold.classes, classes).all()]
    temperature, slope, offsets = fit_temperature(folds), 1.0, [0.0]
    if folds:
        slope, fitted_offsets = _fit_slope_and_offsets(folds, classes, temperature)
        offsets = fitted_offsets.tolist()
        if folds[0].evidence.ndim == 2:  # So that the slope does not scale the exponents' bound.
            temperature, slope = temperature / slope, 1.0
    log_priors = np.log((class_totals / class_totals.sum()).clip(np.exp(-MAX_EXPONENT)))
    density = fit_density(planes)
    return Calibrator(temperature, slope, tuple(offsets), tuple(log_priors.tolist()), *density)


def fit_temperature(folds: Sequence[OutOfFoldScores]) -> float:
    """The T of least log loss with no offsets, or 1 where there is nothing to learn it from."""
    folds = _select_informative(folds)
    if not (typical_lead := _compute_typical_lead(folds)):
        return 1.0
    targets = _smooth_targets(folds)

    def compute_log_loss(logarithm: float) -> float:
        temperature = float(np.exp(logarithm) * typical_lead)
        logs = (np.log(_normalize_odds(compute_odds(fold.evidence, temperature))) for fold in folds)
        return -float(sum(map(np.vdot, targets, logs, strict=True)))

    options = {"xatol": _LOG_STEP}
    best = minimize_scalar(compute_log_loss, bounds=_LOG_RANGE, method="bounded", options=options).x
    # On a grid, it does not depend on the order in which the rows were summed.
    return float(np.exp(_LOG_STEP * round(best / _LOG_STEP)) * typical_lead)


def compute_brier_score(folds: Sequence[OutOfFoldScores]) -> float:
    """The mean squared error of the probabilities at the best T, or the worst, 2, with no rows.

    It ranks candidates for `predict`, which has no offsets, so it has none either.
    """
    temperature, total, weight = fit_temperature(folds), 0.0, 0.0
    for fold in folds:
        errors = _normalize_odds(compute_odds(fold.evidence, temperature))
        errors[fold.truth, np.arange(len(fold.truth))] -= 1
        total += float((errors**2).sum(axis=0) @ fold.weights)
        weight += float(fold.weights.sum())
    return total / weight if weight else 2.0


def _fit_slope_and_offsets(
    folds: Sequence[OutOfFoldScores], classes: Any, temperature: float
) -> tuple[float, Floats]:
    """Minimizes `−Σ_rows Σ_i target_i log p_i + precision/2 ‖b‖²` over log a and b."""
    total_weight = sum(float(fold.weights.sum()) for fold in folds)
    ridge = _OFFSET_PRECISION / _count_effective_rows(folds)
    targets = [target / total_weight for target in _smooth_targets(folds)]
    log_odds = [np.log(compute_odds(fold.evidence, temperature), dtype=float) for fold in folds]
    class_indices = [classes.searchsorted(fold.classes) for fold in folds]

    def compute_objective(parameters: Floats) -> tuple[float, Floats]:
        slope, offsets = np.exp(parameters[0]), parameters[1:]
        loss, gradient = ridge / 2 * float(offsets @ offsets), np.append(0, ridge * offsets)
        for logs, target, indices in zip(log_odds, targets, class_indices, strict=True):
            logits = slope * logs + offsets[indices, None]
            logits -= logits.max(axis=0)
            odds = np.exp(logits)
            sums, weights = odds.sum(axis=0), target.sum(axis=0)
            errors = odds * (weights / sums) - target
            loss += float(weights @ np.log(sums) - np.vdot(target, logits))
            gradient[0] += slope * np.vdot(errors, logs)
            gradient[1 + indices] += errors.sum(axis=1)
        return loss, gradient

    start, bounds = np.zeros(1 + len(classes)), [_LOG_SLOPE_RANGE, *[(None, None)] * len(classes)]
    best = minimize(compute_objective, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return float(np.exp(best[0])), best[1:]


def _normalize_odds(odds: Floats) -> Floats:
    probabilities: Floats = odds / odds.sum(axis=0)
    return probabilities


def _select_informative(folds: Sequence[OutOfFoldScores]) -> list[OutOfFoldScores]:
    return [fold for fold in folds if fold.weights.any() and len(fold.classes) > 1]


def _count_effective_rows(folds: Sequence[OutOfFoldScores]) -> float:
    """Weights count as repeated rows, unless they are fractions of one."""
    total_weight = sum(float(fold.weights.sum()) for fold in folds)
    return max(total_weight, sum(len(fold.truth) for fold in folds))


def _compute_typical_lead(folds: Sequence[OutOfFoldScores]) -> float:
    """How far the classes' evidence lies apart, on average over the rows."""
    total, weight = 0.0, 0.0
    for fold in folds:
        if fold.evidence.ndim == 3:
            leads = np.abs(fold.evidence).mean(axis=(0, 1))
        else:
            gaps = fold.evidence.max(axis=0) - fold.evidence
            # A strategy may rule a class out with −∞, which says nothing of the scale.
            leads = gaps.mean(axis=0, where=gaps < MAX_EVIDENCE / 2)
        total, weight = total + float(leads @ fold.weights), weight + float(fold.weights.sum())
    return total / weight if weight else 0.0


def _smooth_targets(folds: Sequence[OutOfFoldScores]) -> list[Floats]:
    """For each fold, each row's weight divided among the classes: (classes, rows)."""
    # As in Platt's method: n rows without an error show only that errors are rarer than 1 in n.
    smoothing, targets = 1 / (_count_effective_rows(folds) + 2), []
    for fold in folds:
        is_true: Flags = np.arange(len(fold.classes))[:, None] == fold.truth
        fractions = np.where(is_true, 1 - smoothing, smoothing / (len(fold.classes) - 1))
        if fold.evidence.ndim == 2:
            fractions[fold.evidence <= -MAX_EVIDENCE / 2] = 0  # The strategy ruled it out.
        targets.append(fractions * fold.weights)
    return targets
