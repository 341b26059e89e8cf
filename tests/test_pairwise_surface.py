"""Under `ovo` and `dag`, a `surface` plane's features are the rows of its two classes."""

import threading

import attrs
import numpy as np
import pytest
from builtin_parts import LEARNERS, blobs, learner_solver_pairs
from memory_use import traced_memory
from primal_reference import assert_optimal, optimum
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, StratifiedKFold

from multitwin import TwinClassifierCV, build, load, save
from multitwin.binary.proximal import TWSVM
from multitwin.contracts import DirectPlane, Learner
from multitwin.training import routes

X, y, QUERY = THREE = blobs()
SURFACE = {"kernel_form": "surface", "gamma": 0.4}
FOLDS = StratifiedKFold(3)


def surface(learner, solver="auto", strategy="ovo", **parameters):
    return build(strategy, learner, solver, tol=1e-8, **SURFACE | parameters)


@pytest.mark.parametrize(("learner", "solver"), learner_solver_pairs(explicit=True))
def test_weighted_planes_are_the_optimum(learner, solver):
    weights = np.random.default_rng(3).uniform(0.3, 3, len(y))
    model = surface(learner, solver).fit(X, y, weights)
    assert_optimal(model, QUERY, optimum("ovo", learner, *THREE, weights, **SURFACE))


@attrs.frozen
class SumDifference(Learner):
    def direct(self, roles):
        return DirectPlane((roles.scatter(roles.own) - roles.scatter(roles.other))[-1], 0.0, 0.0)


@pytest.mark.parametrize("strategy", ["ovo", "dag"])
@pytest.mark.parametrize("learner", [*LEARNERS, SumDifference()], ids=str)
def test_a_third_class_changes_no_plane(learner, strategy):
    among_three = surface(learner, strategy=strategy).fit(X, y).plane_values(QUERY)
    alone = surface(learner, strategy=strategy).fit(X[y < 2], y[y < 2]).plane_values(QUERY)
    np.testing.assert_allclose(among_three[:, [0, 2]], alone, atol=1e-6)


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_pair_has_the_landmarks_of_its_classes(learner):
    model = surface(learner, landmarks=17).fit(X, y)
    assert len(model.support_) == 17
    assert_optimal(model, QUERY, optimum("ovo", learner, *THREE, points=model.support_, **SURFACE))


@pytest.mark.parametrize("learner", ["twsvm", "lstsvm", "tpmsvm"])
def test_norms_are_those_in_the_kernels_space(learner):
    norms = surface(learner).fit(X, y).fitted_.norms
    np.testing.assert_allclose(norms, optimum("ovo", learner, *THREE, **SURFACE).norms, rtol=1e-4)


def test_a_precomputed_kernel():
    model = surface("twsvm", kernel="precomputed").fit(rbf_kernel(X, gamma=0.4), y)
    expected = optimum("ovo", "twsvm", *THREE, **SURFACE)
    assert_optimal(model, rbf_kernel(QUERY, X, gamma=0.4), expected)


def test_a_search_starts_each_candidate_from_the_last(monkeypatch):
    started, solve = [], routes.solve
    monkeypatch.setattr(routes, "solve", lambda job: started.append(len(job.starts)) or solve(job))
    grid = {"learner__c": [0.1, 1, 10]}
    ours = TwinClassifierCV(surface("twsvm"), param_grid=grid, search="exhaustive", cv=FOLDS)
    scores = ours.fit(X, y).cv_results_["mean_test_score"]
    assert any(started)
    cold = GridSearchCV(surface("twsvm"), grid, cv=FOLDS).fit(X, y)
    np.testing.assert_allclose(scores, cold.cv_results_["mean_test_score"])


def test_reweighting_sees_f_on_every_row_without_their_gram_matrix():
    seen = []

    @attrs.frozen
    class Watching(TWSVM):
        def reweight(self, roles, terms, plane):
            seen.append(np.sort(plane.values()))

    rows, labels, _ = blobs((700,) * 3, features=70)
    model = surface(Watching(), gamma=0.01, landmarks=20, n_jobs=1).fit(rows[:90], labels[:90])
    seen.clear()
    with traced_memory() as used:
        model.fit(rows, labels)
    assert used.peak < 4 * len(rows) ** 2
    np.testing.assert_allclose(
        sorted(map(tuple, seen)), sorted(map(tuple, np.sort(model.plane_values(rows).T))), atol=1e-9
    )


def test_a_slow_fit_leaves_the_caller_free_for_ctrl_c():
    threads = set()

    @attrs.frozen
    class Watching(SumDifference):
        def direct(self, roles):
            threads.add(threading.current_thread())
            return super().direct(roles)

    surface(Watching(), landmarks=20).fit(*blobs((400,) * 3)[:2])
    assert threads
    assert threading.current_thread() not in threads


def test_a_saved_model_keeps_its_scores(tmp_path):
    model = surface("lstsvm").fit(X, y)
    save(model, tmp_path / "model.npz")
    scores = load(tmp_path / "model.npz").decision_function(QUERY)
    np.testing.assert_array_equal(scores, model.decision_function(QUERY))
