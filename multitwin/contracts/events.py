"""The events that an observer can hear, as pluggy hook specifications.

An observer is an object or a module with some of these functions, each marked `@hookimpl`. It may
leave out arguments. Calls may come from any thread, but never two at once for one observer.
"""

from collections.abc import Mapping
from typing import Any

import pluggy

from multitwin.runtime.arrays import Floats, Ints

PROJECT = "multitwin"
hookimpl = pluggy.HookimplMarker(PROJECT)
_hookspec = pluggy.HookspecMarker(PROJECT)


class Events:
    """Each `started` is followed by its `finished`, whose `error` is None after success."""

    @_hookspec
    def fit_started(self, estimator: Any) -> None:
        """A `TwinClassifier` or `MultiSVM` begins to train, alone or on a fold of a search."""

    @_hookspec
    def planes_planned(self, estimator: Any, count: int) -> None:
        """The strategy has listed its planes."""

    @_hookspec
    def round_finished(self, estimator: Any, planes: Ints, residuals: Floats) -> None:
        """A dual route has measured these positions of `planes_`, on the scale of `tol`."""

    @_hookspec
    def planes_solved(
        self, estimator: Any, planes: Ints, residuals: Floats, objectives: Floats
    ) -> None:
        """These planes are final."""

    @_hookspec
    def fit_finished(self, estimator: Any, error: BaseException | None) -> None:
        """After success, the estimator is fitted."""

    @_hookspec
    def search_started(self, search: Any, fits: int | None) -> None:
        """A `TwinClassifierCV` begins. Only an exhaustive search knows its number of `fits`."""

    @_hookspec
    def candidate_scored(
        self,
        search: Any,
        params: Mapping[str, Any],
        fold: int,
        score: float,
        error: Exception | None,
    ) -> None:
        """One candidate on one fold. If it failed, its score is NaN."""

    @_hookspec
    def search_finished(self, search: Any, error: BaseException | None) -> None:
        """After success, the best candidate has been fitted again on every row."""

    @_hookspec
    def study_started(self, cells: int, stored: int) -> None:
        """`ablate` has `cells` to run, besides those that were `stored`."""

    @_hookspec
    def cell_finished(self, row: Mapping[str, Any]) -> None:
        """A cell has been run. `row` has the columns of the results that it alone decides."""

    @_hookspec
    def study_finished(self, error: BaseException | None) -> None:
        """Every cell has been run, or the study was stopped."""
