"""The trials that time each model against the number of rows."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np

from multitwin.errors import LimitError
from multitwin.experiments.ablation.data import StudySet
from multitwin.experiments.ablation.noise import Noise
from multitwin.experiments.ablation.trial import Trial, automatic_preprocessing
from multitwin.experiments.ndc import make_ndc

_TIMINGS = 3
"""The fewest whose median outvotes one disturbed run."""
_TEST_SHARE = 0.1
"""As in the papers."""
_FEWEST_ROWS, _MOST_ROWS = 50, 10_000_000
"""Fewer may hold one class. More take several gigabytes in each worker."""


def timing_trials(sizes: list[Any], seed: int) -> Iterator[Trial]:
    for rows in sizes:
        if not isinstance(rows, Integral) or not _FEWEST_ROWS <= int(rows) <= _MOST_ROWS:
            raise LimitError(
                f"ndc takes whole numbers of rows from {_FEWEST_ROWS} to {_MOST_ROWS:,}; "
                f"got {rows!r}."
            )
    for rows in sorted(set(map(int, sizes))):
        X, y = make_ndc(rows + round(_TEST_SHARE * rows), random_state=seed)
        split = np.arange(rows), np.arange(rows, len(y))
        data = StudySet(f"NDC-{rows}", X, y, given_split=split, ndc_rows=rows)
        for number in range(_TIMINGS):
            yield Trial(data, split, number, Noise(0, 0), automatic_preprocessing(), seed)
