"""The tables and figures of a paper, from results that are written out by hand."""

import io
import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from reports import Page, pdf_text, rendered, table_in
from sklearn.datasets import load_wine
from sklearn.model_selection import RandomizedSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import multitwin
from multitwin.experiments import sensitivity_map, write_report
from multitwin.experiments.report import sections
from multitwin.experiments.report.blocks import Exhibit
from multitwin.experiments.report.document import render_document
from multitwin.experiments.report.figures.heat_maps import ScoreGrid, heat_map
from multitwin.experiments.report.notation import Unit
from multitwin.experiments.report.sections import noise
from multitwin.experiments.report.study import Study
from multitwin.experiments.report.tables import ReportTable, entries

OURS, RIVAL, SCORE = "_my_svm <b> & 5%", "ν-TSVM--$x$", "my_score <i> & 1%"
SETS = ["a_b & <c> 9%", "中", *"defg"]
LABEL = "<=50_K & 2%"
POWERS = [2.0**exponent for exponent in range(-5, 6)]


def cell(dataset, model, split, level):
    lead = 0.01 * (SETS.index(dataset) + 1) if model == OURS else 0
    c = [2.0**-5, 2.0**-5, 2.0][split] if dataset == "d" else POWERS[3 + split]
    points = {"learner__c": [1.0, 1.0, c, c], "gamma": [0.1, 0.3, 0.1, 0.3]}
    is_mapped = (model, split, level, dataset) == (OURS, 0, 0, SETS[0])
    return {
        "dataset": dataset,
        "model": model,
        "split": split,
        "seed": 0,
        "label_noise": level,
        "class_noise": f"{LABEL}: {level}" if level else None,
        SCORE: 0.8 + lead + 0.01 * split - level,
        "fit_time": 10.0 + split,
        "final_fit_time": 2.0,
        "search_time": 8.0 + split,
        "predict_time": 0.5,
        "chosen": {"gamma": 0.3, "learner__c": c},
        "grid": {"gamma": [0.1, 0.3, 1.0], "learner__c": POWERS},
        "sensitivity": is_mapped
        and {"score": "f1", "points": points, "values": [0.5, None, 0.7, 0.9], "error": 0.01},
        "dataset_rows": 1200,
        "dataset_features": 4,
        "dataset_classes": 2,
        "dataset_imbalance": 3.0,
        "positive_class": LABEL,
    }


@pytest.fixture(scope="module")
def results():
    cells = [cell(*each) for each in product(SETS, [OURS, RIVAL], range(3), [0.0, 0.2])]
    timed = [
        cell("d", model, 0, 0.0) | {"dataset": f"NDC-{n}", "ndc_rows": n, "final_fit_time": n / 100}
        for n, model in product([100, 1000], [OURS, RIVAL])
    ]
    return pd.DataFrame(cells + timed)


@pytest.fixture(scope="module")
def folder(results, tmp_path_factory):
    return write_report(results, tmp_path_factory.mktemp("paper"), control=OURS, title=OURS).parent


@pytest.mark.parametrize(
    ("name", "row", "expected"),
    [
        ("datasets", SETS[0], ["1,200", "4", "2", "3.00", LABEL]),
        ("control", RIVAL, ["6", "0", "0", "0.031", "0.031", "0.031"]),
        ("friedman", SCORE, ["6", "2", "6.00", "∞", "1, 5", "6.61", "0.031", "0.80"]),
        ("parameters", "Parameters", ["c, gamma"] * 2),
        ("parameters", "d", ["2⁻⁵†, 0.3"] * 2),
        ("parameters", "e", ["2⁻¹, 0.3"] * 2),
        ("grids", OURS, ["c ∈ {2⁻⁵, 2⁻⁴, …, 2⁵}; gamma ∈ {0.1, 0.3, 1}"]),
        ("noise", "none", ["84.50 (1.00)", "81.00 (2.00)"]),
        ("noise", f"label noise ({LABEL}: 0.2)", ["64.50 (1.00)", "61.00 (2.00)"]),
        ("training-time", OURS, ["2.00", "9.00", "0.500"]),
        ("ndc-time", "1,000", ["10.0", "10.0"]),
        ("score-my_score%20%3ci%3e%20%26%201%25", "d", ["84.00 ± 1.00", "81.00 ± 1.00"]),
    ],
)
def test_a_row_of_each_table(folder, name, row, expected):
    assert table_in(folder / f"{name}.md")[row] == expected


