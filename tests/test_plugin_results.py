"""A plugin's result of the wrong shape is refused, and never broadcast."""

import attrs
import numpy as np
import pytest
from sklearn.datasets import load_iris

from multitwin import PluginError, build
from multitwin.binary.proximal import TWSVM
from multitwin.contracts import Plan, Split
from multitwin.strategies.one_plane_per_class import OneVsAll

X, y = load_iris(return_X_y=True)


@attrs.frozen
class TransposedScores(OneVsAll):
    def decide(self, state, evaluate):
        return evaluate.affinities()


@attrs.frozen
class TransposedEvidence(OneVsAll):
    def evidence(self, state, evaluate):
        return evaluate.affinities().T


@attrs.frozen
class NegativeClass(OneVsAll):
    def plan(self, data):
        return Plan([Split([k], [k - 1]) for k in range(data.n_classes)])


@attrs.frozen
class ReducedAffinity(TWSVM):
    def affinity(self, f, norm, rule):
        return -np.abs(f).min(axis=-1, keepdims=True)


@pytest.mark.parametrize(
    ("row_count", "shapes"),
    [
        (1, r"\(3, 1\); expected \(1, 3\)"),
        (3, r"\(3, 1\); expected"),
        (7, r"\(3, 7\); expected \(7, 3\)"),
    ],
)
def test_transposed_scores_raise_plugin_error(row_count, shapes):
    with pytest.raises(PluginError, match=f"TransposedScores.decide returned the shape {shapes}"):
        build(TransposedScores(), "twsvm").fit(X, y).predict(X[:row_count])


@pytest.mark.parametrize(
    ("strategy", "learner", "message"),
    [
        (TransposedEvidence(), "twsvm", "evidence returned the shape"),
        (NegativeClass(), "twsvm", "names a class outside 0 to 2"),
        ("ova", ReducedAffinity(), "affinity returned the shape"),
    ],
)
def test_other_malformed_results_raise_plugin_error(strategy, learner, message):
    with pytest.raises(PluginError, match=message):
        build(strategy, learner, probability=True).fit(X, y)
