"""results.csv: a study's table as a file, and the way back from any released version of it."""

import ast
import math
from collections.abc import Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from multitwin.experiments import columns
from multitwin.files.formats import read_file
from multitwin.files.formulas import as_text, from_text
from multitwin.files.numbers import is_numeric, is_plain_number, read_numbers
from multitwin.files.options import Options
from multitwin.files.reader import naming_the_file
from multitwin.files.table import CELL, Column, Expected, Table, listed

FORMAT = 2
"""It adds `columns.SINCE_FORMAT_2`."""
_ESSENTIAL = ("dataset", "model", "split", "seed")
_COUNTS = ("split", "seed")


class _ResultOptions(Options):
    remedies: ClassVar[Mapping[str, str]] = {"decimal": Options.remedies["decimal"]}


def as_csv(table: pd.DataFrame) -> bytes:
    safe = table.map(lambda cell: as_text(cell) if isinstance(cell, str) else cell)
    # The writer quotes a bare carriage return only if its line ends have one.
    text: str = safe.rename(columns=as_text).to_csv(index=False, lineterminator="\r\n")
    return text.encode()


def results_file(results: pd.DataFrame) -> bytes:
    without_rows = results.drop(columns=list(columns.PER_ROW), errors="ignore")
    return as_csv(without_rows.assign(**{columns.FORMAT: FORMAT}))


def completed(results: pd.DataFrame) -> pd.DataFrame:
    """With any column that it lacks, as format 1 does. What was not recorded is missing."""
    if missing := [name for name in _ESSENTIAL if name not in results]:
        raise ValueError(f"These are not the results of ablate: they have no {listed(missing)}.")
    known = *columns.BEFORE_PARAMS, *columns.BEFORE_SCORES, *columns.AFTER_SCORES
    absent = [name for name in known if name not in results and name not in columns.PER_ROW]
    filled = results.reset_index(drop=True).assign(**dict.fromkeys(absent, math.nan))
    for name in columns.SEARCH:
        filled[name] = [each if isinstance(each, dict) else {} for each in filled[name]]
    for name in columns.FLAGS:
        filled[name] = filled[name].eq(True)
    for name in "label_noise", "feature_noise":
        filled[name] = filled[name].fillna(0.0)
    filled["same_as"] = filled["same_as"].astype(object).fillna(filled["model"])
    if "final_fit_time" in absent:
        # With no search, the one time that it has is the final fit's.
        filled["final_fit_time"] = filled["fit_time"].mask(filled["chosen"].map(bool))
        filled["search_time"] = filled["fit_time"] - filled["final_fit_time"]
    return filled


def read_results(path: str | PathLike[str], **options: Any) -> pd.DataFrame:
    """The table that `ablate` returned, less its predictions, from a results.csv or its folder.

    `options` are reading options, such as `encoding`, for a file that was saved again.
    """
    path = results_path(Path(path))
    given = _ResultOptions(**options, header=True)
    with naming_the_file(path):
        table = read_file(path, given, Expected(_ESSENTIAL))
        if not isinstance(table, Table):
            raise ValueError("it holds sparse rows, and not the results of ablate")
        results = completed(_typed(table, given))
        _check_rows(results, table.columns[0].row_numbers)
    results = results.drop(columns=[columns.FORMAT, *columns.PER_ROW], errors="ignore")
    return results.astype(dict.fromkeys(_COUNTS, int))


def results_path(path: Path) -> Path:
    return path / "results.csv" if path.is_dir() else path


def _typed(table: Table, options: Options) -> pd.DataFrame:
    by_name = dict(zip(_own_names(table.names), table.columns, strict=True))
    numeric = [_finite(column) for name, column in by_name.items() if _holds_numbers(name, column)]
    numbers, _, _ = read_numbers(table, numeric, options, None)
    return pd.DataFrame(
        {
            name: numbers[column.name] if column.name in numbers else _values(name, column)
            for name, column in by_name.items()
        }
    )


def _own_names(header: tuple[str, ...]) -> list[str]:
    names = list(map(from_text, header))
    if "dataset" not in names:  # It has been retyped, as "Label Noise".
        names = [name.lower().replace(" ", "_") for name in names]
    if "final_fit_time" not in names and {"seed", "fit_time"} <= set(names):
        # In format 1 the scores stand between these two, and may have a later column's name.
        for at in range(names.index("seed") + 1, names.index("fit_time")):
            if names[at] in columns.SINCE_FORMAT_2:
                names[at] += "_score"
    return names


def _holds_numbers(name: str, column: Column) -> bool:
    if not columns.is_score(name):
        return name in (*columns.NUMBERS, *_COUNTS, columns.FORMAT)
    counts = _finite(column).distinct.counts()
    return is_numeric(counts) or set(counts) == {""}


def _finite(column: Column) -> Column:
    """Format 1 kept a scorer's infinity, which is no score."""
    cells = ["" if cell in ("inf", "'-inf", "-inf") else cell for cell in column.texts()]
    return Column(column.name, np.array(cells, dtype=CELL), column.row_numbers)


def _values(name: str, column: Column) -> list[Any]:
    values = []
    for row, cell in enumerate(map(from_text, column.texts())):
        value: Any = cell or None
        if name in columns.FLAGS:
            value = _flag(cell, column, row)
        elif cell and name.startswith(columns.PARAM_PREFIX):
            # Python would take a number with a decimal comma for a pair.
            value = _literal(cell.replace(",", ".") if is_plain_number(cell, ",") else cell)
        elif cell and name in columns.SEARCH and not isinstance(value := _literal(cell), dict):
            raise ValueError(f"{column.locate(row)} is not a dict of parameters")
        values.append(value)
    return values


def _flag(cell: str, column: Column, row: int) -> bool:
    if cell.lower() not in ("true", "1", "false", "0", ""):
        raise ValueError(f"{column.locate(row)} is neither True nor False")
    return cell.lower() in ("true", "1")


class _NotFinite(ast.NodeTransformer):
    """`repr` writes these two floats as if they were names."""

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(float(node.id)) if node.id in ("inf", "nan") else node


def _literal(text: str) -> Any:
    """The Python value that it spells, or else the text."""
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(_NotFinite().visit(ast.parse(text, mode="eval")))
    return text


def _check_rows(results: pd.DataFrame, row_numbers: Any) -> None:
    if (blank := results[list(_ESSENTIAL)].isna().any(axis=1)).any():
        row = row_numbers[blank.argmax()]
        raise ValueError(f"row {row} lacks its data set, model, split or seed")
    if (later := results.get(columns.FORMAT, pd.Series()) > FORMAT).any():
        raise ValueError(
            f"row {row_numbers[later.argmax()]} has a {columns.FORMAT} above {FORMAT}; if a later "
            "version of multitwin wrote it, upgrade to read it"
        )
