"""Sizes at which the default thresholds choose each shortcut. `test_routes.py` checks tighter."""

import gc
from functools import cache

import numpy as np
import pytest
from builtin_parts import LEARNERS, blobs, learner_solver_pairs
from memory_use import traced_memory
from primal_reference import assert_near_optimal, assert_optimal, assert_route, optimum
from scipy import sparse

import multitwin

DISTINCT = ("twsvm", "lstsvm", "mnp", "tpmsvm")
# Two features and a mild gamma keep the kernel's rank, and so the reference's cost, low.
SETS = {
    "over 512 rows": ((200, 170, 180), 2),
    "float32": ((230, 200, 220), 2),
    "threads": ((400, 330, 350), 2),
    "working sets": ((1000, 900, 950), 2),
    "stored matrix": ((110, 90, 100), 70),
    "matrix products": ((60, 50, 40), 300),
}
RBF_SHORTCUTS = {
    "over 512 rows": ["tiles"],
    "float32": ["tiles", "float32"],
    "threads": ["tiles", "float32"],
    "stored matrix": ["tiles", "stored kernel"],
    "matrix products": ["stored kernel"],
}


@cache
def data(name):
    return blobs(*SETS[name])


@cache
def expected(name, strategy, learner, kernel):
    return optimum(strategy, learner, *data(name), kernel=kernel)


def check(name, strategy, learner, kernel, **parameters):
    X, y, query = data(name)
    model = multitwin.build(strategy, learner, kernel=kernel, **parameters).fit(X, y)
    assert_near_optimal(model, query, expected(name, strategy, learner, kernel), len(y))
    return model


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("learner", DISTINCT)
@pytest.mark.parametrize(
    ("name", "strategy"),
    [
        *((name, "ovovr") for name in SETS if name != "working sets"),
        *((name, strategy) for name in ("over 512 rows", "float32") for strategy in ("ovo", "avo")),
        ("threads", "ova"),
    ],
)
def test_the_default_path(name, strategy, learner, kernel):
    model = check(name, strategy, learner, kernel)
    if kernel == "rbf":
        assert_route(model, "kernel dual", *RBF_SHORTCUTS[name])


@pytest.mark.parametrize(("strategy", "learner"), [("ova", "mnp"), ("ovo", "twsvm")])
def test_the_default_path_on_thousands_of_rows(strategy, learner):
    model = check("working sets", strategy, learner, "rbf")
    assert_route(model, "kernel dual", "tiles", "float32", "working sets")
    assert "stored kernel" not in model.planes_[0].route


@pytest.mark.parametrize(
    ("kernel", "learner", "solver"),
    [
        (kernel, learner, solver)
        for kernel in ("linear", "rbf")
        for learner, solver in learner_solver_pairs(kernel == "linear")
        if learner in DISTINCT and solver != "auto"
    ],
)
def test_every_solver_on_hundreds_of_rows(kernel, learner, solver):
    model = check("over 512 rows", "ovovr", learner, kernel, solver=solver)
    assert {plane.solver for plane in model.planes_} == {solver}


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("learner", DISTINCT)
def test_a_tight_tol_is_honoured_where_float32_would_serve(learner, kernel):
    X, y, query = data("float32")
    model = multitwin.build("ovovr", learner, kernel=kernel, tol=1e-8).fit(X, y)
    assert_optimal(model, query, expected("float32", "ovovr", learner, kernel))
    assert not any("float32" in plane.route for plane in model.planes_)


@pytest.mark.parametrize("learner", ["twsvm", "lstsvm"])
@pytest.mark.parametrize("form", ["rkhs", "surface"])
def test_a_tiny_ridge_is_not_lost_to_float32(form, learner):
    X, y, query = blobs((320, 300), features=2)
    settings = {"ridge": 1e-4, "kernel_form": form}
    model = multitwin.build("ovo", learner, **settings).fit(X, y)
    assert_near_optimal(model, query, optimum("ovo", learner, X, y, query, **settings), len(y))


