"""Every option matches labels by one rule, and a missing class can mark an unlabelled row."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline

import multitwin
from multitwin import TwinClassifierCV, build
from multitwin.labels import match_labels

RNG = np.random.default_rng(0)
CODES = (np.arange(90) % 3 == 0).astype(int)
X = RNG.normal(size=(90, 2)) + CODES[:, None]


@pytest.mark.parametrize(
    ("label", "classes", "expected"),
    [
        (1, ["0", "1"], "1"),
        ("+1.0", [-1, 1], 1),
        (True, ["FALSE", "TRUE"], "TRUE"),
        (0, ["False", "True"], "False"),
        ("north ", ["North", "South"], "North"),
        ("a", ["A", "a"], "a"),
        (1, ["1.0", "01"], 1),
    ],
)
def test_label_matches_its_only_equivalent_class(label, classes, expected):
    assert match_labels([label], classes) == [expected]


@pytest.mark.parametrize("wrap", [lambda model: model, TwinClassifierCV])
@pytest.mark.parametrize(
    ("classes", "class_weight"),
    [(["0", "1"], {0: 1, 1: 9}), ([0, 1], {"1.0": 9}), (["No", "Yes"], {"yes": 9})],
)
def test_class_weight_accepts_another_spelling(wrap, classes, class_weight):
    expected = wrap(build(class_weight={1: 9})).fit(X, CODES).decision_function(X)
    model = wrap(build(class_weight=class_weight)).fit(X, np.array(classes)[CODES])
    assert_allclose(model.decision_function(X), expected)


def test_class_weight_may_not_name_a_class_twice():
    with pytest.raises(ValueError, match="names a class twice"):
        build(class_weight={1: 2, "1": 3}).fit(X, CODES)


def test_fit_command_applies_class_weight_with_integer_keys(command):
    table = pd.DataFrame(X, columns=["u", "v"])
    table.assign(kind=CODES).to_csv("data.csv", index=False)
    command("fit data.csv -o model.npz --set class_weight={0:1,1:9} --folds 0")
    model = multitwin.load("model.npz")
    rows = model[0].transform(table)
    expected = build().fit(rows, CODES, 1 + 8 * CODES).decision_function(rows)
    assert_allclose(model.decision_function(table), expected, atol=1e-2)


def test_study_options_accept_another_spelling():
    options = {"strategies": "ovo", "learners": "lstsvm", "repeats": 1, "n_jobs": 1}
    results = multitwin.ablate(
        {"data": (X, CODES)}, positive="0.0", label_noise=[{"+1": 0.1}], progress=False, **options
    )
    assert set(results["positive_class"]) == {"0"}
    assert results["accuracy"].notna().all()


@pytest.mark.parametrize("marker", ["?", ""])
@pytest.mark.parametrize(
    ("name", "header", "row", "missing"),
    [
        ("data.csv", "u,class\n", "{},{}\n", ""),
        ("data.csv", "u,class\n", "{},{}\n", "?"),
        ("data.arff", "@attribute u numeric\n@attribute class {a,b}\n@data\n", "{},{}\n", "?"),
        (
            "data.arff",
            "@attribute u numeric\n@attribute class {a,b}\n@data\n",
            "{{0 {},1 {}}}\n",
            "?",
        ),
    ],
)
def test_missing_class_is_unlabelled(command, tmp_path, name, header, row, missing, marker):
    rows = [row.format(i % 2 * 3 + i / 50, "ab"[i % 2] if i % 3 else missing) for i in range(60)]
    (tmp_path / name).write_text(header + "".join(rows))
    output = command(f"fit {name} -o model.npz --model lap-twsvm --set unlabelled={marker}").out
    assert "20 rows unlabelled" in output
    assert "accuracy: 100.0%" in output
    model = multitwin.load("model.npz")
    assert (model.classes_.tolist(), len(model[-1].support_)) == (["a", "b"], 60)
    assert "40 " in command(f"predict model.npz {name}").err


@pytest.mark.filterwarnings("error")
def test_fold_without_the_marker_gives_no_warning():
    y, pipeline = np.r_[-1, CODES[1:]], make_pipeline("passthrough", build(unlabelled=-1))
    search = TwinClassifierCV(pipeline, param_grid={"twinclassifier__gamma": [1]}, cv=KFold(3))
    assert search.fit(X, y).classes_.tolist() == [0, 1]


def test_marker_that_y_lacks_gives_a_warning():
    y = np.where(np.arange(90) % 4 == 0, -1, CODES)
    with pytest.warns(UserWarning, match="unlabelled=-1 does not occur in y"):
        cross_val_predict(build(unlabelled=-1), X, y, method="decision_function")
