"""Numbers, dates, grades, row counters and labels, in whatever format."""

from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from multitwin.files import read_dataset


def table(delimiter=";", **columns):
    rows = len(next(iter(columns.values())))
    columns["k"] = ["xy"[row % 2] for row in range(rows)]
    lines = [columns, *zip(*columns.values(), strict=True)]
    return "".join(delimiter.join(f'"{cell}"' for cell in line) + "\n" for line in lines)


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["3,527.0", "12"], [3527, 12]),
        (["3.527,0", "12"], [3527, 12]),
        (["3 527,0", "3\xa0527", "3\u202f527,5"], [3527, 3527, 3527.5]),
        (["3'527.5", "−1’000"], [3527.5, -1000]),
        (["3,527", "1,000,000"], [3527, 1e6]),
        (["3.527", "1.000.000"], [3527, 1e6]),
        (["3.527", "812,5"], [3527, 812.5]),
        (["3,527", "812,5"], [3.527, 812.5]),
        (["12,34,567", "0.5"], [1234567, 0.5]),
        (["0,5", "", "NA", "null"], [0.5, np.nan, np.nan, np.nan]),
    ],
)
def test_numbers_whose_column_leaves_no_doubt(read, delimiter, cells, expected):
    np.testing.assert_array_equal(read(table(delimiter, a=cells)).X["a"], expected)


def test_another_column_settles_the_mark_with_a_note(read):
    dataset = read(table(a=["0,5", "1"], b=["1.234", "2"]))
    assert dataset.X["b"].tolist() == [1234, 2]
    assert dataset.notes == ("row 2, column 'b': '1.234' is read as 1234",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (table(",", a=["1,234", "12"]), "'1,234' could have a decimal mark"),
        (table(a=["0.5", "1"], b=["0,5", "1"], c=["1.234", "1"]), "'1.234' could have"),
        (table(",", a=["0.5", "1"], b=["1.234", "0,5"]), "'1.234' could have"),
        (table(a=["0.5", "0,5"]), "'0,5' is not a finite number"),
        (table(a=["1,234.5", "12,34.5"]), "'12,34.5' is not a finite number"),
    ],
)
def test_a_number_in_doubt_is_refused(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize(
    "form",
    [
        *(
            "%Y-%m-%d",
            "%Y/%m/%d",
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%d.%m.%Y",
            "%m/%d/%y",
            "%d.%m.%y",
            "%d-%m-%Y",
        ),
        *("%d-%b-%y", "%d%b%Y", "%d %B %Y", "%B %d, %Y", "%a, %d %b %Y"),
    ],
)
@pytest.mark.parametrize("time", ["", " %H:%M", "T%H:%M:%S.%fZ", " %I:%M %p"])
def test_dates_are_read_back(read, form, time):
    moments = [datetime(1999, 1, 2), datetime(2021, 9, 25, *([13, 5] if time else []))]
    dataset = read(table(on=[*(moment.strftime(form + time) for moment in moments), ""]))
    assert dataset.X["on"][:2].tolist() == moments
    assert dataset.X["on"].isna().tolist() == [False, False, True]
    assert "holds dates, which become one numeric feature" in dataset.notes[0]


def test_times_with_offsets_are_one_scale(read):
    dataset = read(table(on=["2020-01-02T00:30+01:00", "2020-01-01 23:30:00 UTC"]))
    assert dataset.X["on"].tolist() == [datetime(2020, 1, 1, 23, 30)] * 2


def test_day_and_month_in_doubt(read):
    content = table(on=["01/01/03", "01/02/03"])
    with pytest.raises(
        ValueError, match=r"row 3, .*'01/02/03' could be in the order dmy or mdy.*--date-order"
    ):
        read(content)
    found = [
        str(read(content, date_order=order).X["on"][1])[:10] for order in ("dmy", "mdy", "ymd")
    ]
    assert found == ["2003-02-01", "2003-01-02", "2001-02-03"]
    assert read(content, text=["on"]).X["on"].tolist() == ["01/01/03", "01/02/03"]
    assert read(table(on=["1/2/2003"], until=["1/13/2003"])).X["on"][0].month == 1


def test_two_digit_years_are_shown_and_may_come_first(read):
    assert read(table(on=["13/02/20", "27/02/20", "NaT"])).notes[1].endswith("as 2020-02-13")
    with pytest.raises(ValueError, match="order dmy or ymd"):
        read(table(on=["21-03-01", "21-03-25"]))


@pytest.mark.parametrize("wrong", ["31/2/2020", "1/13/2020", "soon", "1/2/2020 25:00"])
def test_a_cell_that_is_no_date_is_named(read, wrong):
    with pytest.raises(ValueError, match=f"row 4, column 'on': '{wrong}' is not a date"):
        read(table(on=["13/1/2020", "14/1/2020", wrong]))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.dates(datetime(1700, 1, 1).date(), datetime(2200, 1, 1).date()), min_size=1))
