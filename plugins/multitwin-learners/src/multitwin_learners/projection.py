"""Learners that seek a direction along which their own class is compact: f = ⟨w, φ − mean_A φ⟩."""

from typing import ClassVar

import attrs

from multitwin.contracts import Intercept, Roles, Term, ridge, squared
from multitwin_learners.twin import Twin


@attrs.frozen
class PTSVM(Twin):
    """The projection twin SVM: the twin SVM on features centred on its own class.

    ridge/2 ‖w‖² + ½ Σ_A f² + c Σ_B [1 + f]₊ + c_rest Σ_R [1 − epsilon + f]₊
    """

    def intercept(self, kernel: str) -> Intercept:
        return "centred"


@attrs.frozen
class LSPTSVM(PTSVM):
    """The least-squares projection twin SVM.

    ridge/2 ‖w‖² + ½ Σ_A f² + c/2 Σ_B (1 + f)² + c_rest/2 Σ_R (1 − epsilon + f)²
    """

    least_squares: ClassVar[bool] = True

    def terms(self, roles: Roles) -> list[Term]:
        pushed = (roles.other, self.c, -1.0), (roles.rest, self.rest_weight, self.rest_level)
        squares = [squared(rows, weight, target=level) for rows, weight, level in pushed]
        return [ridge(self.ridge), squared(roles.own), *squares]
