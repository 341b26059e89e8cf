"""Learners with a loss that ignores a tube around the plane, and a free intercept."""

from typing import ClassVar

import attrs
import numpy as np

from multitwin.contracts import (
    Floats,
    Intercept,
    Learner,
    Roles,
    Term,
    hinge,
    parameter,
    penalty,
    tube,
)

_PENALTIES = 1 / 4, 1, 4, 16, 64


@attrs.frozen
class NPSVM(Learner):
    """The nonparallel SVM: a tube around its own class, hinge loss on the other.

    ½ ‖w‖² + c_own Σ_A [|f| − tube]₊ + c Σ_B [1 + f]₊, with b free
    """

    c: float = penalty(1.0, search=_PENALTIES)
    c_own: float | None = penalty(None)
    tube: float = parameter(0.1, at_least=0, at_most=1, search=[0.05, 0.1, 0.2])

    def terms(self, roles: Roles) -> list[Term]:
        return [
            tube(roles.own, self.c if self.c_own is None else self.c_own, width=self.tube),
            hinge(roles.other, self.c, at_most=-1),
        ]

    def intercept(self, kernel: str) -> Intercept:
        return "free"

    def affinity(self, f: Floats, norm: Floats, rule: str) -> Floats:
        return -np.abs(f)


@attrs.frozen
class KSVCR(Learner):
    """K-SVCR: an SVM between two classes that holds the rest in a tube.

    ½ ‖w‖² + c Σ_A [1 − f]₊ + c Σ_B [1 + f]₊ + c_rest Σ_R [|f| − tube]₊, with b free
    """

    ternary: ClassVar[bool] = True
    usual_strategy: ClassVar[str] = "ovovr"
    no_claim_vote: ClassVar[int] = -1

    c: float = penalty(1.0, search=_PENALTIES)
    c_rest: float | None = parameter(None, at_least=0, pair=True)
    tube: float = parameter(0.5, at_least=0, at_most=1, search=[0.25, 0.5, 0.75])

    def terms(self, roles: Roles) -> list[Term]:
        return [
            hinge(roles.own, self.c, at_least=1),
            hinge(roles.other, self.c, at_most=-1),
            tube(roles.rest, self.c if self.c_rest is None else self.c_rest, width=self.tube),
        ]

    def intercept(self, kernel: str) -> Intercept:
        return "free"

    def affinity(self, f: Floats, norm: Floats, rule: str) -> Floats:
        return f

    def claim_level(self) -> float:
        return self.tube
