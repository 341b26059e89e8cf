"""What a column holds, and whether a model can learn anything from it."""

import re
from collections.abc import Mapping
from itertools import islice

import numpy as np

from multitwin.files.dates import looks_like_a_date
from multitwin.files.numbers import is_missing, is_number, is_numeric
from multitwin.files.table import Column, Kind

# Dates are all alike, so this many different cells show whether a column has them.
_CELLS_TO_TELL_DATES = 1_000
# Scales such as 2, 3, 4, 5more are short, and their words are no rare slips.
_MOST_GRADES = 20
_LEAST_SHARE_OF_A_GRADE = 0.01
_FAILED_NUMBER = re.compile(r"[+-]?inf(inity)?|#.*|[.\-–]+", re.IGNORECASE)
# With fewer rows than this, real values may happen never to repeat.
_ROWS_TO_TELL_AN_ID = 20
# A counter still fills this fraction of its range in the training rows of three folds.
_LEAST_FILL_OF_A_COUNTER = 0.6
# A column that is named as an ID may have a few slips.
_LEAST_DIFFERENT_SHARE_OF_AN_ID = 0.9
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|no\.?|nr\.?)|idx|index|#|unnamed: 0|(row|serial)[\W_]?(id|names|number)?)"
    r"|.*[a-z]I[dD]"
)
# Above this count, numbers are plausible class labels only if they enumerate the classes.
MAX_ARBITRARY_CLASSES = 10


def kind_of(column: Column) -> Kind:
    """What its source declares, or else what its cells show."""
    if column.kind:
        return column.kind
    if column.plain_numbers is not None:
        return Kind.NUMBER
    counts = {cell: n for cell, n in column.distinct.counts().items() if not is_missing(cell)}
    if not counts:
        return Kind.NUMBER
    sample = list(islice(counts, _CELLS_TO_TELL_DATES))
    if 2 * sum(map(looks_like_a_date, sample)) > len(sample):
        return Kind.DATE
    return Kind.NUMBER if is_numeric(counts) and not _are_grades(counts) else Kind.TEXT


def _are_grades(counts: Mapping[str, int]) -> bool:
    """Whether a few values recur throughout, with words among them."""
    if len(counts) > _MOST_GRADES:
        return False
    words = {cell: count for cell, count in counts.items() if not is_number(cell)}
    if len(words) in (0, len(counts)) or any(map(_FAILED_NUMBER.fullmatch, words)):
        return False
    enough = max(2, _LEAST_SHARE_OF_A_GRADE * sum(counts.values()))
    recurring = sum(count > 1 for count in counts.values())
    return min(words.values()) >= enough and 2 * recurring > len(counts)


def categories(column: Column) -> list[str]:
    return [cell for cell in column.distinct.spellings.tolist() if cell not in column.gaps]


def is_empty(column: Column, kind: Kind) -> bool:
    if kind is Kind.TEXT:
        return not categories(column)
    if (numbers := column.plain_numbers) is not None:
        return bool(np.isnan(numbers).all())
    if (dates := column.stored_dates) is not None:
        return bool(np.isnat(dates).all())
    return all(map(is_missing, column.distinct.spellings))


def is_text_id(column: Column) -> bool:
    filled = [n for cell, n in column.distinct.counts().items() if cell not in column.gaps]
    return len(filled) >= _ROWS_TO_TELL_AN_ID and max(filled) == 1


def is_row_counter(column: Column) -> bool:
    """Distinct integers that are named as an ID, or are monotonic and close together."""
    if (numbers := column.plain_numbers) is None:
        return False
    rows, present = len(numbers), numbers[~np.isnan(numbers)]
    if len(present) < 2 or (present != np.floor(present)).any():
        return False
    if _ID_NAME.fullmatch(column.name):
        return len(np.unique(present)) >= _LEAST_DIFFERENT_SHARE_OF_AN_ID * rows
    span = float(present.max()) - float(present.min()) + 1
    is_monotonic = bool((numbers[1:] > numbers[:-1]).all() or (numbers[1:] < numbers[:-1]).all())
    return is_monotonic and rows >= max(_ROWS_TO_TELL_AN_ID, _LEAST_FILL_OF_A_COUNTER * span)


def has_class_values(column: Column) -> bool:
    """Whether the values are plausible class labels: repeated text or integers."""
    count = len(categories(column))
    if (numbers := column.plain_numbers) is None:
        return count <= MAX_ARBITRARY_CLASSES or repeats(len(column.cells), count)
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if count < 2 or not len(values) or (values % 1).any():
        return False
    is_enumeration = values[0] in (0, 1) and values[-1] == values[0] + len(values) - 1
    if count <= MAX_ARBITRARY_CLASSES:
        return is_enumeration or repeats(len(numbers), count)
    return bool(is_enumeration and counts.min() > 1)


def has_numbers(column: Column) -> bool:
    return is_numeric(column.distinct.counts())


def repeats(rows: int, different: int) -> bool:
    """Whether values repeat enough for one that never does to be a surprise."""
    return rows >= 3 * max(different, 1)
