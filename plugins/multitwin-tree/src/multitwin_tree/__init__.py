"""The strategy `tree`."""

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

_LEAF = -1


@attrs.frozen
class Tree(Strategy):
    """A binary tree over groups of classes, split by the distance between their centres.

    Node n has the planes 2n, which owns its left group, and 2n + 1, which owns its right. A row
    starts at the root and follows the larger affinity.
    """

    def plan(self, data: TrainingData) -> Plan:
        distances, n_classes = data.centre_distances(), data.n_classes
        groups: list[Ints] = [np.arange(n_classes)]
        splits: list[Split] = []
        # For each plane: the node that its win leads to, and which classes it owns.
        successor = np.full(self.plane_count(n_classes), _LEAF)
        owned = np.zeros((len(successor), n_classes), np.int8)
        for group in groups:  # It grows as nodes are split.
            halves = _halves(group, distances)
            for side, (own, other) in enumerate((halves, halves[::-1])):
                owned[len(splits), own] = 1
                if len(own) > 1:
                    successor[len(splits)] = len(groups)
                    groups.append(own)
                splits.append(Split(own.tolist(), other.tolist(), side if n_classes == 2 else None))
        return Plan(splits, {"successor": successor, "owned": owned})

    def decide(self, state: State, evaluate: Evaluate) -> Floats:
        """A class scores the contests that its groups won, give or take the last margin."""
        scores = np.zeros((evaluate.n_rows, evaluate.n_classes))
        rows = np.arange(evaluate.n_rows)
        left = np.zeros_like(rows)
        for depth in range(evaluate.n_classes - 1):
            margin = evaluate.affinities_at(left, rows) - evaluate.affinities_at(left + 1, rows)
            winner, lead = left + (margin < 0), squash(np.abs(margin))[:, None]
            kept = np.where(state["owned"][winner ^ 1], depth - lead, scores[rows])
            scores[rows] = np.where(state["owned"][winner], depth + 1 + lead, kept)
            node = state["successor"][winner].astype(int)
            rows, left = rows[node != _LEAF], 2 * node[node != _LEAF]
            if not len(rows):
                break
        return scores

    def plane_count(self, n_classes: int) -> int:
        return 2 * (n_classes - 1)


def _halves(group: Ints, distances: Floats) -> tuple[Ints, Ints]:
    """The two classes farthest apart seed the halves, and each other class joins the nearer."""
    within = distances[np.ix_(group, group)]
    np.fill_diagonal(within, -1.0)  # Keeps the seeds apart even where all centres coincide.
    first, second = np.unravel_index(within.argmax(), within.shape)
    nearer_first = within[first] <= within[second]
    return group[nearer_first], group[~nearer_first]
