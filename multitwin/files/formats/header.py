"""Finds the table in a grid: the title above it, its header and its row index."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from multitwin.files.formats import orange
from multitwin.files.formats.grid import Grid
from multitwin.files.kinds import repeats
from multitwin.files.numbers import is_missing, is_numeric, looks_numeric
from multitwin.files.table import Cells, Column, Table, listed
from multitwin.runtime.arrays import Flags

_SAMPLE_ROWS = 200
# What R and pandas leave above a row index, the second after one more round trip.
_INDEX_NAMES = ("", "Unnamed: 0")


def find_header(grid: Grid, header: bool | None, known_names: Collection[str]) -> int | None:
    """Its row, if any. `header` is the user's word on that; `known_names` are expected in it."""
    if header is False:
        return None
    known = {name.casefold() for name in known_names}
    first_full = _first_full_row(grid.cells[:_SAMPLE_ROWS])
    verdicts = {row: _is_header(grid.cells[row:], known) for row in (first_full, 0)}
    for row, verdict in verdicts.items():
        if verdict or (header and (verdict is None or row == 0)):
            return row
    for row, verdict in verdicts.items():
        if verdict is None:
            raise ValueError(
                f"row {grid.row_numbers[row]} ({listed(grid.cells[row].tolist(), 5)}) could be "
                "column names or data; pass --header or --no-header"
            )
    return None


def table_in(grid: Grid, header: int | None, target: str | None) -> Table:
    """`target` may be the position of a column that the header does not name."""
    if header is not None:
        return _below_header(grid, header, target)
    width = grid.usual_length
    _check_lengths(grid, width)
    columns = [Column(str(at + 1), grid.cells[:, at], grid.row_numbers) for at in range(width)]
    return Table(columns, has_header=False)


def _first_full_row(cells: Cells) -> int:
    """Titles fill a few cells. A header fills every column in use, bar an index."""
    filled = cells[:, 1:] != ""
    in_use = filled[len(filled) // 2 :].mean(axis=0) >= 0.5
    return int(filled[:, in_use].all(axis=1).argmax())


def _is_header(cells: Cells, known: set[str]) -> bool | None:
    """Whether the first row names the columns; None if the evidence points both ways."""
    columns = [column for column in cells.T if column[0]]
    top = [str(column[0]) for column in columns]
    found = known & {cell.casefold() for cell in top}
    if 2 * len(found) > len(known) and not all(map(looks_numeric, found)):
        return True
    if orange.declaring_rows(cells[1:_SAMPLE_ROWS]):
        return True
    if len(top) > 3 and top[:-1] == [str(position) for position in range(len(top) - 1)]:
        return None  # pandas numbers its columns so.
    worded = [each for each in columns if not (looks_numeric(each[0]) or is_missing(each[0]))]
    if any(map(_stands_over_numbers, worded)):
        return True if not any(map(looks_numeric, top)) else None
    recurs = [bool((column[1:] == column[0]).any()) for column in worded]
    if len(worded) == len(top) and not any(recurs):
        return True
    if len(worded) == len(top) and _recurs_only_whole(cells):
        return None
    below = (c[1:].tolist() for c, again in zip(worded, recurs, strict=True) if not again)
    return None if any(repeats(len(values), len(set(values))) for values in below) else False


def _recurs_only_whole(cells: Cells) -> bool:
    """Whether the first row's cells recur in nothing but a few copies of it, as a header's do."""
    copies = _rows_like(cells, cells[0])
    if not (count := int(copies.sum())) or not repeats(len(cells) - count, count):
        return False
    return not any(column[0] and (column[~copies] == column[0]).any() for column in cells.T)


def _stands_over_numbers(column: Cells) -> bool:
    below = Counter(column[1:_SAMPLE_ROWS].tolist())
    return is_numeric(below) and below[column[0]] <= 1


def _below_header(grid: Grid, row: int, target: str | None) -> Table:
    notes = [f"skipped {row} row(s) above the header"] if row else []
    declaring = orange.declaring_rows(grid.cells[row + 1 : row + _SAMPLE_ROWS])
    body = grid.rows(slice(row + 1 + declaring, None))
    if (again := _rows_like(body.cells, grid.cells[row])).any():
        notes.append(f"skipped {again.sum():,} row(s) that repeat the header")
        body = body.rows(~again)
    if not len(body.cells):
        raise ValueError("it has a header but no rows of data")
    names = _names(grid, row, body, target)
    named = [at for at, name in enumerate(names) if name]
    _check_lengths(body, named[-1] + 1)
    row_index, number = None, grid.row_numbers[row]
    for at in range(named[-1]):
        if names[at] or not (body.cells[:, at] != "").any():
            continue
        if at > named[0]:
            raise ValueError(f"column {at + 1} has values but no name in row {number}")
        notes.append(f"left out column {at + 1}, which has no name, as a row index")
        row_index = Column(str(at + 1), body.cells[:, at], body.row_numbers)
    columns = [Column(names[at], body.cells[:, at], body.row_numbers) for at in named]
    table = Table(columns, notes=tuple(notes), row_index=row_index)
    return orange.apply_declarations(table, grid.cells[row + 1 : row + 1 + declaring, named])


def _rows_like(cells: Cells, header: Cells) -> Flags:
    """Joined files repeat their header. With one column, such a row may be data."""
    filled = np.flatnonzero(header != "")
    alike = np.full(len(cells), len(filled) > 1)
    for at in filled:
        if not alike.any():
            break
        alike &= cells[:, at] == header[at]
    return alike


def _names(grid: Grid, row: int, body: Grid, target: str | None) -> list[str]:
    """A name for each column of the body, or "" for one that has none."""
    names = [" ".join(name.split()) for name in grid.cells[row].tolist()]
    names = ["" if name in _INDEX_NAMES else name for name in names]
    if not (width := len(np.trim_zeros([bool(name) for name in names], "b"))):
        raise ValueError(f"row {grid.row_numbers[row]} names no columns")
    if (body.cells[:, width:] != "").any(axis=1).mean() > 0.5 and target != str(width + 1):
        # R writes no name above its row names, not even an empty one.
        is_one_short = all(names[:width]) and not (body.cells[:, width + 1 :] != "").any()
        if not (is_one_short and (target == "1" or _are_row_names(body.cells[:, 0].tolist()))):
            raise ValueError(
                f"row {grid.row_numbers[row]} is neither a full header nor a row of data, as the "
                "rows below it are longer; name every column in it, or delete it. If it omits "
                f"only the labels, pass their position: --target 1 or --target {width + 1}"
            )
        names = ["", *names[:-1]]
    positions = {str(index + 1): index for index, name in enumerate(names) if not name}
    if target in positions and target not in names:
        names[positions[target]] = target
    return names


def _are_row_names(cells: list[str]) -> bool:
    """All different, and no measurements."""
    are_measured = not all(map(str.isdecimal, cells)) and is_numeric(Counter(cells))
    return len(set(cells)) == len(cells) and not are_measured


def _check_lengths(body: Grid, width: int) -> None:
    needed = next((at for at in range(width, 0, -1) if body.cells[:, at - 1].any()), 0)
    wrong = (body.lengths < needed) | (body.cells[:, width:] != "").any(axis=1)
    if wrong.any():
        row, length = body.row_numbers[wrong][0], body.lengths[wrong][0]
        raise ValueError(f"row {row} has {length} cell(s), where the table has {width} column(s)")
