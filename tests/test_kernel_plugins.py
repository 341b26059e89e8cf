"""Kernels as plugins: what they must define, and what they get for it."""

import pickle
from fractions import Fraction
from typing import ClassVar

import attrs
import numpy as np
import pytest
from builtin_parts import blobs
from numpy.testing import assert_allclose, assert_array_equal
from primal_reference import assert_optimal, assert_route, optimum
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import multitwin
from multitwin import PluginError, TwinClassifier, TwinClassifierCV, build
from multitwin.algebra import basis, matrices
from multitwin.algebra.kernel_gram import KernelGram
from multitwin.algebra.rows import TrainingRows
from multitwin.binary.proximal import LSTSVM
from multitwin.contracts import Decay, Kernel, Preset, bandwidth, parameter
from multitwin.experiments import MultiSVM
from multitwin.testing import ConformanceError, check_kernel

X, y, QUERY = blobs((30, 24, 26))


@attrs.frozen
class Rational(Kernel):
    """3 (1 + gamma ‖x − z‖² / alpha)^−alpha."""

    distance: ClassVar[str] = "squared"

    gamma: float = bandwidth()
    alpha: float = parameter(1.0, above=0, search=[0.5, 2.0])

    def of_distance(self, distances):
        return 3 * (1 + self.gamma / self.alpha * distances) ** -self.alpha


@attrs.frozen
class Matern(Kernel):
    """(1 + s) exp(−s), where s is gamma ‖x − z‖₂."""

    distance: ClassVar[str] = "euclidean"

    gamma: float = bandwidth()

    def of_distance(self, distances):
        distances *= self.gamma
        return (1 + distances) * np.exp(-distances)


@attrs.frozen
class Inverse(Decay):
    """1 / (1 + gamma ‖x − z‖₁). It is no exponential, whatever its base class."""

    distance: ClassVar[str] = "l1"

    def of_distance(self, distances):
        return 1 / (1 + self.gamma * distances)


@attrs.frozen
class Cosines(Kernel):
    """Needs dense rows, and has no distance."""

    weight: float = parameter(1.0, above=0)

    def matrix(self, left, right):
        return self.weight * np.cos(left[:, None] - right).prod(axis=2)


FORMULAS = {
    "rational": lambda a, b: 3 / (1 + 0.4 * cdist(a, b, "sqeuclidean")),
    "matern": lambda a, b: (1 + 0.4 * cdist(a, b)) * np.exp(-0.4 * cdist(a, b)),
    "inverse": lambda a, b: 1 / (1 + 0.4 * cdist(a, b, "cityblock")),
    "cosines": lambda a, b: np.cos(a[:, None] - b).prod(axis=2),
    "exponential": lambda a, b: np.exp(-0.4 * cdist(a, b)),
    "laplacian": lambda a, b: np.exp(-0.4 * cdist(a, b, "cityblock")),
    "rbf": lambda a, b: np.exp(-0.4 * cdist(a, b, "sqeuclidean")),
    "poly": lambda a, b: (0.4 * a @ b.T) ** 3,
}
MINE = {"rational": Rational, "matern": Matern, "inverse": Inverse, "cosines": Cosines}


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    claims = multitwin.registry._claims()
    monkeypatch.setitem(claims, "kernel", dict(claims["kernel"]))
    monkeypatch.setattr(multitwin.registry, "_registered_here", {})
    for name, kernel in MINE.items():
        multitwin.register(name, kernel)


@pytest.fixture
def kept_sparse(monkeypatch):
    monkeypatch.setattr(matrices, "_SMALL_ENTRIES", 0)
    monkeypatch.setattr(matrices, "_DENSE_ENOUGH", 2)
    monkeypatch.setattr(basis, "_DENSE_ENTRIES", 100)


@pytest.mark.usefixtures("kept_sparse")
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("form", ["rkhs", "surface"])
@pytest.mark.parametrize("name", FORMULAS)
def test_a_model_is_the_optimum_for_its_formula(name, form, container):
    model = build("ovo", "twsvm", kernel=name, gamma=0.4, kernel_form=form, tol=1e-8)
    model.fit(container(X), y)
    assert sparse.issparse(model.fitted_.planes.points) == (container is sparse.csr_array)
    expected = optimum("ovo", "twsvm", X, y, QUERY, kernel=FORMULAS[name], kernel_form=form)
    assert_optimal(model, container(QUERY), expected)


