"""`multitwin.save` and `multitwin.load`."""

import io
import json
import pickle
import zipfile
from pathlib import Path

import attrs
import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    RobustScaler,
    StandardScaler,
)

import multitwin
from multitwin.binary.proximal import LSTSVM
from multitwin.errors import LimitError, PluginError
from multitwin.files import preprocessor
from multitwin.storage import ModelFileError, archive

X, Y = make_blobs(30, n_features=3, centers=3, center_box=(-3, 3), random_state=0)
TABLE = pd.DataFrame({"x": X[:, 0], "shade": np.where(X[:, 1] > 1, "a", "b"), "z": X[:, 2]})
WIDE = sparse.hstack([sparse.csr_array((30, 40_000)), sparse.csr_array(X)], format="csr")
SEEDED = {"derandomize": True, "deadline": None}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model"


@pytest.fixture(scope="module")
def examples(path):
    """A file's bytes and rows to score, for each kind of fitted state."""
    cases = [
        (multitwin.build("dag+lstsvm"), sparse.csr_array(X)),
        (multitwin.build("ova+twsvm", kernel="linear"), X),
        (make_pipeline(preprocessor(), multitwin.build("ova+mnp", kernel="linear")), WIDE),
        (make_pipeline(preprocessor(), multitwin.build("ovovr+mnp")), TABLE),
        (make_pipeline(SimpleImputer(), StandardScaler(), multitwin.build(metric="full")), X),
        (multitwin.build(metric="diagonal", probability=True), X),
    ]
    files = []
    for model, rows in cases:
        multitwin.save(model.fit(rows, Y), path)
        files.append((path.read_bytes(), rows, model.decision_function(rows)))
    return files


def assert_survives(model, rows, path):
    multitwin.save(model, path)
    loaded = multitwin.load(path)
    assert type(loaded) is type(model)
    np.testing.assert_array_equal(loaded.decision_function(rows), model.decision_function(rows))
    np.testing.assert_array_equal(loaded.predict(rows), model.predict(rows), strict=True)
    return loaded


def members(content):
    with np.load(io.BytesIO(content), allow_pickle=False) as file:
        return dict(file)


def rewrite(path, arrays, description=None):
    if description is not None:
        arrays = {**arrays, "description": np.frombuffer(description.encode(), np.uint8)}
    with path.open("wb") as file:
        np.savez(file, **arrays)


@settings(max_examples=40, **SEEDED)
@given(
    name=st.sampled_from(
        ["ovovr+mnp", "ova+tpmsvm", "avo+twsvm", "ovo+lstsvm", "dag+twsvm", "twin-ksvc", "mbsvm"]
    ),
    kernel=st.sampled_from(["linear", "rbf", "poly"]),
    labels=st.sampled_from(
        [[3, 10, 42], ["007", "NA", "é"], np.array(["a", "b", "c"], object), [True, False, True]]
    ),
    container=st.sampled_from([np.asarray, np.float32, sparse.csr_array, pd.DataFrame]),
    landmarks=st.sampled_from([None, 12]),
)
def test_a_loaded_model_gives_identical_scores(path, name, kernel, labels, container, landmarks):
    rows = container(X)
    model = multitwin.build(name, kernel=kernel, landmarks=landmarks, random_state=0)
    loaded = assert_survives(model.fit(rows, np.asarray(labels)[Y]), rows, path)
    assert loaded.get_params() == model.get_params()
    assert repr(list(loaded.planes_)) == repr(list(model.planes_))


def test_a_precomputed_kernel(path):
    assert_survives(
        multitwin.build("ovo+lstsvm", kernel="precomputed").fit(X @ X.T, Y), X @ X.T, path
    )


def test_parameters_come_back_ready_to_refit(path):
    model = multitwin.TwinClassifier(
        "ovo", LSTSVM(c=(1, 2.5)), class_weight={0: 2.0}, random_state=np.random.RandomState(1)
    )
    loaded = assert_survives(model.fit(X, Y), X, path)
    assert (loaded.learner, loaded.class_weight) == (model.learner, {0: 2.0})
    assert loaded.random_state.rand() == model.random_state.rand()
    np.testing.assert_allclose(clone(loaded).fit(X, Y).plane_values(X), model.plane_values(X))


