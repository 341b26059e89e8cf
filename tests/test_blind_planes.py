"""A class between two others has a linear plane whose w is only noise."""

import warnings
from itertools import product

import attrs
import numpy as np
import pytest
from builtin_parts import STRATEGIES, blobs
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import train_test_split

import multitwin
from multitwin import build
from multitwin.algebra.rows import TrainingRows
from multitwin.model.blindness import warn_of_blind_planes

# Every way to load a balance: it tips left, stays level or tips right.
LOADS = np.array(list(product(range(1, 6), repeat=4)))
X, y = (LOADS - 3) / 2, np.sign(LOADS[:, 0] * LOADS[:, 1] - LOADS[:, 2] * LOADS[:, 3])
COMMONEST = 288 / 625


def split(seed):
    return train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("learner", ["tpmsvm", "twsvm", "lstsvm"])
def test_the_margin_rule_beats_the_commonest_class(learner, strategy, seed):
    rows, query, labels, truth = split(seed)
    model = build(strategy, learner, kernel="linear").fit(rows, labels)
    assert model.score(query, truth) > COMMONEST


def test_only_the_middle_plane_is_set_aside_and_a_saved_model_remembers(tmp_path):
    rows, query, labels, truth = split(0)
    model = build("avo", "tpmsvm", kernel="linear").fit(rows, labels)
    assert [plane.blind for plane in model.planes_] == [False, True, False]
    affinities = model.plane_values(query) / np.linalg.norm(model.coef_, axis=1) * [1, 0, 1]
    assert_allclose(model.decision_function(query), -affinities)
    assert model.score(query, truth) > 0.85
    multitwin.save(model, tmp_path / "model")
    assert_array_equal(multitwin.load(tmp_path / "model").predict(query), model.predict(query))


@pytest.mark.parametrize("name", ["mbsvm", "avo-mlstsvm", "avo+tpmsvm"])
def test_the_published_rule_stays_as_published_and_warns(name):
    rows, query, labels, _ = split(0)
    with pytest.warns(UserWarning, match=r"planes \[1\] cannot tell.*rule='margin'"):
        model = build(name, kernel="linear", rule="published").fit(rows, labels)
    f = model.plane_values(query)
    affinities = (f if name == "avo+tpmsvm" else -np.abs(f)) / np.linalg.norm(model.coef_, axis=1)
    assert_allclose(model.decision_function(query), -affinities)


@pytest.mark.parametrize(("name", "kernel"), [("ova-mlstsvm", "linear"), ("mbsvm", "rbf")])
def test_no_warning_where_no_such_plane_takes_the_decision(name, kernel):
    rows, query, labels, truth = split(0)
    with warnings.catch_warnings(action="error"):
        assert build(name, kernel=kernel).fit(rows, labels).score(query, truth) > 0.8


def test_a_warning_where_a_small_plane_that_does_see_its_class_takes_the_decision():
    rows, labels, _ = blobs((60, 30, 30), spread=0.3)
    fitted = build("avo-mlstsvm", kernel="linear").fit(rows, labels).fitted_
    arranged = TrainingRows.arrange(rows, labels, np.ones(120), canonical=True, merge=True)
    with warnings.catch_warnings(action="error"):
        warn_of_blind_planes(fitted, arranged)
    with pytest.warns(UserWarning, match="far nearer to zero"):
        warn_of_blind_planes(attrs.evolve(fitted, norms=fitted.norms * [1, 1e-6, 1]), arranged)
