"""Rough models of what the solvers' methods cost. They choose a method, and change no result.

Each formula's numbers belong together, as one estimate of time. `work_of_` functions give
nanoseconds, for compiled code. The others give operations for a plane, which `auto` compares.
"""

from multitwin.runtime.jit import inlined


def of_sweeps(rows: int) -> float:
    return 3e3 * rows


def of_working_sets(rows: int, features: int | None, siblings: int) -> float:
    """Products with K, and descent on blocks. A kernel's value counts as 100 features.

    With a sibling for each other class, a plane's support vectors are about one class's rows.
    """
    width = 100 if features is None else features
    descent = min(20 * rows**2, 350 * (rows / (siblings + 1)) ** 2)
    return rows * width * (30 + rows / 20) + descent


def of_newton(rows: int, features: int) -> float:
    """Python's overhead, and some 30 steps: passes over the rows, a factor and its matrix."""
    step = 4 * rows * features + features**3 / 3 + min(rows, 4 * features) * features**2
    return 2e7 + 30 * step


def of_sparse_factor(rows: int) -> float:
    """BLAS does about a hundred of its operations for one of a sweep's."""
    return rows**3 / 300


@inlined
def work_of_step(size: int, itemsize: int) -> float:
    return 20 + 0.025 * itemsize * size


@inlined
def work_of_pair(size: int) -> float:
    return 90 + 0.36 * size


@inlined
def work_of_narrowing(chosen: int, size: int) -> float:
    return 500 + 2 * size + chosen * (chosen / 2 + size / 20)


@inlined
def work_of_handover(free: int) -> float:
    """A factorisation, and the first few pivots on it."""
    return free * free * (free / 120 + 5) + 2000


@inlined
def work_of_factor(free: int) -> float:
    return free * free * (free / 120 + 1)


@inlined
def work_of_pivots(pivots: int, free: int, size: int) -> float:
    return free * (pivots * (25 + free / 10) + size / 10)


@inlined
def work_of_joining(free: int, size: int) -> float:
    return free * (20 + free / 8) + size
