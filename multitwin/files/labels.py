"""Checks a training file's class labels, and matches a test file's to them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from multitwin.files.numbers import is_plain_number
from multitwin.files.table import listed
from multitwin.labels import group_spellings, match_labels, normalize_label

# A few fractions can be names, such as versions 1.1 and 1.2; more are measurements.
_MOST_FRACTIONAL_CLASSES = 10
_NOTES_SHOWN = 5
_MISSING_LABELS = "", "?"


def check_labels(
    labels: NDArray[Any], row_numbers: Sequence[int], where: str, marker: object
) -> list[str]:
    """Refuse missing labels and measurements, and return notes on labels that look alike."""
    if marker != "" and (labels == "").any():
        row = row_numbers[int((labels == "").argmax())]
        raise ValueError(
            f"row {row} has no label in {where}; give it one, delete the row, or pass "
            "--set unlabelled=? to fit"
        )
    classes = sorted(set(labels))
    numbers = [value for value in map(normalize_label, classes) if isinstance(value, Decimal)]
    fractions = any(value != value.to_integral_value() for value in numbers)
    if fractions and len(numbers) > max(_MOST_FRACTIONAL_CLASSES, len(classes) / 2):
        raise ValueError(
            f"{where} holds continuous values ({listed(classes, 3)}), not classes; "
            "name the column of labels with --target"
        )
    alike = [group for group in group_spellings(classes).values() if len(group) > 1]
    return [
        f"the labels {listed(each)} count as different classes" for each in alike[:_NOTES_SHOWN]
    ]


def one_spelling_a_number(labels: Sequence[str]) -> NDArray[Any]:
    """For formats whose labels are numbers: +1, 1 and 1.0 all become whichever comes first."""
    groups = group_spellings(filter(is_plain_number, dict.fromkeys(labels)))
    first = {label: group[0] for group in groups.values() for label in group}
    return np.array([first.get(label, label) for label in labels], dtype=object)


def respell_labels(labels: NDArray[Any], classes: Iterable[str]) -> tuple[NDArray[Any], list[str]]:
    """The labels as `classes` spells them, and a note on those that changed."""
    distinct = sorted(set(labels))
    pairs = zip(distinct, match_labels(distinct, classes), strict=True)
    if not (respelled := {label: match for label, match in pairs if label != match}):
        return labels, []
    note = f"took the label(s) {listed([*respelled])} for {listed([*respelled.values()])}"
    return np.array([respelled.get(label, label) for label in labels], dtype=object), [note]


def mark_unlabelled(labels: NDArray[Any], marker: object) -> NDArray[Any]:
    """Given "?" or "" as the `marker`, every missing label becomes it."""
    if marker not in _MISSING_LABELS:
        return labels
    return np.where(np.isin(labels, _MISSING_LABELS), np.array(marker, object), labels)


def unseen_labels(labels: Iterable[Any], classes: Iterable[Any]) -> list[str]:
    """A note on the test labels that are no class, if there are any."""
    known = {*classes, ""}
    unseen = Counter(str(label) for label in labels if label not in known)
    if not unseen:
        return []
    return [
        f"{unseen.total():,} row(s) count as wrong, since training never saw their labels: "
        + listed(sorted(unseen))
    ]
