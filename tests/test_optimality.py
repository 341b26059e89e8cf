"""Fitted planes against the optimum of each primal, solved independently."""

from functools import cache

import attrs
import numpy as np
import pytest
from builtin_parts import LEARNERS, PAIRS, STRATEGIES, blobs, learner_solver_pairs, solvers_for
from primal_reference import assert_near_optimal, assert_optimal, optimum
from sklearn.base import clone
from sklearn.metrics.pairwise import rbf_kernel

import multitwin
from multitwin import registry

TOL = 1e-8
KERNELS = ("linear", "rbf")
X, y, QUERY = THREE = blobs()
TWO = blobs((14, 10))


@cache
def shared_optimum(strategy, learner, kernel, classes):
    strategy = "ovo" if strategy == "dag" else strategy
    return optimum(strategy, learner, *(THREE if classes == 3 else TWO), kernel=kernel)


def check(strategy, learner, data=THREE, solver="auto", weights=None, **parameters):
    model = multitwin.build(strategy, learner, solver, tol=TOL, **parameters)
    model.fit(*data[:2], sample_weight=weights)
    assert_optimal(model, data[2], optimum(strategy, learner, *data, weights, **parameters))
    return model


@pytest.mark.parametrize(
    ("strategy", "learner", "kernel", "solver"),
    [
        (strategy, learner, kernel, solver)
        for strategy, learner in PAIRS
        for kernel in KERNELS
        for solver in solvers_for(learner, kernel == "linear")
    ],
)
def test_every_composition_reaches_the_optimum(strategy, learner, kernel, solver):
    model = multitwin.build(strategy, learner, solver, kernel=kernel, tol=TOL).fit(X, y)
    assert_optimal(model, QUERY, shared_optimum(strategy, learner, kernel, 3))
    used = {plane.solver for plane in model.planes_}
    assert "auto" not in used if solver == "auto" else used == {solver}


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("strategy", "learner"), PAIRS)
def test_two_classes(strategy, learner, kernel):
    model = multitwin.build(strategy, learner, kernel=kernel, tol=TOL).fit(*TWO[:2])
    assert_optimal(model, TWO[2], shared_optimum(strategy, learner, kernel, 2))


@pytest.mark.parametrize(
    ("kernel", "learner", "solver"),
    [(kernel, *pair) for kernel in KERNELS for pair in learner_solver_pairs(kernel == "linear")],
)
def test_sample_weights(kernel, learner, solver):
    weights = np.random.default_rng(1).uniform(0.2, 3, len(y))
    weights[::9] = 0
    check("ovovr", learner, solver=solver, weights=weights, kernel=kernel)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 0.5, 2: 3}], ids=str)
@pytest.mark.parametrize("strategy", ["ova", "ovovr"])
@pytest.mark.parametrize("learner", LEARNERS)
def test_class_weights_multiply_sample_weights(learner, strategy, class_weight):
    weights = np.random.default_rng(2).uniform(0.5, 2, len(y))
    balanced = weights.sum() / (3 * np.bincount(y, weights))
    factors = balanced if class_weight == "balanced" else np.array([0.5, 1, 3])
    model = multitwin.build(strategy, learner, gamma=0.3, tol=TOL, class_weight=class_weight)
    expected = optimum(strategy, learner, *THREE, weights * factors[y], gamma=0.3)
    assert_optimal(model.fit(X, y, weights), QUERY, expected)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    ("strategy", "learner", "parameters"),
    [
        ("ovovr", "twsvm", {"c": 3, "c_rest": 0.3, "ridge": 0.7, "epsilon": 0.6}),
        ("ovovr", "ksvc", {"c_rest": 0, "epsilon": 1}),
        ("ovovr", "twsvm", {"c": (0.2, 4)}),
        ("ovovr", "twsvm", {"c_rest": (0, 2), "fit_intercept": False}),
        ("ovovr", "lstsvm", {"c": (0.2, 4), "c_rest": (3, 0.5), "ridge": 2, "epsilon": 0.7}),
        ("ovovr", "lstsvm", {"c_rest": 0, "fit_intercept": False}),
        ("ovovr", "mnp", {"c": (0.5, 4), "nu": (2, 0.3), "c_rest": (1, 0.2), "epsilon": 0.8}),
        ("ovovr", "mnp", {"reduction": "sum", "nu": 0.3}),
        ("ovovr", "mnp", {"fit_intercept": True}),
        ("ovovr", "mnp", {"fit_intercept": False}),
        ("ovo", "mnp", {"c_rest": 0}),
        ("ova", "mnp", {"c_rest": 0.2, "reduction": "sum"}),
        ("ovovr", "tpmsvm", {"c": (2, 5), "nu": (0.7, 1), "rest_share": 0.2}),
        ("ovovr", "tpmsvm", {"rest_share": 1, "c": 40}),
        ("ovovr", "tpmsvm", {"rest_share": 0, "c": 0.01}),
        ("ovo", "tpmsvm", {"c": 2, "nu": 2}),
        ("dag", "tpmsvm", {"nu": 0.5}),
    ],
    ids=str,
)
def test_learner_parameters(strategy, learner, parameters, kernel):
    check(strategy, learner, kernel=kernel, **parameters)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_pair_of_penalties_on_two_classes(strategy):
    check(strategy, "twsvm", TWO, c=(0.1, 5))


