"""`build`: its forms, its refusals and their wording."""

from importlib.util import find_spec

import numpy as np
import pytest
from builtin_parts import LEARNERS, SOLVERS, STRATEGIES, blobs

import multitwin
from multitwin import PluginError, TwinClassifier, build
from multitwin.binary.mnp import MNP
from multitwin.solvers.cvxopt import Cvxopt
from multitwin.strategies.ternary import OneVsOneVsRest

X, y, QUERY = blobs()


def test_the_defaults():
    expected = TwinClassifier(strategy="auto", learner="mnp", solver="auto", kernel="rbf")
    assert build().get_params() == TwinClassifier().get_params() == expected.get_params()
    assert (expected.tol, expected.rule, expected.kernel_form) == (1e-3, "margin", "rkhs")


def test_every_built_in_is_available():
    names = multitwin.available()
    assert set(names) == {"strategy", "learner", "solver", "kernel"}
    assert {"linear", "rbf", "poly", "laplacian", "exponential"} <= set(names["kernel"])
    for kind, built_in in ("strategy", STRATEGIES), ("learner", LEARNERS), ("solver", SOLVERS):
        assert set(built_in) <= set(names[kind])


@pytest.mark.parametrize(
    ("arguments", "keywords"),
    [
        (("ovovr", "mnp", "cvxopt"), {"c": 4}),
        (("OvOvR+MNP+cvxopt",), {"c": 4}),
        ((" ovovr + mnp ",), {"solver": "CVXOPT", "learner__c": 4}),
        ((), {"strategy": "OVOVR", "learner": "Mnp", "solver": "cvxopt", "c": 4}),
        ((OneVsOneVsRest(), MNP(c=4), Cvxopt()), {}),
        (("ovovr", MNP(c=1), "cvxopt"), {"c": 4}),
        (("MNP-KSVC+cvxopt",), {"c": 4, "reduction": "mean", "rule": "margin"}),
    ],
)
def test_every_form_gives_the_same_model(arguments, keywords):
    model = build(*arguments, **keywords).fit(X, y)
    plain = TwinClassifier("ovovr", MNP(c=4), "cvxopt").fit(X, y)
    np.testing.assert_array_equal(model.decision_function(QUERY), plain.decision_function(QUERY))
    assert {plane.solver for plane in model.planes_} == {"cvxopt"}


@pytest.mark.parametrize(
    ("name", "strategy"),
    [("TWSVM", "ovo"), ("lstsvm", "ovo"), ("iftsvm", "ovo"), ("ksvc", "ovovr"), ("mnp", "auto")],
)
def test_a_learners_name_alone_is_that_learner_under_its_usual_strategy(name, strategy):
    model = build(f"{name}+scipy", c=2).fit(X, y)
    spelled_out = build(strategy, name, "scipy", c=2).fit(X, y)
    assert model.get_params() == spelled_out.get_params()
    assert model.score(X, y) > 0.9


def test_a_bare_name_goes_to_the_part_that_has_it():
    parameters = build("dag", "lstsvm", kernel="linear", c=4).get_params()
    assert (parameters["kernel"], parameters["learner__c"]) == ("linear", 4)


def test_a_preset_takes_overrides_and_stays_as_it_was():
    changed = build("twin-ksvc", ridge=0.5, kernel_form="rkhs").get_params()
    fresh = build("twin-ksvc").get_params()
    assert (changed["learner__ridge"], changed["kernel_form"]) == (0.5, "rkhs")
    assert (fresh["learner__ridge"], fresh["kernel_form"]) == (1e-4, "surface")


@pytest.mark.parametrize(
    ("learner", "solver", "kernel"),
    [
        *((learner, "direct", "linear") for learner in LEARNERS if learner != "lstsvm"),
        ("tpmsvm", "newton", "linear"),
        ("twsvm", "newton", "rbf"),
    ],
)
def test_a_pair_that_cannot_work_is_refused_with_both_names(learner, solver, kernel):
    message = f"'{solver}' cannot serve the learner '{learner}'.*can: .*coordinate"
    with pytest.raises(PluginError, match=message):
        build("ovo", learner, solver, kernel=kernel)
    with pytest.raises(PluginError, match=message):
        TwinClassifier("ovo", learner, solver, kernel=kernel).fit(X, y)