def test_names_stay_text_in_every_table_and_in_the_page(folder):
    pages = [Page((folder / "report.html").read_text("utf-8"))]
    pages += [rendered(path) for path in folder.glob("*.md")]
    assert len(pages) > 15
    for page in pages:
        assert not {"c", "i", "em"} & page.tags
        assert any(name in text for name in (OURS, SCORE, LABEL) for text in page.texts)
    assert f"{OURS} is better than {RIVAL}." in " ".join(pages[0].texts)


def test_names_are_escaped_throughout_the_latex(folder):
    for path in folder.glob("*.tex"):
        body = path.read_text("utf-8").rpartition(r"\begin{document}")[2]
        body = re.sub(r"\\(label|includegraphics).*|\\fittable\{%", "", body)
        assert not re.search(r"(?<!\\)[_%]|<", body), path.name
    row = r"a\_b \& \textless{}c\textgreater{} 9\% & 2$^{-1}$"
    assert row in (folder / "parameters.tex").read_text("utf-8")


def test_names_are_printed_by_latex(folder):
    text = pdf_text(folder)
    for name in OURS, SCORE, SETS[0], LABEL, "ν-TSVM--$x$", "[U+4E2D]":
        assert name in text


def test_a_large_table_is_continued_over_pages(tmp_path):
    rows = [entries([f"row{r}", *(f"r{r}c{c}." for c in range(20))]) for r in range(130)]
    table = ReportTable(entries(["Model", *range(20)]), rows, footer=2)
    document = render_document("", [Exhibit("large", table, "Many.")])
    assert len(set(re.findall(r"r\d+c\d+\.", document))) == document.count("c1.") * 20 == 2600
    (tmp_path / "experiments.tex").write_text(document, "utf-8")
    assert "r129c19." in pdf_text(tmp_path)


def test_figures_have_the_names_as_they_are_and_the_scores_in_their_places(results):
    blocks = sections.every_block(Study.of(results, control=OURS))
    figures = {each.name: each.content for each in blocks if isinstance(each, Exhibit)}
    curve = figures["noise-class_noise"]
    assert [text.get_text() for text in curve.legends[0].texts] == [OURS, r"ν-TSVM--\$x\$"]
    np.testing.assert_allclose(curve.axes[0].lines[0].get_ydata(), [84.5, 64.5])
    np.testing.assert_allclose(
        figures["ndc-time"].axes[0].lines[0].get_xydata(), [[100, 1], [1e3, 10]]
    )
    panel = figures["sensitivity-search-1"].axes[0]
    assert (panel.get_title(), panel.get_xlabel()) == (SETS[0], "c")
    assert panel.collections[0].get_array().tolist() == [[70, 50], [90, None]]
    assert panel.lines[0].get_xydata().tolist() == [[0.5, 1.5]]


def test_the_control_is_the_one_that_stands_for_its_duplicates(results):
    alike = pd.concat([results, results[results["model"] == OURS].assign(model="copy")])
    study = Study.of(alike.assign(same_as=alike["model"].replace("copy", OURS)), control="copy")
    assert study.settings[0].main.ranked == [RIVAL, "copy"]


def test_joined_and_filtered_tables_are_described_as_they_are(results):
    whole = Study.of(results)
    joined = Study.of(pd.concat([results, results[results["model"] == RIVAL]]))
    pd.testing.assert_frame_equal(joined.settings[0].main.std, whole.settings[0].main.std)
    assert (joined.shares_splits, joined.settings[0].procedure[:19]) == (
        True,
        "Tested on 3 splits.",
    )
    short = Study.of(results.drop(index=2))
    assert not short.shares_splits
    assert short.settings[0].procedure.startswith("Tested on 2 to 3 splits.")


