"""`strategy="auto"`, and the warning for a named strategy that masks classes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.preprocessing import scale

import multitwin
from multitwin import TwinClassifier, TwinClassifierCV, build, registry
from multitwin.binary.proximal import TWSVM

X, y = make_blobs(500, 2, centers=10, cluster_std=0.6, random_state=0)
X = scale(X)


@pytest.mark.parametrize(
    "model",
    [
        TwinClassifier(kernel="linear"),
        TwinClassifier().set_params(kernel="linear"),
        build(kernel="linear"),
        build("mnp", kernel="linear"),
        build(learner="twsvm", kernel="linear"),
        TwinClassifierCV(kernel="linear"),
        TwinClassifierCV(strategy=["auto"], kernel="linear"),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("error")
def test_default_strategy_separates_ten_blobs_with_the_linear_kernel(model):
    assert model.fit(X[:250], y[:250]).score(X[250:], y[250:]) > 0.95


def test_fit_command_names_the_strategy_that_it_chose(command):
    pd.DataFrame(X, columns=["a", "b"]).assign(label=y).to_csv("data.csv", index=False)
    assert "Trained ovo+mnp" in command("fit data.csv -o model.npz --set kernel=linear").out
    assert (
        multitwin.load("model.npz").score(pd.DataFrame(X, columns=["a", "b"]), y.astype(str)) > 0.95
    )


@pytest.mark.parametrize("strategy", ["ovovr", "ova", "avo"])
def test_named_strategy_stays_and_warns_of_class_masking(strategy):
    with pytest.warns(UserWarning, match="Use strategy='ovo'"):
        model = build(strategy, "mnp", kernel="linear").fit(X, y)
    assert registry.name_of(model.fitted_.strategy) == strategy


@pytest.mark.parametrize("spread", [0.1, 1.5])
@pytest.mark.filterwarnings("error")
def test_classes_that_no_other_masks_give_no_warning(spread):
    rows, labels = make_blobs(600, centers=np.eye(4), cluster_std=spread, random_state=0)
    assert build("ova", "lstsvm", kernel="linear").fit(rows, labels).score(rows, labels) > 0.4


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (lambda: build(), ("ovovr", "mnp")),
        (lambda: build(learner="twsvm"), ("ovovr", "twsvm")),
        (lambda: build(learner="npsvm"), ("ovo", "npsvm")),
        (lambda: TwinClassifier(learner="npsvm"), ("ovo", "npsvm")),
        (lambda: build(TWSVM(c=2), ridge=1), ("ovo", "twsvm")),
    ],
)
def test_strategy_suits_the_learner(model, expected):
    fitted = model().fit(X[y < 3], y[y < 3]).fitted_
    assert (registry.name_of(fitted.strategy), registry.name_of(fitted.learner)) == expected


def test_ovr_is_pointed_to_ova():
    for make_model in build, lambda name: TwinClassifier(name).fit(X, y):
        with pytest.raises(multitwin.PluginError, match="Did you mean 'ova'"):
            make_model("ovr")
