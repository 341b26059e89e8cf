"""Reads a file of any supported format into a Dataset."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from multitwin.files.dataset import Dataset, Layout
from multitwin.files.features import read_features
from multitwin.files.formats import read_file
from multitwin.files.formats.unpacking import stem
from multitwin.files.labels import (
    check_labels,
    mark_unlabelled,
    one_spelling_a_number,
    respell_labels,
)
from multitwin.files.matching import match_indices, match_layout
from multitwin.files.numbers import is_plain_number
from multitwin.files.options import SPACES, Options, as_names
from multitwin.files.roles import choose_features, choose_target
from multitwin.files.strays import check_for_stray_names
from multitwin.files.table import Column, Expected, SparseRows, Table
from multitwin.runtime.arrays import Floats


def read_dataset(
    path: str | PathLike[str], *, unlabelled: object = None, **options: Any
) -> Dataset:
    """Read a training file. A fault in it raises a ValueError that names the place.

    `options` are the commands' reading options, such as `target="kind"` or `ignore=["name"]`.
    With `unlabelled="?"` or `""`, a missing label is no fault and becomes that marker.
    """
    path, given = Path(path), Options(**options)
    with naming_the_file(path):
        content = read_file(path, given, Expected(as_names(given.target), target=given.target))
        if isinstance(content, SparseRows):
            return _sparse_dataset(stem(path), content, given, unlabelled)
        return _table_dataset(stem(path), content, given, unlabelled)


def read_inputs(
    path: str | PathLike[str], layout: Layout, classes: Iterable[str] = (), **options: Any
) -> Dataset:
    """Read a file to predict, with the columns and the `classes` of the training file."""
    path, given = Path(path), Options(**options)
    if given.header is None and not layout.has_header and layout.text == layout.features:
        given = attrs.evolve(given, header=False)  # Nothing tells its names from its data.
    with naming_the_file(path):
        content = read_file(path, given, _expected(layout, given.target))
        if isinstance(content, SparseRows):
            X, notes = match_indices(content, layout)
            dataset = Dataset(stem(path), X, content.labels, layout, (*content.notes, *notes))
        else:
            dataset = _table_inputs(stem(path), content, layout, given)
    labels, notes = respell_labels(dataset.y, classes)
    return attrs.evolve(dataset, y=labels, notes=(*dataset.notes, *notes))


def _expected(layout: Layout, target: str | None) -> Expected:
    may_have_spaces = layout.text or layout.dates or any(" " in name for name in layout.features)
    is_one_cell = len(layout.features) == 1 and bool(may_have_spaces) and layout.delimiter != SPACES
    names, saved_target = (layout.features, layout.target) if layout.has_header else ((), None)
    return Expected(names, is_one_cell, sparse=not layout.features, target=target or saved_target)


def _table_dataset(name: str, table: Table, options: Options, marker: object) -> Dataset:
    labels = table[choose_target(table, options)]
    layout, notes = choose_features(table, labels.name, options)
    features = read_features(table, layout, options)
    y = mark_unlabelled(labels.texts(), marker)
    notes += features.notes + check_labels(y, labels.row_numbers, f"column {labels.name!r}", marker)
    if options.header is None:
        check_for_stray_names(table, layout, features.frame, labels)
    weights = None if table.weights is None else _weights(table.weights)
    if weights is not None:
        notes.append("its rows have weights, which count in training and not in the scores")
    return Dataset(name, features.frame, y, features.layout, (*table.notes, *notes), weights)


def _weights(column: Column) -> Floats | None:
    weights = column.plain_numbers
    if weights is None or not (weights >= 0).all():
        valid = column.map_cells(lambda cell: is_plain_number(cell) and 0 <= float(cell) < np.inf)
        raise ValueError(f"{column.locate(int(valid.argmin()))} is not a weight of 0 or more")
    return None if (weights == 1).all() else weights


def _table_inputs(name: str, table: Table, layout: Layout, options: Options) -> Dataset:
    if not layout.features:
        raise ValueError("the model was trained on sparse rows, and this file is a table")
    table, labels = match_layout(table, layout, options)
    features = read_features(table, layout, options)
    y = labels.texts() if labels else np.full(len(features.frame), "", dtype=object)
    notes = [*table.notes, *features.notes]
    if labels and (y != "").any():
        notes.append(f"the labels are in column {labels.name!r}")
    return Dataset(name, features.frame, y, layout, tuple(notes))


def _sparse_dataset(name: str, rows: SparseRows, options: Options, marker: object) -> Dataset:
    if options.target not in (None, rows.target) or options.text or options.ignore:
        raise ValueError("sparse rows have no named columns to choose among")
    if not rows.matrix.nnz:
        raise ValueError("it has no index:value pairs")
    labels = mark_unlabelled(one_spelling_a_number(rows.labels.tolist()), marker)
    notes = check_labels(labels, rows.row_numbers, rows.target or "its first field", marker)
    first = 1 if rows.index_base is None else rows.index_base
    layout = Layout(target=rows.target, index_range=(first, rows.matrix.shape[1]))
    return Dataset(name, rows.matrix[:, first:], labels, layout, (*rows.notes, *notes))


@contextmanager
def naming_the_file(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
