"""Detects class masking: no hyperplane separates a class from all the others that surround it."""

import warnings

import numpy as np

from multitwin.algebra.matrices import dense, taken
from multitwin.algebra.rows import TrainingRows
from multitwin.contracts.roles import UNUSED
from multitwin.model.fitted import Evaluation, Fitted
from multitwin.model.planes import LinearPlanes
from multitwin.runtime.arrays import Floats, Ints

_MIN_ACCURACY_GAP = 0.1
_MAX_SAMPLE_SIZE, _MAX_PLANE_VALUES = 2000, 1 << 22
"""On this many rows that gap is several standard errors. Thousands of planes get fewer."""
_MIN_ROWS_PER_FEATURE = 10
"""With fewer, the discriminant's training accuracy would be overfitting."""


def warn_of_class_masking(fitted: Fitted, rows: TrainingRows) -> None:
    """Compares linear planes that each see all the classes with linear discriminant analysis."""
    can_mask_classes = rows.n_classes > 2 and (fitted.roles != UNUSED).all()
    if not (can_mask_classes and isinstance(fitted.planes, LinearPlanes)):
        return
    sample = rows.evenly_spread(min(_MAX_SAMPLE_SIZE, _MAX_PLANE_VALUES // len(fitted.norms)))
    if len(sample) < _MIN_ROWS_PER_FEATURE * rows.given.shape[1]:
        return
    X, y, weights = taken(rows.given, rows.source[sample]), rows.y[sample], rows.weights[sample]
    accuracy = np.average(fitted.predict_class_indices(Evaluation(fitted, X)) == y, weights=weights)
    if accuracy > 1 - _MIN_ACCURACY_GAP:
        return
    reference = np.average(_predict_by_discriminant(dense(X), y, weights) == y, weights=weights)
    if reference > accuracy + _MIN_ACCURACY_GAP:
        warnings.warn(
            f"The training accuracy is {accuracy:.0%}, where linear discriminant analysis has "
            f"{reference:.0%}. With kernel='linear', this strategy cannot separate a class that "
            "lies between the others. Use strategy='ovo', or a nonlinear kernel.",
            stacklevel=3,
        )


def _predict_by_discriminant(X: Floats, y: Ints, weights: Floats) -> Ints:
    """scikit-learn's estimator takes no weights, and longer than a small fit."""
    classes, codes = np.unique(y, return_inverse=True)
    members = np.equal.outer(classes, y) * weights / weights.sum()
    X = (X - X.mean(axis=0)) / np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1)
    priors = members.sum(axis=1)
    means = members @ X / priors[:, None]
    residuals = X - means[codes]
    coef = means @ np.linalg.pinv(residuals.T * members.sum(axis=0) @ residuals, hermitian=True)
    predicted: Ints = classes[(X @ coef.T - (coef * means).sum(1) / 2 + np.log(priors)).argmax(1)]
    return predicted
