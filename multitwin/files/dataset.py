"""What the reader returns."""

from typing import Any

import attrs
from numpy.typing import NDArray

from multitwin.files.options import check_conventions
from multitwin.runtime.arrays import Floats


@attrs.frozen
class Layout:
    """How a training table was laid out, so that later ones can be matched to it."""

    columns: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    target: str | None = None
    has_header: bool = False
    # For sparse rows, which have no names: the index of the first feature, and one past the last.
    index_range: tuple[int, int] | None = None
    dates: tuple[str, ...] = ()
    # What the table showed, for a later one that is too short to show it.
    date_order: str | None = None
    decimal: str | None = None
    delimiter: str | None = None

    def __attrs_post_init__(self) -> None:
        text, features = set(self.text), set(self.features)
        if not (text <= features <= set(self.columns) - {self.target}):
            raise ValueError("a layout's text must be among its features, and those its columns")
        if not set(self.dates) <= features - text:
            raise ValueError("a layout's dates must be among its features")
        check_conventions(self.decimal, self.date_order)


@attrs.frozen(eq=False)
class Dataset:
    """A file's features and labels.

    `X` is a DataFrame of numbers, dates and text, or a CSR matrix for sparse rows. `y` holds the
    labels as the file spells them; in a file to predict, it holds "" for a row that has none.
    `notes` say what was skipped or left out, and `weights` are the rows', if the file has any.
    """

    name: str
    X: Any
    y: NDArray[Any]
    layout: Layout
    notes: tuple[str, ...] = ()
    weights: Floats | None = None

    @property
    def is_from_a_file(self) -> bool:
        return self.layout != Layout()
