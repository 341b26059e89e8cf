"""Benchmark data: a stratified 70/30 split, prepared on the training part as the commands do."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import normalize

from multitwin.files import preprocessor, read_dataset

PAPER = (
    *("balance", "contraceptive", "dermatology", "ecoli", "glass"),
    *("iris", "penbased", "shuttle", "thyroid", "wine"),
)
SUITE = (
    *PAPER,
    *("dna", "letter", "pendigits", "satimage", "segment", "shuttle-full", "vehicle", "vowel"),
    *("arrhythmia", "car", "flare", "german", "hypothyroid", "marketing"),
    *("nursery", "phoneme", "pima", "ring", "soybean", "waveform"),
)
SET_ASIDE = (
    *("wine", "ecoli", "dermatology", "pima", "vowel"),
    *("flare", "car", "dna", "phoneme", "pendigits"),
)
"""A third of the suite, of every size. Tune on the others, so that these show what carries over."""
MOST_SUITE_ROWS = 14_000


class MissingDataError(Exception):
    """A benchmark needs a file that was not given."""


class Split(NamedTuple):
    name: str
    X: Any
    X_test: Any
    y: Any
    y_test: Any


def split(
    name: str, X: Any, y: Any, *, scale: bool = True, seed: int = 0, most_rows: int | None = None
) -> Split:
    """Past `most_rows` training rows, both parts are a sample."""
    sizes: dict[str, float] = {"test_size": 0.3}
    if most_rows and len(y) > with_training_rows(most_rows):
        sizes = {"train_size": most_rows, "test_size": with_training_rows(most_rows) - most_rows}
    X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state=seed, **sizes)
    if scale:
        prepare = preprocessor().fit(X, y)
        X, X_test = prepare.transform(X), prepare.transform(X_test)
    if not sparse.issparse(X):
        X, X_test = np.ascontiguousarray(X, float), np.ascontiguousarray(X_test, float)
    return Split(name, X, X_test, y, y_test)


def find(folder: Path | None, name: str) -> Path:
    """NAME.csv or NAME.csv.gz from anywhere under the folder."""
    paths = sorted(folder.rglob(f"{name}.csv*")) if folder else []
    if not paths:
        raise MissingDataError(f"needs {name}.csv or {name}.csv.gz under --data")
    return paths[0]


def read(folder: Path | None, name: str, **options: Any) -> Split:
    dataset = read_dataset(find(folder, name))
    return split(name, dataset.X, pd.factorize(dataset.y, sort=True)[0], **options)


def synthetic(name: str, rows: int, features: int = 20, classes: int = 2, **options: Any) -> Split:
    options = {"n_informative": min(features // 2, 50), "random_state": 0} | options
    return split(name, *make_classification(rows, features, n_classes=classes, **options))


def documents(rows: int, words: int, classes: int, length: int = 100) -> Split:
    """Unit-length rows of word counts. A tenth of a row's words come from its class's topic."""
    rng = np.random.default_rng(0)
    y, topics = rng.integers(classes, size=rows), rng.integers(words, size=(classes, words // 50))
    columns = (words * rng.random((rows, length)) ** 2).astype(np.int32)
    topical = topics[y[:, None], rng.integers(topics.shape[1], size=columns.shape)]
    columns = np.where(rng.random(columns.shape) < 0.1, topical, columns).astype(np.int32)
    indptr = np.arange(rows + 1, dtype=np.int32) * length
    X = sparse.csr_array((np.ones(columns.size), columns.ravel(), indptr), (rows, words))
    X.sum_duplicates()
    return split("documents", normalize(X), y, scale=False)


def with_training_rows(rows: int) -> int:
    """How many rows to make so that the split leaves this many for training."""
    return round(rows / 0.7)
