"""Finds rows of names, such as a second header or a banner, that would become a class."""

from typing import Any

import numpy as np

from multitwin.files import kinds
from multitwin.files.dataset import Layout
from multitwin.files.numbers import is_number
from multitwin.files.table import Column, Table


def check_for_stray_names(table: Table, layout: Layout, features: Any, labels: Column) -> None:
    """Among categories, all that shows such a row is that it shares no value with the others."""
    codes, classes = labels.distinct
    if len(layout.features) < 2 or not kinds.repeats(len(codes), len(classes)):
        return
    suspects = np.bincount(codes)[codes] == 1
    graded = [table[name] for name in layout.text if kinds.has_numbers(table[name])]
    if len(graded) > 1:
        has_number = np.logical_or.reduce([column.map_cells(is_number) for column in graded])
        suspects |= ~np.isin(codes, codes[has_number])
    strays, text = suspects.copy(), set(layout.text)
    for name in layout.features:
        if not strays.any():
            return
        values = features[name]
        strays &= (values.isna() | (name in text and ~values.isin(values[~suspects]))).to_numpy()
    if strays.any():
        raise ValueError(
            f"{labels.locate(int(strays.argmax()))} and the rest of its row look like column "
            "names; delete the row or, if it is data, confirm the layout with "
            + ("--header" if table.has_header else "--no-header")
        )
