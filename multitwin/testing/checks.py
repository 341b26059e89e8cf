"""The checks and the data that all kinds of part share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import attrs
import cloudpickle
import numpy as np
from sklearn.exceptions import ConvergenceWarning

from multitwin import registry
from multitwin.contracts import Part, parameter
from multitwin.estimators.classifier import TwinClassifier
from multitwin.runtime.arrays import Floats, Ints

_LEAST_RECALL = 0.8


class ConformanceError(AssertionError):
    """A part breaks its contract."""


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ConformanceError(fault)


@contextmanager
def case(description: str) -> Iterator[None]:
    """Report whatever goes wrong as a fault in this case."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", ConvergenceWarning)
        try:
            yield
        except Exception as error:
            kind = "" if isinstance(error, ConformanceError) else f"{type(error).__name__}: "
            raise ConformanceError(f"{description}: {kind}{error}") from error


def declared(kind: str, given: object) -> Any:
    """The instance that `given` stands for, once its declaration has been checked."""
    with case(f"The {kind}'s declaration"):
        part: Part = registry.resolve(kind, given() if isinstance(given, type) else given)
        stray = [k for k, v in vars(type(part)).items() if isinstance(v, type(parameter(0)))]
        require(not stray, f"{stray} are not fields; decorate the class with @attrs.frozen.")
        require(type(part).__doc__, "it needs a docstring, which is its summary.")
        part.check()
        for name, values in part.search_space().items():
            for value in values:
                attrs.evolve(part, **{name: value}).check()
    return part


def clusters(n_classes: int, seed: int = 0) -> tuple[Floats, Ints]:
    """Tight classes of unequal size at the corners of a simplex: easy for any model."""
    y = np.repeat(np.arange(n_classes), 16 + 2 * np.arange(n_classes))
    return 2 * np.eye(n_classes)[y] + np.random.default_rng(seed).normal(
        0, 0.1, (len(y), n_classes)
    ), y


def check_classifier(model: TwinClassifier, n_classes: int) -> None:
    """Fit `model` on easy data, and check what it says of new rows."""
    model.fit(*clusters(n_classes))
    X, y = clusters(n_classes, seed=1)
    scores = model.decision_function(X)
    shape = (len(y), n_classes) if n_classes > 2 else (len(y),)
    require(scores.shape == shape, f"the scores have the shape {scores.shape}, not {shape}.")
    require(np.isfinite(scores).all(), "some scores are not finite.")
    recall = np.bincount(y, model.predict(X) == y) / np.bincount(y)
    require(
        recall.min() >= _LEAST_RECALL,
        f"it recognises {recall.min():.0%} of class {recall.argmin()}, which lies well apart.",
    )
    singly = np.concatenate([model.decision_function(row[None]) for row in X[::7]])
    require(agree(singly, scores[::7]), "a row's scores depend on the other rows.")
    restored = cloudpickle.loads(cloudpickle.dumps(model))
    require(agree(restored.decision_function(X), scores), "pickling changes the model.")


def agree(found: Floats, expected: Floats, tolerance: float = 1e-6) -> bool:
    return bool(np.abs(found - expected).max() <= tolerance * np.abs(expected).max())
