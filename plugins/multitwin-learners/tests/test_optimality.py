"""Each learner against its own primal, written out on explicit features and given to Clarabel."""

from itertools import combinations, permutations

import attrs
import clarabel
import numpy as np
import pytest
from multitwin_learners.universum import UniversumTWSVM
from scipy import linalg, sparse
from sklearn.datasets import make_blobs
from sklearn.metrics.pairwise import rbf_kernel

import multitwin

X, y = make_blobs([14, 17, 20], 3, cluster_std=1.0, center_box=(-2, 2), random_state=5)
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(y))
GAMMA = 0.3
TWIN = {"c": 0.7, "c_rest": 0.4, "ridge": 0.3, "epsilon": 0.25}

pytestmark = pytest.mark.parametrize("kernel", ["linear", "rbf"])


def features(kernel, rows=X):
    if kernel == "linear":
        return rows
    values, vectors = np.linalg.eigh(rbf_kernel(rows, gamma=GAMMA))
    return vectors * np.sqrt(values.clip(0))


def with_ones(Z):
    return np.column_stack([Z, np.ones(len(Z))])


def solve_qp(P, q, G, h):
    """Minimise `½ x'Px + q'x` subject to `Gx ≤ h`."""
    options = clarabel.DefaultSettings()
    options.verbose, options.tol_gap_abs, options.tol_gap_rel = False, 1e-12, 1e-12
    P, G = sparse.csc_matrix(np.triu(P)), sparse.csc_matrix(G)
    solver = clarabel.DefaultSolver(P, q, G, h, [clarabel.NonnegativeConeT(len(h))], options)
    return np.array(solver.solve().x)


def minimise(Z, ridge, squares=(), hinges=()):
    """Return f = Zu and the objective at the minimum.

    A square (w, v) is `Σ w/2 (f − v)²`, and a hinge (w, sign, v) is `Σ w [sign (f − v)]₊`.
    """
    H, g = np.diag(ridge * np.ones(Z.shape[1])), np.zeros(Z.shape[1])
    for w, v in squares:
        H, g = H + Z.T * w @ Z, g - v * w @ Z
    if hinges:
        signed = np.vstack([sign * Z[w > 0] for w, sign, _ in hinges])
        edges = np.concatenate([np.full((w > 0).sum(), sign * v) for w, sign, v in hinges])
        slack = np.eye(len(edges))
        P = linalg.block_diag(H, 0 * slack)
        q = np.concatenate([g, *(w[w > 0] for w, _, _ in hinges)])
        G, h = np.block([[signed, -slack], [0 * signed, -slack]]), np.append(edges, 0 * edges)
        u = solve_qp(P, q, G, h)[: len(g)]
    else:
        u = np.linalg.solve(H, -g)
    f = Z @ u
    losses = [w @ (f - v) ** 2 / 2 for w, v in squares]
    losses += [w @ np.maximum(sign * (f - v), 0) for w, sign, v in hinges]
    return f, (ridge * u) @ u / 2 + sum(losses)


def twin(Z, A, B, R, more=()):
    hinges = [(TWIN["c"] * B, 1, -1), (TWIN["c_rest"] * R, 1, TWIN["epsilon"] - 1), *more]
    return minimise(Z, TWIN["ridge"], [(A, 0)], hinges)


def free_bias(kernel, hinges):
    Z = with_ones(features(kernel))
    return minimise(Z, np.append(np.ones(Z.shape[1] - 1), 0), hinges=hinges)


def planes(strategy, learner, kernel, **parameters):
    """For each plane: its (f, objective), and the weights of its own, other and rest rows."""
    model = multitwin.build(strategy, learner, kernel=kernel, gamma=GAMMA, tol=1e-8, **parameters)
    values = model.fit(X, y, WEIGHTS).plane_values(X).T
    return [
        ((f, plane.objective), *(WEIGHTS * rows for rows in (y == i, y == j, y == 3 - i - j)))
        for f, plane, (i, j) in zip(values, model.planes_, permutations(range(3), 2), strict=True)
    ]


def assert_same(found, expected):
    np.testing.assert_allclose(found[0], expected[0][: len(X)], atol=2e-4)
    assert found[1] == pytest.approx(expected[1], rel=1e-6)


def test_npsvm(kernel):
    for found, A, B, _ in planes("ovo", "npsvm", kernel, c=0.7, c_own=1.5, tube=0.2):
        hinges = [(1.5 * A, 1, 0.2), (1.5 * A, -1, -0.2), (0.7 * B, 1, -1)]
        assert_same(found, free_bias(kernel, hinges))


