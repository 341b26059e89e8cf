"""CSV, TSV and xlsx files, as people save them."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
from datetime import time, timedelta
from itertools import cycle

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from multitwin.files import Layout, read_dataset, read_inputs

HEADER = ["size", "colour", "weight", "kind"]
FEATURES = [
    [1.5, "dark red", 10.0],
    [0.25, "green", -20.0],
    [3.0, "dark red", 30.0],
    [4.75, "green", 40.0],
    [5.5, "dark red", 50.0],
    [6.5, "green", 60.0],
    [7.5, "green", 70.0],
]
LABELS = ["007", "NA", "007", "NA", "007", "NA", "NA"]
ROWS = [[*features, label] for features, label in zip(FEATURES, LABELS, strict=True)]
BODY = "".join(",".join(map(str, row)) + "\n" for row in ROWS)
CLEAN = ",".join(HEADER) + "\n" + BODY


def each_line(change):
    return "".join(change(index, line) + "\n" for index, line in enumerate(CLEAN.splitlines()))


def assert_clean(dataset, names=HEADER):
    assert [*dataset.X.columns, dataset.layout.target] == names
    assert dataset.X.to_numpy().tolist() == FEATURES
    assert dataset.y.tolist() == LABELS


SAME_TABLE = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "byte order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,\n  \n"),
    "spaces": CLEAN.replace(",", " , "),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "quotes and spaces": each_line(lambda _, line: ' "' + line.replace(",", '" , "') + '" '),
    "title": "Survey of 2024\n\n" + CLEAN,
    "padded title": "Survey,,,\nby,Ann,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "row index": each_line(lambda index, line: f"{index or ''},{line}"),
    "pandas row index": each_line(lambda index, line: f"{index or 'Unnamed: 0'},{line}"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "spacer column": each_line(lambda _, line: line.replace(",", ",,", 1)),
    "joined files": CLEAN.replace("3.0,", "\ufeff" + ",".join(HEADER) + "\n3.0,"),
    "R's row numbers": each_line(lambda index, line: f'"{index}",{line}' if index else line),
    "R's row names": each_line(lambda index, line: f"car{index},{line}" if index else line),
    "R's write.table": each_line(
        lambda index, line: (f'"{index}" ' if index else "") + '"' + line.replace(",", '" "') + '"'
    ),
    "exponents and minus sign": CLEAN.replace("0.25", "25E-2").replace("-20", "−20"),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_way_to_save_a_table_reads_the_same(read, form):
    assert_clean(read(SAME_TABLE[form]))


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zip": lambda data: zipped({"a/": "", "a/b.csv": data, "__MACOSX/a/._b.csv": "\0"}),
}


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_packed_file(read, suffix):
    dataset = read(PACKERS[suffix](CLEAN.encode()), f"survey.CSV.{suffix}")
    assert_clean(dataset)
    assert dataset.name == "survey"


def test_a_zip_is_read_as_its_one_member(read):
    assert_clean(read(zipped({"b.xlsx": workbook(data=[HEADER, *ROWS])}), "a.zip"))
    with pytest.raises(ValueError, match=r"2 files \('a.csv', 'b.csv'\)"):
        read(zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "a.zip")


@pytest.mark.parametrize("gaps", [" ", "\t\t", [" ", "\t"], ["\t", "  \t ", "   ", "\t\t", " "]])
@pytest.mark.parametrize("top", ["", "a b kind\n"])
def test_any_run_of_spaces_and_tabs(read, gaps, top):
    gap = cycle([gaps] if isinstance(gaps, str) else gaps)
    rows = "".join(f"{n}.5{next(gap)}{-n}{next(gap)}{'xy'[n % 2]}\n" for n in range(6))
    dataset = read(top + rows, "a.data")
    assert dataset.X.to_numpy().tolist() == [[n + 0.5, -n] for n in range(6)]
    assert "".join(dataset.y) == "xyxyxy"


def test_what_numpy_writes(read):
    np.savetxt(content := io.BytesIO(), [[0.5, 2, 1], [1.5, 3, 2]], header="a b kind")
    assert read(content.getvalue()).X.to_dict("list") == {"a": [0.5, 1.5], "b": [2, 3]}


def test_a_late_double_tab_is_one_separator(read):
    dataset = read("1.5\t2\tx\n" * 150 + "3\t\t4\ty\n")
    assert dataset.X.to_numpy()[-1].tolist() == [3, 4]


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("1.5,2,a|b,x\n", [1.5, 2, "a|b"]),
        ("1.5,a;b,x\n", [1.5, "a;b"]),
        ("1.5 2 a|b x\n", [1.5, 2, "a|b"]),
        ("1,5 2,5 x\n", [1.5, 2.5]),
        ("1,5;x\n", [1.5]),
        ("1.5, 2, x\n", [1.5, 2]),
        ("a, b|1.5|x\n", ["a, b", 1.5]),
        ("a, b\tc\tx\n", ["a, b", "c"]),
        ("1.6 Diesel\t2\tx\n", ["1.6 Diesel", 2]),
        ("flat 1 2\t2\tx\n", ["flat 1 2", 2]),
        ("flat 1\t2\tx\n", ["flat 1", 2]),
        ("flat 1 b,c,x\n", ["flat 1 b", "c"]),
        ("3 527,5\t2\tx\n", [3527.5, 2]),
        ('1.5 2\t"x y"\n', [1.5, 2]),
    ],
)
def test_a_delimiter_inside_every_row_of_a_file_without_names(read, content, first):
    assert read(content * 30).X.to_numpy()[0].tolist() == first


@pytest.mark.parametrize("delimiter", [", ", ",", "\t"])
def test_a_title_with_as_many_words_as_a_row(read, delimiter):
    dataset = read("Survey of trees\n" + "a,b,k\n1,2,x\n3,4,y\n".replace(",", delimiter))
    assert dataset.X.to_dict("list") == {"a": [1, 3], "b": [2, 4]}


@pytest.mark.parametrize(("option", "sign"), [(":", ":"), ("tab", "\t"), ("^", "^")])
def test_the_delimiter_can_be_named(read, option, sign):
    assert_clean(read(CLEAN.replace(",", sign), delimiter=option))


@pytest.mark.parametrize("text", ['5" , wide', 'a" ,', ", b"])
def test_the_text_inside_quotes_is_kept(read, text):
    quoted = text.replace('"', '""')
    assert read(f'a,k\n" {quoted}" ,x\n"{quoted}","y" \n').X["a"].tolist() == [text, text]


@pytest.mark.parametrize(
    ("types", "roles"),
    [
        ("d\td\tc\ts\tc", "class\t\t\t\tw"),
        ("x y\tdiscrete\tcontinuous\td\tc", "c\t\t\tmeta\tweight"),
    ],
)
def test_oranges_types_and_roles(read, types, roles):
    dataset = read(f"kind\tcode\tsize\tnote\tn\n{types}\n{roles}\nx\t1\t5\ta\t2\ny\t2\t6\ta\t1\n")
    assert dataset.X.to_dict("list") == {"code": ["1", "2"], "size": [5, 6]}
    assert (dataset.y.tolist(), dataset.weights.tolist()) == (["x", "y"], [2, 1])


@pytest.mark.parametrize("roles", ["\tclass\n", "\t\n", ""])
def test_oranges_rows_above_text_are_no_classes(read, roles):
    dataset = read(f"a\tclass\ndiscrete\tdiscrete\n{roles}p\tx\nq\ty\n", "a.tab")
    assert dataset.y.tolist() == ["x", "y"]


def test_oranges_letters_above_numbers_need_no_roles(read):
    dataset = read("a\tk\nc\td\n\t\n1\tx\n2\ty\n", "a.tab")
    assert dataset.X["a"].tolist() == [1, 2]
    assert dataset.notes == ("took 1 row(s) below the header for Orange's types and roles",)


@pytest.mark.parametrize(
    "rows", ["c,d,s\nc,m,w\n", "c,d,n\nm,,c\n", "early on,discrete,no fault\nlate,batch,s\n"]
)
def test_data_with_oranges_words_are_not_its_rows(read, rows):
    assert len(read(f"a,b,k\n{rows}n,m,s\n").y) == 3


@pytest.mark.parametrize(
    "top", ["Data from the field survey\n", "% Iris plants\n%\n", "# a, b\n# x y z\n"]
)
def test_remarks_above_a_table_with_spaces(read, top):
    dataset = read(f"{top}a b k\n1 2 x\n3 4 y\n5 6 x\n")
    assert dataset.X.to_dict("list") == {"a": [1, 3, 5], "b": [2, 4, 6]}


def test_a_label_after_a_space_in_a_file_of_tabs(read):
    dataset = read("".join(f"0.5\t{n}.5 {'xy'[n % 2]}\n" for n in range(20)))
    assert "".join(dataset.y) == "xy" * 10


def test_names_may_hold_another_delimiter(read):
    dataset = read("Length, cm;Width, cm;k\n5,13;2,56;x\n1,5;2,5;y\n")
    assert dataset.X.to_dict("list") == {"Length, cm": [5.13, 1.5], "Width, cm": [2.56, 2.5]}


def test_banners_across_columns_of_small_numbers_are_no_class(read):
    with pytest.raises(ValueError, match="row 2, column 'k': 'Batch' and the rest"):
        read("a,b,k\n" + ("Batch,Batch,Batch\n" + "1,2,x\n2,1,y\n" * 4) * 3)
    assert len(read("a,b,k\n" + "more,more,x\n1,2,x\n2,1,y\n" * 4).y) == 12


def test_a_repeated_header_is_no_data_among_text(read):
    content = "a,k\np,x\nq,y\nq,x\n" * 3
    with pytest.raises(ValueError, match="--header"):
        read(content)
    for dataset in read(content, header=True), read(content, target="k"):
        assert "".join(dataset.y) == "xyx" * 3
        assert dataset.notes == ("skipped 2 row(s) that repeat the header",)


@pytest.mark.parametrize(
    "content", [BODY, BODY.replace("\n", ",\n"), BODY.replace(",", ";").replace(".", ",")]
)
def test_without_a_header_no_row_is_lost(read, content):
    assert_clean(read(content), ["1", "2", "3", "4"])


def test_a_first_row_with_a_missing_value_is_data(read):
    dataset = read("1,?,a\n2,,b\n3,4,a\n5,6,b\n")
    np.testing.assert_array_equal(dataset.X, [[1, np.nan], [2, np.nan], [3, 4], [5, 6]])


def test_a_table_of_text_has_a_header_if_its_first_row_never_recurs(read):
    body = "x,p,yes\ny,q,no\nx,q,yes\ny,p,no\n"
    assert len(read(body).y) == len(read("a,b,c\n" + body).y) == 4


@pytest.mark.parametrize("top", ["2019,colour,2020,kind", "0,1,2,3"])
def test_a_doubtful_header_needs_the_users_word(read, top):
    with pytest.raises(ValueError, match=r"row 1 .* --header or --no-header"):
        read(f"{top}\n{BODY}")
    assert_clean(read(f"{top}\n{BODY}", header=True), top.split(","))


def test_a_target_named_in_the_first_row_makes_it_a_header(read):
    assert read("2019,colour,2020,kind\n" + BODY, target="kind").y.tolist() == LABELS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("30.0", "thirty"), "row 4, column 'weight': 'thirty'"),
        ("Title\n\n" + CLEAN.replace("30.0", "inf"), "row 6, column 'weight': 'inf'"),
        (CLEAN.replace("30.0", "1e999"), "row 4, column 'weight'"),
        (CLEAN.replace("30.0", "3_0"), "row 4, column 'weight'"),
        (CLEAN.replace("0.0,", "0%,"), "row 2, column 'weight': '10%'"),
        (CLEAN.replace("0.0,", "0.5kg,"), "row 2, column 'weight': '10.5kg'"),
        ("a,k\n" + "unknown,x\n" * 9 + "1,y\n2,y\n", "row 2, column 'a': 'unknown'"),
        (CLEAN.replace("kind\n", "kind\ncm,,kg,\n"), "row 2, column 'size': 'cm'"),
        (CLEAN.replace("3.0,", ""), r"row 4 has 3 cell\(s\)"),
        (CLEAN.replace("3.0,", "3,0,"), r"row 4 has 5 cell\(s\)"),
        (BODY.replace("10.0,007", "10.0"), r"row 1 has 3 cell\(s\)"),
        (CLEAN.replace("30.0,", '30.0,"'), "row 4 has a stray or unclosed quote"),
        (CLEAN.replace("30.0,007", "30.0,"), "row 4 has no label in column 'kind'"),
        (CLEAN.replace("weight", "size"), "2 columns are named 'size'"),
        (CLEAN.replace("colour", ""), "column 2 has values but no name"),
        ("a;k\n1,234;x\n987;y\n", "row 2, column 'a': '1,234' could have a decimal mark"),
        ("a;k\n1.234;x\n987;y\n", "row 2, column 'a': '1.234' could have a decimal mark"),
        ("a,k\n" + "".join(f"1,{n}.5\n" for n in range(20)), "continuous values"),
        ("Title\n" + BODY, "row 1 is neither a full header nor a row of data"),
        ("size,kind\n", "no rows"),
        ("", "no rows"),
        ("a:b:c\n1:2:x\n", "one column.* --delimiter"),
        (CLEAN.replace("green", "grün").encode("cp1252"), "line 3 is not utf-8 .* --encoding"),
        (CLEAN.encode("utf-16-le"), "NUL .* --encoding utf-16"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "it is a binary file"),
        ("red|blue,big,x\nred|green,small,y\n", "commas or by bars; pass --delimiter"),
        ("a,b,c\n1.5,2,3,x\n2.5,2,3,y\n", "row 1 is neither a full header"),
        (
            "a,b,k\n" + "p,r,x\nq,s,y\n" * 5 + "A,B,K\n",
            "row 12, column 'k'.* look like column names",
        ),
    ],
)
def test_a_fault_is_named(read, content, message):
    with pytest.raises(ValueError, match=rf"data\.csv: .*{message}"):
        read(content)


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_cut_packed_file_is_refused(read, suffix):
    with pytest.raises(ValueError, match=f"not a readable .{suffix} file"):
        read(PACKERS[suffix](CLEAN.encode())[:-12], f"data.csv.{suffix}")


def test_options_settle_what_a_file_leaves_open(read):
    assert read("a;k\n1,234;x\n987;y\n", decimal=",").X["a"].tolist() == [1.234, 987]
    assert read("a,k\n2,x\n4,y\nmore,y\n", text=["a"]).X["a"].tolist() == ["2", "4", "more"]
    assert read("a,k\n1,é\n2,e\n".encode("utf-16"), encoding="utf-16").y.tolist() == ["é", "e"]
    dataset = read(CLEAN, target="Colour", ignore=["kind"])
    assert list(dataset.X) == ["size", "weight"]
    assert dataset.y.tolist() == [row[1] for row in ROWS]
    with pytest.raises(ValueError, match="did you mean 'colour'"):
        read(CLEAN, target="color")


def test_words_for_missing_are_missing_only_among_numbers(read):
    dataset = read("a,b,k\nNA,NA,x\nn/a,None,y\n?,?,x\n,,y\n2,EU,x\n")
    assert dataset.X["a"].isna().tolist() == [True, True, True, True, False]
    assert dataset.X["b"].fillna("gap").tolist() == ["NA", "None", "gap", "gap", "EU"]


def test_what_is_left_out_or_suspect_is_noted(read):
    rows = "".join(f"id_{n},,{n % 7},{'aA'[n % 2]}\n" for n in range(20))
    dataset = read("name,blank,x,k\n" + rows)
    assert list(dataset.X) == ["x"]
    assert dataset.notes == (
        "left out column 'name', whose text differs in every row",
        "left out column 'blank', which has no values",
        "the labels 'A', 'a' count as different classes",
    )


def test_accents_spelled_in_two_ways_are_one_label(read):
    assert set(read("a,k\n1,\xe9\n2,e\u0301\n").y) == {"\xe9"}


label_text = st.text('ab ,;"\t\n=é7', min_size=1, max_size=6).map(str.strip).filter(bool)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(st.tuples(st.floats(allow_nan=False, allow_infinity=False), label_text), min_size=1),
    st.sampled_from(",;\t"),
)
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("x", "k"), *rows])
    dataset = read_dataset(path, decimal=".")
    assert list(zip(dataset.X["x"], dataset.y, strict=True)) == rows


def workbook(merged=(), **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(content := io.BytesIO())
    return content.getvalue()


def test_xlsx_with_a_title_and_a_margin(read):
    rows = [["Survey"], [], *([None, *row] for row in [HEADER, *ROWS])]
    assert_clean(read(workbook(data=rows), "data.xlsx"))


def test_xlsx_labels_read_as_the_sheet_shows_them(read):
    rows = [["k", "x"], [1.0, 5], [True, None], ["NA", 7]]
    dataset = read(workbook(data=rows), "data.xlsx", target="k")
    assert dataset.y.tolist() == ["1", "TRUE", "NA"]
    np.testing.assert_array_equal(dataset.X["x"], [5, np.nan, 7])


def test_xlsx_with_several_sheets_needs_a_choice(read):
    content = workbook(notes=[["Read me"]], data=[HEADER, *ROWS])
    with pytest.raises(ValueError, match="'notes', 'data'; choose one with --sheet"):
        read(content, "data.xlsx")
    assert_clean(read(content, "data.xlsx", sheet="data"))


def test_each_merged_cell_has_the_value(read):
    rows = [["Survey"], ["plot", "Sizes", None, "kind"], [None, "a", "b"]]
    rows += [[10, 1, None, "x"], [None, 2, 3], [20, 4, None, "y"], [30, None, None, "y"]]
    merged = ["A1:D1", "A2:A3", "B2:C2", "D2:D3", "A4:A5", "B4:C4", "D4:D5", "B6:C7"]
    dataset = read(workbook(merged, data=rows + [[40, 5, 6, "x"]] * 4), "data.xlsx")
    assert dataset.X[:4].to_dict("list") == {
        "plot": [10, 10, 20, 30],
        "a": [1, 2, 4, 4],
        "b": [1, 3, 4, 4],
    }
    assert "".join(dataset.y) == "xxyyxxxx"


def test_a_stored_number_is_never_taken_for_thousands(read):
    content = workbook(data=[["a", "k"], [1.234, "x"], ["0,5", "y"]])
    with pytest.raises(ValueError, match="--decimal"):
        read(content, "data.xlsx")
    assert read(content, "data.xlsx", decimal=",").X["a"].tolist() == [1.234, 0.5]


def test_xlsx_faults_are_named(read):
    with pytest.raises(ValueError, match="formula in cell A3"):
        read(workbook(data=[["x", "k"], [1, "a"], ["=A2+1", "b"]]), "data.xlsx")
    with pytest.raises(ValueError, match="not a readable xlsx"):
        read(CLEAN, "data.xlsx")


LABELS_FIRST = "".join(",".join(map(str, [row[-1], *row[:-1]])) + "\n" for row in ROWS)


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize(
    ("content", "target"),
    [
        ("size,colour,weight\n" + LABELS_FIRST, "1"),
        (",size,colour,weight\n" + LABELS_FIRST, "1"),
        ("size,colour,weight\n" + BODY, "4"),
        ("size,colour,weight,\n" + BODY, "4"),
    ],
    ids=["omitted first", "empty first", "omitted last", "empty last"],
)
def test_unnamed_label_column_is_chosen_by_position(read, write, content, target, delimiter):
    path = write(content.replace(",", delimiter))
    with pytest.raises(ValueError, match="--target"):
        read_dataset(path)
    dataset = read_dataset(path, target=target)
    assert_clean(dataset, [*HEADER[:-1], target])
    assert_clean(read_inputs(path, dataset.layout), [*HEADER[:-1], target])
    assert_clean(read_inputs(path, read(CLEAN, "clean.csv").layout, target=target))


@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_orange_one_line_header_declares_types_and_roles(read, write, delimiter):
    content = "cD#kind,D#code,C#size,mS#note,i#old,Cw#n,C#,last\nx,1,5,a,1,2,3,0\ny,2,6,a,1,1,4,1\n"
    dataset = read(content.replace(",", delimiter))
    assert dataset.X.to_dict("list") == {
        "code": ["1", "2"],
        "size": [5, 6],
        "C#": [3, 4],
        "last": [0, 1],
    }
    assert (dataset.y.tolist(), dataset.weights.tolist()) == (["x", "y"], [2, 1])
    for new in content, "kind,code,size,C#,last\nx,1,5,3,0\ny,2,6,4,1\n":
        assert read_inputs(write(new), dataset.layout).X.equals(dataset.X)


def test_layout_with_orange_prefixes_still_matches_its_file(write):
    layout = Layout(("C#size", "cD#kind"), ("C#size",), target="cD#kind", has_header=True)
    dataset = read_inputs(write("C#size,cD#kind\n5,x\n"), layout)
    assert (dataset.X.to_dict("list"), dataset.y.tolist()) == ({"C#size": [5]}, ["x"])


def make_formula_workbook(results, calculation, number_format="General"):
    """A column of formulas with stored `results`, under the calcPr attributes `calculation`."""
    book = openpyxl.Workbook()
    book.active.append(["x", "k"])
    for row in range(len(results)):
        book.active.append([f"={row}*2", "ab"[row % 2]])
        book.active.cell(row + 2, 1).number_format = number_format
    book.save(content := io.BytesIO())
    with zipfile.ZipFile(content) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    values, sheet = iter(results), "xl/worksheets/sheet1.xml"
    parts[sheet] = re.sub("<v ?/>|<v></v>", lambda _: f"<v>{next(values)}</v>", parts[sheet])
    settings = f"<calcPr {calculation}/>"
    parts["xl/workbook.xml"] = re.sub("<calcPr[^>]*/>", settings, parts["xl/workbook.xml"])
    return zipped(parts)


@pytest.mark.parametrize("number_format", ["General", "yyyy-mm-dd", "[h]:mm"])
@pytest.mark.parametrize("calculation", ['fullCalcOnLoad="1"', 'calcMode="manual"'])
def test_placeholder_formula_results_are_refused(read, calculation, number_format):
    with pytest.raises(ValueError, match="formula in cell A2 was saved without its result"):
        read(make_formula_workbook([0, 0, 0], calculation, number_format), "a.xlsx")


@pytest.mark.parametrize(
    ("results", "calculation"), [([0, 2, 4], 'fullCalcOnLoad="1"'), ([0, 0, 0], 'calcId="191029"')]
)
def test_calculated_zeros_are_read(read, results, calculation):
    assert read(make_formula_workbook(results, calculation), "a.xlsx").X["x"].tolist() == results


def test_durations_and_times_of_day_are_seconds(read):
    seconds = [-1800, 0, 0.5, *range(4000, 200_000, 9000)]
    durations = [timedelta(seconds=each) for each in seconds]
    times = [time(row % 24, row) for row in range(len(seconds))]
    expected = {"wait": seconds, "start": [3600 * each.hour + 60 * each.minute for each in times]}
    frame = pd.DataFrame({"wait": durations, "start": times, "k": "x"})
    rows = [list(frame), *zip(durations, times, frame["k"], strict=True)]
    assert read(workbook(data=rows), "a.xlsx").X.to_dict("list") == expected
    assert read(frame.to_csv(index=False)).X.to_dict("list") == expected
    assert read("wait,k\n26:00:01,x\n-0:30:00,y\n").X["wait"].tolist() == [93601, -1800]
