"""The compiled choice of a working set."""

import numpy as np

from multitwin.runtime.arrays import Flags, Floats, Ints
from multitwin.runtime.jit import compiled, inlined
from multitwin.training.problem.optimality import (
    BIAS,
    BLOCKED,
    RESIDUAL,
    LossArrays,
    fields_of,
    gains,
)

_BINS, _SLACK_BINS = 64, 16
"""Rows are graded, not sorted. The lowest grades are for those that violate nothing. Four bands of
grades (idle, rising, falling and free rows) fit in a byte."""
_LEAST_SLACK_SHARE = 1 / 4
"""Of the quota, for rows that would violate next, however many do now."""


@compiled
def select(
    losses: LossArrays,
    planes: Ints,
    classes: Flags,
    beta: Floats,
    f: Floats,
    report: Floats,
    reach: Floats,
    quota: Ints,
    most_free: int,
    draw: int,
    chosen: Flags,
    partial: Flags,
) -> None:
    """Choose each plane's working set among the rows of its `classes`.

    It takes the rows off their bounds, unless there are over `most_free`. For each direction it
    adds `quota` violating rows, drawn in proportion to their squared gain, since the very worst
    are mostly neighbours. Then come the rows that lose least by moving, down to a loss of `reach`.
    `partial` marks the planes that have more violating rows.
    """
    table, weights, weighting, bounds = losses
    grade, graded = np.empty(beta.shape[1], np.uint8), np.empty(beta.shape[1] + 1, np.uint32)
    counts = np.empty(4 * _BINS, np.int64)
    share, owed = np.empty(4 * _BINS), np.empty(4 * _BINS, np.bool_)
    for p in planes:
        bias, per_gain, per_loss = report[p, BIAS], 1 / (report[p, RESIDUAL] + 1e-300), 1 / reach[p]
        found = np.uint64(0)
        for g in range(len(counts)):
            counts[g] = 0
        for k in range(len(bounds) - 1):
            if not classes[p, k]:
                continue
            fields = fields_of(table, p, k)
            first, last = np.uint64(bounds[k]), np.uint64(bounds[k + 1])
            for i in range(first, last):
                up, down = gains(fields, weights[weighting[p], i], beta[p, i], f[p, i] + bias)
                gain = up if up > down else down
                height = (
                    _SLACK_BINS + (_BINS - _SLACK_BINS - 1) * gain * per_gain
                    if gain > 0
                    else (_SLACK_BINS - 1) * (1 + gain * per_loss)
                )
                height = 0.0 if height < 0 else _BINS - 1.0 if height > _BINS - 1 else height
                free = (up > BLOCKED) & (down > BLOCKED) & (beta[p, i] != 0)
                band = 3.0 if free else 0.0 if height < 1 else 1.0 if up > down else 2.0
                grade[i] = np.int32(band * _BINS + height)
            for i in range(first, last):
                graded[found] = i
                found += np.uint64(grade[i] != 0)
        for i in graded[:found]:
            counts[grade[i]] += 1
        for band_index in 1, 2:
            band_bins = slice(band_index * _BINS, (band_index + 1) * _BINS)
            partial[p] |= _share_by_gain(counts[band_bins], float(quota[p]), share[band_bins])
        partial[p] |= _share_free(counts[3 * _BINS :], float(most_free), share[3 * _BINS :])
        for g in range(len(owed)):
            owed[g] = g % _BINS >= _BINS - 2
        for i in graded[:found]:
            # A row has the same chance in every plane, so that their working sets overlap.
            if _chance(i, draw) < share[grade[i]] or owed[grade[i]]:
                chosen[p, i], owed[grade[i]] = True, False


@inlined
def _share_by_gain(counts: Ints, quota: float, share: Floats) -> bool:
    """Set the share to take of each bin. Return whether some violating rows are left."""
    room, weight_left, is_partial = quota, 1e-300, False
    for g in range(_SLACK_BINS, _BINS):
        weight_left += counts[g] * (g - _SLACK_BINS + 1.0) ** 2
    for g in range(_BINS - 1, -1, -1):
        if g >= _SLACK_BINS:
            weight = (g - _SLACK_BINS + 1.0) ** 2
            share[g] = min(1.0, room * weight / max(weight_left, 1e-300))
            weight_left -= counts[g] * weight
            is_partial |= counts[g] > 0 and share[g] < 1
        else:
            share[g] = 1.0 if counts[g] <= room else room / counts[g]
        least = _LEAST_SLACK_SHARE * quota if g == _SLACK_BINS else 0.0
        room = max(least, room - counts[g] * share[g])
    return is_partial


@inlined
def _share_free(counts: Ints, most: float, share: Floats) -> bool:
    """The same for rows off their bounds. If they are too many, half the places go by chance.

    By gain alone, two close rows would take turns for ever, since solving one unsettles the other.
    """
    total = 0
    for count in counts:
        total += count
    room, by_chance = (most, 1.0) if total <= most else (most / 2, most / 2 / total)
    for g in range(_BINS - 1, -1, -1):
        share[g] = 1.0 if counts[g] <= room else max(room / counts[g], by_chance)
        room = max(0.0, room - counts[g])
    return total > most


@inlined
def _chance(row: int, draw: int) -> float:
    """A hash of both, evenly spread over [0, 1)."""
    bits = (np.int64(row) + (draw << 24)) * 0x1E3779B97F4A7C15
    bits = (bits ^ (bits >> 29)) * 0x3F58476D1CE4E5B9
    return float(bits >> 32 & 0xFFFFFF) / 2**24