@pytest.mark.usefixtures("kept_sparse")
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("budget", [0, 1e9])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [3, 70, 300])
@pytest.mark.parametrize("name", [name for name in FORMULAS if name != "cosines"])
def test_blocks_and_sums_of_the_gram_matrix(name, width, dtype, budget, container):
    rows, labels, _ = blobs((70, 63), width)
    rows = np.vstack([rows, rows[:3] + 1e-9]) / width**0.5
    labels, weights = np.append(labels, [0, 1, 1]), np.linspace(0.5, 2, 136)
    arranged = TrainingRows.arrange(container(rows), labels, weights, canonical=True, merge=True)
    kernel = build(kernel=name, gamma=0.4).composition().kernel
    gram = KernelGram(kernel, arranged, arranged.X(), dtype, budget)
    exact = FORMULAS[name](rows[arranged.source], rows[arranged.source])
    close = {"atol": 8 * np.finfo(gram.dtype).eps * gram.noise * exact.max() + 1e-12, "rtol": 0}
    assert_allclose(gram.block(np.arange(136), np.arange(1, 136, 2)), exact[:, 1::2], **close)
    assert_allclose(gram.diagonal, exact.diagonal(), **close)
    members = (arranged.y == np.arange(2)[:, None]) * arranged.weights
    assert_allclose(gram.class_sums() / 136, members @ exact / 136, **close)


@pytest.mark.parametrize("name", ["exponential", "rational", "matern", "inverse"])
def test_a_function_of_a_distance_gets_the_fast_path(name):
    rows, labels, query = blobs((230, 200, 220))
    fast = build(kernel=name, gamma=0.4).fit(rows + 1e6, labels)
    assert_route(fast, "tiles", "float32")
    plain = build(kernel=FORMULAS[name], fit_intercept=False, tol=1e-7).fit(rows, labels)
    assert not {"tiles", "float32"} & set(plain.planes_[0].route)
    assert_allclose(fast.plane_values(query + 1e6), plain.plane_values(query), atol=5e-3)
    alone = np.vstack([fast.plane_values(row[None] + 1e6) for row in query])
    assert_allclose(alone, fast.plane_values(query + 1e6), rtol=0, atol=1e-12)


@pytest.mark.parametrize(("kernel", "unit"), [(Rational(alpha=1e5), 1), (Matern(), 1e25)])
def test_a_formula_that_float32_would_spoil_gets_float64(kernel, unit):
    rows, labels, query = blobs((230, 200, 220))
    gamma = 0.4 / unit
    model = build(kernel=kernel, gamma=gamma).fit(unit * rows, labels)
    assert "float32" not in model.planes_[0].route
    exact = build(kernel=kernel, gamma=0.4, tol=1e-8).fit(rows, labels)
    assert_allclose(model.plane_values(unit * query), exact.plane_values(query), atol=5e-3)


def test_its_parameters():
    model = build(kernel="rational", alpha=2, gamma=0.5)
    assert model.get_params()["kernel__alpha"] == 2
    assert "kernel__gamma" not in model.get_params()
    assert model.composition().kernel == Rational(0.5, 2)
    assert build(kernel=Rational(gamma=0.5)).composition().kernel.gamma == 0.5
    scaled = clone(model).set_params(gamma="scale").fit(X, y)
    assert scaled.fitted_.planes.kernel.gamma == pytest.approx(1 / (3 * X.var()))
    assert MultiSVM(kernel="rational").set_params(kernel__alpha=2).fit(X, y).score(X, y) > 0.8


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"kernel": "ratoinal"}, "Did you mean 'rational'"),
        ({"kernel": "rational", "alpha": 0}, r"alpha of Rational must be a number in \(0"),
        ({"kernel": "rbf", "alpha": 1}, "Unknown parameter 'alpha'"),
        ({"kernel": Rational(gamma=2), "gamma": 3}, "gamma is set both"),
        ({"kernel": Rational}, "an instance of Kernel"),
    ],
)
def test_bad_parameters_are_refused(parameters, message):
    with pytest.raises(ValueError, match=message):
        build(**parameters)