def test_days_and_months_are_never_swapped(tmp_path_factory, days):
    path = tmp_path_factory.getbasetemp() / "dates.csv"
    path.write_text(table(on=[f"{day.month}/{day.day}/{day.year}" for day in days]))
    if all(day.day <= 12 for day in days) and any(day.day != day.month for day in days):
        with pytest.raises(ValueError, match="--date-order"):
            read_dataset(path)
    else:
        assert read_dataset(path).X["on"].dt.date.tolist() == days


@pytest.mark.parametrize("grades", [["2", "4", "more"], ["0", "1", "2", "3+"], ["<30", ">30", "0"]])
def test_a_few_recurring_numbers_and_words_are_categories(read, grades):
    assert read(table(a=grades * 4)).X["a"].tolist() == grades * 4


@pytest.mark.parametrize(
    "cells",
    [["2", "4"] * 6 + ["more"], ["2", "4"] * 300 + ["more"] * 2, [*range(30), "more", "more"]],
)
def test_a_stray_word_is_an_error(read, cells):
    with pytest.raises(ValueError, match=r"'more' is not a finite number.*--text"):
        read(table(a=cells))


@pytest.mark.parametrize("cells", [["1", "2", "inf"], ["1", "#DIV/0!"], ["1", "."], ["5%", "9%"]])
def test_failed_and_dressed_numbers_are_no_categories(read, cells):
    with pytest.raises(ValueError, match="is not a finite number"):
        read(table(a=cells * 4))


