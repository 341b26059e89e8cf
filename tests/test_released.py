"""Files that released versions wrote. Never write them again: each must open for good."""

import json
import shutil
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import multitwin
from multitwin.experiments.ablation.store import Store
from multitwin.storage import classes, load_with_layout, schema

DATA = Path(__file__).parent / "data"
ROWS = pd.read_csv(DATA / "released-v1/rows.csv")
RECORDED = [
    pytest.param(path.parent / f"{name}.npz", scores, id=f"{path.parent.name}-{name}")
    for path in sorted(DATA.glob("released-*/scores.json"))
    for name, scores in json.loads(path.read_text()).items()
]


def scores_of(model, folder):
    rows = pd.read_csv(folder / "rows.csv") if (folder / "rows.csv").exists() else ROWS
    return model.decision_function(rows if hasattr(model, "feature_names_in_") else rows.to_numpy())


@pytest.mark.parametrize(("path", "recorded"), RECORDED)
def test_a_released_model_gives_its_recorded_scores_and_saves_again(path, recorded, tmp_path):
    model, layout = load_with_layout(path)
    assert_allclose(scores_of(model, path.parent), recorded, rtol=1e-9, atol=1e-9)
    multitwin.save(model, tmp_path / "again", layout=layout)
    again, its_layout = load_with_layout(tmp_path / "again")
    assert_array_equal(scores_of(again, path.parent), scores_of(model, path.parent))
    assert its_layout == layout


def test_every_format_version_has_samples():
    versions = {int(np.load(case.values[0])["multitwin_format"]) for case in RECORDED}
    assert versions == set(range(1, schema.FORMAT_VERSION + 1))


def test_a_released_search_opens_whole():
    search = multitwin.load(DATA / "released-v1/search.npz")
    assert (search.learner, search.cv.n_splits) == (["mnp", "twsvm"], 3)
    assert search.best_score_ == pytest.approx(35 / 36)
    assert search.cv_results_["params"][search.best_index_] == search.best_params_
    assert len(search.cv_results_["mean_test_score"]) == 23
    assert [plane.solver for plane in search.best_estimator_.planes_] == ["coordinate"] * 6


def test_a_released_search_keeps_its_grid():
    search = multitwin.load(DATA / "released-v7/search.npz")
    assert search.best_grid_ == {"gamma": [0.25, 1, 4], "learner__c": [0.5, 2]}
    assert 0 < search.refit_time_ < 60


def test_a_search_from_before_probabilities_has_none():
    assert not hasattr(multitwin.load(DATA / "released-v1/search.npz"), "predict_proba")


@pytest.mark.parametrize("name", ["scaled", "portfolio"])
def test_released_probabilities(name):
    recorded = json.loads((DATA / "released-v5/probabilities.json").read_text())[name]
    assert_allclose(multitwin.load(DATA / f"released-v5/{name}.npz").predict_proba(ROWS), recorded)


@pytest.mark.parametrize("name", ["calibrated", "clipped", "clipped-sparse"])
def test_released_calibrators_and_clip_bounds(name):
    """Three times the rows reach past the clip bounds, and far from the training rows."""
    model = multitwin.load(DATA / f"released-v8/{name}.npz")
    recorded = json.loads((DATA / "released-v8/probabilities.json").read_text())[name]
    rows = 3 * (ROWS if hasattr(model, "feature_names_in_") else ROWS.to_numpy())
    assert_allclose(model.predict_proba(rows), recorded, atol=1e-9)


def test_a_model_with_text_columns_from_the_first_release():
    model = multitwin.load(DATA / "model-v1.npz")
    rows = pd.read_csv(DATA / "model-v1.csv", dtype={"kind": str})
    features = rows[["size", "shade"]]
    assert model.predict(features).tolist() == rows["kind"].tolist()
    assert_allclose(model.decision_function(features), rows.filter(like="score_"), atol=1e-4)


def test_a_released_model_predicts_a_file_that_would_now_be_read_otherwise(command):
    """It learned from a row counter, dates as categories, and a quoted text less its space."""
    folder = DATA / "released-v2"
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    result = command("predict awkward.npz awkward.csv --scores")
    recorded = pd.read_csv(folder / "awkward-predicted.csv")
    predicted = pd.DataFrame(result.rows[1:], columns=result.rows[0])
    assert predicted["flag"].tolist() == recorded["flag"].tolist()
    assert_allclose(
        predicted.filter(like="score").astype(float), recorded.filter(like="score"), atol=1e-9
    )


@pytest.mark.parametrize("name", schema.RECORDS)
def test_the_schema_has_every_field_of_a_record(name):
    """A class that gains a field needs a new format version, or the field would not be saved."""
    assert list(attrs.fields_dict(classes.class_named(name))) == list(schema.RECORDS[name])


@pytest.mark.parametrize(
    "name", ["TwinClassifier", "TwinClassifierCV", "MultiLabelTwinClassifier", "Preprocessor"]
)
def test_the_schema_has_every_parameter_and_fitted_attribute_of_an_estimator(name):
    y = np.arange(len(ROWS)) % 2
    estimator = classes.class_named(name)().fit(ROWS, y[:, None] if "Label" in name else y)
    assert set(estimator.get_params(deep=False)) == set(schema.PARAMETERS[name])
    assert {key for key in vars(estimator) if key.endswith("_")} <= set(schema.STATE[name])


def test_the_cells_of_a_released_study_open():
    study = DATA / "released-v1/study"
    outcomes = [Store(study / "cells").load(path.stem) for path in (study / "cells").iterdir()]
    recorded = pd.read_csv(study / "results.csv")["accuracy"]
    assert_allclose(sorted(outcome.scores["accuracy"] for outcome in outcomes), sorted(recorded))
