"""Each model's primal, written out on explicit features and solved with no multitwin code."""

from itertools import permutations

import attrs
import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import pairwise_kernels
from threadpoolctl import threadpool_limits

PROXIMAL = {"c": 1.0, "c_rest": None, "ridge": 0.1, "epsilon": 0.2, "fit_intercept": "auto"}
DEFAULTS = {
    "twsvm": PROXIMAL,
    "ksvc": PROXIMAL,
    "lstsvm": PROXIMAL,
    "mnp": {"c": 10.0, "nu": 1.0, "c_rest": None, "epsilon": 0.5}
    | {"reduction": "mean", "fit_intercept": "auto"},
    "tpmsvm": {"c": 1.0, "nu": None, "rest_share": 0.5},
}


@attrs.frozen
class Optimum:
    values: np.ndarray
    """(query rows, planes)."""
    objectives: np.ndarray
    norms: np.ndarray


@threadpool_limits.wrap(limits=1)  # On matrices this small, BLAS threads only wait for each other.
def optimum(strategy, learner, X, y, query, weights=None, **parameters):
    """Every plane of a model. `parameters` are the learner's and those of `features`."""
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, float)
    own = {name: parameters.pop(name, value) for name, value in DEFAULTS[learner].items()}
    if own.get("fit_intercept") == "auto":
        stationary = parameters.get("kernel", "rbf") in ("rbf", "laplacian", "exponential")
        own["fit_intercept"] = not (learner == "mnp" and stationary)
    has_intercept, points = own.pop("fit_intercept", True), parameters.pop("points", None)
    points = np.arange(len(y)) if points is None else points
    solved, spaces = [], {}
    for side, *roles in splits(strategy, y):
        is_surface = parameters.get("kernel_form") == "surface"
        seen = points[np.any(roles, axis=0)[points]] if is_surface else points
        if seen.tobytes() not in spaces:
            spaces[seen.tobytes()] = features(X, query, weights, points=seen, **parameters)
        Z, norm_of = spaces[seen.tobytes()]
        width = Z.shape[1]
        if learner == "tpmsvm":
            Z = Z - np.median(Z[: len(y)], axis=0)  # A free b absorbs the shift.
        if has_intercept:
            Z = np.column_stack([Z, np.ones(len(Z))])
        settled = {name: v[side] if isinstance(v, tuple) else v for name, v in own.items()}
        A, B, R = ((Z[: len(y)][rows], weights[rows]) for rows in roles)
        u, objective = PRIMALS[learner](A, B, R, **settled)
        solved.append((Z[len(y) :] @ u, objective, norm_of(u[None, :width])[0]))
    values, objectives, norms = map(np.array, zip(*solved, strict=True))
    return Optimum(values.T, objectives, norms)


def splits(strategy, y):
    """Per plane: which value of a pair of penalties serves it, and masks of A, B and R."""
    classes, nobody = np.unique(y), np.zeros(len(y), bool)
    if strategy == "ova":
        return [(at, y == k, y != k, nobody) for at, k in enumerate(classes)]
    if strategy == "avo":
        return [(at, y != k, y == k, nobody) for at, k in enumerate(classes)]
    return [
        (int(i > j), y == i, y == j, (y != i) & (y != j) if strategy == "ovovr" else nobody)
        for i, j in permutations(classes, 2)
    ]


def features(X, query, weights, kernel="rbf", kernel_form="rkhs", points=None, **formula):
    """Features of X's rows and then the query's, and the map from weights to ‖w‖."""
    rows = np.vstack([X, query])
    if kernel == "linear":
        return rows, _lengths
    if formula.get("gamma", "scale") == "scale":
        mean = np.average(X.mean(axis=1), weights=weights)
        total = np.average(((X - mean) ** 2).sum(axis=1), weights=weights)
        lengths = {"laplacian": (X.shape[1] * total) ** 0.5, "exponential": total**0.5}
        formula["gamma"] = 1 / (total if callable(kernel) else lengths.get(kernel, total))
    points = np.arange(len(X)) if points is None else points
    formula.setdefault("coef0", 0.0)
    if kernel == "exponential":
        K = np.exp(-formula["gamma"] * cdist(rows, X[points]))
    elif callable(kernel):
        K = kernel(rows, X[points])
    else:
        K = pairwise_kernels(rows, X[points], kernel, filter_params=True, **formula)
    if kernel_form == "surface":
        root = np.sqrt(weights[points])
        return K * root, lambda w: np.sqrt(((w * root) @ K[points] * (w * root)).sum(axis=1))
    values, vectors = np.linalg.eigh(K[points])
    kept = values > 1e-14 * values[-1]
    return K @ (vectors[:, kept] / np.sqrt(values[kept])), _lengths


