"""Seeded damage to labels and features, to measure how well a model bears it."""

import math
from collections.abc import Mapping
from typing import Any, Self

import attrs
import numpy as np
import pandas as pd
from attrs.validators import and_, ge, le, lt
from narwhals.dependencies import is_polars_dataframe
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.sparsefuncs import mean_variance_axis

from multitwin.experiments.ablation.data import StudySet


@attrs.frozen
class Noise:
    """With the same generator, a higher level does the damage of a lower one and more."""

    label_noise: float = attrs.field(converter=float, validator=and_(ge(0.0), le(1.0)))
    """The share of training rows that get the label of another class; or the most in `by_class`."""
    feature_noise: float = attrs.field(converter=float, validator=and_(ge(0.0), lt(math.inf)))
    """The deviation of Gaussian noise, as a multiple of its column's in the training rows."""
    by_class: tuple[tuple[Any, float], ...] = ()
    """Classes with a share of their own. If there are any, the other classes have none."""

    @classmethod
    def of(cls, labels: Any, features: Any) -> Self:
        if isinstance(features, Mapping):
            raise ValueError("Feature noise levels are numbers. Only label noise goes by class.")
        if not isinstance(labels, Mapping):
            return cls(labels, features)
        shares = {name: cls(share, 0).label_noise for name, share in labels.items()}
        damaged = tuple((name, share) for name, share in shares.items() if share)
        return cls(max(shares.values(), default=0), features, damaged)

    @property
    def class_noise(self) -> str | None:
        return ", ".join(f"{name}: {share:g}" for name, share in self.by_class) or None

    def for_classes_of(self, data: StudySet) -> Self:
        """With each class as the data set labels it."""
        by_label = tuple((data.class_named(name), share) for name, share in self.by_class)
        if len(dict(by_label)) < len(by_label):
            raise ValueError(f"In {data.name!r}, the noise {self.class_noise} names a class twice.")
        return attrs.evolve(self, by_class=by_label)

    def on_labels(self, y: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
        if not self.label_noise:
            return y
        classes, codes = np.unique(y, return_inverse=True)
        shifts, order = rng.integers(1, len(classes), len(y)), rng.permutation(len(y))
        groups = [(order[y[order] == label], share) for label, share in self.by_class]
        for rows, share in groups or [(order, self.label_noise)]:
            wrong = rows[: round(share * len(rows))]
            codes[wrong] = (codes[wrong] + shifts[wrong]) % len(classes)
        return classes[codes]

    def on_features(self, train: Any, test: Any, rng: np.random.Generator) -> tuple[Any, Any]:
        if not self.feature_noise:
            return train, test
        inputs = train, test
        train, test = (
            check_array(X, accept_sparse="csr", dtype=np.float64, copy=True) for X in inputs
        )
        variance = mean_variance_axis(train, 0)[1] if sparse.issparse(train) else train.var(axis=0)
        deviation = self.feature_noise * np.sqrt(variance)
        for X in (train, test):
            if sparse.issparse(X):
                # Noise on the zeros too would make the matrix dense.
                X.data += rng.normal(scale=deviation[X.indices])
            else:
                X += rng.normal(scale=deviation, size=X.shape)
        return _restore_frame(train, inputs[0]), _restore_frame(test, inputs[1])


def _restore_frame(values: Any, original: Any) -> Any:
    """Return `values` in the container of `original`, since a model may select columns by name."""
    if isinstance(original, pd.DataFrame):
        return pd.DataFrame(values, original.index, original.columns)
    return (
        type(original)(values, original.columns, orient="row")
        if is_polars_dataframe(original)
        else values
    )