def test_a_tuned_pipeline_keeps_its_search_and_column_names(path):
    tuner = multitwin.TwinClassifierCV(
        strategy="ovo", learner="lstsvm", param_grid={"learner__c": [1, 4]}, cv=StratifiedKFold(2)
    )
    loaded = assert_survives(make_pipeline(preprocessor(), tuner).fit(TABLE, Y), TABLE, path)
    assert loaded[-1].best_params_ == tuner.best_params_
    assert loaded[-1].cv.n_splits == 2
    np.testing.assert_equal(loaded[-1].cv_results_, tuner.cv_results_)
    with pytest.raises(ValueError, match="feature names"):
        loaded.predict(TABLE[["z", "shade", "x"]])


def test_pickle_and_joblib_work_too(path):
    model = make_pipeline(preprocessor(), multitwin.TwinClassifier()).fit(TABLE, Y)
    joblib.dump(model, path)
    for copy in (joblib.load(path), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.decision_function(TABLE), model.decision_function(TABLE))


@attrs.frozen
class Nameless(LSTSVM):
    pass


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (multitwin.TwinClassifier(kernel=lambda a, b: a @ b.T), "kernel is a callable"),
        (multitwin.TwinClassifier("ovo", Nameless()), "Nameless has no name"),
        (make_pipeline(PCA(), multitwin.TwinClassifier()), "a PCA.*pickle or joblib"),
    ],
)
def test_what_cannot_be_stored_is_refused_and_the_old_file_kept(path, model, message):
    path.write_bytes(b"old")
    model = clone(model).fit(X, Y)
    with pytest.raises(ValueError, match=message):
        multitwin.save(model, path)
    assert path.read_bytes() == b"old"


def test_an_unfitted_model_is_refused(path):
    with pytest.raises(NotFittedError):
        multitwin.save(multitwin.TwinClassifier(), path)


