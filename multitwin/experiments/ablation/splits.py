"""The splits that all the models of an ablation share."""

import warnings
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import attrs
import numpy as np
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedShuffleSplit, check_cv

from multitwin.experiments.ablation.data import StudySet
from multitwin.model_selection.splits import TrainTest, split_except_singletons

HOLD_OUTS = 5


@attrs.frozen
class Protocol:
    """How to split a data set that brings no split of its own."""

    cv: Any
    repeats: int | None = attrs.field(validator=attrs.validators.optional(attrs.validators.ge(1)))
    test_size: float
    seed: int

    def splits(self, data: StudySet) -> list[TrainTest]:
        if data.given_split is not None:
            return [data.given_split]
        try:
            return [_disjoint(train, test) for train, test in self._draw(data)]
        except ValueError as error:
            raise ValueError(f"Data set {data.name!r} cannot be split: {error}") from error

    def described(self, data: StudySet) -> str:
        """For a caption."""
        if data.given_split is not None:
            return "a given test set"
        if self.cv is None:
            is_share = isinstance(self.test_size, float)
            tested = f"{100 * self.test_size:g}% of the" if is_share else self.test_size
            return f"stratified hold-outs of {tested} rows"
        if isinstance(self.cv, Integral):
            return f"stratified {self.cv}-fold cross-validation"
        is_splitter = hasattr(self.cv, "split")
        return f"drawn by {type(self.cv).__name__}" if is_splitter else "given in advance"

    def _draw(self, data: StudySet) -> Iterable[TrainTest]:
        if self.cv is None:
            splitter = StratifiedShuffleSplit(
                self.repeats or HOLD_OUTS, test_size=self.test_size, random_state=self.seed
            )
        elif isinstance(self.cv, Integral):
            splitter = RepeatedStratifiedKFold(
                n_splits=self.cv, n_repeats=self.repeats or 1, random_state=self.seed
            )
        elif self.repeats is None:
            return list(check_cv(self.cv).split(data.X, data.y))
        else:
            raise ValueError("repeats applies to hold-outs and to cv=k, not to a given splitter.")
        _check_lone_rows(data)
        return split_except_singletons(splitter, data.y)


def _check_lone_rows(data: StudySet) -> None:
    lone = np.count_nonzero(np.unique(data.y, return_counts=True)[1] == 1)
    if 2 * lone > len(data.y):
        raise ValueError(f"{lone} labels occur once each. Is the label column an ID?")
    if lone:
        warnings.warn(
            f"In data set {data.name!r}, each class of one row ({lone} in all) is always "
            "trained on and never tested.",
            stacklevel=2,
        )


def _disjoint(train: Any, test: Any) -> TrainTest:
    train, test = (np.flatnonzero(r) if np.asarray(r).dtype == bool else r for r in (train, test))
    if np.intersect1d(train, test).size:
        raise ValueError("a split has rows that are both trained on and tested.")
    return np.asarray(train), np.asarray(test)
