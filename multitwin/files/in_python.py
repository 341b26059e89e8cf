"""Applies the rules for files to a DataFrame."""

from collections.abc import Callable, Collection
from typing import Any

import attrs
import numpy as np
import pandas as pd

from multitwin.files.dataset import Layout
from multitwin.files.features import Features, read_features
from multitwin.files.frames import table_of, table_with
from multitwin.files.limits import check_shape
from multitwin.files.options import FrameOptions, as_names
from multitwin.files.roles import choose_features
from multitwin.files.table import Table


def read_frame(frame: Any, keep: Collection[str] = ()) -> Features:
    """Choose and read the features of a training table. `keep` is as for `preprocessor`."""
    table = table_of(frame, frame.columns, frame.index)
    keeps_all = isinstance(keep, str) and keep == "all"
    settled = set(table.names if keeps_all else map(table.named, as_names(keep)))
    layout, notes = choose_features(table, None, FrameOptions(), settled)
    features = _read(frame, layout, lambda rest: table_with([table[name] for name in rest]))
    return features._replace(notes=notes + features.notes)


def match_frame(frame: Any, layout: Layout) -> Features:
    """Read the features of a table that has the training one's columns, in their order."""
    check_shape(*frame.shape)
    return _read(frame, layout, lambda rest: table_of(rest, rest.columns, rest.index))


def _read(frame: Any, layout: Layout, as_table: Callable[[Any], Table]) -> Features:
    frame = frame.set_axis(layout.columns, axis="columns")[list(layout.features)]
    # Columns that are numbers already pass as one block, since a table may have thousands.
    numbers = frame.drop(columns=[*layout.text, *layout.dates])
    is_plain = [isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in numbers.dtypes]
    numbers = numbers.loc[:, is_plain].astype(np.float64).reset_index(drop=True)
    numbers = numbers.loc[:, ~np.isinf(numbers.to_numpy()).any(axis=0)]
    table = as_table(frame.drop(columns=numbers.columns))
    read = read_features(table, attrs.evolve(layout, features=table.names), FrameOptions())
    whole = pd.concat([numbers, read.frame], axis="columns")[list(layout.features)]
    return Features(whole, attrs.evolve(read.layout, features=layout.features), read.notes)
