import base64
import csv
import io
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.contour import ContourSet
from reports import Page, rendered
from sklearn.datasets import load_iris, make_blobs
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import multitwin
from multitwin.experiments import (
    ablate,
    compare,
    critical_difference_diagram,
    plot_planes,
    sensitivity_map,
    write_report,
)
from multitwin.experiments.report.summary import Summary
from multitwin.experiments.report.tables import ReportTable, entries

AWKWARD = [r"=1+1 <script>a</script> | $\nope{$ & 5%", "[x](y) *a* _b_ `c` ~~d~~ #1 ^"]
QUIET = {"n_jobs": 1, "progress": False, "scoring": "accuracy"}


@pytest.fixture(scope="module")
def results():
    with pytest.warns(UserWarning, match="failed"):
        return ablate(
            {"iris": "iris", AWKWARD[1]: "wine"},
            strategies="ova",
            learners=["twsvm", "ksvc"],
            params={"c": [0.01, 1], "gamma": [0.5, 8]},
            baselines={AWKWARD[0]: DummyClassifier(), "broken": SVC(C=-1)},
            repeats=2,
            **QUIET,
        )


@pytest.fixture(scope="module")
def folder(results, tmp_path_factory):
    return write_report(results, tmp_path_factory.mktemp("report"), title=AWKWARD[0]).parent


def test_tables_hold_the_mean_and_sample_deviation(results, folder):
    model = "ova+twsvm c=0.01 gamma=8"
    scores = 100 * results.query("model == @model and dataset == 'iris'")["accuracy"].to_numpy()
    mean, std = scores.mean(), scores.std(ddof=1)
    row = pd.read_csv(folder / "score-accuracy.csv", index_col=[0, 1]).loc[("iris", model)]
    assert list(row) == pytest.approx([mean, std])
    for name, sign in (("md", "±"), ("tex", r"$\pm$")):
        lines = (folder / f"score-accuracy.{name}").read_text("utf-8").splitlines()
        assert f"{mean:.2f} {sign} {std:.2f}" in next(line for line in lines if model in line)


def test_ranks_count_each_model_once_and_leave_out_those_that_failed(results, folder):
    ranks = (folder / "ranks.md").read_text("utf-8")
    assert len(ranks.splitlines()) == 2 + 5
    assert "ksvc" not in ranks
    text = " ".join(Page((folder / "report.html").read_text("utf-8")).texts)
    assert "ova+ksvc c=1 gamma=8 is ova+twsvm c=1 gamma=8" in text
    assert "lack of a score: broken" in text
    assert "'C' parameter of SVC" in text


def test_a_model_that_fails_on_one_split_has_no_mean_and_its_twin_is_ranked(results):
    summary = Summary(results.assign(accuracy=results["accuracy"].drop(0)), "accuracy")
    assert np.isnan(summary.mean.iloc[0, 0])
    assert [model for model in summary.ranked if "ksvc" in model] == ["ova+ksvc c=0.01 gamma=0.5"]


def test_the_page_embeds_all_four_figures_and_names_stay_text(folder):
    page = Page((folder / "report.html").read_text("utf-8"))
    assert set(AWKWARD) <= set(page.texts)
    assert "script" not in page.tags
    assert len(page.links) == len(list(folder.glob("*.pdf"))) == 4
    for link in page.links:
        assert b"<svg" in base64.b64decode(link.removeprefix("data:image/svg+xml;base64,"))


def test_names_stay_text_in_markdown(folder):
    assert set(AWKWARD) <= set(rendered(folder / "score-accuracy.md").texts)


def test_names_stay_text_in_latex():
    latex = ReportTable(entries(["a_b & 5%"]), [entries(["[1] \\input{x}\n\n$#"])]).latex()
    assert r"a\_b \& 5\% \\" in latex
    assert r"{[}1] \textbackslash{}input\{x\} \$\# \\" in latex


def test_no_csv_cell_is_a_formula(folder):
    for path in folder.glob("*.csv"):
        cells = [cell for row in csv.reader(io.StringIO(path.read_text("utf-8"))) for cell in row]
        assert any(AWKWARD[0] in cell for cell in cells)
        assert not any(re.match("[=+@]", cell) for cell in cells)


def test_each_noise_setting_is_reported_apart(tmp_path):
    noisy = ablate("iris", strategies=(), baselines={"svc": SVC()}, label_noise=[0, 1], **QUIET)
    write_report(noisy, tmp_path)
    clean, flipped = (
        pd.read_csv(tmp_path / f"score-accuracy{suffix}.csv")["mean"].item()
        for suffix in ("", "-label_noise-1.0")
    )
    assert clean > 90 > 20 > flipped


def test_the_diagram_bars_the_models_that_cannot_be_told_apart():
    comparison = compare(pd.DataFrame([[3, 2, 1]] * 6, columns=["a", "b", "c"]))
    [axes] = critical_difference_diagram(comparison).axes
    bars = [list(line.get_xdata()) for line in axes.lines if line.get_linewidth() > 3]
    assert bars == [[1, 2], [2, 3]]


def test_a_sensitivity_map_puts_each_score_at_its_parameters():
    grid = {"C": [10, 0.01, 2], "gamma": [30, 0.1]}
    search = GridSearchCV(SVC(), grid, cv=2).fit(*load_iris(return_X_y=True))
    [axes] = sensitivity_map(search.cv_results_, "C", "gamma").axes
    shown = {text.get_position(): float(text.get_text()) for text in axes.texts}
    results = search.cv_results_
    for params, score in zip(results["params"], results["mean_test_score"], strict=True):
        place = tuple(sorted(grid[name]).index(params[name]) + 0.5 for name in ("C", "gamma"))
        assert shown[place] == pytest.approx(score, abs=1e-3)


def test_planes_and_margins_are_drawn_where_f_takes_their_values():
    X, y = make_blobs(60, centers=[[0, 0], [4, 0], [0, 4]], random_state=0)
    frame = pd.DataFrame(X * [1, 100], columns=["$a$", "b"])
    model = make_pipeline(StandardScaler(), multitwin.build("ova", "twsvm", kernel="linear"))
    model.fit(frame, np.array(["_x", r"$\nope$", "z"])[y])
    figure = plot_planes(model, frame, model.predict(frame), planes=[1])
    figure.savefig(io.BytesIO())
    contours = [each for each in figure.axes[0].collections if isinstance(each, ContourSet)]
    assert [contour.levels[0] for contour in contours] == [-1, 0]
    for contour in contours:
        points = model[0].transform(pd.DataFrame(contour.allsegs[0][0], columns=frame.columns))
        f = points @ model[1].coef_[1] + model[1].intercept_[1]
        np.testing.assert_allclose(f, contour.levels[0], atol=1e-5)


def test_planes_need_two_features():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(ValueError, match="exactly two features"):
        plot_planes(multitwin.build("ova", "lstsvm").fit(X, y), X, y)
