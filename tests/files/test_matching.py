"""A file to predict gets the columns of the training file."""

import numpy as np
import pytest

from multitwin.files import read_inputs

TRAINING = "id,kind,size,doors\n1,a,1.5,2\n2,b,2.5,more\n3,a,3.5,more\n"


@pytest.fixture
def match(read, write):
    layout = read(TRAINING, target="kind", text=["doors"], ignore=["id"]).layout
    return lambda content: read_inputs(write(content, "new.csv"), layout)


@pytest.mark.parametrize(
    ("content", "label"),
    [
        ("size,doors\n4.5,2\n", ""),
        ("extra,DOORS,Kind,Size\nx,2,b,4.5\n", "b"),
        ("kind;size;doors\n;4,5;2\n", ""),
        ("9,b,4.5,2\n", "b"),
        ("9,4.5,2\n", ""),
        ("4.5,2\n", ""),
    ],
)
def test_columns_match_by_name_or_else_by_position(match, content, label):
    dataset = match(content)
    assert dataset.X.to_dict("split", index=False) == {
        "columns": ["size", "doors"],
        "data": [[4.5, "2"]],
    }
    assert dataset.y.tolist() == [label]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("size,kind\n1,a\n", r"lacks the column\(s\) 'doors'"),
        ("size,doors\nbig,2\n", "row 2, column 'size': 'big'"),
        ("1,2,3,4,5\n", "the model needs 3, or 4 with labels"),
        ("1 1:1\n", "trained on a table"),
    ],
)
def test_a_mismatch_is_named(match, content, message):
    with pytest.raises(ValueError, match=message):
        match(content)


def test_a_header_is_skipped_though_training_had_none(read, write):
    layout = read("1,2,a\n3,4,b\n5,6,a\n").layout
    dataset = read_inputs(write("p,q\n7,8\n"), layout)
    assert dataset.X.to_numpy().tolist() == [[7, 8]]


def test_unnamed_text_keeps_its_first_row(read, write):
    layout = read("x,p,a\ny,q,b\nx,p,a\n").layout
    assert len(read_inputs(write("x,p\ny,q\n"), layout).X) == 2


@pytest.mark.parametrize(
    ("training", "expected"),
    [("a 0:1 3:1\nb 1:1\n", [0, 0, 5, 0]), ("a 1:1 3:1\nb 1:1\n", [0, 5, 0])],
)
def test_svmlight_indices_keep_their_meaning(read, write, training, expected):
    layout = read(training, "a.svm").layout
    for content, notes in [("2:5\n", 0), ("a 2:5 9:1\n", 1)]:
        dataset = read_inputs(write(content, "b.svm"), layout)
        np.testing.assert_array_equal(dataset.X.toarray(), [expected])
        assert len(dataset.notes) == notes


def test_svmlight_that_counts_from_another_index_is_refused(read, write):
    layout = read("a 1:1\nb 2:1\n", "a.svm").layout
    with pytest.raises(ValueError, match="count from 0"):
        read_inputs(write("a 0:1\n", "b.svm"), layout)


def test_a_label_in_another_spelling_is_the_one_class_like_it(read, write):
    layout = read(TRAINING, target="kind", text=["doors"]).layout
    rows = "".join(f"1,2,{label}\n" for label in ["ASH", "1.0", "Oak", "elm"])
    dataset = read_inputs(write("size,doors,kind\n" + rows), layout, ["ash", "1", "oak", "OAK"])
    assert dataset.y.tolist() == ["ash", "1", "Oak", "elm"]
    assert "took the label(s) '1.0', 'ASH' for '1', 'ash'" in dataset.notes


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("size,doors,truth\n4.5,2,b\n", {"target": "truth"}),
        ("9,b,4.5,2\n", {"target": "kind", "ignore": ["id"], "text": ["doors"]}),
        ("z,9,b,4.5,2\n", {"ignore": ["1"], "header": False}),
        ("4.5,2,b\n", {"target": "3"}),
    ],
)
def test_the_options_that_choose_columns(read, write, content, options):
    layout = read(TRAINING, target="kind", text=["doors"], ignore=["id"]).layout
    dataset = read_inputs(write(content), layout, **options)
    assert (dataset.X.to_numpy().tolist(), dataset.y.tolist()) == ([[4.5, "2"]], ["b"])


