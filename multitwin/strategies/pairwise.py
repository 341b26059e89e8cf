"""Strategies with one plane for each ordered pair of classes."""

from functools import cache
from itertools import permutations

import attrs
import numpy as np

from multitwin.contracts import (
    Evaluate,
    Floats,
    Ints,
    Plan,
    Split,
    State,
    Strategy,
    TrainingData,
    squash,
)


def plane_of(own: Ints, other: Ints, n_classes: int) -> Ints:
    """The position of plane (own, other) in row-major order, the diagonal left out."""
    return own * (n_classes - 1) + other - (other > own)


@cache
def twins(n_classes: int) -> Ints:
    """For each plane (i, j), the position of plane (j, i)."""
    own, other = np.nonzero(~np.eye(n_classes, dtype=bool))
    return plane_of(other, own, n_classes)


def by_class(per_plane: Floats, n_classes: int) -> Floats:
    """Group a (planes, rows) array as (own class, opponent, rows)."""
    return per_plane.reshape(n_classes, n_classes - 1, -1)


def _leads(evaluate: Evaluate) -> Floats:
    """Each plane's affinity less its twin's."""
    affinity = evaluate.affinities()
    leads: Floats = affinity - affinity[twins(evaluate.n_classes)]
    return leads


@attrs.frozen
class Pairwise(Strategy):
    def plan(self, data: TrainingData) -> Plan:
        pairs = permutations(range(data.n_classes), 2)
        return Plan([Split((i,), (j,), int(i > j)) for i, j in pairs])

    def evidence(self, state: State, evaluate: Evaluate) -> Floats:
        n_classes = evaluate.n_classes
        leads = np.zeros((n_classes, n_classes, evaluate.n_rows))
        leads[~np.eye(n_classes, dtype=bool)] = _leads(evaluate)
        return leads

    def plane_count(self, n_classes: int) -> int:
        return n_classes * (n_classes - 1)


@attrs.frozen
class OneVsOne(Pairwise):
    """Every pair of classes holds a contest. Most wins decide, then the summed margins."""

    def decide(self, state: State, evaluate: Evaluate) -> Floats:
        margin = by_class(_leads(evaluate), evaluate.n_classes)
        scores: Floats = (margin > 0).sum(axis=1) + squash(margin.sum(axis=1))
        return scores.T


@attrs.frozen
class DAG(Pairwise):
    """The first and last remaining classes meet and the loser leaves: K − 1 contests a row."""

    def decide(self, state: State, evaluate: Evaluate) -> Floats:
        n_classes, rows = evaluate.n_classes, np.arange(evaluate.n_rows)
        first, last = np.zeros_like(rows), np.full_like(rows, n_classes - 1)
        scores = np.empty((len(rows), n_classes))
        for contest in range(n_classes - 1):
            margin = evaluate.affinities_at(plane_of(first, last, n_classes), rows)
            margin = margin - evaluate.affinities_at(plane_of(last, first, n_classes), rows)
            first_stays, closeness = margin >= 0, squash(np.abs(margin))
            scores[rows, np.where(first_stays, last, first)] = contest - closeness
            first, last = first + ~first_stays, last - first_stays
        scores[rows, first] = n_classes - 1 + closeness
        return scores
