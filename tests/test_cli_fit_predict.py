"""`multitwin fit` and `multitwin predict`, through the command's own entry point."""

import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file, load_iris
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler

import multitwin
from multitwin.binary.proximal import LSTSVM
from multitwin.errors import DataNote
from multitwin.files import preprocessor
from multitwin.model_selection.splits import split_rows

X, CODES = load_iris(return_X_y=True)
LABELS = np.array(["007", "NA", "é, too"], dtype=object)[CODES]
IRIS = pd.DataFrame(X, columns=list("abcd")).assign(kind=LABELS)


@pytest.fixture
def run(command):
    IRIS.to_csv("iris.csv", index=False)
    return command


def by_hand(scaler=None, name="ovovr+mnp", **parameters):
    model = multitwin.build(name, random_state=0, **parameters)
    return make_pipeline(scaler or MinMaxScaler((-1, 1)), model)


def write_groups(sizes):
    """One well separated group of rows for each label."""
    rows = [
        (10 * group + row / size, label)
        for group, (label, size) in enumerate(sizes.items())
        for row in range(size)
    ]
    pd.DataFrame(rows, columns=["x", "kind"]).to_csv("groups.csv", index=False)


def test_predictions_and_scores_are_those_of_the_same_pipeline_in_python(run):
    run("fit iris.csv -o m.npz --model OvO+LSTSVM --set c=4 --set kernel=linear --folds 0")
    shuffled = IRIS.sample(frac=1, random_state=0)
    shuffled[list("dbca")].assign(note="x").to_csv("new.csv", index=False)
    result = run("predict m.npz new.csv --scores")
    expected = by_hand(name="ovo+lstsvm", c=4, kernel="linear").fit(X, LABELS)
    header, *rows = result.rows
    assert header == ["kind", "score_007", "score_NA", "score_é, too"]
    assert [row[0] for row in rows] == expected.predict(X[shuffled.index]).tolist()
    scores = np.array([row[1:] for row in rows], dtype=float)
    np.testing.assert_allclose(scores, expected.decision_function(X[shuffled.index]), atol=1e-6)
    assert result.err == "note: left out 'note', which the model does not use\n"


def test_fit_reports_the_score_of_held_out_rows(run):
    out = run("fit iris.csv -o m.npz").out
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    accuracy = np.mean(cross_val_predict(by_hand(), X, LABELS, cv=folds) == LABELS)
    assert "Read 150 rows with 4 features" in out
    assert "3 classes in column 'kind': 007 (50), NA (50), é, too (50)" in out
    assert f"Cross-validated accuracy: {accuracy:.1%}" in out


def test_folds_are_stratified():
    folds = split_rows(X, LABELS, 5, seed=0)
    assert [np.bincount(CODES[test]).tolist() for _, test in folds] == [[10] * 3] * 5


@pytest.mark.parametrize("option", ["", "--tune --model ovo+lstsvm --set kernel=linear"])
def test_cross_validation_runs_with_classes_of_one_and_two_rows(run, option):
    write_groups({"many": 20, "two": 2, "one": 1})
    out = run(f"fit groups.csv -o m.npz {option}").out
    assert "5 stratified folds" in out
    assert "never tested, having one distinct row: 'one'" in out
    assert "having under 5 rows: 'two'" in out


def test_with_one_row_a_class_there_is_a_model_but_no_score(run):
    write_groups({"a": 1, "b": 1})
    assert "No cross-validated score" in run("fit groups.csv -o m.npz").out
    assert run("predict m.npz groups.csv").rows == [["kind"], ["a"], ["b"]]


@pytest.mark.parametrize(
    ("name", "value"), [("gamma", 0.37), ("gamma", "scale"), ("c", LSTSVM().c)]
)
def test_tuning_keeps_what_was_set(run, name, value):
    out = run(f"fit iris.csv -o m.npz --model ovo+lstsvm --set {name}={value} --tune --folds 0").out
    tuned = multitwin.load("m.npz")[-1]
    assert "Tuned to" in out
    assert len(tuned.cv_results_["params"]) > 1
    assert set(tuned.cv_results_["param_learner__c" if name == "c" else "param_gamma"]) == {value}
    assert np.mean([row[0] for row in run("predict m.npz iris.csv").rows[1:]] == LABELS) > 0.9


def test_tuning_without_a_model_searches_the_portfolio(run):
    out = run("fit iris.csv -o m.npz --tune --folds 0 --set time_limit=600 --set n_jobs=1").out
    tuned = multitwin.load("m.npz")[-1]
    assert (tuned.time_limit, tuned.n_jobs) == (600, 1)
    assert len(set(tuned.cv_results_["param_learner"])) > 1
    assert "Trained {strategy}+{learner} with the {kernel}".format(**tuned.best_params_) in out


