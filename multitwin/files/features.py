"""Reads the columns that a layout names as numbers, dates and categories."""

from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd

from multitwin.files import kinds
from multitwin.files.dataset import Layout
from multitwin.files.dates import looks_like_a_date, read_dates
from multitwin.files.numbers import read_numbers
from multitwin.files.options import Options
from multitwin.files.table import Column, Table


class Features(NamedTuple):
    frame: Any
    layout: Layout
    """With the decimal mark and the order of day and month that the table turned out to have."""
    notes: list[str]


def read_features(table: Table, layout: Layout, options: Options) -> Features:
    others = {*layout.text, *layout.dates}
    numeric = [table[name] for name in layout.features if name not in others]
    # A file with another delimiter may well have another decimal mark.
    expected = layout.decimal if table.delimiter in (None, layout.delimiter) else None
    numbers, mark, notes = read_numbers(table, numeric, options, expected)
    dates, order, date_notes = read_dates(
        [table[name] for name in layout.dates], options, table.date_order or layout.date_order
    )
    values = numbers | dates | {name: _categories(table[name]) for name in layout.text}
    frame = pd.DataFrame({name: values[name] for name in layout.features})
    return Features(frame, attrs.evolve(layout, date_order=order, decimal=mark), notes + date_notes)


def _categories(column: Column) -> Any:
    codes, spellings = column.distinct
    values = np.array([np.nan if cell in column.gaps else cell for cell in spellings], dtype=object)
    # The type keeps `preprocessor()` from reading the text in another way.
    misleading = kinds.has_numbers(column) or any(
        cell == "?" or looks_like_a_date(cell) for cell in kinds.categories(column)
    )
    return pd.Series(values[codes], dtype="category" if misleading else object)
