"""Chooses the labels and the features of a training table."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from multitwin.files import kinds, limits
from multitwin.files.dataset import Layout
from multitwin.files.options import Options
from multitwin.files.table import Column, Kind, Table, listed

_LABEL_NAME = re.compile(
    r"(?:(?:class|label|target)(?:e?s)?[\W_]?){1,2}(?:name|id|code|value)?", re.IGNORECASE
)
# These vouch for the last column, but are too often features to cast doubt on it.
_WEAK_LABEL_NAMES = ("y", "outcome")


def choose_target(table: Table, options: Options) -> str:
    if len(table.columns) < 2:
        raise ValueError(
            "it has one column, and training needs features and labels; name what separates its "
            "cells with --delimiter"
        )
    if options.target:
        return table.named(options.target)
    if len(table.targets) > 1:
        raise ValueError(
            f"it declares {len(table.targets)} outputs ({listed(table.targets)}), and a classifier "
            "predicts one; choose it with --target"
        )
    if table.targets:
        return table.targets[0]
    ignored = {table.named(name) for name in options.ignore} | table.unused
    names = [name for name in table.names if name not in ignored]
    # Without a header, an empty last column is only a separator at the end of each row.
    while names and not table.has_header and not kinds.categories(table[names[-1]]):
        names.pop()
    if not names:
        raise ValueError("it has no column left for the labels")
    last = table[names.pop()]
    if not (_LABEL_NAME.fullmatch(last.name) or last.name.lower() in _WEAK_LABEL_NAMES):
        _check_last(table, last, names)
    return last.name


def _check_last(table: Table, last: Column, others: Sequence[str]) -> None:
    """Only custom says that the last column has the labels, so stop at any sign that it has not."""
    advice = "name the column of labels with --target"
    suffix = f"or in the last, {last.name!r}; {advice}"
    for name in others:
        if _LABEL_NAME.fullmatch(name) or _is_a_response(table, name):
            raise ValueError(f"the labels could be in column {name!r}, by its name, {suffix}")
    if (kind := kinds.kind_of(last)) is Kind.DATE:
        raise ValueError(f"the last column, {last.name!r}, holds dates; {advice}")
    is_integer = last.plain_numbers is not None and not (last.plain_numbers % 1).any()
    if kinds.is_row_counter(last) or (kinds.is_text_id(last) and (is_integer or kind is Kind.TEXT)):
        raise ValueError(f"the last column, {last.name!r}, differs in every row; {advice}")
    columns = [*filter(None, [table.row_index]), *(table[name] for name in others)]
    first = next((column for column in columns if not kinds.is_row_counter(column)), None)
    if first and _has_leading_labels(table, first, columns[-1], last):
        raise ValueError(f"the labels could be in column {first.name!r}, by its values, {suffix}")


def _has_leading_labels(table: Table, first: Column, previous: Column, last: Column) -> bool:
    """Whether `first` resembles labels and `last`, which follows `previous`, a feature."""
    first_count, last_count = len(kinds.categories(first)), len(kinds.categories(last))
    is_repeated = first_count > 1 and kinds.repeats(len(first.cells), first_count)
    if not (is_repeated and kinds.has_class_values(first)):
        return False
    if first is table.row_index and first_count <= kinds.MAX_ARBITRARY_CLASSES:
        return True
    if table.has_header and last_count <= kinds.MAX_ARBITRARY_CLASSES:
        return False
    # Ratings and pixels resemble an enumeration of classes, but so does the column before them.
    first_range, previous_range, last_range = map(_get_range, (first, previous, last))
    is_signed = first_range == (-1, 1) and first_count == 2  # The twin SVM convention.
    is_feature = last_count > 2 and last_range and (last_range == previous_range or is_signed)
    return bool(is_feature and first_range != previous_range) or not kinds.has_class_values(last)


def _get_range(column: Column) -> tuple[float, float] | None:
    numbers = column.plain_numbers
    return None if numbers is None else (np.fmin.reduce(numbers), np.fmax.reduce(numbers))


def _is_a_response(table: Table, name: str) -> bool:
    """Whether it is the y of statistics, with repeating values, and not a coordinate."""
    if name.lower() != "y" or table.find("x"):
        return False
    codes, spellings = table[name].distinct
    return 2 * len(spellings) <= len(codes)


def choose_features(
    table: Table, target: str | None, options: Options, settled: Collection[str] = ()
) -> tuple[Layout, list[str]]:
    """Give each column its role, with notes. `settled` columns are used as their types say."""
    ignored = {table.named(name) for name in options.ignore}
    forced = {table.named(name) for name in options.text}
    kept = {table.named(name) for name in options.keep}
    chosen: dict[str, Kind] = {}
    notes = []
    for column in table.columns:
        if (name := column.name) == target or name in ignored:
            continue
        if name in settled:
            kind = column.kind or Kind.TEXT
        else:
            kind = Kind.TEXT if name in forced else kinds.kind_of(column)
            if name not in kept and (reason := _why_useless(table, column, kind, options)):
                notes.append(f"left out column {name!r}, {reason}")
                continue
            if name not in forced:
                notes += _how_it_is_read(column, kind, options)
        if kind is Kind.TEXT:
            _check_categories(column, options)
        chosen[name] = kind
    if not chosen:
        raise ValueError("; ".join(["it has no column to learn from", *notes]))
    layout = Layout(
        table.names,
        features=tuple(chosen),
        text=tuple(name for name in chosen if chosen[name] is Kind.TEXT),
        dates=tuple(name for name in chosen if chosen[name] is Kind.DATE),
        target=target,
        has_header=table.has_header,
        delimiter=table.delimiter,
    )
    return layout, notes


def _why_useless(table: Table, column: Column, kind: Kind, options: Options) -> str | None:
    if column.name in table.unused:
        return f"which the file does not declare as an input; {options.remedies['keep']}"
    if kinds.is_empty(column, kind):
        return "which has no values"
    if kind is Kind.TEXT and kinds.is_text_id(column):
        return "whose text differs in every row"
    if kind is Kind.NUMBER and kinds.is_row_counter(column):
        return f"which numbers the rows; {options.remedies['keep']}"
    return None


def _how_it_is_read(column: Column, kind: Kind, options: Options) -> list[str]:
    """A note where the user may have expected otherwise."""
    opening, as_text = f"column {column.name!r}", f"for categories, {options.remedies['text']}"
    if kind is Kind.DATE:
        return [f"{opening} holds dates, which become one numeric feature; {as_text}"]
    if column.kind is None and kind is Kind.NUMBER and column.is_stored_as_text:
        return [f"{opening} holds numbers as text, which are read as numbers; {as_text}"]
    if column.kind is None and kind is Kind.TEXT and kinds.has_numbers(column):
        shown = listed(kinds.categories(column), 5)
        return [f"{opening} mixes numbers and words ({shown}), which are all taken as categories"]
    return []


def _check_categories(column: Column, options: Options) -> None:
    if (count := len(kinds.categories(column))) > limits.MAX_CATEGORIES:
        raise ValueError(
            f"column {column.name!r} has {count:,} different texts, and the limit is "
            f"{limits.MAX_CATEGORIES:,}; {options.remedies['ignore']}"
        )
