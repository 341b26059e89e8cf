"""MATLAB's .mat files and Parquet."""

import io
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat
from scipy.io.matlab import MatlabOpaque

from multitwin.files import read_inputs

X = np.array([[1.5, 0], [2.5, 3], [0, np.nan]])
Y = np.array([[1.0], [-1.0], [1.0]])


def mat(variables, **options):
    savemat(content := io.BytesIO(), variables, **options)
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        mat({"X": X, "Y": Y}),
        mat({"gnd": Y.T.astype(np.int8), "fea": X, "n": 3, "name": "ab"}, do_compression=True),
        mat({"X": X.T, "Y": Y}),
        mat({"X": X, "Y": np.array(["1", "-1", "1"], dtype=object)}),
        mat({"X": X, "Y": np.array(["1", "-1", "1"])}),
        mat({"data": np.hstack([X, Y])}),
        mat({"X": X, "Y": Y}, format="4"),
        "  1.5e+00  0.0e+00  1\n  2.5e+00  3.0e+00 -1\n  0.0e+00      NaN  1\n",
    ],
    ids=["plain", "extras", "turned", "cells", "characters", "one matrix", "version 4", "ascii"],
)
def test_every_way_to_save_arrays_reads_the_same(read, content):
    dataset = read(content, "a.mat")
    np.testing.assert_array_equal(dataset.X, X)
    assert dataset.y.tolist() == ["1", "-1", "1"]


def test_a_sparse_matrix_stays_sparse(read, write):
    dense = np.nan_to_num(X)
    dataset = read(mat({"X": sparse.csc_matrix(dense), "Y": Y}), "a.mat")
    np.testing.assert_array_equal(dataset.X.toarray(), dense)
    for name, content in {
        "b.svm": "1:1.5\n1:2.5 2:3\n1\n",
        "b.mat": mat({"X": sparse.csc_matrix(dense)}),
    }.items():
        unlabelled = read_inputs(write(content, name), dataset.layout)
        np.testing.assert_array_equal(unlabelled.X.toarray(), dense)


def test_several_sets_need_a_choice(read):
    content = mat({"A": X, "B": Y, "C": 2 * X, "D": -Y})
    with pytest.raises(ValueError, match=r"'A \(3×2 double\)', 'B \(3×1 double\)'.*--variable"):
        read(content, "a.mat")
    dataset = read(content, "a.mat", variable=["D", "C"])
    np.testing.assert_array_equal(dataset.X, 2 * X)
    assert dataset.y.tolist() == ["-1", "1", "-1"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (mat({"X": X, "Y": np.ones(4)}), "a label for each row"),
        (mat({"X": X, "names": np.array(["len", "kind"], dtype=object)}), "a label for each row"),
        (mat({"X": X * 1j, "Y": Y}), "a label for each row"),
        (mat({"data": {"X": X}}), r"data \(1×1 struct\)"),
        (mat({"X": X, "Y": X[:, 1]}), "row 3 has no label"),
        (mat({"X": np.nan_to_num(X, nan=np.inf), "Y": Y}), "row 3, column '2': 'inf'"),
        (mat({"X": X, "Y": Y})[:-9], "not a readable .mat"),
        (b"MATLAB 7.3".ljust(124) + b"\0\2IM", "-v7"),
    ],
    ids=["lengths", "names", "complex", "struct", "no label", "infinite", "cut", "7.3"],
)
def test_a_fault_in_arrays_is_named(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content, "a.mat")


def test_a_vector_of_labels_is_no_feature_wherever_training_had_its_labels(read, write):
    layout = read("kind,a,b\np,1,2\nq,3,4\n", target="kind").layout
    dataset = read_inputs(write(mat({"X": X, "Y": Y}), "a.mat"), layout)
    np.testing.assert_array_equal(dataset.X, X)


def test_parquet_reads_as_the_same_table_in_csv(read):
    pytest.importorskip("pyarrow")
    table = pd.DataFrame(
        {
            "count": pd.array([1, None, 1], dtype="Int64"),
            "colour": ["red", None, "blue "],
            "figure": ["1.5", "?", "2"],
            "member": [True, False, True],
            "on": pd.to_datetime(["2020-01-01 01:00+01:00", None, "2020-01-03 01:00+01:00"]),
            "kind": [1, 2, 1],
        },
        index=pd.Index([0.5, 0.25, 0.5], name="size"),
    )
    dataset, expected = read(table.to_parquet(), "a.parquet"), read(table.to_csv())
    pd.testing.assert_frame_equal(dataset.X, expected.X)
    assert dataset.y.tolist() == ["1", "2", "1"]


