from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import check_estimator

from multitwin.errors import DataNote
from multitwin.files import preprocessor
from multitwin.files.encoding import Encoding


def test_a_table_is_imputed_scaled_and_encoded_by_its_training_rows():
    training = pd.DataFrame({"colour": ["red", "blue", "red", None], "size": [0, 2, np.nan, 10]})
    new = pd.DataFrame({"colour": [np.nan, "blue", "pink"], "size": [np.nan, 10, 20]})
    expected = [[-0.6, 0, 0, 1], [1, 1, 0, 0], [3, 0, 0, 0]]
    np.testing.assert_allclose(preprocessor().fit(training).transform(new), expected)


def test_the_output_columns_have_names():
    table = pd.DataFrame({"colour": ["red", "blue", "red"], "empty": np.nan, "size": [0, 2, 5]})
    with pytest.warns(DataNote, match="empty"):
        prepared = preprocessor().set_output(transform="pandas").fit_transform(table)
    assert prepared.to_dict("list") == {
        "size": pytest.approx([-1, -0.2, 1]),
        "colour_blue": [0, 1, 0],
        "colour_red": [1, 0, 1],
    }
    on_array = preprocessor().fit(np.eye(2))
    assert on_array.get_feature_names_out().tolist() == ["x0", "x1"]
    assert on_array.get_feature_names_out(["a", "b"]).tolist() == ["a", "b"]


def test_a_categorys_name_gives_way_to_a_columns():
    steps = preprocessor().fit(pd.DataFrame({"a": ["b", "c", "b"], "a_b": [0.5, 2, 1]}))
    assert steps.get_feature_names_out().tolist() == ["a_b", "a_b_", "a_c"]


def test_text_alone_and_any_spelling_of_true():
    steps = preprocessor().fit(pd.DataFrame({"member": ["true", "False"]}))
    encoded = steps.transform(pd.DataFrame({"member": ["TRUE", "FALSE"]}))
    assert encoded.tolist() == [[0, 1], [1, 0]]


def test_constant_and_empty_columns_stay_finite():
    scaled = preprocessor().fit_transform([[7, np.nan, 1], [7, np.nan, 3]])
    assert scaled.tolist() == [[-1, -1, -1], [-1, -1, 1]]


def test_sparse_stays_sparse_and_unchanged():
    X = sparse.csr_matrix([[0, -4.0, 0], [2, 1, 0]])
    scaled = preprocessor().fit_transform(X)
    assert scaled.nnz == 3
    assert scaled.toarray().tolist() == [[0, -1, 0], [1, 0.25, 0]]
    assert X.data.tolist() == [-4, 2, 1]


def test_sparse_rows_are_scaled_like_the_dense_training_rows():
    steps = preprocessor().fit([[0.0], [4.0]])
    assert steps.transform(sparse.csr_matrix([[0.0], [3.0]])).tolist() == [[-1], [0.5]]


def test_text_columns_cannot_come_as_an_array():
    steps = preprocessor().fit(pd.DataFrame({"a": ["x", "y"]}))
    with pytest.raises(ValueError, match="must be a DataFrame"):
        steps.transform([[1.0]])


def test_it_is_a_scikit_learn_transformer():
    results = check_estimator(preprocessor(), on_fail=None, on_skip=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


@pytest.mark.parametrize(
    "values",
    [
        pd.Categorical([1, 2, 3, None]),
        pd.Categorical([1.0, 2.5, 3.0, None]),
        pd.Categorical(pd.array([1, 2, 3, None], dtype="Int64")),
        pd.array(["a", "b", "c", None], dtype="string"),
        pd.Categorical(
            pd.to_datetime(["2020-01-01 00:00", "2020-01-02 00:00", "2020-01-03 12:30", None])
        ),
    ],
)
def test_a_category_is_the_same_whatever_rows_stand_beside_it(values):
    table = pd.DataFrame({"grade": values})
    steps = preprocessor().fit(table)
    expected = np.eye(4).tolist()
    assert steps.transform(table).tolist() == expected
    assert [steps.transform(table[at : at + 1])[0].tolist() for at in range(4)] == expected


@pytest.mark.parametrize(
    "values",
    [
        pd.Series([1, 2, 3, None], dtype=object),
        pd.to_datetime(["2020-01-01 00:00", "2020-01-02 00:00", "2020-01-03 12:30", None]),
    ],
)
def test_so_is_a_number_or_a_date_that_an_older_model_took_for_a_category(values):
    column = pd.Series(values)
    encoding = Encoding.from_column(0, column)
    expected = np.eye(4).tolist()
    assert encoding.apply(column)[0].tolist() == expected
    assert [encoding.apply(column[at : at + 1])[0][0].tolist() for at in range(4)] == expected


def test_whole_numbers_match_their_categories_as_floats_or_as_text():
    steps = preprocessor().fit(pd.DataFrame({"grade": pd.Categorical([1, 2, 2])}))
    for values in [1.0, np.nan], ["1", None]:
        assert steps.transform(pd.DataFrame({"grade": values})).tolist() == [[1, 0], [0, 1]]


def test_whole_floats_match_the_text_that_a_file_gives_them():
    steps = preprocessor().fit(pd.DataFrame({"grade": pd.Categorical([1.0, 2.0])}))
    for values in ["2.0", "1.0"], [2, 1]:
        assert steps.transform(pd.DataFrame({"grade": values})).tolist() == [[0, 1], [1, 0]]


def test_mixed_cells_are_told_apart_by_their_text_which_model_files_hold():
    cells = [True, 1, 1.0, datetime(2020, 1, 2), [1]]
    table = pd.DataFrame({"mixed": pd.Series(cells, dtype=object)})
    steps = preprocessor().fit(table)
    assert steps.encodings_[0].categories == ("1", "1.0", "2020-01-02 00:00:00", "[1]", "true")
    assert steps.transform(table[::-1]).argmax(axis=1).tolist() == [3, 2, 1, 0, 4]
