"""What every format and every table in Python becomes, so that one set of rules serves them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from enum import Enum, auto
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from multitwin.runtime.arrays import Floats

type Cells = NDArray[Any]

# 16 bytes for a short cell, where a Python string in a list takes about 60.
CELL = np.dtypes.StringDType()
# Orange's one-line header puts a role in lower case and a type in upper case before a name.
ORANGE_PREFIX = re.compile(r"^(?:[cimw][CDST]?|[CDST][cimw]?)#(?=.)")


class Kind(Enum):
    NUMBER = auto()
    DATE = auto()
    TEXT = auto()


class Distinct(NamedTuple):
    """A column's different cells in order of appearance, and for each row its place among them."""

    codes: NDArray[np.intp]
    spellings: Cells

    def counts(self) -> dict[str, int]:
        return dict(zip(self.spellings.tolist(), np.bincount(self.codes).tolist(), strict=True))


@attrs.frozen(eq=False)
class Column:
    """Cells of text, of which an empty one is missing."""

    name: str
    cells: Any
    row_numbers: Any
    kind: Kind | None = None
    """What the source declares the column to hold, if it does."""
    gaps: tuple[str, ...] = ("", "?")
    """What stands for a missing category. Words such as NA and None do not."""
    is_stored_as_text: ClassVar[bool] = False
    """Whether a source that has types gave it as text."""

    @cached_property
    def distinct(self) -> Distinct:
        codes, spellings = pd.factorize(self.cells.astype(object))
        return Distinct(codes, spellings.astype(CELL))

    @cached_property
    def signs(self) -> frozenset[str]:
        """Which of `.`, `,` and `_` occur in any cell."""
        text = "".join(self.cells.tolist())
        return frozenset(sign for sign in ".,_" if sign in text)

    @cached_property
    def plain_numbers(self) -> Floats | None:
        """The quick route, for numbers with at most one mark, which is taken as the decimal one."""
        if "_" in self.signs:  # Python's float() takes 2024_01 for a number.
            return None
        cells = np.strings.replace(self.cells, ",", ".") if self.signs == {","} else self.cells
        with suppress(ValueError), np.errstate(over="ignore"):
            present = (cells != "") & (cells != "?") & (cells != "NA")
            numbers = np.full(len(cells), np.nan)
            numbers[present] = (cells if present.all() else cells[present]).astype(np.float64)
            return numbers if np.isfinite(numbers[present]).all() else None
        return None

    @property
    def stored_dates(self) -> NDArray[np.datetime64] | None:
        return None

    def texts(self) -> NDArray[np.object_]:
        codes, spellings = self.distinct
        return spellings.astype(object)[codes]

    def map_cells(self, function: Callable[[str], Any]) -> NDArray[Any]:
        """Return each row's result, calling `function` once for each distinct cell."""
        codes, spellings = self.distinct
        return np.array([function(cell) for cell in spellings])[codes]

    def locate(self, row: int) -> str:
        """The opening of a message about one cell."""
        codes, spellings = self.distinct
        return f"row {self.row_numbers[row]}, column {self.name!r}: {spellings[codes[row]][:40]!r}"


@attrs.frozen(eq=False)
class Table:
    """Named columns. Without a header, the names are "1", "2" and so on."""

    columns: Sequence[Column]
    has_header: bool = True
    notes: tuple[str, ...] = ()
    # What the format declares.
    targets: tuple[str, ...] = ()
    unused: frozenset[str] = frozenset()
    weights: Column | None = None
    row_index: Column | None = None
    """A leading column without a name, which is not among `columns`."""
    date_order: str | None = None
    delimiter: str | None = None
    stores_numbers: bool = False
    """Whether the text 1.234 may stand for a stored number, and so for no thousand."""

    def __attrs_post_init__(self) -> None:
        for name, count in Counter(self.names).items():
            if count > 1:
                raise ValueError(f"{count} columns are named {name!r}; give each its own name")

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def _by_name(self) -> Mapping[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def _caseless(self) -> Mapping[str, str]:
        counts = Counter(name.casefold() for name in self.names)
        return {name.casefold(): name for name in self.names if counts[name.casefold()] == 1}

    def __getitem__(self, name: str) -> Column:
        return self._by_name[name]

    def find(self, name: str) -> str | None:
        """The column of that name, or the only one that differs in case or by Orange's prefix."""
        if name in self._by_name:
            return name
        return self._caseless.get(ORANGE_PREFIX.sub("", name).casefold())

    def named(self, name: str) -> str:
        """As `find`, for a column that must be there."""
        if (found := self.find(name)) is not None:
            return found
        close = get_close_matches(name, self.names, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"its columns are {listed(self.names)}"
        raise ValueError(f"it has no column {name!r}; {hint}")


@attrs.frozen(eq=False)
class SparseRows:
    """For svmlight, column j of `matrix` holds index j, whatever the file's index base."""

    matrix: Any
    labels: NDArray[Any]
    row_numbers: Sequence[int]
    index_base: int | None
    """None if neither the file nor an option determines it."""
    target: str | None = None
    notes: tuple[str, ...] = ()
    has_fixed_width: bool = False


@attrs.frozen
class Expected:
    """What a model or the user expects of a file, which helps to find the table in it."""

    names: Collection[str] = ()
    one_cell_with_spaces: bool = False
    sparse: bool | None = None
    target: str | None = None


def composed(text: str) -> str:
    """Spell accents and spaces one way, so that texts that look the same are the same."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def listed(names: Sequence[str], most: int = 8) -> str:
    """Quote the first few names for a message."""
    shown = ", ".join(repr(name[:40]) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
