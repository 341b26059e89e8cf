"""ARFF, KEEL and svmlight."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.io import arff
from sklearn.datasets import dump_svmlight_file

from multitwin.files import preprocessor, read_dataset, read_inputs

KEEL = """@relation pears
@attribute grade {1,2}
@attribute mass real [0.1, 9.0]
@attribute seeds integer[0,9]
@attribute unused real
@attribute skin{smooth, rough}
@inputs mass, seeds, skin
@outputs grade
@data
1, .28, 3, 0, smooth
2, 8.5, <null>, 0, rough
1, 4, 5, 0, ?
"""
ARFF = """% A comment
@RELATION pears
@ATTRIBUTE 'net mass' NUMERIC
@ATTRIBUTE seeds {0,1}
@ATTRIBUTE grade {'first, best',second,unused}
@DATA
1.5,0,'first, best'
% Another
?,1,second
-2e1,1,second
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_keel_follows_its_inputs_and_outputs(read, line_end):
    dataset = read(KEEL.replace("\n", line_end), "pears.dat")
    assert dataset.X.fillna(-1).to_dict("list") == {
        "mass": [0.28, 8.5, 4],
        "seeds": [3, -1, 5],
        "skin": ["smooth", "rough", -1],
    }
    assert dataset.y.tolist() == ["1", "2", "1"]


def test_arff_agrees_with_scipy(read):
    expected, _ = arff.loadarff(io.StringIO(ARFF))
    dataset = read(ARFF, "pears.arff")
    np.testing.assert_array_equal(dataset.X["net mass"], expected["net mass"])
    assert dataset.X["seeds"].tolist() == expected["seeds"].astype(str).tolist()
    assert dataset.y.tolist() == expected["grade"].astype(str).tolist()


def test_arff_quotes_escapes_tabs_and_comments(read):
    content = "@relation r\n@attribute x real\n@attribute k string\n@data\n"
    content += "1,'l\\'été'\n2\t\"50%, or so\" % remark\n3, '?'\n"
    assert read(content, "r.arff").y.tolist() == ["l'été", "50%, or so", "?"]


SAME_ARFF = {
    "spaces": ARFF.replace("1.5,0,", "1.5 0  ").replace("?,1,", "?\t 1 "),
    "values parted by spaces": ARFF.replace("{0,1}", "{0 1}"),
    "comments": ARFF.replace("unused}", "unused} % was {a,b}").replace("NUMERIC", "NUMERIC % kg"),
    "sparse": ARFF.replace("1.5,0,'first, best'", "{0 1.5}").replace(
        "?,1,second", "{0 ?,1 1, 2 'second'}"
    ),
}


@pytest.mark.parametrize("form", SAME_ARFF)
def test_every_way_to_write_arff_reads_the_same(read, form):
    dataset, clean = read(SAME_ARFF[form], "pears.arff"), read(ARFF, "pears.arff")
    assert SAME_ARFF[form] != ARFF
    assert dataset.X.equals(clean.X)
    assert dataset.y.tolist() == clean.y.tolist()


def test_what_a_sparse_row_omits_is_zero_and_any_row_may_have_a_weight(read):
    dataset = read(ARFF + "{}, {0.5}\n{2 second} {3}\n1,1,second,{0}\n", "pears.arff")
    assert dataset.X[3:].to_numpy().tolist() == [[0, "0"], [0, "0"], [1, "1"]]
    assert dataset.y[3:].tolist() == ["first, best", "second", "second"]
    assert dataset.weights.tolist() == [1, 1, 1, 0.5, 3, 0]
    assert read(ARFF, "pears.arff").weights is None


def test_a_quoted_question_mark_is_a_category_and_a_bare_one_is_missing(read):
    content = "@attribute a {'?',x}\n@attribute k string\n@data\n'?',p\n?,q\nx,p\nx,q\n"
    encoded = preprocessor().fit_transform(read(content, "r.arff").X)
    assert encoded.tolist() == [[1, 0, 0], [0, 0, 1], [0, 1, 0], [0, 1, 0]]


def test_declared_categories_stay_categories_in_the_preparation(read):
    assert preprocessor().fit_transform(read(ARFF, "pears.arff").X)[:, 1:].tolist() == [
        [1, 0],
        [0, 1],
        [0, 1],
    ]


def test_keels_inputs_may_end_in_a_comma_and_the_others_are_noted(read):
    content = KEEL.replace("seeds, skin", "seeds, skin,")
    dataset = read(content, "pears.dat")
    assert list(dataset.X) == ["mass", "seeds", "skin"]
    assert "left out column 'unused', which the file does not declare" in dataset.notes[0]
    assert "unused" in read(content, "pears.dat", keep=["unused"]).X


