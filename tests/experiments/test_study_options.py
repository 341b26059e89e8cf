"""Display names, the control, noise by class, timing, and their options in the command."""

import time
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import loguniform
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.svm import SVC, LinearSVC

from multitwin.cli import axes
from multitwin.experiments import ablate, make_ndc, read_results
from multitwin.experiments.ablation.noise import Noise
from multitwin.registry import find
from multitwin.runtime import stopwatch

QUIET = {"repeats": 1, "n_jobs": 1, "progress": False}


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"strategies": "ovo"}, ["Ours", "Theirs", "SVM"]),
        ({"strategies": {"1v1": "ovo", "DAG": "dag"}}, ["1v1+Ours", "DAG+Ours", "Theirs", "SVM"]),
        (
            {"strategies": "ovo", "kernels": ["rbf", "laplacian"]},
            ["Ours rbf", "Ours laplacian", "Theirs rbf", "Theirs laplacian", "SVM rbf"],
        ),
    ],
)
def test_models_take_display_names(options, names):
    parts = {"learners": {"Ours": "mnp"}, "presets": {"Theirs": "mbsvm"}}
    results = ablate("iris", **parts, baselines={"SVM": "svc"}, **options, **QUIET)
    assert list(results["model"]) == names


def test_only_the_controls_first_clean_split_is_mapped(tmp_path):
    options = {"strategies": "ovo", "learners": ["lstsvm", "twsvm"], "label_noise": [0, 0.1]}
    options |= {"grid": {"gamma": [0.5, 1, 2], "c": [1, 4]}, "store": tmp_path}
    options |= QUIET | {"repeats": 2}
    assert not any(ablate("iris", **options)["sensitivity"])
    results = ablate("iris", control="TWSVM", **options)
    assert list(results["sensitivity"].map(bool)) == list(~results["resumed"]) == [0, 1] + [0] * 6
    assert list(results["sensitivity"][1]["points"]) == ["learner__c", "gamma"]
    assert len(results["sensitivity"][1]["values"]) == 6


def test_a_grid_leaves_out_what_a_kernel_ignores():
    options = {"strategies": "ovo", "learners": "lstsvm", "baselines": ["svc", "multi-svm"]}
    results = ablate(
        "iris", kernels="linear", grid={"c": [1, 2], "gamma": [1, 2]}, **options, **QUIET
    )
    assert [list(grid) for grid in results["grid"]] == [["learner__c"], ["C"], ["c"]]


def test_a_model_with_nothing_to_search_is_not_called_tuned():
    options = {"strategies": "ovo", "learners": "lstsvm", "baselines": "svc", "params": {"c": 2}}
    results = ablate(
        "iris", grid={"c": [1, 4]}, tune={"scoring": "f1_weighted"}, **options, **QUIET
    )
    assert list(results["tuning"].fillna("")) == ["", "adaptive search by f1_weighted on 5 folds"]


def test_a_search_over_a_distribution_is_a_baseline():
    search = RandomizedSearchCV(SVC(), {"C": loguniform(0.1, 10)}, n_iter=3, cv=2)
    [row] = ablate("iris", strategies=(), baselines={"svc": search}, **QUIET).itertuples()
    assert (len(row.grid["C"]), row.chosen["C"] in row.grid["C"]) == (3, True)


def test_a_failed_timing_does_not_part_models_that_are_the_same():
    class Small(find("learner", "lstsvm").load()):
        def prepare(self, data):
            assert len(data.y) < 500

    options = {"strategies": ["ovo", "ova"], "learners": Small(), "ndc": 500}
    with pytest.warns(UserWarning, match="6 of 8 cells failed"):
        assert ablate("breast_cancer", **options, **QUIET)["same_as"].nunique() == 1


def test_each_class_gets_its_own_share_of_wrong_labels():
    y = np.repeat(["a", "b", "c"], [100, 40, 20])

    def wrong(shares):
        return Noise.of(shares, 0).on_labels(y, np.random.default_rng(0)) != y

    some, more = wrong({"a": 0.1, "c": 0.25}), wrong({"a": 0.3, "c": 0.25})
    assert [some[y == label].sum() for label in "abc"] == [10, 0, 5]
    assert (more.sum(), more[some].all()) == (35, True)


class Slow(DummyClassifier):
    """A fit takes one second of a clock that nothing else moves."""

    now = 0.0

    def fit(self, X, y):
        Slow.now += 1
        return super().fit(X, y)


def test_the_final_fit_and_the_search_are_timed_apart(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: Slow.now)
    monkeypatch.setattr(stopwatch, "perf_counter", lambda: Slow.now)
    search = GridSearchCV(Slow(), {"strategy": ["prior", "uniform"]}, cv=3)
    results = ablate("iris", strategies=(), baselines={"search": search, "one": Slow()}, **QUIET)
    times = results[["fit_time", "search_time", "final_fit_time"]]
    assert times.to_numpy().tolist() == [[7, 6, 1], [1, 0, 1]]


def test_compiling_is_taken_from_the_part_in_which_it_happened(monkeypatch):
    monkeypatch.setattr(stopwatch, "perf_counter", iter([0, 1, 3, 7, 8, 10]).__next__)
    watch = stopwatch.Stopwatch()
    with watch.running():
        for step in "start", "start", "end", "end", "start", "end":
            getattr(watch, f"on_{step}")(None)
    assert (watch.get_elapsed(), watch.get_elapsed(last=4)) == (7, 3)