@attrs.frozen
class Anova(Kernel):
    """Its defaults and ranges are not the estimator's."""

    gamma: float = parameter(0.02, above=0, at_most=0.1)
    degree: int = parameter(2, at_least=1, at_most=4, integer=True)
    coef0: float = parameter(1.0, above=0)

    def matrix(self, left, right):
        return (self.gamma * left @ right.T + self.coef0) ** self.degree


def test_its_own_defaults_hold_until_the_estimator_sets_others():
    assert build(kernel=Anova()).composition().kernel == Anova(0.02, 2, 1)
    assert clone(build(kernel=Anova(), degree=3)).composition().kernel == Anova(0.02, 3, 1)


@pytest.mark.parametrize("setting", [{"coef0": 0}, {"degree": 7}, {"gamma": "auto"}])
def test_the_estimators_values_are_held_to_its_ranges(setting):
    with pytest.raises(ValueError, match=f"{next(iter(setting))} of Anova must be"):
        TwinClassifier(kernel=Anova(), **setting).fit(X, y)


@pytest.mark.parametrize("gamma", [Fraction(1, 4), np.longdouble(0.25), np.float32(0.25)])
def test_gamma_may_be_any_real_number(gamma):
    expected = build(gamma=0.25).fit(X, y).plane_values(X)
    assert_array_equal(build(gamma=gamma).fit(X, y).plane_values(X), expected)


def test_a_preset_keeps_what_another_kernel_has_too(monkeypatch):
    claims = multitwin.registry._claims()
    monkeypatch.setitem(claims, "preset", dict(claims["preset"]))
    settings = {"learner__c": 5, "kernel": "rational", "alpha": 2, "gamma": 3}
    multitwin.register("mine", Preset("ovo", "twsvm", settings))
    assert build("mine").composition().kernel == Rational(3, 2)
    parts = build("mine", kernel="matern").composition()
    assert (parts.learner.c, parts.kernel) == (5, Matern(3))


def test_a_far_row_that_overflows_float32_is_scored_in_float64():
    rows, labels, query = blobs((230, 200, 220))
    model = build("ova", "twsvm", kernel="matern").fit(rows, labels)
    assert_route(model, "float32")
    values = model.plane_values(np.vstack([query, [1e20, 0, 0]]))
    assert_allclose(values, [*model.plane_values(query), model.intercept_], atol=1e-4)


def test_a_named_kernel_keeps_what_was_set_on_the_estimators():
    search = TwinClassifierCV(build(kernel=Rational(0.3, 7)), kernel=["rational", "matern"])
    for params in search.fit(X, y).cv_results_["params"]:
        assert params["gamma"] == 0.3
        assert params.get("kernel__alpha") == (7 if params["kernel"] == "rational" else None)


def test_a_grid_of_arrays():
    @attrs.frozen
    class Scaled(Kernel):
        scales: object = 1.0

        def matrix(self, left, right):
            return (left * self.scales) @ right.T

    grid = {"kernel__scales": [np.array([0.0, 0, 1]), np.array([1.0, 1, 0])]}
    search = TwinClassifierCV(build(kernel=Scaled()), param_grid=grid).fit(X, y)
    assert search.best_params_["kernel__scales"].tolist() == [1, 1, 0]


def test_gamma_is_set_on_the_estimator():
    with pytest.raises(ValueError, match="Set gamma on the estimator"):
        TwinClassifier().set_params(kernel__gamma=1)


@pytest.mark.parametrize(
    ("kernel", "searched"),
    [
        ("rational", {"gamma", "kernel__alpha"}),
        (Rational(gamma=1.0), {"kernel__alpha"}),
        (Rational(alpha=1.0), {"gamma"}),
        ("poly", {"gamma", "coef0"}),
        ("cosines", set()),
    ],
)
def test_the_tuner_searches_what_it_declares(kernel, searched):
    search = TwinClassifierCV(build("ovo", "lstsvm", kernel=kernel, c=1, ridge=1)).fit(X, y)
    assert set(search.best_params_) == searched


def test_candidates_do_not_share_the_work_of_another_kernel():
    model, grid = build(kernel="rational"), {"kernel__alpha": [0.02, 1, 50], "gamma": [0.1, 30]}
    ours = TwinClassifierCV(model, param_grid=grid, search="exhaustive").fit(X, y)
    scores = GridSearchCV(model, grid).fit(X, y).cv_results_["mean_test_score"]
    assert len(set(scores)) > 2
    assert_allclose(ours.cv_results_["mean_test_score"], scores)


