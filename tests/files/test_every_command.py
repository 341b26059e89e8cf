"""The files of tests/data/faults, through `fit` and `predict` and through `ablate`."""

import shutil
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
import typer
from numpy.testing import assert_allclose
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler

import multitwin
from multitwin.cli import app
from multitwin.files.options import Options

FAULTS = Path(__file__).parent.parent / "data/faults"
CLEAN = pd.read_csv(FAULTS / "clean.csv")
ABC, KINDS = CLEAN[list("abc")].to_numpy(), CLEAN["kind"].to_numpy(object)
ROWS, BY_KIND = np.arange(24), np.argsort(KINDS, kind="stable")
ONE_MODEL = "--strategy ovovr --learner mnp --baseline none --repeats 1 --jobs 1 --out study"


def right(X=ABC, y=KINDS, *, text=None, weights=None, options="", scaler=None):
    """What a file holds, written out without the reader."""
    indicators = np.zeros((24, 0)) if text is None else pd.get_dummies(text).to_numpy(float)
    return X, indicators, np.asarray(y), weights, options, scaler or MinMaxScaler((-1, 1))


RIGHT = {
    "arrays.mat": right(y=(ROWS % 3 + 1).astype(str)),
    "bars-in-cells.csv": right(text=["red|blue", "red|green"] * 12),
    "clean.csv": right(),
    "clean.csv.bz2": right(),
    "comment.arff": right(),
    "counts-and-words.csv": right(text=["2", "3", "4", "5more"] * 6),
    "full-stops.csv": right(y=KINDS + "."),
    "label-first.csv": right(np.c_[ABC, ROWS % 2], options="--target Class"),
    "merged.xlsx": right(np.c_[10 + 10 * (ROWS // 4), ABC]),
    "one.svm": right(y=np.where(KINDS == "ash", "-1", "1"), scaler=MaxAbsScaler()),
    "plus-one.svm": right(y=np.where(KINDS == "ash", "-1", "+1"), scaler=MaxAbsScaler()),
    "row-names.csv": right(),
    "serial-id.csv": right(ABC[BY_KIND], KINDS[BY_KIND]),
    "spaces.dat": right(),
    "sparse.arff": right(),
    "three-headers.tab": right(),
    "weights.arff": right(weights=np.where(ROWS % 4, 1.0, 2.0)),
}
FILES = sorted(path.name for path in FAULTS.iterdir())


@pytest.fixture
def run(command, tmp_path):
    shutil.copytree(FAULTS, tmp_path, dirs_exist_ok=True)
    return command


def by_hand(name, train):
    """The model of those rows, and every row as it takes them."""
    X, indicators, y, weights, _, scaler = RIGHT[name]
    prepared = np.hstack([scaler.fit(X[train]).transform(X), indicators])
    model = multitwin.build(random_state=0)
    model.fit(prepared[train], y[train], sample_weight=None if weights is None else weights[train])
    return model, prepared


@pytest.mark.parametrize("name", FILES)
def test_fit_and_predict(run, name):
    _, _, y, _, options, _ = RIGHT[name]
    assert "accuracy" in run(f"fit {name} -o model --folds 2 {options}").out
    result = run(f"predict model {name} --scores")
    model, prepared = by_hand(name, ROWS)
    scores = np.array([row[1:] for row in result.rows[1:]], dtype=float).squeeze()
    expected = model.decision_function(prepared)
    assert_allclose(scores if expected.ndim == 2 else scores[:, 1], expected, atol=1e-6)
    assert [row[0] for row in result.rows[1:]] == y.tolist()
    assert "Accuracy: 100.0% (24 of 24" in result.err


@pytest.mark.parametrize("name", FILES)
def test_ablate(run, name, monkeypatch):
    _, _, y, _, options, _ = RIGHT[name]
    trained, fit = [], multitwin.TwinClassifier.fit
    with monkeypatch.context() as patch:
        patch.setattr(
            multitwin.TwinClassifier, "fit", lambda *args, **kw: trained.append(fit(*args, **kw))
        )
        out = run(f"ablate {name} {ONE_MODEL} {options}").out
    train, test = next(StratifiedShuffleSplit(1, test_size=0.3, random_state=0).split(y, y))
    model, prepared = by_hand(name, train)
    assert_allclose(
        trained[0].decision_function(prepared), model.decision_function(prepared), atol=1e-6
    )
    assert pd.read_csv("study/results.csv")["accuracy"][0] == model.score(prepared[test], y[test])
    said_by_fit = run(f"fit {name} -o model --folds 0 {options}").out
    assert out.startswith(said_by_fit[: said_by_fit.index("Scaled")])


@pytest.mark.parametrize("line", ["fit label-first.csv -o m", "ablate label-first.csv --out o"])
def test_a_class_column_that_is_not_last_stops_the_command(run, line):
    assert "--target" in run(line, status=1).err


def test_svmlight_labels_are_numbers(run):
    run("fit plus-one.svm -o model --folds 0")
    assert "Accuracy: 100.0%" in run("predict model one.svm").err
    run(f"ablate plus-one.svm --test one.svm {ONE_MODEL.replace('--repeats 1', '')}")
    assert pd.read_csv("study/results.csv")["accuracy"].tolist() == [1]


def test_labels_that_training_never_saw_are_named(run):
    note = "24 row(s) count as wrong, since training never saw their labels: 'ash.', 'elm.', 'oak.'"
    run("fit clean.csv -o model --folds 0")
    assert note in run("predict model full-stops.csv").err
    assert (
        note
        in run(f"ablate clean.csv --test full-stops.csv {ONE_MODEL.replace('--repeats 1', '')}").err
    )


def test_a_kept_counter_is_a_feature(run):
    assert "with 4 features" in run("fit serial-id.csv -o model --keep id").out
    assert multitwin.load("model")[-1].n_features_in_ == 4


def test_tuned_models_and_baselines_take_weights(run):
    run("fit weights.arff -o model --tune --model ovo+lstsvm --set kernel=linear --folds 2")
    run(f"ablate weights.arff {ONE_MODEL} --baseline svc,multi-svm --tune --kernel linear")
    assert pd.read_csv("study/results.csv")["accuracy"].tolist() == [1, 1, 1]


def test_reproduce_takes_the_options_and_prints_the_notes(run, tmp_path):
    (tmp_path / "data").mkdir()
    shutil.copy("label-first.csv", "data")
    line = "reproduce tomar2015 --data data --quick --kernel linear --jobs 1"
    assert "--target" in run(line, status=1).err
    assert "Found 3 classes in column 'Class'" in run(f"{line} --target Class").out


def test_every_command_has_the_same_reading_options():
    commands = typer.main.get_command(app).commands
    options = [
        [each.name for each in commands[name].params if each.rich_help_panel == "Reading files"]
        for name in ("fit", "predict", "ablate", "reproduce")
    ]
    assert options == [list(attrs.fields_dict(Options))] * 4
