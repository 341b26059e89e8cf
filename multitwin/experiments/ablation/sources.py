"""Data sets by name or path: scikit-learn's own, OpenML's, or a file."""

from os import PathLike
from typing import Any

from sklearn import datasets

from multitwin.files import Dataset, Layout, read_dataset, read_inputs
from multitwin.files.preprocessing import pass_on

BUNDLED = ("iris", "wine", "digits", "breast_cancer")
_OPENML = "openml:"


def load_dataset(source: str | PathLike[str], **options: Any) -> Dataset:
    """Only a string can be a name, so "./iris" is a file. `options` are `read_dataset`'s."""
    if isinstance(source, str) and source in BUNDLED:
        X, y = getattr(datasets, f"load_{source}")(return_X_y=True)
        return Dataset(source, X, y, Layout())
    if isinstance(source, str) and source.startswith(_OPENML):
        return _from_openml(source.removeprefix(_OPENML))
    return read_dataset(source, **options)


def _from_openml(name: str) -> Dataset:
    which = {"data_id": int(name)} if name.isdecimal() else {"name": name}
    X, y = datasets.fetch_openml(**which, return_X_y=True)
    if y is None:
        raise ValueError(f"The OpenML data set {name!r} names no column of labels.")
    return Dataset(_OPENML + name, X, y, Layout())


def load_test_file(path: PathLike[str], train: Dataset, **options: Any) -> Dataset:
    """With the columns and the labels' spelling of the training file."""
    if not train.is_from_a_file:
        raise ValueError(f"A test file goes with a training file, and {train.name} is not one.")
    test = read_inputs(path, train.layout, set(train.y), **options)
    pass_on(test.notes, path)
    if (test.y == "").any():
        raise ValueError(f"{path}: every row of a test file needs a label.")
    return test
