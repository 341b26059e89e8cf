"""One search from its grids to its candidates, in as many stages as its rows call for."""

from collections.abc import Sequence

import attrs

from multitwin.estimators.tuning.folds import Fold, Task
from multitwin.estimators.tuning.grid import Lattice
from multitwin.estimators.tuning.portfolio import Portfolio
from multitwin.estimators.tuning.search import Candidate, Deadline, Search
from multitwin.estimators.tuning.subsamples import growing_splits
from multitwin.model.calibration import OutOfFoldScores
from multitwin.model_selection.splits import TrainTest
from multitwin.observers import Notify
from multitwin.runtime.threads import parallel_map

_LEAST_BRIER_GAIN = 0.005
"""Climbing on after a smaller step took a quarter more time, for under a tenth of a point."""
_FINALISTS = 3
"""Candidates that go on to more rows."""


@attrs.frozen(eq=False)
class SearchJob:
    task: Task
    splits: Sequence[TrainTest]
    is_exhaustive: bool
    budget: float
    """`cache_size`, in bytes."""
    seed: int
    deadline: Deadline
    notify: Notify | None

    def candidates(self, grids: Sequence[Lattice]) -> list[Candidate]:
        if isinstance(grids[0], Portfolio) and not self.is_exhaustive:
            return self._in_stages(grids[0])
        search = self._search(self.splits)
        for grid in grids:
            (search.exhaustive if self.is_exhaustive else search.adaptive)(grid)
        candidates = list(search.candidates.values())
        if self.is_exhaustive:
            candidates.sort(key=lambda candidate: candidate.lattice.order(candidate.point))
        return candidates

    def collect_scores(self, best: Candidate) -> list[OutOfFoldScores]:
        """Its evidence on each fold's test rows, which is found again if it was not kept."""

        def held_out(fold: int) -> OutOfFoldScores | None:
            if fold in best.held_out:
                return best.held_out[fold]
            return self._fold(self.splits[fold]).score(best.model, best.parts, None).held_out

        folds = parallel_map(held_out, range(len(self.splits)))
        return [fold for fold in folds if fold]

    def _in_stages(self, portfolio: Portfolio) -> list[Candidate]:
        """Climb on a few of each fold's rows. On more, race the leaders and their neighbours."""
        candidates: list[Candidate] = []
        leaders: list[Candidate] = []
        for splits in growing_splits(self.splits, self.task.labels, self.seed):
            search = self._search(splits)
            if leaders:
                best = search.race(portfolio, [leader.point for leader in leaders], None)
                search.climb(best, lambda point, _: portfolio.for_more_rows(point))
            else:
                search.adaptive(portfolio, _LEAST_BRIER_GAIN if self.task.by_brier else 0)
            candidates += search.candidates.values()
            leaders = search.leaders()[:_FINALISTS]
        return candidates

    def _search(self, splits: Sequence[TrainTest]) -> Search:
        return Search(list(map(self._fold, splits)), self.seed, self.deadline, self.notify)

    def _fold(self, split: TrainTest) -> Fold:
        budget = self.budget / (2 * len(self.splits))
        return Fold(self.task, split, budget=budget, revisits=not self.is_exhaustive)
