"""Numbers as people write them."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from multitwin.files.options import Options
from multitwin.files.table import Column, Table
from multitwin.runtime.arrays import Floats

_MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "nat", "null", "<na>"})
_PLAIN = {
    mark: re.compile(rf"[+-]?(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?") for mark in ".,"
}
# Thousands go in threes; in India, in twos before the last three.
_GROUPED = {
    mark: re.compile(
        rf"[+-]?(?:[1-9]\d{{0,2}}(?P<gap>[{other} '’\u202f\u2009])\d{{3}}(?:(?P=gap)\d{{3}})*"
        rf"|[1-9]\d?(?:,\d\d)+,\d{{3}})(?:[{mark}]\d+)?"
    )
    for mark, other in (".,", ",.")
}
# Durations and times of day, as spreadsheets, Python and pandas write them.
_DURATION = re.compile(r"-?(?:\d{1,5} days?,? \+?)?\d{1,6}:[0-5]\d:[0-5]\d(?:\.\d{1,9})?", re.ASCII)
# Also numbers that are dressed up, such as $1,200 or 12% or 5 kg: those are not categories.
_NUMBER_LIKE = re.compile(
    rf"{_DURATION.pattern}|"
    r"[(<>~]?[+\-−]?[$€£¥₹]? ?[+\-−]?[.,]?\d[\d.,'’\s]*+(?:[eE][+-]?\d+)?"
    r"(?:[%$€£¥₹)-]|(?<=\s)[^\d\s]{1,4})?"
    r"|[+-]?\d+[.,]\d+[^\d\s]{1,4}"
)
# 1.234 and 1,234 are each a thousand times the other in some countries.
_DOUBTFUL = re.compile(r"[+\-−]?[1-9]\d{0,2}[.,]\d{3}")


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_plain_number(cell: str, mark: str = ".") -> bool:
    return _PLAIN[mark].fullmatch(cell) is not None


def is_number(cell: str) -> bool:
    """Under either decimal mark, with or without thousands separators."""
    return any(_parse(cell, mark) is not None for mark in ".,")


def looks_numeric(cell: str) -> bool:
    return _NUMBER_LIKE.fullmatch(cell) is not None


def is_numeric(counts: Mapping[str, int]) -> bool:
    """Whether half of a column's cells, or half of its different values, look like numbers."""
    present = [cell for cell in counts if not is_missing(cell)]
    numeric = [cell for cell in present if looks_numeric(cell)]
    return bool(numeric) and (
        2 * len(numeric) >= len(present)
        or 2 * sum(map(counts.__getitem__, numeric)) >= sum(map(counts.__getitem__, present))
    )


def read_numbers(
    table: Table, columns: Sequence[Column], options: Options, expected: str | None
) -> tuple[dict[str, Floats], str | None, list[str]]:
    """Each column's numbers, the decimal mark if the table has one, and notes on close calls.

    The `expected` mark is the training table's.
    """
    own = {column.name: options.decimal or _proven_mark(column) for column in columns}
    proven = {mark for mark in own.values() if mark}
    only = next(iter(proven)) if len(proven) == 1 else None
    numbers, notes = {}, []
    for column in columns:
        mark = own[column.name] or only or _usual_mark(table, column, proven, expected, options)
        numbers[column.name] = _read(column, mark, options)
        separator = "." if mark == "," else ","
        row = None if options.decimal else _doubtful_row(column, separator)
        if row is not None and (separator in proven or (mark == "," and table.stores_numbers)):
            raise _doubt(column, row, options)
        if mark == "," and not proven:  # It is only the training table's.
            row = _doubtful_row(column, mark)
        if row is not None:
            notes.append(f"{column.locate(row)} is read as {numbers[column.name][row]:g}")
    return numbers, only, notes


def _proven_mark(column: Column) -> str | None:
    """The decimal mark that some cell proves, as 0,5 and 1.234.567 do and 1,234 does not."""
    if column.signs & {".", ","}:
        for cell in map(str, column.cells):
            marks = [mark for mark in ".," if _parse(cell.strip(), mark) is not None]
            if len(marks) == 1:
                return marks[0]
    return None


def _usual_mark(
    table: Table, column: Column, proven: set[str], expected: str | None, options: Options
) -> str:
    """For a column whose table proves no mark, or both. Custom never makes 1,234 a thousand."""
    # Where semicolons part the cells, commas are the custom, but too weak a one to go by.
    usual = None if proven else expected or (None if table.delimiter == ";" else ".")
    for sign in ".,":
        if sign != usual and (row := _doubtful_row(column, sign)) is not None:
            raise _doubt(column, row, options)
    return usual or "."


def _doubtful_row(column: Column, sign: str) -> int | None:
    cells = column.distinct.spellings if sign in column.signs else ()
    code = next((at for at, c in enumerate(cells) if sign in c and _DOUBTFUL.fullmatch(c)), None)
    return None if code is None else int((column.distinct.codes == code).argmax())


def _doubt(column: Column, row: int, options: Options) -> ValueError:
    problem = "could have a decimal mark or a thousands separator"
    return ValueError(f"{column.locate(row)} {problem}; {options.remedies['decimal']}")


def _read(column: Column, mark: str, options: Options) -> Floats:
    if column.signs <= {mark} and (numbers := column.plain_numbers) is not None:
        return numbers
    values = column.map_cells(lambda cell: _value(cell, mark))
    if np.isinf(values).any():
        remedy = options.remedies.get("text")
        raise ValueError(
            f"{column.locate(int(np.isinf(values).argmax()))} is not a finite number, such as "
            f"1234{mark}5; correct it, or leave it empty if it is missing"
            + (f"; to train on the column as categories, {remedy}" if remedy else "")
        )
    return values


def _value(cell: str, mark: str) -> float:
    """NaN for a missing value, and infinity for whatever is no finite number."""
    if (number := _parse(cell, mark)) is not None:
        return number
    if _DURATION.fullmatch(cell):
        return float(pd.Timedelta(cell).total_seconds())
    return np.nan if is_missing(cell) else np.inf


def _parse(cell: str, mark: str) -> float | None:
    cell = cell.replace("−", "-")
    if is_plain_number(cell, mark):
        return float(cell.replace(mark, "."))
    if (match := _GROUPED[mark].fullmatch(cell)) and (separator := match["gap"] or ",") != mark:
        return float(cell.replace(separator, "").replace(mark, "."))
    return None