@pytest.mark.parametrize(
    ("keywords", "nearest", "another"),
    [
        ({"strategy": "ovorv"}, "ovovr", "dag"),
        ({"strategy": "twin-ksvm"}, "twin-ksvc", "mbsvm"),
        ({"strategy": "ovo+lstvsm"}, "lstsvm", "mnp"),
        ({"learner": "tpmsv"}, "tpmsvm", "ksvc"),
        ({"solver": "cvxpot"}, "cvxopt", "scipy"),
        ({"kernel": "rfb"}, "rbf", "laplacian"),
        ({"kernel_form": "surfaces"}, "surface", "rkhs"),
        ({"rule": "publish"}, "published", "margin"),
        ({"epsilom": 0.1}, "epsilon", "gamma"),
        ({"gama": 0.1}, "gamma", "nu"),
        ({"C": 1}, "c", "c_rest"),
        ({"learner__epsilom": 0.1}, "learner__epsilon", "learner__nu"),
    ],
    ids=str,
)
def test_a_misspelling_gets_the_nearest_name_and_the_others(keywords, nearest, another):
    with pytest.raises(ValueError, match=rf"Did you mean '{nearest}'\?.*\b{another}\b"):
        build(**keywords)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"epsilon": 0}, r"epsilon.*\(0, 1\]"),
        ({"learner": "twsvm", "epsilon": 1.5}, r"epsilon.*\(0, 1\]"),
        ({"learner": "tpmsvm", "nu": 2}, "nu <= c"),
        ({"learner": "tpmsvm", "nu": (0.5, 2), "c": (3, 1)}, "nu <= c"),
        ({"learner": "tpmsvm", "rest_share": 2}, r"rest_share.*\[0, 1\]"),
        ({"learner": "lstsvm", "ridge": 0}, r"ridge.*\(0, inf\)"),
        *(({"c": c}, r"c .*\(0, inf\)") for c in (0, -1, np.nan, np.inf, "1", None, (1, 2, 3))),
        ({"c_rest": -1}, r"c_rest.*\[0, inf\)"),
        ({"nu": (1, 0)}, r"nu.*\(0, inf\)"),
        ({"reduction": "total"}, "'mean', 'sum'"),
        ({"fit_intercept": "yes"}, "'auto', True, False"),
        *(({"gamma": g}, "gamma must be 'scale'") for g in (-1, "large", np.array([1.0, 2]))),
        *(({"landmarks": m}, "landmarks must be") for m in (0, 1.5, -3)),
        ({"degree": 2.5}, "degree must be"),
        ({"tol": 0}, "tol must be"),
        ({"max_iter": 0}, "max_iter must be"),
        ({"cache_size": -1}, "cache_size must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"class_weight": "equal"}, "class_weight must be"),
        ({"strategy": "ovo+mnp+auto+rbf"}, r"strategy\+learner\+solver"),
        ({"learner": 3}, "learner"),
        ({"learner": Cvxopt()}, "learner"),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_a_bad_value_gets_the_valid_range(keywords, message):
    with pytest.raises(ValueError, match=message):
        build(**keywords)


def test_the_constructor_leaves_its_checks_to_fit():
    model = TwinClassifier(learner="mpn")
    with pytest.raises(PluginError, match="Did you mean 'mnp'"):
        model.fit(X, y)


@pytest.mark.parametrize("strategy", ["ova", "avo"])
def test_a_pair_of_penalties_needs_two_classes(strategy):
    with pytest.raises(ValueError, match=r"pair.*two classes"):
        build(strategy, "twsvm", c=(1, 2)).fit(X, y)


def test_only_verbose_shows_progress(capfd):
    build(solver="cvxopt" if find_spec("cvxopt") else "scipy").fit(X, y)
    assert capfd.readouterr() == ("", "")
    build(verbose=True).fit(X, y)
    out, err = capfd.readouterr()
    assert not out
    assert "6/6" in err
