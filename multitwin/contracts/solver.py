"""The solver's contract: arrays in, a solution out. Training checks whatever comes back."""

from collections.abc import Callable, Sequence
from math import inf
from typing import ClassVar, NamedTuple

import attrs
import numpy as np

from multitwin.contracts.part import Part
from multitwin.contracts.problem import Problem, ProblemStack, Solution
from multitwin.runtime.arrays import Floats, Ints, Matrix
from multitwin.runtime.threads import checkpoint


@attrs.frozen
class Shape:
    """What a solver may know of some planes before it takes them on."""

    rows: int
    features: int | None
    """None for a kernel, whose features are implicit."""
    sparse: bool
    bounds: bool
    equality: bool
    planes: int = 1
    """How many are solved together."""
    scaled: bool = True
    """Whether no column of the features is large."""


class RowLosses(NamedTuple):
    """Each loss is `max β (target − f) − softness/2 β² − tube |β|` over `lower ≤ β ≤ upper`."""

    rows: Ints
    target: Floats
    tube: Floats
    softness: Floats
    lower: Floats
    upper: Floats


@attrs.frozen(eq=False)
class FeatureProblem:
    """Minimise `½‖u‖² − push·u + Σᵢ lossᵢ(fᵢ)`, where `f = (features − centre) u`.

    At the optimum, `u = push + (features − centre)'β` for the losses' maximising β.
    """

    features: Matrix
    centre: Floats
    push: Floats
    squared: RowLosses
    bounded: RowLosses
    """Every loss that is not a plain square."""
    quadratic: Callable[[], tuple[Floats, Floats]]
    """Returns H and g such that all but the bounded losses come to `½ u'Hu − g·u`."""
    tol: float
    max_iter: int


@attrs.frozen(eq=False)
class FeatureSolution:
    u: Floats
    beta: Floats
    """One multiplier for each row of `features`; zero for a row with no loss."""
    iterations: int = 1


@attrs.frozen
class Solver(Part):
    """Solves quadratic programs. Only `solve` is required."""

    kind: ClassVar[str] = "solver"

    handles_bounds: ClassVar[bool] = True
    handles_equality: ClassVar[bool] = True
    needs_features: ClassVar[bool] = False
    """It defines `solve_features` in place of `solve`, and so cannot serve an implicit kernel."""
    single_precision: ClassVar[bool] = False
    """Its `solve_stack` accepts a float32 matrix, which rounding may leave slightly indefinite."""
    narrows: ClassVar[bool] = False
    """Its time goes mostly to the variables that move, and it leaves the matrix as it is, so its
    `solve_stack` may be given thousands of rows at once."""

    def solve(self, problem: Problem, start: Floats) -> Solution:
        """Solve one problem. `start` is feasible, and may be ignored."""
        raise NotImplementedError(f"{type(self).__name__} must define solve.")

    def solve_stack(self, stack: ProblemStack, x: Floats) -> Ints:
        """Overwrite each row of `x`, a start, with its solution. Return the iterations."""
        iterations = np.zeros(len(x), np.int64)
        for p, row in enumerate(x):
            problem, kept = stack.compact(p)
            if kept.any() and problem.residual(row[kept]) > problem.tol:
                checkpoint()
                solution = self.solve(problem, row[kept])
                row[kept], iterations[p] = problem.snapped(solution.x), solution.iterations
        return iterations

    def solve_features(
        self, problem: FeatureProblem, start: FeatureSolution | None
    ) -> FeatureSolution:
        """Solve a whole plane on explicit features. `start` is from a similar problem."""
        raise NotImplementedError(f"{type(self).__name__} must define solve_features.")

    def prefers_features(self, shape: Shape) -> bool:
        """Whether to try `solve_features` first. If that stalls, `solve` gets its turn."""
        return self.needs_features

    def cost(self, shape: Shape) -> float:
        """Roughly how many operations a plane takes. `auto` tries the cheapest solver first."""
        return inf

    def delegates(self, shape: Shape) -> Sequence[Solver]:
        """The solvers to try in turn: this one alone, unless its job is to pick others."""
        return (self,)

    def lacks(self, shape: Shape) -> str | None:
        """What this solver is missing for such planes, or None if it can solve them."""
        if shape.bounds and not self.handles_bounds:
            return "it solves only least-squares problems, with no bounds"
        if shape.equality and not self.handles_equality:
            return "it has no support for the equality that a free intercept brings"
        if shape.features is None and self.needs_features:
            return "it needs explicit features: a linear kernel, landmarks or the surface form"
        return None
