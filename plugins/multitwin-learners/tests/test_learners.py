import numpy as np
import pytest
from multitwin_learners import clusters, eigen, robust
from scipy import sparse
from sklearn.datasets import load_iris, make_blobs, make_circles, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV

import multitwin
from multitwin.testing import check_kernel, check_learner

NAMES = "npsvm ksvcr gepsvm ptsvm lsptsvm fuzzy-twsvm ramp-twsvm universum-twsvm"
CATALOGUE = (
    "pin-gtsvm rels-tsvm iftsvm knn-twsvm lagrangian-twsvm gbtsvm wave-twsvm guardian-twsvm "
    "capped-twsvm nu-twsvm nu-ptsvm nprsvm structural-twsvm structural-tpmsvm l1-twsvm "
    "lap-twsvm lap-lstsvm"
)
each_learner = pytest.mark.parametrize("name", f"{NAMES} {CATALOGUE}".split())


@each_learner
def test_conforms(name):
    check_learner(name)


@pytest.mark.parametrize("name", NAMES.split())
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_shortcuts_for_many_rows_lead_to_the_same_planes(name, kernel):
    X, y = make_classification(660, 6, n_informative=4, n_classes=3, class_sep=2, random_state=0)
    strategy = "ova" if name in ("npsvm", "gepsvm") else "ovovr"
    usual, exact = (
        multitwin.build(strategy, name, solver, kernel=kernel, tol=tol).fit(X, y).plane_values(X)
        for solver, tol in (("auto", 1e-3), ("coordinate", 1e-6))
    )
    np.testing.assert_allclose(usual, exact, atol=0.03)


@each_learner
def test_takes_sparse_rows_and_survives_saving(name, tmp_path):
    X, y = make_blobs(60, random_state=0)
    multitwin.save(multitwin.build("ovo", name).fit(sparse.csr_array(X), y), tmp_path / "model")
    expected = multitwin.build("ovo", name).fit(X, y).decision_function(X)
    np.testing.assert_allclose(multitwin.load(tmp_path / "model").decision_function(X), expected)


def test_ramp_does_not_collapse_to_the_zero_plane():
    X, y = make_blobs([200, 8], cluster_std=4, random_state=0)
    ramp, plain = (
        multitwin.build("ovo", name, kernel="linear", c=0.1).fit(X, y)
        for name in ("ramp-twsvm", "twsvm")
    )
    # Every row of the small class is past the cap of the large class's plane.
    assert (1 + plain.plane_values(X[y == 1])[:, 0] > 0.75).all()
    np.testing.assert_allclose(ramp.coef_[0], plain.coef_[0], rtol=1e-2)


def test_ramp_warns_at_its_iteration_limit(monkeypatch):
    X, y = make_blobs([100, 100], cluster_std=2, random_state=0)
    model = multitwin.build("ovo", "ramp-twsvm").fit(X, y)
    monkeypatch.setattr(robust, "_MAX_REVISIONS", 1)
    with pytest.warns(ConvergenceWarning, match="ramp-twsvm stopped after 1 iterations"):
        model.fit(X, y)


@pytest.mark.parametrize(("preset", "learner"), [("k-svcr", "ksvcr"), ("ova-gepsvm", "gepsvm")])
def test_presets(preset, learner):
    X, y = make_blobs(90, centers=[[0, 0], [4, 0], [0, 4]], cluster_std=0.4, random_state=0)
    model = multitwin.build(preset)
    assert (model.learner, model.rule) == (learner, "published")
    assert model.fit(X, y).score(X, y) > 0.95


def test_a_grid_over_the_number_of_universum_rows():
    rows, labels = load_iris(return_X_y=True)
    base = multitwin.build("ovo", "universum-twsvm", tol=1e-8)
    options = {"param_grid": {"learner__share": [0.5, 0.05, 0.2]}, "cv": 3}
    ours = multitwin.TwinClassifierCV(base, search="exhaustive", **options).fit(rows, labels)
    theirs = GridSearchCV(base, **options).fit(rows, labels)
    assert ours.cv_results_["mean_test_score"] == pytest.approx(
        theirs.cv_results_["mean_test_score"]
    )


@pytest.mark.parametrize("name", CATALOGUE.split())
def test_each_strategy_and_kernel_in_a_study(name):
    sets = {"blobs": make_blobs(60, centers=4 * np.eye(3), cluster_std=0.5, random_state=0)}
    axes = {"strategies": ["ova", "ovo", "avo", "dag"], "kernels": ["linear", "rbf"]}
    study = multitwin.ablate(sets, learners=name, baselines={}, cv=2, n_jobs=1, **axes)
    assert len(study) == 16
    assert study["accuracy"].min(skipna=False) > 0.9


@pytest.mark.parametrize("name", CATALOGUE.split())
def test_the_tuner_scores_as_a_grid_search_does(name):
    rows, labels = make_blobs(45, cluster_std=2, random_state=0)
    base = multitwin.build("ovo", name, tol=1e-7)
    parameter, values = list(base.composition().learner.search_space().items())[-1]
    options = {"param_grid": {f"learner__{parameter}": list(values[:3])}, "cv": 2}
    ours = multitwin.TwinClassifierCV(base, search="exhaustive", **options).fit(rows, labels)
    theirs = GridSearchCV(base, **options).fit(rows, labels).cv_results_["mean_test_score"]
    assert ours.cv_results_["mean_test_score"] == pytest.approx(theirs)


