"""Imputes, one-hot encodes and scales, keeping what it learns as plain arrays."""

import warnings
from collections.abc import Collection, Iterable
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from multitwin.errors import DataNote
from multitwin.files.dataset import Layout
from multitwin.files.encoding import Encoding
from multitwin.files.frames import as_pandas, is_table
from multitwin.files.in_python import match_frame, read_frame
from multitwin.files.limits import check_cells
from multitwin.files.scaling import Scaling, SparseScaling
from multitwin.runtime.entry_points import tolerate_malformed_entry_points

tolerate_malformed_entry_points()

type Keep = Collection[str] | Literal["all"]

_EPOCH, _DAY = np.datetime64("1970-01-01"), np.timedelta64(1, "D")


class Preprocessor(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns a table into numbers in [−1, 1]: its numbers and dates first, then its text.

    A table's columns are read by the rules for files, except those in `keep`, which are used as
    their types say. Outliers are clipped, unless `y` shows that they are a class. A missing number
    becomes its column's median, and missing text is a category. Sparse input stays sparse, each
    column divided by its largest magnitude.
    """

    layout_: Layout | None
    scaling_: Scaling | SparseScaling
    encodings_: tuple[Encoding, ...]

    def __init__(self, keep: Keep = ()) -> None:
        self.keep = keep

    def fit(self, X: Any, y: object = None) -> Self:
        self._fit_features(X, y)
        return self

    def fit_transform(self, X: Any, y: object = None) -> Any:
        return self._prepared(*self._fit_features(X, y))

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        X = self._checked(X, reset=False)
        if self.layout_:
            X = self._features(X, self.layout_)
        return self._prepared(X, self._numbers(X))

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """The numeric columns' names, then `NAME_CATEGORY` for each category of text."""
        names = super().get_feature_names_out(input_features)
        if self.layout_:
            names = names[_feature_positions(self.layout_)]
        numeric = np.delete(names, [encoding.position for encoding in self.encodings_])
        encoded = [f"{names[e.position]}_{name}" for e in self.encodings_ for name in e.categories]
        distinct: dict[str, None] = {}
        for name in *numeric, *encoded:
            while name in distinct:
                name += "_"
            distinct[name] = None
        return np.array(list(distinct), dtype=object)

    def _fit_features(self, X: Any, y: object) -> tuple[Any, Any]:
        """Returns the features as they were read, and the numbers among them."""
        X, layout = self._checked(X, reset=True), None
        if is_table(X):
            X, layout, notes = read_frame(X, self.keep)
            pass_on(notes)
        self.layout_ = layout
        text = X.columns.get_indexer(layout.text).tolist() if layout else []
        self.encodings_ = tuple(
            Encoding.from_column(position, X.iloc[:, position]) for position in text
        )
        numbers = self._numbers(X)
        self.scaling_ = (SparseScaling if sparse.issparse(numbers) else Scaling).from_numbers(
            numbers, y
        )
        return X, numbers

    def _features(self, X: Any, layout: Layout) -> Any:
        if is_table(X):
            features = match_frame(X, layout)
            pass_on(features.notes)
            return features.frame
        return _as_numbers(X)[:, _feature_positions(layout)]

    def _prepared(self, X: Any, numbers: Any) -> Any:
        scaled = self.scaling_.apply(numbers)
        if not self.encodings_:
            return scaled
        check_cells(len(X) * self.n_features_out, "with its text one-hot encoded, the table")
        parts = [scaled]
        for encoding in self.encodings_:
            indicators, notes = encoding.apply(X.iloc[:, encoding.position])
            parts.append(indicators)
            pass_on(notes)
        return np.hstack(parts)

    @property
    def n_features_out(self) -> int:
        return self.scaling_.width + sum(len(e.categories) for e in self.encodings_)

    def _checked(self, X: Any, *, reset: bool) -> Any:
        X = as_pandas(X)
        if not isinstance(X, pd.DataFrame):
            if not reset and (self.encodings_ or (self.layout_ and self.layout_.dates)):
                raise ValueError("X must be a DataFrame, as the training data had text or dates")
            X = _as_numbers(X)
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _numbers(self, X: Any) -> Any:
        if not isinstance(X, pd.DataFrame):
            return X
        if self.layout_ and self.layout_.dates:
            X = X.copy(deep=False)
            for name in self.layout_.dates:
                X[name] = (X[name].to_numpy() - _EPOCH) / _DAY
        numeric = np.delete(np.arange(X.shape[1]), [e.position for e in self.encodings_])
        return _as_numbers(X.iloc[:, numeric]) if numeric.size else np.empty((len(X), 0))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _feature_positions(layout: Layout) -> Any:
    return pd.Index(layout.columns).get_indexer(layout.features)


def _as_numbers(X: Any) -> Any:
    finite = True if sparse.issparse(X) else "allow-nan"
    return check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=finite)


def pass_on(notes: Iterable[str], source: object = None) -> None:
    """In Python, notes are warnings."""
    for note in notes:
        warnings.warn(note if source is None else f"{source}: {note}", DataNote, stacklevel=3)


def preprocessor(keep: Keep = ()) -> Preprocessor:
    """The unfitted steps that the command line puts before a classifier.

    `keep` names the columns to use as their types say, whatever they look like, or is "all".
    """
    return Preprocessor(keep)