def test_a_failed_write_leaves_the_old_file_and_no_other(path, monkeypatch):
    def fill_the_disk(file, **_):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    path.write_bytes(b"old")
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        multitwin.save(multitwin.TwinClassifier().fit(X, Y), path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


def test_foreign_and_cut_files(path, examples):
    content = examples[0][0]
    np.savez(foreign := io.BytesIO(), weights=X)
    for other in (b"", pickle.dumps([1]), foreign.getvalue(), content[: len(content) // 2]):
        path.write_bytes(other)
        with pytest.raises(ModelFileError, match="not a multitwin model"):
            multitwin.load(path)


def test_a_newer_version(path, examples):
    rewrite(path, {**members(examples[0][0]), "multitwin_format": np.array(99)})
    with pytest.raises(ModelFileError, match=r"version 99.*upgrade"):
        multitwin.load(path)


def test_a_missing_plugin(path, examples):
    arrays = members(examples[0][0])
    rewrite(path, arrays, arrays["description"].tobytes().decode().replace("lstsvm", "fuzzy-x"))
    with pytest.raises(PluginError, match="needs the learner 'fuzzy-x'"):
        multitwin.load(path)


def test_a_pickled_member_is_never_unpickled(path, examples, tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    rewrite(path, {**members(examples[0][0]), "array_0": np.array([Touch()])})
    with pytest.raises(ModelFileError, match="not a plain array"):
        multitwin.load(path)
    assert not (tmp_path / "ran").exists()


def test_an_array_that_claims_terabytes_is_not_allocated(path):
    with zipfile.ZipFile(path, "w") as file, file.open("multitwin_format.npy", "w") as member:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(ModelFileError, match="stated size"):
        multitwin.load(path)


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_DESCRIPTION_BYTES"])
def test_limits_hold_for_loading_and_saving(path, examples, monkeypatch, limit):
    path.write_bytes(examples[0][0])
    model = multitwin.load(path)
    monkeypatch.setattr(archive, limit, 200)
    with pytest.raises(LimitError, match="the limit is 200"):
        multitwin.load(path)
    with pytest.raises(LimitError, match="the limit is 200"):
        multitwin.save(model, path)


@settings(max_examples=200, **SEEDED)
@given(st.data())
def test_a_changed_byte_is_refused_or_changes_nothing(path, examples, data):
    content, rows, scores = examples[data.draw(st.integers(0, len(examples) - 1))]
    damaged = bytearray(content)
    damaged[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    path.write_bytes(damaged)
    try:
        model = multitwin.load(path)
    except ModelFileError:
        return
    np.testing.assert_array_equal(model.decision_function(rows), scores)


def assert_refused_or_usable(path, rows):
    try:
        model = multitwin.load(path)
    except ModelFileError, PluginError:
        return
    if model.n_features_in_ != rows.shape[1]:  # Without a step, a pipeline is another sound model.
        rows = np.zeros((len(X), model.n_features_in_))
    elif isinstance(rows, pd.DataFrame):
        rows = rows.set_axis(getattr(model, "feature_names_in_", range(3)), axis="columns")
    scores = model.decision_function(rows)
    assert scores.shape == (len(X), len(model.classes_))
    assert np.isfinite(scores).all()


ARRAY_DAMAGE = {
    "shorter": lambda array: array[:-1],
    "narrower": lambda array: array[..., :-1],
    "longer": lambda array: np.concatenate([array, array]),
    "deeper": lambda array: array[np.newaxis],
    "far": lambda array: array + np.int64(10**6),
    "negative": lambda array: array - np.int64(10**6),
    "reversed": lambda array: array[::-1],
    "nan": lambda array: array * np.nan,
    "text": lambda array: array.astype(str),
}


@pytest.mark.parametrize("damage", ARRAY_DAMAGE)
def test_an_inconsistent_array_is_refused_or_harmless(path, examples, damage):
    for content, rows, _ in examples:
        arrays = members(content)
        for name in filter(lambda name: name.startswith("array"), arrays):
            rewrite(path, {**arrays, name: ARRAY_DAMAGE[damage](arrays[name])})
            assert_refused_or_usable(path, rows)


def places(node):
    """Every (container, key) in a JSON value."""
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@settings(max_examples=400, **SEEDED)
@given(st.data(), st.sampled_from([None, -1, 0, 10**6, 0.5, "x", ["list", []], ["array", 0], ...]))
def test_an_inconsistent_description_is_refused_or_harmless(path, examples, data, value):
    content, rows, _ = examples[data.draw(st.integers(0, len(examples) - 1))]
    arrays = members(content)
    description = json.loads(arrays["description"].tobytes())
    options = list(places(description))
    container, key = options[data.draw(st.integers(0, len(options) - 1))]
    if value is ...:
        del container[key]
    else:
        container[key] = value
    rewrite(path, arrays, json.dumps(description))
    assert_refused_or_usable(path, rows)


GAPS = np.column_stack([np.where(np.arange(30) % 7, X[:, 0], np.nan), X[:, 1:]])


@pytest.mark.parametrize(
    ("steps", "rows"),
    [
        ([StandardScaler()], X),
        ([StandardScaler(with_mean=False)], sparse.csr_array(X)),
        ([MinMaxScaler((-1, 1), clip=True)], X.astype(np.float32)),
        ([MaxAbsScaler(), "passthrough", Normalizer("l1")], X),
        ([RobustScaler(quantile_range=(10, 90))], X),
        ([SimpleImputer(strategy="median", add_indicator=True), StandardScaler()], GAPS),
        ([SimpleImputer(missing_values=1, strategy="constant", fill_value=9)], X.astype(int)),
        ([make_pipeline(SimpleImputer(), MinMaxScaler())], GAPS),
        ([preprocessor(), StandardScaler()], TABLE),
        ([StandardScaler().set_output(transform="pandas")], TABLE[["x", "z"]]),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("error")
def test_scikit_learns_scalers_and_imputer_survive(path, steps, rows):
    model = clone(make_pipeline(*steps, multitwin.TwinClassifier())).fit(rows, Y)
    loaded = assert_survives(model, rows, path)
    assert list(loaded[:-1].get_feature_names_out()) == list(model[:-1].get_feature_names_out())


@pytest.mark.parametrize(
    "model",
    [
        multitwin.build("ovo+twsvm", metric="diagonal", probability=True),
        multitwin.build(metric="full", kernel="linear", probability=True),
        multitwin.TwinClassifierCV(time_limit=60),
        multitwin.TwinClassifierCV(make_pipeline(StandardScaler(), multitwin.build()), cv=2),
    ],
    ids=repr,
)
def test_metrics_and_probabilities_survive(path, model):
    model = clone(model).fit(X, Y)
    loaded = assert_survives(model, X, path)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
