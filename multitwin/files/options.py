"""What a user can say about how to read a table."""

from collections.abc import Collection, Mapping
from typing import ClassVar

import attrs

SPACES = " "
"""As a delimiter: any run of spaces and tabs."""
DATE_ORDERS = ("dmy", "mdy", "ymd")

_DELIMITER_NAMES = {"space": SPACES, "tab": "\t", "\\t": "\t"}


def _delimiter(given: str | None) -> str | None:
    if given is None:
        return None
    delimiter = _DELIMITER_NAMES.get(given.lower(), given)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ValueError(f"the delimiter must be one character, 'tab' or 'space', not {given!r}")
    return delimiter


def as_names(given: Collection[str] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(map(str, () if given is None else given))


def check_conventions(decimal: str | None, date_order: str | None) -> None:
    if decimal not in (None, ".", ","):
        raise ValueError(f"the decimal mark must be '.' or ',', not {decimal!r}")
    if date_order not in (None, *DATE_ORDERS):
        raise ValueError(f"the date order must be dmy, mdy or ymd, not {date_order!r}")


@attrs.frozen(kw_only=True)
class Options:
    """The commands' reading options. None leaves the matter to the file's own evidence."""

    target: str | None = None
    text: tuple[str, ...] = attrs.field(default=(), converter=as_names)
    ignore: tuple[str, ...] = attrs.field(default=(), converter=as_names)
    keep: tuple[str, ...] = attrs.field(default=(), converter=as_names)
    encoding: str = "utf-8"
    delimiter: str | None = attrs.field(default=None, converter=_delimiter)
    header: bool | None = None
    decimal: str | None = None
    date_order: str | None = None
    sheet: str | None = None
    variable: tuple[str, ...] = attrs.field(default=(), converter=as_names)
    index_base: int | None = None

    remedies: ClassVar[Mapping[str, str]] = {
        "text": "pass --text",
        "ignore": "leave it out with --ignore",
        "keep": "--keep uses it",
        "decimal": "name the decimal mark with --decimal",
        "date_order": "name it with --date-order",
    }
    """How a message tells the user to give each option."""

    def __attrs_post_init__(self) -> None:
        check_conventions(self.decimal, self.date_order)
        if self.index_base not in (None, 0, 1):
            raise ValueError(f"the index base must be 0 or 1, not {self.index_base!r}")


class FrameOptions(Options):
    """A table in Python says through its types what a file needs options for."""

    remedies: ClassVar[Mapping[str, str]] = {
        "text": "give it the type 'category'",
        "ignore": "drop it",
        "keep": "preprocessor(keep=[...]) uses it",
        "decimal": "convert the column to numbers",
        "date_order": "convert the column with pandas.to_datetime",
    }
