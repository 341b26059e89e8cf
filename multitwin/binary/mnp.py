"""The learner of Du et al.'s MNP-KSVC."""

from typing import ClassVar

import attrs

from multitwin.contracts import (
    Floats,
    Intercept,
    Learner,
    Roles,
    Term,
    choice,
    hinge,
    linear,
    mean,
    parameter,
    penalty,
)


@attrs.frozen
class MNP(Learner):
    """A parametric-margin plane that lifts its own class above 1 and pushes the other down.

    ½ ‖u‖² + nu · mean_B f + c Σ_A [1 − f]₊ + c_rest Σ_R [f − 1 + epsilon]₊

    With no rest rows, the last term bounds B instead. `reduction="sum"` puts Σ_B for mean_B.
    """

    ternary: ClassVar[bool] = True
    usual_strategy: ClassVar[str] = "auto"

    c: float = penalty(10.0, search=[0.15, 0.6, 2.5, 10, 40, 160])
    nu: float = penalty(1.0, search=[0.25, 1, 4])
    c_rest: float | None = parameter(None, at_least=0, pair=True)
    epsilon: float = parameter(0.5, above=0, at_most=1, search=[0.25, 0.5, 1])
    reduction: str = choice("mean", "sum")
    fit_intercept: bool | str = choice("auto", True, False)

    def terms(self, roles: Roles) -> list[Term]:
        push = mean if self.reduction == "mean" else linear
        c_rest = self.c if self.c_rest is None else self.c_rest
        return [
            push(roles.other, self.nu),
            hinge(roles.own, self.c, at_least=1),
            hinge(roles.rest or roles.other, c_rest, at_most=1 - self.epsilon),
        ]

    def intercept(self, kernel: str) -> Intercept:
        if self.fit_intercept == "auto":
            return "appended"  # As in the paper.
        return "penalised" if self.fit_intercept else "none"

    def affinity(self, f: Floats, norm: Floats, rule: str) -> Floats:
        return f

    def claim_level(self) -> float:
        return 1 - self.epsilon
