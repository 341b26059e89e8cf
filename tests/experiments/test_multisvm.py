"""Multi-SVM against its primal, written out on explicit features."""

from functools import cache

import numpy as np
import pytest
from builtin_parts import QP_SOLVERS, blobs
from primal_reference import features, minimise
from sklearn.utils.estimator_checks import parametrize_with_checks

from multitwin import PluginError
from multitwin.experiments import MultiSVM

X, y, QUERY = blobs((9, 7, 8, 6), features=2)
WEIGHTS = 1.0 + np.arange(len(y)) % 3
C = 2.0


@cache
def primal(kernel):
    """½ Σ_k ‖u_k‖² + c Σ_i Σ_{k≠yᵢ} wᵢ ξ_ik, with ξ_ik ≥ 1 − f_yᵢ(xᵢ) + f_k(xᵢ) and ξ_ik ≥ 0."""
    Z = features(X, QUERY, WEIGHTS, kernel)[0]
    Z, unit = np.column_stack([Z, np.ones(len(Z))]), np.eye(4)
    rivals = [(i, k) for i in range(len(y)) for k in range(4) if k != y[i]]
    leads = np.array([np.kron(unit[y[i]] - unit[k], Z[i]) for i, k in rivals])
    width, prices = leads.shape[1], np.array([C * WEIGHTS[i] for i, _ in rivals])
    u, objective = minimise(np.eye(width), np.zeros(width), [(prices, 1, -leads)])
    return Z[len(y) :] @ u.reshape(4, -1).T, objective


@pytest.mark.parametrize("solver", QP_SOLVERS)
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_it_reaches_the_primals_optimum(kernel, solver):
    model = MultiSVM(C, kernel=kernel, solver=solver, tol=1e-8).fit(X, y, WEIGHTS)
    values, objective = primal(kernel)
    np.testing.assert_allclose(model.plane_values(QUERY), values, atol=1e-4)
    assert model.objective_ == pytest.approx(objective, rel=1e-6)
    assert model.predict(QUERY).tolist() == values.argmax(axis=1).tolist()


def test_a_solver_with_no_bounds_is_refused():
    with pytest.raises(PluginError, match="'direct' cannot serve Multi-SVM"):
        MultiSVM(solver="direct").fit(X, y)


@parametrize_with_checks([MultiSVM()])
def test_scikit_learns_conventions(estimator, check):
    check(estimator)