@pytest.mark.parametrize("learner", DISTINCT)
def test_the_number_of_threads_does_not_change_the_model(learner):
    X, y, query = data("threads")
    one, three = (multitwin.build("ovovr", learner, n_jobs=n).fit(X, y) for n in (1, 3))
    np.testing.assert_allclose(one.plane_values(query), three.plane_values(query), atol=1e-9)


@pytest.mark.parametrize("learner", DISTINCT)
@pytest.mark.parametrize("name", ["float32", "stored matrix"])
def test_a_cache_too_small_for_the_kernel(name, learner):
    megabytes = 4 * len(data(name)[1]) ** 2 / 2**20
    squared_share = {"twsvm": 0.7, "lstsvm": 3}.get(learner, 0.1)
    model = check(name, "ovovr", learner, "rbf", cache_size=squared_share * megabytes)
    assert learner == "lstsvm" or "stored kernel" not in model.planes_[0].route


def test_more_support_vectors_than_a_block_can_hold_stay_within_the_cache():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(4000, 10)), rng.integers(4, size=4000)
    roomy, tight = (multitwin.build(cache_size=size, n_jobs=2) for size in (2000, 4))
    expected_values = roomy.fit(X, y).plane_values(X)
    with traced_memory() as used:
        tight.fit(X, y)
    assert used.peak < 12 * 2**20  # The cache, and a few numbers for each row of each plane.
    np.testing.assert_allclose(tight.plane_values(X), expected_values, atol=0.02)


@pytest.mark.parametrize(("strategy", "learner"), [("ovovr", "lstsvm"), ("ovo", "twsvm")])
@pytest.mark.parametrize("tol", [1e-3, 1e-8])
def test_thousands_of_rows_with_a_squared_loss(strategy, learner, tol):
    X, y, query = blobs((2100, 60), features=2)
    model = multitwin.build(strategy, learner, tol=tol).fit(X, y)
    assert_optimal(model, query, thousands(strategy, learner), 0.03 if tol == 1e-3 else 1e-4)
    assert "low rank" in model.planes_[0].route