SHUFFLED = np.random.default_rng(0).permutation(30)
COUNTERS = {
    "from zero": ("n", range(30)),
    "falling": ("n", range(1030, 1000, -1)),
    "shuffled, named": ("RowNumber", SHUFFLED),
    "shuffled, abbreviated": ("Sr. No.", SHUFFLED),
    "with rows deleted": ("n", [n for n in range(40) if n % 4]),
    "named": ("PassengerId", SHUFFLED * 977),
    "named, with a slip": ("id", [*range(29), 5]),
    "named and short": ("Patient ID", [4, 7, 9]),
}
MEASURES = {
    "shuffled years": ("year", 1950 + SHUFFLED),
    "shuffled ranks": ("rank", SHUFFLED),
    "spread out": ("income", np.sort(SHUFFLED) * 977),
    "repeated": ("shop_id", SHUFFLED // 2),
    "fractional": ("time", SHUFFLED / 2),
    "short": ("valid", [1, 2, 3, 4]),
}


@pytest.mark.parametrize("case", COUNTERS)
def test_a_row_counter_is_left_out_unless_it_is_kept(read, case):
    name, cells = COUNTERS[case]
    content = table(**{name: cells, "a": [0.5] * len(cells)})
    assert list(read(content).X) == ["a"]
    assert read(content).notes == (
        f"left out column {name!r}, which numbers the rows; --keep uses it",
    )
    assert read(content, keep=[name]).X[name].tolist() == list(cells)


@pytest.mark.parametrize("case", MEASURES)
def test_a_measure_is_no_row_counter(read, case):
    name, cells = MEASURES[case]
    assert read(table(**{name: cells})).X[name].tolist() == list(cells)


ROWS = "p,1,0\nq,2,1\np,3,1\nq,4,0\n"


@pytest.mark.parametrize("name", ["Class", "label", "TARGET", "class_label", "Class Name", "y"])
def test_a_column_named_as_the_labels_stops_the_last_from_being_them(read, name):
    with pytest.raises(ValueError, match=f"column '{name}'.*'flag'.*--target"):
        read(f"{name},a,flag\n{ROWS}")
    assert "".join(read(f"{name},a,flag\n{ROWS}", target=name).y) == "pqpq"


@pytest.mark.parametrize("last", ["Pclass", "poutcome", "shots_on_target"])
def test_a_name_that_only_holds_such_a_word_vouches_for_nothing(read, last):
    with pytest.raises(ValueError, match="--target"):
        read(f"class,a,{last}\n{ROWS}")


@pytest.mark.parametrize("top", ["class,a,label", "class,a,Outcome", "y,x,flag", "pclass,a,flag"])
def test_otherwise_the_last_column_has_the_labels(read, top):
    assert "".join(read(f"{top}\n{ROWS}").y) == "0110"


@pytest.mark.parametrize("form", ["2020-01-{:02}", "tree {}", "{}"])
def test_a_last_column_of_dates_or_ids_is_no_labels_unless_it_is_named(read, form):
    content = "a,last\n" + "".join(f"0.5,{form.format(row + 1)}\n" for row in range(24))
    with pytest.raises(ValueError, match=r"the last column, 'last', .*--target"):
        read(content)
    assert len(set(read(content, target="last").y)) == 24


def test_shuffled_distinct_integers_are_refused_as_default_labels(read):
    with pytest.raises(ValueError, match=r"differs in every row.*--target"):
        read("a,year\n" + "".join(f"0.5,{1950 + year}\n" for year in SHUFFLED))


def draw_column(values, seed):
    return np.random.default_rng(seed).choice(values, 400)


def format_rows(*columns):
    return "".join(",".join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


# The values of the labels, and of each feature.
LEADING_LABELS = {
    "counts": ([-1, 1], range(10, 190)),
    "counts from zero": ([1, 2, 3], range(200)),
    "many classes": (range(1, 27), range(16)),
    "text labels": (["L", "B", "R"], range(1, 6)),
    "ratings": ([0, 1], range(1, 11)),
    "scaled ratings": ([0, 1], [0, 0.5, 1]),
    "constant": (range(10), [0]),
    "text features": ([0, 1], [f"town{n}" for n in range(300)]),
}


@pytest.mark.parametrize("case", LEADING_LABELS)
def test_leading_labels_without_header_need_target(read, case):
    labels, features = LEADING_LABELS[case]
    y = draw_column(labels, 0)
    content = format_rows(y, draw_column(range(9), 3), *(draw_column(features, n) for n in (1, 2)))
    with pytest.raises(ValueError, match=r"labels could be in column '1'.*--target"):
        read(content, header=False)
    assert read(content, header=False, target="1").y.tolist() == y.astype(str).tolist()


def test_leading_signs_are_labels_rather_than_trailing_codes(read):
    content = format_rows(
        draw_column([-1, 1], 0), draw_column([0.5, 2], 1), draw_column([3, 7, 6], 2)
    )
    with pytest.raises(ValueError, match="--target"):
        read(content)


@pytest.mark.parametrize("header", ["", "n,diagnosis,age\n"])
def test_leading_labels_are_found_after_a_row_counter(read, header):
    content = format_rows(range(400), draw_column(["M", "B"], 0), draw_column(range(18, 90), 1))
    with pytest.raises(ValueError, match=r"column '(2|diagnosis)', by its values.*--target"):
        read(header + content)


@pytest.mark.parametrize("first", [[0, 1], ["M", "F"], range(16)])
@pytest.mark.parametrize("labels", [[-1, 1], [2, 4], [1, 2, 3], range(1, 27), list("abc")])
def test_trailing_labels_are_read_despite_a_discrete_first_column(read, first, labels):
    y = draw_column(labels, 0)
    content = format_rows(draw_column(first, 1), draw_column(range(50), 2), y)
    assert read(content).y.tolist() == y.astype(str).tolist()