@pytest.mark.parametrize("solver", solvers_for("tpmsvm", explicit=True))
def test_tpmsvm_takes_the_middle_of_the_intercepts_interval(solver):
    # With nu/c = 1/2, the own rows at 2 and 3 carry w = nu (2.5 − 0), and f = 0 falls between
    # the rows at 3 and 7.
    line, labels = np.array([[2.0], [3], [7], [9], [-1], [1]]), [0, 0, 0, 0, 1, 1]
    model = multitwin.build("ovo", "tpmsvm", solver, kernel="linear", nu=0.5, tol=TOL)
    model.fit(line, labels)
    assert (model.coef_[0, 0], model.intercept_[0]) == pytest.approx((1.25, -1.25 * 5))


@pytest.mark.parametrize("solver", solvers_for("tpmsvm", explicit=True))
def test_tpmsvm_doubles_nu_for_each_zero_plane(solver):
    data = blobs((40, 40, 40), features=2, spread=1.6)
    fixed = optimum("avo", "tpmsvm", *data, kernel="linear", nu=0.1)
    assert (fixed.norms == 0).any()
    model = check("avo", "tpmsvm", data, solver, kernel="linear")
    assert np.linalg.norm(model.coef_, axis=1).all()


@pytest.mark.parametrize("solver", solvers_for("tpmsvm", explicit=True))
def test_a_zero_plane_has_affinity_zero(solver):
    line = np.array([[-5.0], [-4], [-3], [-1], [0.2], [1], [3], [4], [5]])
    model = multitwin.build("ova", "tpmsvm", solver, kernel="linear", nu=0.1)
    scores = model.fit(line, np.repeat([0, 1, 2], 3)).decision_function(line)
    assert (scores[:, 1] == 0).all()
    assert scores[:, 0] == pytest.approx(-3 - line[:, 0], abs=0.01)


@pytest.mark.parametrize("solver", solvers_for("tpmsvm", explicit=True))
def test_all_planes_zero_is_an_error(solver):
    model = multitwin.build("ovo", "tpmsvm", solver, kernel="linear")
    with pytest.raises(ValueError, match="nu/c"):
        model.fit([[-1], [1], [-2], [2]], [0, 0, 1, 1])


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    "kernel",
    [
        {"kernel": "poly"},
        {"kernel": "poly", "degree": 2, "gamma": 0.5, "coef0": 1.0},
        {"kernel": "laplacian"},
        {"kernel": "rbf", "gamma": 2.0},
        {"kernel": "laplacian", "kernel_form": "surface"},
        {"kernel": "linear", "kernel_form": "surface"},
    ],
    ids=str,
)
def test_kernels(kernel, learner):
    check("ovovr", learner, **kernel)


def test_gamma_auto_is_one_over_the_number_of_features():
    model = multitwin.build(gamma="auto", tol=TOL).fit(X, y)
    assert_optimal(model, QUERY, optimum("ovovr", "mnp", *THREE, gamma=1 / 3))


@pytest.mark.parametrize("form", ["rkhs", "surface"])
@pytest.mark.parametrize("learner", LEARNERS)
def test_precomputed_and_callable_kernels(learner, form):
    def kernel(left, right):
        return rbf_kernel(left, right, gamma=0.4)

    # They count as neither rbf nor laplacian, so every learner has its intercept.
    expected = optimum("ovovr", learner, *THREE, gamma=0.4, kernel_form=form, **_intercept(learner))
    model = multitwin.build("ovovr", learner, kernel=kernel, kernel_form=form, tol=TOL)
    assert_optimal(model.fit(X, y), QUERY, expected)
    model.set_params(kernel="precomputed").fit(kernel(X, X), y)
    assert_optimal(model, kernel(QUERY, X), expected)


def _intercept(learner):
    return {"fit_intercept": True} if learner == "mnp" else {}


@pytest.mark.parametrize(("learner", "solver"), learner_solver_pairs(explicit=True))
def test_surface_features_carry_the_root_of_their_rows_weight(learner, solver):
    weights = np.random.default_rng(3).uniform(0.3, 3, len(y))
    check("ovovr", learner, solver=solver, weights=weights, kernel_form="surface")


