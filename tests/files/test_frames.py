"""A table in Python gets the rules that a file gets."""

import warnings
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.svm import SVC

import multitwin
from multitwin.errors import DataNote
from multitwin.files import limits, preprocessor

ROWS = np.arange(24)
COLUMNS = {
    "id": ROWS.tolist(),
    "name": [f"tree {row}" for row in ROWS],
    "on": [date(2020, 1, 1 + row % 3) for row in ROWS],
    "size": [0, 2, None, 8] * 6,
    "figure": ["1", "?", "3"] * 8,
    "doors": ["2", "more"] * 12,
}
# on, size, figure, and then doors.
EXPECTED = [[-1, -1, -1, 1, 0], [0, -0.5, 0, 0, 1], [1, -0.5, 1, 1, 0], [-1, 1, -1, 0, 1]]


@pytest.fixture(params=["pandas", "polars", "pyarrow"])
def make(request):
    library = pytest.importorskip(request.param)
    return library.table if request.param == "pyarrow" else library.DataFrame


def notes_of(work):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = work()
    assert all(each.category is DataNote for each in caught)
    return result, [str(each.message) for each in caught]


def test_a_table_is_prepared_by_the_rules_for_files(make):
    steps, notes = notes_of(lambda: preprocessor().fit(make(COLUMNS)))
    assert_allclose(steps.transform(make(COLUMNS))[:4], EXPECTED, atol=1e-9)
    assert list(steps.feature_names_in_) == list(COLUMNS)
    assert [note.split("'")[1] for note in notes] == ["id", "name", "on", "figure", "doors"]
    assert "preprocessor(keep=" in notes[0]
    assert not any("--" in note for note in notes)


@pytest.mark.filterwarnings("ignore::multitwin.errors.DataNote")
def test_the_file_of_that_table_is_prepared_alike(read):
    dataset = read(pd.DataFrame(COLUMNS).assign(k=ROWS % 2).to_csv(index=False))
    assert_allclose(preprocessor().fit_transform(dataset.X)[:4], EXPECTED, atol=1e-9)


def test_kept_columns_are_used_as_their_types_say():
    table = pd.DataFrame(COLUMNS)[["id", "figure"]]
    for keep in "all", ["id", "figure"]:
        prepared, notes = notes_of(lambda keep=keep: preprocessor(keep).fit_transform(table))
        assert (prepared[0].tolist(), notes) == ([-1, 1, 0, 0], [])
    with pytest.raises(ValueError, match="did you mean 'figure'"):
        preprocessor(["figures"]).fit(table)


def test_arrows_types_inside_pandas():
    pa = pytest.importorskip("pyarrow")
    arrow = pa.table({"code": pa.array([3, 4, 3]).dictionary_encode(), "tags": [[1], [], None]})
    prepared = preprocessor().fit_transform(arrow.to_pandas(types_mapper=pd.ArrowDtype))
    assert prepared.tolist() == [[1, 0, 1, 0, 0], [0, 1, 0, 1, 0], [1, 0, 0, 0, 1]]


@pytest.mark.filterwarnings("ignore::multitwin.errors.DataNote")
def test_numbers_as_text_mean_the_same_alone():
    steps = preprocessor().fit(pd.DataFrame({"a": ["0,5", "2,500", "1.000"]}))
    assert_allclose(steps.transform(pd.DataFrame({"a": ["2,500"]})), [[2 * 2 / 999.5 - 1]])


def test_polars_types():
    pl = pytest.importorskip("polars")
    table = pl.DataFrame(
        {
            "price": [Decimal("1.5"), None, Decimal("2.5")],
            "member": [True, None, False],
            "code": pl.Series(["1", "2", None], dtype=pl.Categorical),
        }
    )
    steps = preprocessor().fit(table)
    expected = [[-1, 0, 1, 0, 1, 0, 0], [0, 0, 0, 1, 0, 1, 0], [1, 1, 0, 0, 0, 0, 1]]
    assert steps.transform(table.lazy()).tolist() == expected
    assert [steps.transform(table[row : row + 1])[0].tolist() for row in range(3)] == expected