def _lengths(w):
    return np.linalg.norm(w, axis=1)


def _twsvm(A, B, R, c, c_rest, ridge, epsilon):
    """ridge/2 ‖u‖² + ½ Σ_A f² + c Σ_B [1 + f]₊ + c_rest Σ_R [1 − epsilon + f]₊"""
    H = ridge * np.eye(A[0].shape[1]) + _scatter(A)
    c_rest = c if c_rest is None else c_rest
    hinges = (c * B[1], 1, B[0]), (c_rest * R[1], 1 - epsilon, R[0])
    return minimise(H, np.zeros(len(H)), hinges)


def _lstsvm(A, B, R, c, c_rest, ridge, epsilon):
    """ridge/2 ‖u‖² + ½ Σ_A f² + c/2 Σ_B (1 + f)² + c_rest/2 Σ_R (1 − epsilon + f)²"""
    width, c_rest = A[0].shape[1], c if c_rest is None else c_rest
    root = np.sqrt(np.concatenate([np.full(width, ridge), A[1], c * B[1], c_rest * R[1]]))
    design = root[:, None] * np.vstack([np.eye(width), A[0], B[0], R[0]])
    target = root * np.repeat([0, -1, epsilon - 1], [width + len(A[1]), len(B[1]), len(R[1])])
    scale = np.linalg.norm(design, axis=0)
    u = linalg.lstsq(design / scale, target, lapack_driver="gelsy")[0] / scale
    return u, ((design @ u - target) ** 2).sum() / 2


def _mnp(A, B, R, c, nu, c_rest, epsilon, reduction):
    """½ ‖u‖² + nu · mean_B f + c Σ_A [1 − f]₊ + c_rest Σ_R [f − 1 + epsilon]₊"""
    push = nu * (_mean(B) if reduction == "mean" else B[1] @ B[0])
    bounded, c_rest = R if len(R[1]) else B, c if c_rest is None else c_rest
    hinges = (c * A[1], 1, -A[0]), (c_rest * bounded[1], epsilon - 1, bounded[0])
    return minimise(np.eye(len(push)), push, hinges)


def _tpmsvm(A, B, R, c, nu, rest_share):
    """½ ‖w‖² + nu · mean_B f + c · mean_A [−f]₊ with b free, solved for u / nu."""
    pushed = (1 - rest_share) * _mean(B) + rest_share * _mean(R) if len(R[1]) else _mean(B)
    H, shares = np.diag([1.0] * (len(pushed) - 1) + [0.0]), A[1] / A[1].sum()
    # A pushed mean far from A makes w huge, so the QP is posed in units of that distance.
    unit = max(1, (np.abs(pushed) - np.abs(A[0]).max(axis=0)).max())
    units = np.append(np.full(len(pushed) - 1, unit), 1)
    for trial in [nu] if nu else c * np.array([0.1, 0.2, 0.4, 0.8, 1.0]):
        # At nu = c, b may fall until every hinge is active, and the problem is then smooth.
        smooth = (_mean(A) - pushed)[:-1]
        hinges = [(c / trial * shares, 0, -A[0] / units)]
        w = smooth if trial == c else unit * minimise(H, pushed / units, hinges)[0][:-1]
        if np.linalg.norm(w) > 1e-5:
            u = trial * np.append(w, -_middle_quantile(A[0][:, :-1] @ w, shares, trial / c))
            return u, u @ H @ u / 2 + trial * pushed @ u + c * shares @ np.maximum(-A[0] @ u, 0)
    return np.zeros(len(pushed)), 0.0


PRIMALS = {"twsvm": _twsvm, "ksvc": _twsvm, "lstsvm": _lstsvm, "mnp": _mnp, "tpmsvm": _tpmsvm}


def _middle_quantile(values, shares, level):
    """The middle of the interval of quantiles at `level`, or its finite end."""
    order = np.argsort(values)
    ends = np.searchsorted(np.cumsum(shares[order]), [level - 1e-10, level + 1e-10])
    return values[order][ends.clip(max=len(values) - 1)].mean()


def _mean(rows):
    return rows[1] @ rows[0] / rows[1].sum()


