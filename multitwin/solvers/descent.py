"""Greedy coordinate descent on `½ x'(Q + diag d)x + q'x` over a box."""

import numpy as np

from multitwin.contracts import Floats, Ints
from multitwin.runtime.jit import ZERO, inlined
from multitwin.runtime.ranking import bits_of, larger, ranked

type Box = tuple[Floats, Floats, Floats, Floats, Floats, Floats]
"""Q, d, lower, upper, x, and the gradient at x."""

# Successive over-relaxation: any factor below 2 still descends, and this one takes fewer steps.
_OVERSHOOT = 1.6
# Past this squared cosine between two variables, single steps on them zigzag a thousand times.
_ALIKE = 0.999


@inlined
def move(matrix: Floats, diagonal: Floats, gradient: Floats, i: int, change: float) -> None:
    """Update the gradient for a change of variable i."""
    for j in range(len(gradient)):
        gradient[j] += change * matrix[i, j]
    gradient[i] += change * diagonal[i]


@inlined
def move_several(box: Box, variables: Ints, changes: Floats) -> None:
    """The same for several, four to a pass and in the matrix's precision."""
    matrix, diagonal, _, _, _, gradient = box
    number, in_fours = matrix.dtype.type, len(variables) // 4 * 4
    for at in range(0, in_fours, 4):
        h, i, j, k = variables[at], variables[at + 1], variables[at + 2], variables[at + 3]
        a, b = number(changes[at]), number(changes[at + 1])
        c, d = number(changes[at + 2]), number(changes[at + 3])
        for m in range(len(gradient)):
            gradient[m] += a * matrix[h, m] + b * matrix[i, m] + c * matrix[j, m] + d * matrix[k, m]
    for at in range(in_fours):
        gradient[variables[at]] += changes[at] * diagonal[variables[at]]
    for at in range(in_fours, len(variables)):
        move(matrix, diagonal, gradient, variables[at], changes[at])


@inlined
def violation(gradient: float, x: float, lower: float, upper: float) -> float:
    rise = -gradient if (gradient < 0) & (x < upper) else 0.0
    return gradient if (gradient > 0) & (x > lower) else rise


@inlined
def _index_mask(count: int) -> int:
    mask = 1
    while mask < count:
        mask += mask + 1
    return mask


@inlined
def _code(can_rise: bool, can_fall: bool, index: int, mask: int, sign: int) -> tuple[int, int]:
    """What `ranked` must keep and flip of a variable's slope, to rank it by its violation."""
    kept = ~(mask | sign) if can_rise & can_fall else ~mask if can_rise | can_fall else 0
    return kept, index | sign if can_rise > can_fall else index


@inlined
def descend(box: Box, tol: float, steps: int) -> int:
    """Minimise along the most violated variable, up to `steps` times. Return how often."""
    matrix, diagonal, lower, upper, x, gradient = box
    if not len(x):
        return 0
    # Steps work in the matrix's precision, and on flags, so that their vectors are short.
    slopes = np.empty(len(x), matrix.dtype)
    number, mask = matrix.dtype.type, _index_mask(len(x))
    sign = bits_of(number(-0.0))
    codes = np.empty((2, len(x)), type(sign))
    kept, flipped = codes[0], codes[1]
    for j in range(len(x)):
        slopes[j] = gradient[j]
        gradient[j] -= slopes[j]
        kept[j], flipped[j] = _code(x[j] < upper[j], x[j] > lower[j], j, mask, sign)
    # A rank drops its merit's last bits, so one that equals this may belong to a violation.
    enough = bits_of(number(tol)) & ~mask
    i, change, zero = ZERO, number(0), number(0)
    for step in range(steps + 1):
        best = bits_of(zero)
        for j in range(len(x)):
            slopes[j] = slope = slopes[j] + change * matrix[i, j]
            rank = ranked(slope, kept[j], flipped[j])
            best = rank if rank > best else best
        last, i = i, best & mask
        if step == steps or best < enough or best <= mask:
            break
        curvature, coupling = matrix[i, i] + diagonal[i], np.float64(matrix[last, i])
        if (last != i) & (coupling**2 > _ALIKE * curvature * (matrix[last, last] + diagonal[last])):
            _follow_valley(box, slopes, i, last)
            can_rise, can_fall = x[last] < upper[last], x[last] > lower[last]
            kept[last], flipped[last] = _code(can_rise, can_fall, last, mask, sign)
        moved = x[i] - _OVERSHOOT * slopes[i] / (curvature if curvature > 1e-100 else 1e-100)
        moved = clipped(moved, lower[i], upper[i])
        change, x[i] = number(moved - x[i]), moved
        # The next pass would wait for any number that is written here, so few are.
        keep, flip = _code(moved < upper[i], moved > lower[i], i, mask, sign)
        if (keep != kept[i]) | (flip != flipped[i]):
            kept[i], flipped[i] = keep, flip
        if diagonal[i]:
            slopes[i] += change * diagonal[i]
    for j in range(len(x)):
        gradient[j] += slopes[j]
    return step