@pytest.mark.filterwarnings("ignore::multitwin.errors.DataNote")
def test_dates_are_one_scale_in_any_type_and_batch():
    steps = preprocessor().fit(pd.DataFrame({"on": ["1/2/2020", "21/2/2020"]}))
    naive = pd.to_datetime(["2020-02-11"])
    for values in ["11/2/2020"], naive, naive.tz_localize("UTC").tz_convert("Asia/Tokyo"):
        assert_allclose(steps.transform(pd.DataFrame({"on": values})), [[0]], atol=1e-9)
    spans = pd.DataFrame({"wait": pd.to_timedelta(["1h", "2h", None, "5h"])})
    assert preprocessor().fit_transform(spans).ravel().tolist() == [-1, -0.5, -0.5, 1]


def test_an_array_may_stand_for_a_table_of_numbers():
    table = pd.DataFrame({"id": [1, 2], "a": [0, 4]})
    with pytest.warns(DataNote):
        steps = preprocessor().fit(table)
    with pytest.warns(UserWarning, match="feature names"):
        assert steps.transform([[3, 1]]).tolist() == [[-0.5]]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1", "2", "lots"], "row 2, column 'a': 'lots'.*type 'category'"),
        (["1/2/2020"], "pandas.to_datetime"),
        ([1, np.inf], "row 1, column 'a': 'inf'"),
        ([1j], "complex"),
        ([f"t{n}" for n in range(1001)] * 2, "1,001 different texts.*drop it"),
    ],
)
def test_a_fault_is_named_in_pythons_terms(values, message):
    table = pd.DataFrame({"a": values})
    with pytest.raises(ValueError, match=message):
        preprocessor().fit(table)
    with pytest.raises(ValueError, match=f"'mine': .*{message}"):
        study((table, np.arange(len(table)) % 2))


def test_the_limit_on_cells(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 100)
    with pytest.raises(ValueError, match="limit of 100 cells"):
        preprocessor().fit(pd.DataFrame(COLUMNS))


def test_letter_case_makes_no_new_category_unless_training_had_both():
    steps = preprocessor().fit(pd.DataFrame({"a": ["north", "East", "east"]}))
    new = pd.DataFrame({"a": ["North", " NORTH", "east", "EAST", "EAST"]})
    encoded, notes = notes_of(lambda: steps.transform(new))
    assert encoded.tolist() == [[0, 0, 1], [0, 0, 1], [0, 1, 0], [0, 0, 0], [0, 0, 0]]
    assert notes == ["column 'a' has text unseen in training, in 2 row(s): 'EAST'"]


def study(data, **options):
    options |= {"strategies": (), "baselines": {"svc": SVC()}, "scoring": "accuracy"}
    return multitwin.ablate({"mine": data}, n_jobs=1, progress=False, **options)


def test_a_row_counter_does_not_score_on_noise_in_a_study(make):
    labels, noise = np.arange(200) // 100, np.random.default_rng(0).normal(size=200)
    data = make({"n": np.arange(200), "noise": noise}), labels
    results, notes = notes_of(lambda: study(data))
    assert results["accuracy"].mean() < 0.65
    assert [note[:25] for note in notes] == ["mine: left out column 'n'"]
    assert study(data, preprocess=preprocessor(keep=["n"]))["accuracy"].mean() > 0.9


def test_a_given_split_is_read_as_its_training_part(make):
    train = make({"doors": ["2", "more"] * 4, "on": ["13/1/2020"] * 8})
    test = make({"on": ["1/2/2020"] * 3, "doors": ["2", "More", "3"]})
    results, notes = notes_of(lambda: study((train, [0, 1] * 4, test, [0, 1, 7])))
    assert_array_equal(results["predictions"][0][:2], [0, 1])
    assert notes[-2:] == [
        "mine: 1 row(s) count as wrong, since training never saw their labels: '7'",
        "mine: column 'doors' has text unseen in training, in 1 row(s): '3'",
    ]


@pytest.mark.parametrize("dtype", [float, pd.SparseDtype(float, 0)])
def test_the_parts_of_a_given_split_need_the_same_columns(dtype):
    train, labels = pd.DataFrame({"a": [0, 1] * 4, "b": [1, 0] * 4}).astype(dtype), [0, 1] * 4
    assert study((train, labels, train[["b", "a"]], labels))["accuracy"].tolist() == [1]
    with pytest.raises(ValueError, match="different columns"):
        study((train, labels, train.rename(columns={"b": "c"}), labels))