def _scatter(rows):
    return rows[0].T * rows[1] @ rows[0]


def minimise(H, g, hinges):
    """The minimiser and minimum of `½ u'Hu + g·u + Σ a·[v + Mu]₊` over the hinges (a, v, M)."""
    a = np.concatenate([a for a, _, _ in hinges])
    v = np.concatenate([np.full(len(a), float(v)) for a, v, _ in hinges])[a > 0]
    M, a = np.vstack([M for _, _, M in hinges])[a > 0], a[a > 0]
    scale = np.maximum(np.abs(M).max(axis=0), 1)
    u = _interior_point(H / np.outer(scale, scale), g / scale, a, v, M / scale) / scale
    return u, u @ H @ u / 2 + g @ u + a @ np.maximum(v + M @ u, 0)


def _interior_point(H, g, a, v, M):
    """Mehrotra's method on `½ u'Hu + g·u + a·ξ` subject to `ξ − Mu − v ≥ 0` and `ξ ≥ 0`.

    The rows of `slack` are those two left sides, and those of `price` their multipliers.
    """
    u, price = np.zeros(len(g)), np.array([a, a]) / 2
    slack = np.array([np.maximum(-v, 0), np.maximum(v, 0)]) + 1
    best = np.inf, u
    for _ in range(100):
        gradient, gap = H @ u + g + price[0] @ M, (price * slack).sum()
        size = 1 + abs(u @ H @ u / 2 + g @ u + a @ slack[1])
        error = max(gap / size, 1e-5 * np.abs(gradient).max() / (1 + np.abs(g).max()))
        best = min(best, (error, u), key=lambda entry: entry[0])
        if error < 1e-14:
            break
        newton = _newton_steps(H, M, gradient, price, slack)
        _, d_price, d_slack = newton(-price * slack)
        length = _longest_step(price, slack, d_price, d_slack)
        centring = (((price + length * d_price) * (slack + length * d_slack)).sum() / gap) ** 3
        du, d_price, d_slack = newton(
            centring * gap / price.size - price * slack - d_price * d_slack
        )
        length = 0.99 * _longest_step(price, slack, d_price, d_slack)
        u, price, slack = u + length * du, price + length * d_price, slack + length * d_slack
    assert best[0] < 1e-10, "The reference did not converge."
    return best[1]


def _newton_steps(H, M, gradient, price, slack):
    """Eliminates the slacks, so that a step costs one factorisation over the features."""
    stiffness = 1 / (slack / price).sum(axis=0)
    system = H + _scatter((M, stiffness))
    factor = linalg.lu_factor(system + 1e-15 * np.diag(system.diagonal()))

    def step(wanted):
        """The step that changes each product of a price and its slack by `wanted`."""
        shift = wanted[0] / price[0] - wanted[1] / price[1]
        du = linalg.lu_solve(factor, -gradient - (stiffness * shift) @ M)
        d_price = np.outer([1, -1], stiffness * (M @ du + shift))
        return du, d_price, (wanted - slack * d_price) / price

    return step


def _longest_step(price, slack, d_price, d_slack):
    return 1 / max(1, (-d_price / price).max(), (-d_slack / slack).max())


def assert_optimal(model, query, expected, accuracy=2e-5, slack=1e-9):
    """Compare plane values, on each plane's own scale, and objectives."""
    scale = np.abs(expected.values).max(axis=0) + 1e-12
    values = model.plane_values(query)
    np.testing.assert_allclose(values / scale, expected.values / scale, rtol=0, atol=accuracy)
    objectives = [plane.objective for plane in model.planes_]
    np.testing.assert_allclose(objectives, expected.objectives, rtol=accuracy, atol=slack)
    assert max(plane.residual for plane in model.planes_) <= model.tol


def assert_route(model, *names):
    """Every plane took this route or shortcut."""
    for plane in model.planes_:
        assert set(names) <= set(plane.route), plane.route


def assert_near_optimal(model, query, expected, rows):
    """The same at the default tol, by which the hinge of each of the `rows` may be off."""
    parameters = model.get_params()
    has_mean_hinge = "learner__rest_share" in parameters
    slack = 0 if has_mean_hinge else model.tol * parameters["learner__c"] * rows
    assert_optimal(model, query, expected, accuracy=0.03, slack=slack + 1e-9)
    scale = np.abs(expected.values).max(axis=0) + 1e-12
    assert (np.abs(model.plane_values(query) - expected.values) <= 0.01 * scale).all()
