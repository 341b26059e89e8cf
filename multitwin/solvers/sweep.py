"""Coordinate descent on sparse features, whose Gram matrix would be costly to form."""

from math import inf

import numpy as np
from scipy import sparse

from multitwin.contracts import FeatureProblem, FeatureSolution, Floats, Ints, RowLosses
from multitwin.runtime.jit import compiled
from multitwin.runtime.prefetch import prefetch
from multitwin.runtime.threads import checkpoint

_MOST_FULL_SWEEPS, _SWEEP_OVERHEAD = 500, 100
"""After this much work, the dual route is quicker. A sweep's Python counts as so many rows."""
_TOL_SHARE = 0.9
"""The rest is left for the rounding that training's own check will see."""
_AHEAD = 2
"""So many rows take as long as a fetch from memory."""


def sweep_rows(problem: FeatureProblem, start: FeatureSolution | None) -> FeatureSolution:
    """Dual coordinate descent over the rows in random order.

    minimise ½ ‖push + Z'β‖² + Σᵢ softnessᵢ/2 βᵢ² − targetᵢ βᵢ + tubeᵢ |βᵢ| over a box

    It keeps u = push + Z'β, so a step costs one row's entries. Rows that sit firmly on a bound
    are set aside until the others have converged.
    """
    features, centre = sparse.csr_array(problem.features, dtype=float), problem.centre
    fields = zip(problem.squared, problem.bounded, strict=True)
    losses = RowLosses._make(map(np.concatenate, fields))
    count, beta = len(losses.rows), np.zeros(features.shape[0])
    u = problem.push.copy()
    if start is not None:
        beta[losses.rows] = start.beta[losses.rows].clip(losses.lower, losses.upper)
        u += beta @ features
    # The centre's part of u is kept as two numbers, so that u changes in few places.
    overlap = features @ centre if centre.any() else np.zeros(len(beta))
    shift = np.array([beta.sum(), centre @ u, centre @ centre])
    matrix = features.indptr, features.indices, features.data
    rng, everyone, tol = np.random.default_rng(0), np.arange(count), _TOL_SHARE * problem.tol
    active, firmly, worst, sweeps, visits = everyone, inf, inf, 0, 0
    while sweeps < problem.max_iter and visits <= _MOST_FULL_SWEEPS * (count + _SWEEP_OVERHEAD):
        checkpoint()
        # Only a sweep that moves nothing shows the true residual.
        checking = worst <= tol
        active = everyone.copy() if checking else rng.permutation(active)
        sweeps, visits = sweeps + 1, visits + len(active) + _SWEEP_OVERHEAD
        worst, kept = _sweep(matrix, losses, active, overlap, shift, beta, u, firmly, not checking)
        if checking and worst <= tol:
            break
        active, firmly = active[:kept], worst
    return FeatureSolution(u - shift[0] * centre, beta, sweeps)


@compiled
def _sweep(
    matrix: tuple[Ints, Ints, Floats],
    losses: RowLosses,
    active: Ints,
    overlap: Floats,
    shift: Floats,
    beta: Floats,
    u: Floats,
    firmly: float,
    moving: bool,
) -> tuple[float, int]:
    """Visit the active rows. Return the worst violation, and how many of them stay active."""
    indptr, indices, data = matrix
    rows, target, tube, softness, lower, upper = losses
    worst, kept = 0.0, 0
    for at, j in enumerate(active):
        if at + 3 * _AHEAD < len(active):
            # Each of these lookups needs the one before it, so they start at different times.
            far, nearer, next_up = (
                active[at + 3 * _AHEAD],
                active[at + 2 * _AHEAD],
                active[at + _AHEAD],
            )
            for field in target, tube, softness, lower, upper:
                prefetch(field, far)
            prefetch(rows, far)
            prefetch(indptr, rows[nearer])
            prefetch(beta, rows[nearer])
            prefetch(overlap, rows[nearer])
            for entry in range(indptr[rows[next_up]], indptr[rows[next_up] + 1], 8):
                prefetch(data, entry)
                prefetch(indices, entry)
        i = rows[j]
        first, last = np.uint64(indptr[i]), np.uint64(indptr[i + 1])
        f = shift[0] * (shift[2] - overlap[i]) - shift[1]
        curvature = softness[j] + shift[2] - 2 * overlap[i] + 1e-100
        for entry in range(first, last):
            f += data[entry] * u[np.uint32(indices[entry])]
            curvature += data[entry] ** 2
        old = beta[i]
        slope = f - target[j] + softness[j] * old
        rise = -slope - (tube[j] if old >= 0 else -tube[j]) if old < upper[j] else -1e300
        fall = slope - (tube[j] if old <= 0 else -tube[j]) if old > lower[j] else -1e300
        gain = rise if rise > fall else fall
        worst = gain if gain > worst else worst
        if gain > -firmly:
            active[kept] = j
            kept += 1
        if moving and gain > 0:
            new = old + (gain if rise > fall else -gain) / curvature
            new = 0.0 if tube[j] > 0 and new * old < 0 else new
            beta[i] = lower[j] if new < lower[j] else upper[j] if new > upper[j] else new
            change = beta[i] - old
            shift[0] += change
            shift[1] += change * overlap[i]
            for entry in range(first, last):
                u[np.uint32(indices[entry])] += change * data[entry]
    return worst, kept
