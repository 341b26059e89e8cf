"""Which candidates are scored on which folds."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

import attrs
import numpy as np

from multitwin.estimators.classifier import TwinClassifier
from multitwin.estimators.composition import Composition
from multitwin.estimators.pipelines import final_step
from multitwin.estimators.tuning.folds import Fold
from multitwin.estimators.tuning.grid import Lattice, Point
from multitwin.model.calibration import OutOfFoldScores, compute_brier_score
from multitwin.observers import Notify
from multitwin.runtime.arrays import Floats
from multitwin.runtime.stopwatch import Stopwatch
from multitwin.runtime.threads import checkpoint, parallel_map, spans
from multitwin.training import Start

# The share of a race's entrants that each fold keeps, at most.
_SURVIVING_SHARE = 0.6
# Means of the same scores in another order differ in their last bits, and must still tie.
_DECIMALS = 12
# An exhaustive search keeps so many bytes of evidence. Past that, it fits the winner's folds again.
MOST_KEPT_BYTES = 32 << 20


@attrs.define(eq=False)
class Candidate:
    lattice: Lattice
    point: Point
    scores: Floats
    """NaN for the folds on which it was not scored."""
    merits: Floats
    """What it is raced by: the same, or minus each fold's own Brier score."""
    n_rows: int
    """The most that a fold trained on."""
    model: Any = None
    parts: Composition | None = None
    error: Exception | None = None
    is_invalid: bool = False
    """Its parameters are refused, as `nu > c` is."""
    seconds: list[tuple[float, float]] = attrs.Factory(list)
    """To fit and to score, on each fold that was scored."""
    starts: dict[int, Start | None] = attrs.Factory(dict)
    held_out: dict[int, OutOfFoldScores | None] = attrs.Factory(dict)
    merit: float = -np.inf
    """What it is chosen by, once it has been scored on every fold."""


@attrs.define
class Deadline:
    """Time runs out only once some candidate has been scored on every fold."""

    time_limit: float | None
    stopwatch: Stopwatch
    has_result: bool = False
    has_skipped_work: bool = False

    def has_passed(self) -> bool:
        """The caller then skips some work."""
        has_passed = self.time_limit is not None and self.stopwatch.get_elapsed() > self.time_limit
        self.has_skipped_work |= has_passed
        return has_passed