@pytest.mark.parametrize("option", ["--tune", "--set probability=true --set metric=full"])
def test_probabilities_are_written_after_any_scores(run, option):
    run(f"fit iris.csv -o m.npz --folds 0 {option}")
    header, *rows = run("predict m.npz iris.csv --probabilities --scores").rows
    assert header[4:] == ["probability_007", "probability_NA", "probability_é, too"]
    expected = multitwin.load("m.npz").predict_proba(IRIS[list("abcd")])
    np.testing.assert_array_equal(np.array([row[4:] for row in rows], float), expected)
    labels = [row[0] for row in run("predict m.npz iris.csv --probabilities").rows[1:]]
    assert labels == [row[0] for row in run("predict m.npz iris.csv").rows[1:]]


def test_a_model_without_probabilities_says_how_to_get_them(run):
    run("fit iris.csv -o m.npz --folds 0")
    result = run("predict m.npz iris.csv --probabilities -o out.csv", status=1)
    assert "--set probability=true" in result.err
    assert not os.path.exists("out.csv")


def test_a_pipeline_with_scikit_learns_steps_predicts_a_file_with_gaps(run):
    features = IRIS[list("abcd")].mask(np.eye(150, 4, dtype=bool))
    model = make_pipeline(SimpleImputer(), MinMaxScaler(), multitwin.build()).fit(features, LABELS)
    multitwin.save(model, "m.npz")
    features.to_csv("new.csv", index=False)
    labels = [row[0] for row in run("predict m.npz new.csv").rows[1:]]
    assert labels == model.predict(features).tolist()


def test_a_scaler_that_centres_gets_sparse_rows_dense(run):
    multitwin.save(model := by_hand().fit(X, CODES), "m.npz")
    dump_svmlight_file(X, CODES, "new.svm", zero_based=False)
    assert [int(row[0]) for row in run("predict m.npz new.svm").rows[1:]] == model.predict(
        X
    ).tolist()


def test_accuracy_and_confusion_count_only_labelled_rows(run, tmp_path):
    write_groups({"a": 5, "b": 5})
    run("fit groups.csv -o m.npz --folds 0")
    (tmp_path / "new.csv").write_text("x,kind\n0.3,a\n0.4,b\n10.3,b\n10.4,\n10.5,c\n")
    result = run("predict m.npz new.csv -o out.csv --scores")
    written = pd.read_csv("out.csv")
    assert result.out == ""
    assert written["kind"].tolist() == list("aabbb")
    assert (written["score_b"] > written["score_a"]).tolist() == [False, False, True, True, True]
    assert "Accuracy: 50.0% (2 of 4 labelled rows)" in result.err
    matrix = [line.split() for line in result.err.splitlines()[-3:]]
    assert matrix == [["a", "1", "0"], ["b", "1", "1"], ["c", "0", "1"]]


def test_many_classes_get_their_commonest_mistakes(run, tmp_path):
    write_groups({f"c{n}": 2 for n in range(31)})
    run("fit groups.csv -o m.npz --folds 0 --model ovo+lstsvm --set gamma=1000")
    (tmp_path / "new.csv").write_text("x,kind\n0,c1\n0,c1\n10,c1\n")
    assert run("predict m.npz new.csv").err.endswith("mistakes:\n  c1 predicted as c0: 2\n")


def test_formulas_stay_text_and_control_codes_stay_off_the_terminal(run):
    write_groups({"=1+1": 3, "@x": 3, "-1": 3, "+cmd": 3, "\x1b[2J": 3})
    assert "\x1b" not in run("fit groups.csv -o m.npz --folds 0 --set gamma=10").out
    result = run("predict m.npz groups.csv")
    assert [row[0] for row in result.rows[1::3]] == ["'=1+1", "'@x", "-1", "'+cmd", "\x1b[2J"]
    assert "\x1b" not in result.err


def test_text_and_missing_values_are_prepared_as_in_training(run, tmp_path):
    rows = "red,1,stop\ngreen,1,go\nred,,stop\ngreen,2,go\nred,2,stop\n"
    (tmp_path / "lights.csv").write_text("colour,x,action\n" + rows)
    (tmp_path / "new.csv").write_text("x,colour\n,green\n1,\n1,blue\n")
    out = run("fit lights.csv -o m.npz --folds 0").out
    assert "Filled 1 missing value" in out
    assert "One-hot encoded 1 text column as 2: 'colour'" in out
    result = run("predict m.npz new.csv")
    assert result.rows[:3] == [["action"], ["go"], ["stop"]]
    assert "column 'colour' has text unseen in training, in 1 row(s): 'blue'" in result.err