def test_an_arff_name_may_end_in_a_percent_sign(read):
    content = "@attribute Fat% real % of mass\n@attribute k {x,y}% two\n@data\n1,x%one\n"
    assert read(content, "r.arff").X.to_dict("list") == {"Fat%": [1]}


def test_an_arff_date_follows_its_declared_order(read):
    content = '@attribute on date "dd/MM/yyyy"\n@attribute k string\n@data\n01/02/2020,a\n'
    assert str(read(content, "r.arff").X["on"][0]) == "2020-02-01 00:00:00"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("8.5", "heavy", "row 11, column 'mass': 'heavy'"),
        ("0, rough", "0, hairy", "row 11, column 'skin': 'hairy' is not among"),
        ("8.5,", "", r"row 11 has 4 value\(s\) for 5"),
        ("8.5", "8,5", r"row 11 has 6 value\(s\) for 5"),
        ("8.5", "'8.5", "row 11 has a stray or unclosed quote"),
        ("2, 8.5", "?, 8.5", "row 11 has no label"),
        ("2, 8.5, <null>, 0, rough", "{1 2, 0 2}", "row 11 is not {index value"),
        ("2, 8.5, <null>, 0, rough", "{0 2, 5 1}", "rising indices from 0 to 4"),
        ("0, rough", "0, rough, {-1}", "row 11, column 'weight': '-1' is not a weight"),
        ("@data\n", "", "row 9: expected @attribute or @data"),
        ("unused real", "unused relational", "row 5: an attribute needs"),
        ("@outputs grade", "@outputs class", "@output names 'class'"),
        ("@outputs grade", "@outputs grade, skin", "2 outputs"),
    ],
)
def test_a_fault_in_keel_is_named(read, old, new, message):
    with pytest.raises(ValueError, match=message):
        read(KEEL.replace(old, new), "pears.dat")


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.integers(0, len(KEEL)), st.integers(0, 30), st.text("@,{}[]'\"%? \n\t\\.1e", max_size=4))
def test_damaged_keel_is_refused_or_read_whole(tmp_path_factory, start, length, patch):
    damaged = KEEL[:start] + patch + KEEL[start + length :]
    path = tmp_path_factory.getbasetemp() / "damaged.dat"
    path.write_text(damaged)
    try:
        dataset = read_dataset(path)
    except ValueError as error:
        refusal = str(error)
    else:
        lines = [line.strip() for line in damaged.partition("@data")[2].split("\n")[1:]]
        rows = [line for line in lines if line.strip(", ?\t") and not line.startswith("%")]
        assert len(dataset.X) == len(dataset.y) == len(rows)
        assert not np.isinf(dataset.X.select_dtypes("number").to_numpy()).any()
        return
    assert refusal.startswith(f"{path}: ")


@pytest.mark.parametrize("zero_based", [False, True])
@pytest.mark.parametrize("name", ["words.svm", "words"])
def test_svmlight_reads_what_scikit_learn_writes(read, name, zero_based):
    X = np.array([[1, 0, 2.5], [0, 0, 0], [0, -3, 0]])
    dump_svmlight_file(X, [1, 2, 1], content := io.BytesIO(), zero_based=zero_based, comment="hi")
    dataset = read(content.getvalue(), name)
    assert sparse.issparse(dataset.X)
    np.testing.assert_array_equal(dataset.X.toarray(), X)
    assert dataset.y.tolist() == ["1", "2", "1"]


def test_svmlight_labels_are_numbers_and_keep_their_first_spelling(read):
    dataset = read("+1 1:1\n007 2:1 # x\nspam 1:2\n1.0 1:1\n7 1:1\nSpam 1:1\n", "a.svm")
    assert dataset.y.tolist() == ["+1", "007", "spam", "+1", "007", "Spam"]


@pytest.mark.parametrize(
    "line", ["1 2:x", "1 3:1 2:1", "1 2:nan", "1 -1:1", "1 2", "1,2 1:1", "1:1", "1 99999999999:1"]
)
def test_a_fault_in_svmlight_names_its_row(read, line):
    with pytest.raises(ValueError, match="row 4 "):
        read(f"1 1:1\n\n2 1:2\n{line}\n2 1:1\n1 2:2\n", "a.svm")


@pytest.mark.parametrize("name", ["rows", "rows.txt"])
@pytest.mark.parametrize(
    ("opening", "row"),
    [
        ("0,2 1:0.5\n", 1),
        ("0, 2 1:0.5\n", 1),
        ("news,sport 1:0.5 2:1\n", 1),
        ("0,2 \n", 1),
        (" 1:0.5\n0,2 1:1\n", 2),
    ],
)
def test_multi_label_svmlight_without_suffix_is_refused(read, name, opening, row):
    with pytest.raises(ValueError, match=f"row {row} has several labels"):
        read(opening + "1,2 1:2 2:1\n0,1 1:3 2:1\n", name)


