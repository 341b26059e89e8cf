"""The learner's contract: what one plane minimises, and how its values are read."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal

import attrs
import numpy as np

from multitwin.contracts.part import Part
from multitwin.contracts.roles import Roles, TrainingData
from multitwin.contracts.terms import Term
from multitwin.runtime.arrays import Floats, Ints, Matrix

type Intercept = Literal["penalised", "free", "none", "centred", "appended"]
"""b is part of ‖u‖²; or free; or absent; or such that f has mean zero over the own rows.

"appended" is as if x had one more column of ones: penalised, unless a kernel of distances cancels
that column.
"""


@attrs.frozen
class SolvedPlane:
    """A plane as `reweight` sees it."""

    revisions: int
    """How often its terms have been revised so far."""
    is_zero: bool
    values: Callable[[], Floats]
    """Computes f on every training row."""
    objective: float
    levels: Sequence[float]
    """The values of f at which its losses bend or are least, in order."""


@attrs.frozen
class DirectPlane:
    """What `direct` returns: one weight for each row of the scatter matrices."""

    weights: Floats
    objective: float
    residual: float


@attrs.frozen(eq=False)
class NewRows:
    """What `replace_rows` returns. Every class needs a row."""

    X: Matrix
    y: Ints
    weights: Floats | None = None
    notes: Any = None
    """An array with an entry for each row, which comes back as `data.notes`."""


@attrs.frozen
class Learner(Part):
    """Declares one plane's objective. Only `terms` is required."""

    kind: ClassVar[str] = "learner"

    ternary: ClassVar[bool] = False
    """It has a term for the rest rows, so it can serve strategies that have them."""
    usual_strategy: ClassVar[str] = "ovo"
    """What `build` takes when given only this learner. A ternary one may say "auto"."""
    least_squares: ClassVar[bool] = False
    """All its losses are squared, so it can use solvers that know no bounds."""
    no_claim_vote: ClassVar[int] = 0
    """What both classes of a pair receive when neither plane claims a point."""
    merges_duplicates: ClassVar[bool] = True
    """False if its weights depend on neighbours, so that a repeated row is not a weight."""
    semi_supervised: ClassVar[bool] = False
    """It trains on unlabelled rows too. For any other learner they are left out."""
    needs_surface: ClassVar[bool] = False
    """Its penalty is on explicit weights, so a kernel with no features takes the surface form."""
    same_as: ClassVar[str | None] = None
    """The learner of which this is another name. Reports count the two once."""
    poor_score: ClassVar[bool] = False
    """scikit-learn's tag of that name."""
    zero_plane_advice: ClassVar[str] = "Change the learner's parameters."
    """Ends the error raised when every `scale_free` plane comes out as zero."""

    def terms(self, roles: Roles) -> Sequence[Term]:
        """The plane's objective, as a list of terms."""
        raise NotImplementedError(f"{type(self).__name__} must define terms or direct.")

    def intercept(self, kernel: str) -> Intercept:
        """`kernel` is the kernel's name, or "callable"."""
        return "penalised"

    def affinity(self, f: Floats, norm: Floats, rule: str) -> Floats:
        """Larger the more a point looks like the plane's own class. `norm` is ‖w‖, never zero.

        By default that is nearness to the plane.
        """
        return -np.abs(f) / norm if rule == "published" else -np.abs(f)

    def claim_level(self) -> float:
        """In a ternary vote, the plane claims the points where f is above this."""
        return 0.0

    def replace_rows(self, data: TrainingData) -> NewRows | None:
        """Rows to train on instead, which are all that the learner's other methods then see."""
        return None

    def extra_rows(self, data: TrainingData) -> Matrix | None:
        """Rows to add, which every plane sees as `roles.extra`."""
        return None

    def prepare(self, data: TrainingData) -> Any:
        """Runs once a fit. The result reaches `terms` as `roles.state`."""
        return None

    def reweight(
        self, roles: Roles, terms: Sequence[Term], plane: SolvedPlane
    ) -> Sequence[Term] | None:
        """New terms with which to solve the plane again, or None when it is final."""
        return None

    def direct(self, roles: Roles) -> DirectPlane:
        """Define this in place of `terms` for a plane that is no QP."""
        raise NotImplementedError

    @property
    def is_direct(self) -> bool:
        return type(self).direct is not Learner.direct