@pytest.mark.parametrize(("classes", "route"), [(2, "primal"), (8, "feature dual")])
def test_auto_gives_linear_planes_among_small_classes_to_the_dual(classes, route):
    X, y, query = blobs((1200 // classes,) * classes)
    model = multitwin.build("ovo", "twsvm", kernel="linear").fit(X, y)
    assert {plane.route[0] for plane in model.planes_} == {route}
    assert_near_optimal(model, query, optimum("ovo", "twsvm", X, y, query, kernel="linear"), len(y))


@pytest.mark.parametrize(("strategy", "scale"), [("ova", 1), ("ovo", 100)])
def test_but_not_lone_planes_or_large_columns(strategy, scale):
    X, y, _ = blobs((150,) * 8)
    assert_route(multitwin.build(strategy, "twsvm", kernel="linear").fit(scale * X, y), "primal")


@pytest.mark.parametrize(
    ("sizes", "parameters"), [((820, 30), {"ridge": 1e-6}), ((200, 200), {"kernel": "poly"})]
)
def test_ill_conditioned_squared_rows_get_an_exact_factor(sizes, parameters):
    model = multitwin.build("ovo", "twsvm", **parameters).fit(*blobs(sizes, features=2)[:2])
    assert_route(model, "elimination")


def test_many_middling_pairs_are_factorised_within_the_cache():
    X, y, _ = blobs((830,) * 6, features=12)
    model = multitwin.build("ovo", "lstsvm", cache_size=30, n_jobs=4).fit(X[:600], y[:600])
    with traced_memory() as used:
        model.fit(X, y)
    assert_route(model, "elimination")
    assert used.peak < 30 * 2**20


@pytest.mark.parametrize("learner", ["twsvm", "lstsvm"])
@pytest.mark.parametrize(("features", "shortcut"), [(2, "low rank"), (30, "elimination")])
def test_a_middling_class_takes_a_low_rank_only_if_it_has_one(learner, features, shortcut):
    X, y, query = blobs((820, 30), features=features)
    model = multitwin.build("ovo", learner).fit(X, y)
    assert shortcut in model.planes_[0].route
    assert_near_optimal(model, query, optimum("ovo", learner, X, y, query), len(y))


@cache
def thousands(strategy, learner):
    X, y, query = blobs((2100, 60), features=2)
    # In two dimensions, the outermost rows and a sample of the others span all of the kernel.
    outermost = np.argsort(-np.linalg.norm(X - X.mean(axis=0), axis=1))[:300]
    points = np.union1d(outermost, np.arange(300))
    return optimum(strategy, learner, X, y, query, points=points)


@cache
def wide_sparse(rows, columns, used):
    """Rows of about eight entries, all among `used` of the columns, and those columns alone."""
    rng = np.random.default_rng(0)
    y = np.arange(rows + 20) % 3
    chance = np.where(np.arange(used) % 3 == y[:, None], 16 / used, 4 / used)
    narrow = rng.uniform(0.2, 1, chance.shape) * (rng.random(chance.shape) < chance)
    packed, where = sparse.csr_array(narrow), np.sort(rng.choice(columns, used, replace=False))
    wide = sparse.csr_array((packed.data, where[packed.indices], packed.indptr), (len(y), columns))
    return wide, narrow, y[:rows]


@pytest.mark.parametrize(
    ("kernel", "learner", "solver"),
    [
        *((kernel, learner, "auto") for kernel in ("linear", "rbf") for learner in DISTINCT),
        *((kernel, "mnp", "auto") for kernel in ("poly", "laplacian")),
        *(("linear", "twsvm", solver) for solver in ("coordinate", "cvxopt")),
    ],
)
def test_large_sparse_rows(kernel, learner, solver):
    wide, narrow, y = wide_sparse(270, 5000, 60)
    settings = {"kernel": kernel, "gamma": 0.2}
    model = multitwin.build("ovovr", learner, solver, **settings).fit(wide[:270], y)
    reference = optimum("ovovr", learner, narrow[:270], y, narrow[270:], **settings)
    assert_near_optimal(model, wide[270:], reference, len(y))
    assert_near_optimal(model, wide[270:].toarray(), reference, len(y))


def test_gamma_scale_counts_the_zeros_of_sparse_rows():
    wide, narrow, y = wide_sparse(60, 20_000, 60)
    gamma = 1 / (20_000 * wide[:60].toarray().var())
    reference = optimum("ovovr", "mnp", narrow[:60], y, narrow[60:], gamma=gamma)
    assert_optimal(multitwin.build(tol=1e-8).fit(wide[:60], y), wide[60:], reference)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("learner", LEARNERS)
def test_large_sparse_rows_stay_sparse(learner, kernel):
    wide, _, y = wide_sparse(600, 50_000, 60)
    model = multitwin.build("ova", learner, kernel=kernel)
    model.fit(wide[:90], y[:90])  # Compiles and imports outside the measurement.
    with traced_memory() as used:
        accuracy = model.fit(wide[:600], y).score(wide[:600], y)
    assert accuracy > 0.7
    assert used.peak < 8 * 600 * 50_000 / 4


@pytest.mark.parametrize("learner", DISTINCT)
def test_a_fit_frees_its_kernel_matrix_without_the_garbage_collector(learner):
    X, y, _ = blobs((330, 300, 320), features=70)
    multitwin.build("ovo", learner).fit(X, y)
    gc.disable()
    try:
        with traced_memory() as used:
            multitwin.build("ovo", learner).fit(X, y)
    finally:
        gc.enable()
    assert used.kept < len(y) ** 2 < used.peak / 4