@inlined
def _follow_valley(box: Box, slopes: Floats, i: int, twin: int) -> None:
    """Minimise along the line on which `twin` undoes the effect of i, as far as it can.

    A row that is repeated with another label makes such a valley, as long as the penalty is large.
    """
    matrix, diagonal, lower, upper, x, _ = box
    own, coupling = matrix[i, i] + diagonal[i], np.float64(matrix[twin, i])
    rate = -coupling / (matrix[twin, twin] + diagonal[twin] + 1e-100)
    curvature, least = own + rate * coupling, 4 * np.finfo(matrix.dtype).eps * own + 1e-100
    length = -(slopes[i] + rate * slopes[twin]) / (curvature if curvature > least else least)
    moved = clipped(x[i] + length, lower[i], upper[i])
    wanted = x[twin] + rate * (moved - x[i])
    twin_moved = clipped(wanted, lower[twin], upper[twin])
    if twin_moved != wanted:
        moved = clipped(x[i] + (twin_moved - x[twin]) / rate, lower[i], upper[i])
    change, twin_change = moved - x[i], twin_moved - x[twin]
    x[i], x[twin] = moved, twin_moved
    # The two effects nearly cancel, so they are added before float32 rounds them.
    for j in range(len(x)):
        slopes[j] += change * matrix[i, j] + twin_change * matrix[twin, j]
    slopes[i] += change * diagonal[i]
    slopes[twin] += twin_change * diagonal[twin]


@inlined
def coast(box: Box, trail: Floats, run: int) -> int:
    """Carry on in the direction of the last burst of steps, by Nesterov's momentum.

    `trail` keeps x and the gradient from the last call. `run` counts the calls since a burst failed
    to lower the objective, which stops the momentum. Return the new count.
    """
    matrix, diagonal, lower, upper, x, gradient = box
    rise = 0.0
    for i in range(len(x) if run else 0):
        rise += (x[i] - trail[0, i]) * (gradient[i] + trail[1, i])
    run = run if rise <= 0 else 0
    for i in range(len(x)):
        position, slope = x[i], gradient[i]
        if run:
            x[i] += run / (run + 2) * (position - trail[0, i])
            gradient[i] += run / (run + 2) * (slope - trail[1, i])
        trail[0, i], trail[1, i] = position, slope
    for i in range(len(x)):
        inside = clipped(x[i], lower[i], upper[i])
        if inside != x[i]:
            move(matrix, diagonal, gradient, i, inside - x[i])
            x[i] = inside
    return run + 1


@inlined
def clipped(value: float, lower: float, upper: float) -> float:
    return lower if value < lower else upper if value > upper else value


@inlined
def extremes(box: Box) -> tuple[float, float]:
    """The least gradient of a variable that can rise, and the largest of one that can fall."""
    _, _, lower, upper, x, gradient = box
    rise = fall = -1e300
    for j in range(len(x)):
        slope = gradient[j]
        rise = larger(rise, -slope if x[j] < upper[j] else -1e300)
        fall = larger(fall, slope if x[j] > lower[j] else -1e300)
    return -rise, fall


@inlined
def level_and_worst(box: Box, equality: bool) -> tuple[float, float]:
    """The best multiplier of the equality, if any, and the largest violation that it leaves."""
    least, largest = extremes(box)
    level = (least + largest) / 2 if equality else 0.0
    return level, largest - level if largest - level > level - least else level - least


@inlined
def descend_in_pairs(box: Box, tol: float, steps: int) -> int:
    """Like `descend`, but each step raises one variable and lowers another, keeping Σx."""
    matrix, diagonal, lower, upper, x, gradient = box
    curvatures, mask = np.empty(len(x)), _index_mask(len(x))
    for j in range(len(x)):
        curvatures[j] = matrix[j, j] + diagonal[j]
    for step in range(steps):
        least, largest = extremes(box)
        if largest - least <= 2 * tol:
            return step
        i = 0
        for j in range(len(x)):
            found = j if (gradient[j] == least) & (x[j] < upper[j]) else 0
            i = found if found > i else i
        floor, best = 1e-12 * curvatures[i] + 1e-100, 0
        for j in range(len(x)):
            gain, curvature = gradient[j] - least, curvatures[i] + curvatures[j] - 2 * matrix[i, j]
            merit = gain * gain / (curvature if curvature > floor else floor)
            rank = ranked(merit if (gain > 0) & (x[j] > lower[j]) else 0.0, ~mask, j)
            best = rank if rank > best else best
        k = best & mask
        curvature = curvatures[i] + curvatures[k] - 2 * matrix[i, k]
        change = (gradient[k] - least) / (curvature if curvature > floor else floor)
        room_up, room_down = upper[i] - x[i], x[k] - lower[k]
        change = room_up if room_up < change else change
        change = room_down if room_down < change else change
        x[i] = upper[i] if change == room_up else x[i] + change
        x[k] = lower[k] if change == room_down else x[k] - change
        move(matrix, diagonal, gradient, i, change)
        move(matrix, diagonal, gradient, k, -change)
    return steps