class Search:
    def __init__(
        self, folds: Sequence[Fold], seed: int, deadline: Deadline, notify: Notify | None
    ) -> None:
        self.candidates: dict[tuple[Lattice, Point], Candidate] = {}
        self._folds, self._rng, self._notify = folds, np.random.default_rng(seed), notify
        self._deadline, self._by_brier, self._kept_bytes = deadline, folds[0].by_brier, 0

    def is_over(self) -> bool:
        return self._deadline.has_result and self._deadline.has_passed()

    def leaders(self) -> list[Candidate]:
        """Those scored on every fold, the best first."""
        finished = [each for each in self.candidates.values() if each.merit > -np.inf]
        return sorted(finished, key=lambda candidate: -candidate.merit)

    def exhaustive(self, lattice: Lattice) -> None:
        """Score every point on every fold, each starting from the one before."""
        candidates = sorted(self._new(lattice, lattice.points()), key=_snake_order)

        def chain(run: slice, fold: int) -> None:
            for at in range(run.start, run.stop):
                candidate, previous = candidates[at], candidates[at - 1] if at else None
                self._score(candidate, fold, previous)
                if previous:
                    previous.starts.pop(fold, None)
                    self._keep_if_room(previous, fold)
            if run.stop == len(candidates):
                self._folds[fold].release()

        # A time limit and a Brier score both need one candidate's folds at a time.
        in_step = self._by_brier or self._deadline.time_limit is not None
        for run in spans(len(candidates), 1 if in_step else len(candidates)):
            if not self.is_over():
                parallel_map(partial(chain, run), range(len(self._folds)))

    def adaptive(self, lattice: Lattice, least_gain: float = 0) -> None:
        """Climb from the learner's defaults, or the best of a sample."""
        best = self.race(lattice, lattice.openings(), None)
        if best is None or lattice.needs_sample:
            best = self.race(lattice, lattice.sample(self._rng), best)
        self.climb(best, lattice.neighbours, least_gain)

    def climb(
        self,
        best: Candidate | None,
        neighbours: Callable[[Point, int], Iterable[Point]],
        least_gain: float = 0,
    ) -> None:
        """Move to the best neighbour, in strides that halve when that gains too little."""
        stride = best.lattice.longest_stride if best else 0
        while best and stride:
            leader = self.race(best.lattice, neighbours(best.point, stride), best)
            if not (leader and leader.merit > best.merit + least_gain):
                stride //= 2
            best = leader
        if best:
            best.starts.clear()

    def race(
        self, lattice: Lattice, points: Iterable[Point], leader: Candidate | None
    ) -> Candidate | None:
        """Score fold by fold, dropping those who trail by more than the other folds could undo."""
        points = [point for point in points if (lattice, point) not in self.candidates]
        if not points or self.is_over():
            return leader
        count = len(self._folds)
        running = entrants = self._new(lattice, points)
        for fold in range(count):
            if fold and len(running) > 1 and self._deadline.has_passed():
                running = running[:1]
            parallel_map(partial(self._score, fold=fold, similar=leader), running)
            seen = fold + 1
            running = [entrant for entrant in running if not np.isnan(entrant.merits[fold])]
            running.sort(key=lambda entrant: -entrant.merits[:seen].sum())
            if leader:
                doubt = leader.merits.std() * (1 / seen - 1 / count) ** 0.5 / 2
                bar = leader.merits[:seen].mean() - doubt - 1e-12
                running = [entrant for entrant in running if entrant.merits[:seen].mean() >= bar]
                running = running[: max(2, round(len(entrants) * _SURVIVING_SHARE**seen))]
        best = max([*([leader] if leader else []), *running], key=lambda c: c.merit, default=None)
        for candidate in (leader, *entrants):
            if candidate and candidate is not best:
                candidate.starts.clear()
                candidate.held_out.clear()
        return best

    def _finish(self, candidate: Candidate) -> None:
        merit = float(candidate.merits.mean())
        if self._by_brier:  # On one small fold, the temperature could follow the very errors.
            merit = -compute_brier_score(
                [fold for _, fold in sorted(candidate.held_out.items()) if fold]
            )
        candidate.merit, self._deadline.has_result = round(merit, _DECIMALS), True

    def _keep_if_room(self, candidate: Candidate, fold: int) -> None:
        if held_out := candidate.held_out.get(fold):
            self._kept_bytes += held_out.nbytes
            if self._kept_bytes > MOST_KEPT_BYTES:
                del candidate.held_out[fold]

    def _new(self, lattice: Lattice, points: Iterable[Point]) -> list[Candidate]:
        """Candidates for the points not met before, less those whose parameters are refused."""
        fresh = []
        for point in points:
            if (lattice, point) not in self.candidates:
                scores, merits = np.full((2, len(self._folds)), np.nan)
                n_rows = max(fold.n_rows for fold in self._folds)
                candidate = Candidate(lattice, point, scores, merits, n_rows, lattice.model(point))
                self.candidates[lattice, point] = candidate
                try:
                    _, classifier = final_step(candidate.model)
                    if isinstance(classifier, TwinClassifier):
                        candidate.parts = classifier.composition()
                    fresh.append(candidate)
                except ValueError as error:
                    candidate.error, candidate.is_invalid = error, True
        return fresh

    def _score(self, candidate: Candidate, fold: int, similar: Candidate | None) -> None:
        checkpoint()
        if self.is_over():
            return
        start = similar.starts.get(fold) if similar else None
        failure = None
        try:
            scored = self._folds[fold].score(candidate.model, candidate.parts, start)
        except CancelledError:
            raise
        except Exception as error:  # As in `GridSearchCV`, any failure is that candidate's alone.
            candidate.error = failure = error.with_traceback(None)
        else:
            candidate.starts[fold], candidate.held_out[fold] = scored.start, scored.held_out
            candidate.scores[fold], candidate.merits[fold] = scored.score, scored.merit
            candidate.seconds.append(scored.seconds)
            if not np.isnan(candidate.merits.mean()):
                self._finish(candidate)
        if self._notify:
            params, score = candidate.lattice.params(candidate.point), float(candidate.scores[fold])
            self._notify("candidate_scored", params=params, fold=fold, score=score, error=failure)


def _snake_order(candidate: Candidate) -> Point:
    """An order in which each point differs from the last by one step, and the kernel seldom."""
    names = list(candidate.lattice.axes)
    outermost_first = sorted(
        range(len(names)), key=lambda axis: names[axis].startswith("learner__")
    )
    key, turns = [], 0
    for axis in outermost_first:
        key.append(-candidate.point[axis] if turns % 2 else candidate.point[axis])
        turns += candidate.point[axis]
    return tuple(key)
