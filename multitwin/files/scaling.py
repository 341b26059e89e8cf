"""Clips the outliers of numeric columns, and brings the columns into [−1, 1]."""

from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler

from multitwin.algebra.columns import are_in_order, locate, narrowed
from multitwin.files.limits import check_cells
from multitwin.files.outliers import find_clip_bounds, find_magnitude_bounds


@attrs.frozen(eq=False)
class Scaling:
    """x ↦ x · scale + offset for each numeric column, with `fill` in place of a missing x."""

    fill: NDArray[np.float64]
    scale: NDArray[np.float64]
    offset: NDArray[np.float64]
    bounds: NDArray[np.float64] | None = None
    """(2, columns): x is first clipped to these. None if training had no outlier."""

    def __attrs_post_init__(self) -> None:
        parts = (self.fill, self.scale, self.offset)
        if any(part.shape != (self.fill.size,) or not np.isfinite(part).all() for part in parts):
            raise ValueError("scaling needs a finite fill, scale and offset for each column")
        if self.bounds is not None and not (
            self.bounds.shape == (2, self.width) and (self.bounds[0] < self.bounds[1]).all()
        ):
            raise ValueError("scaling needs a lower and a higher bound for each column")

    @classmethod
    def from_numbers(cls, numbers: Any, y: Any) -> Self:
        if not numbers.shape[1]:
            return cls(np.zeros(0), np.zeros(0), np.zeros(0))
        imputer = SimpleImputer(strategy="median", keep_empty_features=True)
        filled = np.asarray(imputer.fit_transform(numbers))  # set_config may make it a table.
        bounds = np.array(find_clip_bounds(filled, y))
        scaler = MinMaxScaler(feature_range=(-1, 1)).fit(filled.clip(*bounds))
        return cls(imputer.statistics_, scaler.scale_, scaler.min_, _drop_if_infinite(bounds))

    @property
    def width(self) -> int:
        return self.scale.size

    @property
    def clipped_column_count(self) -> int:
        return 0 if self.bounds is None else int(np.isfinite(self.bounds).any(axis=0).sum())

    def apply(self, numbers: Any) -> Any:
        if sparse.issparse(numbers) and not self.offset.any():
            scaled = numbers.copy()
            if self.bounds is not None:
                scaled.data = scaled.data.clip(*self.bounds[:, scaled.indices])
            scaled.data *= self.scale[scaled.indices]
            return scaled
        if sparse.issparse(numbers):
            check_cells(numbers.shape[0] * numbers.shape[1])
            numbers = numbers.toarray()
        scaled = np.where(np.isnan(numbers), self.fill, numbers)
        if self.bounds is not None:
            scaled = scaled.clip(*self.bounds)
        scaled *= self.scale
        scaled += self.offset
        return scaled


@attrs.frozen(eq=False)
class SparseScaling:
    """x ↦ x · scale for the `columns` that training used. An offset would fill the matrix in."""

    width: int
    columns: NDArray[np.int64]
    scale: NDArray[np.float64]
    bounds: NDArray[np.float64] | None = None
    """Each column's magnitudes are first clipped to its own. None if training had no outlier."""

    def __attrs_post_init__(self) -> None:
        in_order = are_in_order(self.columns, self.width)
        alike = self.columns.shape == self.scale.shape == (max(self.scale.size, 1),)
        if not (alike and in_order and np.isfinite(self.scale).all()):
            raise ValueError("scaling needs columns in order, and a finite scale for each")
        if self.bounds is not None and not (
            self.bounds.shape == self.scale.shape and (self.bounds > 0).all()
        ):
            raise ValueError("scaling needs a positive bound for each column")

    @classmethod
    def from_numbers(cls, numbers: Any, y: Any) -> Self:
        columns = np.union1d(numbers.indices, [0]).astype(np.int64)  # Never none at all.
        used = narrowed(numbers, columns)
        bounds = find_magnitude_bounds(used, y)
        largest = np.minimum(MaxAbsScaler().fit(used).scale_, bounds)
        return cls(numbers.shape[1], columns, 1 / largest, _drop_if_infinite(bounds))

    @property
    def clipped_column_count(self) -> int:
        return 0 if self.bounds is None else int(np.isfinite(self.bounds).sum())

    def apply(self, numbers: Any) -> Any:
        if not sparse.issparse(numbers):
            scaled = np.nan_to_num(numbers)
            scaled[:, self.columns] = self._scale_values(scaled[:, self.columns], slice(None))
            return scaled
        scaled = numbers.copy()
        indices, is_used = locate(scaled.indices, self.columns)
        scaled.data[is_used] = self._scale_values(scaled.data[is_used], indices[is_used])
        return scaled

    def _scale_values(self, values: Any, indices: Any) -> Any:
        if self.bounds is not None:
            values = values.clip(-self.bounds[indices], self.bounds[indices])
        return values * self.scale[indices]


def _drop_if_infinite(bounds: Any) -> NDArray[np.float64] | None:
    return bounds if np.isfinite(bounds).any() else None
