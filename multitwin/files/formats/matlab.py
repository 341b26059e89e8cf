"""MATLAB's .mat files: a matrix and a vector of labels, or one matrix with the labels last."""

import io
import math
import struct
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.io import matlab

from multitwin.files.formats.unpacking import readable_as
from multitwin.files.frames import column_of, table_of
from multitwin.files.limits import MAX_SPARSE_INDEX, check_bytes, check_cells, check_shape
from multitwin.files.options import Options
from multitwin.files.table import Column, SparseRows, Table, listed

_VERSION_5, _VERSION_7_3 = 1, 2
_HEADER_BYTES = 128
_COMPRESSED = 15
# Enough of a compressed variable to unpack its first eight bytes.
_OPENING_BYTES = 1024
_OBJECT = "object"

type _Variable = tuple[str, tuple[int, ...], str]


def read_matlab(data: bytes, options: Options, as_sparse: bool | None) -> Table | SparseRows:
    """`as_sparse` is what a model needs. Without one, a sparse matrix with labels stays so."""
    with readable_as(".mat file"):
        version, _ = matlab.matfile_version(stream := io.BytesIO(data))
        if version == _VERSION_7_3:
            raise ValueError("it has MATLAB's format 7.3; save it again with the option '-v7'")
        variables = _list_variables(data) if version == _VERSION_5 else matlab.whosmat(stream)
        names = _chosen(variables, options)
        loaded = matlab.loadmat(stream, variable_names=names, spmatrix=False)
    arrays = {name: loaded[name] for name in names}
    if len(arrays) == 1 and _is_matrix(matrix := arrays[names[0]]):
        return _sparse_rows(matrix, None) if as_sparse else _table(matrix, None)
    if len(arrays) == 2 and (pair := _pair(arrays, options.target)):
        matrix, labels = pair
        notes: tuple[str, ...] = ()
        if matrix.shape[0] != len(labels.cells):
            matrix, notes = matrix.T, (f"turned the matrix, as {labels.name!r} labels its columns",)
        stays_sparse = sparse.issparse(matrix) if as_sparse is None else as_sparse
        return (_sparse_rows if stays_sparse else _table)(matrix, labels, notes)
    described = [f"{name} ({'×'.join(map(str, shape))} {kind})" for name, shape, kind in variables]
    raise ValueError(
        "it needs a matrix and a vector with a label for each row, or one matrix with the labels "
        f"last, and it has {listed(described, 20) or 'no variables'}; choose with "
        "--variable, and the labels with --target"
    )


def _unpacked_size(data: bytes) -> int:
    """The sum of the sizes that open its variables. SciPy lists shapes, which hide nested data."""
    tag = struct.Struct("<II" if data[_HEADER_BYTES - 2 : _HEADER_BYTES] == b"IM" else ">II")
    position, total = _HEADER_BYTES, 0
    while position < len(data):
        kind, size = tag.unpack_from(data, position)
        start, position = position + tag.size, position + tag.size + size
        if kind == _COMPRESSED:
            opening = data[start : start + _OPENING_BYTES]
            _, size = tag.unpack(zlib.decompressobj().decompress(opening, tag.size))
        total += size
    return total


def _list_variables(data: bytes) -> list[_Variable]:
    """SciPy cannot list a file that has an object, such as a string, so list each variable."""
    check_bytes(_unpacked_size(data))
    variables: list[_Variable] = []
    for name, stream in matlab.varmats_from_mat(io.BytesIO(data)):
        try:
            variables += matlab.whosmat(stream) if name else []  # Objects' contents have no name.
        except TypeError:
            variables.append((name, (1, 1), _OBJECT))
    return variables


def _chosen(variables: list[_Variable], options: Options) -> list[str]:
    """Those that the user names, or else all but single numbers, objects and lines of text."""
    sizes = {name: math.prod(shape) for name, shape, _ in variables}
    if absent := [name for name in options.variable if name not in sizes]:
        raise ValueError(f"it has no variable {absent[0]!r}; it has {listed(list(sizes))}")
    names = list(dict.fromkeys(options.variable)) or [name for name in sizes if sizes[name] > 1]
    # Beside a single matrix, an object may be its labels.
    needed = names if options.variable or len(names) > 1 else sizes
    if objects := [name for name, _, kind in variables if kind == _OBJECT and name in needed]:
        raise ValueError(
            f"{objects[0]!r} is a MATLAB object, such as a string, categorical or table, which is "
            "not read; convert it with cellstr or table2array, or choose others with --variable"
        )
    if len(names) > 2:
        return []
    for name, shape, kind in variables:
        if name in names and kind != "sparse":
            check_cells(math.prod(shape))
    return names


def _is_matrix(array: Any) -> bool:
    return bool(array.ndim == 2 and array.dtype.kind in "biuf")


def _pair(arrays: Mapping[str, Any], target: str | None) -> tuple[Any, Column] | None:
    """The matrix, and the labels of its rows or else of its columns."""
    vectors = [name for name, array in arrays.items() if math.prod(array.shape) == max(array.shape)]
    vectors = [name for name in vectors if name == target] or vectors
    if len(vectors) != 1:
        return None
    (matrix,) = (array for name, array in arrays.items() if name not in vectors)
    if (labels := _labels(arrays[vectors[0]])) is None or not _is_matrix(matrix):
        return None
    rows, width = matrix.shape
    # One for each column, and all different, they are the columns' names.
    if len(labels) != rows and (len(labels) != width or labels.is_unique):
        return None
    return matrix, column_of(vectors[0], labels, range(1, len(labels) + 1))


def _labels(vector: Any) -> Any:
    """Numbers, rows of characters, or a cell array of either; otherwise None."""
    if sparse.issparse(vector):
        check_cells(math.prod(vector.shape))
        vector = vector.toarray()
    if vector.dtype == object and all(c.size <= 1 and c.dtype.kind != "V" for c in vector.flat):
        return pd.Series([cell.item() if cell.size else None for cell in vector.flat])
    if vector.dtype.kind in "biuf":
        return pd.Series(vector.ravel().astype(vector.dtype.newbyteorder("=")))
    return pd.Series(vector.ravel()) if vector.dtype.kind == "U" else None


def _table(matrix: Any, labels: Column | None, notes: tuple[str, ...] = ()) -> Table:
    rows, width = matrix.shape
    check_shape(rows, width)
    frame = pd.DataFrame(matrix.toarray() if sparse.issparse(matrix) else matrix, dtype=np.float64)
    columns = table_of(frame, range(1, width + 1), range(1, rows + 1)).columns
    if labels is None:
        return Table(columns, has_header=False)
    return Table([*columns, labels], has_header=False, notes=notes, targets=(labels.name,))


def _sparse_rows(matrix: Any, labels: Column | None, notes: tuple[str, ...] = ()) -> SparseRows:
    rows, width = matrix.shape
    check_cells(rows)
    given = sparse.csr_matrix(matrix, dtype=np.float64)
    if width > MAX_SPARSE_INDEX or not np.isfinite(given.data).all():
        raise ValueError(f"sparse rows need finite values, in at most {MAX_SPARSE_INDEX:,} columns")
    y = labels.texts() if labels else np.full(rows, "", dtype=object)
    target = labels.name if labels else None
    return SparseRows(given, y, range(1, rows + 1), 0, target, notes, has_fixed_width=True)
