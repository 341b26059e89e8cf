"""The score that `fit` reports."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from multitwin.cli.terminal import counted
from multitwin.estimators.pipelines import unlabelled_in
from multitwin.files import Dataset
from multitwin.files.encoding import ignore_unseen_text
from multitwin.files.table import listed
from multitwin.labels import has_label
from multitwin.model_selection.splits import add_unlabelled_rows, count_testing_folds, split_rows


def cross_validate(
    model: Any, dataset: Dataset, folds: int, seed: int, show: Callable[[str], None]
) -> list[str]:
    """Refit the whole model, with its preprocessing and tuning, on each fold, and report."""
    X, y, weights = dataset.X, dataset.y, dataset.weights
    known = has_label(y, unlabelled_in(model))
    splits = split_rows(_safe_indexing(X, known), y[known], folds, seed)
    if not splits:
        return ["No cross-validated score: every class has one row, or copies of one."]
    fold_counts = count_testing_folds(splits, y[known])
    splits = add_unlabelled_rows(splits, known)
    folds = len(splits)
    tested, right = np.zeros((2, len(y)), dtype=bool)
    for fold, (train, test) in enumerate(splits, start=1):
        show(f"Cross-validating, fold {fold} of {folds}")
        tested[test] = True
        with warnings.catch_warnings():
            # The tuner would name the small classes again in each fold.
            warnings.filterwarnings("ignore", message=".*fewer rows than cv")
            ignore_unseen_text()
            own = None if weights is None else weights[train]
            fitted = clone(model).fit(
                _safe_indexing(X, train), y[train], classify__sample_weight=own
            )
            right[test] = fitted.predict(_safe_indexing(X, test)) == y[test]
    balanced = np.mean([right[y == label].mean() for label in np.unique(y[tested])])
    return [
        f"Cross-validated accuracy: {right[tested].mean():.1%} "
        f"(mean over classes {balanced:.1%}; {folds} stratified folds)",
        *_describe_small_classes(fold_counts, folds),
    ]


def _describe_small_classes(fold_counts: dict[Any, int], folds: int) -> Iterator[str]:
    if single := [label for label, count in fold_counts.items() if not count]:
        yield f"  Always trained on and never tested, having one distinct row: {listed(single)}"
    if few := [label for label, count in fold_counts.items() if 0 < count < folds]:
        yield f"  Tested in only some folds, having under {counted(folds, 'row')}: {listed(few)}"
