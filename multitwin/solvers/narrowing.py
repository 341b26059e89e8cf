"""Cuts a box problem down to the variables that may move soon, which are often few."""

import numpy as np

from multitwin.contracts import Floats, Ints
from multitwin.runtime.jit import inlined
from multitwin.solvers.descent import Box, move_several

_ALWAYS = 1e30
"""The gain of a free variable, and the loss of a fixed one."""
_VECTOR = 16
"""A part's size is a multiple of this, so that no loop over it ends one entry at a time."""
_ROOM_A_FREE, _LEAST_ROOM = 1.6, 32
"""A part has room for the free variables and some more. With less, it is too often wrong."""
_LEAST_REACH, _MOST_REACH, _HALVINGS = 0.2, 4.0, 6
"""In units of the worst violation. A part must hold every variable within the first of violating,
and takes those within the second while it has room."""


@inlined
def fill_gains(box: Box, level: float, gains: Floats) -> int:
    """How fast the objective falls as each variable leaves its bound. Return how many are free."""
    _, _, lower, upper, x, gradient = box
    free = 0
    for i in range(len(x)):
        slope, can_rise, can_fall = gradient[i] - level, x[i] < upper[i], x[i] > lower[i]
        from_a_bound = -slope if can_rise else slope if can_fall else -_ALWAYS
        gains[i] = _ALWAYS if can_rise & can_fall else from_a_bound
        free += can_rise & can_fall
    return free


@inlined
def room_for(free: int) -> int:
    return _whole_vectors(int(_ROOM_A_FREE * free) + _LEAST_ROOM)


@inlined
def is_crowded(gains: Floats, worst: float, room: int) -> bool:
    return _count_within(gains, _LEAST_REACH * worst) > room


@inlined
def likeliest(gains: Floats, worst: float, room: int) -> Ints:
    """The variables with the largest gains, where they are not crowded."""
    near, far = _LEAST_REACH * worst, _MOST_REACH * worst
    for _ in range(_HALVINGS):
        reach = (near + far) / 2
        near, far = (near, reach) if _count_within(gains, reach) > room else (reach, far)
    chosen, count, floor = np.empty(len(gains) + 1, np.uint32), 0, np.float32(-near)
    for i in range(len(gains)):
        chosen[count] = i
        count += gains[i] > floor
    return chosen[:count]


@inlined
def narrowed(box: Box, chosen: Ints) -> Box:
    """A copy of the problem on the chosen variables, filled up with fixed ones."""
    matrix, diagonal, lower, upper, x, gradient = box
    size = _whole_vectors(len(chosen))
    own, vectors = np.empty((size, size), matrix.dtype), np.empty((5, size))
    for at in range(size):
        for column in range(size - _VECTOR, size):
            own[at, column] = 0
        for field in range(len(vectors)):
            vectors[field, at] = 0
    for at in range(len(chosen)):
        i = chosen[at]
        for column in range(len(chosen)):
            own[at, column] = matrix[i, chosen[column]]
        vectors[0, at], vectors[1, at], vectors[2, at] = diagonal[i], lower[i], upper[i]
        vectors[3, at], vectors[4, at] = x[i], gradient[i]
    return own, vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]


@inlined
def widen(box: Box, chosen: Ints, solution: Floats) -> None:
    """Give the whole problem its part's solution. This uses up `chosen` and `solution`."""
    x, count = box[4], 0
    for at in range(len(chosen)):
        i, moved = chosen[at], solution[at]
        chosen[count], solution[count], x[i] = i, moved - x[i], moved
        count += solution[count] != 0
    move_several(box, chosen[:count], solution)


@inlined
def _count_within(gains: Floats, reach: float) -> int:
    count, floor = np.int32(0), np.float32(-reach)
    for i in range(len(gains)):
        count = np.int32(count + (gains[i] > floor))
    return int(count)


@inlined
def _whole_vectors(size: int) -> int:
    return (size + _VECTOR - 1) // _VECTOR * _VECTOR
