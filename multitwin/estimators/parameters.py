"""The estimators' own parameters, checked and turned into what training takes."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_class_weight

from multitwin.contracts.ranges import COUNT, GAMMA, POSITIVE, Choices, Range
from multitwin.errors import unknown
from multitwin.estimators.inputs import check_weights
from multitwin.labels import match_labels
from multitwin.runtime.arrays import Floats
from multitwin.training import TrainingSet

_CHOICES = {"kernel_form": ("rkhs", "surface"), "rule": ("margin", "published")}
_RANGES: dict[str, list[Range | Choices]] = {
    "metric": [Choices((None, "diagonal", "full"))],
    "probability": [Choices((False, True))],
    "gamma": [GAMMA],
    "c": [POSITIVE],
    "degree": [COUNT],
    "coef0": [Range()],
    "landmarks": [COUNT, Range(above=0, at_most=1, others=(None,))],
    "tol": [POSITIVE],
    "max_iter": [COUNT],
    "cache_size": [POSITIVE],
    "time_limit": [Range(above=0, others=(None,))],
    "n_jobs": [COUNT, Range(at_most=-1, integer=True, others=(None,))],
}


def check_parameters(estimator: Any) -> None:
    """Check those of the shared parameters that `estimator` has."""
    given = vars(estimator)
    for name, choices in _CHOICES.items():
        if name in given and given[name] not in choices:
            raise ValueError(unknown(name, given[name], choices))
    for name in _RANGES:
        if name in given:
            check_range(name, given[name])
    marker = given.get("unlabelled")
    if not (marker is None or isinstance(marker, str) or Range().admits(marker)):
        raise ValueError(f"unlabelled must be a text, a finite number or None; got {marker!r}.")
    weights = estimator.class_weight
    is_balanced = isinstance(weights, str) and weights == "balanced"
    if not (weights is None or is_balanced or isinstance(weights, dict)):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict; got {weights!r}.")


def check_range(name: str, value: Any) -> None:
    if not any(allowed.admits(value) for allowed in _RANGES[name]):
        wanted = ", or ".join(map(str, _RANGES[name]))
        raise ValueError(f"{name} must be {wanted}; got {value!r}.")


def common_options(estimator: Any, data: TrainingSet) -> dict[str, Any]:
    """The fields of `FitOptions` that every estimator sets alike."""
    totals = np.bincount(data.y, data.weights)
    factors = compute_class_factors(estimator.class_weight, data.classes, totals)
    return {
        "class_weights": tuple(factors.tolist()),
        "tol": estimator.tol,
        "max_iter": estimator.max_iter,
        "budget": float(estimator.cache_size) * 2**20,
        "n_jobs": estimator.n_jobs,
    }


def count_or_fraction(landmarks: Any) -> int | float | None:
    if landmarks is None:
        return None
    return int(landmarks) if isinstance(landmarks, Integral) else float(landmarks)


def seed_of(random_state: Any) -> int:
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def compute_class_factors(class_weight: Any, classes: Any, totals: Floats) -> Floats:
    """What `class_weight` multiplies each class's weights by. `totals` are their sums."""
    if class_weight is None:
        return np.ones(len(classes))
    if class_weight == "balanced":
        factors: Floats = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
    else:
        labels = match_labels(class_weight, classes)
        if len(set(labels)) < len(labels):
            raise ValueError(f"class_weight names a class twice; got {class_weight!r}.")
        by_class = dict(zip(labels, class_weight.values(), strict=True))
        factors = compute_class_weight(by_class, classes=classes, y=classes)
    check_weights(factors * totals)
    return factors