def test_noise_levels_are_compared_on_the_data_sets_that_they_share(results):
    study = Study.of(results.query("label_noise == 0 or dataset == 'd'"))
    table = next(noise.across_levels(study)).content
    assert [row[1].text[:5] for row in table.rows] == ["84.00", "64.00"]


@pytest.mark.parametrize(
    ("name", "values", "text"),
    [
        ("mine", [0.9533, 0.5], "95.33 ± 1.00"),
        ("support_vectors", [120.0, 130.0], "120.0 ± 0.0"),
        ("matthews_corrcoef", [0.9533, 0.5], "0.9533 ± 0.0100"),
        ("neg_log_loss", [-0.25, -0.5], "-0.2500 ± 0.0100"),
    ],
)
def test_a_score_and_its_deviation_have_the_same_digits(name, values, text):
    unit = Unit.of(pd.Series(values, name=name))
    assert unit.text(values[0] * unit.factor, 0.01 * unit.factor) == text


@pytest.mark.parametrize(
    ("scores", "error", "most_of_the_scale"),
    [([95.0, 95.2], 0.0, 0.05), ([80.0, 83.0], 1.5, 0.2), ([60.0, 90.0], 0.5, 1.0)],
)
def test_only_a_spread_beyond_chance_fills_the_colour_scale(scores, error, most_of_the_scale):
    [axes] = heat_map(ScoreGrid(pd.DataFrame([scores]), error), "score").axes
    low, high = axes.collections[0].norm(scores)
    assert high - low == pytest.approx(most_of_the_scale, abs=0.01)


def shown(figure):
    figure.savefig(io.BytesIO())
    [axes] = figure.axes
    ticks = [
        [label.get_text() for label in axis.get_ticklabels()] for axis in (axes.yaxis, axes.xaxis)
    ]
    table = pd.DataFrame(axes.collections[0].get_array().filled(np.nan), *ticks)
    return table.rename_axis(index=axes.get_ylabel(), columns=axes.get_xlabel())


def test_the_map_of_an_adaptive_search_is_full_and_passes_through_the_best_point():
    X, y = load_wine(return_X_y=True)
    grid = {"learner__c": POWERS, "gamma": POWERS[:8], "learner__ridge": [1e-3, 3.0, 100.0]}
    search = multitwin.TwinClassifierCV(multitwin.build("lstsvm"), param_grid=grid, cv=3)
    model = make_pipeline(StandardScaler(), search).fit(X, y)
    with pytest.warns(UserWarning, match="only some of these points"):
        assert shown(sensitivity_map(search.cv_results_, "c", "gamma")).count().sum() < 20
    table = shown(sensitivity_map(model, "c", "gamma", data=(X, y)))
    assert (table.columns.name, table.columns[0], table.index[-1]) == ("c", "2⁻⁵", "2²")
    assert table.count().sum() == 88
    for c, gamma in (0, 7), (10, 0), (4, 4):
        point = search.best_params_ | {"learner__c": POWERS[c], "gamma": POWERS[gamma]}
        alone = multitwin.build("lstsvm").set_params(**point)
        expected = cross_val_score(alone, model[0].transform(X), y, cv=3).mean()
        assert table.iloc[gamma, c] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("search", "shape"),
    [
        (multitwin.TwinClassifierCV(cv=2), (7, 5)),
        (RandomizedSearchCV(SVC(), {"C": [1, 9], "gamma": [0.1, 1]}, n_iter=3, cv=2), (2, 2)),
    ],
    ids=["the portfolio", "scikit-learn's"],
)
def test_other_searches_are_mapped_too(search, shape):
    X, y = load_wine(return_X_y=True)
    X = StandardScaler().fit_transform(X)
    [penalty] = [name for name in search.fit(X, y).best_params_ if re.search("C|__", name)]
    table = shown(sensitivity_map(search, penalty, "gamma", data=(X, y)))
    assert table.shape == shape
    assert np.isclose(table, search.best_score_).any()
    with pytest.raises(ValueError, match=r"data=\(X, y\)"):
        sensitivity_map(search, penalty, "gamma")
