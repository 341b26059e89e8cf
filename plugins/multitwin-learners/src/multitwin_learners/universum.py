"""A learner that adds rows of its own."""

import attrs
import numpy as np

from multitwin.contracts import Ints, Matrix, Roles, Term, TrainingData, hinge, parameter, penalty
from multitwin_learners.twin import Twin


@attrs.frozen
class UniversumTWSVM(Twin):
    """The twin SVM with extra rows U that belong to no class and should lie between them.

    It adds c_universum Σ_U [epsilon − 1 − f]₊. U holds midpoints of seeded pairs of rows from
    different classes, `share` of them for each distinct training row.
    """

    c_universum: float = penalty(0.1, search=[0.01, 0.1, 1])
    share: float = parameter(0.1, above=0, at_most=1)

    def extra_rows(self, data: TrainingData) -> Matrix:
        first, second = _mixed_pairs(data, max(round(self.share * len(data.y)), 1))
        return (data.X[first] + data.X[second]) / 2

    def terms(self, roles: Roles) -> list[Term]:
        between = hinge(roles.extra, self.c_universum, at_least=self.epsilon - 1)
        return [*super().terms(roles), between]


def _mixed_pairs(data: TrainingData, count: int) -> tuple[Ints, Ints]:
    """Draw rows by weight, and for each a partner from the other classes."""
    rng, y, weights = data.rng(), data.y, data.weights
    first = rng.choice(len(y), count, p=weights / weights.sum())
    second = np.empty_like(first)
    for k in np.unique(y[first]):
        of_class, eligible = y[first] == k, weights * (y != k)
        second[of_class] = rng.choice(len(y), of_class.sum(), p=eligible / eligible.sum())
    return first, second