@pytest.mark.parametrize("name", CATALOGUE.split())
def test_a_class_of_one_row_and_rows_that_differ_only_in_class(name):
    X, y = make_blobs([20, 20, 1], centers=6 * np.eye(3), cluster_std=0.5, random_state=0)
    model = multitwin.build("ovo", name).fit(np.vstack([X, X[y == 0][:2]]), [*y, 1, 1])
    assert model.score(X, y) > 0.9


def test_a_count_must_be_an_integer():
    with pytest.raises(ValueError, match="k of KNNTWSVM must be an integer"):
        multitwin.build("ovo", "knn-twsvm", k=2.5)


def test_rvfl_conforms():
    check_kernel("rvfl")


def test_rvfl_is_a_linear_model_on_its_features(tmp_path):
    X, y = make_blobs(60, cluster_std=2, random_state=0)
    generator, z = np.random.RandomState(3), 0.5 * X
    layer = np.tanh(z @ generator.standard_normal((2, 16)) + generator.uniform(-1, 1, 16))
    features = np.hstack([z, layer / 2])
    expected = multitwin.build("ovo+twsvm", kernel="linear", tol=1e-8).fit(features, y)
    shape = {"gamma": 0.25, "hidden": 16, "activation": "tanh", "seed": 3}
    model = multitwin.build("ovo+twsvm", kernel="rvfl", tol=1e-8, **shape).fit(X, y)
    multitwin.save(model, tmp_path / "model")
    found = multitwin.load(tmp_path / "model").plane_values(sparse.csr_array(X))
    np.testing.assert_allclose(found, expected.plane_values(features), atol=1e-6)
    assert not hasattr(model, "support_")


def test_a_large_class_is_clustered_from_a_sample(monkeypatch):
    X, clump = make_blobs(200, centers=20 * np.eye(4), random_state=0)
    model = multitwin.build("ovo", "structural-twsvm", lam=100, tol=1e-8)
    whole = model.fit(X, clump // 2).plane_values(X)
    sizes, linkage = [], clusters.linkage
    monkeypatch.setattr(clusters, "MOST_LINKED_ROWS", 30)
    monkeypatch.setattr(clusters, "linkage", lambda d, how: sizes.append(len(d)) or linkage(d, how))
    np.testing.assert_allclose(model.fit(X, clump // 2).plane_values(X), whole, atol=1e-6)
    assert sizes == [30 * 29 / 2] * 2


@pytest.mark.parametrize("rows", range(96, 100))
def test_balanced_classes_have_no_minority(rows):
    X, y = make_blobs([70, 30], random_state=0)
    model = multitwin.build("ovo", "rels-tsvm", minority=0.5, class_weight="balanced")
    assert [plane.levels for plane in model.fit(X[:rows], y[:rows]).planes_] == [(-1, 0)] * 2


def test_balls_do_not_depend_on_the_unit_of_small_weights():
    X, y = make_circles(200, noise=0.08, factor=0.5, random_state=0)
    model = multitwin.build("ovo", "gbtsvm", tol=1e-8)
    expected = model.fit(X, y).plane_values(X)
    np.testing.assert_allclose(model.fit(X, y, 1 / 256).plane_values(X), expected, atol=1e-6)


def test_l1_on_landmarks_of_a_kernel_with_features():
    X, y = make_blobs(60, cluster_std=0.5, random_state=0)
    model = multitwin.build("ovo", "l1-twsvm", kernel="rvfl", landmarks=20).fit(X, y)
    assert model.score(X, y) > 0.9
    assert len(model.support_) <= 20


def test_structural_tpmsvm_on_large_columns():
    """There the variance, and not ‖w‖, holds f down."""
    X, y = make_blobs(100, centers=[[0, 0], [3, 3]], random_state=0)
    model = multitwin.build("ovo", "structural-tpmsvm", kernel="linear").fit(1e3 * X, y)
    assert model.score(1e3 * X, y) > 0.9


@pytest.mark.parametrize("name", ["nu-twsvm", "nu-ptsvm"])
def test_the_default_nu_suits_classes_that_overlap(name):
    X, y = make_blobs([260, 140], centers=[[0, 0], [0.8, 0.8]], random_state=0)
    predicted = multitwin.build("ovo", name, kernel="linear").fit(X, y).predict(X)
    assert balanced_accuracy_score(y, predicted) > 0.65


def test_gepsvm_finds_the_same_planes_by_lanczos_as_by_a_dense_solver(monkeypatch):
    X, y = load_iris(return_X_y=True)
    expected = multitwin.build("gepsvm").fit(X, y).plane_values(X)
    monkeypatch.setattr(eigen, "_MAX_DENSE_SIZE", 0)
    monkeypatch.delattr(eigen.linalg, "eigh")
    np.testing.assert_allclose(
        multitwin.build("gepsvm").fit(X, y).plane_values(X), expected, atol=1e-7
    )


def test_l1_penalty_on_huge_rank_deficient_features_names_the_scale():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(multitwin.SolverError, match=r"(?i)scale"):
        multitwin.build("l1-twsvm", kernel="poly", gamma=1.0).fit(1e3 * X, y)
