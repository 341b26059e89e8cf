"""Compiled passes between a batch's duals and the problems that a solver gets.

Their unknowns are the changes of β, so that each round refines the one before.
"""

from typing import NamedTuple

import numpy as np

from multitwin.runtime.arrays import Flags, Floats, Ints
from multitwin.runtime.jit import ZERO, compiled, inlined
from multitwin.training.problem.optimality import BIAS, LossArrays, fields_of, run_from

_HAIR, _SUM_HAIR, _MOST_HAIR = 1e-15, 1e4, 1e-9
"""A multiplier goes onto a bound that is within rounding: its own, or so many times that of Σβ,
but at most this share of its range."""

type Moves = tuple[Floats, Floats, Flags]
"""β; the part of it that f does not reflect yet; and the rows that have such a part."""


class Restriction(NamedTuple):
    """Some planes' duals on some rows. Each field is (planes, rows)."""

    slope: Floats
    softness: Floats
    least: Floats
    most: Floats
    change: Floats
    """At first the feasible one that is nearest to zero."""


@inlined
def move_row(moves: Moves, p: int, i: int | np.uint64, moved: float) -> None:
    beta, pending, touched = moves
    pending[p, i] += moved - beta[p, i]
    beta[p, i], touched[i] = moved, True


@compiled
def restrict(
    losses: LossArrays,
    planes: Ints,
    rows: Ints,
    beta: Floats,
    f: Floats,
    report: Floats,
    out: Floats,
) -> None:
    """Fill `out` with the fields of a `Restriction` to some sorted rows.

    A tube's kink at zero is a bound too: a row stays on one side until the next round.
    """
    table, weights, weighting, bounds = losses
    for at in range(len(planes)):
        p, last, end = planes[at], np.uint64(0), ZERO
        while end < len(bounds) - 1:
            k, end = end, run_from(table, p, end)
            target, tube, softness, lower, upper = fields_of(table, p, k)
            first, last = last, _first_from(rows, bounds[end])
            for j in range(first, last):
                i = np.uint64(rows[j])
                b, w = beta[p, i], weights[weighting[p], i]
                curvature = softness / w if w > 0 else 0.0
                slope = f[p, i] + report[p, BIAS] - target + curvature * b
                low, high = (lower * w, upper * w) if w > 0 else (0.0, 0.0)
                if tube > 0:
                    rises = (b > 0) | ((b == 0) & (slope < 0))
                    slope += tube if rises else -tube
                    low, high = (0.0, high) if rises else (low, 0.0)
                # Exactly zero on a bound, which a fused multiplication would not give.
                least, most = 0.0 if b == low else low - b, 0.0 if b == high else high - b
                out[0, at, j], out[1, at, j] = slope, curvature
                out[2, at, j], out[3, at, j] = least, most
                out[4, at, j] = least if least > 0 else most if most < 0 else 0.0


@compiled
def settle(
    losses: LossArrays, planes: Ints, rows: Ints, solved: Floats, keeps_sum: bool, moves: Moves
) -> bool:
    """Make the changes in `solved`, which `restrict` filled. Return false if one is infeasible."""
    table, weights, weighting, bounds = losses
    beta = moves[0]
    for at in range(len(planes)):
        p, k = planes[at], 0
        least, most, change = solved[2, at], solved[3, at], solved[4, at]
        is_outside = False
        for j in range(len(rows)):
            is_outside |= (change[j] < least[j]) | (change[j] > most[j])
        if is_outside:
            return False
        slack = _rounding_of_sum(beta[p], rows, least, most, change) if keeps_sum else 0.0
        for j in range(len(rows)):
            i = np.uint64(rows[j])
            b = beta[p, i]
            if (change[j] == 0) & (b == 0):
                continue
            while i >= bounds[k + 1]:
                k += 1
            _, _, _, lower, upper = fields_of(table, p, k)
            hair = _hair(b, change[j], most[j] - least[j], slack)
            moved, w = b + change[j], weights[weighting[p], i]
            if change[j] <= least[j] + hair:
                moved = 0.0 if least[j] == -b else lower * w
            elif change[j] >= most[j] - hair:
                moved = 0.0 if most[j] == -b else upper * w
            if moved != b:
                move_row(moves, p, i, moved)
    return True


@inlined
def _rounding_of_sum(
    beta: Floats, rows: Ints, least: Floats, most: Floats, change: Floats
) -> float:
    """With every other row on a bound, it would pin b to one row. Otherwise it counts as zero."""
    slack = 0.0
    for j in range(len(rows)):
        slack += _SUM_HAIR * _HAIR * (abs(beta[rows[j]]) + abs(change[j]))
    for j in range(len(rows)):
        hair = _hair(beta[rows[j]], change[j], most[j] - least[j], slack)
        if (most[j] - change[j] > hair) & (change[j] - least[j] > hair):
            return 0.0
    return slack


@inlined
def _hair(beta: float, change: float, width: float, slack: float) -> float:
    own = _HAIR * (abs(beta) + abs(change))
    return own + (slack if slack < _MOST_HAIR * width else _MOST_HAIR * width)


@inlined
def _first_from(rows: Ints, bound: int) -> np.uint64:
    """The position of the first of the sorted rows that is not below `bound`."""
    low, high = 0, len(rows)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if rows[middle] < bound else (low, middle)
    return np.uint64(low)
