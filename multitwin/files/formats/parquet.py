"""Parquet, through pyarrow."""

from importlib.util import find_spec
from typing import Any

import attrs

from multitwin.files.formats.unpacking import readable_as
from multitwin.files.frames import WordedColumn, table_of
from multitwin.files.limits import check_bytes, check_shape
from multitwin.files.table import Table, listed

# What a value takes once it is decoded, unless it has a length of its own.
_VALUE_BYTES = 8
# pyarrow cannot read text in these encodings as a dictionary.
_DELTAS = {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}
# Few enough that one batch of very long texts overshoots the limit by little.
_BATCH_ROWS = 128


def read_parquet(data: bytes) -> Table:
    if find_spec("pyarrow") is None:
        raise ValueError("reading Parquet needs pyarrow: pip install 'multitwin[parquet]'")
    import pyarrow as pa
    from pyarrow import parquet

    with readable_as("Parquet file"):
        file = parquet.ParquetFile(pa.BufferReader(data))
        fields = [field for field in file.schema_arrow if not pa.types.is_nested(field.type)]
        names = [field.name for field in fields]
        groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
        chunks = (group.column(at) for group in groups for at in range(group.num_columns))
        deltas = {chunk.path_in_schema for chunk in chunks if _DELTAS.intersection(chunk.encodings)}
        check_bytes(sum(group.total_byte_size for group in groups))
        _check_size(file, deltas.intersection(names))
        # As a dictionary, a long text that many rows repeat is held once.
        file = parquet.ParquetFile(pa.BufferReader(data), read_dictionary=set(names) - deltas)
        frame = file.read(names, use_threads=False).to_pandas(use_threads=False)
    if not len(frame):
        raise ValueError("it has no rows of data")
    frame = frame.reset_index([name for name in frame.index.names if name in names])
    # pyarrow restores only categories of text.
    described = (file.schema_arrow.pandas_metadata or {}).get("columns", [])
    declared = {each["name"] for each in described if each["pandas_type"] == "categorical"}
    frame = frame.astype(dict.fromkeys(declared.intersection(frame.columns), "category"))
    table = table_of(frame, frame.columns, range(1, len(frame) + 1))
    # Strings and truth values are read as they would be in any other file.
    text = (pa.string(), pa.large_string(), pa.string_view(), pa.bool_())
    worded = {field.name for field in fields if field.type in text}
    columns = [
        WordedColumn(each.name, each.cells, each.row_numbers) if each.name in worded else each
        for each in table.columns
    ]
    nested = sorted(set(file.schema_arrow.names) - set(names))
    notes = (f"left out {listed(nested)}, whose cells hold lists or records",) if nested else ()
    return attrs.evolve(table, columns=columns, notes=notes)


def _check_size(file: Any, deltas: set[str]) -> None:
    rows, schema = file.metadata.num_rows, file.metadata.schema
    check_shape(rows, len(schema))
    size = sum(rows * max(column.length, _VALUE_BYTES) for column in schema)
    check_bytes(size)
    if deltas:  # Their texts share their openings, so only decoding shows their size.
        for batch in file.iter_batches(_BATCH_ROWS, columns=list(deltas), use_threads=False):
            size += batch.nbytes
            check_bytes(size)
