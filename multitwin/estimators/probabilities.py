"""How a search or a study gives a classifier probabilities."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from multitwin.estimators.classifier import TwinClassifier
from multitwin.estimators.inputs import row_weights
from multitwin.estimators.multisvm import MultiSVM
from multitwin.estimators.parameters import compute_class_factors
from multitwin.model.calibration import OutOfFoldScores, fit_calibrator


def can_calibrate(classifier: Any) -> bool:
    """The planes of a subclass that predicts in its own way may not be what decides."""
    own = type(classifier)
    return any(
        issubclass(own, base)
        and (own.predict, own.decision_function) == (base.predict, base.decision_function)
        for base in (TwinClassifier, MultiSVM)
    )


def calibrate(
    classifier: Any, folds: Sequence[OutOfFoldScores], y: Any, sample_weight: Any
) -> None:
    """Give a classifier that was fitted on `y` a calibrator, in which its class weights count."""
    fitted, classes = classifier.fitted_, classifier.classes_
    weights = row_weights(sample_weight, len(y))
    totals = np.array([weights[y == label].sum() for label in classes])
    factors = compute_class_factors(classifier.class_weight, classes, totals)
    weighted = [fold.scale_weights(classes, factors) for fold in folds]
    totals = (totals * factors)[fitted.present]
    calibrator = fit_calibrator(weighted, classes[fitted.present], totals, fitted.planes)
    classifier.fitted_ = attrs.evolve(fitted, calibrator=calibrator)


def lacks_probabilities(error: AttributeError) -> bool:
    """Whether a scorer failed for want of them. It may be any function, so only a call shows."""
    return "predict_proba" in str(error)


def asks_for_probabilities(error: AttributeError, classifier: Any) -> bool:
    """Whether a scorer's error means that the classifier needs `probability=True`."""
    is_off = isinstance(classifier, TwinClassifier) and not classifier.probability
    return is_off and lacks_probabilities(error)
