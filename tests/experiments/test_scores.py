"""A study's scores, against scikit-learn's metrics and cases worked by hand."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import multitwin
from multitwin.experiments import ablate
from multitwin.experiments.scores import BY_CLASS, Score

ALL = [*BY_CLASS, "neg_log_loss"]
TRAIN, TEST = np.arange(120), np.arange(120, 240)


def data(labels, shares):
    X, codes = make_classification(
        240, 5, n_informative=3, n_classes=len(labels), weights=shares, flip_y=0.2, random_state=1
    )
    return X, np.array(labels)[codes]


def cell(X, y, model, **options):
    options = {"scoring": ALL, "preprocess": None, "n_jobs": 1, "progress": False} | options
    sets = {"d": (X[TRAIN], y[TRAIN], X[TEST], y[TEST])}
    return ablate(sets, strategies=(), baselines={"m": model}, **options).iloc[0]


def of_one_class(model, X, y, label):
    is_own, claimed = y == label, model.predict(X) == label
    column = list(model.classes_).index(label)
    confidence = getattr(model, "decision_function", model.predict_proba)(X)
    confidence = confidence[:, column] if confidence.ndim == 2 else (2 * column - 1) * confidence
    (true_out, false_in), (false_out, true_in) = metrics.confusion_matrix(is_own, claimed)
    specificity = true_out / (true_out + false_in)
    return {
        "gmean": (true_in / (true_in + false_out) * specificity) ** 0.5,
        "specificity": specificity,
        "f1": metrics.f1_score(is_own, claimed),
        "recall": metrics.recall_score(is_own, claimed),
        "precision": metrics.precision_score(is_own, claimed),
        "roc_auc": metrics.roc_auc_score(is_own, confidence),
        "average_precision": metrics.average_precision_score(is_own, confidence),
    }


@pytest.mark.parametrize("model", [LogisticRegression(), KNeighborsClassifier()])
@pytest.mark.parametrize(
    ("labels", "shares", "named", "counted"),
    [
        (["negative", "positive"], [0.75], None, ["positive"]),
        ([0, 1], [0.25], None, [0]),
        ([0, 1], [0.25], "1", [1]),
        ([False, True], [0.25], {"d": "majority"}, [True]),
        (["c", "a", "b"], [0.5, 0.3], None, ["a", "b", "c"]),
    ],
)
def test_each_score_is_the_positive_classes_or_the_mean(model, labels, shares, named, counted):
    X, y = data(labels, shares)
    ours = cell(X, y, model, positive=named)
    model.fit(X[TRAIN], y[TRAIN])
    theirs = [of_one_class(model, X[TEST], y[TEST], label) for label in counted]
    for name in BY_CLASS:
        assert ours[name] == pytest.approx(np.mean([each[name] for each in theirs])), name
    log_loss = metrics.log_loss(y[TEST], model.predict_proba(X[TEST]))
    assert ours["neg_log_loss"] == pytest.approx(-log_loss)


class Fixed:
    classes_ = np.array(["a", "b", "c"])

    def predict(self, X):
        return np.array(list("aabb"))

    def predict_proba(self, X):
        return np.array([[0.5, 0.25, 0.25]] * 4)


def test_by_hand_with_weights_and_a_class_that_is_not_tested():
    y, weights = list("abbb"), [1, 2, 1, 1]
    assert Score("precision", "a")(Fixed(), None, y, weights) == pytest.approx(1 / 3)
    assert Score("recall")(Fixed(), None, y, weights) == pytest.approx((1 + 1 / 2) / 2)
    assert Score("neg_log_loss")(Fixed(), None, y, weights) == pytest.approx(-9 / 5 * np.log(2))
    assert Score("f1", "c")(Fixed(), None, list("abcc")) == 0


def test_noise_does_not_change_which_class_is_positive():
    X, y = data(["common", "rare"], [0.7])
    noisy = cell(X, y, LogisticRegression(), label_noise={"common": 0.9})
    assert (noisy["positive_class"], noisy["class_noise"]) == ("rare", "common: 0.9")
    assert noisy["recall"] > 0.95 > 0.05 > noisy["specificity"]


def test_a_model_without_probabilities_is_calibrated_for_the_scores_that_need_them():
    X, y = data(["a", "b", "c"], None)
    twin = multitwin.build("twsvm", probability=True)
    for plain, calibrated in (
        (SVC(), CalibratedClassifierCV(SVC(), ensemble=False)),
        (multitwin.build("twsvm"), twin),
    ):
        ours = cell(X, y, plain, scoring=["neg_log_loss", "accuracy"])
        chances = calibrated.fit(X[TRAIN], y[TRAIN]).predict_proba(X[TEST])
        assert ours["neg_log_loss"] == pytest.approx(-metrics.log_loss(y[TEST], chances))
        assert ours["accuracy"] == plain.fit(X[TRAIN], y[TRAIN]).score(X[TEST], y[TEST])


def test_a_failing_scorer_loses_only_its_column_and_the_cell_is_kept(tmp_path):
    scoring = [lambda *_: 1 / 0, "accuracy", lambda *_: np.inf, "r2", lambda *_: 7]
    for resumed in False, True:
        with pytest.warns(UserWarning, match="1 of 1 cells lack a score"):
            row = cell(*data(["x", "y"], None), SVC(), scoring=scoring, store=tmp_path)
        assert (row["resumed"], row["error"], row["score_3"]) == (resumed, None, 7)
        assert row["accuracy"] > 0.6
        assert row[["score", "score_2", "r2"]].isna().all()
        assert row["score_errors"].startswith("score: ZeroDivisionError")


@pytest.mark.parametrize(
    ("positive", "score"), [("minority", "recall"), ("majority", "recall"), ("minority", "jaccard")]
)
def test_twins_and_svc_are_tuned_on_one_grid_by_the_positive_classes_score(positive, score):
    X, y = data(["yes", "no"], [0.25])
    values = [2.0**-5, 1.0, 2.0**5]
    results = ablate(
        {"d": (X[TRAIN], y[TRAIN], X[TEST], y[TEST])},
        strategies="ovo",
        learners="lstsvm",
        baselines="svc",
        tune={"scoring": score, "search": "exhaustive", "cv": 3},
        grid={"c": values, "gamma": values, "ridge": [1.0]},
        positive=positive,
        preprocess=None,
        n_jobs=1,
        progress=False,
    )
    label = "yes" if positive == "minority" else "no"
    scorer = metrics.make_scorer(getattr(metrics, f"{score}_score"), pos_label=label)
    twin_grid = {"learner__c": values, "gamma": values, "learner__ridge": [1.0]}
    pairs = (multitwin.build("lstsvm"), twin_grid), (SVC(), {"C": values, "gamma": values})
    for (model, grid), row in zip(pairs, results.itertuples(), strict=True):
        search = GridSearchCV(model, grid, scoring=scorer, cv=3).fit(X[TRAIN], y[TRAIN])
        assert (row.chosen, row.grid, row.search_candidates) == (search.best_params_, grid, 9)


def test_scores_of_pairs_are_not_taken_for_scores_of_classes():
    with pytest.warns(UserWarning, match="one column for each class"):
        row = cell(*data(["a", "b", "c"], None), SVC(decision_function_shape="ovo"))
    assert np.isnan(row["roc_auc"])


@pytest.mark.parametrize("grid", [None, {"c": [1e-3, 1, 1e3]}])
def test_a_class_too_rare_for_every_fold_is_still_tuned_for(grid):
    X = np.random.default_rng(0).normal(size=(80, 2))
    y = np.arange(80) < 5
    X[y] += 4
    options = {"strategies": "ovo", "learners": "lstsvm", "baselines": "svc", "scoring": "gmean"}
    options |= {"tune": {"scoring": "gmean"}, "grid": grid, "n_jobs": 1, "progress": False}
    results = ablate({"rare": (X, y)}, repeats=1, **options)
    assert (results["gmean"] > 0.7).all()
    assert not results["warnings"].str.contains("non-finite|Scoring failed").any()


@pytest.mark.parametrize(
    ("labels", "positive"), [([0, 1], 0), (["a", "b"], "a"), (["a", "b"], "b"), ([2, 1], 2)]
)
def test_sklearn_two_class_scorers_use_the_positive_class(labels, positive):
    X, y = data(labels, [0.25])
    names = ["jaccard", "positive_likelihood_ratio", "neg_negative_likelihood_ratio"]
    scoring = {name: name for name in (*names, "neg_brier_score", "d2_brier_score")} | {
        "f2": metrics.make_scorer(metrics.fbeta_score, beta=2),
        "macro": metrics.make_scorer(metrics.f1_score, average="macro"),
        "ap": metrics.get_scorer("average_precision"),
        "ratio": metrics.get_scorer("positive_likelihood_ratio"),
    }
    row = cell(X, y, LogisticRegression(), scoring=scoring, positive=positive)
    is_positive = y == positive
    model = LogisticRegression().fit(X[TRAIN], is_positive[TRAIN])
    truth, probabilities = is_positive[TEST], model.predict_proba(X[TEST])[:, 1]
    tn, fp, fn, tp = metrics.confusion_matrix(truth, probabilities > 0.5).ravel()
    brier_score = np.mean((truth - probabilities) ** 2)
    expected = {
        "jaccard": tp / (tp + fp + fn),
        "positive_likelihood_ratio": tp / (tp + fn) / (fp / (fp + tn)),
        "neg_negative_likelihood_ratio": -fn / (tp + fn) / (tn / (fp + tn)),
        "neg_brier_score": -brier_score,
        "d2_brier_score": 1 - brier_score / truth.var(),
        "f2": 5 * tp / (5 * tp + 4 * fn + fp),
        "macro": tp / (2 * tp + fp + fn) + tn / (2 * tn + fp + fn),
        "ap": metrics.average_precision_score(truth, probabilities),
    }
    expected["ratio"] = expected["positive_likelihood_ratio"]
    assert row[list(expected)].to_dict() == pytest.approx(expected)
    assert row["warnings"] is None


def test_scorer_with_its_own_pos_label_keeps_it():
    X, y = data([0, 1], [0.25])
    scorer = metrics.make_scorer(metrics.recall_score, pos_label=1)
    row = cell(X, y, SVC(), scoring={"own": scorer, "specificity": "specificity"}, positive=0)
    assert row["own"] == pytest.approx(row["specificity"])
