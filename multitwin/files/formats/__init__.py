"""Each file format, from a path to a `Table` or to `SparseRows`."""

from pathlib import Path

from multitwin.files.formats import attributes, delimited, svmlight
from multitwin.files.formats.matlab import read_matlab
from multitwin.files.formats.parquet import read_parquet
from multitwin.files.formats.text import decoded
from multitwin.files.formats.unpacking import PACKED_SUFFIXES, unpacked
from multitwin.files.options import Options
from multitwin.files.table import Expected, SparseRows, Table

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_PARQUET_SUFFIXES = (".parquet", ".pq")
# Text that has commas and lines enough to pass for a table.
_UNREAD_SUFFIXES = (".json", ".jsonl", ".xml", ".html", ".xls")

SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".dat", ".data", ".arff", ".mat"),
    *(_WORKBOOK_SUFFIXES + _PARQUET_SUFFIXES + svmlight.SUFFIXES + PACKED_SUFFIXES),
)
"""Those that mark a file in a folder as data."""


def read_file(path: Path, options: Options, expected: Expected) -> Table | SparseRows:
    data, suffix = unpacked(path)
    if suffix in _UNREAD_SUFFIXES:
        raise ValueError(f"{suffix} files are not read; save the data as .csv or .xlsx")
    if suffix in _WORKBOOK_SUFFIXES:
        from multitwin.files.formats.workbook import read_workbook  # openpyxl is slow to import.

        return read_workbook(data, options, expected)
    if suffix in _PARQUET_SUFFIXES:
        return read_parquet(data)
    if suffix == ".mat" and b"\0" in data:  # MATLAB's `save -ascii` writes text.
        return read_matlab(data, options, expected.sparse)
    text = decoded(data, options.encoding)
    del data
    if suffix == ".arff" or attributes.declares_attributes(text):
        return attributes.read_attributes(text)
    if suffix in svmlight.SUFFIXES or (not options.delimiter and svmlight.is_svmlight(text)):
        return svmlight.read_svmlight(text, options.index_base)
    return delimited.read_delimited(text, options, expected)
