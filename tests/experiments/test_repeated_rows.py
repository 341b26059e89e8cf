"""A study reports how many rows of each data set repeat another's features and label."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reports import table_in
from scipy import sparse
from sklearn.dummy import DummyClassifier

from multitwin import ablate
from multitwin.errors import DataNote
from multitwin.experiments import read_results, write_report

# Rows 1 and 2 repeat row 0, and row 5 repeats row 4. Row 3 has row 0's features but another label.
X = np.array([[1, 0], [1, 0], [1, -0.0], [1, 0], [np.nan, 2], [np.nan, 2], [0, 1], [3, 1]])
y = np.array(list("aaabbbab"))
OPTIONS = {"strategies": (), "baselines": {"dummy": DummyClassifier()}, "n_jobs": 1, "repeats": 1}


def make_items(convert):
    return np.fromiter(map(convert, np.nan_to_num(X).astype(int).tolist()), object)


@pytest.mark.parametrize(
    "features",
    [
        X,
        sparse.csr_array(X),
        pd.DataFrame(X, index=[0] * 8, columns=["label", "b"]).astype({"b": "category"}),
        pd.DataFrame(X).astype({0: "Int64", 1: "str"}).replace("-0.0", "0.0"),
        X[:, :, None],
        make_items(str),
        make_items(list),
        make_items(tuple),
    ],
    ids=["array", "sparse", "categories", "nullable", "3-D", "text", "lists", "tuples"],
)
def test_repeated_rows_are_counted_in_any_container(features):
    with pytest.warns(DataNote, match="d: 3 of 8 rows repeat"):
        results = ablate({"d": (features, y)}, preprocess=None, **OPTIONS)
    assert list(results["dataset_repeated_rows"]) == [3]


def test_distinct_rows_give_zero_and_no_note(recwarn):
    assert list(ablate("wine", **OPTIONS)["dataset_repeated_rows"]) == [0]
    assert not recwarn


def test_command_and_report_state_the_count(command):
    pd.DataFrame(X, columns=["u", "v"]).assign(label=y).to_csv("d.csv", index=False)
    result = command("ablate d.csv wine --strategy none --score accuracy --quick --jobs 1 --out s")
    assert "note: d: 3 of 8 rows repeat" in result.err
    table = table_in(Path("s/datasets.md"))
    column = table["Data set"].index("Repeated rows")
    assert (table["d"][column], table["wine"][column]) == ("3", "0")
    assert list(read_results("s")["dataset_repeated_rows"]) == [3, 3, 0, 0]


def test_released_study_is_reported_without_the_count(tmp_path):
    results = read_results(Path(__file__).parents[1] / "data/released-study-v2")
    assert results["dataset_repeated_rows"].isna().all()
    write_report(results[:1], tmp_path)
    assert "Repeated rows" not in table_in(tmp_path / "datasets.md")["Data set"]
