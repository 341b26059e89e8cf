"""Keeps a results.csv that a new report would replace without including its results."""

import io
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from multitwin.experiments import columns

_BACKUP_DIRECTORY = ".backups"
_CELL_KEY = ["dataset", "model", *columns.BEFORE_SCORES]
# Resuming, widening or repeating a study changes these, though its results stay the same.
_VOLATILE_COLUMNS = (
    *(*columns.TIMES, *columns.FLAGS, columns.FORMAT),
    *("same_as", "versions", "error", "score_errors", "warnings"),
)


def choose_backup_path(directory: Path, name: str) -> Path:
    """An unused path for the file at the relative path `name`, such as .backups/results-1.csv."""
    stem = PurePosixPath(name).with_suffix("")
    paths = (directory / _BACKUP_DIRECTORY / f"{stem}-{number}.csv" for number in count(1))
    return next(path for path in paths if not path.exists(follow_symlinks=False))


def is_superseded(old_csv: bytes, new_csv: bytes | None) -> bool:
    """Whether the new results.csv has every cell of the old one, with the same values."""
    return new_csv is not None and _collect_values(old_csv) <= _collect_values(new_csv)


def _collect_values(content: bytes) -> set[tuple[Any, ...]]:
    """A (cell key, column, value) tuple for each value that is not missing."""
    table = pd.read_csv(
        io.BytesIO(content),
        dtype=dict.fromkeys(_CELL_KEY, str),
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
    )
    keys = list(table[_CELL_KEY].fillna("").itertuples(index=False, name=None))
    return {
        (keys[row], column, value)
        for column in table.columns.difference(_VOLATILE_COLUMNS)
        for row, value in table[column].dropna().items()
    }
