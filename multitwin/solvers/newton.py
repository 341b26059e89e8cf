"""The primal solver for many rows on few dense features."""

from math import inf
from typing import ClassVar

import attrs
import numpy as np

from multitwin.contracts import (
    FeatureProblem,
    FeatureSolution,
    Floats,
    Ints,
    RowLosses,
    Shape,
    Solver,
)
from multitwin.runtime import lapack
from multitwin.runtime.jit import compiled, inlined
from multitwin.runtime.threads import checkpoint, spans
from multitwin.solvers import costs

_MOST_STEPS = 1000
"""A plane that converges takes a few dozen."""
_NARROWING, _NARROWEST = 0.2, 1e-5
"""A band keeps this share of its width, so that the last solution is still near. A warm start skips
the first. Below the narrowest, the curvature would swamp the rest of the Hessian."""
_MOST_FEATURES = 4000
"""Past this, each step's factorisation takes longer than a dual's round."""
_SAMPLED_A_FEATURE, _LEAST_SAMPLED = 8, 2000
"""Away from the end, so many rows give curvature enough."""
_BLOCK_ROWS = 4096
"""Bounds the memory for the rows that are copied and scaled."""
_MOST_SEARCH_STEPS, _FLAT_SHARE, _BACKTRACKING = 60, 0.02, 8
"""The line search ends at this share of its first slope. Until a length has proved too short, it
divides the last by so much."""


@attrs.frozen
class Newton(Solver):
    """Semismooth Newton on an augmented Lagrangian, for many rows and few features.

    minimise ½ u'Hu − g·u + Σᵢ lossᵢ(zᵢ·u)

    Each loss's kink is rounded over a band of f, centred by its multiplier β. Newton's method
    solves that smooth problem, which gives new multipliers, and the band narrows. The rounding
    vanishes as the multipliers settle, so the result is the optimum of the problem as posed.
    """

    handles_equality: ClassVar[bool] = False
    needs_features: ClassVar[bool] = True

    def solve_features(
        self, problem: FeatureProblem, start: FeatureSolution | None
    ) -> FeatureSolution:
        if not isinstance(problem.features, np.ndarray):
            raise ValueError("it needs dense features")
        state, band = _State(problem, start), 1.0 if start is None else _NARROWING
        most, tol = min(problem.max_iter, _MOST_STEPS), problem.tol / 2
        narrowest = max(tol, _NARROWEST)
        while state.steps < most:
            state.centre_bands(band)
            while state.steps < most and state.step(exact=False) > band / 2:
                pass
            # In a narrow band, a kink can cut a step short far from the smooth optimum, and
            # multipliers taken from such points would wander for ever.
            if state.violation() <= tol or band <= narrowest:
                while state.steps < most and state.step(exact=True) > 0:
                    pass
                if state.violation() <= tol:
                    break
            band = max(band * _NARROWING, narrowest)
        return state.solution()

    def cost(self, shape: Shape) -> float:
        rows, width = shape.rows, shape.features
        if shape.sparse or width is None or width > _MOST_FEATURES:
            return inf
        return costs.of_newton(rows, width)


class _State:
    def __init__(self, problem: FeatureProblem, start: FeatureSolution | None) -> None:
        self.problem, self.losses, self.steps = problem, problem.bounded, 0
        self.hessian, self.pull = problem.quadratic()
        losses, rows = self.losses, problem.bounded.rows
        self.u = np.zeros(len(self.pull)) if start is None else start.u.copy()
        self.beta, self.anchor = np.zeros(len(rows)), np.zeros(len(rows))
        self.stiffness, self.compliance = np.zeros(len(rows)), np.zeros(len(rows))
        self.inside, self.n_inside, self.n_switched = np.empty(len(rows), np.int64), 0, 0
        self.zones = np.zeros(len(rows), np.int8)
        # target − f + stiffness · anchor. Updating it, not f, keeps the band's small values exact.
        self.slack = losses.target - self._project(rows, self.u)
        self.first_anchor = (
            None if start is None else start.beta[rows].clip(losses.lower, losses.upper)
        )

    def centre_bands(self, band: float) -> None:
        losses, anchor = (
            self.losses,
            self.beta.copy() if self.first_anchor is None else self.first_anchor,
        )
        self.slack -= self.stiffness * self.anchor
        self.stiffness = band / np.minimum(losses.upper - losses.lower, 1e12)
        self.compliance = 1 / (self.stiffness + losses.softness)
        self.anchor, self.first_anchor = anchor, None
        self.slack += self.stiffness * anchor
        self._respond()

    def violation(self) -> float:
        return float(np.abs(self.stiffness * (self.beta - self.anchor)).max(initial=0))

    def step(self, *, exact: bool) -> float:
        """One Newton step. Return how far f moved, or 0 if the smooth problem is now solved."""
        checkpoint()
        self.steps += 1
        sampled = _SAMPLED_A_FEATURE * len(self.u) + _LEAST_SAMPLED
        stride = 1 if exact else 1 + self.n_inside // sampled
        gradient = self.hessian @ self.u - self.pull
        direction = -lapack.solve(self._factor(stride), gradient)
        change = self._project(self.losses.rows, direction)
        smooth = float(direction @ gradient), float(direction @ self.hessian @ direction)
        length, moved = _search(
            self.losses, self.compliance, self.beta, self.slack, change, *smooth
        )
        self.u += length * direction
        self._respond()
        return 0.0 if (stride == 1 and not self.n_switched) or moved < 1e-14 else moved

    def solution(self) -> FeatureSolution:
        squared, beta = self.problem.squared, np.zeros(len(self.problem.features))
        beta[self.losses.rows] = self.beta
        beta[squared.rows] = (
            squared.target - self._project(squared.rows, self.u)
        ) / squared.softness
        return FeatureSolution(self.u, beta, self.steps)

    def _respond(self) -> None:
        pulled = np.zeros(len(self.u))
        state = self.compliance, self.slack, self.beta, self.zones, self.inside
        self.n_inside, self.n_switched, total = _respond(
            self.problem.features, self.losses, *state, pulled
        )
        self.pull += pulled - total * self.problem.centre

    def _factor(self, stride: int) -> Floats:
        inside, curvature = self.inside[: self.n_inside : stride], self.hessian.copy()
        for part in spans(len(inside), _BLOCK_ROWS):
            scaled = self.problem.features[self.losses.rows[inside[part]]] - self.problem.centre
            scaled *= np.sqrt(stride * self.compliance[inside[part]])[:, None]
            curvature += scaled.T @ scaled
        curvature.flat[:: len(curvature) + 1] *= 1 + 1e-14
        return lapack.cholesky(curvature)

    def _project(self, rows: Ints, u: Floats) -> Floats:
        out = np.empty(len(rows))
        _project(self.problem.features, rows, u, float(u @ self.problem.centre), out)
        return out


