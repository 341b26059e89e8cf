"""The one rule by which a label in an option or a test file names a class.

An equal label is that class. Otherwise it is the only class with the same numeric value, or with
the same text apart from letter case and spacing. So 1, "+1", "1.0" and "True" match each other.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np
from numpy.typing import NDArray

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.ASCII)
_BOOLEAN_VALUES = {"false": "0", "true": "1"}


def match_labels(labels: Iterable[Any], classes: Iterable[Any]) -> list[Any]:
    """Each label as `classes` spells it, or unchanged if it matches no class or several."""
    exact = {label: label for label in classes}
    spellings = group_spellings(exact)

    def match_label(label: Any) -> Any:
        if label in exact:
            return exact[label]
        candidates = spellings.get(normalize_label(label), ())
        return candidates[0] if len(candidates) == 1 else label

    return list(map(match_label, labels))


def has_label(y: NDArray[Any], unlabelled: Any) -> NDArray[np.bool_]:
    """Which rows do not have the marker `unlabelled`, which None turns off.

    Every spelling of a numeric marker counts, since files and NumPy make text of −1 among words.
    """
    if unlabelled is None:
        return np.ones(len(y), bool)
    labels, marker = y.tolist(), normalize_label(unlabelled)
    markers = group_spellings(set(labels)).get(marker, [])
    if isinstance(marker, str) and unlabelled in markers:
        markers = [unlabelled]
    return np.array([label not in markers for label in labels], bool)


def normalize_label(label: Any) -> Decimal | str:
    """What all the spellings of a label have in common."""
    text = " ".join(str(label).casefold().split())
    text = _BOOLEAN_VALUES.get(text, text)
    if _NUMBER.fullmatch(text):
        with suppress(InvalidOperation):  # An exponent of twenty digits.
            return Decimal(text.replace(",", "."))
    return text


def group_spellings[Label: Hashable](labels: Iterable[Label]) -> dict[Decimal | str, list[Label]]:
    spellings = defaultdict(list)
    for label in labels:
        spellings[normalize_label(label)].append(label)
    return spellings
