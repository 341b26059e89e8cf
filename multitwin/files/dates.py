"""Dates as people write them, with or without a time of day."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from multitwin.files.numbers import is_missing
from multitwin.files.options import DATE_ORDERS, Options
from multitwin.files.table import Column

type Dates = NDArray[np.datetime64]

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = "|".join(
    [
        r"\d{4}[-/.]\d\d?[-/.]\d\d?",
        r"\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}",
        rf"\d\d?[-/ ]?{_MONTH}[-/, ]{{0,2}}(?:\d\d){{1,2}}",
        rf"{_MONTH}[- ]\d\d?[-, ]{{1,2}}\d{{4}}",
    ]
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?))?"
_DATE = re.compile(rf"^(?:[a-z]{{3,9}}, )?({_DAY})(?:(?:t|,? +)({_TIME}))?\Z", re.IGNORECASE)
# A number, or the first three letters of a month.
_FIELD = re.compile(r"(\d+|[a-z]{3})(?:(?<=[a-z])[a-z]*)?", re.IGNORECASE)

# Left to infer a format, pandas swaps day and month wherever one order fails.
_SURE_FORMATS = ("%Y %m %d", "%d %b %Y", "%d %b %y", "%b %d %Y")
_FORMATS = {
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "ymd": ("%y %m %d",),
}
_ANY_DAY = "2000-01-01"


def looks_like_a_date(cell: str) -> bool:
    return _DATE.fullmatch(cell) is not None


def in_utc(values: Any, form: str | None = None) -> Dates:
    """NaT for a text that does not have the form."""
    moments = pd.to_datetime(values, format=form, errors="coerce", utc=True)
    return np.asarray(moments.tz_localize(None), "M8[us]")


def read_dates(
    columns: Sequence[Column], options: Options, expected: str | None
) -> tuple[dict[str, Dates], str | None, list[str]]:
    """Each column's dates in UTC, the order of day and month if it is known, and notes.

    The `expected` order settles a doubt, and gives way to what the cells prove.
    """
    dates = {column.name: found for column in columns if (found := column.stored_dates) is not None}
    spelled = [column for column in columns if column.name not in dates]
    if not spelled:
        return dates, expected, []
    orders = [options.date_order] if options.date_order else [expected or "dmy", *DATE_ORDERS]
    readings = [_parse_dates(column, orders) for column in spelled]
    order, *rivals = _select_orders(readings)
    notes = []
    for column, reading in zip(spelled, readings, strict=True):
        found = dates[column.name] = reading[order]
        present = ~column.map_cells(is_missing)
        if (faulty := present & np.isnat(found)).any():
            raise ValueError(
                f"{column.locate(int(faulty.argmax()))} is not a date like the others; correct it, "
                f"or, to train on the column as categories, {options.remedies['text']}"
            )
        is_guessed = present & column.map_cells(_has_short_year)
        for rival in rivals:
            if (differs := present & (found != reading[rival])).any():
                if order != expected:
                    raise ValueError(
                        f"{column.locate(int(differs.argmax()))} could be in the order {order} or "
                        f"{rival}; {options.remedies['date_order']}"
                    )
                is_guessed = differs
        if is_guessed[row := int(is_guessed.argmax())]:
            notes.append(f"{column.locate(row)} is read as {found[row].astype('M8[D]')}")
    if expected and order != expected:
        notes.append(f"its dates are in the order {order}, where {expected} was expected")
    return dates, expected if rivals else order, notes


def _select_orders(readings: Sequence[dict[str, Dates]]) -> list[str]:
    """The orders that leave the fewest invalid dates in all columns, the likeliest first."""
    dates = pd.concat(map(pd.DataFrame, readings))
    counts, spans = dates.count(), dates.max() - dates.min()
    first, *rivals = counts.index[counts == counts.max()]
    # Most dates such as 13/02/20 can be read year first too, but are then strewn over decades.
    return [first, *(each for each in rivals if each != "ymd" or not spans[each] >= spans[first])]


def _parse_dates(column: Column, orders: Sequence[str]) -> dict[str, Dates]:
    """The column under each order. Days and times are parsed apart, as each has few values."""
    codes, spellings = column.distinct
    parts = pd.Series(spellings, dtype=object).str.extract(_DATE).fillna({0: "", 1: "00:00"})
    (day_codes, days), (time_codes, times) = pd.factorize(parts[0]), pd.factorize(parts[1])
    offsets = in_utc(f"{_ANY_DAY} " + times.str.upper(), "mixed") - np.datetime64(_ANY_DAY)
    fields = days.str.findall(_FIELD).str.join(" ")
    readings = {}
    for order in dict.fromkeys(orders):
        dates = np.full(len(days), np.datetime64("NaT", "us"))
        for form in (*_SURE_FORMATS, *_FORMATS[order]):
            dates[np.isnat(dates)] = in_utc(fields[np.isnat(dates)], form)
        readings[order] = (dates[day_codes] + offsets[time_codes])[codes]
    return readings


def _has_short_year(cell: str) -> bool:
    return (match := _DATE.match(cell)) is not None and not re.search(r"\d{4}", match[1])
