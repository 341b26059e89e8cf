"""From a search's `cv` to its splits."""

import warnings
from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, check_consistent_length

from multitwin.estimators.tuning.folds import Fold, Task
from multitwin.labels import has_label
from multitwin.model_selection.splits import (
    TrainTest,
    add_unlabelled_rows,
    count_testing_folds,
    split_groups,
    split_rows,
)
from multitwin.runtime.arrays import Flags, Ints

DEFAULT_FOLD_COUNT = 5


def make_splits(cv: Any, task: Task, base: Any) -> list[TrainTest]:
    """Less the splits that no candidate could be scored on. Only labelled rows are tested."""
    cv = DEFAULT_FOLD_COUNT if cv is None else cv
    is_labelled = has_label(task.labels, task.unlabelled)
    if isinstance(cv, Integral):
        splits = _make_stratified_splits(int(cv), task, is_labelled)
    else:
        indices, splits = np.arange(len(task.labels)), []
        for split in check_cv(cv).split(task.X, task.y, **task.routed.split):
            train, test = (_safe_indexing(indices, rows) for rows in split)  # Perhaps masks.
            splits.append((train, test[is_labelled[test]]))
    weights = task.routed.score.get("sample_weight")
    is_scored = is_labelled if weights is None else is_labelled & (np.asarray(weights) != 0)
    splits = [(train, test) for train, test in splits if is_scored[test].any()]
    if not splits:
        raise ValueError("cv gave no split with a row to test.")
    usable = [split for split in splits if _count_classes(task, split[0], is_labelled) > 1]
    if not usable:
        raise ValueError("cv gave no split whose training rows have at least two classes.")
    if not task.is_accuracy:
        usable = _drop_unscorable(usable, task, base, is_labelled)
    if len(usable) < len(splits):
        warnings.warn(
            f"{len(splits) - len(usable)} of {len(splits)} splits are left out, since their "
            "training or test rows have too few classes to be scored.",
            stacklevel=3,
        )
    return usable


def _count_classes(task: Task, rows: Ints, is_labelled: Flags) -> int:
    return len(set(task.labels[rows[is_labelled[rows]]].tolist()))


def _drop_unscorable(
    splits: list[TrainTest], task: Task, base: Any, is_labelled: Flags
) -> list[TrainTest]:
    """A score such as ROC AUC is undefined on test rows that lack a class. Only a call shows it."""
    class_counts = [_count_classes(task, test, is_labelled) for _, test in splits]
    max_class_count = max(class_counts)

    def is_scorable(split: TrainTest, class_count: int) -> bool:
        fold = Fold(task, split, budget=0, revisits=False)
        with suppress(ValueError, UserWarning), warnings.catch_warnings(action="ignore"):
            if class_count == 1:  # Precision and recall then warn, and return 0.
                warnings.filterwarnings("error", category=UndefinedMetricWarning)
                warnings.filterwarnings("error", "No positive class found")
            return not np.isnan(fold.score(base, None, None).score)
        return False

    pairs = zip(splits, class_counts, strict=True)
    return [
        split for split, count in pairs if count == max_class_count or is_scorable(split, count)
    ]


def _make_stratified_splits(fold_count: int, task: Task, is_labelled: Flags) -> list[TrainTest]:
    groups, y = task.routed.split.get("groups"), task.labels[is_labelled]
    if groups is not None:
        check_consistent_length(is_labelled, groups)
        splits = split_groups(y, np.asarray(groups)[is_labelled], fold_count)
    else:
        splits = split_rows(_safe_indexing(task.X, np.flatnonzero(is_labelled)), y, fold_count)
    if not splits:
        raise ValueError("Cross-validation needs a class with at least two rows that differ.")
    small = [label for label, count in count_testing_folds(splits, y).items() if count < fold_count]
    if small and groups is None:
        warnings.warn(
            f"The classes {small[:10]} have fewer rows than cv={fold_count}, not counting copies. "
            f"All {len(splits)} folds train on them, and only some test them.",
            stacklevel=4,
        )
    return add_unlabelled_rows(splits, is_labelled, groups)
