"""One-versus-one-versus-rest: pairwise planes that also keep the remaining classes at bay."""

from typing import ClassVar

import attrs
import numpy as np

from multitwin.contracts import Evaluate, Flags, Floats, Ints, State, squash
from multitwin.strategies.pairwise import Pairwise, by_class, plane_of, twins


@attrs.frozen
class OneVsOneVsRest(Pairwise):
    """Plane (i, j) also sees the remaining classes. The best worst-case affinity wins.

    Under `rule="published"` the planes' claims are votes, and that margin breaks ties.
    """

    ternary: ClassVar[bool] = True

    def decide(self, state: State, evaluate: Evaluate) -> Floats:
        n_classes, margin = evaluate.n_classes, _worst_affinities(evaluate)
        if evaluate.rule == "margin":
            return margin.T
        wins, unclaimed = _contests(evaluate)
        votes = by_class(wins + float(evaluate.no_claim_vote) * unclaimed, n_classes)
        scores: Floats = votes.sum(axis=1) + squash(margin)
        return scores.T

    def evidence(self, state: State, evaluate: Evaluate) -> Floats:
        return _worst_affinities(evaluate)

    def pair_outputs(self, evaluate: Evaluate) -> Ints:
        """For each pair i < j: +1 if it votes for i, −1 if for j, and 0 if for neither."""
        n_classes = evaluate.n_classes
        wins = _contests(evaluate)[0].astype(int)
        i, j = np.triu_indices(n_classes, 1)
        outputs: Ints = (wins[plane_of(i, j, n_classes)] - wins[plane_of(j, i, n_classes)]).T
        return outputs


def _worst_affinities(evaluate: Evaluate) -> Floats:
    worst: Floats = by_class(evaluate.affinities("margin"), evaluate.n_classes).min(axis=1)
    return worst


def _contests(evaluate: Evaluate) -> tuple[Flags, Flags]:
    """Per plane and row: whether it earns its pair's vote, and whether the pair has no claim."""
    twin, claims, f = twins(evaluate.n_classes), evaluate.claims(), evaluate.values()
    return claims & (~claims[twin] | (f > f[twin])), ~claims & ~claims[twin]
