"""Finds what separates the cells of a text file."""

import re
from collections.abc import Iterable, Sequence
from itertools import dropwhile, islice
from statistics import mode

from multitwin.files.formats.text import lines
from multitwin.files.numbers import is_number
from multitwin.files.options import SPACES

COMMENT_SIGNS = ("#", "%")
QUOTED = r'"(?:[^"]++|"")*+"'

_PUNCTUATION = ",;|"
_NAMES = {",": "commas", ";": "semicolons", "|": "bars", "\t": "tabs", SPACES: "spaces"}
# Cells often hold spaces, and hardly ever tabs.
_PREFERENCE = {"\t": 1, SPACES: -1}
_QUOTED_CELL = re.compile(rf"(?<![^\s,;|]){QUOTED}")
# Widths are compared on this much of the file, and cells are examined in its top left corner.
_SAMPLE_CHARACTERS = 2**20
_CORNER = 50
# In fewer rows, names may happen not to repeat.
_ROWS_TO_TELL_A_MEASUREMENT = 20


def find_delimiter(text: str, *, spaces: bool) -> tuple[str, list[str]]:
    """The delimiter, with a note if another came close. `spaces` says whether they may be it."""
    sample = _sample(text)
    blank = "\t" if not spaces or _is_tabbed(sample) else SPACES
    splits = {each: _rows_of_one_width(sample, each) for each in (*_PUNCTUATION, blank)}
    punctuated = max(len(splits[each]) for each in _PUNCTUATION)
    # A title's spaces must not outvote the punctuation that splits the rows below it.
    spaced = splits.get(SPACES, [])
    if 2 * punctuated > len(spaced) and not _leaves_cells_whole(spaced, _PUNCTUATION):
        del spaced[punctuated:]
    most = max(map(len, splits.values()))
    rivals = [each for each in splits if len(splits[each]) == most]
    if not most or len(rivals) == 1:
        return rivals[0], []
    evidence = {each: _evidence(splits[each], each, rivals) for each in rivals}
    best, second, *_ = sorted(rivals, key=evidence.__getitem__, reverse=True)
    if evidence[best] == evidence[second]:
        raise ValueError(
            f"its cells could be separated by {_NAMES[best]} or by {_NAMES[second]}; "
            f"pass --delimiter {best!r} or --delimiter {second!r}"
        )
    if evidence[best][0]:  # It leaves every cell whole.
        return best, []
    return best, [f"split its rows at {_NAMES[best]}, not at {_NAMES[second]}; see --delimiter"]


def _sample(text: str) -> list[str]:
    """The opening lines that are not empty, with each quoted cell cut down to one letter."""
    sample = list(lines(_QUOTED_CELL.sub("q", text[:_SAMPLE_CHARACTERS])))
    if len(text) > _SAMPLE_CHARACTERS and len(sample) > 1:
        sample.pop()  # It is cut short.
    filled = [line for line in sample if line.strip()]
    return list(dropwhile(lambda line: line.startswith(COMMENT_SIGNS), filled)) or filled


def _is_tabbed(sample: Sequence[str]) -> bool:
    """Whether each single tab ends a cell, rather than any run of spaces and tabs."""
    tabbed = [at for at, line in enumerate(sample) if "\t" in line]
    if 2 * len(tabbed) <= len(sample):
        return False
    # Above the first tab stands a title or, if that line is data, a header.
    start = tabbed[0]
    if start and any(map(is_number, sample[start].split()[:_CORNER])):
        start -= 1
    table = sample[start:]
    if len({len(line.split()) for line in table}) > 1:
        return True
    if len({line.count("\t") for line in table}) > 1:
        return False
    cells = _corner(line.split("\t") for line in table)
    # Unlike the name "1.6 Diesel", a measurement before a label differs from row to row.
    measured = {cell for cell in cells if re.match(r"-?\d*\.\d+ +\S", cell)}
    are_measured = 2 * len(measured) > min(len(table), _CORNER) >= _ROWS_TO_TELL_A_MEASUREMENT
    return not (are_measured or any(map(_opens_with_two_numbers, cells)))


def _rows_of_one_width(sample: Sequence[str], delimiter: str) -> list[list[str]]:
    rows = [line.split(None if delimiter == SPACES else delimiter) for line in sample]
    commonest = mode([len(row) for row in rows if len(row) > 1] or [0])
    return [row for row in rows if len(row) == commonest]


def _evidence(rows: Sequence[list[str]], delimiter: str, rivals: Sequence[str]) -> tuple[int, ...]:
    """The sort key for delimiters that split equally many rows."""
    # Names may hold anything, such as "Length, cm".
    is_whole = _leaves_cells_whole(rows[1:] or rows, set(rivals) - {delimiter})
    return is_whole, any(map(is_number, _corner(rows))), _PREFERENCE.get(delimiter, 0)


def _leaves_cells_whole(rows: Sequence[list[str]], others: Iterable[str]) -> bool:
    """Whether no cell looks like several, parted by one of the other delimiters."""
    texts = [cell for cell in _corner(rows) if cell.endswith(",") or not is_number(cell)]
    return not any(
        _opens_with_two_numbers(cell) if other == SPACES else other in cell
        for other in others
        for cell in texts
    )


def _opens_with_two_numbers(cell: str) -> bool:
    numbers = [word for word in cell.split(maxsplit=2)[:2] if word[-1] != "," and is_number(word)]
    return len(numbers) == 2 and not is_number(cell)


def _corner(rows: Iterable[list[str]]) -> list[str]:
    return [cell.strip() for row in islice(rows, _CORNER) for cell in row[:_CORNER]]
