"""Keeps users' text from running as a formula in the files that multitwin writes."""

from multitwin.files.numbers import is_plain_number

_OPENERS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")


def as_text(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would run. -1 and +1 are only numbers."""
    runs = cell.startswith(_OPENERS) and not is_plain_number(cell)
    return f"'{cell}" if runs else cell


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if as_text(cell[1:]) == cell else cell