def test_ksvcr(kernel):
    for found, A, B, R in planes("ovovr", "ksvcr", kernel, c=0.7, c_rest=1.5, tube=0.3):
        hinges = [(0.7 * A, -1, 1), (0.7 * B, 1, -1), (1.5 * R, 1, 0.3), (1.5 * R, -1, -0.3)]
        assert_same(found, free_bias(kernel, hinges))


def test_gepsvm(kernel):
    Z = with_ones(features(kernel))
    for (f, objective), A, B, _ in planes("ovo", "gepsvm", kernel, ridge=0.3):
        near = Z.T * A @ Z + 0.3 * np.eye(Z.shape[1])
        values, vectors = np.linalg.eig(np.linalg.solve(near, Z.T * B @ Z))
        best = Z @ vectors[:, values.real.argmax()].real
        best *= np.sign(best @ f) / np.sqrt(np.average(best**2, weights=B))
        assert_same((f, objective), (best, 1 / values.real.max()))


def test_ptsvm(kernel):
    Z = features(kernel)
    for found, A, B, R in planes("ovovr", "ptsvm", kernel, **TWIN):
        assert_same(found, twin(Z - A @ Z / A.sum(), A, B, R))


def test_lsptsvm(kernel):
    Z = features(kernel)
    for found, A, B, R in planes("ovovr", "lsptsvm", kernel, **TWIN):
        squares = [(A, 0), (TWIN["c"] * B, -1), (TWIN["c_rest"] * R, TWIN["epsilon"] - 1)]
        assert_same(found, minimise(Z - A @ Z / A.sum(), TWIN["ridge"], squares))


def test_fuzzy_twsvm(kernel):
    Z, membership = with_ones(features(kernel)), np.empty(len(y))
    for rows in y == np.unique(y)[:, None]:
        distance = np.linalg.norm(Z[rows] - np.average(Z[rows], 0, WEIGHTS[rows]), axis=1)
        membership[rows] = 1 - distance / (distance.max() + 0.05)
    for found, A, B, R in planes("ovovr", "fuzzy-twsvm", kernel, delta=0.05, **TWIN):
        assert_same(found, twin(Z, A, B * membership, R * membership))


def test_ramp_twsvm_is_a_local_minimum_below_the_convex_plane(kernel):
    Z, cap, improved = with_ones(features(kernel)), 0.4, 0

    def ramp_objective(f, A, B, R):
        u = np.linalg.lstsq(Z, f)[0]
        other, rest = (np.clip(f + level, 0, cap) for level in (1, 1 - TWIN["epsilon"]))
        losses = A @ f**2 / 2 + TWIN["c"] * B @ other + TWIN["c_rest"] * R @ rest
        return TWIN["ridge"] * u @ u / 2 + losses

    for (f, objective), A, B, R in planes("ovovr", "ramp-twsvm", kernel, cap=cap, **TWIN):
        # Near f, the capped rows cost a constant and the others make a convex problem.
        below_cap = B * (1 + f <= cap), R * (1 - TWIN["epsilon"] + f <= cap)
        gain = ramp_objective(twin(Z, A, B, R)[0], A, B, R) - ramp_objective(f, A, B, R)
        assert gain > -1e-4
        if below_cap[0].sum() > B.sum() / 2:  # Otherwise the rounds end early, by design.
            assert_same((f, objective), twin(Z, A, *below_cap))
            improved += gain > 1e-2
    assert improved >= 2


def test_universum_twsvm(kernel):
    added = []

    @attrs.frozen
    class Recording(UniversumTWSVM):
        def extra_rows(self, data):
            added.append(super().extra_rows(data))
            return added[-1]

    solved = planes("ovovr", Recording(), kernel, c_universum=0.6, share=0.4, **TWIN)
    (U,) = added
    pairs = [(i, j) for i, j in combinations(range(len(y)), 2) if y[i] != y[j]]
    assert len(U) == round(0.4 * len(y))
    assert set(map(tuple, U)) <= {tuple((X[i] + X[j]) / 2) for i, j in pairs}
    Z = with_ones(features(kernel, np.vstack([X, U])))
    between = np.pad(np.full(len(U), 0.6), (len(X), 0)), -1, TWIN["epsilon"] - 1
    for found, *roles in solved:
        assert_same(found, twin(Z, *(np.pad(w, (0, len(U))) for w in roles), [between]))