@inlined
def _multiplier(
    slack: float, tube: float, compliance: float, lower: float, upper: float
) -> tuple[float, bool]:
    """β for a row's rounded loss, and whether the loss is curved there."""
    beta = compliance * (slack - tube if slack > tube else slack + tube if slack < -tube else 0.0)
    curved = (beta > lower) & (beta < upper) & (abs(slack) >= tube)
    return lower if beta < lower else upper if beta > upper else beta, curved


@compiled
def _project(features: Floats, rows: Ints, u: Floats, offset: float, out: Floats) -> None:
    for j in range(len(rows)):
        i, total = np.uint64(rows[j]), 0.0
        for k in range(len(u)):
            total += features[i, k] * u[k]
        out[j] = total - offset


@compiled
def _respond(
    features: Floats,
    losses: RowLosses,
    compliance: Floats,
    slack: Floats,
    beta: Floats,
    zones: Ints,
    inside: Ints,
    pulled: Floats,
) -> tuple[int, int, float]:
    """Update β, add the change in Z'β to `pulled`, and list the rows where the loss is curved.

    Return their number, how many rows changed piece, and the change in Σβ.
    """
    rows, _, tube, _, lower, upper = losses
    count, switched, total = 0, 0, 0.0
    for j in range(len(rows)):
        new, curved = _multiplier(slack[j], tube[j], compliance[j], lower[j], upper[j])
        change = new - beta[j]
        zone = (1 if slack[j] > 0 or tube[j] == 0 else 2) if curved else 0
        switched += (zone != zones[j]) | ((change != 0) & (zone == 0))
        beta[j], zones[j], inside[count] = new, zone, j
        count += curved
        if change != 0:
            total += change
            i = np.uint64(rows[j])
            for k in range(len(pulled)):
                pulled[k] += change * features[i, k]
    return count, switched, total


@compiled
def _search(
    losses: RowLosses,
    compliance: Floats,
    beta: Floats,
    slack: Floats,
    change: Floats,
    slope: float,
    curvature: float,
) -> tuple[float, float]:
    """Find where the piecewise-linear derivative along a direction is zero, and move there.

    Return the step's length and the largest change of f.
    """
    _, _, tube, _, lower, upper = losses
    short, long, length = 0.0, 1e300, 1.0
    for _ in range(_MOST_SEARCH_STEPS):
        derivative, second = slope + length * curvature, curvature
        for j in range(len(slack)):
            new, curved = _multiplier(
                slack[j] - length * change[j], tube[j], compliance[j], lower[j], upper[j]
            )
            derivative -= (new - beta[j]) * change[j]
            second += compliance[j] * change[j] ** 2 if curved else 0.0
        if abs(derivative) <= -_FLAT_SHARE * slope or slope >= 0:
            break
        short, long = (length, long) if derivative < 0 else (short, length)
        length -= derivative / second
        if not short < length < long:
            length = long / _BACKTRACKING if short == 0 else np.sqrt(short * long)
    largest = 0.0
    for j in range(len(slack)):
        slack[j] -= length * change[j]
        largest = abs(change[j]) if abs(change[j]) > largest else largest
    return length, length * largest
