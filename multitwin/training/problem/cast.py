"""Which class plays which role in each plane, as a learner sees it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from multitwin.algebra.rows import TrainingRows
from multitwin.contracts import Learner, Roles, Rows, Split, Term
from multitwin.contracts.roles import EXTRA, OTHER, OWN, REST, UNLABELLED, UNUSED
from multitwin.errors import PluginError
from multitwin.runtime.arrays import Flags, Floats, Ints
from multitwin.training.problem.spaces import FeatureSpace, Space

_ROLE_COLUMN = np.array([[OWN], [OTHER], [REST], [EXTRA], [UNLABELLED]], np.int8)


def role_table(splits: Sequence[Split], unnamed: int, rows: TrainingRows) -> Ints:
    """(planes, classes): each class's role. It is `unnamed` where a split leaves the class out."""
    table = [[unnamed] * rows.n_classes for _ in splits]
    for row, split in zip(table, splits, strict=True):
        for role, classes in (OWN, split.own), (OTHER, split.other):
            for k in classes:
                if not 0 <= k < rows.n_classes:
                    raise PluginError(f"{split} names a class outside 0 to {rows.n_classes - 1}.")
                row[k] = role
        row += rows.later
        if OWN not in row or OTHER not in row:
            raise ValueError(f"A plane needs own and other classes that differ; got {split}.")
    return np.array(table, np.int8)


class Cast:
    def __init__(
        self, space: Space, splits: Sequence[Split], table: Ints, learner: Learner, state: Any
    ) -> None:
        self._space, self._splits, self._sides, self._state = space, splits, learner.sides(), state
        self.table, has_role = table, table[:, None] == _ROLE_COLUMN
        self._weights = (has_role @ space.rows.class_weights).tolist()

    def learner(self, p: int) -> Learner:
        """With plane p's value of each pair of penalties."""
        side = self._splits[p].side
        if side is None and self._sides[0] is not self._sides[1]:
            raise ValueError("With this strategy, a pair of penalties needs exactly two classes.")
        return self._sides[side or 0]

    def roles(self, p: int, own_space: Space | None = None) -> Roles:
        """A plane may have its `own_space`, which holds only the classes that it sees."""
        own, other, rest, extra, unlabelled = self._weights[p]
        rows = Rows(OWN, own), Rows(OTHER, other), Rows(REST, rest), Rows(EXTRA, extra)
        scatter, mask = partial(self._scatter, p, own_space), partial(self._mask, p)
        return Roles(*rows, Rows(UNLABELLED, unlabelled), self._state, scatter, mask)

    def terms(self, p: int) -> Sequence[Term]:
        return list(self.learner(p).terms(self.roles(p)))

    def _mask(self, p: int, rows: Rows) -> Flags:
        return np.repeat(self.table[p] == rows.role, np.diff(self._space.rows.bounds))

    def _scatter(self, p: int, own_space: Space | None, rows: Rows) -> Floats:
        space, roles = self._space, self.table[p]
        if own_space:
            space, roles = own_space, roles[roles != UNUSED]
        if not isinstance(space, FeatureSpace):
            raise ValueError("Scatter matrices exist only for a learner that defines direct.")
        space.require_square()
        scatters = map(space.class_scatter, np.flatnonzero(roles == rows.role).tolist())
        return sum(scatters, np.zeros((space.width, space.width)))
