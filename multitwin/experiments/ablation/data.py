"""The data sets of an ablation."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from os import PathLike
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import assert_all_finite, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from multitwin.errors import unknown
from multitwin.experiments.ablation.sources import load_dataset
from multitwin.files import Dataset, Layout
from multitwin.files.encoding import Encoding
from multitwin.files.frames import as_pandas, is_table
from multitwin.files.in_python import match_frame, read_frame
from multitwin.files.labels import unseen_labels
from multitwin.files.preprocessing import pass_on
from multitwin.files.table import listed
from multitwin.labels import match_labels
from multitwin.model_selection.hashing import count_repeated_rows
from multitwin.model_selection.splits import TrainTest
from multitwin.runtime.arrays import Floats, Ints


@attrs.frozen(eq=False)
class StudySet:
    name: str
    X: Any
    y: NDArray[Any]
    weights: Floats | None = None
    given_split: TrainTest | None = None
    named_positive: Any = "minority"
    ndc_rows: int | None = None
    """Its training rows, if it was generated for timing."""

    @cached_property
    def classes(self) -> NDArray[Any]:
        return np.unique(self.y)

    @cached_property
    def class_sizes(self) -> Ints:
        return np.unique(self.y, return_counts=True)[1]

    @cached_property
    def repeated_row_count(self) -> int:
        """Generated rows are continuous, and can be too many to compare."""
        return 0 if self.ndc_rows else count_repeated_rows(self.X, self.y)

    @cached_property
    def positive(self) -> Any:
        """None unless there are two classes."""
        return self.class_named(self.named_positive) if len(self.classes) == 2 else None

    def class_named(self, name: Any) -> Any:
        """By its label, or as the "minority" or "majority": the smallest or the largest class."""
        labels = self.classes.tolist()
        if (label := match_labels([name], labels)[0]) in labels:
            return label
        # Of two equal classes, the later is the minority, as it is scikit-learn's positive one.
        largest_first = np.argsort(-self.class_sizes, kind="stable")
        if name in ("minority", "majority"):
            return labels[largest_first[-1 if name == "minority" else 0]]
        raise ValueError(
            f"Data set {self.name!r} has no class {name!r}. Its classes are "
            f"{listed(list(map(str, labels)))}; minority and majority name one in any data set."
        )

    def take(self, rows: Ints) -> Any:
        """A copy of these rows of X, which a model may then change."""
        return self.X.iloc[rows] if isinstance(self.X, pd.DataFrame) else self.X[rows]


def collect(datasets: Any, *, read_tables: bool) -> list[StudySet]:
    """Read a source, a list of sources, or a mapping from names to sources or arrays.

    With `read_tables`, a table in Python is read as a file is: once, and on all its rows.
    """
    if isinstance(datasets, Mapping):
        named = [_parts(source, str(name)) for name, source in datasets.items()]
    else:
        several = isinstance(datasets, Iterable) and not isinstance(datasets, str)
        named = [_parts(source, None) for source in (datasets if several else [datasets])]
    found = []
    for train, test in named:
        try:
            found.append(_data(train, test, read_tables))
        except ValueError as error:
            raise ValueError(f"Data set {train.name!r}: {error}") from error
    return found


def with_positives(datasets: list[StudySet], positive: Any) -> list[StudySet]:
    """`positive` is a label for every two-class set, or a mapping from their names to labels."""
    if positive is None:
        return datasets
    pairs = [data.name for data in datasets if len(data.classes) == 2]
    if not pairs:
        raise ValueError("A positive class needs a data set of two classes, and there is none.")
    if not isinstance(positive, Mapping):
        positive = dict.fromkeys(pairs, positive)
    labels = {str(name): label for name, label in positive.items()}
    for name in labels:
        if name not in pairs:
            raise ValueError(unknown("two-class data set", name, pairs))
    return [
        attrs.evolve(data, named_positive=data.class_named(labels[data.name]))
        if data.name in labels
        else data
        for data in datasets
    ]


def require_distinct(kind: str, names: list[Any]) -> None:
    if not names:
        raise ValueError(f"An ablation needs at least one {kind}.")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"The {kind} {name!r} is given {count} times; each needs its own name.")


def _parts(source: Any, name: str | None) -> tuple[Dataset, Dataset | None]:
    """The rows to split or to train on, and any that are given to test on."""
    if isinstance(source, str | PathLike):
        path, source = source, load_dataset(source)
        pass_on(source.notes, path)
    match source:
        case Dataset():
            return attrs.evolve(source, name=name or source.name), None
        case [Dataset() as train, Dataset() as test] if name is not None:
            return attrs.evolve(train, name=name), test
        case [X, y] if name is not None:
            return Dataset(name, X, y, Layout()), None
        case [X, y, X_test, y_test] if name is not None:
            return Dataset(name, X, y, Layout()), Dataset(name, X_test, y_test, Layout())
    raise ValueError(
        "Give data sets as paths or names, or as a mapping such as {'mine': (X, y)} or "
        "{'mine': (X_train, y_train, X_test, y_test)}."
    )


def _data(train: Dataset, test: Dataset | None, read_tables: bool) -> StudySet:
    train, test = _checked(train), test and _checked(test)
    if test and isinstance(train.X, pd.DataFrame) and isinstance(test.X, pd.DataFrame):
        if set(train.X.columns) != set(test.X.columns):
            raise ValueError("the training and test parts have different columns.")
        test = attrs.evolve(test, X=test.X[train.X.columns])
    if read_tables and is_table(train.X) and not train.is_from_a_file:
        X, layout, notes = read_frame(train.X)
        pass_on(notes, train.name)
        train = attrs.evolve(train, X=X, layout=layout)
        if test:
            X, _, notes = match_frame(pd.DataFrame(test.X), layout)
            pass_on(notes, train.name)
            test = attrs.evolve(test, X=X)
    data = _joined(train, test) if test else StudySet(train.name, train.X, train.y, train.weights)
    if data.repeated_row_count:
        note = (
            f"{data.repeated_row_count:,} of {len(data.y):,} rows repeat the features and label of "
            "an earlier row, so a model may be tested on copies of its training rows"
        )
        pass_on([note], train.name)
    if test:
        pass_on(_unseen(train, test), train.name)
    return data


def _checked(part: Dataset) -> Dataset:
    X = as_pandas(part.X)
    if sparse.issparse(X):
        X = X.tocsr()
    elif not isinstance(X, pd.DataFrame):
        X = np.asarray(X)
    y = column_or_1d(part.y)
    check_consistent_length(X, y)
    assert_all_finite(y, input_name="y")
    check_classification_targets(y)
    return attrs.evolve(part, X=X, y=y)


def _unseen(train: Dataset, test: Dataset) -> list[str]:
    notes = unseen_labels(test.y, train.y)
    for name in train.layout.text:
        _, unseen = Encoding.from_column(0, train.X[name]).apply(test.X[name])
        notes += unseen
    return notes


def _joined(train: Dataset, test: Dataset) -> StudySet:
    if isinstance(train.X, pd.DataFrame) and isinstance(test.X, pd.DataFrame):
        # pandas joins categories that differ as plain text.
        categorical = dict.fromkeys(train.X.select_dtypes("category"), "category")
        X = pd.concat([train.X, test.X], ignore_index=True).astype(categorical)
    elif sparse.issparse(train.X):
        X = sparse.vstack([train.X, test.X], format="csr")
    else:
        X = np.concatenate([train.X, test.X])
    rows = np.arange(X.shape[0])
    split = rows[: len(train.y)], rows[len(train.y) :]
    # Only those of the training rows are used.
    return StudySet(train.name, X, np.concatenate([train.y, test.y]), train.weights, split)
