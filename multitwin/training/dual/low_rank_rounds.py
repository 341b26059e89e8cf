"""Cheap rounds on a draft whose f is that of a low-rank model of K, then one true product.

The model only proposes the step. Anderson's extrapolation makes up for what it leaves out.
"""

from collections.abc import Iterator

import numpy as np

from multitwin.algebra.low_rank import Anderson, LowRank
from multitwin.runtime.arrays import Flags, Floats, Ints
from multitwin.training.dual.elimination import Approximated, Groups
from multitwin.training.dual.state import Dual
from multitwin.training.dual.working_set import WorkingSet

MOST_DRAFT_ROUNDS, DRAFT_GAIN = 100, 20
"""A draft is left once its residual is this many times smaller, since the model is no better."""

type Models = dict[int, Approximated]


class LowRankRounds:
    def __init__(self, working_set: WorkingSet, groups: Groups) -> None:
        self._working_set, self._groups, self._mixers = working_set, groups, dict[int, Anderson]()

    def improve(self, dual: Dual, live: Ints, limit: Floats, forced: Flags | None) -> None:
        limit = np.maximum(limit / 2, np.minimum(dual.residual, dual.scale) / DRAFT_GAIN)
        if self._mixers:
            forced = self._extrapolate(dual, live)
        of_plane, _, by_group = self._groups
        models = {p: by_group[of_plane[p]] for p in live.tolist() if of_plane[p] in by_group}
        draft, unmet = dual.draft(), live
        pulls = _step_on_squared_rows(draft, models)
        dual.count(live, 1)
        for _ in range(MOST_DRAFT_ROUNDS):
            draft.survey(unmet)
            infeasible = False if forced is None else forced.any(axis=1)
            unmet = unmet[((draft.residual > limit) | infeasible)[unmet]]
            if not len(unmet):
                break
            self._working_set.improve(draft, unmet, self._groups, limit, forced)
            forced = None
        before, beta = dual.beta.copy(), draft.beta
        for p, effect in _effects(models):
            rows = models[p].rows
            beta[p, rows] -= pulls[p, rows] + effect[rows] / models[p].softness
        dual.move_to(beta)
        dual.note("low rank", np.array(list(models), int))
        for p in live:
            self._mixers.setdefault(p, Anderson()).record(beta[p], dual.f[p], beta[p] - before[p])

    def _extrapolate(self, dual: Dual, live: Ints) -> Flags | None:
        """Return the rows that this may have taken past their bounds."""
        feasible = dual.beta.copy()
        for p in live:
            if move := self._mixers[p].extrapolation():
                dual.shift(p, *move)
        movable = self._working_set.classes.repeat(dual.losses.sizes, axis=1)
        return self._working_set.force(dual, (dual.beta != feasible) & movable)


def _step_on_squared_rows(draft: Dual, models: Models) -> Floats:
    """Give f the effect of each plane's best step on S alone. Return `g_S / D` on all rows."""
    pulls = np.zeros(draft.f.shape)
    for p, model in models.items():
        pulls[p, model.rows] = draft.restrict(np.array([p]), model.rows)[0, 0] / model.softness
    for planes, low_rank in _by_low_rank(models):
        for p, pull in zip(planes, low_rank.combine(pulls[planes]), strict=True):
            models[p].begin(p, pull)
    for p, effect in _effects(models):
        effect[models[p].rows] = -pulls[p, models[p].rows] * models[p].softness
        draft.shift(p, 0.0, effect)
    return pulls


def _by_low_rank(models: Models) -> list[tuple[list[int], LowRank]]:
    """The planes that share each L, since a pass over it costs the same for one as for all."""
    distinct = dict.fromkeys(model.low_rank for model in models.values())
    return [([p for p in models if models[p].low_rank is factor], factor) for factor in distinct]


def _effects(models: Models) -> Iterator[tuple[int, Floats]]:
    for planes, low_rank in _by_low_rank(models):
        effects = low_rank.project(np.array([models[p].z[p] for p in planes])).astype(float)
        yield from zip(planes, effects, strict=True)
