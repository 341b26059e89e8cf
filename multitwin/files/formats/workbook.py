"""Excel workbooks (.xlsx)."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from datetime import time, timedelta
from itertools import chain
from typing import Any

import attrs
import numpy as np
import openpyxl
from openpyxl.utils import range_boundaries

from multitwin.files.formats.grid import Grid, NumberedRow
from multitwin.files.formats.header import find_header, table_in
from multitwin.files.formats.unpacking import readable_as
from multitwin.files.limits import check_bytes
from multitwin.files.options import Options
from multitwin.files.table import Cells, Expected, Table, composed, listed

_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s>]")
# openpyxl reports fullCalcOnLoad as set when the attribute is absent.
_NEEDS_RECALCULATION = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)|calcMode=["']manual""")
_ZEROS = (0, time(), timedelta())  # Under a number, a date and a duration format.


def read_workbook(data: bytes, options: Options, expected: Expected) -> Table:
    with warnings.catch_warnings(), readable_as("xlsx workbook"):
        # openpyxl warns of styles and extensions that it would lose on saving.
        warnings.filterwarnings("ignore", module="openpyxl")
        archive = zipfile.ZipFile(io.BytesIO(data))
        check_bytes(sum(each.file_size for each in archive.infolist()))
        sheet = _load_sheet(data, options.sheet, formulas=False)
        # openpyxl lists merged ranges only for a sheet that it holds in memory whole.
        xml = archive.read(sheet._worksheet_path)
        ranges = [range_boundaries(cells.decode()) for cells in _MERGED.findall(xml)]
        if _FORMULA.search(xml):
            books = [archive.read(n) for n in archive.namelist() if n.endswith("workbook.xml")]
            is_stale = any(map(_NEEDS_RECALCULATION.search, books))
            _check_formulas(sheet, _load_sheet(data, sheet.title, formulas=True), is_stale)
        del xml
        grid = Grid.from_rows(_rows(sheet, options.decimal or "."))
    # A sheet stores no cell for a missing value at the end of a row.
    grid.lengths[:] = grid.cells.shape[1]
    for block in _blocks(grid, ranges):
        block[:, 0] = block[0, 0]
    header = find_header(grid, options.header, expected.names)
    # Only now across, or a merged title would pass for a header.
    for block in _blocks(grid.rows(slice(0 if header is None else header + 1, None)), ranges):
        block[:] = block[0, 0]
    return attrs.evolve(table_in(grid, header, expected.target), stores_numbers=True)


def _rows(sheet: Any, mark: str) -> Iterator[NumberedRow]:
    for number, row in enumerate(sheet.values, start=1):
        values = ["" if value is None else _spell(value, mark) for value in row]
        # A stray cell in the last column pads its row with 16,000 empty ones.
        while values and not values[-1]:
            values.pop()
        yield number, values


def _blocks(grid: Grid, ranges: Sequence[tuple[int, ...]]) -> Iterator[Cells]:
    """A view of the cells of each range that begins in the grid."""
    for left, top, right, bottom in ranges:
        start, stop = np.searchsorted(grid.row_numbers, [top, bottom + 1])
        block = grid.cells[start:stop, left - 1 : right]
        if block.size and grid.row_numbers[start] == top:
            yield block


def _load_sheet(data: bytes, name: str | None, *, formulas: bool) -> Any:
    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=not formulas)
    for each in book.worksheets:
        each.reset_dimensions()  # Some programs state a wrong size, which would cut rows off.
    if name in book.sheetnames:
        return book[name]
    if name is not None:
        raise ValueError(f"it has no sheet {name!r}; its sheets are {listed(book.sheetnames)}")
    visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
    filled = [sheet for sheet in visible if any(map(any, sheet.values))]
    if len(filled) > 1:
        titles = listed([sheet.title for sheet in filled])
        raise ValueError(f"it has the sheets {titles}; choose one with --sheet")
    return filled[0] if filled else book.worksheets[0]


def _spell(value: object, mark: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", mark)
    return composed(str(value))


def _check_formulas(results: Any, formulas: Any, is_stale: bool) -> None:
    """Libraries that cannot calculate store no result, or store 0 and request recalculation."""
    cells = zip(chain.from_iterable(results), chain.from_iterable(formulas), strict=True)
    stored = [cell for cell, source in cells if source.data_type == "f"]
    # Beside other results in its column, 0 is a result too.
    calculated_columns = {cell.column for cell in stored if cell.value not in _ZEROS}
    for cell in stored:
        is_placeholder = is_stale and cell.column not in calculated_columns
        if is_placeholder or (cell.value is None and cell.data_type == "n"):
            raise ValueError(
                f"the formula in cell {cell.coordinate} was saved without its result; "
                "open the workbook in a spreadsheet, recalculate it and save it again"
            )