def test_svmlight_without_suffix_may_start_with_an_all_zero_row(read):
    assert read("1 \n2 1:3\n1 2:4\n", "rows").X.toarray().tolist() == [[0, 0], [3, 0], [0, 4]]


@pytest.mark.parametrize("first", ["x,2020-01-02 10:30", "x,Monday 10:30"])
def test_csv_rows_that_end_in_a_time_are_not_svmlight(read, first):
    assert read(f"{first}\n" * 3, header=False, target="1").y.tolist() == ["x"] * 3


def format_date_arff(pattern, *cells):
    declaration = f'date "{pattern}"' if pattern else "date"
    rows = "".join(f"{cell},a\n" if cell == "?" else f'"{cell}",a\n' for cell in cells)
    return f"@attribute on {declaration}\n@attribute k {{a}}\n@data\n{rows}"


@pytest.mark.parametrize(
    ("pattern", "cell", "expected"),
    [
        ("ddMMyyyy", "01022021", "2021-02-01"),
        ("MMddyy", "010221", "2021-01-02"),
        ("yyyyMMddHHmmss", "20210201130509", "2021-02-01 13:05:09"),
        ("yyyy-dd-MM", "2021-01-02", "2021-02-01"),
        ("yy/dd/MM", "21/01/02", "2021-02-01"),
        ("d/M/y", "1/12/2021", "2021-12-01"),
        ("yyyy", "2021", "2021-01-01"),
        ("MM/yyyy", "02/2021", "2021-02-01"),
        ("yyyyDDD", "2021032", "2021-02-01"),
        ("dMMMyyyy", "12FEB2021", "2021-02-12"),
        ("EEEE, MMMM d, ''yy", "Monday, February 1, '21", "2021-02-01"),
        ("yyyy-MM-dd h 'o''clock' a", "2021-02-01 1 o'clock PM", "2021-02-01 13:00"),
        ("'day' D 'of' yyyy '100%'", "day 32 of 2021 100%", "2021-02-01"),
        ("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "2021-02-01T01:00:00.250+01:00", "2021-02-01 00:00:00.25"),
        ("EEE MMM dd HH:mm:ss zzz yyyy", "Mon Feb 01 13:05:09 GMT 2021", "2021-02-01 13:05:09"),
        ("HH:mm", "13:05", "2000-01-01 13:05"),
        ("MM-dd", "02-29", "2000-02-29"),
    ],
)
def test_arff_date_pattern_is_applied(read, write, pattern, cell, expected):
    content = format_date_arff(pattern, cell, "?")
    dataset = read(content, "a.arff")
    assert dataset.X["on"].tolist() == [pd.Timestamp(expected), pd.NaT]
    assert read_inputs(write(content, "b.arff"), dataset.layout).X.equals(dataset.X)


def test_each_arff_date_has_its_own_pattern(read):
    header = "@attribute a date dd/MM/yyyy\n@attribute b date 'MM/dd/yyyy'\n@attribute k {x}\n"
    dataset = read(header + "@data\n01/02/2020,01/02/2020,x\n", "a.arff")
    assert dataset.X.iloc[0].tolist() == [pd.Timestamp("2020-02-01"), pd.Timestamp("2020-01-02")]


@pytest.mark.parametrize(
    ("pattern", "cell", "message"),
    [
        ("dd/MM/yyyy", "12/31/2020", "row 4, .* not a date in the declared pattern"),
        ("ddMMyyyy", "1122020", "not a date in the declared pattern"),
        ("yyyy", "now", "not a date in the declared pattern"),
        ("yyyy-mm-dd", "2020-12-31", "unsupported date pattern"),
        ("yyyy-mm-dd HH:mm", "2020-12-31 10:00", "unsupported date pattern"),
        ("YYYY-ww", "2020-52", "unsupported date pattern"),
        ("", "20201231", "not a date"),
    ],
)
def test_arff_date_that_contradicts_its_pattern_is_refused(read, pattern, cell, message):
    content = format_date_arff(pattern, cell)
    with pytest.raises(ValueError, match=message):
        read(content, "a.arff")
    assert read(content, "a.arff", text=["on"]).X["on"].tolist() == [cell]


def test_model_with_a_numeric_column_reads_arff_date_cells_as_numbers(read, write):
    layout = read("on,k\n31122020,a\n").layout
    path = write(format_date_arff("ddMMyyyy", "31122020"), "b.arff")
    assert read_inputs(path, layout).X["on"].tolist() == [31122020]


def test_declared_date_order_applies_to_a_csv_to_predict(read, write):
    layout = read(format_date_arff("MM/dd/yyyy", "01/02/2020"), "a.arff").layout
    assert read_inputs(write("on\n03/04/2020\n"), layout).X["on"][0] == pd.Timestamp("2020-03-04")