def test_predict_takes_a_pipeline_that_leaves_columns_out_and_reads_dates(run):
    table = IRIS[list("ab")].assign(id=range(150), on=[f"{13 + code}/1/2020" for code in CODES])
    with pytest.warns(DataNote):
        model = make_pipeline(preprocessor(), multitwin.build()).fit(table, CODES)
    multitwin.save(model, "m.npz")
    table.drop(columns="id").to_csv("new.csv", index=False)
    assert [int(row[0]) for row in run("predict m.npz new.csv").rows[1:]] == CODES.tolist()


def test_svmlight(run):
    dump_svmlight_file(X, CODES, "iris.svm", zero_based=False)
    run("fit iris.svm -o m.npz --folds 2")
    expected = by_hand(MaxAbsScaler()).fit(X, CODES).predict(X)
    assert run("predict m.npz iris.svm").rows == [["class"], *([str(code)] for code in expected)]


@pytest.mark.parametrize("base", [0, 1])
@pytest.mark.parametrize("padding", [(0, 0), (1, 0), (0, 1), (1, 1)])
def test_python_model_never_shifts_svmlight_columns(run, base, padding):
    features = np.pad(X, [(0, 0), padding])
    multitwin.save(model := multitwin.build("ovo+lstsvm").fit(features, CODES), "m.npz")
    dump_svmlight_file(features, CODES, "new.svm", zero_based=base == 0)
    line = "predict m.npz new.svm"
    # An empty first column hides index 0, and an empty last column hides the largest index.
    if padding[base]:
        assert "--index-base" in run(line, status=1).err
        line += f" --index-base {base}"
    assert [int(row[0]) for row in run(line).rows[1:]] == model.predict(features).tolist()


@pytest.mark.parametrize("features", [X, IRIS[list("abcd")]], ids=["array", "frame"])
def test_predict_takes_a_model_saved_from_python(run, features):
    model = multitwin.build("ovo+lstsvm").fit(features, CODES)
    multitwin.save(model, "m.npz")
    IRIS[list("abcd")].to_csv("new.csv", index=False)
    result = run("predict m.npz new.csv")
    assert [int(row[0]) for row in result.rows[1:]] == model.predict(features).tolist()
    assert result.err == ""


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("fit stray.csv -o m.npz", 1, "row 3, column 'x': 'lots'"),
        ("fit absent.csv -o m.npz", 1, "absent.csv: No such file"),
        ("fit iris.csv -o iris.csv", 1, "would replace an input"),
        ("fit iris.csv -o absent/m.npz", 1, "no folder"),
        ("fit iris.csv -o m.npz --target knid", 1, "did you mean 'kind'"),
        ("fit iris.csv -o m.npz --target a --ignore kind", 1, "continuous"),
        ("fit iris.csv -o m.npz --model ovo+mpn", 1, "'mnp'"),
        ("fit iris.csv -o m.npz --set gama=1", 1, "'gamma'"),
        ("fit iris.csv -o m.npz --set c", 1, "NAME=VALUE"),
        ("fit iris.csv -o m.npz --set kernel=precomputed", 1, "needs Python"),
        ("fit iris.csv -o m.npz --folds 1", 1, "--folds"),
        ("fit iris.csv", 2, "--output"),
        ("predict iris.csv iris.csv", 1, "not a multitwin model"),
    ],
)
def test_a_failure_is_one_line_and_changes_no_file(run, tmp_path, line, status, message):
    (tmp_path / "stray.csv").write_text("x,kind\n1,a\nlots,b\n3,a\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert re.fullmatch(f"error: .*{re.escape(message)}.*\n", run(line, status).err)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_help_imports_nothing_heavy():
    heavy = "{'pandas', 'sklearn', 'numba', 'matplotlib'}"
    code = f"import sys, multitwin.cli; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("options", "held"),
    [("", 149), ("--set landmarks=12", 12), ("--set kernel=linear", 0)],
)
def test_fit_says_how_many_training_rows_the_file_holds(run, options, held):
    out = run(f"fit iris.csv -o model --folds 0 {options}").out
    assert (
        f"It holds {held} of the 150 training rows" if held else "holds no training rows"
    ) in out
    prepared = {tuple(row) for row in multitwin.load("model")[0].transform(IRIS[list("abcd")])}
    with np.load("model") as file:
        matrices = [array for array in file.values() if array.ndim == 2]
    assert sum(tuple(row) in prepared for matrix in matrices for row in matrix) == held


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("list", b"ovovr"),
        ("fit greek.csv -o model --folds 0", rb"\u03b1 (50)"),
        ("ablate iris wine --out out --strategy ova --learner mnp --quick --jobs 1", rb"\u03c7"),
    ],
)
def test_a_standard_output_that_lacks_some_letters(line, expected, tmp_path):
    IRIS.assign(kind=np.array(list("αβγ"))[CODES]).to_csv(tmp_path / "greek.csv", index=False)
    command = [sys.executable, "-c", "from multitwin.cli import main; main()", *line.split()]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert expected in done.stdout
