"""A primal active-set method for `½ x'(Q + diag d)x + q'x` over a box, and perhaps Σx fixed.

It keeps the Cholesky factor R of the free variables' block, with a little jitter on the diagonal
so that a singular block sends the step to a bound. A variable that reaches its bound leaves an
identity row behind, so nothing has to shift.
"""

import numpy as np

from multitwin.contracts import Floats, Ints
from multitwin.runtime.jit import ZERO, inlined
from multitwin.runtime.lapack import factorise
from multitwin.solvers.costs import work_of_factor, work_of_joining, work_of_pivots
from multitwin.solvers.descent import Box, clipped, level_and_worst, move_several, violation

_GONE = -1
_MOST_JOINING, _JOINING_SHARE = 12, 1 / 4
"""Variables that join at once, if they violate this share of the worst. Others would soon leave."""
_SPARE_SLOTS = 96
"""Room for those that join. When it runs out, a new factor drops the rows of those that left."""
_JITTER_GROWTH = 100
"""Few factorisations then reach any jitter that could help."""


@inlined
def pivot(
    box: Box, equality: bool, jitter: float, tol: float, max_iter: int, budget: float
) -> tuple[int, float]:
    """Improve x until it is optimal, or the work or the room runs out. Return pivots and work."""
    matrix, diagonal, lower, upper, x, gradient = box
    members = np.empty(len(x) + _SPARE_SLOTS, np.int64)
    size = _list_free(box, members)
    room = size + _SPARE_SLOTS
    # A factor's rounding is much like the matrix's own, so it takes the same precision.
    factor, vectors = np.empty((room, room), matrix.dtype), np.empty((4, room), matrix.dtype)
    before, moved, scratch = np.empty(len(x)), np.empty(room, np.uint32), vectors[3]
    # With Σx fixed, a constant added to Q changes no step, and keeps the sum well conditioned.
    lift = 0.0
    if equality:
        for i in range(len(x)):
            lift += (matrix[i, i] + 1e-50) / len(x)
    while not _factorise(matrix, diagonal, members, size, jitter, lift, factor):
        jitter *= _JITTER_GROWTH
        if jitter > 1:
            return 0, budget
    pivots, work = 0, work_of_factor(size)
    while pivots < max_iter:
        count = 0
        for slot in range(size):
            if members[slot] != _GONE:
                moved[count], before[count] = members[slot], x[members[slot]]
                count += 1
        steps = _minimise_on_face(box, members, size, factor, vectors, equality, max_iter - pivots)
        for at in range(count):
            before[at] = x[moved[at]] - before[at]
        move_several(box, moved[:count], before)
        pivots, work = pivots + steps, work + work_of_pivots(steps, size, len(x))
        level, worst = level_and_worst(box, equality)
        if worst <= tol or work > budget or size + _MOST_JOINING > room:
            break
        # `before` now holds each bound variable's violation. The worst few join.
        for slot in range(size):
            if equality and members[slot] != _GONE:
                level = gradient[members[slot]]
        for i in range(len(x)):
            before[i] = violation(gradient[i] - level, x[i], lower[i], upper[i])
        for slot in range(size):
            if members[slot] != _GONE:
                before[members[slot]] = 0.0
        for _ in range(_MOST_JOINING):
            best = ZERO
            for i in range(len(x)):
                best = i if before[i] > before[best] else best
            if before[best] <= tol or before[best] < _JOINING_SHARE * worst:
                break
            before[best] = 0.0
            size = _join(matrix, diagonal, members, size, jitter, lift, factor, best, scratch)
            work += work_of_joining(size, len(x))
    return pivots, work


@inlined
def _list_free(box: Box, members: Ints) -> int:
    """List the free variables, those near a bound last, since a late slot is cheap to drop."""
    _, _, lower, upper, x, _ = box
    distance, count, total = np.empty(len(x)), 0, 0.0
    for i in range(len(x)):
        distance[i] = x[i] - lower[i] if x[i] - lower[i] < upper[i] - x[i] else upper[i] - x[i]
        if 0 < distance[i] < 1e300:
            count, total = count + 1, total + distance[i]
    size, usual = 0, total / (count + 1)
    for least in usual, usual / 3, usual / 9, 0.0:
        for i in range(len(x)):
            if distance[i] > least:
                members[size], distance[i] = i, 0.0
                size += 1
    return size