@pytest.mark.parametrize(("form", "landmarks"), [("rkhs", 17), ("surface", 0.5)])
@pytest.mark.parametrize(("learner", "solver"), learner_solver_pairs(explicit=True))
def test_landmarks(learner, solver, form, landmarks):
    model = multitwin.build(
        "ovovr", learner, solver, kernel_form=form, landmarks=landmarks, tol=TOL
    )
    points = model.fit(X, y).support_
    assert len(points) == 17
    assert_optimal(model, QUERY, optimum("ovovr", learner, *THREE, kernel_form=form, points=points))


def test_landmarks_are_seeded_and_come_from_every_class():
    rows, labels, _ = blobs((60, 1, 2))
    models = [multitwin.build(landmarks=4, random_state=seed) for seed in (0, 0, 1, 2, 3)]
    drawn = [model.fit(rows, labels).support_.tolist() for model in models]
    assert drawn[0] == drawn[1] != drawn[2]
    assert all(set(labels[points]) == {0, 1, 2} for points in drawn)


TINY = {"kernel_form": "surface", "ridge": 1e-4}
PRESETS = {
    "mnp-ksvc": ("ovovr", "mnp", {"reduction": "sum"}),
    "twin-ksvc": ("ovovr", "ksvc", TINY),
    "mbsvm": ("avo", "twsvm", TINY),
    "mtpmsvm": ("ova", "tpmsvm", {}),
    "tbsvm": ("ovo", "twsvm", {"kernel_form": "surface"}),
    "lst-ksvc": ("ovovr", "lstsvm", TINY),
    "ilst-ksvc": ("ovovr", "lstsvm", {"kernel_form": "surface"}),
    **{f"{name}-mlstsvm": (name, "lstsvm", TINY) for name in ("ova", "ovo", "avo", "dag")},
}


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("preset", PRESETS)
def test_presets(preset, kernel):
    strategy, learner, parameters = PRESETS[preset]
    model = multitwin.build(preset, kernel=kernel)
    assert (model.strategy, model.rule) == (strategy, "published")
    expected = optimum(strategy, learner, *THREE, kernel=kernel, **parameters)
    assert_optimal(clone(model).set_params(tol=TOL).fit(X, y), QUERY, expected)
    assert_near_optimal(model.fit(X, y), QUERY, expected, len(y))


@pytest.mark.parametrize("form", ["rkhs", "surface"])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("learner", ["twsvm", "lstsvm", "tpmsvm"])
def test_affinities_divide_by_the_norm_in_the_kernels_space(learner, kernel, form):
    settings = {"kernel": kernel, "kernel_form": form}
    model = multitwin.build("ova", learner, rule="published", tol=TOL, **settings).fit(X, y)
    expected = optimum("ova", learner, *THREE, **settings)
    f = expected.values if learner == "tpmsvm" else -np.abs(expected.values)
    np.testing.assert_allclose(model.decision_function(QUERY), f / expected.norms, atol=1e-4)


@pytest.mark.parametrize("learner", LEARNERS)
def test_coef_and_intercept_are_the_planes(learner):
    model = multitwin.build("ovovr", learner, kernel="linear", tol=TOL).fit(X, y)
    expected = shared_optimum("ovovr", learner, "linear", 3).values
    np.testing.assert_allclose(QUERY @ model.coef_.T + model.intercept_, expected, atol=1e-4)


@pytest.mark.parametrize("sizes", [(13, 10, 11), (110, 100, 90)], ids=["small", "working-sets"])
@pytest.mark.parametrize(
    ("learner", "solver"), [pair for pair in learner_solver_pairs(True) if pair[1] != "auto"]
)
def test_a_named_solver_does_the_solving(learner, solver, sizes):
    """With its methods broken, nothing else may come to the rescue."""

    def broken(*_):
        raise ArithmeticError("broken on purpose")

    methods = dict.fromkeys(["solve", "solve_stack", "solve_features"], broken)
    broken_solver = attrs.frozen(
        type("Broken", (type(registry.resolve("solver", solver)),), methods)
    )
    model = multitwin.build("ovovr", learner, broken_solver(), kernel="linear")
    with pytest.raises(multitwin.SolverError):
        model.fit(*blobs(sizes)[:2])


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    ("solver", "backend"), [("cvxopt", "cvxopt.solvers.qp"), ("scipy", "scipy.optimize.minimize")]
)
def test_an_adapter_calls_its_backend(solver, backend, learner, monkeypatch):
    def reached(*_, **__):
        raise InterruptedError

    monkeypatch.setattr(backend, reached)
    with pytest.raises((InterruptedError, multitwin.SolverError)):
        multitwin.build("ovovr", learner, solver).fit(X, y)
