"""Tables whose columns have types: those of pandas, polars and Arrow."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, ClassVar

import attrs
import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from pandas.api import types

from multitwin.files.dates import Dates, in_utc
from multitwin.files.limits import check_shape
from multitwin.files.table import CELL, Column, Distinct, Kind, Table, composed
from multitwin.runtime.arrays import Floats


@attrs.frozen(eq=False)
class _SeriesColumn(Column):
    @cached_property
    def distinct(self) -> Distinct:
        values = self.cells
        if values.dtype == object:
            if types.infer_dtype(values) != "string":
                values = values.map(str, na_action="ignore")  # Else True is 1, and a list fails.
            values = values.to_numpy()
        codes, uniques = pd.factorize(values, use_na_sentinel=False)
        # Two values may be spelled alike, as "a" and "a " are.
        indices, spellings = pd.factorize(np.array(list(map(_spell, uniques)), dtype=object))
        return Distinct(indices[codes], spellings.astype(CELL))


@attrs.frozen(eq=False)
class TypedColumn(_SeriesColumn):
    """Its cells are a pandas Series of numbers, dates or categories."""

    @property
    def signs(self) -> frozenset[str]:
        return frozenset()

    @property
    def plain_numbers(self) -> Floats | None:
        if self.kind is not Kind.NUMBER and types.infer_dtype(self.cells) != "boolean":
            return None
        values = self.cells.dt.total_seconds() if self.cells.dtype.kind == "m" else self.cells
        numbers: Floats = values.to_numpy(np.float64, na_value=np.nan)
        return None if np.isinf(numbers).any() else numbers

    @property
    def stored_dates(self) -> Dates | None:
        return in_utc(self.cells.array) if self.kind is Kind.DATE else None


@attrs.frozen(eq=False)
class WordedColumn(_SeriesColumn):
    """Its cells are a pandas Series of text or other objects, which are read as a file's are."""

    is_stored_as_text: ClassVar[bool] = True

    @cached_property
    def _each_once(self) -> Column:
        return Column(self.name, self.distinct.spellings, ())

    @property
    def signs(self) -> frozenset[str]:
        return self._each_once.signs

    @cached_property
    def plain_numbers(self) -> Floats | None:
        numbers = self._each_once.plain_numbers
        return None if numbers is None else numbers[self.distinct.codes]


def as_pandas(X: Any) -> Any:
    """A table of another library as a pandas DataFrame, and anything else as it is."""
    if isinstance(X, pd.DataFrame):
        return X
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        return X
    # Column by column, since polars' own conversion needs pyarrow.
    return pd.DataFrame({name: _as_series(frame[name]) for name in frame.columns})


def is_table(X: Any) -> bool:
    """A DataFrame that is sparse throughout is a matrix."""
    return isinstance(X, pd.DataFrame) and not (X.shape[1] and hasattr(X, "sparse"))


def table_of(frame: Any, names: Iterable[Any], row_numbers: Sequence[Any]) -> Table:
    check_shape(*frame.shape)
    pairs = zip(names, frame.items(), strict=True)
    return table_with([column_of(str(name), values, row_numbers) for name, (_, values) in pairs])


def table_with(columns: Sequence[Column]) -> Table:
    worded = (column.cells for column in columns if column.is_stored_as_text)
    return Table(columns, stores_numbers=any("mixed" in types.infer_dtype(each) for each in worded))


def column_of(name: str, values: Any, row_numbers: Sequence[Any]) -> Column:
    if isinstance(values.dtype, pd.ArrowDtype):
        values = _as_series(nw.from_native(values, series_only=True))
    dtype = values.dtype
    if types.is_complex_dtype(dtype):
        raise ValueError(f"column {name!r} holds complex numbers")
    if isinstance(dtype, pd.CategoricalDtype):
        return TypedColumn(name, values, row_numbers, Kind.TEXT, gaps=("",))
    if types.infer_dtype(values) == "boolean":  # A missing value is a third category.
        return TypedColumn(name, values, row_numbers, Kind.TEXT if values.hasnans else Kind.NUMBER)
    if types.is_numeric_dtype(dtype) or dtype.kind == "m":
        return TypedColumn(name, values, row_numbers, Kind.NUMBER)
    if dtype.kind == "M":
        return TypedColumn(name, values, row_numbers, Kind.DATE)
    return WordedColumn(name, values, row_numbers)


def _as_series(column: Any) -> Any:
    if column.dtype in (nw.Categorical, nw.Enum):
        return pd.Series(column.to_list(), dtype="category")
    if column.dtype == nw.Decimal:
        column = column.cast(nw.Float64)
    if column.dtype.is_nested():
        return pd.Series(column.to_list(), dtype=object)
    return pd.Series(column.to_numpy())


def _spell(value: Any) -> str:
    if isinstance(value, str):
        return composed(value).strip()
    return "" if pd.isna(value) else str(value).removesuffix(".0")
