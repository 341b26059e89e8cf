"""Stratified folds that keep the copies of a row together."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from multitwin.model_selection.duplicates import Samples, group_copies
from multitwin.runtime.arrays import Flags, Floats, Ints

type TrainTest = tuple[Ints, Ints]


def split_rows(X: Any, y: Any, fold_count: int, seed: int | None = None) -> list[TrainTest]:
    """Up to `fold_count` splits. With few equal rows they are `StratifiedKFold`'s.

    A `seed` shuffles the rows. A class with one distinct row is never tested, so there may be no
    split at all.
    """
    codes = np.unique(y, return_inverse=True)[1]
    return [
        (np.flatnonzero(~is_test), np.flatnonzero(is_test))
        for is_test in _make_test_masks(group_copies(X, codes), codes, fold_count, seed)
    ]


def split_weights(
    X: Any, y: Ints, counts: Floats, fold_count: int, seed: int
) -> Iterator[tuple[Floats, Floats]]:
    """`split_rows` for rows that occur `counts` times: each one's training and test fractions."""
    samples = group_copies(X, y, counts)
    for is_test in _make_test_masks(samples, y[samples.rows], fold_count, seed):
        test = np.bincount(samples.rows, samples.fractions * is_test)
        yield np.bincount(samples.rows, samples.fractions * ~is_test), test


def split_groups(y: Any, groups: Any, fold_count: int) -> list[TrainTest]:
    """Stratified splits that keep each of a user's `groups` together."""
    _, codes, class_sizes = np.unique(y, return_inverse=True, return_counts=True)
    group_count = len(np.unique(groups))
    if group_count < 2:
        raise ValueError("Cross-validation with groups needs at least two groups.")
    if class_sizes.max() < 2:
        return []
    splitter = StratifiedGroupKFold(min(fold_count, group_count, int(class_sizes.max())))
    return [(train, test) for train, test in splitter.split(codes, codes, groups) if len(test)]


def split_except_singletons(splitter: Any, y: Any) -> list[TrainTest]:
    """A stratified splitter's splits, where a class's only row is always trained on."""
    _, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
    singletons, others = np.flatnonzero(sizes[codes] == 1), np.flatnonzero(sizes[codes] > 1)
    splits = splitter.split(others, codes[others])
    return [(np.concatenate([others[train], singletons]), others[test]) for train, test in splits]


def add_unlabelled_rows(
    splits: list[TrainTest], known: Flags, groups: Any = None
) -> list[TrainTest]:
    """From splits of the `known` rows. Each trains on the others, unless it tests their group."""
    labelled, others = np.flatnonzero(known), np.flatnonzero(~known)
    if not len(others):
        return splits

    def select_unlabelled(test: Ints) -> Ints:
        if groups is None:
            return others
        return others[~np.isin(np.asarray(groups)[others], np.asarray(groups)[test])]

    return [
        (np.union1d(labelled[a], select_unlabelled(labelled[b])), labelled[b]) for a, b in splits
    ]


def count_testing_folds(splits: list[TrainTest], y: Any) -> dict[Any, int]:
    """For each class, the number of splits that test it."""
    classes = np.unique(y)
    counts = sum((np.isin(classes, y[test]) for _, test in splits), np.zeros(len(classes), int))
    return dict(zip(classes.tolist(), counts.tolist(), strict=True))


def _make_test_masks(
    samples: Samples, y: Ints, fold_count: int, seed: int | None
) -> Iterator[Flags]:
    """`y` has each sample's class index. Every fold trains on every class."""
    if seed is None and samples.has_collisions:
        seed = 0  # In a sorted file, consecutive folds would each take whole patterns.
    class_sizes = np.bincount(y)
    # A group is stratified by its rarest class, and groups keep the order of their rows.
    by_rarity = class_sizes[y].argsort(kind="stable")
    representatives = np.sort(by_rarity[np.unique(samples.groups[by_rarity], return_index=True)[1]])
    strata, groups = y[representatives], samples.groups[representatives]
    if (max_stratum_size := int(np.bincount(strata).max())) < 2:
        return
    fold_count = min(fold_count, max_stratum_size)
    splitter = StratifiedKFold(fold_count, shuffle=seed is not None, random_state=seed)
    # scikit-learn warns of small classes without naming them, which the callers do.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        splits = split_except_singletons(splitter, strata)
    for _, test in splits:
        is_test = np.isin(samples.groups, groups[test])
        is_class_lost = np.bincount(y, is_test) == class_sizes
        is_test &= ~np.isin(samples.groups, samples.groups[is_class_lost[y]])
        if is_test.any():
            yield is_test
