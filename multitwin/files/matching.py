"""Gives a file to predict or test the columns of the training file."""

from collections.abc import Sequence
from typing import Any

import attrs

from multitwin.files import kinds
from multitwin.files.dataset import Layout
from multitwin.files.options import Options
from multitwin.files.table import Column, SparseRows, Table, listed


def match_layout(table: Table, layout: Layout, options: Options) -> tuple[Table, Column | None]:
    """The features under the model's names, and the labels if there are any.

    Columns are matched by name, or by position if either file has no names.
    """
    # The options of training may be given again, and then say nothing new.
    unused = {name.casefold() for name in layout.columns} - {f.casefold() for f in layout.features}
    ignored = {table.named(name) for name in options.ignore if name.casefold() not in unused}
    columns = [column for column in table.columns if column.name not in ignored]
    is_new = (options.target or "").casefold() != (layout.target or "").casefold()
    target = table.named(options.target) if options.target and is_new else None
    if table.has_header and layout.has_header:
        features, labels = _by_name(Table(columns), layout, target)
    else:
        features, labels = _by_position(columns, layout, target or next(iter(table.targets), None))
    notes = list(table.notes)
    used = {*features.values(), labels}
    if others := [column.name for column in columns if column not in used]:
        notes.append(f"left out {listed(others)}, which the model does not use")
    renamed = [attrs.evolve(column, name=name) for name, column in features.items()]
    return attrs.evolve(table, columns=renamed, notes=tuple(notes)), labels


def _by_name(
    table: Table, layout: Layout, target: str | None
) -> tuple[dict[str, Column], Column | None]:
    found = {name: own for name in layout.features if (own := table.find(name)) is not None}
    if missing := [name for name in layout.features if name not in found]:
        raise ValueError(f"it lacks the column(s) {listed(missing)}; it has {listed(table.names)}")
    if len(set(found.values())) < len(found):
        raise ValueError("it lacks a column whose name differs from another's only in letter case")
    if target is None and layout.target:
        target = table.find(layout.target)
    labels = table[target] if target and target not in found.values() else None
    return {name: table[own] for name, own in found.items()}, labels


def _by_position(
    columns: Sequence[Column], layout: Layout, target: str | None
) -> tuple[dict[str, Column], Column | None]:
    labels = next((column for column in columns if column.name == target), None)
    others = [column for column in columns if column is not labels]
    unlabelled = tuple(name for name in layout.columns if name != layout.target)
    choices = [unlabelled, layout.features]
    if labels is None:
        choices.insert(0, layout.columns)
    while others:
        for names in choices:
            if len(names) == len(others):
                found = dict(zip(names, others, strict=True))
                labels = labels or found.get(layout.target or "")
                return {name: found[name] for name in layout.features}, labels
        # A separator at the end of each row leaves an empty column.
        if kinds.categories(others.pop()):
            break
    raise ValueError(
        f"its {len(columns)} column(s) can only be matched by position, and the model needs "
        f"{len(unlabelled)}" + (f", or {len(layout.columns)} with labels" if layout.target else "")
    )


def match_indices(rows: SparseRows, layout: Layout) -> tuple[Any, list[str]]:
    """Return the matrix with the model's columns, and a note on any values past the last."""
    if layout.index_range is None:
        raise ValueError("the model was trained on a table, and this file has sparse rows")
    first, stop = layout.index_range
    matrix, base, width = rows.matrix, rows.index_base, stop - first
    # Only an svmlight training file has indices to share: any other has names or a label variable.
    model_base = None if layout.features or layout.target else first
    if rows.has_fixed_width:
        if matrix.shape[1] != width:
            raise ValueError(f"its matrix has {matrix.shape[1]} column(s); the model needs {width}")
        return matrix, []
    if base == 0 and model_base == 1:
        # Shifting is wrong if the training file was zero-based with an empty first column.
        raise ValueError(
            "its indices count from 0, and the model's from 1; write it with indices from 1 or, "
            "if the training file also counts from 0, fit again with --index-base 0"
        )
    if base is None:
        # The last feature of a one-based file has the index `width`.
        base = 1 if matrix.shape[1] == width + 1 else model_base
        if matrix.nnz and (base is None or model_base not in (None, base)):
            raise ValueError("its indices could count from 0 or from 1; pass --index-base 0 or 1")
        base = base or 0
    dropped_count = int((matrix.indices >= base + width).sum())
    note = f"left out {dropped_count:,} value(s) past index {base + width - 1}, the model's last"
    matrix.resize(matrix.shape[0], base + width)
    return matrix[:, base:], [note] if dropped_count else []
