"""The dense quadratic programs that solvers are given."""

import attrs
import numpy as np

from multitwin.runtime.arrays import Flags, Floats, Ints


@attrs.frozen(eq=False)
class Solution:
    x: Floats
    iterations: int = 1


@attrs.frozen(eq=False)
class Problem:
    """Minimise `½ x'Px + q'x` subject to `lower ≤ x ≤ upper` and, if given, `Σx = total`.

    P is positive semidefinite up to rounding, and bounds may be infinite. A solver should bring
    `residual` to `tol` or below, in at most `max_iter` of its own iterations.
    """

    P: Floats
    q: Floats
    lower: Floats
    upper: Floats
    total: float | None = None
    tol: float = 1e-8
    max_iter: int = 100_000_000

    def objective(self, x: Floats) -> float:
        return float(x @ (self.P @ x / 2 + self.q))

    def residual(self, x: Floats) -> float:
        """The largest violation of the optimality conditions, in units of the gradient."""
        if not np.isfinite(x).all():
            return np.inf
        gradient = self._gradient(x)
        rise = np.max(-gradient, where=x < self.upper, initial=0.0)
        fall = np.max(gradient, where=x > self.lower, initial=0.0)
        outside = np.abs(x - np.clip(x, self.lower, self.upper)).max()
        imbalance = 0.0 if self.total is None else abs(x.sum() - self.total)
        return float(max(rise, fall, max(outside, imbalance) * self.P.diagonal().max()))

    def normalised(self) -> tuple[Problem, Floats]:
        """This problem with P and q of size one, for backends that expect that, and x's units.

        A trace is added to the diagonal, so that rounding cannot leave P indefinite.
        """
        # A variable with next to no curvature, as a row far from every landmark has, would get a
        # unit vastly wider than its box. The slope across the box then stands in.
        across = np.abs(self.q).max() / np.maximum(self.upper - self.lower, 1e-100)
        curvature = np.maximum(np.maximum(self.P.diagonal(), across), 1e-100)
        # A sum allows only one unit for all the variables.
        unit = (
            np.full(len(self.q), curvature.max() ** -0.5)
            if self.total is not None
            else curvature**-0.5
        )
        unit *= min(np.abs(self.q * unit).max() or 1.0, ((self.upper - self.lower) / unit).max())
        size = float(np.abs(self.q * unit).max()) or 1.0
        P = self.P * unit * (unit / size)[:, None] + 1e-12 * np.eye(len(unit))
        total = None if self.total is None else float(self.total / unit[0])
        bounds, tol = (self.lower / unit, self.upper / unit), self.tol * unit.min() / size
        return Problem(P, self.q * unit / size, *bounds, total, tol, self.max_iter), unit

    def snapped(self, x: Floats) -> Floats:
        """Move onto their bounds the variables that an interior-point method left beside them."""
        x = np.clip(x, self.lower, self.upper)
        curvature = np.maximum(self.P.diagonal(), np.finfo(float).tiny ** 0.5)
        gradient = self.P @ x + self.q
        room = np.minimum(np.minimum(x - self.lower, self.upper - x), 1e30)
        if self.total is not None and room.any():
            gradient -= np.average(gradient, weights=room**2)
        landing = x - gradient / curvature
        beside = room <= 1e-3 * (self.upper - self.lower)
        x = np.where(beside & (landing <= self.lower) & (x - self.lower == room), self.lower, x)
        x = np.where(beside & (landing >= self.upper) & (self.upper - x == room), self.upper, x)
        return self._balanced(x)

    def polished(self, x: Floats) -> Floats:
        """Sharpen a nearly optimal point, by solving exactly for the variables off their bounds."""
        best = x = self.snapped(x)
        for _ in range(3):
            free = self._inside(x)
            if not free.any() or self.residual(best) <= self.tol:
                break
            system, right = self.P[np.ix_(free, free)], -(self.P @ x + self.q)[free]
            if self.total is not None:
                size = system.diagonal().max()
                system = np.pad(system, (0, 1), constant_values=size)
                system[-1, -1], right = 0.0, np.append(right, 0.0)
            x = x.copy()
            x[free] += np.linalg.lstsq(system, right)[0][: free.sum()]
            x = self._balanced(np.clip(x, self.lower, self.upper))
            best = min(best, x, key=self.residual)
        return best

    def _inside(self, x: Floats) -> Flags:
        return (x > self.lower) & (x < self.upper)

    def _gradient(self, x: Floats) -> Floats:
        """The gradient, less the equality's best multiplier."""
        gradient: Floats = self.P @ x + self.q
        if self.total is None:
            return gradient
        ends = (
            np.min(gradient, where=x < self.upper, initial=np.inf),
            np.max(gradient, where=x > self.lower, initial=-np.inf),
        )
        return gradient - float(np.mean([float(end) for end in ends if np.isfinite(end)] or [0.0]))

    def _balanced(self, x: Floats) -> Floats:
        """Restore the equality, by moving the variables off their bounds if they have the room."""
        if self.total is None or not (missing := self.total - x.sum()):
            return x
        room = np.minimum(self.upper - x if missing > 0 else x - self.lower, 1e30)
        free_room = room * self._inside(x)
        negligible = abs(missing) <= 1e-12 * np.abs(x).sum()
        room = free_room if negligible or free_room.sum() >= abs(missing) else room
        balanced: Floats = np.clip(x + missing * room / (room.sum() or 1.0), self.lower, self.upper)
        return balanced


@attrs.define(eq=False)
class ProblemStack:
    """Problems that share a matrix: problem p has `P = matrix + diag(diagonal[p])`.

    The other fields are those of `Problem`, with one row or entry for each problem. A variable
    that a problem does not use has equal bounds.
    """

    matrix: Floats
    diagonal: Floats
    q: Floats
    lower: Floats
    upper: Floats
    total: Floats | None
    tol: Floats
    max_iter: Ints

    def compact(self, p: int) -> tuple[Problem, Flags]:
        """Problem p without its fixed variables, and which variables it keeps."""
        kept = self.lower[p] < self.upper[p]
        fixed = np.where(kept, 0.0, self.lower[p])
        rows = self.matrix[kept]
        problem = Problem(
            rows[:, kept] + np.diag(self.diagonal[p, kept]),
            self.q[p, kept] + rows @ fixed,
            self.lower[p, kept],
            self.upper[p, kept],
            None if self.total is None else float(self.total[p] - fixed.sum()),
            float(self.tol[p]),
            int(self.max_iter[p]),
        )
        return problem, kept
