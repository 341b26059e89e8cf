"""Turns a column of categories into 0/1 columns."""

import re
import warnings
from collections import Counter
from datetime import datetime, timedelta
from numbers import Real
from typing import Any, Self

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from multitwin.errors import DataNote
from multitwin.files.table import listed
from multitwin.runtime.arrays import Flags

# Spreadsheets respell true and True as TRUE when they save a file.
_TRUTHS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}
_MISSING_CATEGORY = "(missing)"


@attrs.frozen
class Encoding:
    """One 0/1 column for each category of a text column; all 0 for an unknown category."""

    position: int
    categories: tuple[str, ...]
    fill: str
    """A missing value's category: one of its own if training had any, or else the commonest."""

    def __attrs_post_init__(self) -> None:
        if self.fill not in self.categories or len(set(self.categories)) < len(self.categories):
            raise ValueError("an encoding needs distinct categories, with its fill among them")

    @classmethod
    def from_column(cls, position: int, column: Any) -> Self:
        codes, spellings = _distinct(column)
        counts: Counter[str] = Counter()
        for (name, *_), count in zip(spellings, np.bincount(codes[codes >= 0]), strict=True):
            counts[name] += int(count)
        categories = sorted(counts)
        if (codes >= 0).all():
            return cls(position, tuple(categories), max(categories, key=counts.__getitem__))
        missing = _MISSING_CATEGORY
        while missing in counts:
            missing += "_"
        return cls(position, (*categories, missing), missing)

    def apply(self, column: Any) -> tuple[Flags, list[str]]:
        """The 0/1 columns, and a note on the values that are no category, if there are any."""
        codes, spellings = _distinct(column)
        # A missing value has the code −1, and so takes the last place.
        own = self._places([*spellings, (self.fill,)])
        places, notes = np.array(own)[codes], []
        if unseen := sorted({spellings[code][0] for code, place in enumerate(own) if place < 0}):
            notes.append(
                f"column {column.name!r} has text unseen in training, in "
                f"{(places < 0).sum():,} row(s): {listed(unseen)}"
            )
        return places[:, np.newaxis] == np.arange(len(self.categories)), notes

    def _places(self, spellings: list[tuple[str, ...]]) -> list[int]:
        """Each value's place: that of its own category, or of the only one like it, or −1."""
        exact = {category: at for at, category in enumerate(self.categories)}
        exact.setdefault("?", exact[self.fill])
        likeness = Counter(map(_likeness, self.categories))
        alike = {
            _likeness(name): at for name, at in exact.items() if likeness[_likeness(name)] == 1
        }
        places = []
        for names in spellings:
            own = [exact[name] for name in names if name in exact]
            places.append(own[0] if own else alike.get(_likeness(names[0]), -1))
        return places


def ignore_unseen_text() -> None:
    """For random splits, of which some are bound to lack a rare category."""
    warnings.filterwarnings("ignore", ".*unseen in training", DataNote)


def _likeness(text: str) -> str:
    """Leaves out letter case, the .0 of a whole number, and the spaces that 0.1.0 lost."""
    return re.sub(r'(?<=") +|(?<=\d)\.0$', "", text.casefold().strip())


def _distinct(column: Any) -> tuple[NDArray[np.intp], list[tuple[str, ...]]]:
    """Each row's code, or −1 if it is missing, and for each code the spellings of its value."""
    if infer_dtype(column) == "string":
        codes, texts = pd.factorize(column.to_numpy())
        return codes, [(_TRUTHS.get(text, text),) for text in texts]
    present = column.notna().to_numpy()
    values = column[present]  # A missing value would turn the text of 1 into 1.0.
    codes = np.full(len(column), -1, np.intp)
    codes[present], texts = pd.factorize(values.astype(str))
    _, firsts = np.unique(codes[present], return_index=True)
    pairs = zip(values.iloc[firsts], texts, strict=True)
    return codes, [_spellings(value, text) for value, text in pairs]


def _spellings(value: Any, text: str) -> tuple[str, ...]:
    """A value's name, and then those that it may have had in a column of another type."""
    if isinstance(value, datetime | timedelta):
        # pandas' text for one depends on whether any other row has a time of day.
        return str(value), str(value).removesuffix(" 00:00:00"), text
    if isinstance(value, Real) and not isinstance(value, bool) and float(value).is_integer():
        return text, f"{float(value):.0f}", f"{float(value):.1f}"
    return (_TRUTHS.get(text, text),)
