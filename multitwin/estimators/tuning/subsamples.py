"""Smaller versions of a search's folds, each within the next."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from multitwin.model_selection.splits import TrainTest
from multitwin.runtime.arrays import Ints

LEAST_ROWS = 1000
"""Fewer would favour smooth models and simple metrics that more rows do not."""
_GROWTH = 3
"""A stage's fits then cost about a ninth of the next one's."""


def growing_splits(
    splits: Sequence[TrainTest], labels: Any, seed: int
) -> Iterator[Sequence[TrainTest]]:
    """Ends with the splits as they are, which is all there is for few rows."""
    divisor = 1
    while max(len(train) for train, _ in splits) >= divisor * _GROWTH * LEAST_ROWS:
        divisor *= _GROWTH
    order = np.random.default_rng(seed).random(len(labels))
    _, codes = np.unique(labels, return_inverse=True)
    while divisor > 1:
        yield [_subsample(split, divisor, codes, order) for split in splits]
        divisor //= _GROWTH
    yield splits


def _subsample(split: TrainTest, divisor: int, codes: Ints, order: Any) -> TrainTest:
    """Test rows cost less than training rows, so as many of them stay."""
    train, test = split
    train = _stratified(train, 1 / divisor, codes, order)
    return train, _stratified(test, len(train) / len(test), codes, order)


def _stratified(rows: Ints, share: float, codes: Ints, order: Any) -> Ints:
    """That share of each class, rounded up: those that come first in `order`."""
    by_class = np.lexsort((order[rows], codes[rows]))
    classes = codes[rows[by_class]]
    places = np.arange(len(rows)) - classes.searchsorted(classes)
    kept: Ints = rows[np.sort(by_class[places < share * np.bincount(classes)[classes]])]
    return kept