def test_ndc_is_one_mixture_of_whole_numbers_that_a_plane_nearly_separates():
    (X, y), (few, their_labels) = make_ndc(4000), make_ndc(1000)
    assert (X.shape, set(y), (X.round() == X).all()) == ((4000, 32), {-1, 1}, True)
    # A column's variance is that of its centres, 100²/12, plus 32 squares of U(0, 20).
    assert X.var(axis=0).mean() == pytest.approx(100**2 / 12 + 32 * 400 / 3, rel=0.05)
    assert 0.75 < LinearSVC().fit(X / 100, y).score(few / 100, their_labels) < 0.97
    assert not np.array_equal(few, make_ndc(1000, random_state=1)[0])


def test_timing_is_of_untuned_models_on_clean_generated_rows():
    options = {"strategies": "ovo", "learners": "lstsvm", "tune": True, "label_noise": 0.3}
    results = ablate([], ndc=[200, 100], scoring=["accuracy", "neg_log_loss"], **options, **QUIET)
    assert list(results["ndc_rows"]) == [100] * 3 + [200] * 3
    assert list(results["test_rows"].map(len)) == [10] * 3 + [20] * 3
    assert not any(results["chosen"])
    assert not results[["label_noise", "search_time"]].any(axis=None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"control": "svm"}, "Did you mean 'svc'"),
        ({"control": "mnp", "strategies": ["ovo", "ova"]}, r"ovo\+mnp, ova\+mnp"),
        ({"grid": {"gama": [1]}}, "Did you mean 'gamma'"),
        ({"grid": {"cc": [1]}, "strategies": ()}, "Did you mean 'c'"),
        ({"tune": {"scoring": "neg_log_loss"}}, "SVC has no probabilities"),
        ({"grid": {"c": []}}, "at least one"),
        ({"grid": {"c": [1]}, "tune": {"param_grid": {}}}, "not both"),
        ({"tune": {"scoring": "gmaen"}}, "Did you mean 'gmean'"),
        ({"positive": 1}, "two classes"),
        ({"datasets": "breast_cancer", "positive": "yes"}, "no class 'yes'.*'0', '1'"),
        ({"datasets": "breast_cancer", "positive": {"cancer": 1}}, "breast_cancer"),
        ({"label_noise": {"setosa": 0.1}}, "no class 'setosa'"),
        ({"label_noise": {0: 2}}, "<= 1"),
        ({"label_noise": {2: 0.1, "minority": 0.2}}, "twice"),
        ({"ndc": [10**9]}, "10,000,000"),
        ({"baselines": [SVC()]}, "by name"),
        ({"datasets": []}, "at least one data set"),
    ],
)
def test_a_bad_request_is_refused_before_anything_runs(options, message, tmp_path):
    usual = {"datasets": "iris", "strategies": "ovo", "learners": "mnp", "baselines": "svc"}
    with pytest.raises(ValueError, match=message):
        ablate(**usual | options, store=tmp_path / "cells", **QUIET)
    assert not (tmp_path / "cells").exists()


def test_the_commands_notations():
    grid = axes.parameter_axes(["c=2^-1..2^1,5", "c=10^-3..10^1:2", "gamma=2^3"], "--grid")
    assert grid == {"c": [0.5, 1, 2, 5, 0.001, 0.1, 10], "gamma": [8]}
    assert axes.levels(["0.1,+1:0.2+-1:0.1"]) == [0.1, {"+1": 0.2, "-1": 0.1}]
    assert axes.positives(["<=50K"], ["adult"]) == "<=50K"
    assert axes.positives(["adult=<=50K"], ["adult"]) == {"adult": "<=50K"}
    assert axes.parts(["A (c=1, b)=mnp,twsvm"], None) == {"A (c=1, b)": "mnp", "twsvm": "twsvm"}
    with pytest.raises(ValueError, match="Write powers as"):
        axes.parameter_axes(["c=2^5..2^-5"], "--grid")


def test_f1_on_the_labels_of_a_keel_file(command):
    frame = load_iris(as_frame=True).frame
    frame["target"] = np.where(frame["target"] == 1, "positive", "negative")
    frame.to_csv("keel.csv", index=False)
    line = "ablate keel.csv --strategy none --score f1 --jobs 1 --repeats 1 --out s"
    for option, label in ("", "positive"), ("--positive keel=negative", "negative"):
        command(f"{line} {option}")
        [row] = read_results("s").itertuples()
        assert (row.positive_class, row.dataset_imbalance, row.f1 > 0.8) == (label, 2, True)


TWO_LEARNERS = """
from multitwin.registry import find
class One(find("learner", "lstsvm").load()): pass
class Two(One): pass
"""


@pytest.mark.parametrize(
    ("source", "given", "message"),
    [
        (TWO_LEARNERS, "mine.py", "defines One, Two; name one"),
        (TWO_LEARNERS, "mine.py:Three", "Choose from: One, Two"),
        ("x = 1", "mine.py", "defines no learner"),
        ("1 / 0", "mine.py", "failed to load: ZeroDivisionError"),
        ("", "other.py", "No such file"),
    ],
)
def test_a_learners_file_that_cannot_serve(command, source, given, message):
    Path("mine.py").write_text(source)
    assert message in command(f"ablate iris --out s --learner {given}", status=1).err


def test_an_edit_to_a_learners_file_is_noticed(command):
    line = "ablate iris --out s --strategy ovo --learner mine.py:Two --repeats 1 --jobs 1"
    for edit, stored in ("pass", 0), ("pass", 2), ("poor_score = True", 1):
        Path("mine.py").write_text(TWO_LEARNERS.replace("pass", edit, 1))
        assert f"{stored} already stored" in command(line).err
    assert list(read_results("s")["model"]) == ["ovo+Two", "svc"]
