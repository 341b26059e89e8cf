"""A user's X, y and weights, validated. X is rows of numbers, or items that a callable compares."""

import warnings
from copy import copy
from numbers import Real
from typing import Any

import attrs
import numpy as np
from scipy import sparse
from sklearn.utils import check_array, check_X_y
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from multitwin.contracts import Kernel
from multitwin.errors import LimitError
from multitwin.estimators.items import ItemKernel, are_items
from multitwin.labels import has_label
from multitwin.runtime.arrays import Floats, Matrix
from multitwin.training import TrainingSet

AS_FLOATS: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64, "order": "C"}
_SMALL_ENTRIES = 1 << 16
"""Up to here, scikit-learn's validation takes a good part of a fit, and most of a prediction."""


def training_input(estimator: Any, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
    unlabelled = getattr(estimator, "unlabelled", None)
    return training_set(*training_rows(estimator, X, y), sample_weight, unlabelled)


def training_rows(estimator: Any, X: Any, y: Any) -> tuple[Matrix, Any]:
    """Items become their kernel matrix, and the estimator keeps them as `items_`."""
    for stale in "items_", "n_features_in_", "feature_names_in_":
        vars(estimator).pop(stale, None)
    if _is_small_and_clean(X) and _are_codes(y, len(X)):
        estimator.n_features_in_ = X.shape[1]
        return X, y
    check_labels_present(y)
    if not (callable(estimator.kernel) and are_items(X)):
        rows, y = validate_data(estimator, X, y, **AS_FLOATS)
        return rows, y
    if (megabytes := 8 * len(X) ** 2 / 2**20) > estimator.cache_size:
        raise LimitError(
            f"The kernel of {len(X):,} items needs {megabytes:,.0f} MB. Raise cache_size."
        )
    estimator.items_ = ItemKernel(estimator.kernel, X, copy(X))
    gram, y = check_X_y(estimator.items_[:], y, estimator=estimator, **AS_FLOATS)
    return gram, y


def training_set(
    X: Matrix, y: Any, sample_weight: Any, unlabelled: Any = None, **sharing: Any
) -> TrainingSet:
    """For an X that is `AS_FLOATS` already. `sharing` is as in `TrainingSet`."""
    weights = row_weights(sample_weight, len(y))
    if unlabelled is None or (known := has_label(y, unlabelled)).all():
        classes = classes_of(y)
        return TrainingSet(X, classes, classes.searchsorted(y), weights, **sharing)
    classes, codes = classes_of(y[known]), np.zeros(len(y), np.int64)
    codes[known] = classes.searchsorted(y[known])
    check_weights(weights[known])
    return TrainingSet(X, classes, codes, weights * known, unlabelled=weights * ~known, **sharing)


def warn_of_absent_marker(unlabelled: Any, classes: Any) -> None:
    warnings.warn(
        f"unlabelled={unlabelled!r} does not occur in y, so all of {classes[:10].tolist()} are "
        "classes. cross_val_predict and some ensembles renumber the labels before they call fit.",
        stacklevel=3,
    )


def check_labels_present(y: Any) -> None:
    """scikit-learn refuses NaN among numbers, but raises `TypeError` for None or `pandas.NA`."""
    if y is None or sparse.issparse(y) or getattr(getattr(y, "dtype", None), "kind", "O") != "O":
        return
    import pandas as pd

    if (is_missing := pd.isna(np.asarray(y, object)).ravel()).any():
        raise ValueError(
            f"y has a missing label (None or NaN) at index {is_missing.argmax()}. Drop those rows, "
            "or give them a marker such as '?' and pass it as unlabelled."
        )


def gamma_scale(kernel: Kernel, X: Any, y: Any) -> float:
    """The value that `gamma="scale"` has on these rows."""
    rows = check_array(X, **AS_FLOATS)
    return training_set(rows, np.ravel(y), None).gamma_scale(kernel)


def classes_of(y: Any) -> Any:
    if not len(y):
        raise ValueError("Every row is unlabelled. At least two classes must have labelled rows.")
    if y.dtype.kind not in "biu":
        check_classification_targets(y)
    classes = np.unique(y)
    if len(classes) < 2:
        raise ValueError("The number of classes must be at least two; got 1 class.")
    return classes


def row_weights(sample_weight: Any, rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(rows)
    if isinstance(sample_weight, Real):
        sample_weight = np.full(rows, sample_weight)
    weights: Floats = check_array(
        sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight"
    )
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}; expected {(rows,)}.")
    check_weights(weights)
    return weights


def check_weights(weights: Floats) -> None:
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight and class_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")


def query_input(estimator: Any, X: Any) -> Matrix:
    """What a fitted estimator's planes take for X."""
    if hasattr(estimator, "items_"):
        if isinstance(X, str) or not len(X):
            raise ValueError("X must be a collection of one or more items.")
        return attrs.evolve(estimator.items_, items=X)
    is_unnamed = not hasattr(estimator, "feature_names_in_")
    if is_unnamed and _is_small_and_clean(X) and X.shape[1] == estimator.n_features_in_:
        return X
    return validate_data(estimator, X, reset=False, **AS_FLOATS)


def _is_small_and_clean(X: Any) -> bool:
    """Whether `validate_data` would have nothing to do."""
    return (
        type(X) is np.ndarray
        and X.ndim == 2
        and 0 < X.size <= _SMALL_ENTRIES
        and X.dtype == np.float64
        and X.flags.c_contiguous
        and bool(np.isfinite(X).all())
    )


def _are_codes(y: Any, rows: int) -> bool:
    return type(y) is np.ndarray and y.shape == (rows,) and y.dtype.kind in "biu"
