"""Learners whose plane passes close to its own class and keeps the other class beyond f = −1."""

from typing import ClassVar

import attrs

from multitwin.contracts import (
    Intercept,
    Learner,
    Roles,
    Term,
    choice,
    hinge,
    parameter,
    penalty,
    ridge,
    squared,
)


@attrs.frozen
class Proximal(Learner):
    ternary: ClassVar[bool] = True
    no_claim_vote: ClassVar[int] = -1

    c: float = penalty(1.0, search=[1 / 16, 1 / 4, 1, 4, 16])
    c_rest: float | None = parameter(None, at_least=0, pair=True)
    ridge: float = penalty(0.1, search=[1e-3, 1e-2, 0.1, 1, 10])
    epsilon: float = parameter(0.2, above=0, at_most=1)
    fit_intercept: bool | str = choice("auto", True, False)

    @property
    def rest_penalty(self) -> float:
        return self.c if self.c_rest is None else self.c_rest

    def intercept(self, kernel: str) -> Intercept:
        return "penalised" if self.fit_intercept else "none"

    def claim_level(self) -> float:
        return self.epsilon - 1


@attrs.frozen
class TWSVM(Proximal):
    """The twin SVM: squared loss on its own class, hinge loss on the others.

    ridge/2 ‖u‖² + ½ Σ_A f² + c Σ_B [1 + f]₊ + c_rest Σ_R [1 − epsilon + f]₊
    """

    def terms(self, roles: Roles) -> list[Term]:
        return [
            ridge(self.ridge),
            squared(roles.own),
            hinge(roles.other, self.c, at_most=-1),
            hinge(roles.rest, self.rest_penalty, at_most=self.epsilon - 1),
        ]


@attrs.frozen
class KSVC(TWSVM):
    """Twin-KSVC: the name that the twin SVM has where it has rest rows."""

    same_as: ClassVar[str | None] = "twsvm"
    usual_strategy: ClassVar[str] = "ovovr"


@attrs.frozen
class LSTSVM(Proximal):
    """The least-squares twin SVM: squared loss on every class.

    ridge/2 ‖u‖² + ½ Σ_A f² + c/2 Σ_B (1 + f)² + c_rest/2 Σ_R (1 − epsilon + f)²
    """

    least_squares: ClassVar[bool] = True

    def terms(self, roles: Roles) -> list[Term]:
        return [
            ridge(self.ridge),
            squared(roles.own),
            squared(roles.other, self.c, target=-1),
            squared(roles.rest, self.rest_penalty, target=self.epsilon - 1),
        ]
