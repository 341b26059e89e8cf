"""Rows of cells as a file spells them, before any is taken for a name or a number."""

from collections.abc import Iterable, Sequence
from itertools import batched
from typing import Self

import attrs
import numpy as np
from numpy.typing import NDArray

from multitwin.files.limits import check_shape
from multitwin.files.table import CELL, Cells
from multitwin.runtime.arrays import Flags

type NumberedRow = tuple[int, Sequence[str]]

# Enough to spread NumPy's cost for a call, while few cells are Python strings at a time.
_BLOCK_ROWS = 256


@attrs.frozen(eq=False)
class Grid:
    """The rows that are not empty, stripped and padded to one width."""

    cells: Cells
    row_numbers: NDArray[np.intp]
    lengths: NDArray[np.intp]

    @classmethod
    def from_rows(cls, rows: Iterable[NumberedRow]) -> Self:
        numbers: list[int] = []
        lengths: list[int] = []
        blocks, width = [], 0
        filled = (each for each in rows if "".join(each[1]).strip())
        for block in batched(filled, _BLOCK_ROWS, strict=False):
            numbers += (number for number, _ in block)
            lengths += (len(row) for _, row in block)
            width = max(width, *lengths[-len(block) :])
            check_shape(len(numbers), width)
            padded = [r if len(r) == width else [*r, *[""] * (width - len(r))] for _, r in block]
            blocks.append(np.strings.strip(np.array(padded, dtype=CELL)))
        if not blocks:
            raise ValueError("it has no rows of data")
        cells = np.zeros((len(numbers), width), dtype=CELL, order="F")  # It is read by columns.
        for start in reversed(range(0, len(numbers), _BLOCK_ROWS)):
            last = blocks.pop()
            cells[start : start + len(last), : last.shape[1]] = last
        return cls(cells, np.array(numbers), np.array(lengths))

    @property
    def usual_length(self) -> int:
        return int(np.bincount(self.lengths).argmax())

    def rows(self, which: slice | Flags) -> Grid:
        return Grid(self.cells[which], self.row_numbers[which], self.lengths[which])
