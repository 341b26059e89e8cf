"""The sparse text format of SVMlight and LIBSVM."""

import io
import re
from itertools import filterfalse, islice

import numpy as np
from sklearn.datasets import load_svmlight_file

from multitwin.files.dates import looks_like_a_date
from multitwin.files.formats.text import lines
from multitwin.files.limits import MAX_SPARSE_INDEX, check_cells
from multitwin.files.table import SparseRows

SUFFIXES = (".svm", ".svmlight", ".libsvm")
_PAIR = r"(?:[ \t]+(?:\d+|qid):[-+]?(?:[-+.\deE]+|nan|inf))"
# After comma-separated text, a single pair may be the time of day in a CSV row.
_ROW = re.compile(rf"(?:[^\s,;]+|\d+(?:, ?\d+)+){_PAIR}++|\S+{_PAIR}{{2,}}+")
# Labels without pairs, or one pair without a label, are also valid rows of a table.
_INCONCLUSIVE_ROW = re.compile(r"[-+.,\d\s]*+|\d+:[-+.\deE]+")
# Bounds the scan of a numeric table, in which every row is inconclusive.
_MAX_SNIFFED_ROWS = 100


def is_svmlight(text: str) -> bool:
    """LIBSVM's own data sets have no suffix to tell by."""
    rows = islice(filter(None, map(_without_comment, lines(text))), _MAX_SNIFFED_ROWS)
    first = next(filterfalse(_INCONCLUSIVE_ROW.fullmatch, rows), "")
    return _ROW.fullmatch(first) is not None and not looks_like_a_date(first)


def read_svmlight(text: str, index_base: int | None) -> SparseRows:
    check_cells(text.count(":") + text.count("\n"))
    labels, numbers, stream = [], [], io.BytesIO()
    for number, line in enumerate(map(_without_comment, lines(text)), start=1):
        if not line:
            continue
        label = "" if ":" in (first := line.split(maxsplit=1)[0]) else first
        if "," in label:
            raise ValueError(f"row {number} has several labels, {label[:40]!r}; give it one")
        labels.append(label)
        # scikit-learn would turn the label into a float, and lose its spelling.
        stream.write(f"0 {line[len(label) :]}\n".encode())
        numbers.append(number)
    if not labels:
        raise ValueError("it has no rows of data")
    stream.seek(0)
    try:
        matrix, _ = load_svmlight_file(stream, zero_based=True)
    except ValueError, OverflowError:
        # The error names no row, but the parser stops at the end of the invalid one.
        row = stream.getvalue().count(b"\n", 0, stream.tell()) - 1
    else:
        indices = matrix.indices
        is_valid = np.isfinite(matrix.data) & (indices >= (index_base or 0))
        is_valid &= indices <= MAX_SPARSE_INDEX
        if is_valid.all():
            base = 0 if (indices == 0).any() else index_base
            return SparseRows(matrix, np.array(labels, dtype=object), numbers, base)
        row = int(np.searchsorted(matrix.indptr, is_valid.argmin(), side="right")) - 1
    raise ValueError(
        f"row {numbers[row]} is not a label and then index:value pairs, with finite values and "
        f"rising indices from {index_base or 0} up to the limit of {MAX_SPARSE_INDEX:,}"
    )


def _without_comment(line: str) -> str:
    return line.partition("#")[0].strip()