@inlined
def _minimise_on_face(
    box: Box, members: Ints, size: int, factor: Floats, vectors: Floats, equality: bool, most: int
) -> int:
    """Take Newton steps, dropping each variable that meets a bound, until one step is whole."""
    _, _, lower, upper, x, gradient = box
    # R⁻ᵀ(−gradient) and R⁻ᵀ1, which `_leave` keeps up to date.
    pull, ones, solved = vectors[0], vectors[1], vectors[2]
    step, along = np.empty(size), np.empty(size)
    for slot in range(size):
        present = members[slot] != _GONE
        pull[slot] = -gradient[members[slot]] if present else 0.0
        ones[slot] = present and equality
    _forward(factor, size, pull)
    if equality:
        _forward(factor, size, ones)
    for taken in range(1, most + 1):
        excess, weight = 0.0, 1e-300
        for slot in range(size):
            excess, weight = excess + pull[slot] * ones[slot], weight + ones[slot] ** 2
        for slot in range(size):
            solved[slot] = pull[slot] = pull[slot] - ones[slot] * (excess / weight)
        _backward(factor, size, solved)
        drift, present_count, length = 0.0, 1e-300, 1.0
        if equality:
            for slot in range(size):
                drift += solved[slot]
                present_count += members[slot] != _GONE
        for slot in range(size):
            i, along[slot] = members[slot], 2.0
            step[slot] = (
                solved[slot] - drift / present_count
            )  # Less what rounding added to the sum.
            if i != _GONE and step[slot] != 0:
                along[slot] = ((upper[i] if step[slot] > 0 else lower[i]) - x[i]) / step[slot]
                length = along[slot] if along[slot] < length else length
        for slot in range(size):
            pull[slot] *= 1 - length
        for slot in range(size - 1, -1, -1):
            i = members[slot]
            if along[slot] <= length:
                x[i], members[slot] = upper[i] if step[slot] > 0 else lower[i], _GONE
                _leave(factor, size, slot, vectors)
            elif i != _GONE:
                x[i] = clipped(x[i] + length * step[slot], lower[i], upper[i])
        if length == 1:
            return taken
    return most


@inlined
def _factorise(
    matrix: Floats,
    diagonal: Floats,
    members: Ints,
    size: int,
    jitter: float,
    lift: float,
    factor: Floats,
) -> bool:
    for row in range(size):
        i = members[row]
        for column in range(np.uint64(row), np.uint64(size)):
            factor[row, column] = matrix[i, np.uint64(members[column])] + lift
        factor[row, row] += diagonal[i] + jitter * (abs(matrix[i, i]) + lift) + _tiny(factor)
    return factorise(factor, size)


@inlined
def _tiny(like: Floats) -> float:
    """A curvature for a row of zeros, whose step still does not overflow."""
    return 1e-20 if like.itemsize == 4 else 1e-100


@inlined
def _forward(factor: Floats, size: int, vector: Floats) -> None:
    """Solve R'y = vector in place."""
    for row in range(size):
        if vector[row] != 0:
            vector[row] = value = vector[row] / factor[row, row]
            for column in range(np.uint64(row + 1), np.uint64(size)):
                vector[column] -= value * factor[row, column]


@inlined
def _backward(factor: Floats, size: int, vector: Floats) -> None:
    """Solve Ry = vector in place."""
    for row in range(size - 1, -1, -1):
        total = factor.dtype.type(0)
        for column in range(np.uint64(row + 1), np.uint64(size)):
            total += factor[row, column] * vector[column]
        vector[row] = (vector[row] - total) / factor[row, row]


@inlined
def _join(
    matrix: Floats,
    diagonal: Floats,
    members: Ints,
    size: int,
    jitter: float,
    lift: float,
    factor: Floats,
    i: int,
    column: Floats,
) -> int:
    """Give variable i the next slot, unless rounding has left it no curvature. Return the size."""
    for slot in range(size):
        column[slot] = 0.0 if members[slot] == _GONE else matrix[i, members[slot]] + lift
    _forward(factor, size, column)
    left = matrix[i, i] + lift + diagonal[i] + jitter * (abs(matrix[i, i]) + lift) + _tiny(factor)
    for slot in range(size):
        factor[slot, size] = column[slot]
        left -= column[slot] ** 2
    if left <= 0:
        return size
    factor[size, size], members[size] = np.sqrt(left), i
    return size + 1


@inlined
def _leave(factor: Floats, size: int, slot: int, vectors: Floats) -> None:
    """Make a slot's row and column those of the identity, rotating the row into the later ones."""
    pull, ones, spill = vectors[0], vectors[1], vectors[3]
    for other in range(size):
        spill[other] = factor[slot, other] if other > slot else 0.0
        factor[other, slot] = factor[slot, other] = 0.0
    factor[slot, slot], number = 1.0, factor.dtype.type
    for row in range(slot + 1, size):
        if spill[row] != 0:
            length = np.sqrt(np.float64(factor[row, row]) ** 2 + np.float64(spill[row]) ** 2)
            cosine, sine = number(factor[row, row] / length), number(spill[row] / length)
            for column in range(np.uint64(row), np.uint64(size)):
                kept = factor[row, column]
                factor[row, column] = cosine * kept + sine * spill[column]
                spill[column] = cosine * spill[column] - sine * kept
            for carried in range(2):  # The pull and the ones.
                kept = vectors[carried, row]
                vectors[carried, row] = cosine * kept + sine * vectors[carried, slot]
                vectors[carried, slot] = cosine * vectors[carried, slot] - sine * kept
    pull[slot] = ones[slot] = 0.0
