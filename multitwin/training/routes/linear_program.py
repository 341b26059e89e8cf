"""Planes on features Z with an L1 penalty: minimise `‖u‖₁ − push·u + Σᵢ lossᵢ(zᵢ·u)`.

The losses are piecewise linear. HiGHS solves the dual, whose constraints' multipliers are u:

    maximise Σᵢ targetᵢ βᵢ − tubeᵢ |βᵢ|    over  lower ≤ β ≤ upper  and  |push + Z'β| ≤ 1
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

from multitwin.algebra.products import combine, project
from multitwin.contracts import RowLosses
from multitwin.runtime.arrays import Floats, Matrix
from multitwin.runtime.sharing import Allowance, require_memory
from multitwin.runtime.threads import parallel_map
from multitwin.training.problem import optimality
from multitwin.training.problem.declaration import SOFTNESS
from multitwin.training.problem.job import Job, PlaneError
from multitwin.training.problem.results import FeatureResult
from multitwin.training.problem.spaces import FeatureSpace

BYTES_AN_ENTRY = 160
"""SciPy and HiGHS hold several sparse copies of the matrix, by rows and by columns."""
_TOLERANCE, _LEAST_RESIDUAL = 1e-9, 1e-6
"""HiGHS's tolerance of feasibility, on its own scaling, and what that can leave on ours."""
_INFEASIBLE = "The problem is infeasible."
"""SciPy's message. Its status, 2, is also that of a model which HiGHS rejects."""
_MAX_MATRIX_VALUE = 1e15
"""HiGHS's `large_matrix_value`, from which it rejects the model."""


class _Vertex(NamedTuple):
    weights: Floats
    bias: float
    beta: Floats
    iterations: int


def solve(job: Job) -> list[FeatureResult]:
    space, losses = job.space, job.losses
    if not isinstance(space, FeatureSpace) or (space.mapping and space.mapping.is_whitened):
        raise ValueError("A learner with lasso() must declare needs_surface = True.")
    if losses.table[..., SOFTNESS].any():
        raise ValueError("lasso() makes a linear program, so every loss must be piecewise linear.")
    rows = int((losses.variable @ losses.sizes).max())
    is_dense = not space.is_sparse or job.intercept == "centred"
    needed = BYTES_AN_ENTRY * (rows * space.width if is_dense else space.features.nnz)
    require_memory(needed, space.budget, f"a linear program on {rows:,} × {space.width:,} features")
    solve_one, allowance = partial(_solve_one, job, *space.unmixed()), space.once("LP", Allowance)

    def in_turn(p: int) -> FeatureResult:
        with allowance.reserve(needed, space.budget):
            return solve_one(p)

    return parallel_map(in_turn, range(len(losses)))


def _solve_one(
    job: Job, features: Matrix, to_u: Callable[[Floats], Floats], p: int
) -> FeatureResult:
    losses, centre = job.losses, np.zeros(features.shape[1])
    if job.intercept == "centred":
        shares = losses.own[p].repeat(losses.sizes) * job.space.rows.weights
        centre = combine(features, shares[None] / shares.sum())[0]

    def combined(coefficients: Floats) -> Floats:
        return np.asarray(combine(features, coefficients[None])[0] - coefficients.sum() * centre)

    rows, push = losses.per_row(p, losses.variable[p]), losses.row_push(p)
    own_features = features[rows.rows] - centre if centre.any() else features[rows.rows]
    total = -float(push.sum()) if job.free_bias else None
    try:
        vertex = _solve_dual(rows, own_features, combined(push), total)
    except ArithmeticError as error:
        raise PlaneError(
            p, f"HiGHS failed ({error}); {_describe_scale(rows, own_features)}"
        ) from error
    weights, bias = vertex.weights, float(vertex.bias - vertex.weights @ centre)
    f, beta = project(features, weights[None])[0] + bias, np.zeros(len(push))
    beta[rows.rows] = vertex.beta
    violation, loss = optimality.judge(losses, p, beta, f)
    slopes = combined(beta + push)
    missed = np.where(weights, np.abs(slopes - np.sign(weights)), np.abs(slopes) - 1)
    residual = violation + float(missed.max(initial=0))
    if not residual <= max(job.tol, _LEAST_RESIDUAL):
        scale = _describe_scale(rows, own_features)
        raise PlaneError(p, f"its residual is stuck at {residual:.3g}; {scale}")
    return FeatureResult(
        u=to_u(weights),
        bias=bias,
        support=np.flatnonzero(beta),
        beta=beta[beta != 0],
        objective=(np.abs(weights).sum() - push @ f + loss) * losses.ridge[p],
        residual=residual,
        iterations=vertex.iterations,
    )


def _describe_scale(rows: RowLosses, features: Matrix) -> str:
    """State the magnitudes in the program, which are the usual cause of a numerical failure."""
    bounds = np.abs(np.concatenate([rows.lower, rows.upper]))
    return (
        f"the largest feature magnitude is {abs(features).max():.3g} (HiGHS accepts under "
        f"{_MAX_MATRIX_VALUE:g}) and the largest loss weight is "
        f"{bounds.max(initial=0, where=np.isfinite(bounds)):.3g} times the lasso weight. "
        "Bring the scale of the features, penalties and sample_weight nearer to 1"
    )


def _solve_dual(rows: RowLosses, features: Matrix, push: Floats, total: float | None) -> _Vertex:
    """`total` is Σβ, under a free intercept."""
    _, target, tube, _, lower, upper = rows
    # A row with a tube has a variable for each sign of β.
    split, width = np.flatnonzero(tube), len(push)
    origin, slack = np.append(np.arange(len(target)), split), np.ones(width)
    cost = np.concatenate([tube - target, -tube[split] - target[split], 0 * slack])
    least = np.concatenate([np.where(tube > 0, 0, lower), lower[split], -slack])
    most = np.concatenate([upper, np.zeros(len(split)), slack])
    # Each constraint is an equality with a slack in [−1, 1], which halves the matrix.
    blocks, right = [[sparse.csr_array(features[origin]).T, -sparse.eye_array(width)]], -push
    if total is not None:
        blocks.append([sparse.csr_array(np.ones((1, len(origin)))), None])
        right = np.append(right, total)
    tolerances = {f"{side}_feasibility_tolerance": _TOLERANCE for side in ("primal", "dual")}
    found = optimize.linprog(
        cost,
        A_eq=sparse.block_array(blocks),
        b_eq=right,
        bounds=np.column_stack([least, most]),
        method="highs-ds",
        options={"presolve": False, **tolerances},
    )
    # Without linear terms β = 0 is feasible, so a report of infeasibility is a numerical failure.
    if found.message.startswith(_INFEASIBLE) and right.any():
        raise ValueError("The plane is unbounded: its linear terms outweigh its losses.")
    if not found.success:
        raise ArithmeticError(f"linprog status {found.status}")
    multipliers, (beta, slack) = -found.eqlin.marginals, np.split(found.x, [len(origin)])
    # A weight is only rounding unless its constraint is tight on the same side.
    weights = multipliers[:width] * (np.sign(multipliers[:width]) * slack >= 1 - _TOLERANCE)
    beta = np.bincount(origin, beta, len(target)).clip(lower, upper)
    return _Vertex(weights, 0.0 if total is None else float(multipliers[-1]), beta, found.nit)
