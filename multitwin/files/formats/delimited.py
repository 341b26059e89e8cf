"""CSV, TSV and files whose cells are parted by spaces."""

import csv
import re
from collections.abc import Iterator

import attrs

from multitwin.files.formats.delimiters import COMMENT_SIGNS, QUOTED, find_delimiter
from multitwin.files.formats.grid import Grid, NumberedRow
from multitwin.files.formats.header import find_header, table_in
from multitwin.files.formats.text import lines
from multitwin.files.limits import check_cells
from multitwin.files.numbers import is_number
from multitwin.files.options import SPACES, Options
from multitwin.files.table import Expected, Table

_WORD = re.compile(rf"({QUOTED})(?!\S)|(\S+)")
_BLOCK_CHARACTERS = 2**20


def read_delimited(text: str, options: Options, expected: Expected) -> Table:
    notes: list[str] = []
    delimiter = options.delimiter
    if delimiter is None:
        delimiter, notes = find_delimiter(text, spaces=not expected.one_cell_with_spaces)
    if delimiter == SPACES:
        grid, skipped = _below_remarks(Grid.from_rows(_spaced_rows(text)))
        notes += [f"skipped {skipped} row(s) above the table"] if skipped else []
    else:
        grid = Grid.from_rows(_rows(text, delimiter))
    table = table_in(grid, find_header(grid, options.header, expected.names), expected.target)
    return attrs.evolve(table, notes=(*notes, *table.notes), delimiter=delimiter)


def _below_remarks(grid: Grid) -> tuple[Grid, int]:
    """Split at its spaces, a title or a comment would fill as many cells as a header."""
    width = grid.usual_length
    start = 0
    while start + 1 < len(grid.cells):
        words = grid.cells[start, : grid.lengths[start]].tolist()
        is_title = len(words) > width and 2 * sum(map(is_number, words)) < len(words)
        if not (is_title or words[0] in COMMENT_SIGNS):
            break
        # NumPy's savetxt writes its header as a comment.
        is_header = words[0] == "#" and len(words) == width + 1
        if is_header and any(map(is_number, grid.cells[start + 1])):
            grid.cells[start, : width + 1] = [*words[1:], ""]
            break
        start += 1
    return grid.rows(slice(start, None)), start


def _rows(text: str, delimiter: str) -> Iterator[NumberedRow]:
    check_cells(text.count(delimiter) + max(text.count("\n"), text.count("\r")))
    # Strict parsing keeps a stray quote from swallowing rows, but allows no space after a quote.
    ends = rf"{re.escape(delimiter)}\r\n"
    if re.search(rf'" ++(?![^{ends}])', text):
        text = re.sub(rf"(?<![^{ends}]) *+({QUOTED}) *+(?![^{ends}])", r"\1", text)
    reader = csv.reader(lines(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 1
    try:
        for row in reader:
            yield number, row
            number = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"row {number} has a stray or unclosed quote ({error})") from None


def _spaced_rows(text: str) -> Iterator[NumberedRow]:
    words = 0
    for start in range(0, len(text), _BLOCK_CHARACTERS):
        words += len(text[start : start + _BLOCK_CHARACTERS].split())
        check_cells(words)
    for number, line in enumerate(lines(text), start=1):
        if '"' in line:
            pairs = _WORD.findall(line)
            yield number, [word or quoted[1:-1].replace('""', '"') for quoted, word in pairs]
        else:
            yield number, line.split()
