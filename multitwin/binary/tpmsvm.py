"""Peng's twin parametric-margin SVM."""

from collections.abc import Sequence
from typing import ClassVar

import attrs

from multitwin.contracts import (
    Floats,
    Intercept,
    Learner,
    Roles,
    SolvedPlane,
    Term,
    hinge,
    mean,
    parameter,
    penalty,
    scale_free,
)


@attrs.frozen
class TPMSVM(Learner):
    """A plane that supports its own class from below and pushes the other's mean down.

    ½ ‖w‖² + nu · mean_B f + c · mean_A [−f]₊, with b free and nu ≤ c

    Rest rows take `rest_share` of the push. `nu=None` starts at c/10 and doubles, up to c, for
    each plane that comes out as zero. Means over one class are balanced already, so
    `class_weight` cancels in them.
    """

    ternary: ClassVar[bool] = True
    poor_score: ClassVar[bool] = True
    zero_plane_advice: ClassVar[str] = (
        "Each pushed mean lies in its own class's reduced hull: raise nu/c or change the kernel."
    )

    c: float = penalty(1.0)
    nu: float | None = penalty(None, search=[0.025, 0.05, None, 0.2, 0.4, 0.8])
    rest_share: float = parameter(0.5, at_least=0, at_most=1)

    def check(self) -> None:
        super().check()
        for side in self.sides():
            if side.nu is not None and side.nu > side.c:
                raise ValueError(f"TPMSVM needs 0 < nu <= c; got nu={side.nu} and c={side.c}.")

    def terms(self, roles: Roles) -> list[Term]:
        return self._terms(roles, self._nu(doublings=0))

    def reweight(
        self, roles: Roles, terms: Sequence[Term], plane: SolvedPlane
    ) -> list[Term] | None:
        nu = self._nu(plane.revisions + 1)
        return self._terms(roles, nu) if plane.is_zero and nu > self._nu(plane.revisions) else None

    def intercept(self, kernel: str) -> Intercept:
        return "free"

    def affinity(self, f: Floats, norm: Floats, rule: str) -> Floats:
        return f / norm

    def _nu(self, doublings: int) -> float:
        return self.c * min(1.0, 0.1 * 2.0**doublings) if self.nu is None else self.nu

    def _terms(self, roles: Roles, nu: float) -> list[Term]:
        share = self.rest_share if roles.rest else 0.0
        return [
            mean(roles.other, nu * (1 - share)),
            mean(roles.rest, nu * share),
            hinge(roles.own, self.c / roles.own.weight, at_least=0),
            scale_free(nu),
        ]
