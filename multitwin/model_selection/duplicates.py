"""Decides which equal rows are copies, and which are independent observations.

Copies, as from oversampling, must share a fold, or validation rewards memorization. Discrete
features also make equal rows by chance. Those must be split like any others, or validation sees
only unseen feature vectors, which new data will not have.

A *pattern* is a distinct feature vector, and a *pair* is a pattern and a label.
"""

from typing import Any, NamedTuple

import numpy as np

from multitwin.algebra.matrices import row_hashes
from multitwin.model_selection.hashing import encode_as_numbers, hash_column_blocks
from multitwin.runtime.arrays import Flags, Floats, Ints, Matrix

_NEGLIGIBLE_FRACTION = 0.02
"""So few repeated rows in each class hardly move a score, so the folds stay scikit-learn's."""
_MAX_UNIQUE_FRACTION = 0.25
"""The fraction of rows that occur once estimates the chance that a new row's pattern is unseen
(Good and Turing). Above this, unseen patterns are what validation should measure. A bootstrap
sample has 0.37."""
_MIN_COLLISION_PROBABILITY = 0.05
"""One-hot columns have about 1/e² or more, and continuous ones about 1/rows."""
_MIN_CONFLICT_FRACTION = 0.1
"""Copies share their label, so patterns with several labels prove chance collisions."""
_MIN_DOMINANT_FRACTION = 0.05
"""A pattern with several labels and this fraction of the rows would unbalance its fold."""
_MIN_TIES_AT_LOWEST_COUNT = 10
"""Under Poisson counts, so many patterns at the lowest count imply some at the one below it."""
_FEW_PATTERNS = 20
"""Up to this count, a common divisor or a collision probability says nothing."""
_MAX_SAMPLES_PER_ROW = 50
"""Bounds the memory for a row with a large count. Each of five folds still gets some of it."""


class Samples(NamedTuple):
    """The units that folds divide. A row with a count above 1 may be several."""

    rows: Ints
    fractions: Floats
    """Of the row's weight."""
    groups: Ints
    """Samples of one group are copies, and share a fold."""
    has_collisions: bool
    """Whether some pattern has several groups."""


def group_copies(X: Any, y: Ints, counts: Floats | None = None) -> Samples:
    """`y` holds class indices, and `counts` how often each row occurs, by default once."""
    numbers, rows = encode_as_numbers(X), np.arange(len(y))
    _, firsts, patterns = np.unique(row_hashes(numbers), return_index=True, return_inverse=True)
    if counts is None:
        counts, is_repeat = np.ones(len(y)), firsts[patterns] != rows
        if (np.bincount(y, is_repeat) <= _NEGLIGIBLE_FRACTION * np.bincount(y)).all():
            return Samples(rows, counts, rows, has_collisions=False)

    keys, pairs = np.unique(patterns * (y.max() + 1) + y, return_inverse=True)
    pair_patterns, pair_classes = np.divmod(keys, y.max() + 1)
    pair_counts = np.bincount(pairs, counts)
    copy_counts = _find_common_divisors(pair_counts, pair_classes)
    is_split = _find_collisions(
        numbers[firsts], pair_patterns, pair_classes, pair_counts / copy_counts
    )[patterns]

    sample_counts = np.where(is_split, counts // copy_counts[pairs], 1)
    sample_counts = sample_counts.clip(1, _MAX_SAMPLES_PER_ROW).astype(np.int64)
    rows = rows.repeat(sample_counts)
    # Within a pair, consecutive rows form one group until they have as many copies as the class.
    group_sizes = np.ceil(copy_counts[pairs] / counts).astype(np.int64)[rows]
    order = pairs[rows].argsort(kind="stable")
    starts = pairs[rows][order].searchsorted(pairs[rows])
    positions = starts + (order.argsort() - starts) // group_sizes * group_sizes
    groups = np.where(is_split[rows], len(firsts) + positions, patterns[rows])
    has_collisions = len(np.unique(groups)) > len(firsts)
    return Samples(rows, 1 / sample_counts[rows], groups, has_collisions)


def _find_common_divisors(pair_counts: Floats, pair_classes: Ints) -> Floats:
    """For each pair, how many times its whole class was repeated."""
    divisors = np.zeros(pair_classes.max() + 1, np.int64)
    np.gcd.at(divisors, pair_classes, pair_counts.astype(np.int64))
    overall = np.gcd.reduce(divisors) if len(pair_counts) > _FEW_PATTERNS else 1
    divisors = np.where(np.bincount(pair_classes) > _FEW_PATTERNS, divisors, overall)
    return divisors[pair_classes].astype(np.float64)


def _find_collisions(
    distinct_rows: Matrix, pair_patterns: Ints, pair_classes: Ints, pair_counts: Floats
) -> Flags:
    """For each pattern, whether chance explains its repetition."""
    counts, has_conflict = np.bincount(pair_patterns, pair_counts), np.bincount(pair_patterns) > 1
    is_collision: Flags = has_conflict & (counts >= _MIN_DOMINANT_FRACTION * counts.sum())
    is_collision &= counts > _FEW_PATTERNS
    # Oversampling leaves the class with the most patterns as it was.
    in_reference = pair_classes == np.bincount(pair_classes).argmax()
    unique_count = (counts[pair_patterns[in_reference]] == 1).sum()
    if unique_count > _MAX_UNIQUE_FRACTION * pair_counts[in_reference].sum():
        return is_collision
    probabilities = _estimate_collision_probabilities(hash_column_blocks(distinct_rows))
    is_likely = probabilities >= _MIN_COLLISION_PROBABILITY
    is_discrete = len(counts) <= min(_FEW_PATTERNS, counts.mean())
    is_discrete |= bool(has_conflict.mean() >= _MIN_CONFLICT_FRACTION)
    # Chance makes small counts ever rarer. If every row was copied, they stop abruptly.
    if counts.min() > 1 and (counts == counts.min()).sum() >= _MIN_TIES_AT_LOWEST_COUNT:
        return is_collision | (is_discrete & is_likely)
    return is_collision | is_discrete | is_likely


def _estimate_collision_probabilities(table: Ints) -> Floats:
    """For each distinct row, the chance that a match in its identifying columns is a full match.

    Those are the first columns, in order of cardinality, that tell it from every other row. The
    rest are taken to match independently. A product over all the columns would be far too small for
    dependent ones, as one-hot columns are.
    """
    codes = np.array([np.unique(column, return_inverse=True)[1] for column in table.T])
    codes = codes[(-codes.max(axis=1)).argsort(kind="stable")]
    order = np.lexsort(codes[::-1])
    first_differences = (np.diff(codes[:, order]) != 0).argmax(axis=0)
    depths = np.maximum(np.append(first_differences, 0), np.append(0, first_differences))
    match_rates = np.array([((np.bincount(column) / len(column)) ** 2).sum() for column in codes])
    by_depth = np.append(match_rates[:0:-1].cumprod()[::-1], 1.0)
    probabilities: Floats = by_depth[depths[order.argsort()]]
    if len(codes) > 1 and codes[1].any() and codes[0].max() + 1 == len(order) > _FEW_PATTERNS:
        probabilities[:] = 0  # The first column is continuous: no value recurs beside the others.
    return probabilities
