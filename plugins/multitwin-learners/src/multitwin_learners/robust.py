"""Twin SVMs that give less say to rows that look mislabelled."""

import warnings
from collections.abc import Sequence

import attrs
import numpy as np
from sklearn.exceptions import ConvergenceWarning

from multitwin.contracts import (
    Flags,
    Floats,
    Loss,
    Roles,
    SolvedPlane,
    Term,
    TrainingData,
    parameter,
)
from multitwin_learners.twin import Twin

_MAX_REVISIONS = 50
"""Most planes take under ten."""


def memberships(data: TrainingData, delta: float) -> tuple[Floats, Floats]:
    """Each row's `1 − distance / (radius + delta)` from its class's centre, and the radii."""
    distance, radius = data.distances_to_own_centre(), np.zeros(data.n_classes)
    np.maximum.at(radius, data.y, distance)
    return 1 - distance / (radius[data.y] + delta), radius


@attrs.frozen
class FuzzyTWSVM(Twin):
    """The twin SVM, with each hinge weighted by the row's nearness to its class's centre.

    membership = 1 − distance / (radius + delta), measured in feature space
    """

    delta: float = parameter(0.1, above=0, search=[0.01, 0.1, 1])

    def prepare(self, data: TrainingData) -> Floats:
        membership, _ = memberships(data, self.delta)
        return membership

    def terms(self, roles: Roles) -> list[Term]:
        return self.weighted_terms(roles, roles.state)


@attrs.frozen
class RampTWSVM(Twin):
    """The twin SVM with each hinge capped, so that no row can cost more than `cap`.

    ridge/2 ‖u‖² + ½ Σ_A f² + c Σ_B min(cap, [1 + f]₊) + c_rest Σ_R min(cap, [1 − epsilon + f]₊)

    A row past the cap costs a constant, so the plane is solved again without it until those rows
    stay the same. Each round lowers the objective. With cap < 1 the useless plane f = 0 is a local
    minimum too, so the rounds end early rather than give up on half of B.
    """

    cap: float = parameter(0.25, above=0, search=[0.25, 0.5, 1])

    def prepare(self, data: TrainingData) -> Floats:
        return data.weights

    def reweight(
        self, roles: Roles, terms: Sequence[Term], plane: SolvedPlane
    ) -> list[Term] | None:
        f, other, rest = plane.values(), roles.mask(roles.other), roles.mask(roles.rest)
        capped = other & (1 + f > self.cap) | rest & (f - self.rest_level > self.cap)
        if self._gives_up(roles, capped & other):
            return None
        revised = self.weighted_terms(roles, 1.0 - capped)
        if all(map(_weigh_alike, terms, revised, strict=True)):
            return None
        if plane.revisions < _MAX_REVISIONS:
            return revised
        warnings.warn(
            f"ramp-twsvm stopped after {_MAX_REVISIONS} iterations, while the set of rows past "
            f"cap={self.cap:g} was still changing. Raise cap.",
            ConvergenceWarning,
            stacklevel=2,
        )
        return None

    @staticmethod
    def _gives_up(roles: Roles, lost: Flags) -> bool:
        return bool(roles.state @ lost >= roles.other.weight / 2)


def _weigh_alike(old: Term, new: Term) -> bool:
    if isinstance(old, Loss) and isinstance(new, Loss):
        return bool(np.all(old.weight == new.weight))
    return True