def test_one_column_of_text_is_not_split_at_its_spaces(read, write):
    layout = read("colour,k\ndark red,x\npale blue,y\n").layout
    dataset = read_inputs(write("colour\ndark red\npale blue\n"), layout)
    assert dataset.X["colour"].tolist() == ["dark red", "pale blue"]


def test_the_training_files_order_of_day_and_month_settles_a_doubt(read, write):
    layout = read("on,k\n1/13/2020,x\n1/2/2020,y\n").layout
    doubtful = read_inputs(write("on\n3/4/2020\n"), layout)
    assert doubtful.notes == ("row 2, column 'on': '3/4/2020' is read as 2020-03-04",)
    proven = read_inputs(write("on\n3/4/2020\n13/4/2020\n"), layout)
    assert proven.X["on"].dt.month.tolist() == [4, 4]
    assert proven.notes == ("its dates are in the order dmy, where mdy was expected",)


def test_the_training_files_decimal_mark_is_remembered(read, write):
    layout = read("a\tk\n1.100\tx\n0,5\ty\n").layout
    assert read_inputs(write("a\tk\n2,500\tx\n"), layout).X["a"].tolist() == [2.5]
    assert read_inputs(write("a\tk\n1.100\tx\n0.5\ty\n"), layout).X["a"].tolist() == [1.1, 0.5]
    with pytest.raises(ValueError, match="--decimal"):
        read_inputs(write("a\tk\n1.100\tx\n"), layout)


def test_one_feature_of_text_is_split_at_spaces_if_training_was(read, write):
    content = "NY A\nLA B\nNY B\nLA A\n"
    assert "".join(read_inputs(write(content), read(content).layout).y) == "ABBA"


def test_an_older_model_may_have_two_spellings_of_a_number_as_classes(read, write):
    content = "+1 1:1\n1 1:2\n-1 1:3\n"
    dataset = read_inputs(write(content), read(content).layout, ["+1", "1", "-1"])
    assert dataset.y.tolist() == ["+1", "1", "-1"]


def test_a_file_with_another_delimiter_is_not_given_the_training_files_mark(read, write):
    layout = read("a,k\n0.5,x\n2,y\n").layout
    with pytest.raises(ValueError, match="--decimal"):
        read_inputs(write("a;k\n1.100;x\n"), layout)


ZERO_BASED, ONE_BASED = "a 0:1 2:1\nb 1:1\n", "a 1:1 3:1\nb 2:1\n"


def test_one_based_rows_need_index_base_after_zero_based_training(read, write):
    layout, path = read(ZERO_BASED, "a.svm").layout, write("a 1:7 3:9\n", "b.svm")
    with pytest.raises(ValueError, match="--index-base"):
        read_inputs(path, layout)
    assert read_inputs(path, layout, index_base=1).X.toarray().tolist() == [[7, 0, 9]]
    assert read_inputs(path, layout, index_base=0).X.toarray().tolist() == [[0, 7, 0]]


def test_index_base_keeps_an_empty_first_training_column(read, write):
    path = write("a 0:5 3:9\n", "b.svm")
    with pytest.raises(ValueError, match="fit again with --index-base 0"):
        read_inputs(path, read(ONE_BASED, "a.svm").layout, index_base=0)
    layout = read(ONE_BASED, "a.svm", index_base=0).layout
    assert read_inputs(path, layout).X.toarray().tolist() == [[5, 0, 0, 9]]


@pytest.mark.parametrize(("base", "message"), [(1, "row 1 .* from 1 up"), (2, "must be 0 or 1")])
def test_invalid_index_base_is_refused(read, base, message):
    with pytest.raises(ValueError, match=message):
        read(ZERO_BASED, "a.svm", index_base=base)