def test_parquet_keeps_categories_and_leaves_out_lists_and_row_numbers(read):
    pytest.importorskip("pyarrow")
    table = pd.DataFrame(
        {"code": pd.Categorical(["1", "2", "1"]), "n": pd.Categorical([3, 4, 3]), "k": list("xyx")},
        [5, 2, 9],
    )
    dataset = read(table.assign(tags=[[1], [], [2]]).to_parquet(), "a.parquet")
    assert dataset.X.to_dict("list") == {"code": ["1", "2", "1"], "n": ["3", "4", "3"]}
    assert dataset.notes == ("left out 'tags', whose cells hold lists or records",)
    with pytest.raises(ValueError, match="Parquet"):
        read(table.to_parquet()[:-9], "a.parquet")


def test_parquet_without_pyarrow_says_what_to_install(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ValueError, match=r"multitwin\[parquet\]"):
        read(b"PAR1", "a.parquet")


@pytest.mark.parametrize("training", ["a 0:1\nb 1:1\n", "a 1:1\nb 2:1\n"])
def test_matrix_columns_match_svmlight_training_of_either_base(read, write, training):
    layout, dense = read(training, "a.svm").layout, np.nan_to_num(X)
    dataset = read_inputs(write(mat({"X": dense}), "b.mat"), layout)
    np.testing.assert_array_equal(dataset.X.toarray(), dense)
    with pytest.raises(ValueError, match=r"3 column\(s\); the model needs 2"):
        read_inputs(write(mat({"X": np.hstack([Y, dense])}), "b.mat"), layout)


def test_svmlight_base_is_not_assumed_after_training_on_a_sparse_matrix(read, write):
    layout = read(mat({"X": sparse.csc_matrix(np.nan_to_num(X)), "Y": Y}), "a.mat").layout
    path = write("1 1:5\n", "b.svm")
    with pytest.raises(ValueError, match="--index-base"):
        read_inputs(path, layout)
    assert read_inputs(path, layout, index_base=0).X.toarray().tolist() == [[0, 5]]


def test_matrix_with_leading_labels_needs_target(read):
    features = np.random.default_rng(0).integers(10, 190, (400, 2))
    y = np.where(features[:, 0] > features[:, 1], 1, -1)
    content = mat({"data": np.c_[y, features].astype(float)})
    with pytest.raises(ValueError, match="--target"):
        read(content, "a.mat")
    dataset = read(content, "a.mat", target="1")
    np.testing.assert_array_equal(dataset.X, features)
    assert dataset.y.tolist() == y.astype(str).tolist()


def make_matlab_string():
    """What MATLAB stores for a string array: a reference into an unnamed variable."""
    reference = np.array([[0xDD000000, 2, 1, 1, 1, 1]], np.uint32).T
    fields = [(name, object) for name in ("_TypeSystem", "_Class", "_ObjectMetadata")]
    return MatlabOpaque(np.array([("MCOS", "string", reference)], dtype=fields))


OBJECTS = {"title": make_matlab_string(), "__function_workspace__": np.ones((1, 64), np.uint8)}


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize(
    ("arrays", "variable"),
    [({"X": X, "Y": Y}, []), ({"X": X, "Y": Y}, ["X", "Y"]), ({"A": np.hstack([X, Y])}, ["A"])],
)
def test_unused_matlab_string_is_skipped(read, arrays, variable, compressed):
    dataset = read(mat(OBJECTS | arrays, do_compression=compressed), "a.mat", variable=variable)
    np.testing.assert_array_equal(dataset.X, X)
    assert dataset.y.tolist() == ["1", "-1", "1"]


@pytest.mark.parametrize("variable", [[], ["A", "title"]])
def test_matlab_string_that_may_be_the_labels_is_refused(read, variable):
    with pytest.raises(ValueError, match=r"'title' is a MATLAB object.*cellstr.*--variable"):
        read(mat(OBJECTS | {"A": np.hstack([X, Y])}), "a.mat", variable=variable)


def test_cell_array_of_matlab_strings_is_not_read_as_labels(read):
    cells = np.empty((3, 1), object)
    for row in range(3):
        cells[row, 0] = make_matlab_string()
    with pytest.raises(ValueError, match="a label for each row"):
        read(mat({"X": X, "Y": cells}), "a.mat")