def test_it_is_saved_by_name(tmp_path):
    model = build(kernel="rational", alpha=2).fit(X, y)
    multitwin.save(model, tmp_path / "model")
    loaded = multitwin.load(tmp_path / "model")
    assert_array_equal(loaded.decision_function(QUERY), model.decision_function(QUERY))
    assert loaded.planes_ == model.planes_
    del multitwin.registry._claims()["kernel"]["rational"]
    with pytest.raises(PluginError, match="needs the kernel 'rational'"):
        multitwin.load(tmp_path / "model")


def test_a_fitted_model_pickles_only_the_registered_parts_that_it_names():
    model = build(kernel="Rational")
    assert b"matern" in pickle.dumps(model)
    pickled = pickle.dumps(model.fit(X, y))
    assert b"matern" not in pickled
    assert set(model.__getstate__()["_registered"]) == {("kernel", "rational")}


def test_a_study_takes_names_and_instances():
    kernels = ["matern", Rational(), Rational(alpha=2.0)]
    options = {"strategies": "ovo", "learners": "lstsvm", "n_jobs": 1, "progress": False}
    results = multitwin.ablate("iris", kernels=kernels, repeats=1, **options)
    assert results["kernel"].tolist() == ["matern", "rational", "rational(alpha=2.0)"]
    assert (results["accuracy"] > 0.9).all()


def test_a_learner_is_told_the_kernels_name():
    heard = set()

    @attrs.frozen
    class Listens(LSTSVM):
        def intercept(self, kernel):
            heard.add(kernel)
            return "none"

    for kernel in "rbf", "linear", Matern(), FORMULAS["rbf"]:
        build("ova", Listens(), kernel=kernel).fit(X, y)
    assert heard == {"rbf", "linear", "matern", "callable"}


@pytest.mark.parametrize("name", MINE)
def test_these_conform(name):
    check_kernel(name)


def broken(matrix, **flags):
    members = {"__doc__": "Broken.", "matrix": lambda self, a, b: matrix(a, b), **flags}
    return attrs.frozen(type("Broken", (Kernel,), members))()


@pytest.mark.parametrize(
    ("kernel", "fault"),
    [
        (broken(lambda a, b: -cdist(a, b)), "indefinite"),
        (broken(lambda a, b: a @ np.roll(b, 1, axis=1).T), "not symmetric"),
        (broken(lambda a, b: b @ a.T), r"the shape \(7, 5\)"),
        (broken(lambda a, b: a @ b.T / a.var()), "depends on the other rows"),
        (broken(lambda a, b: np.add(a, 1, out=a) @ b.T), "changes its arguments"),
        (broken(lambda a, b: a @ b.T + 1, is_linear=True), "is not x·z"),
        (broken(FORMULAS["rbf"], handles_sparse=True), "ValueError"),
        (broken(FORMULAS["rbf"], distance="l2"), "Unknown distance 'l2'"),
        (
            broken(FORMULAS["rbf"], distance="l1", of_distance=lambda self, d: np.exp(-d)),
            "matrix and of_distance disagree",
        ),
    ],
)
def test_the_conformance_suite_finds_each_fault(kernel, fault):
    with pytest.raises(ConformanceError, match=fault):
        check_kernel(kernel)


def test_fit_refuses_a_kernel_that_is_plainly_indefinite():
    with pytest.raises(ValueError, match="Broken kernel is indefinite"):
        build(kernel=broken(lambda a, b: -cdist(a, b))).fit(X, y)


def test_a_decay_with_a_formula_of_its_own_is_not_taken_for_definite():
    @attrs.frozen
    class Steep(Decay):
        distance: ClassVar[str] = "squared"

        def of_distance(self, distances):
            return np.exp(-((self.gamma * distances) ** 2))

    with pytest.raises(ValueError, match="Steep kernel is indefinite"):
        build(kernel=Steep()).fit(X, y)


def test_the_suite_takes_rows_that_suit_the_kernel():
    four_columns = broken(lambda a, b: (a * np.arange(4)) @ b.T)
    check_kernel(four_columns, blobs(features=4)[0])
    with pytest.raises(ConformanceError, match="broadcast"):
        check_kernel(four_columns)
