"""Which route solves a plane, and which shortcuts it may take.

No choice here changes the model, only how soon it is found. Each threshold is read when it is
used, so a test can set it.
"""

from multitwin.contracts import Kernel, Shape, Solver
from multitwin.runtime.arrays import Flags, Ints

MOST_WORK_ON_ONE_THREAD = 3000
"""Rows times classes. Starting threads would cost a smaller fit more than they save."""
MOST_BRIEF_ROWS = 2800
"""Up to here, no single call of a plain fit keeps Ctrl-C waiting."""
MOST_LINEAR_ENTRIES_TO_SORT = 1 << 22
"""Past this, putting rows in a canonical order would cost a linear model more than its solve."""
MOST_ROWS_IN_FLOAT64 = 100
"""Up to here, float32 saves too little to be worth its rounding."""
LEAST_TOL_IN_FLOAT32 = 1e-5
"""float32's rounding would use up a tighter tolerance."""
MOST_WHOLE_ROWS = 512
"""Up to this many, one block serves every plane, and choosing rows costs more than it saves."""
MOST_NARROWED_ROWS = 2800
"""Up to here the processor's cache holds K, and a solver that narrows beats working sets."""
MOST_NARROWED_DIAGONAL = 1000.0
"""A larger K comes from unscaled features, on which descent is slow and small blocks win."""
MOST_UNELIMINATED_ROWS, MOST_UNELIMINATED_CONDITION = 512, 12_000
"""Within both, such a solver settles a plane's squared rows sooner than rounds share a factor."""
MOST_LONE_ROWS, MOST_LONE_STIFFNESS, LEAST_BUDGET_A_LONE_ENTRY = 3100, 25, 64
"""A factor that serves one plane costs more than descent on so many squared rows, if K's diagonal
is at most so many times their softness. The budget must let a working set hold them with ease."""
LEAST_FAMILY_ENTRIES = 12_000
"""Planes times rows. With fewer, a family start costs more calls than it saves steps."""
LEAST_FAMILY, LEAST_BOUNDED_SHARE, LEAST_SHARED_CLASSES = 3, 0.5, 0.6
"""A family start repays its solve if so many planes take it, and they are alike: they have bounds
(in a dual) or any loss (in the primal) on these shares of the classes."""
MOST_CACHED_ROWS = 2500
"""A block over more rows is read from memory, so idle rows in it cost more."""
LEAST_LOW_RANK_ROWS, LEAST_LOW_RANK_SHARE = 2048, 1 / 8
"""Of squared rows. Short of either, a Cholesky factor costs less than a low-rank factor of K."""
LEAST_EASY_ROWS, MOST_EASY_CONDITION = 800, 1e6
"""So few are enough, if the rank proves low and the rounds are well conditioned."""
MOST_FACTORED_ROWS, MOST_FACTORED_BOUNDED_ROWS = 4000, 5800
"""Past the work of one factor so large, a low rank pays even if it is only rough. Beside bounded
rows it pays later, since every working set is reduced anew."""
MAX_RESIDUAL_CURVATURE = 150
"""If a low-rank factor leaves out more curvature, relative to the softness, it needs more rounds
than a Cholesky factor costs."""
MAX_TRUNCATED_RESIDUAL_CURVATURE = 3
"""The same for a factor that `cache_size` cut short. Beside bounded rows, each unit costs about ten
rounds, so a rougher one takes twenty times as long as a slightly larger cache would."""
MOST_LENT_SHARE = 1 / 4
"""Of the budget. Beside a larger kernel, a fit that reads it might lack room for its own copy."""
MOST_UNSHRUNK_COLUMN = 100.0
"""In a Gram matrix, a larger column would round the others away."""
MOST_UNROTATED_COLUMN = 1e4
"""Larger columns can hide a small difference between them, which shrinking would not restore."""


def routes_for(shape: Shape, solver: Solver, *, is_tall: bool) -> list[str]:
    """The keys of `routes.ROUTES` to try in turn. `is_tall` features have the smaller matrix."""
    if shape.features is None:
        return ["kernel dual"]
    is_least_squares = not shape.bounds and not shape.equality
    general = "normal equations" if is_tall and is_least_squares else "feature dual"
    if not solver.prefers_features(shape):
        return [general]
    return ["primal"] if solver.needs_features else ["primal", general]


def takes_threads(rows: int, classes: int) -> bool:
    return rows * classes > MOST_WORK_ON_ONE_THREAD


def is_brief(rows: int, *, is_plain: bool) -> bool:
    """A plain fit has a dual or linear problem for each plane, and no kernel features."""
    return is_plain and rows <= MOST_BRIEF_ROWS


def sorts_rows(kernel: Kernel, entries: int) -> bool:
    is_huge = kernel.is_linear and entries > MOST_LINEAR_ENTRIES_TO_SORT
    return not (kernel.is_precomputed or is_huge)


def takes_float32(kernel: Kernel, solver: Solver, rows: int, tol: float) -> bool:
    """A function of a distance is bounded by its diagonal, so its rounding can be foreseen."""
    is_able = kernel.distance is not None and solver.single_precision
    return is_able and rows > MOST_ROWS_IN_FLOAT64 and tol >= LEAST_TOL_IN_FLOAT32


def gives_all_rows(solver: Solver, rows: int, diagonal: float) -> bool:
    """`diagonal` is K's largest entry."""
    return solver.narrows and rows <= MOST_NARROWED_ROWS and diagonal <= MOST_NARROWED_DIAGONAL


def eliminates(squared_rows: int, condition: float) -> bool:
    """Whether to take the squared rows out of duals that a solver could be given whole."""
    return squared_rows > MOST_UNELIMINATED_ROWS or condition > MOST_UNELIMINATED_CONDITION


def descends_alone(solver: Solver, squared_rows: int, stiffness: float, budget: float) -> bool:
    """Whether working sets keep the squared rows of a float32 dual that would share no factor."""
    is_few = squared_rows <= min(MOST_LONE_ROWS, (budget / LEAST_BUDGET_A_LONE_ENTRY) ** 0.5)
    return solver.narrows and is_few and stiffness <= MOST_LONE_STIFFNESS


def takes_family_start(planes: int, rows: int) -> bool:
    return has_families(rows) or planes * rows > LEAST_FAMILY_ENTRIES


def has_families(rows: int) -> bool:
    """Whether planes with the same own rows should share their start and their blocks."""
    return rows > MOST_WHOLE_ROWS


def most_whole_rows(*, all_support: bool) -> int:
    """Where every row will be a support vector, choosing among them only adds rounds."""
    return MOST_CACHED_ROWS if all_support else MOST_WHOLE_ROWS


def may_take_low_rank(squared_rows: int, rows: int, condition: float) -> bool:
    least = LEAST_EASY_ROWS if condition <= MOST_EASY_CONDITION else LEAST_LOW_RANK_ROWS
    return squared_rows > max(least, LEAST_LOW_RANK_SHARE * rows)


def takes_rough_low_rank(squared_rows: Ints, *, has_bounds: bool, has_room: bool = True) -> Flags:
    """For each of some Cholesky factors, for all of which memory may not have room."""
    is_large = squared_rows > LEAST_LOW_RANK_ROWS
    most = MOST_FACTORED_BOUNDED_ROWS if has_bounds else MOST_FACTORED_ROWS
    return is_large & (not has_room or (squared_rows[is_large] ** 3.0).sum() > most**3)
